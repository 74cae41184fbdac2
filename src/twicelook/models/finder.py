"""The finder: our own small head on DINOv2's features, which says what part of a picture is the product."""

from dataclasses import dataclass

import numpy as np

from twicelook.core.arrays import Floats, Pixels, resize
from twicelook.models.protocols import PatchEncoder, Patches, ProductMap
from twicelook.models.runtime import bundled_model, channels_first, normalise
from twicelook.vision.masks import area, binary_mask, components, components_touching, frame_contact, grow

_SIDE = 26  # patches
_CELLS = 8  # of the map to a patch, each way
_REJECTED, _HALO = -6, 4  # the log-odds given to what reaches in, and to that many cells round it
_SEEN, _SURE, _SURE_CELLS = -1.4, 2.5, 6  # the log-odds at a piece's rim, and in so many cells of its core
_REACHING_IN, _MINOR = 0.1, 0.5  # a piece's contact with the frame, and its share of the largest one


@dataclass(frozen=True)
class Finder:
    encoder: PatchEncoder

    def find(self, pixels: Pixels, patches: Patches | None = None) -> ProductMap:
        """The product with all its parts and fellow units, without things that reach in from the edge."""
        grid = (patches or self.encoder.encode(pixels, _SIDE)).grid
        small = normalise(resize(pixels, grid.shape[1] * _CELLS, grid.shape[0] * _CELLS))
        features = channels_first(grid)
        logits = bundled_model("finder")(patches=features, pixels=small)[0][0, 0]

        pieces = components(binary_mask(logits, 0))
        for piece in pieces[1:]:
            if frame_contact(piece) > _REACHING_IN and area(piece) < _MINOR * area(pieces[0]):
                logits = np.where(grow(piece, _HALO) & ~pieces[0], np.minimum(logits, _REJECTED), logits)
        return ProductMap(_without_specks(logits))


def _without_specks(logits: Floats) -> Floats:
    """Pieces that are nowhere sure would widen the close look's box, and it would take in what lies there."""
    seen = binary_mask(logits, _SEEN)
    sure = components_touching(seen, binary_mask(logits, _SURE), least=_SURE_CELLS)
    if not sure.any():
        return logits
    return np.where(grow(seen & ~sure, _HALO - 1) & ~sure, np.float32(_REJECTED), logits)
