"""The shadow that a product throws on the floor that it stands on."""

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, shrink
from twicelook.vision.masks import binary_mask, bounding_box, components, resize_like

_SIDE = 500  # px: a shadow has no finer detail
_LOWEST, _FLATTEST = 0.3, 0.8  # a foot lies within that share of the height, on no steeper a line of feet
# Shares of the product's length.
_TOUCH, _DEEP = 0.008, 0.03
_CONTACT_BLUR, _POOL_BLUR = 0.006, 0.022
_CONTACT_DEPTH, _POOL_DEPTH = 0.5, 0.24
_FLOOR = 0.015  # the blur's faintest tail is cut off, so that the rest of the canvas stays pure
_FADE = 0.035  # of the canvas, within which it fades out towards the edge


def floor_shadow(alpha: Mask) -> Mask:
    """How much light it takes, from 0 to 255: dark where the feet touch, with a faint pool between them."""
    solid = binary_mask(shrink(alpha, _SIDE))
    length = max(1, bounding_box(solid).extent)
    contact, pool = np.zeros(solid.shape, np.float32), np.zeros(solid.shape, np.float32)
    for part in components(solid, least=0.01):
        columns = np.flatnonzero(part.any(axis=0))
        bottoms = len(part) - 1 - part[::-1, columns].argmax(axis=0)
        feet = _line_of_feet(np.c_[columns, bottoms], bounding_box(part).height)
        floor = np.interp(columns, feet[:, 0], feet[:, 1], left=np.inf, right=np.inf)
        touching = floor - bottoms < _TOUCH * length
        for x, y in zip(columns[touching].tolist(), bottoms[touching].tolist(), strict=True):
            contact[max(0, y - 2) : y + 3, x] = 1
        # The feet behind are hidden or higher up, so the floor reaches back from the two outer ones.
        behind = [feet[[0, -1]], feet[0] + feet[-1] - feet[feet[:, 1].argmax()], feet]
        back, front = np.vstack(behind) - [0, _DEEP * length], np.add(feet, [0, _TOUCH * length])
        cv2.fillConvexPoly(pool, cv2.convexHull(np.rint(np.vstack([back, front])).astype(np.int32)), (1,))
    light = np.prod(
        [
            1 - depth * cv2.GaussianBlur(shape, (0, 0), max(0.5, blur * length))
            for shape, blur, depth in (
                (contact, _CONTACT_BLUR, _CONTACT_DEPTH),
                (pool, _POOL_BLUR, _POOL_DEPTH),
            )
        ],
        axis=0,
    )
    shade = ((1 - light) * np.outer(*map(_fading, solid.shape)) - _FLOOR).clip(0)
    return np.asarray(np.rint(255 * resize_like(shade.astype(np.float32), alpha)), np.uint8)


def _line_of_feet(underside: Floats, height: int) -> Floats:
    """The corners of the convex hull that may rest on the floor, from left to right."""
    above = [[x, -height] for x in (underside[0, 0], underside[-1, 0])]
    hull = cv2.convexHull(np.vstack([underside, above]).astype(np.int32))[:, 0]
    corners = hull[hull[:, 1] >= underside[:, 1].max() - _LOWEST * height]
    corners = corners[np.argsort(corners[:, 0])].astype(float)
    steps = np.abs(np.diff(corners, axis=0))
    flat = steps[:, 1] <= _FLATTEST * steps[:, 0]
    return np.asarray(
        corners[np.r_[flat, False] | np.r_[False, flat] | (corners[:, 1] == corners[:, 1].max())]
    )


def _fading(length: int) -> Floats:
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) / length
    return np.asarray(np.interp(from_edge, [_FADE / 4, _FADE], [0, 1]))
