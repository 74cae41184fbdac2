"""From a clip of a product being turned to its different, sharp views.

Frames are judged by a coarse mask, since a cut-out takes several times as long.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from twicelook.checkout.barcodes import read_barcodes
from twicelook.checkout.descriptors import upright
from twicelook.checkout.limits import LIMITS
from twicelook.core.arrays import Floats, reduced, resize
from twicelook.core.errors import ImageError
from twicelook.cutout.location import locate
from twicelook.media.clips import Clip, Still
from twicelook.models.networks import Networks
from twicelook.vision.masks import area, components, convex_hull, fill_holes, frame_contact
from twicelook.vision.sharpness import measure_sharpness

_LONGEST = 120  # seconds
_STRETCHES, _TRIED = 24, 5  # a clip's equal parts, and how many frames of each are compared
_SHORTEST_STRETCH = 0.2  # seconds
_THUMBNAIL = 8
_SAME_VIEW = 0.4  # the distance between two thumbnails, over the contrast within one
_PLAIN = 10  # in Lab: added to that contrast, or noise would make new views of a plain product
_FAULTS = {"frame_contact": 0.05, "hollowness": 0.04, "blur": 0.8}
"""How much more of each a view may have than the clip's median."""


@dataclass(frozen=True)
class Glimpse:
    """The product in one frame."""

    time: float
    lab: Floats
    """A thumbnail of it, upright."""
    blur: float
    hollowness: float
    """The share of its convex hull that it leaves empty. A hand adds to that, and so does a missed part."""
    frame_contact: float
    alone: bool
    barcodes: set[str]

    @property
    def whole(self) -> bool:
        return self.alone and self.frame_contact <= LIMITS.reference_frame_contact


def glimpses(clip: Clip, networks: Networks) -> Iterator[Glimpse]:
    """One for each stretch of the clip whose sharpest frame shows a product."""
    for still in _sharp_stills(clip):
        pixels = still.pixels()
        product = locate(reduced(pixels), networks).product
        if product is None or not (parts := components(fill_holes(product), least=0.3)):
            continue
        mask = parts[0]
        rgba = upright(pixels, mask, 8 * _THUMBNAIL) / np.float32(255)
        rgba[rgba[..., 3] < 0.5] = rgba[rgba[..., 3] >= rgba[..., 3].max() / 2].mean(axis=0)
        small = resize(rgba[..., :3], _THUMBNAIL, _THUMBNAIL)
        # Light changes as a product turns, and that is no new view.
        lab = cv2.cvtColor((small * 0.4 / (small.mean() + 0.01)).clip(0, 1), cv2.COLOR_RGB2Lab)
        blur, hollowness = measure_sharpness(pixels, mask).blur, 1 - area(mask) / area(convex_hull(mask))
        alone, barcodes = len(parts) == 1, read_barcodes(pixels, mask)
        yield Glimpse(still.time, lab, blur, hollowness, frame_contact(mask), alone, barcodes)


def _sharp_stills(clip: Clip) -> Iterator[Still]:
    if (length := max(times := clip.times(), default=0)) > _LONGEST:
        raise ImageError("too_large", f"It lasts {length:.0f} s. Cut it to {_LONGEST} s or less.")
    step, span = max(1, len(times) // (_STRETCHES * _TRIED)), max(_SHORTEST_STRETCH, length / _STRETCHES)
    tried = (still for still in clip.stills() if still.index % step == 0)
    for _, stretch in groupby(tried, lambda still: min(still.time // span, _STRETCHES - 1)):
        yield max(stretch, key=_detail)


def _detail(still: Still) -> float:
    return float(cv2.Laplacian(cv2.cvtColor(still.pixels(640), cv2.COLOR_RGB2GRAY), cv2.CV_32F).var())


def different_views(seen: Sequence[Glimpse], most: int) -> list[Glimpse]:
    """At most so many, such that every other sharp and whole one is like one of them.

    A view that stands for many is taken first, so that a stray one comes last.
    """
    if not (seen := [each for each in seen if each.whole] or seen):
        return []
    # Each fault is judged against the rest of the clip, since a spray bottle is never as solid as a box.
    for fault, allowed in _FAULTS.items():
        values = [getattr(each, fault) for each in seen]
        seen = [
            each for each, value in zip(seen, values, strict=True) if value <= np.median(values) + allowed
        ]
    lab = np.stack([each.lab for each in seen])
    turned = (np.linalg.norm(lab[:, None] - np.rot90(lab, turn, (1, 2)), axis=4) for turn in range(4))
    distances = np.min([each.mean(axis=(2, 3)) for each in turned], axis=0)
    distances /= np.linalg.norm(lab - lab.mean(axis=(1, 2), keepdims=True), axis=3).mean() + _PLAIN
    picked, apart = list[int](), np.full(len(seen), np.inf)
    while len(picked) < most and (new := np.flatnonzero(apart > _SAME_VIEW).tolist()):
        picked.append(min(new, key=lambda at: np.minimum(apart, distances[at]).sum()))
        apart = np.minimum(apart, distances[picked[-1]])
    return [seen[at] for at in sorted(picked)]
