"""Every product in a picture, each apart: our own small head on DINOv2's features.

Each cell of the picture says whether it shows a product, and describes that product as an ellipse: where its
centre is, and how it spreads. Unlike a box, an ellipse tells apart two bottles that lie aslant
side by side.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Pixels, resize, shrink
from twicelook.core.hardware import Hardware, current_hardware
from twicelook.models.dinov2 import PATCH
from twicelook.models.protocols import PatchEncoder
from twicelook.models.runtime import OnnxModel, bundled_model, channels_first, normalise
from twicelook.vision.tones import brightened

SIDE = 22
"""A picture is first seen as about this many patches squared."""
CELLS = 2
"""Cells to a patch, each way."""
SHAPE_CHANNELS = 7
"""Product or not; the vote's quality; its way to the centre (2); the logarithm of its spread (3)."""
VOTE_STEP = 4.0
_NUDGE = -2.0, 4.0  # a head may not hide a plain product, for it may be a stranger or a new SKU


@dataclass(frozen=True)
class EllipseSpotter:
    encoder: PatchEncoder
    graph: bytes = b""
    """Another network of the same kind, such as the one in a catalog that was trained with PyTorch."""

    def encode(self, pixels: Pixels, side: int = SIDE) -> dict[str, Floats]:
        pixels = brightened(shrink(pixels, 2 * side * PATCH))
        grid = self.encoder.encode(pixels, side).grid
        small = normalise(resize(pixels, grid.shape[1] * 8, grid.shape[0] * 8))
        return {"patches": channels_first(grid), "pixels": small}

    def maps(self, encoded: dict[str, Floats], head: Floats | None = None) -> Floats:
        """A shop's head weighs each patch's features, and adds to the network's odds of a product there."""
        network = _loaded(self.graph, current_hardware()) if self.graph else bundled_model("spotter")
        maps: Floats = network(**encoded)[0][0]
        if head is not None:
            nudge = np.tensordot(head[:-1], encoded["patches"][0], 1) + head[-1]
            maps[0] += cv2.resize(nudge.clip(*_NUDGE), maps.shape[:0:-1], interpolation=cv2.INTER_LINEAR)
        return maps


@lru_cache(maxsize=2)
def _loaded(graph: bytes, hardware: Hardware) -> OnnxModel:
    with hardware.in_use():
        return OnnxModel(graph, {})
