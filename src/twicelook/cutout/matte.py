"""From rough log-odds to clean, soft alpha at full resolution."""

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.core.hardware import across_cores
from twicelook.models.protocols import EdgeRefiner
from twicelook.vision.alpha import outline_tiles, sigmoid
from twicelook.vision.masks import Window, binary_mask, components_touching, grow, resize_like

_LARGEST_STEP = 4.2  # by which the edge network can enlarge a mask at once
# The network never quite reaches 0 or 1, and a backdrop must be exactly clear.
_CLEAR, _SOFT_RANGE = 0.1, 0.82
_SURE, _SPECK = 1.5, 12  # a piece or a gap stands if so many px of it reach these log-odds
_STEEP = 2  # doubt is no transparency


def tidied(logits: Floats) -> Floats:
    """Alpha from 0 to 1, without the crumbs and pinholes that are nowhere sure."""
    for side in (1, -1):
        region = binary_mask(side * logits, 0)
        unsure = region & ~components_touching(region, binary_mask(side * logits, _SURE), least=_SPECK)
        logits = np.where(grow(unsure, 1) > 0, np.float32(-side * 2 * _SURE), logits)
    return sigmoid(_STEEP * logits)


def full_alpha(pixels: Pixels, small: Floats, edges: EdgeRefiner) -> Mask:
    """Carry a small alpha up to the picture's size, refining it along the outline at each step."""
    height, width = pixels.shape[:2]
    alpha = _as_levels(small)
    while alpha.shape[0] < height:
        scale = min(1.0, _LARGEST_STEP * alpha.shape[0] / height)
        level = resize(pixels, round(width * scale), round(height * scale))
        alpha = _refined(level, resize_like(cv2.GaussianBlur(alpha, (0, 0), 0.7), level), edges)
    return resize_like(alpha, pixels)


def _refined(pixels: Pixels, rough: Mask, edges: EdgeRefiner) -> Mask:
    def refined(window: Window) -> Mask:
        return _as_levels(edges.refine(pixels[window.slices], rough[window.slices].astype(np.float32) / 255))

    alpha, tiles = binary_mask(rough), list(outline_tiles(rough, 10))
    softened = across_cores(refined, [context for _, context, _ in tiles])
    for (tile, _, inner), soft in zip(tiles, softened, strict=True):
        alpha[tile.slices] = soft[inner]
    return alpha


def _as_levels(soft: Floats) -> Mask:
    return np.asarray(np.rint(((soft - _CLEAR) / _SOFT_RANGE).clip(0, 1) * 255), np.uint8)
