"""The product's colours, and how much of it is burnt out."""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.media import Mask, Pixels, shrink
from twicelook.vision.ground import brightest_channel, darkest_channel
from twicelook.vision.masks import above, area, bounds, grow, part

_SIDE = 400
_TOP = 251


@dataclass(frozen=True)
class Tones:
    colours: Pixels
    """A regular sample of the product's pixels, one a row."""
    clipped: float
    """The share of it with a channel at the top of the range."""
    fade: float
    """The length of the shore where it fades into pure white without a step, in lengths of the product.

    A burnt grey merges with a white ground and so drops out of the mask; this ragged shore is what it leaves.
    """


def measure_tones(pixels: Pixels, product: Mask) -> Tones:
    box = bounds(product, pixels.shape)
    window = box.grown(0.02 * box.extent, pixels.shape)
    sample = shrink(pixels[window.slices], _SIDE)
    mask = above(part(product, window, pixels.shape, (sample.shape[1], sample.shape[0])))
    darkest = darkest_channel(sample)
    white = above(darkest, _TOP - 2)
    # The pixels along an outline are part ground, and on white they would count as clipped.
    inner: Mask = grow(mask, -2) & ~grow(white & ~grow(mask, -2), 1)
    if area(inner) < 20:  # too thin to have an inside
        inner = ~white | mask
    shore = grow(white, 1) & ~white & above(grow(darkest, -3), 175) & grow(mask, 2)
    return Tones(
        colours=sample.reshape(-1, 3).take(np.flatnonzero(inner), axis=0),
        clipped=cv2.mean(above(brightest_channel(sample), _TOP), inner)[0] / 255,
        fade=area(shore) / max(sample.shape),
    )
