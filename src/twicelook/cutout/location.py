"""Where the product is in a photo, by the cheapest means that can tell."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from twicelook.core.arrays import Mask, Pixels, reduced
from twicelook.core.errors import ModelsUnavailableError
from twicelook.core.timers import stage
from twicelook.cutout.methods import Cutout
from twicelook.cutout.own_alpha import key_with
from twicelook.models.networks import Networks
from twicelook.models.protocols import Patches, Subject
from twicelook.vision.alpha import sigmoid
from twicelook.vision.backdrop import fit_backdrop, on_white
from twicelook.vision.colour_key import ColourKey, key_out
from twicelook.vision.edge_lines import without_edge_lines
from twicelook.vision.masks import (
    area,
    binary_mask,
    components,
    components_touching,
    frame_contact,
    inscribed_circle,
    resize_like,
)
from twicelook.vision.occlusion import holding_hands

PATCHES = 26  # along a side of the picture
_CRISP = 0.9  # of a key's outline
_SOLID = 0.008  # of the picture's length: the least radius of a part, which lettering does not reach
_SHADOW = 0.02  # of the picture's length: a radius beyond the finder's coarseness
_LEAST_CELLS = 20  # of the finder's map


@dataclass(frozen=True)
class ProductLocation:
    product: Mask | None
    by: Literal["key", "finder", "cut", "guess"]
    """``guess`` is the middle of the frame, for want of the networks."""
    key: ColourKey | None = None
    """Only on a plain ground, and not after a cut-out."""
    white: bool = False
    cut: Cutout | None = None
    """A cut-out that was made to settle a doubt, kept so that it is not made twice."""
    unclipped: Pixels | None = None
    """The picture before brightening burnt its ground out, in which the outline is easier to see."""
    subject: Subject | None = None
    """What the picture shows, unless it is on white, where no network looks."""
    hands: Mask | None = None
    """The hands that hold the product, if there are any. They are no part of ``product``."""
    missing_models: str | None = None
    alpha: Mask | None = None
    """The file's own transparency, where that is the outline."""
    patches: Patches | None = None
    """The features that the networks read, of the picture before any fix."""


def locate_by_alpha(pixels: Pixels, alpha: Mask) -> ProductLocation:
    key = key_with(pixels, alpha)
    return ProductLocation(key.product, "key", key, white=True, alpha=alpha)


@stage("locate")
def locate(pixels: Pixels, networks: Networks, known: ProductLocation | None = None) -> ProductLocation:
    """``known`` is where the product was before a tool ran, and spares the networks a second look."""
    if known and known.alpha is not None:
        return locate_by_alpha(pixels, known.alpha)
    small = reduced(without_edge_lines(pixels))
    rim = fit_backdrop(small)
    white = on_white(small, rim)
    if known and known.by == "cut":
        return ProductLocation(known.product, "cut", white=white, cut=known.cut)
    key = key_out(small, rim) if white or rim.plain else None
    keyed = key.product if key and key.product.any() else None
    if key and white:
        return ProductLocation(keyed, "key", key, white)
    if known:
        return replace(known, key=key, white=False)
    try:
        patches = networks.encoder.encode(small, PATCHES)
        return replace(_by_networks(small, patches, key, networks), patches=patches)
    except ModelsUnavailableError as error:
        if key:
            return ProductLocation(keyed, "key", key, missing_models=str(error))
        middle = np.zeros(small.shape[:2], np.uint8)
        rows, columns = len(small) // 8, small.shape[1] // 8
        middle[rows:-rows, columns:-columns] = 255
        return ProductLocation(middle if middle.any() else None, "guess", missing_models=str(error))


def _by_networks(
    small: Pixels, patches: Patches, key: ColourKey | None, networks: Networks
) -> ProductLocation:
    subject = networks.subjects.read(small, patches, on_plain=key is not None)
    found = networks.finder.find(small, patches=patches)
    # With no shadow to mistake for product, a key does better than the finder: it keeps thin parts.
    crisp = key and key.crispness > _CRISP and key.product.any() and frame_contact(key.marks) == 0
    if key and crisp and not _holds_a_shadow(key, found.mask):
        return ProductLocation(key.product, "key", key, subject=subject)
    if area(found.mask) < _LEAST_CELLS:
        return ProductLocation(None, "finder", key, subject=subject)
    product = (255 * sigmoid(found.logits)).astype(np.uint8)
    if key:
        product |= _overlooked(key, product)
    hands = holding_hands(subject.hands, product) if subject.hands.any() and subject.kind != "worn" else None
    if hands is None or not hands.any():
        return ProductLocation(product, "finder", key, subject=subject)
    return ProductLocation(product & ~hands, "finder", key, subject=subject, hands=hands)


def _holds_a_shadow(key: ColourKey, found: Mask) -> bool:
    """A hard shadow has as crisp an edge as the product that it touches, and the finder leaves it out."""
    seen = binary_mask(resize_like(found, key.product))
    rest = components_touching(key.product, seen) & ~seen
    return bool(inscribed_circle(rest)[0] > _SHADOW * max(seen.shape))


def _overlooked(key: ColourKey, product: Mask) -> Mask:
    """Solid things that lie apart on a plain backdrop, wholly in the frame, and that the finder missed."""
    apart = key.product & ~components_touching(key.marks, binary_mask(resize_like(product, key.marks)))
    solid = np.zeros_like(apart)
    for piece in components(apart):
        within = frame_contact(components_touching(key.marks, piece)) == 0
        if within and inscribed_circle(piece)[0] > _SOLID * max(piece.shape):
            solid |= piece
    return binary_mask(resize_like(solid, product))
