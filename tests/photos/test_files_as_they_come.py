"""What a file says of itself: its own transparency, and a size that is read by half."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from twicelook.cutout.own_alpha import is_outline
from twicelook.media import decode_image, encode_jpeg, opening
from twicelook.photos.checker import PhotoChecker
from twicelook.vision.masks import bounding_box, iou, resize_like


def jug(shade=0, canvas=(1400, 1400), shadow=False):
    """White, with a dark lid, a label and a hole in its handle. As a PNG, and its outline."""
    picture = Image.new("RGBA", canvas)
    draw = ImageDraw.Draw(picture)
    if shadow:
        draw.ellipse((330, 1200, 1000, 1330), (0, 0, 0, 40))
    draw.ellipse((760, 450, 1080, 900), None, "white", 60)
    draw.rounded_rectangle((400, 230, 900, 1280), 90, "white")
    for step in range(shade):
        draw.line((899 - 4 * step, 330, 899 - 4 * step, 1180), (255 - shade + step,) * 3, 4)
    draw.rectangle((540, 120, 760, 230), (40, 40, 45))
    draw.rectangle((460, 560, 740, 800), (60, 130, 200))
    picture.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue(), np.asarray(picture)[..., 3]


def trimmed(alpha):
    return alpha[bounding_box(alpha).slices]


@pytest.mark.parametrize("options", [{}, {"shade": 20}, {"shadow": True}, {"canvas": (3600, 2600)}], ids=str)
def test_a_white_product_keeps_its_own_outline_on_a_transparent_ground(options):
    data, outline = jug(**options)
    result = PhotoChecker(style={"background": "transparent"}, download=False).check(data)
    assert result.verdict == "fixed" and not result.notes
    alpha = trimmed(decode_image(result.data).alpha)
    assert iou(alpha, resize_like(trimmed(outline), alpha)) > 0.99


def test_a_white_product_stays_white_on_a_colour():
    data, outline = jug()
    result = PhotoChecker(style={"background": "#204060"}, download=False).check(data)
    assert result.verdict == "fixed"
    assert np.count_nonzero(result.image.min(axis=2) > 250) > 0.75 * np.count_nonzero(outline)


@pytest.mark.parametrize("style", [None, {"size": 1200}])
def test_the_white_parts_count_towards_the_fill(style):
    result = PhotoChecker("amazon", style=style, download=False).check(jug(20, (1400, 2000))[0])
    assert result.verdict == "fixed" and result.record.measured["product_pixels"] == pytest.approx(
        1160, abs=4
    )
    assert 0.85 <= result.placed.height / len(result.image) < 0.92


def test_transparency_that_rounds_or_pads_a_photo_is_no_outline():
    rounded, padded = Image.new("L", (400, 400)), np.zeros((400, 400), np.uint8)
    ImageDraw.Draw(rounded).rounded_rectangle((0, 0, 399, 399), 20, 255)
    padded[50:350] = 255
    assert not any(map(is_outline, (np.asarray(rounded), padded, np.full((400, 400), 200, np.uint8))))
    assert is_outline(trimmed(jug()[1]))


def test_a_photo_that_was_read_at_half_size_is_saved_anew(packshot, monkeypatch):
    data = encode_jpeg(packshot().repeat(2, axis=0).repeat(2, axis=1))
    assert PhotoChecker().check(data).verdict == "pass"
    monkeypatch.setattr(opening, "MAX_PIXELS", 2_000_000)
    result = PhotoChecker().check(data)
    assert (result.verdict, [each.code for each in result.reasons]) == ("fixed", ["image_too_large"])
    assert decode_image(result.data).pixels.shape == (1200, 1200, 3)
