"""Where the product is in a photo, by the cheapest means that can tell."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from twicelook.errors import ModelsUnavailableError
from twicelook.media import Mask, Pixels, glance
from twicelook.vision.cutting import Cut
from twicelook.vision.finder import find_product
from twicelook.vision.ground import on_white, read_ground
from twicelook.vision.keying import Key, key_out
from twicelook.vision.masks import area, bounds, frame_contact, pieces
from twicelook.vision.matting import sigmoid
from twicelook.vision.places import place_share


@dataclass(frozen=True)
class Located:
    product: Mask | None
    by: Literal["key", "finder", "cut", "guess"]
    """``guess`` is the middle of the frame, for want of the networks."""
    key: Key | None = None
    """Only on a plain ground."""
    white: bool = False
    cut: Cut | None = None
    """A cut-out that was made to settle a doubt, kept so that it is not made twice."""
    unclipped: Pixels | None = None
    """The picture before brightening burnt its ground out, in which the outline is easier to see."""
    scene: float = 0.0
    """From 0 to 1: how much the picture looks like a place and not like a product."""
    missing_models: str | None = None


def locate(pixels: Pixels, known: Located | None = None) -> Located:
    """``known`` is where the product was before a tool ran, and spares the networks a second look."""
    small = glance(pixels)
    rim = read_ground(small)
    white = on_white(small, rim)
    key = key_out(small, rim) if white or rim.plain else None
    keyed = key.product if key and key.product.any() else None
    if known and known.by == "cut":
        return Located(known.product, "cut", key, white, known.cut)
    if key and white:
        return Located(keyed, "key", key, white)
    if known:
        return replace(known, key=key, white=False, scene=0.0)
    try:
        return _by_networks(small, key)
    except ModelsUnavailableError as error:
        if key:
            return Located(keyed, "key", key, missing_models=str(error))
        middle = np.zeros(small.shape[:2], np.uint8)
        rows, columns = len(small) // 8, small.shape[1] // 8
        middle[rows:-rows, columns:-columns] = 255
        return Located(middle if middle.any() else None, "guess", missing_models=str(error))


def _by_networks(small: Pixels, key: Key | None) -> Located:
    if key and key.crispness > 0.9 and key.product.any() and frame_contact(key.marks) == 0:
        return Located(key.product, "key", key)  # no shadow to mistake for product, and thin parts are kept
    found = find_product(small)
    if area(found.mask) < 20:
        return Located(None, "finder", key, scene=0.0 if key else place_share(small))
    product = (255 * sigmoid(found.logits)).astype(np.uint8)
    if key:
        return Located(product, "finder", key)
    box = bounds(product, small.shape)
    place = place_share(small[box.grown(0.15 * box.extent, small.shape).slices])
    # Units of one product are of a size. Three much smaller things standing about are furnishings.
    lesser = len(pieces(product, least=0.02)) - len(pieces(product, least=0.3))
    return Located(product, "finder", scene=max(place, min(1.0, lesser / 6)))
