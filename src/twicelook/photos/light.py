"""What the light did to a photo, read from its ground.

A dim yellow ground is either white paper in poor light or yellow paper in good light. The product tells them
apart: nothing under the same light is brighter than white paper, and its own whites share a cast.
"""

from dataclasses import dataclass

import numpy as np

from twicelook.media import Floats, Pixels
from twicelook.vision.colour import LUMINANCE, chroma, to_lab, to_levels, to_linear
from twicelook.vision.ground import Ground

_EVEN_ENOUGH = 0.45  # a ground less even than this is grass or clutter, and says nothing about the light
_SLIGHT_CAST = 4.0  # chroma that nobody notices
_STRONGEST_CAST = 45.0  # beyond this it is coloured paper, whatever the product says
_NEUTRAL = 7.0
_DIM_GROUND = 172  # no light-grey backdrop is darker, so below this a featureless photo is underexposed
_BLACK = 0.035  # linear; L* 22, the lightest that still reads as black


@dataclass(frozen=True)
class Light:
    cast: float
    """The chroma that the light gave to white, or 0."""
    balance: Floats
    """Gains in linear light that take the cast out."""
    gain: float
    """How many times more light the photo needs once it is balanced."""


def read_light(ground: Ground, colours: Pixels, peak: float) -> Light:
    """``colours`` samples the product; ``peak`` is the level of the whole picture's highlights."""
    paper, product = to_linear(ground.colour), to_linear(colours[:: max(1, len(colours) // 8000)])
    balance, cast = np.ones(3), 0.0
    even = ground.even >= _EVEN_ENOUGH and ground.colour.max() >= 40
    if even and _is_cast(ground, product):
        balance, cast = paper.max() / paper, float(chroma(to_levels(paper / paper.max())))
    paper, product = paper * balance, product * balance
    neutral = even and chroma(to_levels(paper)) < 10
    gain = _gain_from_paper(float(paper.max()), product) if neutral else 1.0
    if gain == 1 and peak < 110:  # nothing anywhere is bright
        gain = _sparing_blacks(float(to_linear(np.array(200)) / to_linear(np.array(max(peak, 1)))), product)
    return Light(cast, balance, gain)


def _is_cast(ground: Ground, product: Floats) -> bool:
    paper = np.maximum(to_linear(ground.colour), 1e-4)
    _, a, b = to_lab(to_levels(paper / paper.max()))
    if not _SLIGHT_CAST < np.hypot(a, b) < _STRONGEST_CAST or chroma(ground.colour) < 2.5:
        return False
    outshines = (to_levels(np.percentile(product, 98, axis=0)) > ground.colour * 1.04 + 2).any()
    if ground.colour.max() >= 240 and ground.texture < 3 and not outshines:
        return True
    if abs(a) > 0.6 * abs(b) + 3 or ground.colour.max() < 100:  # lamps and sky are yellow or blue
        return False
    pale = product[product @ LUMINANCE > 0.4 * paper @ LUMINANCE]
    if len(pale) < 0.03 * len(product):
        return bool(not outshines and np.hypot(a, b) < 14 and ground.colour.max() > 190)
    before, after = (np.mean(chroma(to_levels(p)) < _NEUTRAL) for p in (pale, pale * paper.max() / paper))
    return bool(after > 0.15 and after > 1.5 * before and ground.colour.max() > 150)


def _gain_from_paper(paper: float, product: Floats) -> float:
    brightest = product.max(axis=1)
    highlights = float(np.percentile(brightest, 99.5))
    room = float(to_linear(np.array(251))) / max(highlights, 1e-4)
    level, top = to_levels(np.array([paper, highlights]))
    if top <= level * 1.02 + 1 and (level < _DIM_GROUND or top > 0.9 * level):
        return max(1.0, _sparing_blacks(min(1 / paper, room), product))
    whites = brightest[(chroma(to_levels(product)) < _NEUTRAL) & (brightest > 0.75 * paper)]
    if level > 150 and len(whites) > 0.25 * len(product):
        return max(1.0, min(float(to_linear(np.array(236)) / np.median(whites)), room))
    return 1.0


def _sparing_blacks(gain: float, product: Floats) -> float:
    """A product that is dark all over may simply be black, so it is not lifted past black."""
    body, highlights = np.percentile(product.max(axis=1), [50, 99.5])
    if highlights * gain < 0.6 and body * gain < 0.2 and np.median(chroma(to_levels(product * gain))) < 8:
        return max(1.0, min(gain, _BLACK / max(float(body), 1e-4)))
    return gain
