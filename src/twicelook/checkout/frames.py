"""What every method is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from twicelook.checkout.barcodes import sku_by_barcode
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.detections import Detection
from twicelook.checkout.empty_counter import is_fixture
from twicelook.checkout.spotting import Spotting, spot
from twicelook.core.arrays import Mask, Pixels, resize, shrink
from twicelook.core.memo import Memo
from twicelook.models.networks import Networks
from twicelook.models.protocols import MatchCalibration
from twicelook.vision.colour import brightest_channel
from twicelook.vision.masks import area, binary_mask, bounding_box, disc, grow, resize_like
from twicelook.vision.tones import brightened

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
    def lit(self) -> Pixels:
        """What products are cut from, so that a dim room does not hide their print."""
        return brightened(self.pixels)

    @cached_property
    def spotting(self) -> Spotting:
        """The costly look, which all the tools that work on this picture share."""
        return spot(self.networks.spotter, self.pixels, self.catalog.shop_head if self.catalog else None)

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

    def sku_by_barcode(self, mask: Mask) -> str | None:
        """Each of the agent's steps asks again, and an outline that has not changed is read once."""
        if (catalog := self.catalog) is None:
            return None
        return self._read.get(mask.tobytes(), lambda: sku_by_barcode(catalog, self.pixels, mask))

    @cached_property
    def _read(self) -> Memo:
        return Memo()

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


Tool = Callable[[Frame], list[Detection]]
"""The interface of every method."""
