"""A decoded frame to sRGB, by the colour matrix that it states or that its size implies."""

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from twicelook.core.arrays import Pixels
from twicelook.core.errors import ImageError
from twicelook.media.wide_colour import ColourSpace

# Matrix coefficients as ITU-T H.273 numbers them. FFmpeg's scaler has the same numbers for those it knows.
_BT709, _UNSPECIFIED, _BT601, _SMPTE170M, _YCGCO = 1, 2, 5, 6, 8
_UNTAGGED = 0, _UNSPECIFIED, 3  # 0 is RGB, which says nothing of a frame that is stored as YUV
_SCALER_KNOWS = _BT709, 4, _BT601, 7, 9
_FULL_RANGE = 2
_HD_LONG_SIDE, _SD_SHORT_SIDE = 1280, 576
_RGB_FROM_YCGCO = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]])


def browser_shows(matrix: int) -> bool:
    return matrix in (_BT709, _UNSPECIFIED, _BT601, _SMPTE170M)


def to_rgb(
    frame: av.VideoFrame, space: ColourSpace, width: int, height: int, scaler: VideoReformatter
) -> Pixels:
    if frame.colorspace == _YCGCO and not frame.format.is_rgb:
        return _from_ycgco(frame, width, height, scaler)
    # PyAV 16 applies the source's matrix only where the destination's differs.
    pixels: Pixels = scaler.reformat(
        frame,
        width,
        height,
        "gbrp16le" if space.wide else "rgb24",  # PyAV 16 garbles rgb48le
        src_colorspace=_matrix(frame),
        dst_colorspace=_BT601,
        src_color_range=frame.color_range,
        interpolation="AREA",
    ).to_ndarray()
    return space.to_srgb(pixels) if space.wide else pixels


def _matrix(frame: av.VideoFrame) -> int:
    if frame.format.is_rgb or frame.colorspace == _SMPTE170M:
        return _BT601
    if frame.colorspace in _UNTAGGED:
        short, long = sorted((frame.width, frame.height))
        return _BT709 if long >= _HD_LONG_SIDE or short > _SD_SHORT_SIDE else _BT601
    if frame.colorspace not in _SCALER_KNOWS:
        cause = f"Its colour matrix (number {frame.colorspace} of H.273) is not read. Export it as BT.709."
        raise ImageError("not_a_clip", cause)
    return int(frame.colorspace)


def _from_ycgco(frame: av.VideoFrame, width: int, height: int, scaler: VideoReformatter) -> Pixels:
    """The scaler refuses YCgCo, so it is only asked to resize the planes."""
    full = frame.color_range == _FULL_RANGE
    planes = scaler.reformat(
        frame,
        width,
        height,
        "yuvj444p" if full else "yuv444p",
        src_colorspace=_BT601,
        dst_colorspace=_BT601,
        src_color_range=frame.color_range,
        dst_color_range=frame.color_range,
        interpolation="AREA",
    ).to_ndarray()
    # H.273 puts the range on R, G and B before this matrix, so all three planes share one scale.
    black, gain = (0, 1.0) if full else (16, 255 / 219)
    matrix = _RGB_FROM_YCGCO * gain
    return cv2.transform(cv2.merge(list(planes)), np.column_stack([matrix, -matrix @ (black, 128, 128)]))
