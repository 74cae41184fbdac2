"""Borders, lettering and badges that were laid over a photo. Print on the product is not looked at."""

from collections.abc import Iterator

import cv2
import numpy as np

from twicelook.media import Floats, Mask, Pixels, shrink
from twicelook.vision.ground import brightest_channel
from twicelook.vision.masks import above, area, bounds, filled, grow, holding, like, pieces
from twicelook.vision.networks import own
from twicelook.vision.patches import normalise

_SIDE = 640
_SURE, _LEAST_CELLS = 1.5, 5  # log-odds, and cells of 8 px: about three small letters


def has_border(pixels: Pixels) -> bool:
    """A band of one colour, equally wide on all four sides, or bars on two."""
    small = shrink(pixels, _SIDE).astype(np.int16)
    across = small.transpose(1, 0, 2)
    bands = [_band(side) for side in (small, small[::-1], across, across[::-1])]

    def alike(sides: list[tuple[int, Floats] | None]) -> bool:
        found = [band for band in sides if band]
        if len(found) < len(sides):
            return False
        depths, colours = zip(*found, strict=True)
        return bool(np.ptp(depths) <= 2 + 0.2 * max(depths) and np.ptp(colours, axis=0).max() < 40)

    bars = any(pair[0] and alike(pair) and pair[0][1].max() < 20 for pair in (bands[:2], bands[2:]))
    return bars or alike(bands)


def _band(rows: Floats) -> tuple[int, Floats] | None:
    """The depth and colour of the first one-colour row near the top that ends in a straight step."""
    rows = rows[: len(rows) // 5 + 3, rows.shape[1] // 8 : -(rows.shape[1] // 8) or None]
    colours = np.median(rows, axis=1)
    even = (np.abs(rows - colours[:, None]).max(axis=2) <= 14).mean(axis=1) > 0.95
    for depth in range(len(rows) - 3):
        if not even[depth] and depth > len(rows) // 4:  # a frame may be set in a little from the edge
            break
        if even[depth] and (np.abs(rows[depth + 3] - rows[depth]).max(axis=1) > 14).mean() > 0.8:
            return depth, colours[depth]
    return None


def added_marks(pixels: Pixels, product: Mask, plain: bool) -> list[tuple[str, bool]]:
    """Each added mark as "text" or "a badge", and whether it touches the product.

    On a ``plain`` ground the mask was keyed, so it holds the marks as well as the product.
    """
    small = shrink(pixels, _SIDE)
    body = filled(like(product, small))
    solid = grow(grow(body, -0.014 * _SIDE), 0.014 * _SIDE) if plain else body
    found = [("text", line) for line in _lettering(small, solid)]
    found += [("a badge", badge) for badge in _badges(small, body, plain)]
    return [(kind, area(grow(mark, 4) & solid) > 0) for kind, mark in found]


def _lettering(small: Pixels, body: Mask) -> Iterator[Mask]:
    """Lines of text that lie at least partly off the product, where they cannot be its print."""
    if min(small.shape[:2]) < 32:
        return
    logits = own("lettering")(pixels=normalise(small))[0][0, 0]
    beside = ~above(grow(like(body, logits), 1), 40) & above(logits, _SURE)
    for line in pieces(holding(above(logits, 0), beside, least=_LEAST_CELLS)):
        yield above(like(line, small))


def _badges(small: Pixels, body: Mask, plain: bool) -> Iterator[Mask]:
    """Patches of flat colour with writing in them, towards a corner and not within the product."""
    slope = brightest_channel(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    _, labels, stats, centres = cv2.connectedComponentsWithStats(~above(slope, 12), connectivity=4)
    size = np.array(labels.shape[::-1])
    areas, boxes = stats[:, cv2.CC_STAT_AREA] / labels.size, stats[:, 2] * stats[:, 3] / labels.size
    cornered = (np.abs(centres / size - 0.5) > 0.13).all(axis=1)
    for index in np.flatnonzero((areas > 0.0012) & (boxes < 0.15) & (areas > 0.3 * boxes) & cornered):
        x, y, w, h = stats[index, :4]
        window = np.s_[y : y + h, x : x + w]
        flat = above(labels[window] == index, 0)
        colour, spread = cv2.meanStdDev(small[window], mask=flat)
        hull = cv2.fillConvexPoly(np.zeros_like(flat), cv2.convexHull(cv2.findNonZero(flat)), 255)
        contrast = above(np.abs(small[window] - colour.ravel()).max(axis=2), 70)
        writing = pieces(contrast & grow(np.pad(hull, 1), -3)[1:-1, 1:-1], least=0.1)
        if index == 0 or spread.max() > 3 or colour.min() > 235 or len(writing) < 2:
            continue
        badge = np.zeros_like(body)
        badge[window] = hull
        rest = grow(grow(body & ~grow(badge, 6), -3), 3) if plain else body
        if area(rest) > 2 * area(badge):
            box = bounds(rest)
            covered = cv2.fillConvexPoly(np.zeros_like(body), cv2.convexHull(cv2.findNonZero(rest)), 255)
            sticks_out = area(badge[box.slices]) < 0.9 * area(badge)
            if sticks_out and cv2.mean(covered, badge)[0] < 0.6 * 255:
                yield badge
