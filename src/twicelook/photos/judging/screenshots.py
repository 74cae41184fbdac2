"""A phone's or tablet's bars in a screenshot: the clock and battery above, and the home bar or keys below.

They are too small for the lettering network, and a colour key takes them for parts of the product.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels
from twicelook.vision.colour import brightest_channel
from twicelook.vision.masks import Window, area, binary_mask, fill_holes

# Lengths are shares of the picture's shorter side.
_STRIP = 0.15  # how deep the bars lie
_GLYPH = 0.008, 0.055  # the height of a clock or an icon, from a tablet's to a small phone's
_WORD_GAP = 0.012
_THICKEST_BAR = 0.022
_CONTRAST, _GREYED, _FAINT = 60, 25, 20  # levels
_PAINTED = 0.9  # the share of a strip that has exactly its ground's colour
_CLUTTER = 0.02  # the share of the ground just above and below a bar that may be uneven
_PHONE = 1.7  # the least ratio of a phone's sides


class _Strip(NamedTuple):
    """One edge of the picture, turned to the top."""

    ink: Mask
    uneven: Mask
    words: list[Window]
    unit: int
    painted: bool
    """Whether it is as flat as an app's ground on a phone's screen, where slighter signs are enough."""


def has_system_bars(pixels: Pixels) -> bool:
    height, width = pixels.shape[:2]
    if min(height, width) < 200:
        return False
    phone = max(height, width) > _PHONE * min(height, width)
    upright = phone and height > width
    top, bottom = _strip(pixels, upright), _strip(pixels[::-1], upright)
    return (
        _is_status_bar(top, phone)
        or _has_clock_in_corner(top)
        or _is_home_bar(bottom)
        or (phone and _are_keys(bottom))
    )


def _strip(pixels: Pixels, upright_phone: bool) -> _Strip:
    """Ink is what stands out from its surroundings, so light and dark themes and a photo behind are alike."""
    unit = min(pixels.shape[:2])
    rows = np.ascontiguousarray(pixels[: round(_STRIP * unit)])
    ground = cv2.medianBlur(rows, 2 * round(_GLYPH[1] * unit) + 1)
    contrast = brightest_channel(cv2.absdiff(rows, ground))
    painted = upright_phone and bool(np.mean(contrast <= 1) > _PAINTED)
    ink = binary_mask(contrast, _GREYED if painted else _CONTRAST)
    joined = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((3, 2 * round(_WORD_GAP * unit) + 1), np.uint8))
    boxes = cv2.connectedComponentsWithStats(joined)[2][1:, :4].tolist()
    words = [Window(x, y, x + w, y + h) for x, y, w, h in boxes if y > 0 and y + h < len(rows)]
    return _Strip(ink, binary_mask(contrast, _FAINT), words, unit, painted)


def _is_status_bar(strip: _Strip, phone: bool) -> bool:
    """A clock on the left or in the middle, in line with icons in the right corner, and nothing else near."""
    width, words = strip.ink.shape[1], _glyph_high(strip)
    corner = [each for each in words if width - each.right < 0.15 * strip.unit and each.left > 0.5 * width]
    clocks = [
        each
        for each in words
        if each.width > 1.5 * each.height and (each.left < 0.25 * strip.unit or _centred(each, width))
    ]
    return any(
        _in_line(clock, icons)
        and _stands_clear(strip, clock)
        and _stands_clear(strip, icons)
        and (phone or any(_has_battery(strip.ink[each.slices]) for each in corner))
        for clock, icons in product(clocks, corner)
    )


def _has_clock_in_corner(strip: _Strip) -> bool:
    """Up to Android 8, the clock stands right of the icons, and the rest of the bar may be empty."""
    width = strip.ink.shape[1]
    words = [each for each in _glyph_high(strip) if each.left > 0.5 * width]
    return strip.painted and any(
        width - clock.right < 0.05 * strip.unit
        and clock.bottom < 0.07 * strip.unit
        and _stands_clear(strip, clock)
        and sum(each.width for each in words if _in_line(each, clock)) > 4 * clock.height
        for clock in words
    )


def _has_battery(ink: Mask) -> bool:
    """A box about twice as wide as high, full or hollow. No letter is."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(fill_holes(ink))
    return any(
        1.5 * h < w < 3 * h and filled > 0.75 * w * h and h > len(ink) / 2 for *_, w, h, filled in stats[1:]
    )


def _is_home_bar(strip: _Strip) -> bool:
    width = strip.ink.shape[1]
    return any(
        _centred(bar, width)
        and 0.15 * strip.unit < bar.width < 0.45 * width
        and bar.height <= _THICKEST_BAR * strip.unit
        and bar.bottom < 0.06 * strip.unit
        and area(strip.ink[bar.slices]) > 0.7 * bar.width * bar.height
        and _stands_clear(strip, bar)
        for bar in strip.words
    )


def _are_keys(strip: _Strip) -> bool:
    """Android's three: one in the middle, and one as far to either side."""
    width = strip.ink.shape[1]
    keys = [
        each for each in _glyph_high(strip) if each.width < 1.5 * each.height and _stands_clear(strip, each)
    ]
    return any(
        _centred(middle, width)
        and _centred(Window(left.left, 0, right.right, 0), width)
        and left.right < middle.left - 0.1 * width
        and _in_line(left, middle)
        and _in_line(right, middle)
        for left, middle, right in product(keys[:12], repeat=3)
    )


def _glyph_high(strip: _Strip) -> list[Window]:
    return [each for each in strip.words if _GLYPH[0] <= each.height / strip.unit <= _GLYPH[1]]


def _centred(box: Window, width: int) -> bool:
    return abs(box.left + box.right - width) < 0.03 * width


def _in_line(one: Window, other: Window) -> bool:
    low, high = sorted((one.height, other.height))
    return high <= 1.8 * low and abs(one.top + one.bottom - other.top - other.bottom) <= 0.7 * high


def _stands_clear(strip: _Strip, box: Window) -> bool:
    """Whether the ground above and below it is bare, as in a texture or a block of print it is not."""
    around = box.grown(max(4, 0.018 * strip.unit), strip.ink.shape)
    uneven = strip.uneven[around.slices].copy()
    uneven[max(0, box.top - around.top - 1) : box.bottom - around.top + 1] = 0
    return area(uneven) <= _CLUTTER * uneven.size
