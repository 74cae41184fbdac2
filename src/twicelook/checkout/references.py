"""One picture to one reference: cut out by the photo job's own code, and checked."""

import hashlib

import numpy as np

from twicelook.checkout.catalog import Reference
from twicelook.checkout.labelled import Corners
from twicelook.checkout.overlap import shot_of
from twicelook.checkout.records import Doubt
from twicelook.checkout.sources import Source
from twicelook.datasets.identity import sku_key
from twicelook.errors import ImageError
from twicelook.media import Mask, Picture, Pixels, decode_image, encode_png, glance, read_bytes, shrink
from twicelook.vision.cutting import cut_by_networks
from twicelook.vision.ground import brightest_channel
from twicelook.vision.locating import locate
from twicelook.vision.looks import Look, look_of, upright
from twicelook.vision.masks import Window, above, area, bounds, filled, frame_contact, like, pieces
from twicelook.vision.segmenter import Segmenter, outline_box
from twicelook.vision.sharpness import measure_sharpness

_LENGTH = 384


def reference_id(source: Source) -> str:
    """The same for the same picture of the same SKU, wherever the file lies."""
    what = f"{sku_key(source.sku)}\0{source.box}\0".encode()
    return hashlib.sha256(what + read_bytes(source.path)).hexdigest()[:24]


def make_reference(source: Source) -> tuple[Reference | None, list[Doubt]]:
    try:
        picture = decode_image(read_bytes(source.path))
    except ImageError as error:
        return None, [Doubt.of(error)]
    doubts: list[Doubt] = []
    if source.box:
        pixels, mask, to_scale = *_cut_labelled(picture.pixels, source.box), True
    else:
        pixels, (mask, to_scale) = picture.pixels, _cut(picture, doubts)
    parts = pieces(filled(mask), least=0.3)
    if not parts or area(parts[0]) < 100 or np.ptp(shrink(pixels, 64), axis=(0, 1)).max() < 8:
        return None, [Doubt(code="no_product", message="No product was found in it.")]
    if len(parts) > 1:
        doubts.append(
            Doubt(code="several_products", message="It shows several things. The largest was taken.")
        )
    mask = parts[0]
    cutout = upright(pixels, mask, _LENGTH)
    cutout[cutout[..., 3] == 0] = 0
    size = float(np.sqrt(area(mask) / mask.size * pixels.shape[0] * pixels.shape[1])) if to_scale else None
    look: Look = look_of(cutout)
    made = Reference(
        reference_id(source), source.sku, source.name, size, look, encode_png(cutout), shot_of(pixels)
    )
    return made, doubts + _faults(pixels, mask)


def _cut(picture: Picture, doubts: list[Doubt]) -> tuple[Mask, bool]:
    """The mask, and whether its size may say something. A packshot is framed to fit, so its size does not."""
    small = glance(picture.pixels)
    if picture.alpha is not None:
        return above(like(picture.alpha, small), 200), False
    if min(small.shape[:2]) < 16:
        return np.zeros(small.shape[:2], np.uint8), False
    where = locate(small)
    if where.white and where.product is not None and frame_contact(where.product) < 0.5:
        return where.product, False
    if where.product is None:
        return np.zeros(small.shape[:2], np.uint8), False
    if where.by == "key":
        return where.product, True
    cut = cut_by_networks(small, where.product)
    if cut.agreement.overlap < 0.9:
        doubts.append(Doubt(code="unclear_outline", message="Its outline is unclear. Use a plainer ground."))
    return cut.alpha, True


def _cut_labelled(pixels: Pixels, box: Corners) -> tuple[Pixels, Mask]:
    size = np.array(pixels.shape[1::-1] * 2)
    inner = Window(*np.rint(box * size).astype(int).tolist())
    window = inner.grown(0.1 * inner.extent + 8, pixels.shape)
    crop = pixels[window.slices]
    within = (np.subtract(inner, window[:2] * 2) / (crop.shape[1::-1] * 2)).tolist()
    return crop, outline_box(Segmenter(crop), within, shrink(crop, 512))


def _faults(pixels: Pixels, mask: Mask) -> list[Doubt]:
    extent, small = bounds(mask, pixels.shape).extent, glance(pixels)
    faults = []
    if extent < 100:
        faults.append(Doubt(code="low_resolution", message=f"The product is only {extent} px long."))
    elif measure_sharpness(pixels, mask).blur > 3.5:
        faults.append(Doubt(code="blur", message="It is blurred."))
    if np.percentile(brightest_channel(small)[like(mask, small) > 127], 98) < 60:
        faults.append(Doubt(code="too_dark", message="It is very dark."))
    if frame_contact(mask) > 0.45:
        faults.append(Doubt(code="cut_off", message="The product runs out of the picture."))
    return faults
