"""What every method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from twicelook.checkout.catalog import Catalog
from twicelook.checkout.fixtures import is_fixture
from twicelook.checkout.limits import LIMITS
from twicelook.checkout.records import COUNTED
from twicelook.core.arrays import Mask, Pixels, resize, shrink
from twicelook.datasets.joining.join import UNKNOWN
from twicelook.models.networks import Networks
from twicelook.models.protocols import MatchCalibration, Spotting
from twicelook.vision.colour import brightest_channel
from twicelook.vision.masks import area, binary_mask, bounding_box, disc, frame_contact, grow, resize_like

_SIDE = 640


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    catalog: Catalog | None = None
    networks: Networks = field(default_factory=Networks.default)
    empty: Pixels | None = None
    """The same view with no product in it."""

    @property
    def calibration(self) -> MatchCalibration:
        return self.networks.prints.calibration

    @cached_property
    def small(self) -> Pixels:
        """The size that all masks have."""
        small = shrink(self.pixels, _SIDE)
        return resize(small, max(16, small.shape[1]), max(16, len(small)))

    @cached_property
    def spotting(self) -> Spotting:
        """The costly look, which all the tools that work on this picture share."""
        return self.networks.spotter.spot(self.pixels, self.catalog.shop_head if self.catalog else None)

    @cached_property
    def edges(self) -> Mask:
        """Where the picture changes abruptly, which a shadow or uneven light does not."""
        calm = cv2.GaussianBlur(self.small, (0, 0), 1)
        slope = brightest_channel(cv2.morphologyEx(calm, cv2.MORPH_GRADIENT, disc(1)))
        return binary_mask(slope, max(11, 3 * np.percentile(slope, 20)))

    def clutter(self, where: Mask) -> float:
        """The share of that part of the picture that is edges: near 0 for a plain counter."""
        return area(self.edges & where) / area(where) if area(where) > 50 else 1.0

    def ground_clutter(self, spotting: Spotting) -> float:
        """Of what the spotter takes for the counter."""
        return self.clutter(~grow(self.fitted(binary_mask(spotting.foreground, 0.3)), 8))

    def is_fixture(self, mask: Mask) -> bool:
        return self.empty is not None and is_fixture(self.small, resize(self.empty, *mask.shape[::-1]), mask)

    def fitted(self, mask: Mask) -> Mask:
        return binary_mask(resize_like(mask, self.small))

    def box_of(self, mask: Mask) -> tuple[float, float, float, float]:
        box = bounding_box(mask, self.pixels.shape)
        return box.left, box.top, box.width, box.height

    def size_of(self, mask: Mask) -> float:
        """The root of its area, in pixels of the picture."""
        return float(np.sqrt(area(mask) / mask.size * self.pixels.shape[0] * self.pixels.shape[1]))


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
    other_shape: float = 0.0
    """The logarithm of how much slimmer or stouter it is than the most fitting of the SKU's references."""
    is_twin: bool = False
    """Whether only its size can tell it from the likeliest SKU, or it is that SKU."""
    clipped: bool = False
    """Whether the frame hides a part, so that the size is only a floor."""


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

    @property
    def score(self) -> float:
        """A thing that is surely there is counted, under its likeliest name, however unsure that name is."""
        return max(self.presence * self.certainty, min(self.presence, COUNTED + self.certainty / 10))

    @property
    def likeness(self) -> float:
        return self.candidates[0].likeness if self.candidates else 0.0

    @property
    def odds(self) -> float:
        return max((each.odds for each in self.candidates), default=0.0)

    @property
    def fit(self) -> float:
        """The log-odds that it is one whole unit. Two cans have the print of one, but not its shape."""
        shape = min((each.other_shape for each in self.candidates[:1]), default=0.0)
        return self.odds - LIMITS.shape_counts * max(0.0, shape - LIMITS.shape_varies) * (not self.at_edge)

    @cached_property
    def at_edge(self) -> bool:
        return self.mask is not None and is_clipped(self.mask)

    def share_within(self, other: "Detection") -> float:
        assert self.mask is not None and other.mask is not None
        return area(self.mask & other.mask) / area(self.mask)


def is_clipped(mask: Mask) -> bool:
    return frame_contact(mask, 3) > 0.25


Tool = Callable[[Frame], list[Detection]]
"""The interface of every method."""
