"""SAM 2: the outline of whatever a box or some points indicate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Pixels, resize
from twicelook.models.protocols import Point
from twicelook.models.runtime import encoder_model, normalise, pretrained_model
from twicelook.models.weights import SAM, read_weights


@dataclass(frozen=True)
class Sam2Picture:
    features: dict[str, Floats]
    mask_side: int

    def outline(
        self, box: Sequence[float] | None = None, inside: Sequence[Point] = (), outside: Sequence[Point] = ()
    ) -> tuple[Floats, Floats]:
        corners = [] if box is None else [(box[0], box[1]), (box[2], box[3])]
        points = [*corners, *inside, *outside, (0, 0)]
        labels = [2, 3][: len(corners)] + [1] * len(inside) + [0] * len(outside) + [-1]
        masks, scores = pretrained_model("sam-decoder", SAM)(
            **self.features, points=np.array(points, np.float32), labels=np.array(labels, np.int64)
        )
        return masks, scores


@dataclass(frozen=True)
class Sam2:
    side: int = 672
    """Three of the encoder's attention windows across, so that none is padded."""
    quick_side: int = 448
    """Two across, for a third of the time. It loses thin parts."""

    def encode(self, pixels: Pixels, quick: bool = False) -> Sam2Picture:
        side = self.quick_side if quick else self.side
        fine, middle, coarse = encoder_model("sam-encoder", SAM)(
            pixels=normalise(resize(pixels, side, side)), positions=_positions(side // 4)
        )
        centres = (np.arange(side // 16, dtype=np.float32) + 0.5) / (side // 16)
        grid = np.dstack(np.meshgrid(centres, centres))
        return Sam2Picture({"fine": fine, "middle": middle, "coarse": coarse, "grid": grid}, side // 4)


@cache
def _positions(side: int) -> Floats:
    names = ["vision_encoder.backbone.pos_embed", "vision_encoder.backbone.pos_embed_window"]
    whole, window = (each[0].transpose(1, 2, 0) for each in read_weights(SAM, names).values())
    stretched = cv2.resize(whole, (side, side), interpolation=cv2.INTER_CUBIC)
    return np.asarray(stretched + np.tile(window, (side // len(window), side // len(window), 1)))[None]
