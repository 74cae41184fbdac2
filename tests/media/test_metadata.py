import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image, IptcImagePlugin, PngImagePlugin

from twicelook.media import decode_image, source_type_xmp, without_location

SOURCE_TYPE = b"http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description exif:GPSLatitude="48,51.4N" '
    b'Iptc4xmpExt:DigitalSourceType="' + SOURCE_TYPE + b'"><photoshop:City>Lutetia</photoshop:City>'
    b"</rdf:Description></rdf:RDF></x:xmpmeta>"
)
PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 255, (32, 48, 3), np.uint8))


def tagged(kind, **options):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[271] = "Maker"
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, 24.0), 18: "Somewhere secret"}
    buffer = io.BytesIO()
    PICTURE.save(buffer, kind, exif=exif.tobytes(), **options)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_gps_goes_and_the_picture_and_other_tags_stay(kind):
    original = tagged(kind)
    cleaned = without_location(original)
    exif = Image.open(io.BytesIO(cleaned)).getexif()
    assert b"Somewhere secret" in original and b"Somewhere secret" not in cleaned
    assert 0x8825 not in exif and exif[271] == "Maker"
    assert np.array_equal(decode_image(cleaned).pixels, decode_image(original).pixels)


def test_places_go_from_xmp_and_the_source_type_stays():
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    for original in (tagged("JPEG", xmp=XMP), tagged("PNG", pnginfo=text)):
        xmp = decode_image(without_location(original)).xmp
        assert SOURCE_TYPE in xmp and b"Lutetia" not in xmp and b"48,51" not in xmp


def test_places_go_from_iptc_and_the_caption_stays():
    records = b"\x1c\x02\x5a\x00\x07Lutetia\x1c\x02\x78\x00\x05A mug"
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
    jpeg = tagged("JPEG")
    cleaned = without_location(jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + jpeg[2:])
    assert b"Lutetia" not in cleaned
    assert IptcImagePlugin.getiptcinfo(Image.open(io.BytesIO(cleaned)))[2, 120] == b"A mug"


def test_a_file_without_a_location_keeps_every_byte(data):
    for path in [*sorted((data / "photos/phone").iterdir())[::8], data / "formats/images/hopper.tif"]:
        assert without_location(path.read_bytes()) == path.read_bytes()


def test_real_files_decode_the_same_without_their_location(data):
    for name in ("arrow.heic", "sugarshack.mpo", "flower.webp", "pil123p.png", "xmp_test.jpg"):
        original = (data / "formats/images" / name).read_bytes()
        assert np.array_equal(decode_image(without_location(original)).pixels, decode_image(original).pixels)


@pytest.mark.parametrize(
    "form",
    [b'a:DigitalSourceType="%s"', b"<a:DigitalSourceType>%s<", b'<a:DigitalSourceType rdf:resource="%s"/>'],
)
def test_the_source_type_is_found_however_it_is_written(form):
    assert SOURCE_TYPE in source_type_xmp(form % SOURCE_TYPE)
    assert source_type_xmp(b"<a:Rating>5</a:Rating>") == b""
