"""White balance and exposure, both as gains in linear light."""

from dataclasses import replace

import numpy as np

from twicelook.photos.fixes.fix import Edit, Fix, FixRequest
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.records import Code
from twicelook.vision.colour import scale_light

_MOST_GAIN = 20.0  # past about four stops, 8 bits leave too few levels


def _balance(request: FixRequest) -> Edit:
    photo = request.photo
    return Edit.of(scale_light(photo.pixels, request.assessment.light.balance))


def _expose(request: FixRequest) -> Edit:
    photo = request.photo
    where = replace(photo.location, unclipped=photo.pixels) if photo.backdrop.colour.max() > 190 else None
    gain = min(request.assessment.light.gain, _MOST_GAIN)
    return Edit.of(scale_light(photo.pixels, np.full(3, gain)), where)


WHITE_BALANCE = Fix(
    "white_balance", (Code.COLOUR_CAST,), _balance, LIMITS.colour_by_balance, changes_lightness=True
)
EXPOSURE = Fix("exposure", (Code.TOO_DARK,), _expose, LIMITS.colour_by_tone, changes_lightness=True)
