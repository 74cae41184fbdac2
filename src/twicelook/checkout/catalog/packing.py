"""A descriptor as the bytes that a catalog stores."""

import numpy as np

from twicelook.checkout.descriptors import GRID, HUES, TURNS, Descriptor
from twicelook.core.arrays import Floats

_FEATURE_LEVELS, _COLOUR_LEVELS = 250, 40  # to fit a descriptor into 8 bits


def _levels(patches: Floats) -> Floats:
    return np.repeat(np.array([_FEATURE_LEVELS, _COLOUR_LEVELS], np.float32), [patches.shape[-1] - 3, 3])


def packed(descriptor: Descriptor) -> tuple[bytes, bytes]:
    """Its gist, and the rest."""
    patches = np.rint(descriptor.patches * _levels(descriptor.patches)).clip(-127, 127).astype(np.int8)
    head = np.r_[descriptor.hues, descriptor.slimness].astype("<f4")
    return descriptor.gist.astype("<f2").tobytes(), head.tobytes() + patches.tobytes()


def unpacked(stored: bytes) -> Descriptor:
    patches = np.frombuffer(stored, np.int8, offset=4 * (HUES + 1)).reshape(TURNS, GRID * GRID, -1)
    head = np.frombuffer(stored, "<f4", HUES + 1)
    return Descriptor(patches / _levels(patches), head[:HUES], float(head[HUES]))
