"""The one box type: many boxes, over many images, as parallel arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Few enough that the arrays of one step stay in the processor's cache.
_PAIRS_AT_ONCE = 2**15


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
        count = len(sides)
        return cls(
            sides,
            np.full(count, image, np.int64),
            np.full(count, sku, np.int64),
            np.full(count, score, np.float64),
            np.full(count, area, np.float64),
            np.full(count, crowd, np.bool_),
            np.full(count, difficult, np.bool_),
        )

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
    # Laying the images side by side lets one sorted list serve them all.
    stride = 8 * max(np.abs(a.xywh).max(), np.abs(b.xywh).max()) + 1
    lefts = b.image * stride + b.xywh[:, 0]
    order = np.argsort(lefts)
    lefts = lefts[order]
    ax, ay, a_right, a_bottom = _edges(a.xywh)
    bx, by, b_right, b_bottom = _edges(b.xywh[order])
    first = np.searchsorted(lefts, a.image * stride + (ax - widest[a.image]), "left")
    counts = np.searchsorted(lefts, a.image * stride + a_right, "right") - first
    ends = np.cumsum(counts)
    cuts = np.searchsorted(ends, np.arange(_PAIRS_AT_ONCE, ends[-1], _PAIRS_AT_ONCE))
    for start, stop in pairwise(np.unique([0, *cuts, len(a)])):
        tried = counts[start:stop]
        i = np.repeat(np.arange(start, stop), tried)
        j = np.arange(len(i)) + np.repeat(first[start:stop] - (np.cumsum(tried) - tried), tried)
        height = np.minimum(a_bottom[i], b_bottom[j]) - np.maximum(ay[i], by[j])
        level = np.flatnonzero(height > 0)
        i, j = i[level], j[level]
        shared = (np.minimum(a_right[i], b_right[j]) - np.maximum(ax[i], bx[j])) * height[level]
        overlapping = np.flatnonzero(shared > 0)
        yield i[overlapping], order[j[overlapping]], shared[overlapping]


def overlaps(a: Boxes, b: Boxes) -> tuple[Integers, Integers, Floats]:
    """Each pair that overlaps in one image: its row of ``a``, its row of ``b`` and its IoU."""
    none = np.zeros(0, np.int64)
    i, j, shared = map(np.concatenate, zip((none, none, none), *intersections(a, b), strict=True))
    return i, j, shared / (a.box_area[i] + b.box_area[j] - shared)


def best_overlaps(a: Boxes, b: Boxes) -> Floats:
    """For each box of ``a``, its highest intersection over union with a box of ``b`` in the same image."""
    best = np.zeros(len(a))
    rows, _, iou = overlaps(a, b)
    np.maximum.at(best, rows, iou)
    return best


def _edges(xywh: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    x, y, width, height = xywh.T
    return x.copy(), y.copy(), x + width, y + height
