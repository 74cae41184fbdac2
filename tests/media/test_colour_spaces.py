"""One orange, stored in each colour space by matrices that do not come from the code under test."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from twicelook.core.errors import ImageError
from twicelook.media import decode_image, strip_metadata
from twicelook.media.colour_spaces import adobe_rgb_profile

pillow_heif.register_heif_opener()

ORANGE = np.array([220, 90, 40])
LIGHT = ((ORANGE / 255 + 0.055) / 1.055) ** 2.4
P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]) @ LIGHT
BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]) @ LIGHT
ADOBE = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]) @ LIGHT


def srgb_curve(light):
    return 1.055 * light ** (1 / 2.4) - 0.055


def saved(signal, kind, chunks=(), **options):
    buffer, text = io.BytesIO(), PngImagePlugin.PngInfo()
    for chunk in chunks:
        text.add(*chunk)
    image = Image.new("RGB", (64, 64), tuple(round(255 * value) for value in signal))
    image.save(buffer, kind, quality=100, pnginfo=text, **options)
    return buffer.getvalue()


def numbered(signal, kind, primaries, transfer):
    data = saved(signal, kind, [(b"cICP", bytes([primaries, transfer, 0, 1]))])
    if kind == "PNG":
        return data
    at = data.index(b"nclx") + 4
    return data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :]


def assert_orange(data):
    for file in (data, strip_metadata(data)[0]):
        assert np.abs(decode_image(file).pixels[32, 32] - ORANGE).max() <= 4


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(
    ("primaries", "transfer", "signal"),
    [
        (1, 13, ORANGE / 255),
        (1, 1, ORANGE / 255),
        (2, 2, ORANGE / 255),
        (12, 13, srgb_curve(P3)),
        (9, 4, BT2020 ** (1 / 2.2)),
        (1, 5, LIGHT ** (1 / 2.8)),
        (1, 8, LIGHT),
    ],
)
def test_a_colour_space_stated_by_numbers_is_converted(kind, primaries, transfer, signal):
    assert_orange(numbered(signal, kind, primaries, transfer))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(("transfer", "name"), [(16, "PQ"), (18, "HLG")])
def test_hdr_is_refused_by_name(kind, transfer, name):
    with pytest.raises(ImageError, match=rf"HDR \({name}\)") as caught:
        decode_image(numbered([0.5] * 3, kind, 9, transfer))
    assert caught.value.code == "unsupported_format"


def test_hdr_that_is_ready_already_can_still_be_stripped():
    data, name = strip_metadata(numbered([0.5] * 3, "AVIF", 9, 16) + b"\0\0\0\x0efreesecret")
    assert name == "PNG" and b"cICP\x09\x10" in data and b"secret" not in data


def test_hdr_is_recognised_by_its_profile_too():
    profile = adobe_rgb_profile().replace(b"cprt", b"cicp")
    profile = profile.replace(b"text\0\0\0\0No c", b"cicp\0\0\0\0\x09\x10\0\1")
    with pytest.raises(ImageError, match="HDR"):
        decode_image(saved([0.5] * 3, "JPEG", icc_profile=profile))


def camera_exif(space, index):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: space} | ({0xA005: {1: index}} if index else {})
    return exif.tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(("space", "index"), [(65535, "R03"), (2, None)])
def test_adobe_rgb_stated_in_exif_alone_is_converted(kind, space, index):
    assert_orange(saved(ADOBE ** (256 / 563), kind, exif=camera_exif(space, index), lossless=True))


@pytest.mark.parametrize(("space", "index"), [(1, "R98"), (1, "R03"), (65535, None), (65535, "R98")])
def test_other_exif_leaves_the_colours_alone(space, index):
    assert_orange(saved(ORANGE / 255, "JPEG", exif=camera_exif(space, index)))


def test_a_pngs_gamma_and_chromaticities_count_unless_it_says_srgb():
    gamma = b"gAMA", (45455).to_bytes(4)
    adobe = b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
    assert_orange(saved(LIGHT ** (1 / 1.8), "PNG", [(b"gAMA", (55556).to_bytes(4))]))
    assert_orange(saved(srgb_curve(ADOBE), "PNG", [gamma, adobe]))
    assert_orange(saved(ORANGE / 255, "PNG", [(b"sRGB", b"\0"), adobe]))
    assert (decode_image(saved(ORANGE / 255, "PNG", [gamma])).pixels == ORANGE).all()
