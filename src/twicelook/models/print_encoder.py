"""The encoder of a product's print: DINOv2's deeper layers, projected on what tells products apart."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from twicelook.core.arrays import Floats, Pixels
from twicelook.models.dinov2 import PATCH, WIDTH
from twicelook.models.protocols import MatchCalibration, PatchEncoder
from twicelook.models.runtime import GRAPHS

CALIBRATION = MatchCalibration(same_print=0.61, odds_step=0.014)
# The score is learnt among cartons that differ by one word. A counter's products are easier to tell apart.
_STEEPER, _BOLDER = 1.9, 3.2


@dataclass(frozen=True)
class ProjectedDinov2:
    encoder: PatchEncoder
    patch: int = PATCH
    calibration: MatchCalibration = CALIBRATION

    @property
    def name(self) -> str:
        return f"{self.encoder.name}-prints-2"

    def features(self, square: Pixels) -> Floats:
        learnt = _learnt()
        return np.asarray((deep_features(self.encoder, square) - learnt["mean"]) @ learnt["projection"])

    def odds(self, evidence: Floats) -> float:
        return float(_STEEPER * evidence @ _learnt()["score"] + _BOLDER)


def deep_features(encoder: PatchEncoder, square: Pixels) -> Floats:
    """Patches x features, of length 1, from the last three depths."""
    grid = encoder.encode(square, len(square) // PATCH).grid[..., WIDTH:]
    return np.asarray(grid / np.linalg.norm(grid, axis=2, keepdims=True)).reshape(-1, 3 * WIDTH)


@cache
def _learnt() -> dict[str, Floats]:
    with np.load(GRAPHS / "prints.npz") as arrays:
        return dict(arrays)
