import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from twicelook.demo.photos import table
from twicelook.media import decode_image, encode_jpeg
from twicelook.models.networks import Networks
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.judging.overlays import find_overlays

FONT = ImageFont.load_default


def badge(draw):
    draw.ellipse((930, 50, 1150, 250), (210, 20, 20, 255))
    draw.text((1040, 150), "SALE", "white", FONT(64), "mm")


OVERLAYS = {
    "border": ("a border", lambda draw: draw.rectangle((0, 0, 1199, 1199), None, (220, 30, 30, 255), 18)),
    "inset frame": ("a border", lambda draw: draw.rectangle((20, 20, 1179, 1179), None, "black", 8)),
    "caption": ("text", lambda draw: draw.text((40, 1110), "FREE SHIPPING", (20, 60, 200, 255), FONT(52))),
    "watermark": (
        "text",
        lambda draw: draw.text((600, 560), "www.myshop.example", (90, 90, 90, 130), FONT(110), "mm"),
    ),
    "badge": ("a badge", badge),
}


def overlaid(pixels, name):
    layer = Image.new("RGBA", (1200, 1200))
    OVERLAYS[name][1](ImageDraw.Draw(layer))
    return encode_jpeg(
        np.asarray(Image.alpha_composite(Image.fromarray(pixels).convert("RGBA"), layer))[..., :3]
    )


@pytest.mark.parametrize("name", OVERLAYS)
@pytest.mark.parametrize("on_table", [False, True])
def test_what_was_added_is_named_and_goes_to_a_person(packshot, models, name, on_table):
    pixels = packshot(ground=table() if on_table else 255, height=900)
    result = PhotoChecker("ebay").check(overlaid(pixels, name)).record
    assert result.verdict == "review"
    assert any(reason.code == "overlay" and OVERLAYS[name][0] in reason.message for reason in result.reasons)


def test_a_badge_is_seen_even_if_the_finder_takes_it_for_product(packshot):
    pixels = decode_image(overlaid(packshot(ground=table(), height=900), "badge")).pixels
    product = Image.new("L", (1200, 1200))
    ImageDraw.Draw(product).rectangle((400, 150, 800, 1050), 255)
    ImageDraw.Draw(product).ellipse((930, 50, 1150, 250), 255)
    found = find_overlays(pixels, np.asarray(product), False, Networks.default().text)
    assert found == [("a badge", True)]


def test_print_on_real_packaging_is_not_an_overlay(data):
    paths = [*(data / "photos/clean").glob("books*"), *(data / "photos/transparent").glob("*paints*")]
    results = [PhotoChecker("ebay").check(path.read_bytes()).record for path in paths]
    assert {result.verdict for result in results} == {"pass"}
