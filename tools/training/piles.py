"""Real groceries in piles, hands and dim rooms, with the outlines that their photographers drew.

``piles.csv`` names the pictures that are not used whole. Those of the ``groceries`` shop are left out, with
the pictures that its references were cut from, and the neighbours of both: by one photographer, and within
15 shots of a shop's picture (2 of a reference's) or with a DINOv2 cosine of 0.6 to it. Two marks are
model-labelled: a ``misdrawn`` picture is left out, and a ``partly`` one also shows goods without an outline.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from caches import HERE

from twicelook.core.arrays import shrink
from twicelook.media import read_image


@dataclass
class Pile:
    name: str
    pixels: np.ndarray
    products: list  # each one's class number and mask
    partly: bool


def outlined(folder: Path, image: Path, side: int):
    """A picture of a YOLO polygon dataset, with its products' class numbers and masks."""
    pixels, products = shrink(read_image(image).pixels, side), []
    for line in (folder / "labels" / f"{image.stem}.txt").read_text().splitlines():
        number, *points = line.split()
        if len(points) > 4:
            outline = np.array(points, float).reshape(-1, 2) * pixels.shape[1::-1]
            mask = cv2.fillPoly(np.zeros(pixels.shape[:2], np.uint8), [outline.astype(np.int32)], 255)
            products.append((int(number), mask))
    return pixels, products


def load(source: Path):
    uses = dict(csv.reader((HERE / "piles.csv").read_text().splitlines()))
    for path in sorted((source / "validations" / "images").iterdir()):
        if uses.get(path.stem, "partly") == "partly":
            yield Pile(path.stem, *outlined(source / "validations", path, 640), path.stem in uses)
