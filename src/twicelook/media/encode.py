"""sRGB arrays to file bytes."""

import io
from functools import cache

from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from twicelook.core.arrays import Mask, Pixels


def encode_jpeg(pixels: Pixels, quality: int = 95, xmp: bytes = b"") -> bytes:
    """From quality 90 up, colour is kept at full resolution and the file is tagged as sRGB."""
    buffer = io.BytesIO()
    fine = {"subsampling": 0, "icc_profile": _srgb_profile()} if quality >= 90 else {}
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality, xmp=xmp, **fine)
    return buffer.getvalue()


def encode_png(array: Pixels | Mask, xmp: bytes = b"") -> bytes:
    buffer = io.BytesIO()
    text = PngInfo()
    if xmp:
        text.add_itxt("XML:com.adobe.xmp", xmp)
    Image.fromarray(array).save(buffer, "PNG", compress_level=3, pnginfo=text)
    return buffer.getvalue()


def encode_webp(pixels: Pixels, quality: int = 95) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "WEBP", quality=quality, method=2, icc_profile=_srgb_profile())
    return buffer.getvalue()


@cache
def _srgb_profile() -> bytes:
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # Bytes 24 to 35 hold the time of creation; a fixed date makes equal pictures equal files.
    return profile[:24] + bytes([7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0]) + profile[36:]


def suffixes_of(format: str) -> tuple[str, ...]:
    return (".jpg", ".jpeg") if format == "JPEG" else (f".{format.lower()}",)
