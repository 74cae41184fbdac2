"""The chance that a cut-out is damaged, and where.

Damage is a lost part, a bite, a filled hole or a piece of backdrop left on. The evidence is where the cut
goes against what the networks believe, or where they are unsure or at odds. A logistic regression, fitted by
``tools/training/cutout/damage.py``, turns it into one chance.
"""

import json
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, resize
from twicelook.cutout.belief import Belief
from twicelook.models.runtime import GRAPHS
from twicelook.vision.alpha import sigmoid
from twicelook.vision.masks import (
    area,
    binary_mask,
    bounding_box,
    components,
    components_touching,
    grow,
    opened,
)

WEIGHTS = GRAPHS / "damage.json"
_CELL = 2  # px of the view
_SLACK = 1  # cells; a difference this thin is the edge network's to settle
_SPOT, _PATCH = 0.02, 0.07  # of the product's extent: a notch, and a handle
_SURE = 6.0  # log-odds, which only a colour key reaches
_POSSIBLE = 0.2  # the belief from which something may be a part
_LEAST_DOUBT = 0.1  # a map with less is not amplified
_SCRAP = 0.02  # of the cut's area


class Evidence(NamedTuple):
    """Each is a share from 0 to 1, and grows with the damage."""

    wrong: float
    """The share of the product that is wrong, as the decoder's log-odds expect it."""
    spot: float
    """How wrong the worst small spot is."""
    patch: float
    """How wrong the worst larger patch is."""
    reach: float
    """How far what may be a part lies from the cut, as a share of the product's extent."""
    scraps: float
    """The share that lies in small loose pieces."""
    doubt: float
    """The share of the product that the decoder doubts."""
    doubt_spot: float
    doubt_patch: float
    first: float
    """The share of the product about which the first look disagrees."""
    outlined: float
    """The same for SAM 2 alone."""
    first_patch: float
    outlined_patch: float


_FLOORS = Evidence(0.001, 0.05, 0.02, 0.01, 0.0003, 0.001, 0.05, 0.02, 0.003, 0.003, 0.05, 0.05)
"""Below these, a share is noise."""


@dataclass(frozen=True)
class Damage:
    chance: float
    map: Mask
    """Where the cut may be wrong, from 0 to 255 at its most doubtful stretch."""


def weigh(alpha: Mask, belief: Belief) -> tuple[Evidence, Floats]:
    """The evidence against an alpha of the belief's window, and the chance that each cell of it is wrong.

    A cut that is empty, or lacks a piece that the first look was sure of, has all against it.
    """
    cells = belief.view.shape[1] // _CELL, len(belief.view) // _CELL
    logits, doubt, first, outlined, alpha = (
        resize(each, *cells) for each in (belief.logits, belief.doubt, belief.first, belief.outlined, alpha)
    )
    cut = binary_mask(alpha)
    size, extent = max(1, area(cut)), max(1, bounding_box(cut).extent)
    rim = grow(cut, _SLACK) & ~grow(cut, -_SLACK)
    sure = binary_mask(first, _SURE)
    vanished = opened(sure & ~components_touching(sure, cut), 2 * _SLACK)
    product = sigmoid(np.where(vanished > 0, first, logits))
    wrong = np.where(cut > 0, 1 - product, product) * (rim == 0)
    away = cv2.distanceTransform(~cut, cv2.DIST_L2, 3)

    def worst(values: Floats, span: float) -> float:
        return float(cv2.blur(values, (max(3, round(span * extent)),) * 2).max())

    disputed = [
        ((binary_mask(each, 0) ^ cut) & ~grow(rim, _SLACK)) / np.float32(255) for each in (first, outlined)
    ]
    shares = (
        float(wrong.sum()) / size,
        worst(wrong, _SPOT),
        worst(wrong, _PATCH),
        cv2.minMaxLoc(away, binary_mask(product, _POSSIBLE))[1] / extent,
        sum(part for part in map(area, components(cut)) if part < _SCRAP * size) / size,
        float(doubt.sum()) / size,
        worst(doubt, _SPOT),
        worst(doubt, _PATCH),
        *(float(each.sum()) / size for each in disputed),
        *(worst(each, _PATCH) for each in disputed),
    )
    worst_case = vanished.any() or not cut.any()
    return Evidence(*(1.0 if worst_case else min(1.0, share) for share in shares)), np.maximum(wrong, doubt)


def doubt_map(wrong: Floats) -> Mask:
    """Relative to its worst stretch, so that a cut-out in doubt always has a place to show."""
    smooth = cv2.GaussianBlur(wrong, (0, 0), 2 * _SLACK)
    return np.asarray(np.rint(255 * smooth / max(float(smooth.max()), _LEAST_DOUBT)), np.uint8)


def regressors(evidence: Evidence) -> Floats:
    """Logarithms, since damage shows as one share being many times its usual size."""
    return np.asarray(np.log(np.add(evidence, _FLOORS)))


def chance_of_damage(evidence: Evidence) -> float:
    bias, weights = _fitted()
    return float(sigmoid(np.array([bias + regressors(evidence) @ weights])).item())


@cache
def _fitted() -> tuple[float, Floats]:
    stored = json.loads(WEIGHTS.read_text())
    return stored["bias"], np.array([stored[name] for name in Evidence._fields])
