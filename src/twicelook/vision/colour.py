"""Colour spaces, and how far apart two colours look."""

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels

_SAME_HUE, _VISIBLE_TINT = 0.85, 12.0  # a cosine in the a-b plane, and a chroma
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])


def to_linear(levels: Floats) -> Floats:
    """sRGB levels from 0 to 255, as amounts of light from 0 to 1."""
    value = np.asarray(levels, np.float32) / 255
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def to_levels(light: Floats) -> Floats:
    """Amounts of light from 0 to 1, as sRGB levels from 0 to 255."""
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def to_lab(levels: Floats) -> Floats:
    """CIE Lab of sRGB levels, in the same shape. L* runs from 0 to 100, a* and b* from -108 to 99."""
    value = np.asarray(levels, np.float32) / 255
    return cv2.cvtColor(value.reshape(1, -1, 3), cv2.COLOR_RGB2Lab).reshape(value.shape)


def chroma(levels: Floats) -> Floats:
    """Each colour's distance from grey in Lab: from 0 to about 134, which is pure blue."""
    lab = to_lab(levels)
    return np.asarray(np.hypot(lab[..., 1], lab[..., 2]))


def delta_e(a: Floats, b: Floats) -> Floats:
    """CIE76 difference, colour by colour, from 0 to about 260. About 2 is just noticeable."""
    return np.asarray(np.sqrt(np.square(to_lab(a) - to_lab(b)) @ np.ones(3, np.float32)))


def scale_light(pixels: Pixels, gains: Floats) -> Pixels:
    """As if each channel had been given that many times the light."""
    table = to_levels(to_linear(np.arange(256))[:, None] * gains)
    return cv2.LUT(pixels, np.rint(table).astype(np.uint8)[None])


def darkest_channel(pixels: Pixels) -> Mask:
    """Each pixel's lowest level, from 0 to 255. It is high only for white."""
    red, green, blue = cv2.split(pixels)
    return cv2.min(cv2.min(red, green), blue)


def brightest_channel(pixels: Pixels) -> Mask:
    """Each pixel's highest level, from 0 to 255. It is low only for black."""
    red, green, blue = cv2.split(pixels)
    return cv2.max(cv2.max(red, green), blue)


def tinted_like(colours: Floats, ground: Floats) -> float:
    """The share of some colours, from 0 to 1, that have a ground's hue strongly enough to show on white.

    It is 0 for a ground that is nearly grey.
    """
    tints, tint = to_lab(colours)[..., 1:], to_lab(ground)[1:]
    strengths, strength = np.linalg.norm(tints, axis=-1), float(np.linalg.norm(tint))
    alike = tints @ tint > _SAME_HUE * strengths * strength
    return float(np.mean(alike & (strengths > _VISIBLE_TINT))) if strength > _VISIBLE_TINT else 0.0
