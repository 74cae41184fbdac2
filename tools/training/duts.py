"""The DUTS-TR pictures of goods, and which of them each stage may see."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

FIGURES, CALIBRATION = 150, 150
"""How many of the listed goods are set aside for the figures, and for the damage score."""


@dataclass(frozen=True)
class Split:
    figures: list
    calibration: list
    training: list


def split(photos: Path) -> Split:
    names = sorted(
        (photos / "duts-goods.txt").read_text().split(), key=lambda name: zlib.crc32(name.encode())
    )
    ends = np.cumsum([FIGURES, CALIBRATION])
    return Split(*(part.tolist() for part in np.split(np.array(names), ends)))


def read(folder: Path, name: str):
    """RGBA: the picture with its annotators' mask."""
    pixels = cv2.imread(str(folder / "DUTS-TR-Image" / f"{name}.jpg"), cv2.IMREAD_COLOR_RGB)
    mask = cv2.imread(str(folder / "DUTS-TR-Mask" / f"{name}.png"), cv2.IMREAD_GRAYSCALE)
    return np.dstack([pixels, mask])
