"""Borders, lettering and badges that were laid over a photo. Print on the product is not looked at."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, shrink
from twicelook.models.protocols import TextDetector, TextMap
from twicelook.photos.judging.screenshots import has_system_bars
from twicelook.vision.colour import brightest_channel, darkest_channel
from twicelook.vision.masks import (
    area,
    binary_mask,
    bounding_box,
    components,
    components_touching,
    convex_hull,
    fill_holes,
    grow,
    resize_like,
)

_SIDE = 640
_WHITE = 240
_THINNEST_MARGIN, _THICKEST_FRAME = 0.03, 0.04  # of the picture


class Overlay(NamedTuple):
    kind: str
    touches_product: bool


def find_overlays(pixels: Pixels, product: Mask, keyed: bool, text: TextDetector) -> list[Overlay]:
    """A mask that was ``keyed`` from a plain ground holds any added marks as well as the product."""
    small = shrink(pixels, _SIDE)
    if min(small.shape[:2]) < 32:
        return []
    body = fill_holes(resize_like(product, small))
    solid = grow(grow(body, -0.014 * _SIDE), 0.014 * _SIDE) if keyed else body
    marks = [("text", line) for line in _lettering(small, solid, text.find(small, on_plain=keyed))]
    marks += [("a badge", badge) for badge in _badges(small, body, keyed)]
    found = [Overlay(kind, area(mark & grow(solid, -4)) > 100) for kind, mark in marks]
    found += [Overlay("a border", True)] * _has_border(small)
    return found + [Overlay("the bars of a phone's screen", True)] * has_system_bars(pixels)


def _has_border(small: Pixels) -> bool:
    """A band of one colour, equally wide on all four sides, or black bars on two."""
    across = small.transpose(1, 0, 2)
    bands = [_band(side) for side in (small, small[::-1], across, across[::-1])]
    if all(bands) and _is_product_on_white(small):
        return False

    def alike(sides: list[list[tuple[int, Floats]]], darkest: int = 255) -> bool:
        return any(
            all(any(abs(d - depth) <= 2 and np.abs(c - colour).max() < 40 for d, c in side) for side in sides)
            for depth, colour in sides[0]
            if colour.max() <= darkest
        )

    return alike(bands) or alike(bands[:2], 20) or alike(bands[2:], 20)


def _is_product_on_white(small: Pixels) -> bool:
    """Whether the white around a square product is its ground, although it is as even as a border.

    A frame that was drawn on white has white inside it, and a white border is thin and has sharp corners.
    """
    ink = binary_mask(255 - darkest_channel(small), 255 - _WHITE)
    box = bounding_box(ink)
    margin = min(box.left, box.top, small.shape[1] - box.right, len(small) - box.bottom)
    if margin < 2 or min(box.width, box.height) < max(small.shape) / 2:
        return False
    inside, depth = ink[box.slices], round(_THICKEST_FRAME * box.extent)
    if area(inside[depth:-depth, depth:-depth][[0, -1]]) < box.width - 2 * depth:
        return False
    return margin >= _THINNEST_MARGIN * max(small.shape) or not inside[[1, 1, -2, -2], [1, -2, 1, -2]].any()


def _band(side: Pixels) -> list[tuple[int, Floats]]:
    """The depth and colour of each one-colour row near the top that ends in a straight step."""
    rows = side[: len(side) // 6 + 3, side.shape[1] // 8 : -side.shape[1] // 8 : 6].astype(np.int16)
    colours = np.median(rows, axis=1)
    even = (np.abs(rows - colours[:, None]).max(axis=2) <= 14).mean(axis=1) > 0.95
    steps = (np.abs(rows[3:] - rows[:-3]).max(axis=2) > 14).mean(axis=1) > 0.8
    # A frame may be set in a little from the edge. Deeper in, the band must run all the way from it.
    framed = np.logical_and.accumulate(even) | (np.arange(len(rows)) < len(rows) // 2)
    return [(int(depth), colours[depth]) for depth in np.flatnonzero((even & framed)[:-3] & steps)]


def _lettering(small: Pixels, body: Mask, found: TextMap) -> Iterator[Mask]:
    """Lines of text that lie at least partly off the product, where they cannot be its print."""
    beside = ~binary_mask(grow(resize_like(body, found.sure), 1), 40) & found.sure
    for line in components(components_touching(found.likely, beside, least=found.least_cells)):
        yield binary_mask(resize_like(line, small))


def _badges(small: Pixels, body: Mask, keyed: bool) -> Iterator[Mask]:
    """Patches of flat colour with writing in them, towards a corner and not within the product."""
    slope = brightest_channel(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    _, labels, stats, centres = cv2.connectedComponentsWithStats(~binary_mask(slope, 12), connectivity=4)
    size = np.array(labels.shape[::-1])
    areas, boxes = stats[:, cv2.CC_STAT_AREA] / labels.size, stats[:, 2] * stats[:, 3] / labels.size
    cornered = (np.abs(centres / size - 0.5) > 0.13).all(axis=1)
    for index in np.flatnonzero((areas > 0.0012) & (boxes < 0.15) & (areas > 0.3 * boxes) & cornered):
        x, y, w, h = stats[index, :4]
        window = np.s_[y : y + h, x : x + w]
        flat = binary_mask(labels[window] == index, 0)
        colour, spread = cv2.meanStdDev(small[window], mask=flat)
        if index == 0 or spread.max() > 3 or colour.min() > 235:
            continue
        plate = convex_hull(flat)
        contrast = binary_mask(np.abs(small[window] - colour.ravel()).max(axis=2), 70)
        # Writing lies within its plate. The ground in a shadow's notches reaches in from outside.
        outside = ~grow(np.pad(plate, 1), -1)[1:-1, 1:-1]
        writing = components(contrast & ~components_touching(contrast, outside), least=0.1)
        if len(writing) < 2:
            continue
        badge = np.zeros_like(body)
        badge[window] = plate
        taken_in = keyed or area(body & badge) > 0.1 * area(badge)  # the finder often takes it for product
        rest = grow(grow(body & ~grow(badge, 6), -3), 3) if taken_in else body
        if area(rest) > 2 * area(badge):
            box = bounding_box(rest)
            sticks_out = area(badge[box.slices]) < 0.9 * area(badge)
            if sticks_out and cv2.mean(convex_hull(rest), badge)[0] < 0.6 * 255:
                yield badge
