"""One picture or clip to its references. It runs in a worker."""

import hashlib
from dataclasses import replace

import numpy as np

from twicelook.api.checkout.sources import ReferenceSource
from twicelook.checkout.barcodes import read_barcodes
from twicelook.checkout.catalog import Reference
from twicelook.checkout.clip_views import different_views, glimpses
from twicelook.checkout.records import ReviewReason
from twicelook.checkout.references import make_reference
from twicelook.checkout.seen_pictures import Origin, reference_id
from twicelook.core.arrays import Pixels, reduced
from twicelook.core.errors import ImageError
from twicelook.cutout.location import locate
from twicelook.media import Picture, Tags, decode_image, read_bytes
from twicelook.media.clips import Clip
from twicelook.media.opening import unreadable_file
from twicelook.models.networks import Networks
from twicelook.vision.masks import components, convex_hull

Reading = tuple[Reference | None, list[ReviewReason]]
AT = "@"
"""Joins the time of a view to its clip's name, and to its clip's id."""
_SEARCHED = 1600  # pixels long, since a product may be a small part of its photo


def id_of(source: ReferenceSource) -> str:
    if not source.is_clip:
        return reference_id(source.sku, source.box, read_bytes(source.path))
    with unreadable_file(), source.path.open("rb") as file:
        return reference_id(source.sku, None, hashlib.file_digest(file, "sha256").digest())


def read_references(most_views: int, source: ReferenceSource) -> list[Reading]:
    try:
        if source.is_clip:
            return _views(source, most_views)
        picture = decode_image(data := read_bytes(source.path))
    except ImageError as error:
        return [(None, [ReviewReason.of(error)])]
    id = reference_id(source.sku, source.box, data)
    made, reasons = make_reference(picture, id, source.sku, source.name, source.box, Networks.default())
    # A labelled box may hold a corner of its neighbour, with that one's barcode.
    barcodes = frozenset(_printed(picture.pixels) if made and not source.box else ())
    return [(made and replace(made, origin=Origin.of(data, picture.pixels), barcodes=barcodes), reasons)]


def _printed(pixels: Pixels) -> set[str]:
    """The barcodes on the product itself. Most photos show none, and then it need not be located."""
    if not read_barcodes(pixels, np.full(reduced(pixels).shape[:2], 255, np.uint8), _SEARCHED):
        return set()
    product = locate(reduced(pixels), Networks.default()).product
    parts = [] if product is None else components(product)
    # A white label at a pack's edge is keyed out with a white ground.
    return read_barcodes(pixels, convex_hull(parts[0]), _SEARCHED) if parts else set()


def _views(source: ReferenceSource, most: int) -> list[Reading]:
    """Each gets the barcodes that any frame has shown."""
    id, networks, found = id_of(source), Networks.default(), list[Reading]()
    with Clip(source.path) as clip:
        seen = list(glimpses(clip, networks))
        barcodes = frozenset(code for each in seen for code in each.barcodes)
        for time in (each.time for each in different_views(seen, most)):
            picture = Picture(clip.still_at(time).pixels(), None, "PNG", "RGB", 1, 1, b"", Tags())
            name = f"{source.name}{AT}{time:.2f}s"
            made, reasons = make_reference(picture, f"{id}{AT}{time}", source.sku, name, None, networks)
            if made:
                found.append(
                    (replace(made, origin=Origin.of(None, picture.pixels), barcodes=barcodes), reasons)
                )
    return found or [(None, [ReviewReason(code="no_product", message="No product was found in it.")])]
