"""Picture bytes to upright sRGB arrays and back, within the input limits."""

from twicelook.media.decode import IMAGE_SUFFIXES, Header, Picture, decode_image, read_header, read_image
from twicelook.media.encode import encode_jpeg, encode_png
from twicelook.media.folders import list_pictures
from twicelook.media.metadata import strip_metadata, with_notices
from twicelook.media.opening import read_bytes
from twicelook.media.tags import Tags

__all__ = [
    "IMAGE_SUFFIXES",
    "Header",
    "Picture",
    "Tags",
    "decode_image",
    "encode_jpeg",
    "encode_png",
    "list_pictures",
    "read_bytes",
    "read_header",
    "read_image",
    "strip_metadata",
    "with_notices",
]
