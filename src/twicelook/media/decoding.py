"""Any supported picture to upright sRGB, with transparency laid on white."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from twicelook.errors import ImageError
from twicelook.media.arrays import Mask, Pixels

MAX_PIXELS = 120_000_000
MAX_BYTES = 100_000_000
IMAGE_SUFFIXES = frozenset(
    f".{name}"
    for name in "avif bmp gif heic heif jfif jpe jpeg jpg mpo png tif tiff webp".split()  # noqa: SIM905
)
_FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "GIF", "BMP"]
_HEIF_BRANDS = {b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1"}
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"GIF8")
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


def read_bytes(path: Path) -> bytes:
    with _opened(path) as file:
        return file.read()


def read_image(path: Path) -> Picture:
    return decode_image(read_bytes(path))


def read_header(path: Path) -> Header:
    with _opened(path) as file, _identified(file) as image:
        # Pillow reports a TIFF's size upright already.
        turned = _orientation(image) > 4 and image.format != "TIFF"
        width, height = image.size[::-1] if turned else image.size
        return Header(width, height, _orientation(image))


def decode_image(data: bytes) -> Picture:
    _check_length(len(data))
    with _identified(io.BytesIO(data)) as image:
        orientation = _orientation(image)
        name = "JPEG" if image.format == "MPO" else str(image.format)
        frames = 1 if name in ("JPEG", "HEIF") else getattr(image, "n_frames", 1)
        deep = any(";16" in str(tile.args) for tile in getattr(image, "tile", []))
        image.load()
        xmp = image.info.get("xmp") or b""
        colours, transparency = _to_srgb(image)
        # Asked again because Pillow turns a TIFF itself as it loads it.
        if (turn := _TURNS.get(_orientation(image))) is not None:
            colours = colours.transpose(turn)
            transparency = transparency and transparency.transpose(turn)
        pixels = np.asarray(colours)
        alpha = None if transparency is None else np.asarray(transparency)
        mode = image.mode.partition(";")[0] + (";16" if deep else "")
    if alpha is not None:
        ink = cv2.multiply(cv2.bitwise_not(pixels), cv2.merge([alpha] * 3), scale=1 / 255)
        pixels = cv2.bitwise_not(ink)
    return Picture(pixels, alpha, name, mode, frames, orientation, xmp if isinstance(xmp, bytes) else b"")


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
def _identified(file: IO[bytes]) -> Iterator[Image.Image]:
    """The picture with only its header read. Whatever goes wrong in decoding it becomes an ImageError."""
    start = file.read(16)
    file.seek(0)
    too_large = ImageError("too_large", f"The picture has more than {MAX_PIXELS // 10**6} megapixels.")
    damaged = ImageError("damaged_file", "The file is cut short or damaged. Copy or export it again.")
    heif = start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's own pixel cap is lower than ours, and warns
            with Image.open(file, formats=_FORMATS + (["HEIF"] if heif and _heif_ready() else [])) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise too_large
                yield image
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        if heif and not _heif_ready():
            advice = 'HEIC needs the extra: pip install ".[heic]" in the Twicelook folder.'
            raise ImageError("heic_extra_missing", advice) from error
        if heif or start.startswith(_SIGNATURES) or start[8:12] in (b"WEBP", b"avif"):
            raise damaged from error
        message = "The file is not a JPEG, PNG, WebP, TIFF, AVIF, HEIC, GIF or BMP picture."
        raise ImageError("not_an_image", message) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, IndexError, TypeError) as error:
        raise damaged from error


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


def _to_srgb(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow clips deep grey to 255 instead of scaling it.
        scale = 255 if image.mode == "F" else 1 / 257
        image = Image.fromarray(cv2.convertScaleAbs(np.asarray(image, np.float32), alpha=scale))
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
        alpha = image.getchannel("A")
        if alpha.getextrema() == (255, 255):
            alpha = None
    space = {"L": "L", "LA": "L", "1": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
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
