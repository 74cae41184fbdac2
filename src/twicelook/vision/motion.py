"""Measurements that are cheap enough for every frame of a clip."""

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels

_NEAR, _FAR = np.ones((3, 3), np.uint8), np.ones((17, 17), np.uint8)
_EDGE = 22  # levels of contrast


def steepness(grey: Mask) -> float:
    """The share of an edge's contrast that it reaches within 2 px, over the picture's edges: from 0 to 1.

    About 0.7 is crisp, 0.3 is a blur of 2.5 px, and 0 is a picture without edges.
    """
    calm = cv2.GaussianBlur(grey, (3, 3), 0)
    rise = cv2.dilate(cv2.morphologyEx(calm, cv2.MORPH_GRADIENT, _NEAR), _FAR)[4::8, 4::8]
    contrast = cv2.morphologyEx(calm, cv2.MORPH_GRADIENT, _FAR)[4::8, 4::8]
    if np.count_nonzero(edges := contrast > _EDGE) < 8:
        return 0.0
    weights = contrast[edges].astype(np.float32)
    return float(np.minimum(rise[edges], weights) @ weights / (weights @ weights))


def difference(a: Pixels, b: Pixels) -> Mask:
    """For each pixel, by how many levels its most changed channel differs: from 0 to 255."""
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return cv2.max(red, cv2.max(green, blue))


def changed(before: Pixels, after: Pixels, levels: int = 16) -> Mask:
    """255 where the scene differs, apart from specks and from a small change of the camera's exposure."""
    sample = after[4::8, 4::8, 1].ravel() / np.maximum(before[4::8, 4::8, 1].ravel(), np.float32(1))
    gain = np.clip(np.partition(sample, len(sample) // 2)[len(sample) // 2], 0.8, 1.25) if len(sample) else 1
    apart = difference(cv2.convertScaleAbs(before, alpha=float(gain)), after)
    return cv2.morphologyEx(cv2.threshold(apart, levels, 255, cv2.THRESH_BINARY)[1], cv2.MORPH_OPEN, _NEAR)


def share(mask: Mask) -> float:
    """The share of the pixels that are not 0, from 0 to 1."""
    return cv2.countNonZero(mask) / mask.size if mask.size else 0.0
