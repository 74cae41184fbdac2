"""True alphas from pictures on white. A picture whose alpha would be a guess gives None."""

import cv2
import numpy as np
from material import tight

from twicelook.vision.masks import area, binary_mask, components_touching, grow, iou, opened, select_labels

_GROUND, _PALE = 10, 70  # levels of ink; between them lie shadows, highlights and white parts
_MOST_PALE = 0.04  # of the product
_LETTER = 0.0012  # of the picture's area


def is_on_white(pixels):
    rim = np.concatenate([pixels[[2, -3]].reshape(-1, 3), pixels[:, [2, -3]].reshape(-1, 3)])
    return (rim.min(axis=1) > 255 - _GROUND).mean() > 0.9


def keyed(pixels, outline=None):
    """RGBA. ``outline`` is a person's polygon, which leaves out the shadow and fills the gaps."""
    ink = 255 - pixels.min(axis=2)
    within = np.full_like(ink, 255) if outline is None else grow(outline, 2)
    share = (ink / np.maximum(grow(ink, 2), 90)).astype(np.float32)
    body = binary_mask(share, 0.3) & within
    pale = opened(cv2.inRange(ink, _GROUND, _PALE) & within, 2)
    if not body.any() or area(pale) > _MOST_PALE * area(body):
        return None
    body = components_touching(body, opened(body, 3)) | _prints(body, ink)
    if outline is not None and iou(outline, body | _enclosed(body)) < 0.9:
        return None
    alpha = ((share - 0.1) / 0.75).clip(0, 1) * (grow(body, 1) > 0)
    alpha[grow(body, -1) > 0] = 1
    own = (pixels - 255 * (1 - alpha[..., None])) / np.maximum(alpha[..., None], 0.05)
    return tight(np.uint8(own.clip(0, 255)), np.uint8(255 * alpha))


def without_pinholes(rgba):
    alpha = np.ascontiguousarray(rgba[..., 3])
    holes = _prints(binary_mask(alpha), 255 - rgba[..., :3].min(axis=2))
    return np.dstack([rgba[..., :3], np.where(grow(holes, 2) > 0, np.uint8(255), alpha)])


def _enclosed(body):
    return ~components_touching(np.pad(~body, 1, constant_values=255), _rim(body))[1:-1, 1:-1]


def _rim(like):
    return np.pad(np.zeros_like(like), 1, constant_values=255)


def _prints(body, ink):
    """White lettering and highlights: holes that are small and set in solid stuff, or that are not white."""
    holes = _enclosed(body) & ~body
    count, labels = cv2.connectedComponents(holes, connectivity=4)

    def mean(values):
        return np.bincount(labels.ravel(), values.ravel(), count) / np.maximum(sizes, 1)

    sizes = np.bincount(labels.ravel(), minlength=count)
    surrounded = mean(cv2.blur(body, (15, 15))) > 140
    small = sizes < _LETTER * labels.size
    return select_labels(labels, (small & surrounded) | ((mean(ink) > 2 * _GROUND) & ~small))
