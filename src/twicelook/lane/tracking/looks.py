"""One look: what the method sees in one frame, and how much each sighting is worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, logit

from twicelook.checkout import quick_count
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.detections import Detection
from twicelook.checkout.empty_counter import is_fixture
from twicelook.checkout.frames import Frame
from twicelook.checkout.limits import LIMITS
from twicelook.checkout.records import COUNTED
from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.core.keys import UNKNOWN
from twicelook.vision.flow import grown, part_of
from twicelook.vision.masks import area, binary_mask, frame_contact

_AT_EDGE = 0.4  # of a whole look's weight
_FAIR_MATCH = 1.0  # log-odds: a hand, a tilt or a smear leaves little more
_FILLING = 0.25  # of the picture: a product of this size is in view, even if an edge cuts it


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame as the tracker gets it: the watched region, 320 px long. All its boxes are in this picture."""

    index: int
    time: float
    tiny: Pixels
    grey: Mask
    moved: bool
    """Whether anything has since the frame before."""
    to_world: Floats
    """The similarity that takes out all the motion of the camera or the belt."""


@dataclass(frozen=True, eq=False)
class Sighting:
    box: Floats
    mask: Mask
    colours: Floats
    presence: float
    fit: float
    """The log-odds that it is one whole unit of its SKU."""
    clarity: float
    fairness: float
    """From 0 to 1: how far it is a clear look at a product of that name, and how far at least a fair one."""
    names: dict[str, float]
    at_edge: bool
    stood: bool
    """Whether the same thing lay in the same place before any sale."""
    outlined: bool = True
    """False if the method gave only a box, which the mask then fills."""

    @property
    def weight(self) -> float:
        return _AT_EDGE if self.at_edge else 1

    @property
    def fills_view(self) -> bool:
        return area(self.mask) >= _FILLING * self.mask.size

    @property
    def sku(self) -> str:
        return next(iter(self.names))


def look(
    counter: ProductCounter, pixels: Pixels, tiny: Pixels, backdrops: Sequence[Pixels]
) -> list[Sighting]:
    frame = Frame(pixels, counter.catalog, counter.networks)
    with counter.hardware.in_use():
        found = (counter.tool or quick_count.quick_count)(frame)
    return [_sighting(frame, each, tiny, backdrops) for each in found if each.presence >= COUNTED / 2]


def _sighting(frame: Frame, found: Detection, tiny: Pixels, backdrops: Sequence[Pixels]) -> Sighting:
    x, y, width, height = np.multiply(found.box, tiny.shape[1] / frame.pixels.shape[1])
    box, mask = np.array([x, y, x + width, y + height]), np.zeros(tiny.shape[:2], np.uint8)
    if found.mask is None:
        part_of(mask, box)[:] = 255
    else:
        mask = binary_mask(resize(found.mask, tiny.shape[1], len(tiny)))
    at_edge, names = frame_contact(mask, 2) > 0.25, {found.sku: 1.0}
    if frame.catalog and found.candidates:
        at_edge &= found.fit < 0 or area(mask) < _FILLING * mask.size
        # A sliver of one pack is like many others.
        fit, bars = found.fit, np.array([LIMITS.clear_match, _FAIR_MATCH]) + LIMITS.clear_match * at_edge
        clarity, fairness = found.presence * expit(fit - bars)
        if found.sku != UNKNOWN and len(found.candidates) > 1:
            names = {
                found.sku: found.share,
                frame.catalog.index.skus[found.candidates[1].sku]: 1 - found.share,
            }
    else:  # the method's own score is all that there is, and what reaches in with no name may be a hand
        doubtful = found.sku == UNKNOWN and (at_edge or frame.catalog is not None)
        fit = LIMITS.clear_match + logit(min(found.presence, 0.999))
        clarity = fairness = np.interp(found.presence, [COUNTED / 2, 0.6], [0, not doubtful])
    stood = any(is_fixture(tiny, each, mask) for each in backdrops)
    colours, outlined = colours_in(tiny, box), found.mask is not None
    return Sighting(
        box, mask, colours, found.presence, fit, clarity, fairness, names, at_edge, stood, outlined
    )


def colours_in(tiny: Pixels, box: Floats) -> Floats:
    """Of the box's middle, which a turning product fills. The dot product of two is their likeness."""
    middle = part_of(tiny, grown(box, -0.15))
    counts = cv2.calcHist([np.ascontiguousarray(middle)], [0, 1, 2], None, [5] * 3, [0, 256] * 3).ravel()
    return np.asarray(np.sqrt(counts / counts.sum()))
