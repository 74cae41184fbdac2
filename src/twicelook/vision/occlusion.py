"""Which hands hold a product, and how much of it they hide."""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.core.arrays import Mask
from twicelook.vision.masks import (
    area,
    binary_mask,
    bounding_box,
    components,
    convex_hull,
    frame_contact,
    grow,
    inscribed_circle,
    opened,
    resize_like,
)

_SIDE = 416
_TOUCH = 5  # px at that size
_NEAR = 2  # lengths of the contact
_LEFT_OVER = 0.15  # of the mask; where less is left without the hand, the hand's shape is the product
_OUTSIDE = 0.2  # of a hand
_BOXY = 0.93  # of the four-sided figure around it, which the hull of a book or a box fills


@dataclass(frozen=True)
class Occlusion:
    bite: float = 0.0
    """How thick the hands are within the product's outline, as a share of its extent: from 0 to about 1."""
    span: float = 0.0
    """The share of the product's width there that a hand lies against, from 0 to 1, which is a whole end."""


def holding_hands(hands: Mask, product: Mask) -> Mask:
    """The hands, unless all of them are the product's own: printed on it, or a glove.

    ``product`` may or may not take the hands in. The result has its size.
    """
    hands, solid = binary_mask(resize_like(hands, product)), binary_mask(product)
    rest = opened(solid & ~grow(hands, 1), 1)
    if area(rest) < _LEFT_OVER * area(solid) and not frame_contact(hands):
        return np.zeros_like(hands)
    outside = ~convex_hull(rest)
    reaches_in = any(area(hand & outside) > _OUTSIDE * area(hand) for hand in components(hands))
    return hands if reaches_in else np.zeros_like(hands)


def measure_occlusion(hands: Mask, product: Mask) -> Occlusion:
    """How much of the product the hands hide. All is 0 if they do not touch it.

    What a hand hides cannot be seen, so the product is taken to fill its convex outline.
    """
    size = np.maximum(np.rint(np.array(product.shape) * _SIDE / max(product.shape)), 1).astype(int)
    frame = np.zeros(size, np.uint8)
    hands = binary_mask(resize_like(hands, frame))
    body = opened(binary_mask(resize_like(product, frame)) & ~hands, 1)
    contact = np.argwhere(grow(hands, _TOUCH) & body)
    if len(contact) < 2:
        return Occlusion()
    along = np.linalg.eigh(np.cov(contact.T))[1][:, -1]
    bite = 2 * inscribed_circle(hands & _whole_outline(body))[0] / bounding_box(body).extent
    # The width is that of the part near the hand, since a fist hides the end of a pan's handle too.
    length, points = np.ptp(contact @ along), np.argwhere(body)
    near = points[np.linalg.norm(points - contact.mean(axis=0), axis=1) <= max(_NEAR * length, 3 * _TOUCH)]
    return Occlusion(bite, float(length / max(1, length, np.ptp(near @ along) if len(near) else 0)))


def _whole_outline(body: Mask) -> Mask:
    """The convex hull or, of a four-sided product, the figure with its corners, where thumbs mostly lie."""
    hull = convex_hull(body)
    points = cv2.convexHull(np.argwhere(hull)[:, ::-1].astype(np.int32))
    if len(points) <= 4:
        return hull
    corners = np.rint(cv2.approxPolyN(points, 4)).astype(np.int32)
    box = cv2.fillConvexPoly(np.zeros_like(body), corners.reshape(-1, 2), 255)
    if area(hull) <= _BOXY * area(box):
        return hull
    # A hand behind a phone shows at its rounded corners. The others tell how round a hidden one is.
    gaps = sorted(-cv2.pointPolygonTest(points, corner.tolist(), True) for corner in corners.reshape(-1, 2))
    return hull | opened(box, max(1, gaps[2]) / (2**0.5 - 1))
