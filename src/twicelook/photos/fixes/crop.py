"""Crop and pad to the market's size, shape and fill. The product is never enlarged."""

import math
from dataclasses import replace

import numpy as np

from twicelook.photos.fixes.fix import Edit, Fix, FixRequest
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.markets import Market
from twicelook.photos.records import Code
from twicelook.photos.render import Canvas, Draft, Layer
from twicelook.photos.rules import Fill, Megapixels, Size
from twicelook.photos.style import DEFAULT_FILL
from twicelook.vision.masks import Window, bounding_box, resize_like

_LOOSEST = 0.5


def _crop_and_pad(request: FixRequest) -> Edit:
    photo, market, location = request.photo, request.market, request.photo.location
    window = _canvas(request, market.nearest_aspect(1)) if location.white else _inside_frame(request)
    canvas = Canvas(window, _longest_allowed(market, window))
    product = None if location.product is None else canvas.place(resize_like(photo.subject, photo.pixels), 0)
    alpha = None if location.alpha is None else canvas.place(location.alpha, 0)
    layer = Layer(photo.pixels) if request.draft.canvas else request.draft.layer
    draft = Draft(layer, canvas, np.rint(photo.backdrop.colour))
    return Edit(draft, replace(location, product=product, cut=None, unclipped=None, alpha=alpha))


def _canvas(request: FixRequest, aspect: float) -> Window:
    photo, market = request.photo, request.market
    box = photo.box
    tight = max(box.height, box.width / aspect)
    least = max((rule.min for rule in market.deciding(Fill)), default=_LOOSEST)
    most = min((rule.max for rule in market.every(Fill)), default=1)
    loosest = tight / (least + 0.02)
    height = tight / max(min(DEFAULT_FILL, most - 0.02), least + 0.02)
    # The shadow comes along if there is room for it.
    marks = bounding_box(photo.location.key.marks, photo.pixels.shape) if photo.location.key else box
    marks = marks if marks.extent else box
    height = max(height, min(loosest, 1.04 * max(marks.height, marks.width / aspect)))
    for rule in market.every(Size):
        needed = rule.min / rule.length(aspect, 1)
        if rule.decides or needed <= min(loosest, tight / 0.75):
            height = max(height, needed)
    rows = math.ceil(height)
    columns = math.ceil(rows * aspect)
    left = _start(box.left, box.right, marks.left, marks.right, columns)
    top = _start(box.top, box.bottom, marks.top, marks.bottom, rows)
    return Window(left, top, left + columns, top + rows)


def _start(low: int, high: int, marks_low: int, marks_high: int, length: int) -> int:
    """Centre the product, giving way only as far as its shadow needs."""
    centred, gap = (low + high - length) // 2, length // 100
    if marks_high - marks_low + 2 * gap > length:
        return centred
    return min(max(centred, marks_high + gap - length), marks_low - gap)


def _inside_frame(request: FixRequest) -> Window:
    """Padding a picture that is not on white would be a border, so the window stays within it."""
    photo = request.photo
    height, width = photo.pixels.shape[:2]
    aspect = request.market.nearest_aspect(width / height)
    columns, rows = min(width, round(height * aspect)), min(height, round(width / aspect))
    if Code.FRAMING in request.assessment.defects:
        wanted = _canvas(request, aspect)
        columns, rows = min(columns, wanted.width), min(rows, wanted.height)
    box = photo.box
    left = min(max(0, (box.left + box.right - columns) // 2), width - columns)
    top = min(max(0, (box.top + box.bottom - rows) // 2), height - rows)
    return Window(left, top, left + columns, top + rows)


def _longest_allowed(market: Market, window: Window) -> int:
    scales = [r.max / r.length(window.width, window.height) for r in market.deciding(Size) if r.max]
    scales += [math.sqrt(r.max * 0.999e6 / window.width / window.height) for r in market.deciding(Megapixels)]
    return int(window.extent * min([1.0, *scales]))


CROP_AND_PAD = Fix(
    "crop_and_pad",
    (Code.FRAMING, Code.SHAPE, Code.IMAGE_TOO_SMALL, Code.IMAGE_TOO_LARGE),
    _crop_and_pad,
    LIMITS.colour_by_crop,
    moves_product=True,
)
