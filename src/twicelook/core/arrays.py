"""The array conventions of the package, and resizing that does not alias."""

from typing import Any

import cv2
from numpy.typing import NDArray

# OpenCV's stubs return arrays of any type, so these names document the type and cannot enforce it.
Pixels = NDArray[Any]
"""Height x width x 3, uint8, sRGB in R, G, B order."""
Mask = NDArray[Any]
"""Height x width, uint8: 255 is product, 0 is ground, and what lies between is a soft edge."""
Floats = NDArray[Any]


def resize(array: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """Average when making smaller, interpolate when making larger."""
    if array.shape[:2] == (height, width):
        return array
    while array.shape[1] >= 2 * width and array.shape[0] >= 2 * height:
        array = _half(array)
    smaller = width * height < array.shape[0] * array.shape[1]
    return cv2.resize(array, (width, height), interpolation=cv2.INTER_AREA if smaller else cv2.INTER_LINEAR)


def reduced(array: NDArray[Any]) -> NDArray[Any]:
    """A copy to measure on, at most 1,200 px long. Made by halving alone, which costs next to nothing."""
    while max(array.shape[:2]) > 1200:
        array = _half(array)
    return array


def _half(array: NDArray[Any]) -> NDArray[Any]:
    """Many times faster than OpenCV's general area filter, and the same at this ratio."""
    return cv2.resize(
        array, ((array.shape[1] + 1) // 2, (len(array) + 1) // 2), interpolation=cv2.INTER_LINEAR
    )


def fitted(size: tuple[int, int], long_side: int) -> tuple[int, int]:
    """At most ``long_side`` on its longer side; never enlarged."""
    scale = min(1.0, long_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shrink(array: NDArray[Any], long_side: int) -> NDArray[Any]:
    return resize(array, *fitted((array.shape[1], len(array)), long_side))
