import io
import re
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin

from twicelook.core.errors import ImageError
from twicelook.media import Tags, decode_image, encode_jpeg, encode_png, strip_metadata, with_notices
from twicelook.media.colour_spaces import adobe_rgb_profile
from twicelook.media.containers import REWRITERS

pillow_heif.register_heif_opener()

SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
XMP = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description aux:SerialNumber="secret"
 Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPE}"><photoshop:City>secret & more</photoshop:City>
<dc:subject><rdf:Bag><rdf:li>secret</rdf:li><rdf:li>contains-synthetic-performer</rdf:li></rdf:Bag></dc:subject>
<dc:rights><rdf:Alt><rdf:li xml:lang="de">© Müller &amp; &lt;Co&gt;</rdf:li></rdf:Alt></dc:rights>
<dc:creator><rdf:Seq><rdf:li>secret</rdf:li></rdf:Seq></dc:creator></rdf:Description></rdf:RDF></x:xmpmeta>
""".encode()
NOTICE = "© Mug shop".encode()
KEPT = Tags(
    copyright=NOTICE, rights=(("de", "© Müller & <Co>"),), source_type=SOURCE_TYPE, synthetic_performer=True
)
NOISE = np.random.default_rng(0).integers(0, 255, (64, 96, 4), np.uint8)
PICTURE, CLEAR = Image.fromarray(NOISE[..., :3]), Image.fromarray(NOISE)
VIDEO = b"\0\0\0\x18ftypmp42secret video \xff\xd9 secret"


def saved(kind, image=PICTURE, **options):
    buffer = io.BytesIO()
    image.copy().save(buffer, kind, **options)
    return buffer.getvalue()


def tagged(kind, image=PICTURE, orientation=1, **options):
    exif = Image.Exif()
    exif.update(
        {274: orientation, 315: "secret artist", 33432: "?" * len(NOTICE), 0x8825: {18: "secret place"}}
    )
    exif[0x8769] = {0xA430: "secret owner", 0xA431: "secret serial", 0x927C: b"secret maker note"}
    if kind == "TIFF":
        exif[700] = XMP
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    text.add_text("Author", "secret")
    text.add(b"prIv", b"secret", after_idat=True)
    block = exif.tobytes()
    if kind in ("TIFF", "AVIF"):  # Pillow writes their EXIF anew, in ASCII
        data = saved(kind, image, exif=block, xmp=XMP, **options)
        return data.replace(b"?" * len(NOTICE), NOTICE)
    block = block.replace(b"?" * len(NOTICE), NOTICE)
    return saved(kind, image, exif=block, xmp=XMP, pnginfo=text, comment="secret", **options)


def with_segment(jpeg, marker, body, at=2):
    return jpeg[:at] + bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body + jpeg[at:]


def stripped(original, kind):
    """The delivered file, once it is known to hold the same picture and no secret."""
    data, name = strip_metadata(original)
    before, after = decode_image(original), decode_image(data)
    assert (
        name == after.format == (kind if kind in REWRITERS else "PNG") and b"secret" not in data + after.xmp
    )
    assert np.array_equal(after.pixels, before.pixels) and np.array_equal(after.alpha, before.alpha)
    assert strip_metadata(data)[0] == data
    return data


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_only_colour_orientation_copyright_and_disclosure_stay(kind):
    image = PICTURE if kind == "JPEG" else CLEAR
    original = tagged(kind, image, 6, icc_profile=adobe_rgb_profile())
    data = stripped(original + b"\0\0\0\x0empvdsecret", kind)
    assert decode_image(data).tags.notices() == KEPT and decode_image(data).pixels.shape == (96, 64, 3)
    opened = Image.open(io.BytesIO(data))
    assert opened.info["icc_profile"] == adobe_rgb_profile()
    assert opened.getexif()[33432].encode("latin-1") == NOTICE


@pytest.mark.parametrize("encode", [encode_jpeg, encode_png])
def test_a_file_that_we_encode_takes_the_notices_and_not_the_orientation(encode):
    tags = decode_image(tagged("JPEG", orientation=6)).tags
    assert decode_image(with_notices(encode(NOISE[..., :3]), tags)).tags == KEPT


def test_a_jpeg_loses_its_thumbnail_video_and_what_lies_between_its_scans():
    plain = saved("JPEG", progressive=True, restart_marker_rows=1)
    data = with_segment(plain, 0xFE, b"secret", at=plain.rindex(b"\xff\xda"))
    data = with_segment(data, 0xE0, b"JFXX\0\x10secret thumbnail", at=20)
    assert stripped(with_segment(data, 0xEB, b"secret", at=20) + VIDEO, "JPEG") == plain


def test_a_cmyk_jpeg_keeps_the_segment_that_says_how_it_is_coded():
    assert b"Adobe" in stripped(tagged("JPEG", PICTURE.convert("CMYK")), "JPEG")


@pytest.mark.parametrize(
    ("kind", "name"), [("MPO", "JPEG"), ("TIFF", "TIFF"), ("HEIF", "HEIF"), ("AVIF", "AVIF")]
)
def test_other_pictures_and_thumbnails_are_left_behind(kind, name):
    original = saved(kind, save_all=True, append_images=[PICTURE.rotate(180)], thumbnails=[32])
    data = stripped(original, name)
    opened = Image.open(io.BytesIO(data))
    assert getattr(opened, "n_frames", 1) == 1 and b"thmb" not in data
    assert name != "JPEG" or len(data) < 0.7 * len(original)


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_an_animation_keeps_its_frames(kind):
    original = tagged(kind, save_all=True, append_images=[PICTURE.rotate(180)], loop=0)
    assert decode_image(stripped(original, kind)).frames == 2


def test_a_gif_keeps_the_notices_in_its_xmp():
    xmp = b"\x21\xff\x0bXMP DataXMP" + XMP + b"\1" + bytes(range(255, -1, -1)) + b"\0"
    tags = decode_image(stripped(saved("GIF", comment="secret")[:-1] + xmp + b";" + VIDEO, "GIF")).tags
    assert (tags.rights, tags.source_type, tags.synthetic_performer) == (KEPT.rights, SOURCE_TYPE, True)


@pytest.mark.parametrize("mode", ["RGB", "P", "1"])
def test_a_bmp_loses_what_follows_its_pixels(mode):
    assert stripped(saved("BMP", PICTURE.convert(mode)) + VIDEO, "BMP").endswith(b"IEND\xaeB`\x82")


@pytest.mark.parametrize("mode", ["I;16", "LA", "CMYK", "F"])
def test_a_tiff_keeps_its_pixels_whatever_its_channels(mode):
    data = stripped(
        saved("TIFF", CLEAR.convert("L" if mode == "I;16" else "RGBA").convert(mode), artist="secret"), "TIFF"
    )
    assert Image.open(io.BytesIO(data)).mode == (mode if mode in ("I;16", "LA") else "RGB")


def test_a_bmp_loses_the_path_of_a_linked_profile():
    plain, path = saved("BMP"), b"C:\\Users\\secret\\screen.icc\0"
    more = struct.pack("<16x4s52xII4x", b"KNIL", 124 + len(plain) - 54, len(path))
    data = plain[:10] + struct.pack("<II", 138, 124) + plain[18:54] + more + plain[54:] + path
    assert b"KNIL" not in stripped(data, "BMP")


@pytest.mark.parametrize(
    "options",
    [{"compression": "tiff_lzw", "strip_size": 2000}, {"compression": "jpeg"}, {"big_tiff": True}],
)
def test_a_tiff_keeps_its_notice_however_it_is_coded(options):
    original = saved("TIFF", artist="secret", copyright="Mug shop", **options)
    assert decode_image(stripped(original, "TIFF")).tags.copyright == b"Mug shop"


def test_of_iptc_only_the_copyright_notice_and_the_disclosure_stay():
    values = {90: b"secret city", 80: b"secret artist", 116: b"Mug shop", 25: b"contains-synthetic-performer"}
    records = b"".join(bytes([0x1C, 2, number, 0, len(value)]) + value for number, value in values.items())
    block = b"Photoshop 3.0\x008BIM\4\4\0\0" + len(records).to_bytes(4) + records
    tiff = saved("TIFF", tiffinfo={33723: (padded := records + bytes(-len(records) % 4))})
    entry = re.search(rb"\xbb\x83.\0....", tiff, re.DOTALL)[0]
    as_photoshop_does = tiff.replace(entry, struct.pack("<HHI", 33723, 4, len(padded) // 4))
    for original in (with_segment(saved("JPEG"), 0xED, block), tiff, as_photoshop_does):
        data = stripped(original, decode_image(original).format)
        tags, opened = decode_image(data).tags, Image.open(io.BytesIO(data))
        assert tags.copyright == b"Mug shop" and tags.synthetic_performer
        assert opened.format == "PNG" or IptcImagePlugin.getiptcinfo(opened)[2, 116] == b"Mug shop"


def test_notices_are_found_in_the_text_that_follows_a_pngs_pixels():
    plain, text = saved("PNG"), b""
    for body in (b"Copyright\0\xa9 Mug shop", b"Raw profile type xmp\0\nxmp\n9\n" + XMP[:230].hex().encode()):
        text += len(body).to_bytes(4) + b"tEXt" + body + zlib.crc32(b"tEXt" + body).to_bytes(4)
    tags = decode_image(stripped(plain[:-12] + text + plain[-12:], "PNG")).tags
    assert tags == Tags(rights=(("x-default", "© Mug shop"),), source_type=SOURCE_TYPE)


@pytest.mark.parametrize(
    "form",
    ['a:DigitalSourceType="%s"', "<a:DigitalSourceType>%s<", '<a:DigitalSourceType rdf:resource="%s"/>'],
)
def test_the_source_type_is_found_however_it_is_written(form):
    assert decode_image(saved("JPEG", xmp=(form % SOURCE_TYPE).encode())).tags == Tags(
        source_type=SOURCE_TYPE
    )


def test_what_content_credentials_disclose_moves_to_xmp():
    claim = b"JP secret \x71digitalSourceType\x78\x46" + SOURCE_TYPE.encode() + b"fsecret"
    assert SOURCE_TYPE.encode() + b"<" in stripped(with_segment(saved("JPEG"), 0xEB, claim), "JPEG")


def claiming(*terms):
    """As CBOR spells the actions of a manifest."""
    values = [SOURCE_TYPE.replace("trainedAlgorithmicMedia", term).encode() for term in terms]
    return b"".join(b"\x71digitalSourceType\x78" + bytes([len(each)]) + each + b"fsecret" for each in values)


@pytest.mark.parametrize("in_xmp", [None, "digitalCapture"])
@pytest.mark.parametrize(
    "term", ["compositeSynthetic", "algorithmicMedia", "compositeWithTrainedAlgorithmicMedia"]
)
def test_a_signed_word_of_ai_outweighs_a_cameras_word(term, in_xmp):
    xmp = Tags(source_type=SOURCE_TYPE.replace("trainedAlgorithmicMedia", in_xmp)).xmp() if in_xmp else b""
    claim, text = claiming("digitalCapture", term), PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    text.add(b"caBX", claim)
    cut, header = claim.index(term.encode()) + 5, b"JP" + bytes(14)
    jpeg = saved("JPEG", xmp=xmp)
    in_two_parts = with_segment(with_segment(jpeg, 0xEB, header + claim[cut:]), 0xEB, header + claim[:cut])
    for data in (with_segment(jpeg, 0xEB, claim), in_two_parts, saved("PNG", pnginfo=text)):
        assert decode_image(strip_metadata(data)[0]).tags.source_type.endswith(f"sourcetype/{term}")


def test_a_signed_photo_that_no_ai_touched_gets_no_disclosure():
    signed = with_segment(saved("JPEG"), 0xEB, claiming("digitalCapture", "algorithmicallyEnhanced"))
    assert decode_image(signed).tags.source_type == ""


def test_a_jpeg_that_is_adobe_rgb_by_exif_alone_gains_the_profile():
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 65535, 0xA005: {1: "R03"}}
    data = stripped(saved("JPEG", exif=exif), "JPEG")
    profile = ImageCms.ImageCmsProfile(io.BytesIO(Image.open(io.BytesIO(data)).info["icc_profile"]))
    assert "Adobe RGB" in ImageCms.getProfileDescription(profile) and decode_image(data).tags.adobe_rgb


def test_a_rewrite_that_changes_the_picture_gives_way_to_a_png(monkeypatch):
    monkeypatch.setitem(REWRITERS, "WEBP", lambda *_: saved("WEBP", PICTURE.rotate(180)))
    data, name = strip_metadata(tagged("WEBP", lossless=True))
    picture = decode_image(data)
    assert (name, picture.tags) == ("PNG", KEPT) and np.array_equal(picture.pixels, NOISE[..., :3])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF"])
def test_a_corrupted_file_that_still_decodes_is_delivered_with_the_same_pixels(kind):
    rng, whole = np.random.default_rng(1), tagged(kind, PICTURE.crop((0, 0, 16, 16)))
    for _ in range(60):
        broken = bytearray(whole)
        broken[rng.integers(min(len(whole), 600))] = rng.integers(256)
        try:
            before = decode_image(bytes(broken))
        except ImageError:
            continue
        assert np.array_equal(decode_image(strip_metadata(bytes(broken))[0]).pixels, before.pixels)


def test_real_files_keep_their_pixels_and_lose_their_camera_and_place(data):
    for name in (
        "arrow.heic",
        "sugarshack.mpo",
        "flower.webp",
        "pil123p.png",
        "transparency.avif",
        "hopper.tif",
    ):
        original = (data / "formats/images" / name).read_bytes()
        picture = decode_image(original)
        ready, kind = strip_metadata(original, picture)
        assert kind in (picture.format, "PNG") and np.array_equal(decode_image(ready).pixels, picture.pixels)
        assert not Image.open(io.BytesIO(ready)).getexif().keys() & {271, 272, 306, 0x8825}
