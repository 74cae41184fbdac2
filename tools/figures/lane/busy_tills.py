"""A harder sale: a body in view, products that turn in a hand, a shiny scanner and a shaky camera."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from twicelook.core.arrays import Floats, Pixels, resize
from twicelook.synthesis.baskets import Unit
from twicelook.synthesis.brushes import colour, field
from twicelook.synthesis.packs import drawn_hand
from twicelook.synthesis.transactions import Sale, Sprite, at_length

Handling = Literal["swiped", "put_down", "belt"]
"""Across the scanner and out of view; from the customer to the scanner and then the counter; or riding by."""
HANDLINGS: tuple[Handling, ...] = "swiped", "put_down", "belt"
_SCANNER = 0.62, 0.3  # shares of the picture
_PLACES = (0.11, 0.2), (0.33, 0.19), (0.11, 0.55), (0.33, 0.54), (0.89, 0.22)
_COUNTER = 0.72  # of the picture's height
_STEP = 0.04  # seconds between a way's keys


def stage_busy_sale(rng: Generator, ground: Pixels, units: Sequence[Unit], handling: Handling) -> Sale:
    """At most five products can be put down. The first sprites of the sale are the products, in order."""
    size = np.array(ground.shape[1::-1], float)
    hand = at_length(drawn_hand(rng), 0.85 * size[1])
    products, hands, scanned, now = [], [], [], rng.uniform(0.7, 1.2)
    belt = rng.uniform(2.6, 3.6)  # seconds from end to end
    for number, unit in enumerate(units):
        rgba, (x, y) = at_length(unit.rgba, unit.length), _SCANNER + rng.normal(0, 0.025, 2)
        if handling == "belt":
            steps = [(0, -0.2, y + 0.06), (belt, 1.2, y + 0.06)]
            at_scanner, next_in = belt * (x + 0.2) / 1.4, belt * rng.uniform(0.26, 0.45)
        elif handling == "swiped":
            at_scanner, passing = rng.uniform(0.7, 1.1), rng.uniform(0.5, 0.9)
            gone = at_scanner + passing + rng.uniform(0.4, 0.7)
            steps = [(0, -0.15, 0.55), (at_scanner, x - 0.12, y), (at_scanner + passing, x + 0.06, y)]
            steps, next_in = [*steps, (gone, 1.15, 0.5)], gone + rng.uniform(-0.2, 0.4)
        else:
            at_scanner, passing = rng.uniform(0.6, 0.9), rng.uniform(0.4, 0.8)
            down = at_scanner + passing + rng.uniform(0.5, 0.8)
            steps = [
                (0, rng.uniform(0.5, 0.8), 1.25),
                (at_scanner, x, y),
                (at_scanner + passing, x - 0.05, y),
            ]
            steps, next_in = [*steps, (down, *_PLACES[number])], down + rng.uniform(0.3, 0.6)
        keys = _way(rng, np.array(steps) * [1, *size] + [now, 0, 0], in_hand=handling != "belt")
        if handling != "belt":
            grip = 0.4 * size[1] + min(rgba.shape[:2]) * rng.uniform(0.05, 0.3)  # the fingers lie over it
            held = np.c_[keys[:, :2], keys[:, 2] + grip, np.zeros(len(keys))]
            hands.append(Sprite(hand, np.vstack([held, held[-1] + [0.45, 0, size[1], 0]]), halts=False))
        if handling == "put_down":
            keys = np.vstack([keys, [1e6, *keys[-1, 1:]]])
        products.append(Sprite(rgba, keys, halts=False))
        scanned.append(now + at_scanner)
        end, now = now + steps[-1][0], now + next_in
    duration, shake = end + (2.2 if handling == "put_down" else 1.2), rng.choice([0, 0.012 * size[0]])
    sprites = [*products, *hands, _customer(rng, size, duration)]
    return Sale(_with_fixtures(rng, ground), sprites, scanned, duration, shake)


def _way(rng: Generator, steps: Floats, in_hand: bool) -> Floats:
    """Keys along the steps. A product in a hand wobbles, turns and tilts, and lies flat at the end."""
    times = np.r_[np.arange(steps[0, 0], steps[-1, 0] - _STEP / 2, _STEP), steps[-1, 0]]
    x, y = (np.interp(times, steps[:, 0], steps[:, axis]) for axis in (1, 2))
    left = (times[-1] - times) * in_hand
    angle = 90 * rng.integers(4) + rng.normal(0, 12) + rng.normal(0, 45) * left
    tilt = 1 - rng.uniform(0.15, 0.55) * np.sin(rng.uniform(1.5, 3) * left) ** 2
    return np.asarray(np.c_[times, x, y + 0.01 * np.ptp(x) * np.sin(7 * left), angle, tilt])


def _with_fixtures(rng: Generator, ground: Pixels) -> Pixels:
    """The floor, a scanner's plate of crinkled steel, and a card reader."""
    height, width = ground.shape[:2]
    scene, edge = ground.copy(), round(_COUNTER * height)
    boards = 1 + 0.12 * field(rng, width, 40, 5)[edge:height, :, None]
    scene[edge:] = (255 * colour(rng) * 0.6 * boards).clip(0, 255)
    half = np.rint(np.array([rng.uniform(0.09, 0.14) * width, rng.uniform(0.14, 0.2) * height])).astype(int)
    left, top = np.rint(np.multiply(_SCANNER, (width, height))).astype(int) - half
    steel = 185 + 22 * field(rng, 256, 12, 90) + 25 * field(rng, 256, 4) + 60 * (field(rng, 256, 60) > 1.6)
    plate = resize(np.pad(steel, 4, constant_values=70), *(2 * half).tolist())
    scene[top:, left:][: 2 * half[1], : 2 * half[0]] = plate.clip(0, 255)[..., None]
    key, corner = height // 36, np.array([0.86 * width, 0.47 * height], int)
    cv2.rectangle(scene, (*corner.tolist(), 5 * key, 8 * key), (35, 35, 40), cv2.FILLED)
    cv2.rectangle(scene, (*(corner + key // 2).tolist(), 4 * key, 2 * key), (120, 170, 190), cv2.FILLED)
    for place in np.ndindex(3, 4):
        x, y = corner + key * (np.array([1.3, 3.6]) + 1.2 * np.array(place))
        cv2.circle(scene, (int(x), int(y)), key // 3, (215, 215, 215), cv2.FILLED)
    return scene


def _customer(rng: Generator, size: Floats, duration: float) -> Sprite:
    """Seen from above, in a printed shirt. They sway, and lean over the counter's edge."""
    shape, print_ = np.zeros((256, 256), np.uint8), field(rng, 256, int(rng.integers(8, 40)))[..., None]
    cv2.ellipse(shape, (128, 128), (124, 72), 0, 0, 360, 255, cv2.FILLED)
    shirt = np.where(print_ > rng.uniform(0, 1.5), colour(rng), colour(rng))
    shirt = (255 * shirt * (1 + 0.15 * field(rng, 256, 6)[..., None])).clip(0, 255).astype(np.uint8)
    cv2.ellipse(
        shirt, (128, 140), (40, 48), 0, 0, 360, (rng.uniform(20, 110) * np.array([1, 0.8, 0.6])).tolist(), -1
    )
    times = np.arange(0, duration + 1, 0.8)
    places = size * (np.array([rng.uniform(0.45, 0.7), 0.95]) + rng.normal(0, 0.04, (len(times), 2)))
    rgba = at_length(np.dstack([shirt, cv2.blur(shape, (3, 3))]), 0.42 * size[0])
    return Sprite(rgba, np.c_[times, places, rng.normal(0, 10, len(times))])
