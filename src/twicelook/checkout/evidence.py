"""What speaks for a product being one SKU. A name needs a likeness, and something else that bears it out."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_expit

from twicelook.checkout.descriptors import Resemblance
from twicelook.checkout.marks import Marks, agreeing, other_colours

Evidence = dict[str, float]
CONFIRMED = 2
"""Of a SKU's references, the likeliest so many have their marks compared."""
_BY_CHANCE = 4  # keypoints agree between any two prints


def evidence(ranked: Sequence[Resemblance], seen: Marks, known: Sequence[Marks], skus: int) -> Evidence:
    """``ranked`` and ``known`` are of one SKU's references, likeliest first."""
    best, plain = ranked[0], min(seen.plainness, known[0].plainness)
    agreement = float(
        np.log(max(1, *(agreeing(seen.keypoints, each.keypoints) / _BY_CHANCE for each in known)))
    )
    hues = float(np.sqrt(1.001 - max(each.hues for each in ranked[:3])))
    colours, cast = min(other_colours(seen, each) for each in known)
    return {
        "patches": best.patches,
        "other_views": float(np.mean([each.patches for each in ranked[:3]])),
        "skus": float(np.log(skus)),
        "keypoints": float(np.log(len(seen.keypoints.places) + 5)),
        "agreeing_keypoints": agreement,
        "plainness": plain,
        "other_hues": hues,
        "other_colours": colours,
        "cast": cast,
        "other_tint": min(each.other_tint for each in ranked[:CONFIRMED]),
        "other_shape": min(1.0, *(each.other_shape for each in ranked[:CONFIRMED])),
        "plain_other_shape": plain * min(1.0, best.other_shape),
    }


def weighed(weights: dict[str, float], found: Evidence) -> float:
    """The log-odds that a fitted score gives."""
    inputs = found | {"bias": 1}
    return sum(weight * inputs[name] for name, weight in weights.items())


def naming_odds(tests: dict[str, dict[str, float]], found: Evidence) -> float:
    """The log-odds that it is this SKU. Other colours can undo a likeness, and the same add nothing."""
    likeness, colour = (weighed(tests[test], found) for test in ("likeness", "colour"))
    return float(likeness + log_expit(colour))
