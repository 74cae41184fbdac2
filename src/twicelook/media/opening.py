"""Opening a picture's file within the limits, and saying why one cannot be read."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import IO

from PIL import Image, UnidentifiedImageError

from twicelook.core.errors import ImageError, needs_extra, os_errors_as
from twicelook.media.camera_raw import hidden_picture
from twicelook.media.containers import LAYOUT_ERRORS, jpeg, tiff

MAX_PIXELS = 120_000_000
MAX_BYTES = 100_000_000
_TOO_LARGE = f"The picture has more than {MAX_PIXELS // 10**6} megapixels."
MAX_HALVED_PIXELS = 250_000_000
"""For a JPEG or HEIC that may be read at half its size. Phones take 200 megapixels."""
_CAP_LOCK = threading.Lock()
_FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "GIF", "BMP"]
_HEIF_BRANDS = {b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1"}
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", *tiff.SIGNATURES)


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def is_oversize(width: int, height: int) -> bool:
    return width * height > MAX_PIXELS


def refuse_oversize(width: int, height: int) -> None:
    if is_oversize(width, height):
        raise ImageError("too_large", _TOO_LARGE)


def format_of(image: Image.Image) -> str:
    return "JPEG" if image.format == "MPO" else str(image.format)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    with unreadable_file():
        check_length(path.stat().st_size)
        with path.open("rb") as file:
            yield file


def unreadable_file() -> AbstractContextManager[None]:
    return os_errors_as(partial(ImageError, "unreadable"), "The file cannot be read")


def check_length(length: int) -> None:
    if length == 0:
        raise ImageError("empty_file", "The file is empty (0 bytes).")
    if length > MAX_BYTES:
        raise ImageError(
            "too_large", f"The file is {length / 1e6:.0f} MB; the limit is {MAX_BYTES // 10**6} MB."
        )


@contextmanager
def identified(file: IO[bytes], may_halve: bool = False) -> Iterator[Image.Image]:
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
    if not (may_halve and format_of(image) in ("JPEG", "HEIF")):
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


def _unread_kind(data: bytes) -> str | None:
    """What a file is that is sound, and that Pillow has no decoder for."""
    with suppress(*LAYOUT_ERRORS), warnings.catch_warnings(action="ignore"):
        if data.startswith(tiff.SIGNATURES):
            return tiff.unread_kind(data)
        if data.startswith(b"\xff\xd8"):
            return jpeg.unread_kind(data)
    return None
