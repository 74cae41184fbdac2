"""How far a boxy product leans, and turning it upright."""

from typing import NamedTuple

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels, shrink
from twicelook.vision.masks import binary_mask, bounding_box

_SIDE = 800
_STRAIGHT, _LONG = 0.012, 0.15  # of its length: how far a side may bend, and the shortest that counts
_NEAR = 10.0  # degrees from the level or the plumb line


class Lean(NamedTuple):
    angle: float
    """Degrees clockwise, from -10 to 10: the mean of its long sides that are nearly level or plumb."""
    askew: float
    """The larger of the level and the plumb sides' mean angles, from 0 to 10. Converging sides cancel."""
    boxiness: float
    """The length of those sides, as a share of the way round its box: from 0 to about 1."""


def measure_lean(product: Mask) -> Lean:
    """From the straight sides of the mask's largest part. All is 0 if none is nearly level or plumb."""
    solid = binary_mask(shrink(product, _SIDE))
    if not (outlines := cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]):
        return Lean(0, 0, 0)
    box = bounding_box(solid)
    corners = cv2.approxPolyDP(max(outlines, key=cv2.contourArea), _STRAIGHT * box.extent, True)[:, 0]
    across, down = (corners - np.roll(corners, 1, axis=0)).T
    lengths, angles = np.hypot(across, down), (np.degrees(np.arctan2(down, across)) + 45) % 90 - 45
    if not (sides := (lengths > _LONG * box.extent) & (np.abs(angles) < _NEAR)).any():
        return Lean(0, 0, 0)
    level = np.abs(across) > np.abs(down)
    means = [
        np.average(angles[k], weights=lengths[k]) for k in (sides, sides & level, sides & ~level) if k.any()
    ]
    boxiness = lengths[sides].sum() / (2 * (box.width + box.height))
    return Lean(float(means[0]), float(np.abs(means).max()), float(boxiness))


def turned(array: Pixels | Mask, angle: float, border: int = cv2.BORDER_CONSTANT) -> Pixels | Mask:
    """Anticlockwise, on a canvas that has grown to hold all of it."""
    height, width = array.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
    size = np.ceil(np.abs(turn[:, :2]) @ [width, height]).astype(int)
    turn[:, 2] += (size - [width, height]) / 2
    return cv2.warpAffine(array, turn, size.tolist(), flags=cv2.INTER_CUBIC, borderMode=border)
