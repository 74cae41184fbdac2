"""Sorting whole numbers with their places packed into them, which is several times faster than an argsort.

Keys are not negative, and a key times the number of keys must be under 2**62.
"""

import numpy as np
from numpy.typing import NDArray

_Keys = NDArray[np.int64]


def stable_order(keys: _Keys) -> _Keys:
    if (keys[1:] >= keys[:-1]).all():
        return np.arange(len(keys))
    bits = len(keys).bit_length()
    packed = keys << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def run_starts(keys: _Keys) -> NDArray[np.bool_]:
    """Whether each key differs from the one before it."""
    starts = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=starts[1:])
    return starts


def distinct(keys: _Keys) -> tuple[_Keys, _Keys]:
    """Where each different key first comes, from the least key up; and each key's place in that list."""
    order = stable_order(keys)
    is_first = run_starts(keys[order])
    places = np.empty_like(order)
    places[order] = is_first.cumsum() - 1
    return order[is_first], places
