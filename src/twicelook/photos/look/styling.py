"""Giving a fixed photo its look. Each part that could spoil it is a step with gates, as a fix is."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from twicelook.agent import Gate, Step
from twicelook.core.arrays import Mask, shrink
from twicelook.core.errors import ModelsUnavailableError
from twicelook.core.memo import Memo
from twicelook.cutout.methods import Cutout
from twicelook.photos.fixes.background import cut_of
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.look.blurred_ground import in_place, window_round
from twicelook.photos.look.layout import LaidOut, canvas_size, lay_out, place
from twicelook.photos.look.shadow import floor_shadow
from twicelook.photos.records import Code, Reason
from twicelook.photos.render import Layer
from twicelook.photos.target import Target
from twicelook.vision.lean import measure_lean, turned
from twicelook.vision.masks import area, binary_mask, bounding_box, convex_hull, fill_holes, grow, resize_like

_LEAST_LEAN, _MOST_LEAN = 0.5, 8.0  # degrees: less does not show, and more is meant
_BOXY = 0.6  # of its outline must be straight sides
_STRAIGHTER = 0.7  # of how askew those sides were may be left
_NEAR = 0.004  # of its length
_VISIBLE, _SHADED = 8, 0.25  # levels of a shadow, and the share of it that may fall in doubt


def scale_for(photo: PhotoAnalysis, target: Target) -> float:
    """By how much the look would enlarge it."""
    if not target.style.keeps_ground:
        return place(photo.box, target).scale
    window = window_round(photo.box, photo.pixels.shape, target)
    return canvas_size(window.height, target)[1] / window.height


@dataclass
class Styling:
    photo: PhotoAnalysis
    target: Target
    memo: Memo
    steps: list[Step] = field(default_factory=list)
    notes: list[Reason] = field(default_factory=list)

    def apply(self, layer: Layer) -> LaidOut:
        style, photo = self.target.style, self.photo
        if (scale := scale_for(photo, self.target)) > 1.01:
            message = f"It was enlarged {scale:.1f} times to reach the size, which adds no detail."
            self.notes.append(Reason.of(Code.ENLARGED, message))
        if style.keeps_ground:
            return self._in_place(layer)
        if layer.alpha is None and not style.on_white:
            layer = Layer(layer.pixels, photo.location.alpha)
        elif layer.alpha is not None and (angle := self._lean(layer.alpha)):
            part = bounding_box(layer.alpha).grown(4, layer.alpha.shape).slices
            layer = Layer(
                turned(layer.pixels[part], angle, cv2.BORDER_REPLICATE), turned(layer.alpha[part], angle)
            )
        product, box = photo.subject, photo.box if layer.alpha is None else bounding_box(layer.alpha)
        if style.shadow == "soft" and layer.alpha is None:
            if (outline := self._outline_on_white()) is None:
                style = style.model_copy(update={"shadow": None})
            else:
                product = outline
        return lay_out(layer, product, place(box, self.target), style, box)

    def _step(self, tool: str, why: str, gates: list[Gate]) -> bool:
        kept = all(gate.passed for gate in gates)
        self.steps.append(
            Step(tool=tool, why=why, outcome="kept" if kept else "rolled_back", gates=gates, seconds=0)
        )
        return kept

    def _cut(self) -> Cutout | None:
        if self.photo.product is None:
            return None
        try:
            return self.memo.get(("cut", self.photo), lambda: cut_of(self.photo, "networks"))
        except ModelsUnavailableError as error:
            self.notes.append(Reason.of(Code.MODELS_UNAVAILABLE, str(error)))
            return None

    def _lean(self, alpha: Mask) -> float:
        """The angle to turn it by, if that makes its sides more level and plumb."""
        before = measure_lean(small := shrink(alpha, 1200))
        leans = before.boxiness > _BOXY and _LEAST_LEAN < abs(before.angle) < _MOST_LEAN
        if not leans or self.target.style.straighten is False:
            return 0
        askew = measure_lean(turned(small, before.angle)).askew
        detail = f"Its sides were {before.askew:.1f} degrees off level and plumb, and are now {askew:.1f}."
        gate = Gate.at_most("more_upright", askew / before.askew, _STRAIGHTER, detail)
        return before.angle * self._step(
            "straighten", f"It leaned by {abs(before.angle):.1f} degrees.", [gate]
        )

    def _outline_on_white(self) -> Mask | None:
        """Colour alone cannot tell a white product from its ground, and a shadow would be painted over it."""
        if self.photo.location.alpha is not None:
            return self.photo.location.alpha
        if cut := self._cut():
            keyed = fill_holes(binary_mask(resize_like(self.photo.subject, cut.alpha)))
            outline = cut.alpha | (keyed & grow(cut.alpha, _NEAR * self.photo.box.extent))
            shaded = binary_mask(floor_shadow(small := shrink(outline, 500)) & ~binary_mask(small), _VISIBLE)
            unsure = binary_mask(resize_like(cut.damage.map, small)) if cut.damage else np.zeros_like(small)
            share = area(shaded & (unsure | resize_like(keyed, small))) / max(1, area(shaded))
            detail = f"{share:.0%} of the shadow falls where there may be some of the product."
            if self._step(
                "shadow", "The look has a shadow.", [Gate.at_most("product_clear", share, _SHADED, detail)]
            ):
                return outline
        message = "No shadow was added, because I am not sure where the product ends on its white ground."
        self.notes.append(Reason.of(Code.LEFT_AS_IT_IS, message))
        return None

    def _in_place(self, layer: Layer) -> LaidOut:
        """All that any network takes for the product stays sharp and, if they are unsure, all between."""
        pixels, small = layer.pixels, self.photo.small
        if (cut := self._cut()) is None:
            return in_place(pixels, np.full((8, 8), 255, np.uint8), self.target)
        alpha = resize_like(cut.alpha, small)
        sharp = binary_mask(alpha | resize_like(self.photo.subject, small))
        if cut.damage and cut.damage.chance > LIMITS.damage:
            sharp = convex_hull(sharp | binary_mask(resize_like(cut.damage.map, small)))
            return in_place(pixels, sharp, self.target, widely=True)
        if self.photo.truncated <= self.photo.networks.truncated.limit and (angle := self._lean(alpha)):
            pixels, sharp = turned(pixels, angle, cv2.BORDER_REFLECT), turned(sharp, angle)
        return in_place(pixels, sharp, self.target)
