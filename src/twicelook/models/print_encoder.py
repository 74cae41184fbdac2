"""The encoder of a product's print: DINOv2's deeper layers, projected on what tells products apart."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np

from twicelook.core.arrays import Floats, Pixels
from twicelook.models.dinov2 import PATCH, WIDTH
from twicelook.models.protocols import MatchCalibration, PatchEncoder
from twicelook.models.runtime import GRAPHS


@dataclass(frozen=True)
class ProjectedDinov2:
    encoder: PatchEncoder
    patch: int = PATCH
    refitted: MatchCalibration | None = None
    """In place of the scores that ship."""

    @property
    def calibration(self) -> MatchCalibration:
        return self.refitted or _fitted()

    @property
    def name(self) -> str:
        return f"{self.encoder.name}-prints-3"

    def features(self, square: Pixels) -> Floats:
        learnt = _learnt()
        return np.asarray((deep_features(self.encoder, square) - learnt["mean"]) @ learnt["projection"])


def deep_features(encoder: PatchEncoder, square: Pixels) -> Floats:
    """Patches x features, of length 1, from the last three depths."""
    grid = encoder.encode(square, len(square) // PATCH).grid[..., WIDTH:]
    return np.asarray(grid / np.linalg.norm(grid, axis=2, keepdims=True)).reshape(-1, 3 * WIDTH)


@cache
def _fitted() -> MatchCalibration:
    return MatchCalibration(**json.loads((GRAPHS / "counting.json").read_bytes()))


@cache
def _learnt() -> dict[str, Floats]:
    with np.load(GRAPHS / "prints.npz") as arrays:
        return dict(arrays)
