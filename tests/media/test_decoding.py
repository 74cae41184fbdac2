import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from twicelook.core.arrays import resize
from twicelook.core.errors import ImageError
from twicelook.media import decode_image, encode_jpeg, list_pictures, opening, read_header, read_image


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def refusal(data, **options):
    with pytest.raises(ImageError) as caught:
        decode_image(data, **options)
    return caught.value


def test_every_real_format_loads_at_the_size_its_header_gives(data):
    paths = sorted((data / "formats/images").iterdir())
    assert len(paths) >= 20
    for path in paths:
        pixels, header = read_image(path).pixels, read_header(path)
        assert (pixels.shape, pixels.dtype) == ((header.height, header.width, 3), np.uint8), path.name
        assert pixels.std() > 10, path.name


@pytest.mark.parametrize("orientation", range(2, 9))
def test_the_eight_orientations_of_one_picture_agree(data, orientation):
    upright, turned = (
        resize(read_image(data / f"formats/images/Landscape_{n}.jpg").pixels, 90, 60)
        for n in (1, orientation)
    )
    assert np.abs(upright.astype(int) - turned).mean() < 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_orientation_is_applied_once_in_every_container(kind, tmp_path):
    image = Image.new("RGB", (64, 32))
    image.paste("white", (0, 0, 32, 32))
    exif = Image.Exif()
    exif[274] = 6
    (tmp_path / "turned").write_bytes(saved(image, kind, exif=exif))
    pixels, header = read_image(tmp_path / "turned").pixels, read_header(tmp_path / "turned")
    assert pixels.shape[:2] == (header.height, header.width) == (64, 32)
    assert pixels[8, 16, 0] > 240 > 15 > pixels[56, 16, 0]


def test_display_p3_is_converted_and_not_just_relabelled(data):
    path = data / "formats/images/iphone_13_pro_max.HEIC"
    converted = read_image(path).pixels[::16, ::16]
    stored = np.asarray(Image.open(path).convert("RGB"))[::16, ::16]
    assert np.ptp(converted, axis=2).mean() > 1.1 * np.ptp(stored, axis=2).mean()


def test_transparency_is_laid_on_white():
    picture = decode_image(saved(Image.new("RGBA", (4, 4), (0, 0, 200, 128)), "PNG"))
    assert np.abs(picture.pixels[0, 0] - np.array([127, 127, 227])).max() <= 1
    assert picture.alpha[0, 0] == 128


def test_sixteen_bits_are_scaled_and_not_clipped():
    picture = decode_image(saved(Image.fromarray(np.full((4, 4), 32896, np.uint16)), "PNG"))
    assert picture.pixels[0, 0].tolist() == [128, 128, 128]


def test_cmyk_without_a_profile_keeps_its_hue():
    pixels = decode_image(saved(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG")).pixels
    assert pixels[0, 0, 0] > 240 and pixels[0, 0, 1:].max() < 15


def test_each_kind_of_bad_file_names_its_cause():
    whole = encode_jpeg(np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8))
    assert refusal(b"").code == "empty_file"
    assert refusal(b"sku,price\n").code == "not_an_image"
    assert refusal(whole[:20]).code == refusal(whole[: len(whole) // 2]).code == "damaged_file"


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    small = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    assert (
        refusal(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]).code == "too_large"
    )


@pytest.mark.parametrize("kind", ["JPEG", "HEIF"])
def test_a_phones_largest_photos_are_read_upright_at_half_size_where_that_is_allowed(kind, monkeypatch):
    """The limits are scaled down, Pillow's too, since a real one takes seconds to make."""
    pillow_heif.register_heif_opener()
    image, exif = Image.new("RGB", (320, 240)), Image.Exif()
    image.paste("white", (0, 0, 160, 240))
    exif[274] = 6
    image.info["exif"] = exif.tobytes()
    data, png = saved(image, kind, exif=exif.tobytes()), saved(image, "PNG")
    monkeypatch.setattr(opening, "MAX_PIXELS", 46_000)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 34_000)
    picture = decode_image(data, may_halve=True)
    assert picture.halved and picture.pixels.shape == (160, 120, 3)
    assert picture.pixels[20, 60, 0] > 240 > 15 > picture.pixels[140, 60, 0]
    assert refusal(data).code == refusal(png, may_halve=True).code == "too_large"
    monkeypatch.setattr(opening, "MAX_HALVED_PIXELS", 70_000)
    assert refusal(data, may_halve=True).code == "too_large"


def test_a_cameras_hif_is_listed_and_read(tmp_path):
    colours = np.full((64, 64, 3), (200, 60, 30), np.uint16) * 257
    heif = pillow_heif.from_bytes("RGB;16", (64, 64), colours.tobytes())
    heif.save(tmp_path / "DSC00001.HIF", chroma=422)
    (tmp_path / "empty.hif").touch()
    assert [path.name for path in list_pictures([tmp_path], [])] == ["DSC00001.HIF", "empty.hif"]
    assert np.abs(read_image(tmp_path / "DSC00001.HIF").pixels[9, 9] - np.array([200, 60, 30])).max() < 6


def with_preview(first, below, order="<", after_header=b""):
    """A TIFF whose first page is a sound 8 x 8 picture, and points to a larger one."""
    page = {256: 8, 257: 8, 258: 8, 259: 1, 262: 1, 273: 600, 277: 1, 278: 8, 279: 64}

    def directory(fields):
        entries = (struct.pack(f"{order}HHII", tag, 4, 1, fields[tag]) for tag in sorted(fields))
        return (struct.pack(f"{order}H", len(fields)) + b"".join(entries)).ljust(284, b"\0")

    header = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}I", 32) + after_header
    return (
        header.ljust(32, b"\0") + directory(page | {330: 316} | first) + directory(page | below) + bytes(64)
    )


RAW_FILES = {
    "dng": with_preview({254: 1, 50706: 0x0401}, {256: 64, 262: 34892}),
    "nef": with_preview({254: 1}, {256: 64, 259: 34713, 262: 32803}, ">"),
    "arw": with_preview({}, {256: 64, 259: 32767}),
    "pef": with_preview({262: 32803}, {}),
    "cr2": with_preview({}, {}, after_header=b"CR\2\0"),
    "other": with_preview({254: 1}, {256: 64}),
    "cr3": b"\0\0\0\x18ftypcrx " + bytes(64),
    "orf": b"IIRO\x08" + bytes(64),
    "rw2": b"IIU\0\x18" + bytes(64),
    "raf": b"FUJIFILMCCD-RAW 0201" + bytes(64),
}


@pytest.mark.parametrize("suffix", RAW_FILES)
def test_a_raw_file_is_named_and_its_preview_is_not_taken_for_the_photo(suffix, tmp_path):
    error = refusal(RAW_FILES[suffix])
    assert error.code == "unsupported_format" and "RAW" in error.message
    for name in (f"alone.{suffix}", f"pair.{suffix}", "pair.JPG"):
        (tmp_path / name).write_bytes(RAW_FILES[suffix])
    listed = list_pictures([tmp_path], warnings := [])
    assert [path.name for path in listed] == [f"alone.{suffix}", "pair.JPG"]
    assert f"pair.{suffix}" in warnings[0]


def test_a_tiff_with_a_preview_below_it_is_read():
    assert decode_image(with_preview({}, {254: 1, 256: 4})).pixels.shape == (8, 8, 3)


def test_too_many_bytes_are_refused_unread(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(opening.MAX_BYTES + 1)
    with pytest.raises(ImageError, match="limit is 100 MB"):
        read_image(tmp_path / "huge.jpg")


def test_heic_without_its_extra_names_the_extra(monkeypatch):
    monkeypatch.setattr(opening, "_heif_ready", lambda: False)
    assert "[heic]" in refusal(b"\0\0\0\x18ftypheic" + bytes(64)).message


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP"])
def test_a_corrupted_file_decodes_or_is_refused_but_never_crashes(kind):
    rng = np.random.default_rng(1)
    whole = saved(Image.fromarray(rng.integers(0, 255, (24, 24, 3), np.uint8)), kind)
    for _ in range(60):
        broken = bytearray(whole)
        broken[rng.integers(min(len(whole), 200))] = rng.integers(256)
        try:
            assert decode_image(bytes(broken)).pixels.shape[2] == 3
        except ImageError as error:
            assert error.message


@pytest.mark.parametrize(
    ("bits", "colour_type", "row", "key"),
    [
        (1, 0, b"\x80", b"\0\1"),
        (2, 0, b"\x40", b"\0\1"),
        (4, 0, b"\x30", b"\0\3"),
        (8, 0, b"\x30\0", b"\0\x30"),
        (16, 0, b"\x30\1\0\0", b"\x30\1"),
        (8, 2, b"\1\2\3\0\0\0", b"\0\1\0\2\0\3"),
        (16, 2, b"\1\2\3\4\5\6" + bytes(6), b"\1\2\3\4\5\6"),
        (8, 3, b"\0\1", b"\0"),
    ],
)
def test_a_colour_that_a_png_names_as_clear_is_laid_on_white(bits, colour_type, row, key):
    chunks = [b"IHDR" + struct.pack(">IIBB3x", 2, 1, bits, colour_type)]
    chunks += [b"PLTE" + bytes(6)] * (colour_type == 3)
    chunks += [b"tRNS" + key, b"IDAT" + zlib.compress(b"\0" + row), b"IEND"]
    body = b"".join((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    picture = decode_image(b"\x89PNG\r\n\x1a\n" + body)
    assert picture.alpha.tolist() == [[0, 255]] and picture.pixels.tolist() == [[[255] * 3, [0] * 3]]


def test_a_sound_file_of_a_kind_that_is_not_read_is_not_called_damaged():
    fields = {256: 4, 257: 4, 258: 8, 259: 1, 262: 5, 273: 134, 277: 5, 278: 4, 279: 80, 338: 2}
    directory = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in fields.items())
    cmyk_with_alpha = b"II*\0\x08\0\0\0\x0a\0" + directory + bytes(4 + 80)
    twelve_bits = saved(Image.new("L", (8, 8)), "JPEG").replace(b"\xff\xc0\0\x0b\x08", b"\xff\xc1\0\x0b\x0c")
    for data, kind in (
        (cmyk_with_alpha, "TIFF in CMYK with transparency"),
        (twelve_bits, "JPEG with 12 bits"),
    ):
        assert refusal(data).code == "unsupported_format" and kind in refusal(data).message
        assert refusal(data[:-9]).code == "damaged_file"
