"""Knowing a picture again, so that nobody takes a score on seen data for a fair one."""

import hashlib
import io
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Pixels, resize, shrink
from twicelook.core.keys import sku_key
from twicelook.datasets.labelled import Corners

_SHOT, _GLIMPSE = 48, 20


@dataclass(frozen=True)
class Origin:
    """The picture that a reference was taken from, as two hashes. Either one alone tells it again."""

    file: str
    pixels: str
    """Of the upright picture, which stays the same when the file gets other metadata or a lossless format."""

    @classmethod
    def of(cls, data: bytes | None, pixels: Pixels) -> Self:
        digest = hashlib.sha256(repr(pixels.shape).encode())
        digest.update(np.ascontiguousarray(pixels).data)
        return cls("" if data is None else hashlib.sha256(data).hexdigest(), digest.hexdigest())


def reference_id(sku: str, box: Corners | None, data: bytes) -> str:
    """The same for the same picture of the same SKU, wherever the file lies."""
    return hashlib.sha256(f"{sku_key(sku)}\0{box}\0".encode() + data).hexdigest()[:24]


def reference_thumbnail(pixels: Pixels) -> bytes:
    """Enough of a reference to find it in the picture that it was cropped from."""
    buffer = io.BytesIO()
    np.savez(buffer, size=pixels.shape[1::-1], small=shrink(pixels, _SHOT))
    return buffer.getvalue()


def contains_reference(small: Pixels, width: int, shot: bytes) -> bool:
    """Whether a picture, ``width`` px wide before it was made small, is the shot or has it as a crop."""
    with np.load(io.BytesIO(shot)) as stored:
        crop, shot_width = stored["small"], int(stored["size"][0])
    for across in (round(width * crop.shape[1] / shot_width), crop.shape[1]):
        down = round(across * len(small) / small.shape[1])
        if crop.shape[1] <= across <= small.shape[1] and down >= len(crop) > 8 and crop.shape[1] > 8:
            searched, sought = _soft(resize(small, across, down)), _soft(crop)[3:-3, 3:-3]
            if cv2.matchTemplate(searched, sought, cv2.TM_SQDIFF).min() < 5**2 * sought.size:
                return True
    return False


def picture_signature(pixels: Pixels) -> bytes:
    return np.asarray(_soft(resize(pixels, _GLIMPSE, _GLIMPSE)), np.uint8).tobytes()


def matching_signatures(pixels: Pixels, glimpses: bytes) -> list[int]:
    """Which show the same. Every place must agree, since under a fixed camera most places always do."""
    own = np.frombuffer(picture_signature(pixels), np.uint8).astype(np.int16)
    others = np.frombuffer(glimpses, np.uint8).reshape(-1, len(own))
    return [int(at) for at in np.flatnonzero(np.abs(others - own).max(axis=1, initial=0) < 12)]


def _soft(pixels: Pixels) -> Floats:
    return cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1)
