"""Pictures that show a person what was done to a photo."""

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels, shrink
from twicelook.photos.render import Layer
from twicelook.vision.masks import Window, binary_mask, bounding_box, grow, resize_like

_SQUARE, _LIGHT, _DARK = 40, 255, 222  # squares to a side, and their levels
_MARK = 230, 30, 60


def lined_up(original: Pixels, found: Window, fixed: Pixels, placed: Window, preview: Pixels) -> Pixels:
    """The original with its product where a preview of the fix has it, to compare like with like."""
    reduced = len(preview) / len(fixed)
    zoom = reduced * placed.extent / max(1, found.extent)
    # Averaged down first, because a warp alone would alias.
    source = shrink(original, max(1, round(max(original.shape) * zoom)))
    shift = (reduced * np.add(placed[:2], placed[2:]) - zoom * np.add(found[:2], found[2:])) / 2
    move = np.c_[np.eye(2) * zoom * len(original) / len(source), shift]
    return cv2.warpAffine(source, move, preview.shape[1::-1], borderValue=(128, 128, 128))


def opaque(pixels: Pixels) -> Pixels:
    """An RGBA picture on the chequerboard that stands for transparency. An RGB one stays as it is."""
    if pixels.shape[2] == 3:
        return pixels
    rows, columns = np.indices(pixels.shape[:2]) // max(1, max(pixels.shape) // _SQUARE)
    board = cv2.merge([np.where((rows + columns) % 2, _DARK, _LIGHT).astype(np.uint8)] * 3)
    share = pixels[..., 3].astype(np.float32)
    return cv2.blendLinear(np.ascontiguousarray(pixels[..., :3]), board, share, 255 - share)


def with_doubt_marked(photo: Pixels, alpha: Mask, doubt: Mask | None) -> Pixels:
    """The cut-out on white. Where it is in doubt, the photo shows through, within a red line.

    It keeps the whole frame, since a part that was lost may lie far from the rest.
    """
    pixels, extent = (
        Layer(photo, resize_like(alpha, photo)).on_white.copy(),
        bounding_box(alpha, photo.shape).extent,
    )
    if doubt is None:
        return pixels
    around = grow(binary_mask(resize_like(doubt, photo)), 0.015 * extent)
    cv2.copyTo(cv2.addWeighted(pixels, 0.5, photo, 0.5, 0), around, pixels)
    lines = cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(pixels, lines, -1, _MARK, max(2, extent // 300), cv2.LINE_AA)
