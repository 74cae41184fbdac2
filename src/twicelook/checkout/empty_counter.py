"""What always stands on the counter: a thing that the empty counter shows in the same place."""

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels, resize, shrink
from twicelook.vision.masks import binary_mask, bounding_box

_SIDE = 48  # a thing is compared at about this size, which forgives noise and a trembling camera
_SAME, _SAME_TINT = 0.8, 0.06


def is_fixture(small: Pixels, empty: Pixels, mask: Mask) -> bool:
    """All three are of one size. The light may have changed, and the camera may have moved a little."""
    if not mask.any():
        return False
    window = bounding_box(mask)
    around = window.grown(0.015 * max(mask.shape), mask.shape)
    wider = shrink(empty[around.slices], round(_SIDE * around.extent / window.extent))
    width = max(1, min(wider.shape[1], round(window.width * wider.shape[1] / around.width)))
    height = max(1, min(len(wider), round(window.height * len(wider) / around.height)))
    seen, within = resize(small[window.slices], width, height), resize(mask[window.slices], width, height)
    if not (within := binary_mask(within)).any():
        return False
    scores = np.nan_to_num(cv2.matchTemplate(wider, seen, cv2.TM_CCOEFF_NORMED, mask=within), posinf=0)
    top, left = np.unravel_index(scores.argmax(), scores.shape)
    # Correlation is blind to the mean colour, which is all that tells some flavours apart.
    now, then = (
        each[within > 0].mean(axis=0) + 8 for each in (seen, wider[top : top + height, left : left + width])
    )
    return bool(scores.max() > _SAME and np.abs(now / now.sum() - then / then.sum()).max() < _SAME_TINT)
