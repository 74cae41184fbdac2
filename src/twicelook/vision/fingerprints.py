"""Finding the same picture twice in a batch, without comparing every pair."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from twicelook.core.arrays import Pixels, resize
from twicelook.vision.colour import delta_e

_SIDE = 96
_BANDS = 16
_BUCKET, _CANDIDATES = 64, 6
_OTHER_TINT = 20  # levels, in the mean of a sixteenth of the picture, which no compression moves so far


def fingerprint(pixels: Pixels) -> bytes:
    """The picture as 96 x 96 RGB pixels, for ``find_duplicates``."""
    return resize(pixels, _SIDE, _SIDE).tobytes()


def find_duplicates(fingerprints: Iterable[bytes]) -> Iterator[tuple[int, int]]:
    """Pairs of positions: a picture, and the earlier one that it repeats at any size or compression.

    A near copy's 256-bit perceptual hash is equal in at least one of 16 bands. Each band is a bucket of
    bounded length, and only the few best candidates are compared, so the work per picture is constant.
    """
    buckets: defaultdict[tuple[int, ...], deque[int]] = defaultdict(lambda: deque(maxlen=_BUCKET))
    thumbnails: dict[int, Pixels] = {}
    tints: dict[int, Pixels] = {}
    for index, data in enumerate(fingerprints):
        thumbnail = np.frombuffer(data, np.uint8).reshape(_SIDE, _SIDE, 3)
        tint = resize(thumbnail, 4, 4)
        bands = list(enumerate(_hash_bands(thumbnail)))
        # Colour variants share a hash. Filing by colour too keeps many of them from crowding a copy out.
        colour = tuple(int(level) // 6 for level in cv2.mean(thumbnail)[:3])
        keys = [*bands, *((*band, *colour) for band in bands)]
        others = dict.fromkeys(other for key in keys for other in buckets.get(key, ()))
        near = (other for other in others if cv2.norm(tints[other], tint, cv2.NORM_INF) < _OTHER_TINT)
        nearest = sorted(near, key=lambda other: cv2.norm(tints[other], tint, cv2.NORM_L1))[:_CANDIDATES]
        match = next((other for other in nearest if _same(thumbnail, thumbnails[other])), None)
        if match is not None:
            yield index, match
            continue
        thumbnails[index], tints[index] = thumbnail, tint
        for key in keys:
            buckets[key].append(index)


def _hash_bands(thumbnail: Pixels) -> list[int]:
    low = cv2.dct(cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY).astype(np.float32))[:16, :16].ravel()
    # Against a small positive level: a symmetric product has many coefficients that hover around zero.
    bits = (low > 0.5 * np.median(np.abs(low)) + 2).reshape(-1, _BANDS).T
    return [int.from_bytes(np.packbits(band).tobytes()) for band in bits]


def _same(a: Pixels, b: Pixels) -> bool:
    """Alike in colour overall, and with no one spot that differs, as another label or flavour would."""
    difference = delta_e(*(cv2.GaussianBlur(picture, (0, 0), 1) for picture in (a, b)))
    return bool(difference.mean() < 2.5 and cv2.blur(difference, (3, 3)).max() < 7)
