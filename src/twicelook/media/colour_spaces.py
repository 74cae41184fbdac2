"""ICC profiles for the colour spaces that files state without one: by EXIF, by H.273 numbers, or by gamma."""

import struct
from collections.abc import Sequence
from functools import cache

import numpy as np

from twicelook.core.arrays import Floats

HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
UNSPECIFIED = 2

_D65, _C = (0.3127, 0.3290), (0.310, 0.316)
_SRGB = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_SMPTE_170 = (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)
_PRIMARIES = {
    4: (*_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: _SMPTE_170,
    7: _SMPTE_170,
    8: (*_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    10: (1 / 3, 1 / 3, 1, 0, 0, 1, 0, 0),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
"""ITU-T H.273, table 2: x and y of white, red, green and blue. Any other number is taken for sRGB's."""
_SIGNAL = np.linspace(0, 1, 256)
SRGB_CURVE = np.where(_SIGNAL <= 0.04045, _SIGNAL / 12.92, ((_SIGNAL + 0.055) / 1.055) ** 2.4)
_CURVES = {
    4: _SIGNAL**2.2,
    5: _SIGNAL**2.8,
    8: _SIGNAL,
    9: 10 ** (2 * (_SIGNAL - 1)) * (_SIGNAL > 0),
    10: 10 ** (2.5 * (_SIGNAL - 1)) * (_SIGNAL > 0),
    17: _SIGNAL**2.6 * 52.37 / 48,
}
"""H.273, table 3, as light for each level. The curves of BT.709 and its kin describe a camera, not a screen:
a picture so marked is shown as sRGB is."""
_D50 = np.array([0.9642, 1, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_GAMMA_TOLERANCE, _CHROMATICITY_TOLERANCE = 0.01, 0.005  # editors round sRGB's figures by less


@cache
def adobe_rgb_profile() -> bytes:
    primaries = (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
    return _profile("Compatible with Adobe RGB (1998)", primaries, _SIGNAL ** (563 / 256))


def code_point_profile(primaries: int, transfer: int) -> bytes | None:
    """For H.273's numbers, as in HEIF's and AVIF's nclx and PNG's cICP. None stands for sRGB."""
    if primaries not in _PRIMARIES and transfer not in _CURVES:
        return None
    return _profile("H.273", _PRIMARIES.get(primaries, _SRGB), _CURVES.get(transfer, SRGB_CURVE))


def gamma_profile(gamma: float | None, chromaticities: Sequence[float] | None) -> bytes | None:
    """For PNG's gAMA and cHRM. None stands for sRGB, and for figures that describe no colour space."""
    curve = _SIGNAL ** (1 / gamma) if gamma and abs(gamma - 1 / 2.2) > _GAMMA_TOLERANCE else SRGB_CURVE
    primaries = chromaticities or _SRGB
    if len(primaries) != len(_SRGB) or not all(0 < figure < 1 for figure in primaries):
        return None
    if curve is SRGB_CURVE and np.allclose(primaries, _SRGB, atol=_CHROMATICITY_TOLERANCE):
        return None
    try:
        return _profile("PNG", primaries, curve)
    except (np.linalg.LinAlgError, struct.error):
        return None


def profile_transfer(profile: bytes) -> int:
    """The H.273 number of the transfer curve that an ICC profile names in its ``cicp`` tag."""
    table = profile[132:][: 12 * int.from_bytes(profile[128:132])]
    for at in range(0, len(table), 12):
        if table.startswith(b"cicp", at):
            return int.from_bytes(profile[int.from_bytes(table[at + 4 : at + 8]) + 9 :][:1])
    return UNSPECIFIED


@cache
def srgb_matrix(primaries: int) -> Floats:
    """From linear light in the primaries of that H.273 number to linear sRGB."""
    return np.linalg.solve(_to_xyz(_SRGB), _to_xyz(_PRIMARIES.get(primaries, _SRGB))).astype(np.float32)


def _to_xyz(chromaticities: Sequence[float]) -> Floats:
    """The primaries, one to a column, as they look under D50."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    points = np.array([x, y, 1 - x - y])
    white = points[:, 0] / y[0]
    to_xyz = points[:, 1:] * np.linalg.solve(points[:, 1:], white)
    return np.linalg.solve(_BRADFORD, np.diag(_BRADFORD @ _D50 / (_BRADFORD @ white)) @ _BRADFORD @ to_xyz)


def _profile(name: str, chromaticities: Sequence[float], curve: Floats) -> bytes:
    """A version 2 display profile: one curve, and the primaries."""
    adapted = _to_xyz(chromaticities)
    levels = (
        struct.pack(">4s4xI", b"curv", len(curve)) + np.rint(curve.clip(0, 1) * 65535).astype(">u2").tobytes()
    )
    tags = {
        b"desc": struct.pack(">4s4xI", b"desc", len(name) + 1) + name.encode() + bytes(79),
        b"cprt": b"text\0\0\0\0No copyright\0",
        b"wtpt": _xyz(_D50),
        **{
            channel + b"XYZ": _xyz(column)
            for channel, column in zip((b"r", b"g", b"b"), adapted.T, strict=True)
        },
        **dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), levels),
    }
    table, body, start = len(tags).to_bytes(4), b"", 132 + 12 * len(tags)
    for signature, value in tags.items():
        table += struct.pack(">4sII", signature, start + len(body), len(value))
        body += value + bytes(-len(value) % 4)
    header = struct.pack(
        ">I4xI12s3H6x4s28x", start + len(body), 0x02100000, b"mntrRGB XYZ ", 2000, 1, 1, b"acsp"
    )
    return (header + _xyz(_D50)[8:]).ljust(128, b"\0") + table + body


def _xyz(colour: Floats) -> bytes:
    return struct.pack(">4s4x3i", b"XYZ ", *(round(float(value) * 65536) for value in colour))
