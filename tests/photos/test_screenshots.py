from functools import lru_cache

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from twicelook.core.arrays import reduced
from twicelook.demo.photos import bottle, stand, table
from twicelook.media import decode_image, encode_jpeg, encode_png
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.judging.screenshots import has_system_bars

# The screen, and in shares of its width: the status bar's line, the clock's place and its letters' size.
SCREENS = {
    "iphone": ((1179, 2556), 0.075, 0.19, 0.044),
    "iphone with a button": ((750, 1334), 0.027, 0.5, 0.033),
    "android": ((1080, 2400), 0.045, 0.1, 0.036),
    "android with keys": ((720, 1600), 0.035, 0.09, 0.034),
    "ipad": ((1640, 2360), 0.016, 0.06, 0.016),
}
THEMES = {
    "light": (255, "black"),
    "dark": (0, "white"),
    "grey": (242, (95, 99, 104)),
    "photo": (None, "white"),
}


@lru_cache(maxsize=1)
def bare(size, ground):
    screen = Image.new("RGB", size, (ground or 0,) * 3)
    if ground is None:
        screen = Image.fromarray(table()).resize(size, Image.Resampling.BILINEAR)
    product = Image.fromarray(bottle((32, 104, 160), "SEA SALT"))
    product.thumbnail((size[0], 0.45 * size[1]))
    screen.paste(product, ((size[0] - product.width) // 2, size[1] // 5), product)
    return screen


def screenshot(name, theme, parts=("status", "home")):
    ((width, height), line, clock, size), (ground, ink) = SCREENS[name], THEMES[theme]
    screen = bare((width, height), ground).copy()
    draw, y, size, middle = ImageDraw.Draw(screen), line * width, size * width, width / 2
    if "status" in parts:
        draw.text((clock * width, y), "10:41", ink, ImageFont.load_default(size), "mm")
        right, half = width - 1.5 * size, 0.38 * size
        if name.startswith("android"):
            draw.rectangle((right - 0.5 * size, y - 0.45 * size, right, y + 0.45 * size), ink)
        else:
            draw.rounded_rectangle((right - 1.5 * size, y - half, right, y + half), 0.2 * size, None, ink, 3)
        for bar in range(4):
            x = right - 3.2 * size + 0.3 * size * bar
            draw.rectangle((x, y + half - 0.18 * size * (bar + 1), x + 0.18 * size, y + half), ink)
    if "home" in parts and "keys" in name:
        for x, corners in ((0.25 * width, 3), (middle, 20), (0.75 * width, 4)):
            draw.regular_polygon((x, height - 0.06 * width, 0.02 * width), corners, 0, None, ink, 3)
    elif "home" in parts and "button" not in name:
        bar = middle - 0.16 * width, height - 0.75 * size, middle + 0.16 * width, height - 0.45 * size
        draw.rounded_rectangle(bar, size, ink)
    return np.asarray(screen)


def seen(pixels):
    return has_system_bars(decode_image(encode_jpeg(reduced(pixels), 85)).pixels)


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("name", SCREENS)
def test_a_screens_bars_are_seen_one_by_one_and_the_bare_picture_has_none(name, theme):
    assert seen(screenshot(name, theme, ["status"])) and not seen(screenshot(name, theme, []))
    assert seen(screenshot(name, theme, ["home"])) or "button" in name


def test_a_status_bar_that_a_crop_has_left_is_seen():
    assert seen(screenshot("iphone", "light")[:1400])


@pytest.mark.parametrize(("name", "theme"), [("iphone", "light"), ("android with keys", "dark")])
def test_a_screenshot_goes_to_a_person(models, name, theme):
    result = PhotoChecker("amazon").check(encode_png(screenshot(name, theme)))
    assert result.verdict == "review"
    assert any(each.code == "overlay" and "phone's screen" in each.message for each in result.reasons)


def test_small_parts_beside_a_product_are_no_bars():
    pixels = stand(np.full((1600, 900, 3), 255, np.uint8), bottle((32, 104, 160), "SEA SALT"))
    for x in (150, 440, 730):
        pixels[1380:1410, x : x + 30] = pixels[60:90, x : x + 30] = 40
    assert not has_system_bars(reduced(pixels))


def test_greyed_bars_and_an_older_androids_clock_are_seen():
    assert seen(255 - (255 - screenshot("iphone", "light")) // 6)
    draw = ImageDraw.Draw(screen := bare((1080, 1920), 255).copy())
    draw.text((1060, 36), "12:30", "grey", ImageFont.load_default(40), "rm")
    draw.rectangle((890, 20, 912, 54), "grey")
    draw.polygon([(830, 54), (866, 54), (866, 20)], "grey")
    assert seen(np.asarray(screen))
