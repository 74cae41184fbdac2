"""A few different pictures of each thing in view, kept in case a person gives it a name."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations

import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels
from twicelook.datasets.labelled import Corners
from twicelook.lane.tracking.tracker import ALIKE
from twicelook.lane.tracking.tracks import Tracklet
from twicelook.media import encode_jpeg
from twicelook.vision.flow import overlap, share_within
from twicelook.vision.masks import Window, area, bounding_box

_MOST_VIEWS, _QUALITY = 6, 95
_MARGIN = 0.3  # of the thing's length
_FULLEST = 0.8  # of the most that has shown of a thing at the edge: a view of less is no use
_SAME = 8  # levels, by which the thumbnails of two looks at a thing that lies still differ


@dataclass(frozen=True, eq=False)
class View:
    """One look at a thing, with some of the counter around it."""

    jpeg: bytes
    box: Corners
    mask: Mask | None
    """As the method outlined it, if it did."""
    colours: Floats
    patch: Pixels
    flaws: int
    sliver: int
    """If an edge of the picture cuts it, the area that shows, and otherwise 0."""

    def resembles(self, other: "View") -> bool:
        """A track can pass from one thing to another that was carried over it."""
        return bool(self.colours @ other.colours > ALIKE)

    def difference(self, other: "View") -> float:
        return float(np.abs(self.patch - other.patch).mean())


@dataclass(frozen=True)
class Lesson:
    """What naming a thing did to a catalog, so that it can be taken back."""

    sku: str
    shown: View
    sources: list[str]
    price: Decimal | None
    price_before: Decimal | None


@dataclass(eq=False)
class Album:
    views: list[View] = field(default_factory=list)
    """The best first, and among equals the latest. The list is replaced whole, so any thread may read it."""
    lessons: list[Lesson] = field(default_factory=list)

    def add(self, track: Tracklet, others: Iterable[Tracklet], pixels: Pixels) -> None:
        """Take the track's latest sighting, which was made in ``pixels``."""
        seen, zoom = track.sighting, len(pixels) / len(track.sighting.mask)
        inner = Window(*np.rint(seen.box).astype(int).tolist())
        window = inner.grown(_MARGIN * inner.extent + 1, seen.mask.shape)
        if min(window.width, window.height) < 2:
            return
        view = View(
            encode_jpeg(pixels[Window(*(round(edge * zoom) for edge in window)).slices], _QUALITY),
            tuple(((seen.box - window[:2] * 2) / ((window.width, window.height) * 2)).clip(0, 1).tolist()),
            seen.mask[window.slices].copy() if seen.outlined else None,
            seen.colours,
            track.patch,
            _flaws(track, others),
            area(seen.mask) * seen.at_edge,
        )
        views = sorted([view, *self.views], key=lambda each: each.flaws)
        most = max(each.sliver for each in views)
        views = [each for each in views if not 0 < each.sliver < _FULLEST * most]
        better, worse = min(
            combinations(views, 2), key=lambda pair: pair[0].difference(pair[1]), default=(view, None)
        )
        if worse and better.difference(worse) < _SAME:
            views.remove(worse)
        elif len(views) > _MOST_VIEWS:
            views.remove(worse if worse and worse.flaws == views[-1].flaws else views[-1])
        self.views = views


def _flaws(track: Tracklet, others: Iterable[Tracklet]) -> int:
    """A part of a product, or two products, make a worse reference than a smear or a few fingers do."""
    seen = track.sighting
    partial = seen.at_edge or overlap(np.array(bounding_box(seen.mask)), seen.box) < 0.7
    shared = any(
        each is not track and each.real and share_within(each.seen.box, seen.box) > 0.5 for each in others
    )
    return 2 * partial + 2 * shared + (not track.still)
