"""A descriptor of a product's print and colours, and the likeness of two.

A product is turned upright by its smallest rectangle and squashed to a square, so that print lands in about
the same place however it lay. Each patch then seeks its like near the same place in the other picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.models.protocols import PrintEncoder
from twicelook.vision.masks import binary_mask, bounding_box, crop_mask

GRID = 9
HUES = 27
_NEUTRAL = 124  # the grey that the encoder sees around the product
STRAYING, TINT, _HUE_WEIGHT = 0.2, 0.25, 0.3
TURNS = 4
"""A reference is described at each quarter turn, so that a product in a picture needs only one."""
_SLIM = np.log(1.45)  # two things this much longer than wide can only lie head to head, or head to foot


@dataclass(frozen=True, eq=False)
class Descriptor:
    patches: Floats
    """Turns x patches x the direction of its features and then its colour. Outside the product it is 0."""
    hues: Floats
    slimness: float
    """The logarithm of its length over its width."""

    @cached_property
    def gist(self) -> Floats:
        """One short vector that does not depend on the turn: good for a shortlist, and no more."""
        mean = self.patches[..., :-3].sum(axis=(0, 1))
        return np.asarray(np.r_[mean / max(1e-6, np.linalg.norm(mean)), np.sqrt(self.hues)], np.float32)

    @cached_property
    def inside(self) -> Floats:
        """Turns x patches: whether each shows the product."""
        return np.asarray(self.patches.any(axis=2))

    @cached_property
    def costs(self) -> Floats:
        """Turns x patches: each one's own part of a squared difference of colour. None outside can match."""
        return np.asarray(TINT * np.square(self.patches[..., -3:]).sum(axis=2) + np.float32(9) * ~self.inside)

    @cached_property
    def seeking(self) -> tuple[Floats, Floats]:
        """The first turn's patches, weighted for comparing, and what it costs each to match at each place."""
        here = self.inside[0]
        weighted = self.patches[0, here]
        weighted[:, -3:] *= 2 * TINT
        return weighted, (straying()[here] + self.costs[0, here, None])[:, None]


class Resemblance(NamedTuple):
    """How like one reference a product is."""

    likeness: float
    """From about 0.35 for two unrelated things, to 1 for the same picture."""
    patches: float
    hues: float
    other_tint: float
    """The mean angle between the hues of patches that match, in radians. Grey ones do not count."""
    other_shape: float


def upright(pixels: Pixels, mask: Mask, length: int) -> Pixels:
    """The product as RGBA, its long side vertical and at most ``length`` px."""
    window = bounding_box(mask, pixels.shape).grown(2, pixels.shape)
    scale = min(1.0, 1.3 * length / window.extent)
    size = max(2, round(window.width * scale)), max(2, round(window.height * scale))
    alpha = crop_mask(mask, window, pixels.shape, size)
    rims = cv2.findContours(binary_mask(alpha, alpha.max() // 2), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    centre, (width, height), angle = cv2.minAreaRect(np.concatenate(rims[0]))
    if width > height:
        width, height, angle = height, width, angle + 90
    zoom = min(1.0, length / max(1, height))
    size = max(2, round(width * zoom) + 1), max(2, round(height * zoom) + 1)
    turn = cv2.getRotationMatrix2D(centre, angle, zoom)
    turn[:, 2] += (np.array(size) - 1) / 2 - centre
    return cv2.warpAffine(np.dstack([resize(pixels[window.slices], *alpha.shape[::-1]), alpha]), turn, size)


def describe_product(rgba: Pixels, encoder: PrintEncoder, turns: int = 1) -> Descriptor:
    square = resize(rgba, GRID * encoder.patch, GRID * encoder.patch)
    views = [_patches(np.ascontiguousarray(np.rot90(square, turn)), encoder) for turn in range(turns)]
    return Descriptor(np.stack(views), hue_shares(square), float(np.log(len(rgba) / rgba.shape[1])))


def _patches(square: Pixels, encoder: PrintEncoder) -> Floats:
    alpha = square[..., 3:] / np.float32(255)
    features = encoder.features((square[..., :3] * alpha + _NEUTRAL * (1 - alpha)).astype(np.uint8))
    share = resize(alpha, GRID, GRID).reshape(-1, 1)
    lab = cv2.cvtColor(square[..., :3] / np.float32(255), cv2.COLOR_RGB2Lab)
    colours = resize(lab * alpha, GRID, GRID).reshape(-1, 3) / np.maximum(share, 1e-3)
    inside = share[:, 0] >= min(0.5, share.max())
    # Haze and dim light flatten a product; measured against its own contrast, its colours stay put.
    colours[:, 0] -= colours[inside, 0].mean()
    colours /= np.sqrt(np.square(colours[inside]).sum(axis=1).mean()) + 8
    directions = features / np.linalg.norm(features, axis=1, keepdims=True)
    return np.asarray(np.c_[directions, colours] * inside[:, None], np.float32)


def hue_shares(square: Pixels) -> Floats:
    """Shares of 24 hues, and of dark, middling and light grey."""
    hsv = cv2.cvtColor(square[..., :3] / np.float32(255), cv2.COLOR_RGB2HSV)
    inside = square[..., 3] > square[..., 3].max() // 2
    hue, saturation, value = (each[inside] for each in cv2.split(hsv))
    value = value / max(0.05, np.percentile(value, 95))
    vivid = ((saturation * np.minimum(1, 2 * value) - 0.12) / 0.25).clip(0, 1)
    wheel = np.bincount((hue / 5).astype(int) % 72, vivid, 72)
    smooth = np.convolve(np.r_[wheel[-3:], wheel, wheel[:3]], np.array([1, 2, 3, 4, 3, 2, 1]) / 16, "valid")
    greys = [((1 - np.abs(value - level) / 0.35).clip(0) * (1 - vivid)).sum() for level in (0.2, 0.55, 0.9)]
    shares = np.r_[np.reshape(smooth, (24, 3)).sum(axis=1), 0.5 * np.array(greys)] + 1e-6
    return np.asarray(shares / shares.sum(), np.float32)


@cache
def straying() -> Floats:
    """What it costs a patch to find its like at another place."""
    places = np.indices((GRID, GRID), np.float32).reshape(2, -1).T / GRID
    return np.asarray(STRAYING * np.linalg.norm(places[:, None] - places, axis=2))


def compare(seen: Descriptor, references: Sequence[Descriptor]) -> list[Resemblance]:
    """The first turn of ``seen`` against the best turn of each reference."""
    ours, costs = seen.seeking
    tints = ours[:, -2:] @ (1, 1j) / (2 * TINT)
    found = []
    for reference in references:
        turns = slice(None, None, 2 if min(seen.slimness, reference.slimness) > _SLIM else 1)
        theirs, there = reference.patches[turns], reference.inside[turns]
        pairs = (ours @ theirs.reshape(-1, ours.shape[1]).T).reshape(len(ours), *there.shape)
        pairs -= costs
        pairs -= reference.costs[turns]
        forth, back = pairs.max(axis=2), pairs.max(axis=0)
        by_turn = (forth.mean(axis=0) + (back * there).sum(axis=1) / there.sum(axis=1)) / 2
        turn = int(by_turn.argmax())
        patches, hues = float(by_turn[turn]), float(np.sqrt(reference.hues) @ np.sqrt(seen.hues))
        partners = theirs[turn, pairs[:, turn].argmax(axis=1), -2:] @ (1, 1j)
        weights = np.minimum(np.abs(tints), np.abs(partners)) * forth[:, turn].clip(0.02) ** 2
        angles = np.abs(np.angle(tints * partners.conj()))
        found.append(
            Resemblance(
                (patches + _HUE_WEIGHT * hues) / (1 + _HUE_WEIGHT),
                patches,
                hues,
                float(weights @ angles / (weights.sum() + 0.01 * len(ours))),
                abs(seen.slimness - reference.slimness),
            )
        )
    return found
