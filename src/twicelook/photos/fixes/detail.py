"""Denoising and sharpening."""

import cv2
import numpy as np

from twicelook.core.arrays import Pixels, resize
from twicelook.photos.fixes.fix import Edit, Fix, FixRequest
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.records import Code
from twicelook.vision.masks import grow, resize_like
from twicelook.vision.sharpness import EXTENT, measure_sharpness

_WIDEST_RADIUS = 2.5  # at the sharpness scale; a wider mask only draws hard outlines round a blur


def _denoise(request: FixRequest) -> Edit:
    """Non-local means on the product. It is slow, so the rest gets an edge-keeping blur."""
    photo = request.photo
    sigma = photo.noise / photo.light.gain ** (1 / 2.2)
    luma, *colour = cv2.split(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2YCrCb))
    calm = cv2.bilateralFilter(luma, 7, 4 * sigma, 3)
    window = photo.box.grown(16, luma.shape).slices
    near = grow(resize_like(photo.subject, luma)[window], 8)
    cv2.copyTo(cv2.fastNlMeansDenoising(luma[window], None, 1.25 * sigma, 5, 7), near, calm[window])
    half = max(1, luma.shape[1] // 2), max(1, len(luma) // 2)
    colour = [
        resize_like(cv2.bilateralFilter(resize(plane, *half), 7, 3 * sigma, 3), luma) for plane in colour
    ]
    return Edit.of(cv2.cvtColor(cv2.merge([calm, *colour]), cv2.COLOR_YCrCb2RGB))


def _sharpen(request: FixRequest) -> Edit:
    photo = request.photo
    radius = min(photo.sharpness.blur, _WIDEST_RADIUS) * max(1, photo.box.extent / EXTENT)
    window = photo.box.grown(6 * radius, photo.pixels.shape).slices
    pixels = photo.pixels.copy()
    for amount in (0.8, 1.6, 2.4, 3.2):  # as little as will do
        pixels[window] = _unsharp(photo.pixels[window], radius, amount)
        if measure_sharpness(pixels, photo.subject).blur < 0.9 * LIMITS.blur:
            break
    return Edit.of(pixels)


def _unsharp(pixels: Pixels, radius: float, amount: float) -> Pixels:
    """No pixel goes beyond the lightest and darkest of its neighbours, so there is no halo."""
    calm = cv2.GaussianBlur(pixels, (0, 0), max(0.5, radius / 4))
    detail = cv2.subtract(calm, cv2.GaussianBlur(pixels, (0, 0), radius), dtype=cv2.CV_16S)
    boosted = cv2.addWeighted(pixels.astype(np.int16), 1, detail, amount, 0, dtype=cv2.CV_8U)
    return cv2.min(cv2.max(boosted, grow(pixels, -2 * radius)), grow(pixels, 2 * radius))


DENOISE = Fix("denoise", (Code.NOISE,), _denoise, LIMITS.colour_by_tone)
SHARPEN = Fix("sharpen", (Code.BLUR,), _sharpen, LIMITS.colour_by_edges)
