"""Replacing the coarse location of a product with a cut-out, before the photo is judged."""

from dataclasses import replace

from twicelook.core.arrays import Mask, Pixels
from twicelook.core.errors import ModelsUnavailableError
from twicelook.core.memo import Memo
from twicelook.core.timers import stage
from twicelook.cutout.location import ProductLocation
from twicelook.cutout.methods import cut_by_networks, cut_by_person
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.markets import Market
from twicelook.photos.rules import Background, ProductPixels, Whole
from twicelook.photos.working_copy import scaled
from twicelook.vision.masks import binary_mask, bounding_box, frame_contact, iou, resize_like

_NEAR_SIZE = 0.93, 1.07  # of the market's least product size
_NEAR_FRAME = 4  # cells of the finder's map
_CLEARLY_CUT_OFF = 0.3  # contact with the frame
_SAME_THING = 0.8  # the overlap of a cut-out with the finder's mask


def with_close_look(photo: PhotoAnalysis, market: Market, memo: Memo) -> PhotoAnalysis:
    """The finder's mask is coarse. Where a verdict hangs on it, the product is cut out to see."""
    where, rough = photo.location, photo.location.product
    if where.by != "finder" or rough is None:
        return photo
    extent, (low, high) = photo.box.extent, _NEAR_SIZE
    near_limit = any(low < extent / rule.min < high for rule in market.deciding(ProductPixels))
    near_frame = frame_contact(rough, depth=_NEAR_FRAME) > 0 and frame_contact(rough) < _CLEARLY_CUT_OFF
    whole, cut_out = bool(market.deciding(Whole)), bool(market.deciding(Background))
    room = where.subject is not None and where.subject.kind == "scene"
    held = where.hands is not None
    if not (near_limit or (whole and (near_frame or held)) or (cut_out and (room or held))):
        return photo
    pixels = scaled(photo.pixels, extent, market)
    return memo.get(("close look", photo, pixels.shape), lambda: _looked_at(photo, pixels))


@stage("cut out")
def _looked_at(photo: PhotoAnalysis, pixels: Pixels) -> PhotoAnalysis:
    where, rough = photo.location, photo.subject
    try:
        cut = photo.with_weights(lambda: cut_by_networks(pixels, rough, photo.networks, where.hands))
    except ModelsUnavailableError as error:
        return replace(photo, location=replace(where, missing_models=str(error)))
    if iou(rough, cut.alpha) <= _SAME_THING:
        return replace(photo, location=replace(where, cut=cut))
    hands = None if where.hands is None else where.hands & ~binary_mask(resize_like(cut.alpha, where.hands))
    return replace(photo, location=replace(where, product=cut.alpha, cut=cut, hands=hands))


def with_outline(photo: PhotoAnalysis, outline: Mask, market: Market) -> PhotoAnalysis:
    """``outline`` is the product as a person has marked it."""
    pixels = scaled(photo.pixels, bounding_box(outline, photo.pixels.shape).extent, market)
    cut, where = cut_by_person(pixels, outline, photo.networks), photo.location
    return replace(photo, location=ProductLocation(cut.alpha, "finder", where.key, where.white, cut))
