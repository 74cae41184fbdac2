"""DINOv2-small: features of a picture's 14 px patches."""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Pixels, resize
from twicelook.models.protocols import Patches
from twicelook.models.runtime import encoder_model, normalise
from twicelook.models.weights import DINO, read_weights

PATCH = 14
WIDTH = 384
"""Features to a patch, at each depth."""
_WIDEST = 3  # proportions beyond this are squashed
_LEARNT_SIDE = 37


@dataclass(frozen=True)
class Dinov2:
    name: str = "dinov2-small"

    def encode(self, pixels: Pixels, side: int) -> Patches:
        """Four depths for each patch, the deepest last. The summary is the last layer's class token."""
        stretch = float(np.clip(pixels.shape[1] / pixels.shape[0], 1 / _WIDEST, _WIDEST)) ** 0.5
        rows, columns = round(side / stretch), round(side * stretch)
        seen = normalise(resize(pixels, columns * PATCH, rows * PATCH))
        tokens = encoder_model("dino", DINO)(pixels=seen, positions=_positions(rows, columns))[0][0]
        return Patches(tokens[1:].reshape(rows, columns, -1), tokens[0, -WIDTH:], seen)


@cache
def _learnt_positions() -> Floats:
    name = "embeddings.position_embeddings"
    return np.asarray(read_weights(DINO, [name])[name][0])


@lru_cache(maxsize=8)
def _positions(rows: int, columns: int) -> Floats:
    learnt = _learnt_positions()
    # In three parts: OpenCV 5 takes at most 128 channels.
    parts = np.split(learnt[1:].reshape(_LEARNT_SIDE, _LEARNT_SIDE, -1), 3, axis=2)
    grid = np.dstack([cv2.resize(part, (columns, rows), interpolation=cv2.INTER_CUBIC) for part in parts])
    return np.concatenate([learnt[:1], grid.reshape(rows * columns, -1)])[None]
