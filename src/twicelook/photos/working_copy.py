"""The copy of a photo that the tools work on: no more pixels than a market will show."""

from dataclasses import replace

from twicelook.core.arrays import Pixels, shrink
from twicelook.core.memo import Memo
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.markets import Market
from twicelook.photos.rules import Background, ProductPixels, Size
from twicelook.vision.masks import Window, crop_mask, resize_like

_EXTENT = 2300  # a larger product is scaled down to this; no market shows more, even zoomed
_LARGE = 9e6  # pixels


def scaled(pixels: Pixels, extent: int, market: Market, least: int = 0) -> Pixels:
    """``extent`` is the product's, in ``pixels``, and ``least`` is the extent that a style asks for."""
    longest, shortest = max(pixels.shape[:2]), min(pixels.shape[:2])
    wanted = max([_EXTENT, least, *(rule.min * 1.1 for rule in market.deciding(ProductPixels))])
    least_frame = max((rule.min / shortest for rule in market.deciding(Size)), default=0)
    return shrink(pixels, int(longest * max(wanted / extent, least_frame)) + 1)


def working_copy(
    photo: PhotoAnalysis, market: Market, least: int, memo: Memo
) -> tuple[PhotoAnalysis, Window]:
    """With the part of the original that it shows. A large ground that will be replaced is left behind.

    A photo that keeps its ground keeps its size too.
    """
    shape, where = photo.pixels.shape, photo.location
    window = Window(0, 0, shape[1], shape[0])
    if not market.deciding(Background):
        return photo, window
    if where.product is not None and shape[0] * shape[1] > _LARGE:
        window = photo.box.grown(0.3 * photo.box.extent, shape)
    pixels = scaled(photo.pixels[window.slices], photo.box.extent, market, least)
    if pixels.shape == shape:
        return photo, window
    size = pixels.shape[1], len(pixels)
    product = None if where.product is None else shrink(crop_mask(where.product, window, shape, size), 1200)
    hands = None if where.hands is None else shrink(crop_mask(where.hands, window, shape, size), 1200)
    cut = where.cut and where.cut.cropped(window, shape, size)
    alpha = None if where.alpha is None else resize_like(where.alpha[window.slices], pixels)
    return memo.get(
        ("working", photo, window, size),
        lambda: photo.after_edit(pixels, replace(where, product=product, hands=hands, cut=cut, alpha=alpha)),
    ), window
