"""What the product stands on: a smooth surface of light, and the texture that is left over."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize, shrink
from twicelook.vision.colour import darkest_channel, delta_e, to_lab
from twicelook.vision.masks import binary_mask, bounding_box, grow, resize_like

_SIDE = 128
_NOISY_DARK = 40  # levels, added so that the noise of a dark ground is not taken for grain
_WHITE = 240  # a ground this light all over can be brought to pure white without cutting anything out
_PLAIN_TEXTURE = 2.5  # delta-E; paper stays under it, wood and cloth do not


@dataclass(frozen=True)
class Backdrop:
    surface: Floats
    """The ground's colour everywhere, behind the product too: a small picture of a quadratic."""
    colour: Floats
    """R, G and B of its better lit part, from 0 to 255."""
    underfoot: Floats
    """The same of its shadier part around the lower half of the product."""
    falloff: float
    """How far its lightness drifts across the picture, in L*: from 0 to 100."""
    texture: float
    """The delta-E from the smooth surface that nine tenths of it stay within, from 0 up."""
    even: float
    """The share of it that is within a delta-E of 4 of the surface, from 0 to 1."""
    grain: float
    """Its typical fine detail, in percent of its level. Wood and cloth have it all over, shadows do not."""

    @property
    def plain(self) -> bool:
        return self.texture < _PLAIN_TEXTURE and self.even > 0.9

    def drawn(self, shape: tuple[int, ...]) -> Pixels:
        return resize(np.rint(self.surface).astype(np.uint8), shape[1], shape[0])


def fit_backdrop(pixels: Pixels, product: Mask | None = None) -> Backdrop:
    """The ground's light and texture, as a quadratic surface and what is left over.

    It is fitted to all that is not product or, before the product is known, to the rim of the picture.
    """
    small = shrink(pixels, _SIDE).astype(np.float32)
    where = np.ones(small.shape[:2], bool)
    where[2:-2, 2:-2] = False
    product = None if product is None else resize_like(product, small)
    if product is not None and np.count_nonzero(free := grow(product, 2) < 16) > 50:
        where = free
    # One row for each channel and each term: NumPy is many times faster along long rows than across three.
    terms, at = _quadratic(*small.shape[:2]), np.flatnonzero(where)
    colours = small.reshape(-1, 3).take(at, axis=0)
    seen, basis = np.ascontiguousarray(colours.T), terms.take(at, axis=1)
    # Start from the median and refit on what lies near, so that shadows and clutter do not bend the fit.
    fitted = middle = np.median(seen, axis=1, keepdims=True)
    for _ in range(4):
        miss = np.abs(seen - fitted).max(axis=0)
        near = miss <= 2 * np.median(miss) + 1
        counted = basis * near
        weights = np.linalg.solve(counted @ basis.T + 1e-3 * np.eye(6), counted @ (seen - middle).T).T
        fitted = (middle + weights @ basis).clip(0, 255)
    smooth = np.ascontiguousarray(fitted.T, np.float32)
    lightness, left = to_lab(smooth)[:, 0][near], delta_e(colours, smooth)
    dim, lit, bright = np.percentile(lightness, [2, 50, 98])
    colour = np.median(seen.compress(near, axis=1).compress(lightness >= lit, axis=1), axis=1)
    surface = (middle + weights @ terms).clip(0, 255).astype(np.float32)
    return Backdrop(
        surface=cv2.merge(list(surface.reshape(3, *small.shape[:2]))),
        colour=colour,
        underfoot=colour if product is None else _underfoot(small, product, colour),
        falloff=float(bright - dim),
        texture=float(np.percentile(left, 90)),
        even=float(np.mean(left < 4)),
        grain=_grain(small, at[near]),
    )


def _grain(small: Floats, at: Floats) -> float:
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    detail = np.abs(grey - cv2.medianBlur(grey, 5)) / (grey + _NOISY_DARK)
    return 100 * float(np.median(detail.take(at)))


@lru_cache(maxsize=8)
def _quadratic(rows: int, columns: int) -> Floats:
    y, x = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y]).reshape(6, -1)


def _underfoot(small: Floats, product: Mask, otherwise: Floats) -> Floats:
    ring = binary_mask(grow(product, 7)) & ~binary_mask(grow(product, 2), 15)
    box = bounding_box(product)
    ring[: (box.top + box.bottom) // 2] = 0
    return np.percentile(small[ring > 0], 30, axis=0) if ring.any() else otherwise


def on_white(small: Pixels, rim: Backdrop) -> bool:
    """Whether the ground is white all round, or pure white with only the product running out of it."""
    levels = darkest_channel(cv2.blur(small, (3, 3)))
    edge = np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]])
    if np.mean(edge >= _WHITE) > 0.97 and rim.texture < _PLAIN_TEXTURE:
        return True
    corners = np.count_nonzero(levels[[0, 0, -1, -1], [0, -1, 0, -1]] >= 253)
    # A table or a wall would take up two corners. A picture trimmed to a boxy product keeps all four.
    least_white = 0.4 if corners == 4 else 0.6
    return bool(np.mean(edge >= 254) > least_white and corners >= 3 and rim.colour.min() >= 254)


def backdrop_level(pixels: Pixels, product: Mask, spared: float) -> int:
    """The level, from 0 to 255, that all of the ground but a share ``spared`` reaches in every channel.

    Judged from 24 px beyond the product, since JPEG rings that far, on every pixel of a regular sample.
    """
    step = max(1, max(pixels.shape[:2]) // 500)
    sample = pixels[::step].take(np.arange(0, pixels.shape[1], step), axis=1)
    far = cv2.bitwise_not(grow(binary_mask(resize_like(product, sample), 0), 24 / step + 1))
    counts = cv2.calcHist([darkest_channel(sample)], [0], far, [256], [0, 256]).ravel().cumsum()
    if counts[-1] < 50:  # the product leaves no ground but the corners
        return int(np.median(pixels[[0, 0, -1, -1], [0, -1, 0, -1]].min(axis=1)))
    return int(np.searchsorted(counts, spared * counts[-1]))
