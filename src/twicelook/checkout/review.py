"""What the agent finds wrong with a picture, and the chance that a basket is right."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit, logit

from twicelook.agent import Measured
from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame
from twicelook.checkout.limits import LIMITS
from twicelook.checkout.methods.foreground import foreground_of
from twicelook.checkout.records import COUNTED, ReviewReason
from twicelook.core.arrays import shrink
from twicelook.core.keys import UNKNOWN
from twicelook.vision.colour import darkest_channel
from twicelook.vision.masks import area, components, grow
from twicelook.vision.sharpness import measure_sharpness
from twicelook.vision.tones import highlight_level

_PASSED_OVER = "passed_over"  # a doubt of what is not counted is fitted apart from a doubt of what is


def measure(frame: Frame) -> Measured:
    """The picture's quality and the structure of its foreground, before any tool has run."""
    small, mask = frame.small, foreground_of(frame)
    patches = components(mask, most=80)
    view = shrink(frame.pixels, 1280)
    plain = area(mask) < 0.6 * mask.size and frame.clutter(~grow(mask, 3)) < 0.02
    lit = (mask if plain else np.ones_like(mask)) > 0
    return {
        # An empty counter has no edges to measure.
        "blur": round(measure_sharpness(view, lit * np.uint8(255)).blur, 2) if patches else None,
        "brightness": round(highlight_level(small)),
        "glare": round(float(np.mean(darkest_channel(small)[lit] > 250)), 3) if patches else None,
        "plain_counter": plain,
        "foreground": round(area(mask) / mask.size, 3),
        "patches": len(patches),
    }


def picture_reasons(measured: Measured) -> Iterator[ReviewReason]:
    blur, brightness, glare = (float(measured[key] or 0) for key in ("blur", "brightness", "glare"))
    if brightness < LIMITS.dark:
        yield ReviewReason(
            code="too_dark",
            message=f"The picture is too dark: its lighter parts reach {brightness:.0f} of 255.",
        )
    elif blur > LIMITS.blur:
        yield ReviewReason(
            code="blur", message=f"The picture is blurred: its edges are {blur:.1f} px wide in 640."
        )
    if glare > LIMITS.glare:
        yield ReviewReason(code="glare", message=f"Glare has burnt out {glare:.0%} of what there is to see.")


def ways_to_be_wrong(frame: Frame, detection: Detection) -> dict[str, tuple[float, str]]:
    """By kind, the chance that the basket is wrong about one detection in that way, and its words."""
    there, sku = detection.presence, detection.sku
    kind = "maybe_product" if detection.score >= COUNTED else _PASSED_OVER
    ways = {kind: (min(there, 1 - there), "Something may or may not be a product.")}
    if frame.catalog is not None and detection.candidates:
        first, *others = (frame.catalog.index.skus[candidate.sku] for candidate in detection.candidates)
        known = float(expit(detection.odds))
        if sku == UNKNOWN and there >= COUNTED:
            ways["unknown_product"] = there, f"A product matches no SKU. The nearest is {first}."
        elif sku != UNKNOWN and detection.score < COUNTED:
            ways[kind] = there, f"Something may be {sku}, and is not counted."
        elif sku != UNKNOWN:
            ways["weak_match"] = 1 - known, f"A product is only fairly like {sku}."
            ways["counts_disagree"] = (
                detection.dispute,
                f"What is counted as one {sku} can be read another way.",
            )
            ways["odd_shape"] = (
                float(expit(-detection.fit) - expit(-detection.fit - detection.odd_shape)),
                f"What is counted as one {sku} has another shape. It may be two, or a part of one.",
            )
            ways["wrong_size"] = (
                float(expit((abs(detection.misfit) - LIMITS.misfit) / 0.02)) / 2,
                f"A product looks like {sku}, and is {np.exp(detection.misfit):.0%} of its size.",
            )
            if others:
                ways["narrow_margin"] = 1 - detection.share, f"A product may be {sku} or {others[0]}."
    return ways


def doubt_odds(chance: float) -> float:
    return float(logit(np.clip(chance, 1e-6, 0.99)))


def doubt_of(frame: Frame, detection: Detection) -> tuple[float, ReviewReason]:
    """The chance that the basket is wrong about one detection, and the likeliest way in which it is."""
    ways, fitted = ways_to_be_wrong(frame, detection), frame.calibration.basket
    sound = {kind: expit(-fitted["slope"] * doubt_odds(p) - fitted[kind]) for kind, (p, _) in ways.items()}
    kind = min(sound, key=sound.__getitem__)
    code = "maybe_product" if kind == _PASSED_OVER else kind
    return 1 - math.prod(sound.values()), ReviewReason(code=code, message=ways[kind][1], bbox=detection.box)


def basket_chance(frame: Frame, detections: Sequence[Detection]) -> tuple[float, list[ReviewReason]]:
    """The chance that the basket is right and, if that is too low to trust, what to look at, worst first."""
    doubts = sorted((doubt_of(frame, each) for each in detections), key=lambda each: -each[0])
    chance = float(math.prod(1 - wrong for wrong, _ in doubts))
    if chance >= LIMITS.trusted:
        return chance, []
    return chance, [reason for wrong, reason in doubts if wrong >= min(0.3, doubts[0][0] / 2)]
