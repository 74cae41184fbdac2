"""One thing in a picture, from the spotter's guess to its name. ``records.Product`` is how it is stored."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from twicelook.checkout.limits import LIMITS
from twicelook.checkout.records import COUNTED
from twicelook.core.arrays import Mask
from twicelook.core.keys import UNKNOWN
from twicelook.vision.masks import area, frame_contact

_SUREST = 8.0


@dataclass(frozen=True)
class SkuCandidate:
    """A SKU that something in the picture might be."""

    sku: int
    reference: int
    """Both are positions in the catalog's index."""
    likeness: float
    size: float
    """Of the thing in the picture, as ``Frame.size_of`` gives it."""
    odds: float
    """The logarithm of the odds that it is this SKU or a twin of it, and no stranger."""
    merit: float = 0.0
    """Its difference from another candidate's is the log-odds between the two."""
    other_shape: float = 0.0
    """The logarithm of how much slimmer or stouter it is than the most fitting of the SKU's references."""
    is_twin: bool = False
    """Whether only its size can tell it from the likeliest SKU, or it is that SKU."""
    clipped: bool = False
    """Whether the frame hides a part, so that the size is only a floor."""
    by_barcode: bool = False


@dataclass(frozen=True, eq=False)
class Detection:
    box: tuple[float, float, float, float]
    presence: float
    """The chance that this is one whole product."""
    mask: Mask | None = None
    sku: str = UNKNOWN
    certainty: float = 1.0
    """The chance that ``sku`` is right, be it ``unknown``."""
    candidates: list[SkuCandidate] = field(default_factory=list)
    """Likeliest first."""
    share: float = 1.0
    """The chance that it is ``sku`` and not another of the catalog's, if it is one of them."""
    misfit: float = 0.0
    """The logarithm of its size over what the other products imply for its SKU; 0 if they cannot tell."""
    dispute: float = 0.0
    """The chance that another reading of this place, which gives another basket, is the right one."""
    wholeness: float = 1.0
    """From 0 to 1: how well the spotter's cells agree on one ellipse, and fill it."""

    @property
    def score(self) -> float:
        """A thing that is surely there is counted, under its likeliest name, however unsure that name is."""
        return max(self.presence * self.certainty, min(self.presence, COUNTED + self.certainty / 10))

    @property
    def likeness(self) -> float:
        return self.candidates[0].likeness if self.candidates else 0.0

    @property
    def odds(self) -> float:
        return max((each.odds for each in self.candidates if each.is_twin), default=0.0)

    @property
    def odd_shape(self) -> float:
        """What its proportions cost, in log-odds. Two cans have the print of one, but not its shape."""
        shape = min((each.other_shape for each in self.candidates[:1]), default=0.0)
        return LIMITS.shape_counts * max(0.0, shape - LIMITS.shape_varies) * (not self.at_edge)

    @property
    def fit(self) -> float:
        """The log-odds that it is one whole unit. However sure its name is, that counts only so much."""
        return min(self.odds, _SUREST * math.tanh(max(0, self.odds) / _SUREST)) - self.odd_shape

    @property
    def outline(self) -> Mask:
        """The mask of a detection that is known to have one."""
        assert self.mask is not None
        return self.mask

    @cached_property
    def at_edge(self) -> bool:
        return self.mask is not None and is_clipped(self.mask)

    def share_within(self, other: "Detection") -> float:
        return area(self.outline & other.outline) / area(self.outline)


def is_clipped(mask: Mask) -> bool:
    return frame_contact(mask, 3) > 0.25
