"""A product in its own place: cropped square, with the ground round it blurred. Nothing is cut out."""

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels, resize, shrink
from twicelook.core.timers import stage
from twicelook.photos.look.layout import LaidOut, aspect_of, canvas_size
from twicelook.photos.target import Target
from twicelook.vision.masks import Window, binary_mask, bounding_box, crop_mask, grow, resize_like

_LEAST_ROOM = 1.1  # times the product, where the photo has that much
_SIDE = 400  # px at which the ground is blurred
_SPARED, _FEATHER, _BLUR = 0.012, 0.008, 0.014  # of the canvas: kept sharp round the product, and two radii


def window_round(box: Window, shape: tuple[int, ...], target: Target, widely: bool = False) -> Window:
    """Within the photo if the product fits into it so. Otherwise it reaches beyond two opposite edges."""
    aspect, (height, width) = aspect_of(target), shape[:2]
    tight, room = max(box.height, box.width / aspect), min(height, width / aspect)
    tall = room if widely else min(tight / target.fill, room)
    tall = max(tall, min(_LEAST_ROOM * tight, max(height, width / aspect)))
    if not target.style.size:  # a product is never enlarged, so a market's least size widens the window
        tall = max(tall, canvas_size(tall, target)[1])
    rows, columns = int(tall), int(tall * aspect)

    def start(low: int, high: int, length: int, whole: int) -> int:
        return sorted((0, whole - length, (low + high - length) // 2))[1]

    left, top = start(box.left, box.right, columns, width), start(box.top, box.bottom, rows, height)
    return Window(left, top, left + columns, top + rows)


@stage("lay out")
def in_place(pixels: Pixels, product: Mask, target: Target, widely: bool = False) -> LaidOut:
    """``product`` is all that must stay sharp. What the window shows beyond the photo is blurred ground.

    ``widely`` crops as little as it can, in case a part of the product has been overlooked.
    """
    window = window_round(bounding_box(product, pixels.shape), pixels.shape, target, widely)
    width, height = canvas_size(window.height, target)
    shown, scale = window.grown(0, pixels.shape), height / window.height
    size = min(width, round(shown.width * scale)), min(height, round(shown.height * scale))
    left = min(width - size[0], round((shown.left - window.left) * scale))
    top = min(height - size[1], round((shown.top - window.top) * scale))
    rim = top, height - size[1] - top, left, width - size[0] - left
    sharp, mask = resize(pixels[shown.slices], *size), crop_mask(product, shown, pixels.shape, size)
    mirrored = [cv2.copyMakeBorder(each, *rim, cv2.BORDER_REFLECT) for each in (sharp, mask)]
    small, (mask, inside) = (
        shrink(mirrored[0], _SIDE),
        (np.pad(m, (rim[:2], rim[2:])) for m in (mask, mask | 255)),
    )

    def near(where: Mask) -> Mask:
        return grow(binary_mask(resize_like(where, small), 20), _SPARED * _SIDE)

    kept = cv2.GaussianBlur(grow(near(mask), _FEATHER * _SIDE), (0, 0), _FEATHER * _SIDE / 2)
    share = (resize_like(kept, mask) & inside).astype(np.float32)
    blurred, beyond = _blurred(small, ~near(mirrored[1])), 1 - resize_like(inside, small) / np.float32(255)
    # Beyond the photo only its colours go on, so that no shape shows twice.
    beyond = (2 * cv2.GaussianBlur(beyond, (0, 0), _BLUR * _SIDE)).clip(0, 1)
    wash = cv2.stackBlur(blurred, (_SIDE // 2 + 1,) * 2)
    ground = resize(cv2.blendLinear(wash, blurred, beyond, 1 - beyond), width, height)
    return LaidOut(cv2.blendLinear(mirrored[0], ground, share, 255 - share), mask)


def _blurred(small: Pixels, ground: Mask) -> Pixels:
    """The product counts for next to nothing, so that it leaves no halo and has no mirror image."""
    weights = cv2.merge([ground / np.float32(255) + 1e-4] * 3)
    sums = [
        cv2.GaussianBlur(each, (0, 0), _BLUR * _SIDE) + 0.02 * cv2.blur(each, (_SIDE // 2, _SIDE // 2))
        for each in (small * weights, weights)
    ]
    return np.asarray(np.rint(sums[0] / sums[1]).clip(0, 255), np.uint8)
