"""sRGB arrays to file bytes."""

import io
from functools import cache

from PIL import Image, ImageCms

from twicelook.core.arrays import Mask, Pixels


def encode_jpeg(pixels: Pixels, quality: int = 95, xmp: bytes = b"") -> bytes:
    """From quality 90 up, colour is kept at full resolution and the file is tagged as sRGB."""
    fine = {"subsampling": 0, "icc_profile": _srgb_profile()} if quality >= 90 else {}
    return _saved(pixels, "JPEG", quality=quality, xmp=xmp, **fine)


def encode_png(array: Pixels | Mask) -> bytes:
    return _saved(array, "PNG", compress_level=3)


def encode_webp(pixels: Pixels, quality: int = 95) -> bytes:
    return _saved(pixels, "WEBP", quality=quality, method=2, icc_profile=_srgb_profile())


def _saved(array: Pixels | Mask, format: str, **options: object) -> bytes:
    Image.fromarray(array).save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


@cache
def _srgb_profile() -> bytes:
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # Bytes 24 to 35 hold the time of creation; a fixed date makes equal pictures equal files.
    return profile[:24] + bytes([7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0]) + profile[36:]


def suffixes_of(format: str) -> tuple[str, ...]:
    return (".jpg", ".jpeg") if format == "JPEG" else (f".{format.lower()}",)
