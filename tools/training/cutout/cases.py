"""Real photos whose cut-outs can be told sound or damaged, to fit the chance of damage and to measure it."""

import csv
from pathlib import Path

import cv2
import duts
import numpy as np

from twicelook.core.arrays import shrink
from twicelook.media import read_image

SELLERS = Path(__file__).with_name("sellers.csv")
"""Model-labelled. ``judged`` is of the cut-out that the shipped weights make, so judge again after training.

``peer`` is of the peer's mask, and ``advised`` of ours with the peer plugged in.
"""
MURECOM_GOODS = (
    "Book Bottle Box Camera Coffee_cup Computer_keyboard Couch Guitar Laptop Mobile_phone Pen Picture_frame "
    "Toilet Waste_container Watch"
)
LONGEST = 2400


def sellers(photos, listings, half):
    """The rows of the fitted or the held-out sellers' photos, each with its ``path``."""
    with SELLERS.open() as file:
        rows = [row for row in csv.DictReader(file) if row["half"] == half]
    return [
        row | {"path": (photos if row["file"].startswith("second-hand") else listings) / row["file"]}
        for row in rows
    ]


def seller_photo(row):
    return shrink(read_image(row["path"]).pixels, LONGEST)


def duts_photos(folder, names):
    """Each one's name, pixels and mask."""
    for name in names:
        rgba = duts.read(folder, name)
        yield name, np.ascontiguousarray(rgba[..., :3]), np.ascontiguousarray(rgba[..., 3])


def murecom_photos(folder):
    """Likewise. A mask is of one object, even where the photo shows many."""
    for goods in MURECOM_GOODS.split():
        for path in sorted(folder.glob(f"MureCom/{goods}/fg*/*.jpg")):
            pixels, mask = (
                read_image(path).pixels,
                cv2.imread(str(path.with_suffix(".png")), cv2.IMREAD_GRAYSCALE),
            )
            yield f"{goods}-{path.parent.name}-{path.stem}", pixels, cv2.resize(mask, pixels.shape[1::-1])
