"""What the light did to a photo, read from its backdrop.

A dim yellow ground is either white paper in poor light or yellow paper in good light. The product tells them
apart: nothing under the same light is brighter than white paper, and its own whites share a cast.
"""

from dataclasses import dataclass

import numpy as np

from twicelook.core.arrays import Floats, Pixels
from twicelook.vision.backdrop import Backdrop
from twicelook.vision.colour import LUMINANCE, brightest_channel, chroma, to_lab, to_levels, to_linear
from twicelook.vision.masks import binary_mask, grow

_EVEN_ENOUGH = 0.45  # a ground less even than this is grass or clutter, and says nothing about the light
_SLIGHT_CAST = 4.0  # chroma that nobody notices
_STRONGEST_CAST = 45.0  # beyond this it is coloured paper, whatever the product says
_EVEN_TABLE, _EVEN_STUDIO = 0.18, 0.7
_GRAINED = 0.36  # wood, tiles and cloth lie above it, and their colour is their own
_INDOOR_CAST = 14.0  # chroma; up to this, a light and smooth ground is a white table under ordinary lamps
_NEUTRAL, _GREY_PAPER = 7.0, 10.0  # chroma
_TINT_LIGHT = 0.7
_FEW, _MANY = 0.03, 0.1  # of the product
_CLEARLY_DIM = 2.0  # a guess from the highlights alone is acted on from a whole stop
_DIM_IN_PLACE = 1.7  # a gain; a light-grey wall or backdrop is within it of white
_PAPER_ALL_OVER = 8.0  # delta-E of texture, which leaves room for a shadow
_GLOOM = 0.115  # linear; a camera aims at 0.18
# Levels.
_TOO_DARK_TO_TELL, _UNLIT, _NOTHING_BRIGHT, _WHITE_TABLE, _NEARLY_WHITE = 24, 40, 90, 190, 250
_USUAL_BRIGHT, _USUAL_PEAK, _PRODUCT_PEAK = 190, 200, 235
_DIM_GROUND = 150  # light-grey backdrops are above it; in doubt, leaving colours as shot does less harm
_BLACK = 0.035  # linear; L* 22, the lightest that still reads as black


@dataclass(frozen=True)
class Light:
    cast: float
    """The chroma that the light gave to white, or 0."""
    balance: Floats
    """Gains in linear light that take the cast out."""
    gain: float
    """How many times more light the photo needs once it is balanced."""

    def as_shot(self) -> "Light":
        return Light(0.0, np.ones(3), self.gain)


def read_light(backdrop: Backdrop, colours: Pixels, thumbnail: Pixels) -> Light:
    """``colours`` samples the product, and ``thumbnail`` is of the whole picture."""
    paper, product = to_linear(backdrop.colour), to_linear(colours[:: max(1, len(colours) // 8000)])
    balance, cast = np.ones(3), 0.0
    like_paper = _is_like_paper(backdrop)
    if like_paper and _is_cast(backdrop, product):
        balance, cast = _balance(paper, product), float(chroma(to_levels(paper / paper.max())))
    paper, product = paper * balance, product * balance
    neutral = like_paper and chroma(to_levels(paper)) < _GREY_PAPER
    spotlit = backdrop.falloff > 0.5 * to_lab(backdrop.colour)[0]  # a low-key picture, dark on purpose
    gain = _gain_from_paper(float(paper.max()), product) if neutral and not spotlit else 1.0
    levels = brightest_channel(thumbnail)
    gain = max(1.0, min(gain, _headroom(levels, 90, 255))) if backdrop.even < _EVEN_STUDIO else gain
    if neutral and backdrop.colour.max() > _WHITE_TABLE and not _is_black(product):
        shade = to_linear(backdrop.underfoot) * balance
        gain = max(gain, _gain_from_shade(shade, float(paper.max()), product))
    if gain == 1:
        is_studio = backdrop.plain or (like_paper and backdrop.even > _EVEN_STUDIO)
        gain = _gain_from_highlights(levels, product, is_studio)
    return Light(cast, balance, gain)


def light_in_place(light: Light, backdrop: Backdrop, thumbnail: Pixels) -> Light:
    """What may be corrected where the ground stays in the picture, and must not be burnt out or tinted.

    A cream wall looks like white paper under a lamp, so only a backdrop that is paper all over shows a cast.
    """
    if backdrop.even < _EVEN_STUDIO or backdrop.texture > _PAPER_ALL_OVER:
        light = light.as_shot()
    levels = brightest_channel(thumbnail)
    unburnt = levels[~grow(binary_mask(levels, _NEARLY_WHITE), 2) > 0]  # a window has nothing left to lose
    gain = min(light.gain, _headroom(unburnt, 99.5, _NEARLY_WHITE - 2)) if unburnt.size else 1.0
    return Light(light.cast, light.balance, gain if gain > _DIM_IN_PLACE else 1.0)


def is_gloomy(backdrop: Backdrop, colours: Pixels, thumbnail: Pixels) -> bool:
    """Whether a room and its product are both dim. On a plain or dark backdrop, that is meant."""
    if backdrop.even >= _EVEN_STUDIO or backdrop.colour.max() <= _UNLIT:
        return False
    scene, product = (
        np.median(to_linear(each.reshape(-1, 3)[::7]) @ LUMINANCE) for each in (thumbnail, colours)
    )
    return bool(max(scene, product) < _GLOOM and not _is_black(to_linear(colours[::7])))


def _headroom(levels: Floats, percentile: float, top: int) -> float:
    """The gain that brings that percentile of the levels to the top one."""
    return float(to_linear(np.array(top)) / to_linear(np.maximum(np.percentile(levels, percentile), 1)))


def _is_black(product: Floats) -> bool:
    """For a scene that is well lit."""
    return bool(np.median(product.max(axis=1)) < 2 * _BLACK and np.median(chroma(to_levels(product))) < 8)


def _is_like_paper(backdrop: Backdrop) -> bool:
    """Shadows and the room behind leave less of a white table even, and it is a white table all the same."""
    least_even = _EVEN_TABLE if backdrop.colour.min() > _WHITE_TABLE + 5 else _EVEN_ENOUGH
    return bool(backdrop.even >= least_even and backdrop.grain < _GRAINED and backdrop.colour.max() >= _UNLIT)


def _balance(paper: Floats, product: Floats) -> Floats:
    """The weaker channels are raised to the strongest, but never so far that the product's whites clip."""
    gains = paper.max() / paper
    before, after = (float(np.percentile((product * each).max(axis=1), 90)) for each in (1, gains))
    return np.asarray(
        gains * min(1.0, max(before, float(to_linear(np.array(_NEARLY_WHITE)))) / max(after, 1e-4))
    )


def _tint(light: Floats) -> Floats:
    """The chroma of each colour at one lightness, so that blacks count and whites do not clip."""
    return chroma(to_levels(light * _TINT_LIGHT / np.maximum(light.max(axis=1, keepdims=True), 1e-4)))


def _is_cast(backdrop: Backdrop, product: Floats) -> bool:
    paper = np.maximum(to_linear(backdrop.colour), 1e-4)
    _, a, b = to_lab(to_levels(paper / paper.max()))
    if not _SLIGHT_CAST < np.hypot(a, b) < _STRONGEST_CAST or chroma(backdrop.colour) < 2.5:
        return False
    outshines = (to_levels(np.percentile(product, 98, axis=0)) > backdrop.colour * 1.04 + 2).any()
    if backdrop.colour.max() >= 240 and backdrop.texture < 3 and not outshines:
        return True
    if abs(a) > 0.6 * abs(b) + 3 or backdrop.colour.max() < 100:  # lamps and sky are yellow or blue
        return False
    if _greys_would_tint(product, paper.max() / paper):
        return False
    if np.hypot(a, b) < _INDOOR_CAST and backdrop.colour.max() > _WHITE_TABLE:
        return True
    whites = product[product @ LUMINANCE > 0.4 * paper @ LUMINANCE]
    if len(whites) <= _FEW * len(product):
        return False
    before, after = (np.mean(chroma(to_levels(p)) < _NEUTRAL) for p in (whites, whites * paper.max() / paper))
    far_brighter = to_levels(np.percentile(whites @ LUMINANCE, 75)) > 1.1 * to_levels(paper @ LUMINANCE)
    return bool(after > max(0.15, 1.5 * before) and backdrop.colour.max() > _DIM_GROUND and not far_brighter)


def _greys_would_tint(product: Floats, balance: Floats) -> bool:
    """Whether the product's whites and blacks are truer as they are, so that the tint is the ground's."""
    lit = product[product.max(axis=1) > to_linear(np.array(_TOO_DARK_TO_TELL))]
    if not len(lit):
        return False
    before, after = _tint(lit), _tint(lit * balance)
    greys = np.minimum(before, after) < _NEUTRAL
    return bool(greys.sum() > _MANY * len(product) and np.median(after[greys] - before[greys]) > 1)


def _gain_from_highlights(levels: Floats, product: Floats, is_studio: bool) -> float:
    """Where the ground says nothing. Given light, a camera brings part of any picture near white."""
    bright, peak = np.maximum(np.percentile(levels, [90, 99.5]), 1)
    if peak < _NOTHING_BRIGHT:
        return _sparing_blacks(_headroom(levels, 99.5, _USUAL_PEAK), product, glossy=True)
    room = float(to_linear(np.array(_PRODUCT_PEAK))) / max(
        float(np.percentile(product.max(axis=1), 99)), 1e-4
    )
    gain = min(float(to_linear(np.array(_USUAL_BRIGHT)) / to_linear(bright)), room)
    return 1.0 if is_studio or gain < _CLEARLY_DIM else _sparing_blacks(gain, product, glossy=True)


def _gain_from_paper(paper: float, product: Floats) -> float:
    brightest = product.max(axis=1)
    level, top = to_levels(np.array([paper, np.percentile(brightest, 99.95)]))
    if top <= level * 1.02 + 1 and (level < _DIM_GROUND or top > 0.93 * level):
        return max(1.0, _sparing_blacks(1 / paper, product))
    whites = brightest[(chroma(to_levels(product)) < _NEUTRAL) & (brightest > 0.75 * paper)]
    if level > _DIM_GROUND and len(whites) > 0.25 * len(product) and np.median(whites) < 1.25 * paper:
        room = float(to_linear(np.array(251)) / np.percentile(brightest, 99.5))
        return max(1.0, min(float(to_linear(np.array(236)) / np.median(whites)), room))
    return 1.0


def _gain_from_shade(underfoot: Floats, paper: float, product: Floats) -> float:
    """Lit from behind, a product's face is in the same shade as the table in front of it."""
    shade = float(underfoot.max())
    if not 0.25 * paper < shade < 0.8 * paper or chroma(to_levels(underfoot)) > 12:
        return 1.0
    room = float(to_linear(np.array(242))) / max(float(np.percentile(product.max(axis=1), 99)), 1e-4)
    return max(1.0, _sparing_blacks(min(0.85 / shade, room), product))


def _sparing_blacks(gain: float, product: Floats, glossy: bool = False) -> float:
    """A product that is dark all over may simply be black, so it is not lifted past black.

    With no paper to tell what white is, its highlights may be no more than the sheen of a ``glossy`` one.
    """
    body, highlights = np.percentile(product.max(axis=1), [50, 90 if glossy else 99.5])
    if highlights * gain < 0.6 and body * gain < 0.2 and np.median(chroma(to_levels(product * gain))) < 8:
        return max(1.0, min(gain, _BLACK / max(float(body), 1e-4)))
    return gain
