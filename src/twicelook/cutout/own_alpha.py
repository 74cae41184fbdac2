"""A file's own transparency as the product's outline. Laid on white, its white parts show no edge."""

from dataclasses import replace

import numpy as np

from twicelook.core.arrays import Mask, Pixels, reduced
from twicelook.vision.backdrop import fit_backdrop
from twicelook.vision.colour_key import ColourKey, key_out
from twicelook.vision.masks import area, binary_mask, bounding_box, grow, resize_like

_OPAQUE = 240  # a shadow in the alpha stays below it
_MOST_RIM = 0.8  # the share of the frame that a product may touch
_RECTANGLE = 0.995  # of its box


def is_outline(alpha: Mask) -> bool:
    """It is not if it only rounds a photo's corners, pads it to another shape, or fades all of it."""
    solid = binary_mask(alpha, _OPAQUE)
    box = bounding_box(solid)
    rim = np.concatenate([solid[0], solid[-1], solid[:, 0], solid[:, -1]])
    spans = box.width == solid.shape[1] or box.height == len(solid)
    padded = spans and area(solid) >= _RECTANGLE * box.width * box.height
    return bool(box.extent and np.mean(rim > 0) <= _MOST_RIM and not padded)


def key_with(pixels: Pixels, alpha: Mask) -> ColourKey:
    """The key of a picture that was laid on white, with all that is opaque as product."""
    small = reduced(pixels)
    key = key_out(small, fit_backdrop(np.full_like(small, 255)))
    opacity = resize_like(alpha, small)
    solid = binary_mask(opacity) & grow(binary_mask(opacity, _OPAQUE), 1)
    return replace(key, product=key.product | solid, marks=key.marks | solid)
