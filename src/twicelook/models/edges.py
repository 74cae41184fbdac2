"""The edge network: soft alpha from a picture and a rough mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Pixels
from twicelook.models.runtime import bundled_model, normalise
from twicelook.vision.alpha import sigmoid
from twicelook.vision.masks import binary_mask

_STRIDE = 16
_REACH = 20  # px from the rough outline, beyond which its pull grows no further
_PULL, _FAR_PULL = 0.45, 0.03  # log-odds for each px from the rough outline, and for each px cubed


@dataclass(frozen=True)
class EdgeNetwork:
    def refine(self, pixels: Pixels, rough: Floats) -> Floats:
        """It sees only a small neighbourhood, and would take white lettering at the outline for a backdrop.

        So the rough mask keeps a say, and the outline moves by a few pixels at most.
        """
        height, width = pixels.shape[:2]
        padding = 0, -height % _STRIDE, 0, -width % _STRIDE, cv2.BORDER_REPLICATE
        picture, mask = (cv2.copyMakeBorder(array, *padding) for array in (pixels, rough))
        model = bundled_model("edges")
        logits = model(pixels=normalise(picture), rough=mask[None, None])[0][0, 0, :height, :width]
        inside = binary_mask(rough, 0.5)
        within, without = (cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (inside, ~inside))
        depth = cv2.GaussianBlur(np.minimum(within, _REACH) - np.minimum(without, _REACH), (0, 0), 1)
        pull = depth * (_PULL + _FAR_PULL * depth * depth)
        return sigmoid(logits + pull)
