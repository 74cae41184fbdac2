"""The one box type: many boxes, over many images, as parallel arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twicelook.core.sorting import stable_order

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Area = TypeVar("Area", float, Floats)

# Few enough that the arrays of one step stay in the processor's cache.
_BOXES_AT_ONCE, _PAIRS_AT_ONCE = 2**14, 2**15


@dataclass(frozen=True, eq=False)
class Boxes:
    """Row i of each array describes box i. ``image`` and ``sku`` are positions in lists kept elsewhere.

    Boxes are left, top, width, height, as COCO stores them, so that overlaps agree with it to the last bit.
    ``area`` is the labelled object's own area, or NaN where only its box is known.
    """

    xywh: Floats
    image: Integers
    sku: Integers
    score: Floats
    area: Floats
    crowd: Flags
    difficult: Flags

    @classmethod
    def of(
        cls,
        xywh: ArrayLike,
        *,
        image: ArrayLike = 0,
        sku: ArrayLike = 0,
        score: ArrayLike = 1.0,
        area: ArrayLike = np.nan,
        crowd: ArrayLike = False,
        difficult: ArrayLike = False,
    ) -> Self:
        """Boxes from sequences. A single value stands for every box."""
        sides = np.asarray(xywh, np.float64).reshape(-1, 4)

        def column(values: ArrayLike, kind: type[Any]) -> NDArray[Any]:
            given = np.asarray(values, kind)
            return given if given.shape == (len(sides),) else np.full(len(sides), given)

        return cls(
            sides,
            *(column(each, np.int64) for each in (image, sku)),
            *(column(each, np.float64) for each in (score, area)),
            *(column(each, np.bool_) for each in (crowd, difficult)),
        )

    @classmethod
    def of_corners(cls, corners: ArrayLike) -> Self:
        """From left, top, right and bottom."""
        edges = np.reshape(corners, (-1, 4))
        return cls.of(np.c_[edges[:, :2], edges[:, 2:] - edges[:, :2]])

    def __len__(self) -> int:
        return len(self.xywh)

    def __getitem__(self, rows: Integers | Flags) -> Self:
        chosen = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return type(self)(*(getattr(self, field.name).take(chosen, axis=0) for field in fields(self)))

    @property
    def box_area(self) -> Floats:
        return self.xywh[:, 2] * self.xywh[:, 3]

    @property
    def object_area(self) -> Floats:
        return np.where(np.isnan(self.area), self.box_area, self.area)


def box_around(points: ArrayLike) -> tuple[float, float, float, float]:
    """The smallest upright box around x, y pairs."""
    corners = np.asarray(points, np.float64).reshape(-1, 2)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return left, top, right - left, bottom - top


def intersections(a: Boxes, b: Boxes) -> Iterator[tuple[Integers, Integers, Floats]]:
    """Each pair that overlaps in one image, in batches of rows of ``a``, rows of ``b`` and shared areas.

    Only boxes that are near each other from left to right are tried, so a full shelf stays cheap.
    """
    if not len(a) or not len(b):
        return
    widest = np.zeros(max(a.image.max(), b.image.max()) + 1)
    np.maximum.at(widest, b.image, b.xywh[:, 2])
    strip_of, strips = _strips(b, len(widest))
    theirs = strip_of(b.image, b.xywh[:, 0])
    order, before = stable_order(theirs), np.bincount(theirs + 1, minlength=strips + 1).cumsum()
    bx, by, b_right, b_bottom = _edges(b.xywh[order])
    for start in range(0, len(a), _BOXES_AT_ONCE):
        image, xywh = a.image[start : start + _BOXES_AT_ONCE], a.xywh[start : start + _BOXES_AT_ONCE]
        ax, ay, a_right, a_bottom = _edges(xywh)
        first = before[strip_of(image, ax - widest[image])]
        for i, j in _spans(first, before[strip_of(image, a_right) + 1] - first):
            height = np.minimum(a_bottom[i], b_bottom[j]) - np.maximum(ay[i], by[j])
            level = np.flatnonzero(height > 0)
            i, j = i[level], j[level]
            shared = (np.minimum(a_right[i], b_right[j]) - np.maximum(ax[i], bx[j])) * height[level]
            overlapping = np.flatnonzero(shared > 0)
            yield start + i[overlapping], order[j[overlapping]], shared[overlapping]


def _spans(first: Integers, counts: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Each row with each of its ``counts`` numbers from ``first`` on, in batches."""
    ends = np.cumsum(counts)
    cuts = np.searchsorted(ends, np.arange(_PAIRS_AT_ONCE, ends[-1], _PAIRS_AT_ONCE))
    for start, stop in pairwise(sorted({0, *cuts.tolist(), len(first)})):
        own = counts[start:stop]
        rows = np.repeat(np.arange(start, stop), own)
        yield rows, np.arange(len(rows)) + np.repeat(first[start:stop] - (np.cumsum(own) - own), own)


def _strips(boxes: Boxes, images: int) -> tuple[Callable[[Integers, Floats], Integers], int]:
    """Cuts each image into upright strips, two for each box. Gives the strip of any x, and their number."""
    own = 2 * np.bincount(boxes.image, minlength=images)
    reach = np.full(images, 1e-9)
    np.maximum.at(reach, boxes.image, boxes.xywh[:, 0])
    firsts, zoom = (own + 1).cumsum() - own - 1, 1 / reach

    def strip_of(image: Integers, x: Floats) -> Integers:
        return np.asarray(firsts[image] + ((x * zoom[image]).clip(0, 1) * own[image]).astype(np.int64))

    return strip_of, int(own.sum()) + images


def over_union(shared: Area, first: Area, second: Area) -> Area:
    """Intersection over union, from the area that two shapes share and the area of each."""
    return shared / (first + second - shared)


def overlaps(a: Boxes, b: Boxes) -> tuple[Integers, Integers, Floats]:
    """Each pair that overlaps in one image: its row of ``a``, its row of ``b`` and its IoU."""
    none = np.zeros(0, np.int64)
    i, j, shared = map(np.concatenate, zip((none, none, none), *intersections(a, b), strict=True))
    return i, j, over_union(shared, a.box_area[i], b.box_area[j])


def best_overlaps(a: Boxes, b: Boxes) -> Floats:
    """For each box of ``a``, its highest intersection over union with a box of ``b`` in the same image."""
    best = np.zeros(len(a))
    rows, _, iou = overlaps(a, b)
    np.maximum.at(best, rows, iou)
    return best


def _edges(xywh: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    x, y, width, height = xywh.T
    return x.copy(), y.copy(), x + width, y + height
