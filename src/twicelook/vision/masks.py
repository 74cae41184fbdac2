"""Geometry of product masks. A mask covers its whole picture, at whatever resolution."""

from typing import NamedTuple

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, resize
from twicelook.core.boxes import over_union


class Window(NamedTuple):
    """A rectangle of pixels; ``right`` and ``bottom`` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def extent(self) -> int:
        return max(self.width, self.height)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: float, shape: tuple[int, ...]) -> "Window":
        """With ``margin`` pixels more on each side, as far as a picture of that shape goes."""
        by = round(margin)
        left, top = max(0, self.left - by), max(0, self.top - by)
        return Window(left, top, min(shape[1], self.right + by), min(shape[0], self.bottom + by))


def binary_mask(values: Floats, level: float = 127) -> Mask:
    """255 where a value is above ``level``, and 0 elsewhere."""
    flags = np.asarray(values > level).view(np.uint8)
    return np.negative(flags, out=flags)  # 1 wraps round to 255, with no second array


def bounding_box(mask: Mask, shape: tuple[int, ...] | None = None) -> Window:
    """The product's box, in the pixels of a picture of ``shape`` if one is given."""
    x, y, w, h = cv2.boundingRect(binary_mask(mask))
    if shape is None or not w:
        return Window(x, y, x + w, y + h)
    across, down = shape[1] / mask.shape[1], shape[0] / mask.shape[0]
    # A mask can be finer than a tiny picture, and its box must not round away to nothing.
    left, top = min(round(x * across), shape[1] - 1), min(round(y * down), shape[0] - 1)
    return Window(left, top, max(round((x + w) * across), left + 1), max(round((y + h) * down), top + 1))


def resize_like(mask: Mask, other: Floats) -> Mask:
    """The mask at the other's width and height."""
    return resize(mask, other.shape[1], other.shape[0])


def crop_mask(mask: Mask, window: Window, shape: tuple[int, ...], size: tuple[int, int]) -> Mask:
    """What ``window`` of a picture of ``shape`` shows of the mask, drawn at ``size`` (width, height)."""
    across, down = mask.shape[1] / shape[1], mask.shape[0] / shape[0]
    x_step, y_step = across * window.width / size[0], down * window.height / size[1]
    x, y = window.left * across + (x_step - 1) / 2, window.top * down + (y_step - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        mask, np.array([[x_step, 0, x], [0, y_step, y]]), size, None, flags, cv2.BORDER_REPLICATE
    )


def in_frame(mask: Mask, window: Window, shape: tuple[int, ...]) -> Mask:
    """A mask of that window, as one of a whole picture of ``shape``, with 0 all round."""
    whole = np.zeros(shape[:2], mask.dtype)
    whole[window.slices] = resize_like(mask, whole[window.slices])
    return whole


def disc(radius: float) -> Mask:
    """A round kernel of 0 and 1, with a radius of at least one pixel."""
    size = 2 * max(1, round(radius)) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))


def grow(mask: Mask, by: float) -> Mask:
    """Dilate by a square, or erode where ``by`` is negative. Squares are fast at any size."""
    square = np.ones((2 * max(1, round(abs(by))) + 1,) * 2, np.uint8)
    return cv2.dilate(mask, square) if by > 0 else cv2.erode(mask, square)


def opened(mask: Mask, radius: float) -> Mask:
    """Without the parts that a disc does not fit into."""
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(radius))


def area(mask: Mask) -> int:
    """The number of pixels that are not 0."""
    return cv2.countNonZero(mask)


def iou(a: Mask, b: Mask) -> float:
    """Intersection over union of the parts above 127, from 0 to 1. Two empty masks give 0."""
    first, second = binary_mask(a), binary_mask(resize_like(b, a))
    return over_union(area(first & second), max(1, area(first)), area(second))


def fill_holes(mask: Mask) -> Mask:
    """255 for all that lies within an outer outline."""
    outlines, _ = cv2.findContours(binary_mask(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros_like(mask), outlines, -1, 255, cv2.FILLED)


def convex_hull(mask: Mask) -> Mask:
    """255 for all that lies within the hull of all its parts."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return mask
    return cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(np.concatenate(outlines)), 255)


def components(mask: Mask, least: float = 0.0, most: int = 24) -> list[Mask]:
    """The connected parts, largest first, down to ``least`` of the largest one's area."""
    if not mask.any():
        return []
    solid = binary_mask(mask)
    if cv2.connectedComponents(solid)[0] == 2:  # the usual case, and the areas cost more than the labels
        return [solid]
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
    areas = stats[1:, cv2.CC_STAT_AREA]
    order = np.argsort(-areas, kind="stable")[:most]
    return [binary_mask(labels == index + 1, 0) for index in order if areas[index] >= least * areas.max()]


def components_touching(mask: Mask, seeds: Mask, least: int = 1) -> Mask:
    """The connected parts of ``mask`` that hold at least ``least`` pixels of ``seeds``."""
    count, labels = cv2.connectedComponents(mask)
    if count == 2:
        whole = binary_mask(mask, 0)
        return whole if np.count_nonzero(whole & binary_mask(seeds, 0)) >= least else np.zeros_like(whole)
    return select_labels(labels, np.bincount(labels[seeds > 0], minlength=count) >= least)


def select_labels(labels: Floats, wanted: Floats) -> Mask:
    """The labelled regions for which ``wanted`` is true. Label 0 is no region."""
    table = binary_mask(wanted, 0)
    table[0] = 0
    return np.asarray(np.take(table, labels))


def inscribed_circle(mask: Mask) -> tuple[float, tuple[int, int]]:
    """The radius in pixels of the largest disc that fits inside, and its x and y. An empty mask gives 0."""
    _, radius, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(np.pad(binary_mask(mask), 1), cv2.DIST_L2, 3))
    return radius, (x - 1, y - 1)


def frame_contact(mask: Mask, depth: int = 1) -> float:
    """The most product along one side of the frame, as a share of its extent: from 0, for none, to 1."""
    sides = mask[:depth], mask[-depth:], mask[:, :depth].T, mask[:, -depth:].T
    return max(np.count_nonzero(side.max(axis=0) > 127) for side in sides) / max(1, bounding_box(mask).extent)
