"""Whatever a Python caller may hand to an engine, as one upright sRGB picture."""

import os

import numpy as np
from PIL import Image

from twicelook.core.arrays import Pixels
from twicelook.core.errors import InputError
from twicelook.core.files import PathLike, as_text, to_path
from twicelook.core.timers import stage
from twicelook.media.decode import Picture, decode_image, picture_from_pillow
from twicelook.media.opening import read_bytes, refuse_oversize
from twicelook.media.tags import Tags

ImageLike = PathLike | bytes | bytearray | memoryview | Image.Image | Pixels


def name_of(image: ImageLike) -> str:
    return as_text(image) if isinstance(image, str | os.PathLike) else ""


@stage("decode")
def load_picture(image: ImageLike, may_halve: bool = False) -> tuple[Picture, bytes | None]:
    """With the bytes of its file, if it came as one."""
    if isinstance(image, str | os.PathLike):
        image = read_bytes(to_path(image))
    if isinstance(image, bytes | bytearray | memoryview):
        return decode_image(data := bytes(image), may_halve), data
    if isinstance(image, Image.Image):
        return picture_from_pillow(image), None
    return Picture(as_pixels(image), None, "", "RGB", 1, 1, b"", Tags()), None


def as_pixels(array: object) -> Pixels:
    if not isinstance(array, np.ndarray):
        raise InputError(
            f"A picture is a path, bytes, a PIL image or an RGB array, not {type(array).__name__}."
        )
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise InputError(
            f"An RGB array is uint8 with the shape (height, width, 3), not {array.dtype} with {array.shape}."
        )
    refuse_oversize(array.shape[1], array.shape[0])
    return np.ascontiguousarray(array)
