"""A photo as it may be handed on: its picture, and only the metadata on the allow-list of ``Tags``."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from twicelook.core.errors import ImageError
from twicelook.media.containers import LAYOUT_ERRORS, REWRITERS
from twicelook.media.decode import Picture, decode_image, decode_tags, stored_as_png
from twicelook.media.encode import encode_png
from twicelook.media.tags import Tags

_COPIED_IN_ORDER = ("JPEG", "PNG")
"""Their parts hold no offsets that a rewrite could get wrong, so they are spared a second decoding."""
_SAVED_AS_PNG = (".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".tif", ".tiff")


def strip_metadata(data: bytes, picture: Picture | None = None) -> tuple[bytes, str]:
    """The file with the same pixels and only the allowed metadata, and its format.

    JPEG, PNG and WebP keep their coded pixels, and any other format becomes a PNG. If that does not decode
    the same, as with CMYK, the PNG holds the sRGB pixels. ``picture`` is the decoded ``data``, if known.
    """
    name, tags = (picture.format, picture.tags) if picture else decode_tags(data)
    stripped, format = b"", name if name in REWRITERS else "PNG"
    with suppress(ImageError, *LAYOUT_ERRORS):
        if name in REWRITERS:
            stripped = REWRITERS[name](data, tags)
        else:
            stripped = REWRITERS[format](stored_as_png(data), replace(tags, orientation=1))
    if stripped == data or (stripped and name in _COPIED_IN_ORDER):
        return stripped, format
    try:
        picture = picture or decode_image(data)
    except ImageError as error:
        if stripped and error.code == "unsupported_format":  # HDR can be saved, though not compared
            return stripped, format
        raise
    with suppress(ImageError):
        if _same(decode_image(stripped), picture):
            return stripped, format
    return with_notices(encode_png(picture.pixels), tags), "PNG"


def stripped_suffix(suffix: str) -> str:
    """What a file with this suffix is to be called after ``strip_metadata``."""
    return ".png" if suffix.lower() in _SAVED_AS_PNG else suffix


def with_notices(encoded: bytes, original: Tags) -> bytes:
    """A JPEG, PNG or WebP that we encoded, with the copyright notice and AI disclosure of its original."""
    format = {b"\x89PNG": "PNG", b"RIFF": "WEBP"}.get(encoded[:4], "JPEG")
    return REWRITERS[format](encoded, original.notices())


def _same(one: Picture, other: Picture) -> bool:
    return np.array_equal(one.pixels, other.pixels) and (one.alpha is None) == (other.alpha is None)
