"""How wide the product's edges are, direction by direction.

A step blurred by a Gaussian of width s has a peak gradient proportional to 1 / s, so smoothing it by two
known amounts and comparing the peaks gives s, whatever its contrast (Zhuo and Sim, 2011).
"""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.vision.masks import bounding_box, crop_mask, grow

EXTENT = 640
"""Widths are in pixels of a product drawn this long, so that they do not depend on the camera."""
_DIRECTIONS = 8
_FINE, _COARSE = 1.0, 2.5
_WIDEST = 12.0
_SMALLEST = 400  # a smaller product is shown enlarged to about this, and its blur with it


@dataclass(frozen=True)
class Sharpness:
    blur: float
    """The median width of the strong edges, as a Gaussian's sigma: under 1 is crisp, 12 is no edge at all."""
    best: float
    """The same in the sharpest direction. Defocus widens every direction; motion spares its own."""
    worst: float
    """The same in the most blurred direction."""
    quartile: float
    """The width that the sharpest quarter stay within. A soft painting in focus still has a sharp rim."""


def measure_sharpness(pixels: Pixels, product: Mask) -> Sharpness:
    """The widths of the product's edges, each from 0 to 12. Lower is sharper, and too few edges give 12."""
    widths, angles = _edge_widths(pixels, product)
    if len(widths) < 50:
        return Sharpness(_WIDEST, _WIDEST, _WIDEST, _WIDEST)
    direction = np.rint(angles / np.pi * _DIRECTIONS).astype(int) % _DIRECTIONS
    groups = [widths[direction == index] for index in range(_DIRECTIONS)]
    # Motion wipes out most edges, so a few are enough to show the direction that it spared.
    best = min(np.median(group) for group in groups if len(group) >= max(5, 0.004 * len(widths)))
    worst = max(np.median(group) for group in groups if len(group) >= max(5, 0.02 * len(widths)))
    return Sharpness(float(np.median(widths)), float(best), float(worst), float(np.percentile(widths, 25)))


def _edge_widths(pixels: Pixels, product: Mask) -> tuple[Floats, Floats]:
    """The width and direction of every strong edge pixel on the product."""
    box = bounding_box(product, pixels.shape)
    window = box.grown(0.03 * box.extent, pixels.shape)
    scale = min(EXTENT / box.extent, 1.0)
    size = max(8, round(window.width * scale)), max(8, round(window.height * scale))
    grey = resize(cv2.cvtColor(pixels[window.slices], cv2.COLOR_RGB2GRAY), *size).astype(np.float32)
    (fine_x, fine_y), (coarse_x, coarse_y) = _gradient(grey, _FINE), _gradient(grey, _COARSE)
    ridges = cv2.Canny(
        (fine_x * 16).astype(np.int16), (fine_y * 16).astype(np.int16), 60, 120, L2gradient=True
    )
    at = np.flatnonzero(
        cv2.bitwise_and(ridges, grow(crop_mask(product, window, pixels.shape, size), 4)) > 127
    )
    fine_x, fine_y, coarse_x, coarse_y = (each.take(at) for each in (fine_x, fine_y, coarse_x, coarse_y))
    fine, coarse = np.hypot(fine_x, fine_y), np.hypot(coarse_x, coarse_y)
    # Grain and noise look like sharp edges, but do not outlast the coarser smoothing.
    strong = coarse >= max(0.3 * np.percentile(coarse, 95) if len(coarse) else 0, 2)
    ratio = np.maximum(fine[strong] / coarse[strong], 1.01) ** 2
    # Sobel's own smoothing adds a third to each variance.
    variance = (_COARSE**2 + 1 / 3 - ratio * (_FINE**2 + 1 / 3)) / (ratio - 1)
    return (np.sqrt(variance.clip(0)) * max(1, _SMALLEST / box.extent)).clip(0, _WIDEST), np.arctan2(
        coarse_y, coarse_x
    )[strong]


def _gradient(grey: Floats, sigma: float) -> tuple[Floats, Floats]:
    smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
    return cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
