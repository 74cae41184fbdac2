"""From the spotter's maps to detections. Cells that describe the same ellipse are one product."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from twicelook.checkout.detections import Detection
from twicelook.core.arrays import Floats, Mask, Pixels
from twicelook.models.protocols import Spotter
from twicelook.models.spotter import CELLS, SIDE, VOTE_STEP
from twicelook.vision.alpha import sigmoid
from twicelook.vision.masks import (
    Window,
    area,
    binary_mask,
    bounding_box,
    components,
    grow,
    in_frame,
    resize_like,
)

_SAME = 0.85  # votes nearer than this to a product's centre, in units of its spread, are for it
_MOST = 120
_BENEFIT = 2.0  # of the doubt, in log-odds
_FINER = 4  # pixels of a mask to a cell
_FEWEST_PATCHES, _ENOUGH_PATCHES = 3.6, 4.8  # across a product


@dataclass(frozen=True)
class Spotting:
    """Each box is in the pixels of its mask, which spans the picture."""

    spots: list[Detection]
    foreground: Floats
    """From 0 to 1 for each cell."""
    alternatives: Callable[[], list[list[Detection]]]
    """Gives other readings of the picture: from further away, and with the benefit of every doubt."""


def spot(spotter: Spotter, pixels: Pixels, head: Floats | None = None, side: int | None = None) -> Spotting:
    """``head`` is what ``train`` has learnt. Unless ``side`` is given, small products get a closer look."""
    maps = spotter.maps(spotter.encode(pixels, side or SIDE), head)
    first, foreground = gather_votes(maps), sigmoid(maps[0])
    keen = partial(gather_votes, maps, _BENEFIT)
    sizes = [area(each.outline) ** 0.5 / (_FINER * CELLS) for each in first if each.presence > 0.7]
    if side or not sizes or (patches := np.percentile(sizes, 25)) >= _FEWEST_PATCHES:
        return Spotting(first, foreground, lambda: [keen()])
    rows, columns = foreground.shape
    cells = bounding_box(binary_mask(foreground, 0.2)).grown(4, foreground.shape)
    window = bounding_box(
        in_frame(np.full((cells.height, cells.width), 255, np.uint8), cells, foreground.shape), pixels.shape
    )
    needed = (cells.width * cells.height) ** 0.5 / CELLS * _ENOUGH_PATCHES / patches
    maps = spotter.maps(spotter.encode(pixels[window.slices], int(np.clip(needed, 14, 34))), head)
    zoom = 2 * _FINER
    finer = Window(*(zoom * edge for edge in cells))

    def in_place(spots: list[Detection]) -> list[Detection]:
        masks = (in_frame(each.outline, finer, (zoom * rows, zoom * columns)) for each in spots)
        return [_spot(mask, each.presence, each.wholeness) for mask, each in zip(masks, spots, strict=True)]

    return Spotting(
        in_place(gather_votes(maps)),
        in_frame(sigmoid(maps[0]), cells, foreground.shape),
        lambda: [in_place(gather_votes(maps, _BENEFIT)), keen()],
    )


def _spot(mask: Mask, presence: float, wholeness: float) -> Detection:
    box = bounding_box(mask)
    return Detection((box.left, box.top, box.width, box.height), presence, mask, wholeness=wholeness)


def gather_votes(maps: Floats, benefit: float = 0) -> list[Detection]:
    """Greedily, from the best vote down. A cell then goes to the product that it voted nearest to."""
    foreground = sigmoid(maps[0] + benefit)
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
    owners = np.argmin(distances, axis=0) if distances else None
    for index, (distance, spread) in enumerate(zip(distances, spreads, strict=True)):
        own = (owners == index) & (distance < 2 * _SAME)
        share = np.zeros_like(foreground)
        share[rows[own], columns[own]] = foreground[rows[own], columns[own]]
        mask = _smooth(share)
        if area(mask):
            filling = np.count_nonzero(own) / _area_of(spread)
            wholeness = float(sigmoid(cells[own, 1]).mean() * min(filling, 1 / filling) ** 0.5)
            presence = float(np.median(sigmoid(cells[own, 0])))
            spots.append(_spot(mask, presence, wholeness))
    return spots


def _distance(points: Floats, centre: Floats, spread: Floats) -> Floats:
    """Mahalanobis's. ``spread`` is the matrix logarithm of the square root of the covariance."""
    size, stretch, shear = spread
    values, axes = np.linalg.eigh([[size + stretch, shear], [shear, size - stretch]])
    return np.asarray(np.linalg.norm((points - centre) @ axes / np.exp(values), axis=1))


def _area_of(spread: Floats) -> float:
    return float(12.3 * np.exp(2 * spread[0]))  # between a rectangle's 12 and an ellipse's 4 pi


def _smooth(share: Floats) -> Mask:
    fine = cv2.resize(share, None, fx=_FINER, fy=_FINER, interpolation=cv2.INTER_CUBIC)
    parts = components(grow(grow(binary_mask(cv2.GaussianBlur(fine, (0, 0), 1.5), 0.45), -2), 2), least=0.25)
    return np.bitwise_or.reduce(parts) if parts else resize_like(np.zeros((1, 1), np.uint8), fine)
