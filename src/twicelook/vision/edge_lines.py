"""Hairlines along the edges of a picture on white, which scanners, screenshots and careless crops leave."""

import numpy as np

from twicelook.core.arrays import Pixels
from twicelook.vision.masks import Window

_THICKEST = 0.005  # of the picture's longer side; anything wider was drawn as a border
_RINGING = 2  # px beside a line that JPEG and scaling tint
_WHITE, _STEP = 240, 4  # levels
_ALONG = 0.85  # of a side
_SAMPLES = 200


def _inside_lines(pixels: Pixels) -> Window:
    """The picture without its lines, which is all of it if it has none."""
    height, width = pixels.shape[:2]
    across, deepest = pixels.transpose(1, 0, 2), max(2, round(_THICKEST * max(height, width)))
    if min(height, width) < 8 * (deepest + _RINGING):
        return Window(0, 0, width, height)
    left, top, right, bottom = (
        _depth(side, deepest) for side in (across, pixels, across[::-1], pixels[::-1])
    )
    return Window(left, top, width - right, height - bottom)


def without_edge_lines(pixels: Pixels) -> Pixels:
    """The lines are painted over with what lies beside them. A picture with none is returned as it is."""
    inside, (height, width) = _inside_lines(pixels), pixels.shape[:2]
    if (inside.width, inside.height) == (width, height):
        return pixels
    margins = (inside.top, height - inside.bottom), (inside.left, width - inside.right), (0, 0)
    return np.pad(pixels[inside.slices], margins, "edge")


def edge_line_level(pixels: Pixels) -> int:
    """The level of the darkest line in its darkest channel, from 0 to 255. Without lines it is 255."""
    inside, across = _inside_lines(pixels), pixels.transpose(1, 0, 2)
    strips = pixels[: inside.top], pixels[inside.bottom :], across[: inside.left], across[inside.right :]
    return int(min((np.median(row.min(axis=1)) for strip in strips for row in strip), default=255))


def _depth(side: Pixels, deepest: int) -> int:
    """How many rows at the top belong to a line: darker all along than the white that follows them."""
    rows = side[: deepest + _RINGING + 1, :: max(1, side.shape[1] // _SAMPLES)].min(axis=2).astype(np.int16)
    lined = np.flatnonzero(((rows[-1] - rows > _STEP) & (rows[-1] >= _WHITE)).mean(axis=1) > _ALONG)
    return int(lined[-1]) + 1 + _RINGING if len(lined) and lined[-1] < deepest else 0
