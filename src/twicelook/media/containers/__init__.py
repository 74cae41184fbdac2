"""File formats as containers. A module's ``rewrite`` copies the coded picture and its colour profile into a
new file, adds the given tags, and leaves all else behind. TIFF and HEIF are only read. A layout that cannot
be followed raises one of ``LAYOUT_ERRORS``."""

import struct
from collections.abc import Callable

from twicelook.media.containers import jpeg, png, webp
from twicelook.media.tags import Tags

LAYOUT_ERRORS = (ValueError, LookupError, OverflowError, struct.error)
REWRITERS: dict[str, Callable[[bytes, Tags], bytes]] = {
    "JPEG": jpeg.rewrite,
    "PNG": png.rewrite,
    "WEBP": webp.rewrite,
}
