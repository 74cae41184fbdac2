"""Sensor noise, read where the picture is smoothest so that texture is not mistaken for it."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twicelook.core.arrays import Floats, Mask, Pixels
from twicelook.vision.masks import Window, bounding_box, crop_mask, grow

_BLOCK, _GRID, _MOST_BLOCKS = 16, 48, 500


def measure_noise(pixels: Pixels, product: Mask) -> float:
    """The standard deviation of the grey's noise in levels, from 0 up. A product too small to tell gives 0.

    From the response to a second-difference kernel, which ignores smooth shading (Immerkaer, 1996), in blocks
    of the picture's own pixels: resizing would average the noise away.
    """
    frame = Window(0, 0, pixels.shape[1], len(pixels))
    own = _responses(pixels, grow(product, -1), bounding_box(product, pixels.shape))
    if len(own) < 8:
        return 0.0
    everywhere = np.concatenate([own, _responses(pixels, ~product, frame)])
    low, high = np.percentile(everywhere, [10, 70])
    # Noise is much the same all over a picture. Fabric and gravel vary from block to block.
    return float(min(np.percentile(own, 10), 2 * low) * (1 if high < 2 * low else 0.5))


def _responses(pixels: Pixels, mask: Mask, box: Window) -> Floats:
    cells = np.nonzero(crop_mask(mask, box, pixels.shape, (_GRID, _GRID)) > 200)
    rows, columns = (index[:: len(index) // _MOST_BLOCKS + 1] + 0.5 for index in cells)
    if min(pixels.shape[:2]) < _BLOCK or not len(rows):
        return np.zeros(0)
    tops = (box.top + rows * box.height / _GRID - _BLOCK / 2).clip(0, len(pixels) - _BLOCK)
    lefts = (box.left + columns * box.width / _GRID - _BLOCK / 2).clip(0, pixels.shape[1] - _BLOCK)
    blocks = sliding_window_view(pixels, (_BLOCK, _BLOCK, 3))[tops.astype(int), lefts.astype(int), 0]
    levels = blocks.reshape(-1, _BLOCK * _BLOCK, 3).astype(np.float32)
    grey = cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY).reshape(-1, _BLOCK, _BLOCK)
    response = np.abs(np.diff(np.diff(grey, 2, axis=1), 2, axis=2)).mean(axis=(1, 2)) * np.sqrt(np.pi / 2) / 6
    # Black and white clip the noise off, so they say nothing about it.
    return np.asarray(response[np.abs(grey.mean(axis=(1, 2)) - 127) < 118])
