"""How to take a photo that passes, from the thresholds that will judge it."""

import math

from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.markets import Market
from twicelook.photos.rules import Background, Fill, NoOverlays, ProductPixels, Size, Whole
from twicelook.vision.sharpness import EXTENT


def how_to_shoot(market: Market) -> list[str]:
    tips = [rule.advice() for rule in (*market.deciding(Whole), *market.deciding(ProductPixels))]
    fill = max((rule.min for rule in market.deciding(Fill)), default=0)
    if fill and (best := max((rule.min for rule in market.every(Size) if not rule.decides), default=0)):
        tips.append(f"To reach the advised {best:,} px, let the product span {math.ceil(best * fill):,} px.")
    if market.deciding(Background):
        tips.append(
            "Stand it on white paper, or on any plain ground of another colour than the product. "
            "Twicelook makes the background white and does the cropping."
        )
    tips += [
        f"Tap to focus and hold still: edges may be {LIMITS.blur / EXTENT:.2%} of the product's length wide.",
        "Use daylight and no flash, so that pale parts keep their detail.",
        "Put the product down: a hand that hides part of it stops the photo.",
    ]
    return tips + [rule.advice() for rule in market.deciding(NoOverlays)]
