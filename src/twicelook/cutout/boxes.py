"""From a box that a person or a detector drew to the outline of the thing in it."""

from collections.abc import Sequence

import numpy as np

from twicelook.core.arrays import Mask, Pixels
from twicelook.models.protocols import EncodedPicture
from twicelook.vision.masks import binary_mask, bounding_box, components, fill_holes, resize_like


def outline_box(picture: EncodedPicture, box: Sequence[float], drawn_like: Pixels) -> Mask:
    """The thing that a tight box was drawn around: of the readings, the one that fills the box best.

    A reading is judged by its largest piece, since a pack without its print spans the box too.
    """
    corners = np.multiply(box, drawn_like.shape[1::-1] * 2)
    left, top, right, bottom = np.rint(corners).astype(int)
    inside = np.zeros(drawn_like.shape[:2], np.uint8)
    inside[top : bottom + 1, left : right + 1] = 255
    logits, scores = picture.outline(box)
    masks = [fill_holes(binary_mask(resize_like(each, inside), 0)) for each in logits]
    spans = [bounding_box(next(iter(components(mask, most=1)), mask)) for mask in masks]
    misses = np.abs(np.subtract(spans, corners)).sum(axis=1) / max(1, right - left + bottom - top)
    best = masks[int(np.argmax(scores - 2 * misses))] & inside
    return best if best.any() else inside
