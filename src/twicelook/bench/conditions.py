"""Simulated trouble at a checkout. Each takes a picture and its boxes, and gives both back."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from twicelook.bench.variants import Random
from twicelook.core.arrays import Floats, Pixels, resize
from twicelook.synthesis.brushes import blur, lay, mix
from twicelook.synthesis.packs import drawn_hand
from twicelook.vision.colour import scale_light

Scene = tuple[Pixels, Floats]
"""The boxes are rows of left, top, right and bottom, in pixels. There is at least one."""


def dim(pixels: Pixels, boxes: Floats, stops: float, rng: Random) -> Scene:
    """Less light, with the sensor's noise left as it was."""
    noise = 2 * rng.standard_normal(pixels.shape, np.float32)
    return np.asarray((scale_light(pixels, np.full(3, 2.0**-stops)) + noise).clip(0, 255), np.uint8), boxes


def glare(pixels: Pixels, boxes: Floats, strength: float, rng: Random) -> Scene:
    """A lamp's reflection, on one of the products."""
    size = np.array(pixels.shape[1::-1])
    x, y = boxes[rng.integers(len(boxes))].reshape(2, 2).mean(axis=0) / size
    across, down = np.meshgrid(*(np.linspace(0, 1, 64),) * 2)
    away = np.hypot((across - x) * size[0], (down - y) * size[1]) / size.max()
    veil = resize((strength * np.exp(-((away / 0.25) ** 2))).clip(0, 1).astype(np.float32), *size.tolist())
    return mix(pixels, np.full_like(pixels, 255), veil), boxes


def defocus(pixels: Pixels, boxes: Floats, sigma: float, rng: Random) -> Scene:
    return blur(pixels, sigma * max(pixels.shape) / 640), boxes


def occlude(pixels: Pixels, boxes: Floats, share: float, rng: Random) -> Scene:
    """A hand over that share of one product's box."""
    left, top, right, bottom = boxes[rng.integers(len(boxes))].astype(int)
    hand, angle = drawn_hand(rng), rng.uniform(0, 360)
    length, towards = 3.2 * np.sqrt((right - left) * (bottom - top)), np.radians(angle)
    for reach in np.linspace(0.75, 0.1, 27):
        centre = np.array([left + right, top + bottom]) / 2 + reach * length * np.array(
            [np.sin(towards), np.cos(towards)]
        )
        colours, alpha = lay(pixels, hand, centre, length, angle)
        if alpha[top : bottom + 1, left : right + 1].mean() >= share:
            break
    return mix(pixels, (colours * 255).astype(np.uint8), alpha), boxes


def tilt(pixels: Pixels, boxes: Floats, degrees: float, rng: Random) -> Scene:
    """The counter seen from that far off the vertical. Products stay flat, which real ones do not."""
    height, width = pixels.shape[:2]
    turn, distance = np.radians(degrees), 1.5 * max(height, width)
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [width / 2, height / 2]
    seen = corners * [1, np.cos(turn)] * (distance / (distance - corners[:, 1:] * np.sin(turn)))
    seen *= min(1, *([width / 2, height / 2] / np.abs(seen).max(axis=0)))
    warp = cv2.getPerspectiveTransform(
        *((each + np.array([width, height]) / 2).astype(np.float32) for each in (corners, seen))
    )
    around = np.median(pixels[::8, ::8], axis=(0, 1)).tolist()
    moved = cv2.perspectiveTransform(boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2), warp)
    tilted = cv2.warpPerspective(pixels, warp, (width, height), borderValue=around)
    return tilted, np.c_[moved.min(axis=1), moved.max(axis=1)]


class Condition(NamedTuple):
    unit: str
    severities: tuple[float, ...]
    make: Callable[[Pixels, Floats, float, Random], Scene]


CONDITIONS = {
    "dim light": Condition("stops", (1, 2, 3, 4.5, 6), dim),
    "glare": Condition("strength; 1 burns out", (0.3, 0.5, 0.7, 1, 1.6), glare),
    "blur": Condition("sigma, px per 640", (1, 2, 4, 8, 16), defocus),
    "occlusion": Condition("share of one product", (0.1, 0.2, 0.3, 0.45, 0.6), occlude),
    "camera tilt": Condition("degrees", (10, 20, 35, 50, 65), tilt),
}
