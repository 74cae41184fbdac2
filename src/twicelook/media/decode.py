"""Any supported picture to upright sRGB, with transparency laid on white."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from twicelook.core.arrays import Mask, Pixels
from twicelook.core.errors import ImageError
from twicelook.media.colour_spaces import (
    HDR_TRANSFERS,
    UNSPECIFIED,
    adobe_rgb_profile,
    code_point_profile,
    gamma_profile,
    profile_transfer,
)
from twicelook.media.containers import LAYOUT_ERRORS, heif, png
from twicelook.media.opening import (
    check_length,
    format_of,
    identified,
    is_oversize,
    opened,
    read_bytes,
    refuse_oversize,
)
from twicelook.media.tags import Tags, read_tags

IMAGE_SUFFIXES = frozenset(
    f".{name}"
    for name in "avif bmp gif heic heif hif jfif jpe jpeg jpg mpo png tif tiff webp".split()  # noqa: SIM905
)
_CODE_POINTS = {"PNG": png.code_points, "HEIF": heif.code_points, "AVIF": heif.code_points}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Header:
    """The upright size, and the EXIF orientation (1 to 8) that the pixels are stored in."""

    width: int
    height: int
    orientation: int


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    alpha: Mask | None
    """The file's own transparency, if it has any."""
    format: str
    """JPEG, PNG, WEBP, TIFF, AVIF, HEIF, GIF or BMP, whatever the file is called."""
    mode: str
    """Pillow's name for the stored channels, such as RGB or CMYK; ends in ``;16`` for 16 bits."""
    frames: int
    orientation: int
    xmp: bytes
    tags: Tags
    """The metadata that a delivered file keeps."""
    halved: bool = False
    """Whether the pixels have half the file's width and height."""


def read_image(path: Path, may_halve: bool = False) -> Picture:
    return decode_image(read_bytes(path), may_halve)


def read_header(path: Path) -> Header:
    with opened(path) as file, identified(file) as image:
        # Pillow reports a TIFF's size upright already.
        turned = _orientation(image) > 4 and image.format != "TIFF"
        width, height = image.size[::-1] if turned else image.size
        return Header(width, height, _orientation(image))


def taken_at(data: bytes) -> datetime | None:
    """By the camera's own clock, if the file says."""
    with suppress(ImageError, ValueError), identified(io.BytesIO(data), may_halve=True) as image:
        stated = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        return datetime.strptime(str(stated)[:19], "%Y:%m:%d %H:%M:%S")
    return None


def decode_image(data: bytes, may_halve: bool = False) -> Picture:
    """``may_halve`` is for a caller who has no use for places in the file's own pixels, such as boxes."""
    check_length(len(data))
    with identified(io.BytesIO(data), may_halve) as image:
        if halved := is_oversize(*image.size):
            image.draft(None, (image.width // 2, image.height // 2))  # a JPEG is then never held whole
        orientation = _orientation(image)
        name = format_of(image)
        frames = 1 if name in ("JPEG", "HEIF") else getattr(image, "n_frames", 1)
        deep = any(";16" in str(tile.args) for tile in getattr(image, "tile", []))
        image.load()
        picture = _upright(image, data, orientation, _keyed_alpha(image, data))
        return replace(picture, frames=frames, mode=picture.mode + (";16" if deep else ""), halved=halved)


def picture_from_pillow(image: Image.Image) -> Picture:
    """With its EXIF orientation and colour profile applied, as for a file."""
    refuse_oversize(*image.size)
    try:
        image.load()
        if not (image.width and image.height):
            raise ValueError("it has no pixels")
        return _upright(image, b"", _orientation(image), None)
    except (OSError, ValueError) as error:
        raise ImageError("damaged_file", f"The PIL image cannot be read: {error}.") from error


def _upright(image: Image.Image, data: bytes, orientation: int, keyed: Image.Image | None) -> Picture:
    xmp = image.info.get("xmp") or b""
    tags = _tags(image, data, orientation)
    profile = _colour_profile(image, data, tags)
    colours, transparency = _to_srgb(image.reduce(2) if is_oversize(*image.size) else image, profile, keyed)
    # Asked again because Pillow turns a TIFF itself as it loads it.
    if (turn := _TURNS.get(_orientation(image))) is not None:
        colours = colours.transpose(turn)
        transparency = transparency and transparency.transpose(turn)
    pixels = np.asarray(colours)
    alpha = None if transparency is None else np.asarray(transparency)
    mode = image.mode.partition(";")[0]
    if alpha is not None:
        ink = cv2.multiply(cv2.bitwise_not(pixels), cv2.merge([alpha] * 3), scale=1 / 255)
        pixels = cv2.bitwise_not(ink)
    xmp = xmp if isinstance(xmp, bytes) else b""
    return Picture(pixels, alpha, format_of(image), mode, 1, orientation, xmp, tags)


def decode_tags(data: bytes) -> tuple[str, Tags]:
    """A picture's ``format`` and ``tags``, without the cost of decoding it unless it is a PNG."""
    with identified(io.BytesIO(data)) as image:
        if image.format == "PNG":
            image.load()
        return format_of(image), _tags(image, data, _orientation(image))


def stored_as_png(data: bytes) -> bytes:
    """The first frame upright, in its own colours and transparency. It says nothing but their space."""
    with identified(io.BytesIO(data)) as image:
        image.load()
        turn, chunks, file = _TURNS.get(_orientation(image)), PngImagePlugin.PngInfo(), io.BytesIO()
        with suppress(*LAYOUT_ERRORS):
            if (stated := _CODE_POINTS[str(image.format)](data)) and not image.info.get("icc_profile"):
                chunks.add(b"cICP", bytes([*stated, 0, 1]))
        (image if turn is None else image.transpose(turn)).save(file, "PNG", compress_level=3, pnginfo=chunks)
        return file.getvalue()


def _tags(image: Image.Image, data: bytes, orientation: int) -> Tags:
    exif = image.getexif()
    if image.format == "AVIF":  # Pillow writes its EXIF anew to add the turn, and spoils a "©" in doing so
        with suppress(SyntaxError, *LAYOUT_ERRORS):
            stored = Image.Exif()
            stored.load(heif.stored_exif(data))
            exif = stored
    return read_tags(image, data, exif, orientation)


def _orientation(image: Image.Image) -> int:
    stored = image.getexif().get(ExifTags.Base.Orientation)
    return int(stored) if stored in _TURNS else 1


def _colour_profile(image: Image.Image, data: bytes, tags: Tags) -> bytes | None:
    """The ICC profile of the stored pixels, however the file states their colour space. None is sRGB."""
    embedded: bytes | None = image.info.get("icc_profile")
    stated = None
    with suppress(*LAYOUT_ERRORS):
        stated = _CODE_POINTS[str(image.format)](data)
    primaries, transfer = stated or (UNSPECIFIED, UNSPECIFIED)
    if curve := HDR_TRANSFERS.get(transfer) or HDR_TRANSFERS.get(profile_transfer(embedded or b"")):
        # Fitting HDR into sRGB is a choice of look, and a guess would change the product's colour.
        message = (
            f"The picture is HDR ({curve}), which is not read. Export it in SDR, as an sRGB JPEG or PNG."
        )
        raise ImageError("unsupported_format", message)
    # PNG ranks its numbers above a profile. In HEIF and AVIF the profile comes first.
    if (primaries, transfer) != (UNSPECIFIED, UNSPECIFIED) and (image.format == "PNG" or not embedded):
        return code_point_profile(primaries, transfer)
    if embedded or "srgb" in image.info:
        return embedded
    if tags.adobe_rgb:
        return adobe_rgb_profile()
    gamma, chromaticities = image.info.get("gamma"), image.info.get("chromaticity")
    # A PNG's text chunks land in the same dictionary, under any name.
    return gamma_profile(
        gamma if isinstance(gamma, float) else None,
        chromaticities if isinstance(chromaticities, tuple) else None,
    )


def _keyed_alpha(image: Image.Image, data: bytes) -> Image.Image | None:
    """The transparency of a PNG that names one colour as clear, at the depths where Pillow misses it."""
    key = image.info.get("transparency")
    if image.format != "PNG" or image.mode == "P" or not isinstance(key, int | tuple):
        return None
    bits = data[24]
    if bits not in (2, 4, 16):
        return None
    if image.mode == "RGB":
        stored = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        return None if stored is None else Image.fromarray((stored[..., 3] > 0).astype(np.uint8) * 255)
    level = key if bits == 16 or isinstance(key, tuple) or key >= 2**bits else key * 255 // (2**bits - 1)
    return Image.fromarray((np.asarray(image) != level).astype(np.uint8) * 255)


def _to_srgb(
    image: Image.Image, profile: bytes | None, alpha: Image.Image | None
) -> tuple[Image.Image, Image.Image | None]:
    embedded = image.info.get("icc_profile")
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow clips deep grey to 255 instead of scaling it.
        scale = 255 if image.mode == "F" else 1 / 257
        image = Image.fromarray(cv2.convertScaleAbs(np.asarray(image, np.float32), alpha=scale))
    if alpha is None and image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
        alpha = image.getchannel("A")
    if alpha is not None and alpha.getextrema() == (255, 255):
        alpha = None
    space = {"L": "L", "LA": "L", "1": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if space == "L" and profile and profile != embedded:  # a stated curve holds for grey too
        space = "RGB"
    if image.mode != space:
        image = image.convert(space)
    if profile:
        # A profile that is broken, or meant for other channels, is ignored, as browsers ignore it.
        with suppress(ImageCms.PyCMSError, OSError):
            stored = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not ImageCms.getProfileDescription(stored).startswith("sRGB"):
                intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
                flags = ImageCms.Flags.BLACKPOINTCOMPENSATION
                srgb = ImageCms.createProfile("sRGB")
                image = ImageCms.buildTransform(stored, srgb, space, "RGB", intent, flags).apply(image)
    return (image if image.mode == "RGB" else image.convert("RGB")), alpha
