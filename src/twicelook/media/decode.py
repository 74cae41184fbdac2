"""Any supported picture to upright sRGB, with transparency laid on white."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, UnidentifiedImageError

from twicelook.core.arrays import Mask, Pixels
from twicelook.core.errors import ImageError, needs_extra
from twicelook.media.camera_raw import hidden_picture
from twicelook.media.colour_spaces import (
    HDR_TRANSFERS,
    UNSPECIFIED,
    adobe_rgb_profile,
    code_point_profile,
    gamma_profile,
    profile_transfer,
)
from twicelook.media.containers import LAYOUT_ERRORS, heif, jpeg, png, tiff
from twicelook.media.tags import Tags, read_tags

MAX_PIXELS = 120_000_000
MAX_BYTES = 100_000_000
_TOO_LARGE = f"The picture has more than {MAX_PIXELS // 10**6} megapixels."
MAX_HALVED_PIXELS = 250_000_000
"""For a JPEG or HEIC that may be read at half its size. Phones take 200 megapixels."""
_CAP_LOCK = threading.Lock()
IMAGE_SUFFIXES = frozenset(
    f".{name}"
    for name in "avif bmp gif heic heif hif jfif jpe jpeg jpg mpo png tif tiff webp".split()  # noqa: SIM905
)
_FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "GIF", "BMP"]
_HEIF_BRANDS = {b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1"}
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", *tiff.SIGNATURES)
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


def read_bytes(path: Path) -> bytes:
    with _opened(path) as file:
        return file.read()


def read_image(path: Path, may_halve: bool = False) -> Picture:
    return decode_image(read_bytes(path), may_halve)


def read_header(path: Path) -> Header:
    with _opened(path) as file, _identified(file) as image:
        # Pillow reports a TIFF's size upright already.
        turned = _orientation(image) > 4 and image.format != "TIFF"
        width, height = image.size[::-1] if turned else image.size
        return Header(width, height, _orientation(image))


def taken_at(data: bytes) -> datetime | None:
    """By the camera's own clock, if the file says."""
    with suppress(ImageError, ValueError), _identified(io.BytesIO(data), may_halve=True) as image:
        stated = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        return datetime.strptime(str(stated)[:19], "%Y:%m:%d %H:%M:%S")
    return None


def decode_image(data: bytes, may_halve: bool = False) -> Picture:
    """``may_halve`` is for a caller who has no use for places in the file's own pixels, such as boxes."""
    _check_length(len(data))
    with _identified(io.BytesIO(data), may_halve) as image:
        if halved := image.width * image.height > MAX_PIXELS:
            image.draft(None, (image.width // 2, image.height // 2))  # a JPEG is then never held whole
        orientation = _orientation(image)
        name = _format(image)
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


def refuse_oversize(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError("too_large", _TOO_LARGE)


def _upright(image: Image.Image, data: bytes, orientation: int, keyed: Image.Image | None) -> Picture:
    xmp = image.info.get("xmp") or b""
    tags = _tags(image, data, orientation)
    profile = _colour_profile(image, data, tags)
    whole = image.width * image.height <= MAX_PIXELS
    colours, transparency = _to_srgb(image if whole else image.reduce(2), profile, keyed)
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
    return Picture(pixels, alpha, _format(image), mode, 1, orientation, xmp, tags)


def decode_tags(data: bytes) -> tuple[str, Tags]:
    """A picture's ``format`` and ``tags``, without the cost of decoding it unless it is a PNG."""
    with _identified(io.BytesIO(data)) as image:
        if image.format == "PNG":
            image.load()
        return _format(image), _tags(image, data, _orientation(image))


def stored_as_png(data: bytes) -> bytes:
    """The first frame upright, in its own colours and transparency. It says nothing but their space."""
    with _identified(io.BytesIO(data)) as image:
        image.load()
        turn, chunks, file = _TURNS.get(_orientation(image)), PngImagePlugin.PngInfo(), io.BytesIO()
        with suppress(*LAYOUT_ERRORS):
            if (stated := _CODE_POINTS[str(image.format)](data)) and not image.info.get("icc_profile"):
                chunks.add(b"cICP", bytes([*stated, 0, 1]))
        (image if turn is None else image.transpose(turn)).save(file, "PNG", compress_level=3, pnginfo=chunks)
        return file.getvalue()


def _format(image: Image.Image) -> str:
    return "JPEG" if image.format == "MPO" else str(image.format)


def _tags(image: Image.Image, data: bytes, orientation: int) -> Tags:
    exif = image.getexif()
    if image.format == "AVIF":  # Pillow writes its EXIF anew to add the turn, and spoils a "©" in doing so
        with suppress(SyntaxError, *LAYOUT_ERRORS):
            stored = Image.Exif()
            stored.load(heif.stored_exif(data))
            exif = stored
    return read_tags(image, data, exif, orientation)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        _check_length(path.stat().st_size)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise ImageError("unreadable", f"The file cannot be opened: {error.strerror}.") from error


def _check_length(length: int) -> None:
    if length == 0:
        raise ImageError("empty_file", "The file is empty (0 bytes).")
    if length > MAX_BYTES:
        raise ImageError(
            "too_large", f"The file is {length / 1e6:.0f} MB; the limit is {MAX_BYTES // 10**6} MB."
        )


@contextmanager
def _identified(file: IO[bytes], may_halve: bool = False) -> Iterator[Image.Image]:
    """The picture with only its header read. Whatever goes wrong in decoding it becomes an ImageError."""
    start = file.read(16)
    file.seek(0)
    damaged = ImageError("damaged_file", "The file is cut short or damaged. Copy or export it again.")
    heic = start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's own pixel cap is lower than ours, and warns
            if kind := hidden_picture(file):
                raise _not_read(kind)
            with _open(file, heic and _heif_ready(), may_halve) as image:
                yield image
    except Image.DecompressionBombError as error:
        raise ImageError("too_large", _TOO_LARGE) from error
    except UnidentifiedImageError as error:
        if heic and not _heif_ready():
            raise ImageError("heic_extra_missing", needs_extra("HEIC", "heic")) from error
        file.seek(0)
        if kind := _unread_kind(file.read()):
            raise _not_read(kind) from error
        if heic or start.startswith(_SIGNATURES) or start[8:12] in (b"WEBP", b"avif"):
            raise damaged from error
        message = "The file is not a JPEG, PNG, WebP, TIFF, AVIF, HEIC, GIF or BMP picture."
        raise ImageError("not_an_image", message) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, IndexError, TypeError) as error:
        raise damaged from error


def _open(file: IO[bytes], heic: bool, may_halve: bool) -> Image.Image:
    try:
        image = Image.open(file, formats=_FORMATS + ["HEIF"] * heic)
    except Image.DecompressionBombError:
        file.seek(0)
        if not (may_halve and (heic or file.read(3) == b"\xff\xd8\xff")):
            raise
        # Pillow's cap is one for the whole process, so it is raised only while this header is read.
        with _CAP_LOCK:
            cap, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_HALVED_PIXELS
            try:
                image = Image.open(file, formats=["HEIF" if heic else "JPEG"])
            finally:
                Image.MAX_IMAGE_PIXELS = cap
    if not (may_halve and _format(image) in ("JPEG", "HEIF")):
        refuse_oversize(*image.size)
    elif image.width * image.height > MAX_HALVED_PIXELS:
        raise ImageError("too_large", f"The picture has more than {MAX_HALVED_PIXELS // 10**6} megapixels.")
    return image


def _not_read(kind: str) -> ImageError:
    message = f"The file is {kind}, a kind that is not read. Export it as an 8-bit RGB JPEG or PNG."
    return ImageError("unsupported_format", message)


@cache
def _heif_ready() -> bool:
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return True


def _orientation(image: Image.Image) -> int:
    stored = image.getexif().get(ExifTags.Base.Orientation)
    return int(stored) if stored in _TURNS else 1


def _unread_kind(data: bytes) -> str | None:
    """What a file is that is sound, and that Pillow has no decoder for."""
    with suppress(*LAYOUT_ERRORS), warnings.catch_warnings(action="ignore"):
        if data.startswith(tiff.SIGNATURES):
            return tiff.unread_kind(data)
        if data.startswith(b"\xff\xd8"):
            return jpeg.unread_kind(data)
    return None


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
