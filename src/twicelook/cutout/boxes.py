"""From a box that a person or a detector drew to the outline of the thing in it."""

from collections.abc import Sequence

import numpy as np

from twicelook.core.arrays import Mask, Pixels
from twicelook.models.protocols import EncodedPicture
from twicelook.vision.masks import binary_mask, bounding_box, fill_holes, resize_like


def outline_box(picture: EncodedPicture, box: Sequence[float], drawn_like: Pixels) -> Mask:
    """The thing that a tight box was drawn around: of the readings, the one that fills the box best."""
    corners = np.multiply(box, drawn_like.shape[1::-1] * 2)
    left, top, right, bottom = np.rint(corners).astype(int)
    inside = np.zeros(drawn_like.shape[:2], np.uint8)
    inside[top : bottom + 1, left : right + 1] = 255
    logits, scores = picture.outline(box)
    masks = [fill_holes(binary_mask(resize_like(each, inside), 0)) for each in logits]
    misses = [
        np.abs(bounding_box(mask) - corners).sum() / max(1, right - left + bottom - top) for mask in masks
    ]
    best = masks[int(np.argmax(scores - 2 * np.array(misses)))] & inside
    return best if best.any() else inside
