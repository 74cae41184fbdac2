"""Every product in a picture, each apart: our own small head on DINOv2's features.

Each cell of the picture says whether it shows a product, and describes that product as an ellipse: where its
centre is, and how it spreads. Cells that describe the same ellipse are one product. Unlike a box, an ellipse
tells apart two bottles that lie aslant side by side.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.media import Floats, Mask, Pixels, resize
from twicelook.vision.masks import above, area, grow, like, pieces
from twicelook.vision.matting import sigmoid
from twicelook.vision.networks import Network
from twicelook.vision.patches import describe, normalise

CELLS = 2
"""Cells to a patch, each way."""
SHAPE_CHANNELS = 7
"""Product or not; the vote's quality; its way to the centre (2); the logarithm of its spread (3)."""
VOTE_STEP = 4.0
_SAME = 0.85  # votes nearer than this to a product's centre, in units of its spread, are for it
_MOST = 120


@dataclass(frozen=True)
class Spot:
    mask: Mask
    presence: float
    """From 0 to 1: how sure its cells are that they show a product."""
    wholeness: float
    """From 0 to 1: how well its cells agree on one ellipse, and fill it."""
    votes: Floats
    """The mean of the further channels over its cells: a trained spotter's scores for the SKUs."""


@dataclass(frozen=True)
class Spotting:
    spots: list[Spot]
    foreground: Floats
    """From 0 to 1 for each cell."""


def spotter_inputs(pixels: Pixels, side: int) -> dict[str, Floats]:
    grid = describe(pixels, side).grid
    small = normalise(resize(pixels, grid.shape[1] * 8, grid.shape[0] * 8))
    return {"patches": np.ascontiguousarray(grid.transpose(2, 0, 1))[None], "pixels": small}


def spot_products(network: Network, pixels: Pixels, side: int) -> Spotting:
    return gather_votes(network(**spotter_inputs(pixels, side))[0][0])


def gather_votes(maps: Floats) -> Spotting:
    """Greedily, from the best vote down. A cell then goes to the product that it voted nearest to."""
    foreground = sigmoid(maps[0])
    rows, columns = np.nonzero(foreground > 0.3)
    cells = maps[:, rows, columns].T
    centres = np.c_[columns, rows] + VOTE_STEP * cells[:, 2:4]
    trust = sigmoid(cells[:, 1]) * foreground[rows, columns]
    free, spreads = np.ones(len(cells), bool), []
    distances: list[Floats] = []
    while free.any() and len(distances) < _MOST:
        seed = int(np.argmax(trust * free))
        near = free & (_distance(centres, centres[seed], cells[seed, 4:7]) < _SAME)
        centre, spread = (np.average(each[near], 0, trust[near]) for each in (centres, cells[:, 4:7]))
        distance = _distance(centres, centre, spread)
        near |= free & (distance < _SAME)
        # Stragglers between two products vote for a place where there is little else.
        if np.count_nonzero(near) >= max(3, 0.25 * _area_of(spread)):
            distances.append(distance)
            spreads.append(spread)
        free &= ~near
    spots = []
    for index, (distance, spread) in enumerate(zip(distances, spreads, strict=True)):
        own = (np.argmin(distances, axis=0) == index) & (distance < 2 * _SAME)
        share = np.zeros_like(foreground)
        share[rows[own], columns[own]] = foreground[rows[own], columns[own]]
        mask = _smooth(share)
        if area(mask):
            filling = np.count_nonzero(own) / _area_of(spread)
            wholeness = float(sigmoid(cells[own, 1]).mean() * min(filling, 1 / filling) ** 0.5)
            presence = float(np.median(foreground[rows[own], columns[own]]))
            spots.append(Spot(mask, presence, wholeness, cells[own, SHAPE_CHANNELS:].mean(axis=0)))
    return Spotting(spots, foreground)


def _distance(points: Floats, centre: Floats, spread: Floats) -> Floats:
    """Mahalanobis's. ``spread`` is the matrix logarithm of the square root of the covariance."""
    size, stretch, shear = spread
    values, axes = np.linalg.eigh([[size + stretch, shear], [shear, size - stretch]])
    return np.asarray(np.linalg.norm((points - centre) @ axes / np.exp(values), axis=1))


def _area_of(spread: Floats) -> float:
    return float(12.3 * np.exp(2 * spread[0]))  # between a rectangle's 12 and an ellipse's 4 pi


def _smooth(share: Floats) -> Mask:
    fine = cv2.resize(share, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    parts = pieces(grow(grow(above(cv2.GaussianBlur(fine, (0, 0), 1.5), 0.45), -2), 2), least=0.25)
    return np.bitwise_or.reduce(parts) if parts else like(np.zeros((1, 1), np.uint8), fine)
