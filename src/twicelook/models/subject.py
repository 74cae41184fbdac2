"""The subject network: small heads on DINOv2's features, for what a picture shows and where hands are."""

from dataclasses import dataclass
from functools import cache
from typing import get_args

import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.models.dinov2 import WIDTH
from twicelook.models.protocols import Patches, Subject, SubjectKind
from twicelook.models.runtime import GRAPHS, bundled_model, channels_first, normalise
from twicelook.vision.masks import binary_mask, components_touching

DEPTH = 2 * WIDTH
"""It reads the two deepest sets of features."""
CELLS = 4
"""Of the hand map to a patch, each way."""
GLASS_WEIGHTS = GRAPHS / "glass.npy"
KINDS: tuple[SubjectKind, ...] = get_args(SubjectKind)
# The chance from which each kind is believed. Real close-ups score low, and renders look like artwork.
_LIMITS: dict[SubjectKind, float] = {"close_up": 0.25, "scene": 0.45, "artwork": 0.55, "worn": 0.5}
# A studio backdrop is no place, and a lone thing on one looks a little like an illustration.
_ON_PLAIN: dict[SubjectKind, float] = {**_LIMITS, "scene": 1.0, "artwork": 0.8}
_SURE, _LEAST_CELLS = 2.0, 8  # a hand has so many cells above these log-odds


@dataclass(frozen=True)
class SubjectNetwork:
    def read(self, pixels: Pixels, patches: Patches, on_plain: bool) -> Subject:
        rows, columns = patches.grid.shape[:2]
        features = channels_first(patches.grid[..., -DEPTH:])
        small = normalise(resize(pixels, columns * CELLS, rows * CELLS))
        model = bundled_model("subject")
        chances, hands = model(patches=features, summary=patches.summary[None], pixels=small)
        by_kind = dict(zip(KINDS, chances[0].tolist(), strict=True))
        believed = [
            kind for kind, limit in (_ON_PLAIN if on_plain else _LIMITS).items() if by_kind[kind] > limit
        ]
        kind: SubjectKind = max(believed, key=by_kind.__getitem__) if believed else "product"
        glass = patches.grid[..., -WIDTH:] @ _glass_weights()[:-1] + _glass_weights()[-1]
        return Subject(kind, by_kind, _hands(hands[0, 0]), glass)


@cache
def _glass_weights() -> Floats:
    return np.asarray(np.load(GLASS_WEIGHTS))


def _hands(logits: Floats) -> Mask:
    """Drawn four times as large as the map, so that its outline falls between the cells."""
    fine = resize(np.ascontiguousarray(logits), logits.shape[1] * 4, len(logits) * 4)
    return components_touching(binary_mask(fine, 0), binary_mask(fine, _SURE), least=16 * _LEAST_CELLS)
