"""One picture to one reference: cut out by the photo job's own code, and checked."""

import numpy as np

from twicelook.checkout.catalog import Reference
from twicelook.checkout.descriptors import TURNS, describe_product, upright
from twicelook.checkout.limits import LIMITS
from twicelook.checkout.records import ReviewReason
from twicelook.checkout.seen_pictures import reference_thumbnail
from twicelook.core.arrays import Mask, Pixels, reduced, shrink
from twicelook.cutout.boxes import outline_box
from twicelook.cutout.location import locate
from twicelook.cutout.methods import cut_by_networks
from twicelook.datasets.labelled import Corners
from twicelook.media import Picture, encode_png
from twicelook.models.networks import Networks
from twicelook.models.protocols import PrintEncoder
from twicelook.vision.masks import (
    Window,
    area,
    binary_mask,
    bounding_box,
    components,
    convex_hull,
    fill_holes,
    frame_contact,
    iou,
    resize_like,
)
from twicelook.vision.sharpness import measure_sharpness
from twicelook.vision.tones import highlight_level

_LENGTH = 384
_SPANNED = 0.5  # of a labelled box: the overlap below which a detection would not count as that product
_CLEAR_OUTLINE = 0.85  # the overlap of the cut-out with the finder's coarse mask


def make_reference(
    picture: Picture, id: str, sku: str, source: str, box: Corners | None, networks: Networks
) -> tuple[Reference | None, list[ReviewReason]]:
    """``box`` is the product's label in a larger picture. ``source`` is what the listing calls it."""
    doubts: list[ReviewReason] = []
    if box:
        if not (cut := _cut_labelled(picture.pixels, box, networks)):
            message = "Only a part of what is in the box could be cut out. Is the box tight?"
            return None, [ReviewReason(code="unclear_outline", message=message)]
        pixels, mask, to_scale = *cut, True
    else:
        pixels, (mask, to_scale) = picture.pixels, _cut(picture, doubts, networks)
    parts = components(fill_holes(mask), least=0.3)
    if not parts or area(parts[0]) < 100 or np.ptp(shrink(pixels, 64), axis=(0, 1)).max() < 8:
        return None, [ReviewReason(code="no_product", message="No product was found in it.")]
    if len(parts) > 1:
        doubts.append(
            ReviewReason(code="several_products", message="It shows several things. The largest was taken.")
        )
    made = reference_from(pixels, parts[0], id, sku, source, to_scale, networks.prints)
    return made, doubts + _faults(pixels, parts[0])


def reference_from(
    pixels: Pixels, mask: Mask, id: str, sku: str, source: str, to_scale: bool, encoder: PrintEncoder
) -> Reference:
    cutout = upright(pixels, mask, _LENGTH)
    cutout[cutout[..., 3] == 0] = 0
    size = float(np.sqrt(area(mask) / mask.size * pixels.shape[0] * pixels.shape[1])) if to_scale else None
    descriptor = describe_product(cutout, encoder, TURNS)
    return Reference(id, sku, source, size, descriptor, encode_png(cutout), reference_thumbnail(pixels))


def _cut(picture: Picture, doubts: list[ReviewReason], networks: Networks) -> tuple[Mask, bool]:
    """The mask, and whether its size may say something. A packshot is framed to fit, so its size does not."""
    small = reduced(picture.pixels)
    if picture.alpha is not None:
        return binary_mask(resize_like(picture.alpha, small), 200), False
    if min(small.shape[:2]) < 16:
        return np.zeros(small.shape[:2], np.uint8), False
    where = locate(small, networks)
    if where.white and where.product is not None and frame_contact(where.product) < 0.5:
        return where.product, False
    if where.product is None:
        return np.zeros(small.shape[:2], np.uint8), False
    if where.by == "key":
        return where.product, True
    cut = cut_by_networks(small, where.product, networks)
    if iou(where.product, cut.alpha) < _CLEAR_OUTLINE:
        doubts.append(
            ReviewReason(code="unclear_outline", message="Its outline is unclear. Use a plainer ground.")
        )
    return cut.alpha, True


def _cut_labelled(pixels: Pixels, box: Corners, networks: Networks) -> tuple[Pixels, Mask] | None:
    """A box holds one product, so pieces are joined. None if even then the cut-out is only a part of it."""
    size = np.array(pixels.shape[1::-1] * 2)
    inner = Window(*np.rint(box * size).astype(int).tolist())
    window = inner.grown(0.1 * inner.extent + 8, pixels.shape)
    crop = pixels[window.slices]
    within = (np.subtract(inner, window[:2] * 2) / (crop.shape[1::-1] * 2)).tolist()
    mask = outline_box(networks.segmenter.encode(crop), within, shrink(crop, 512))
    whole, *pieces = components(fill_holes(mask), least=0.3) or [mask]
    if pieces:
        whole = convex_hull(np.bitwise_or.reduce([whole, *pieces]))
    spanned = bounding_box(whole, crop.shape)
    return (crop, whole) if spanned.width * spanned.height >= _SPANNED * inner.width * inner.height else None


def _faults(pixels: Pixels, mask: Mask) -> list[ReviewReason]:
    extent, small = bounding_box(mask, pixels.shape).extent, reduced(pixels)
    faults = []
    if extent < LIMITS.reference_pixels:
        faults.append(ReviewReason(code="low_resolution", message=f"The product is only {extent} px long."))
    elif measure_sharpness(pixels, mask).blur > LIMITS.reference_blur:
        faults.append(ReviewReason(code="blur", message="It is blurred."))
    if highlight_level(small, resize_like(mask, small)) < LIMITS.reference_dark:
        faults.append(ReviewReason(code="too_dark", message="It is very dark."))
    if frame_contact(mask) > LIMITS.reference_frame_contact:
        faults.append(ReviewReason(code="cut_off", message="The product runs out of the picture."))
    return faults
