"""How a product meets the frame, which tells one that the frame cuts through from one that grazes it."""

import numpy as np

from twicelook.core.arrays import Floats, Mask
from twicelook.vision.masks import bounding_box

_DEPTHS = np.array([0, 0.006, 0.012, 0.025, 0.05, 0.1, 0.2])  # of the product's extent
_THREAD, _CORD = 0.012, 0.02  # of the product's extent; what may lead out of a studio shot, and of any other
FEATURES = 2 * len(_DEPTHS) + 5


def truncation_features(mask: Mask, on_white: bool) -> Floats:
    """A row of ``FEATURES`` for each side of the frame that more than a cord touches, so 0 to 4 rows.

    A row holds the logarithm of the product's width over its extent, at most about 0, at several depths from
    that side: first in all and then about the place of contact. A product that grazes the frame narrows fast
    towards it, and one that is cut does not. The other sides count too, from 0 to 4, because catalogue
    pictures on white are often trimmed to the product's box.
    """
    extent = max(1, bounding_box(mask).extent)
    sides = mask, mask[::-1], mask.T, mask.T[::-1]
    touching = [bool((side[:2] > 127).any()) for side in sides]
    rows = []
    for index, side in enumerate(sides):
        lines = side[np.minimum(np.rint(_DEPTHS * extent).astype(int), len(side) - 1)] > 127
        contact = np.flatnonzero(lines[0])
        if len(contact) <= (_THREAD if on_white else _CORD) * extent:
            continue
        reach = round(_DEPTHS[-2] * extent)
        near = lines[:, max(0, contact[0] - reach) : contact[-1] + 1 + reach]
        widths = np.log((np.r_[lines.sum(axis=1), near.sum(axis=1)] + 1) / extent)
        opposite, cornered = touching[index ^ 1], lines[0, [0, -1]].sum()
        rows.append(
            [*widths, cornered, on_white, opposite, sum(touching), on_white * opposite * sum(touching)]
        )
    return np.array(rows, np.float32).reshape(-1, FEATURES)
