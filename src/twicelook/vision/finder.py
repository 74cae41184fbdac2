"""Which part of a picture is the product: our own small head on DINOv2's features."""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.media import Floats, Mask, Pixels, resize
from twicelook.vision.masks import above, area, bounds, frame_contact, grow, holding, like, pieces
from twicelook.vision.networks import own
from twicelook.vision.patches import describe, normalise

_ALIKE = 0.4  # cosine; units of one kind in different colours stay above it
_FAINT = -5  # log-odds; ground lies well below it, and a strap that the finder all but missed, above


@dataclass(frozen=True)
class Found:
    logits: Floats
    """Log-odds of product, 8 px to a patch, held down wherever the product is not."""
    stray: float
    """The share of the mask that is a separate thing of another kind than the largest."""

    @property
    def mask(self) -> Mask:
        return above(self.logits, 0)

    @property
    def faint(self) -> Mask:
        """The mask with all that joins it and just might be product."""
        return holding(above(self.logits, _FAINT), self.mask)


def find_product(pixels: Pixels, side: int = 26) -> Found:
    """The product with its fellow units, without specks and without things that reach in from the edge."""
    grid = describe(pixels, side).grid
    small = normalise(resize(pixels, grid.shape[1] * 8, grid.shape[0] * 8))
    patches = cv2.transpose(grid.reshape(-1, grid.shape[2])).reshape(1, -1, *grid.shape[:2])
    logits = own("finder")(patches=patches, pixels=small)[0][0, 0]

    def meaning(piece: Mask) -> Floats:
        mean = like(piece, grid).ravel().astype(np.float32) @ grid[..., -384:].reshape(-1, 384)
        return np.asarray(mean / np.linalg.norm(mean))

    found = pieces(above(logits, 0), least=0.02)
    chosen, stray = np.zeros(logits.shape, np.uint8), 0
    for piece in found:
        alike, sure = meaning(piece) @ meaning(found[0]) > _ALIKE, cv2.mean(logits, piece)[0] > 2.5
        reaches_in = frame_contact(piece) > 0.1 and area(piece) < 0.5 * area(found[0])
        if piece is found[0] or (not reaches_in and (alike or sure)):
            chosen |= piece
            stray += 0 if alike else area(piece)
    others = grow(above(logits, 0) & ~chosen & ~grow(chosen, 6), 3)
    return Found(np.where(others > 0, np.minimum(logits, -4), logits), stray / max(1, area(chosen)))


def faint_reach(logits: Floats) -> float:
    """How far what just might be product leads away from what is, as a share of the product's extent."""
    body = above(logits, 0)
    if not body.any():
        return float("inf")
    away = cv2.distanceTransform(~body, cv2.DIST_L2, 3)
    return cv2.minMaxLoc(away, holding(above(logits, _FAINT), body))[1] / bounds(body).extent
