"""The product's colours, and how much of it is burnt out."""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, shrink
from twicelook.vision.colour import brightest_channel, darkest_channel
from twicelook.vision.masks import area, binary_mask, bounding_box, convex_hull, crop_mask, grow

_SIDE = 400
_PALE, _TOP = 175, 251
_BANDS = [0, 50, 100, 150, 190, 215, 232, 244, _TOP + 1, 256]  # finer towards white
_WELL_LIT, _MOST_GAIN = 150, 4.0  # more gain would show only noise
_VIVID = 110  # a pixel whose darkest channel is below this keeps its colour and shading when another clips


@dataclass(frozen=True)
class Tones:
    colours: Pixels
    """A regular sample of the product's pixels, one a row."""
    clipped: float
    """The share of it with a channel at the top of the range."""
    white: float
    """The share of it with all three channels there."""
    pale: float
    """The share of it that is light grey or off-white, and not clipped."""
    fade: float
    """How long the shore is where it fades into pure white with no step, in its own lengths, from 0 up.

    A burnt grey merges with a white ground and so drops out of the mask; this ragged shore is what it leaves.
    """
    features: Floats
    """One row, from which a learnt score tells a burnt product from a white or a vivid one.

    A white product's tones gather just under white, while a burnt one's run into it and stop.
    """


def measure_tones(pixels: Pixels, product: Mask) -> Tones:
    """The product's tones, from a sample of at most 400 px. Each share runs from 0 to 1."""
    box = bounding_box(product, pixels.shape)
    window = box.grown(0.02 * box.extent, pixels.shape)
    sample = shrink(pixels[window.slices], _SIDE)
    mask = binary_mask(crop_mask(product, window, pixels.shape, (sample.shape[1], sample.shape[0])))
    darkest = darkest_channel(sample)
    white = binary_mask(darkest, _TOP - 2)
    # The pixels along an outline are part ground, and on white they would count as clipped.
    inner: Mask = grow(mask, -2) & ~grow(white & ~grow(mask, -2), 1)
    if area(inner) < 20:  # too thin to have an inside
        inner = ~white | mask
    shore = grow(white, 1) & ~white & binary_mask(grow(darkest, -3), _PALE) & grow(mask, 2)
    brightest, fade = brightest_channel(sample), area(shore) / max(sample.shape)
    clipped = binary_mask(brightest, _TOP)
    hull, outline = convex_hull(mask), mask & ~grow(mask, -1)
    shares = [
        *_banded(brightest, inner),
        *_banded(darkest, inner),
        *_banded(darkest, hull & ~mask)[-3:],
        *_banded(darkest, ~hull)[-3:],
        _share(clipped & ~binary_mask(darkest, _VIVID), inner),
        _share(white, hull),
        _share(mask, hull),
        _share(shore, grow(outline, 2)),
    ]
    lengths = np.log1p([fade, area(outline) / max(sample.shape)])
    return Tones(
        colours=sample.reshape(-1, 3).take(np.flatnonzero(inner), axis=0),
        clipped=_share(clipped, inner),
        white=_share(binary_mask(darkest, _TOP - 10), inner),
        pale=_share(binary_mask(darkest, _PALE) & ~clipped, inner),
        fade=fade,
        features=np.r_[np.sqrt(shares), lengths].astype(np.float32)[None],
    )


def highlight_level(pixels: Pixels, where: Mask | None = None) -> float:
    """The level, from 0 to 255, that the brightest fiftieth of a picture or of a part of it reaches."""
    levels = brightest_channel(pixels)
    return float(np.percentile(levels if where is None else levels[where > 127], 98))


def brightened(pixels: Pixels) -> Pixels:
    """A dim picture as a longer exposure would show it. A well-lit one is given back as it is."""
    gain = min(_MOST_GAIN, _WELL_LIT / max(1.0, highlight_level(pixels[::4, ::4].copy())))
    return cv2.convertScaleAbs(pixels, alpha=gain) if gain > 1 else pixels


def _share(chosen: Mask, among: Mask) -> float:
    return cv2.mean(chosen, among)[0] / 255


def _banded(levels: Mask, where: Mask) -> Floats:
    """The share of the pixels in each band of levels."""
    counts = cv2.calcHist([levels], [0], where, [256], [0, 256]).ravel()
    return np.asarray(np.add.reduceat(counts, _BANDS[:-1]) / max(1, counts.sum()))
