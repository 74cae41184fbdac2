"""HDR and wide-gamut footage to sRGB. The curves are those of ITU-R BT.2100, and white is BT.2408's."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from twicelook.core.arrays import Floats, Pixels
from twicelook.media.colour_spaces import HDR_TRANSFERS, SRGB_CURVE, srgb_matrix

_WIDE_PRIMARIES = 9, 11, 12  # H.273's numbers for BT.2020 and the two kinds of P3
_WHITE, _HLG_PEAK, _PQ_PEAK = 203, 1000, 10_000  # nits
_HLG_GAMMA = 1.2  # of a screen with that peak
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_LEVELS = 2**16
_FULL_SIGNAL = 255 * 256  # FFmpeg's scaler widens 8 bits to 16 by a shift


@dataclass(frozen=True)
class ColourSpace:
    """What a video's RGB values mean, in the numbers of ITU-T H.273."""

    primaries: int
    transfer: int

    @classmethod
    def of(cls, codec: Any) -> Self:
        """From a decoder that has given a frame. The frames of PyAV 16 do not tell it."""
        return cls(codec.color_primaries, codec.color_trc)

    @property
    def wide(self) -> bool:
        """Whether its values would look wrong if they were taken for sRGB."""
        return self.transfer in HDR_TRANSFERS or self.primaries in _WIDE_PRIMARIES

    def to_srgb(self, signal: NDArray[Any]) -> Pixels:
        """From 16-bit RGB. Colours up to white are kept, and brighter ones are dimmed in their own hue."""
        curve = HDR_TRANSFERS.get(self.transfer)
        light = _light(curve).take(signal)
        if curve == "HLG":  # it records the scene's light, and the screen adds contrast
            light *= cv2.pow(cv2.transform(light, _LUMINANCE), _HLG_GAMMA - 1)[..., None] * (
                _HLG_PEAK / _WHITE
            )
        light = cv2.transform(light, srgb_matrix(self.primaries))
        brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2].clip(min=1))
        light *= ((_LEVELS - 1) / brightest)[..., None]
        return _srgb_levels().take(light.clip(0, _LEVELS - 1).astype(np.uint16))


@cache
def _light(curve: str | None) -> Floats:
    """For each 16-bit level. White is 1, but for HLG, whose scene light is 1 at its peak."""
    signal = (np.arange(_LEVELS) / _FULL_SIGNAL).clip(max=1)
    if curve == "HLG":
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, upper)
    elif curve == "PQ":
        power = signal ** (1 / 78.84375)
        share = ((power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        light = share * _PQ_PEAK / _WHITE
    else:
        light = np.interp(signal, np.linspace(0, 1, len(SRGB_CURVE)), SRGB_CURVE)
    return np.asarray(light, np.float32)


@cache
def _srgb_levels() -> Pixels:
    return np.interp(np.linspace(0, 1, _LEVELS), SRGB_CURVE, range(len(SRGB_CURVE))).round().astype(np.uint8)
