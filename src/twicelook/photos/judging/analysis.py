"""The first stage: all that can be measured on a photo, whatever the market."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels, reduced
from twicelook.core.errors import ModelsUnavailableError
from twicelook.cutout.location import ProductLocation, locate, locate_by_alpha
from twicelook.cutout.own_alpha import is_outline
from twicelook.models.networks import Networks
from twicelook.models.weights import fetch_models
from twicelook.photos.judging.light import Light, is_gloomy, light_in_place, read_light
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.judging.overlays import Overlay, find_overlays
from twicelook.vision.backdrop import Backdrop, backdrop_level, fit_backdrop
from twicelook.vision.colour import tinted_like, to_levels, to_linear
from twicelook.vision.edge_lines import edge_line_level
from twicelook.vision.masks import Window, binary_mask, bounding_box, components, frame_contact, resize_like
from twicelook.vision.noise import measure_noise
from twicelook.vision.occlusion import Occlusion, measure_occlusion
from twicelook.vision.sharpness import Sharpness, measure_sharpness
from twicelook.vision.tones import Tones, measure_tones
from twicelook.vision.truncation import truncation_features

Result = TypeVar("Result")
_GAMMA = 2.2
_VISIBLE = 5  # levels from the backdrop
_SHADOW_AT_FRAME = 0.05  # how much more of the frame the marks must touch than the product does


@dataclass(frozen=True, eq=False)
class PhotoAnalysis:
    """A picture with its product located. Each measurement is made when it is first asked for, and kept."""

    pixels: Pixels
    location: ProductLocation
    networks: Networks
    download: bool = False
    """Whether weights that turn out to be missing are downloaded."""
    edited: bool = False

    @classmethod
    def of(
        cls,
        pixels: Pixels,
        networks: Networks,
        alpha: Mask | None = None,
        download: bool = False,
        known: ProductLocation | None = None,
    ) -> Self:
        """``alpha`` is the transparency of a picture that has been laid on white."""
        if alpha is not None and is_outline(alpha):
            return cls(pixels, locate_by_alpha(pixels, alpha), networks, download)
        location = locate(pixels, networks, known)
        if download and location.missing_models:
            with suppress(ModelsUnavailableError):  # the location already tells of that
                fetch_models()
                location = locate(pixels, networks)
        return cls(pixels, location, networks, download)

    def with_weights(self, work: Callable[[], Result]) -> Result:
        """Do work that needs the networks. A photo on white has been located without them."""
        try:
            return work()
        except ModelsUnavailableError:
            if not self.download:
                raise
            fetch_models()
            return work()

    def after_edit(self, pixels: Pixels, known: ProductLocation) -> Self:
        """Of an edited version, in which ``known`` spares the networks a second look."""
        return replace(self, pixels=pixels, location=locate(pixels, self.networks, known), edited=True)

    @property
    def product(self) -> Mask | None:
        """The product's mask, unless none was found or its place is only a guess."""
        return None if self.location.by == "guess" else self.location.product

    @property
    def subject(self) -> Mask:
        """What is measured: the product or, where there is none, the whole frame."""
        return np.full((8, 8), 255, np.uint8) if self.location.product is None else self.location.product

    @property
    def shot_on_white(self) -> bool:
        """As against one that has been cut out and put there."""
        return self.location.white and self.location.by != "cut"

    @cached_property
    def box(self) -> Window:
        return bounding_box(self.subject, self.pixels.shape)

    @cached_property
    def small(self) -> Pixels:
        return reduced(self.pixels)

    @cached_property
    def backdrop(self) -> Backdrop:
        return fit_backdrop(self.small, self.location.product)

    def backdrop_level(self, spared: float) -> int:
        """What all but a share of it reaches. A shadow is tolerated on white, unless it runs out."""
        where, occupied = self.location, self.subject
        if not where.white:
            return backdrop_level(self.pixels, occupied, spared)
        if where.key:
            visible = where.key.marks & binary_mask(where.key.ink, _VISIBLE)
            if where.product is None or frame_contact(visible) <= frame_contact(occupied) + _SHADOW_AT_FRAME:
                occupied = where.key.marks
        return min(backdrop_level(self.pixels, occupied, spared), edge_line_level(self.pixels))

    @cached_property
    def tones(self) -> Tones:
        return measure_tones(self.pixels, self.subject)

    @cached_property
    def thumbnail(self) -> Pixels:
        return cv2.blur(self.small, (4, 4))[::4, ::4]

    @cached_property
    def light(self) -> Light:
        """As the product needs it, whatever becomes of the ground."""
        return read_light(self.backdrop, self.tones.colours, self.thumbnail)

    @cached_property
    def light_in_place(self) -> Light:
        return light_in_place(self.light, self.backdrop, self.thumbnail)

    @cached_property
    def gloomy(self) -> bool:
        return is_gloomy(self.backdrop, self.tones.colours, self.thumbnail)

    @cached_property
    def burnt_out(self) -> float:
        """The chance that too much light has taken the product's detail."""
        if self.tones.pale > LIMITS.white_product:
            return 0.0
        if not self.shot_on_white and self.tones.white < LIMITS.glow:
            return 0.0
        return self.networks.burnt_out.score(self.tones.features)

    @cached_property
    def sharpness(self) -> Sharpness:
        return measure_sharpness(self.pixels, self.subject)

    @cached_property
    def noise(self) -> float:
        """As it will be once the photo is brightened, which amplifies it."""
        if self.shot_on_white and self.backdrop_level(0.1) == 255:
            return 0.0  # a sensor's grain would lie on the ground too, so this is the product's own
        return float(measure_noise(self.pixels, self.subject) * self.light.gain ** (1 / _GAMMA))

    @cached_property
    def truncated(self) -> float:
        """The chance that the frame cuts through the product, and does not just graze it."""
        if self.product is None:
            return 0.0
        return self.networks.truncated.score(truncation_features(self.product, self.shot_on_white))

    @cached_property
    def occlusion(self) -> Occlusion:
        """No fix moves a hand, so it is measured on the original alone, where its map is sharpest."""
        if self.edited or self.location.hands is None or self.product is None:
            return Occlusion()
        return measure_occlusion(self.location.hands, self.product)

    @cached_property
    def see_through(self) -> float:
        """The share of a clear product that has the colour of the ground behind it."""
        glass = self.location.subject.glass if self.location.subject else None
        if glass is None or self.product is None or np.sum(glass * resize_like(self.product, glass)) <= 0:
            return 0.0
        # A cast tints product and ground alike, and white balance takes it out of both.
        balanced = (
            to_linear(each) * self.light.balance for each in (self.tones.colours, self.backdrop.colour)
        )
        return tinted_like(*map(to_levels, balanced))

    @cached_property
    def units(self) -> int:
        if self.product is None:
            return 0
        return len(components(self.product[bounding_box(self.product).slices], least=LIMITS.unit_share))

    @cached_property
    def overlays(self) -> list[Overlay]:
        return find_overlays(self.small, self.subject, self.location.by == "key", self.networks.text)
