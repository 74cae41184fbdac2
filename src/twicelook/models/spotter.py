"""Every product in a picture, each apart: our own small head on DINOv2's features.

Each cell of the picture says whether it shows a product, and describes that product as an ellipse: where its
centre is, and how it spreads. Cells that describe the same ellipse are one product. Unlike a box, an ellipse
tells apart two bottles that lie aslant side by side.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize, shrink
from twicelook.core.hardware import Hardware, current_hardware
from twicelook.models.dinov2 import PATCH
from twicelook.models.protocols import PatchEncoder, Spot, Spotting
from twicelook.models.runtime import OnnxModel, bundled_model, normalise
from twicelook.vision.alpha import sigmoid
from twicelook.vision.masks import Window, area, binary_mask, bounding_box, components, grow, resize_like
from twicelook.vision.tones import brightened

SIDE = 22
"""A picture is first seen as about this many patches squared."""
CELLS = 2
"""Cells to a patch, each way."""
SHAPE_CHANNELS = 7
"""Product or not; the vote's quality; its way to the centre (2); the logarithm of its spread (3)."""
VOTE_STEP = 4.0
_SAME = 0.85  # votes nearer than this to a product's centre, in units of its spread, are for it
_MOST = 120
_NUDGE = -2.0, 4.0  # a head may not hide a plain product, for it may be a stranger or a new SKU
_BENEFIT = 2.0  # of the doubt, in log-odds
_FINER = 4  # pixels of a mask to a cell
_FEWEST_PATCHES, _ENOUGH_PATCHES = 3.6, 4.8  # across a product


@dataclass(frozen=True)
class EllipseSpotter:
    encoder: PatchEncoder
    graph: bytes = b""
    """Another network of the same kind, such as the one in a catalog that was trained with PyTorch."""

    def encode(self, pixels: Pixels, side: int = SIDE) -> dict[str, Floats]:
        pixels = brightened(shrink(pixels, 2 * side * PATCH))
        grid = self.encoder.encode(pixels, side).grid
        small = normalise(resize(pixels, grid.shape[1] * 8, grid.shape[0] * 8))
        return {"patches": np.ascontiguousarray(grid.transpose(2, 0, 1))[None], "pixels": small}

    def maps(self, encoded: dict[str, Floats], head: Floats | None = None) -> Floats:
        """A shop's head weighs each patch's features, and adds to the network's odds of a product there."""
        network = _loaded(self.graph, current_hardware()) if self.graph else bundled_model("spotter")
        maps: Floats = network(**encoded)[0][0]
        if head is not None:
            nudge = np.tensordot(head[:-1], encoded["patches"][0], 1) + head[-1]
            maps[0] += cv2.resize(nudge.clip(*_NUDGE), maps.shape[:0:-1], interpolation=cv2.INTER_LINEAR)
        return maps

    def spot(self, pixels: Pixels, head: Floats | None = None, closer: bool = True) -> Spotting:
        maps = self.maps(self.encode(pixels), head)
        first, keen, foreground = gather_votes(maps), gather_votes(maps, _BENEFIT), sigmoid(maps[0])
        sizes = [area(spot.mask) ** 0.5 / (_FINER * CELLS) for spot in first if spot.presence > 0.7]
        if not (closer and sizes) or (patches := np.percentile(sizes, 25)) >= _FEWEST_PATCHES:
            return Spotting(first, foreground, [keen])
        rows, columns = foreground.shape
        cells = bounding_box(binary_mask(foreground, 0.2)).grown(4, foreground.shape)
        window = bounding_box(
            _placed(np.full((cells.height, cells.width), 255, np.uint8), cells, rows, columns), pixels.shape
        )
        side = (cells.width * cells.height) ** 0.5 / CELLS * _ENOUGH_PATCHES / patches
        maps = self.maps(self.encode(pixels[window.slices], int(np.clip(side, 14, 34))), head)
        zoom = 2 * _FINER
        finer = Window(*(zoom * edge for edge in cells))

        def in_place(spots: list[Spot]) -> list[Spot]:
            return [replace(s, mask=_placed(s.mask, finer, zoom * rows, zoom * columns)) for s in spots]

        return Spotting(
            in_place(gather_votes(maps)),
            _placed(sigmoid(maps[0]), cells, rows, columns),
            [in_place(gather_votes(maps, _BENEFIT)), keen],
        )


@lru_cache(maxsize=2)
def _loaded(graph: bytes, hardware: Hardware) -> OnnxModel:
    with hardware.in_use():
        return OnnxModel(graph, {})


def _placed(part: Floats, window: Window, rows: int, columns: int) -> Floats:
    whole = np.zeros((rows, columns), part.dtype)
    whole[window.slices] = resize(part, window.width, window.height)
    return whole


def gather_votes(maps: Floats, benefit: float = 0) -> list[Spot]:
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
    for index, (distance, spread) in enumerate(zip(distances, spreads, strict=True)):
        own = (np.argmin(distances, axis=0) == index) & (distance < 2 * _SAME)
        share = np.zeros_like(foreground)
        share[rows[own], columns[own]] = foreground[rows[own], columns[own]]
        mask = _smooth(share)
        if area(mask):
            filling = np.count_nonzero(own) / _area_of(spread)
            wholeness = float(sigmoid(cells[own, 1]).mean() * min(filling, 1 / filling) ** 0.5)
            presence = float(np.median(sigmoid(cells[own, 0])))
            spots.append(Spot(mask, presence, wholeness))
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
