"""The decoder: our own network on the features of DINOv2 and SAM 2, which draws the product in a window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twicelook.core.arrays import Floats, Pixels, resize
from twicelook.models.protocols import Drawing, PatchEncoder, Segmenter
from twicelook.models.runtime import bundled_model, channels_first, normalise
from twicelook.vision.alpha import sigmoid

SIDE, PATCHES, PRIOR = 672, 28, 56
"""Any window is squashed to a square of so many pixels, of DINOv2's patches, and of the prior's cells."""


@dataclass(frozen=True)
class Decoder:
    encoder: PatchEncoder
    segmenter: Segmenter

    def draw(self, pixels: Pixels, box: Sequence[float], prior: Floats | None = None) -> Drawing:
        square = resize(pixels, SIDE, SIDE)
        grid, picture = self.encoder.encode(square, PATCHES).grid, self.segmenter.encode(square)
        masks, scores = picture.outline(box)
        earlier = np.zeros((PRIOR, PRIOR), np.float32) if prior is None else resize(prior, PRIOR, PRIOR)
        logits, doubt = bundled_model("decoder")(
            pixels=normalise(square),
            patches=channels_first(grid),
            **{level: picture.features[level] for level in ("fine", "middle", "coarse")},
            masks=masks[None],
            prior=earlier[None, None],
        )
        return Drawing(logits[0, 0], sigmoid(doubt[0, 0]), masks[np.argmax(scores)])
