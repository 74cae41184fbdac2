"""Laying a product out in a style: one canvas, margin and baseline for a whole shop."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels, resize
from twicelook.core.timers import stage
from twicelook.photos.look.shadow import floor_shadow
from twicelook.photos.render import Layer
from twicelook.photos.rules import Megapixels, Size
from twicelook.photos.style import WHITE, Style
from twicelook.photos.target import Target
from twicelook.vision.alpha import composite
from twicelook.vision.masks import Window, bounding_box, resize_like

_EDGE = 4  # px around the product's box that hold its soft edge


@dataclass(frozen=True)
class Placement:
    size: tuple[int, int]
    scale: float
    box: Window
    """Where the product goes on the canvas."""


@dataclass(frozen=True, eq=False)
class LaidOut:
    pixels: Pixels
    """RGB, or RGBA for a transparent background."""
    product: Mask


def aspect_of(target: Target) -> float:
    """The canvas's width over its height: square, unless the style or the market wants another shape."""
    if target.style.size:
        return target.style.size[0] / target.style.size[1]
    return target.market.nearest_aspect(1.0)


def canvas_size(tall: float, target: Target) -> tuple[int, int]:
    """The style's, or else the nearest to that height that the market takes."""
    if target.style.size:
        return target.style.size
    market, aspect = target.market, aspect_of(target)
    tall = max([tall, *(rule.min / rule.length(aspect, 1) for rule in market.deciding(Size))])
    limits = [rule.max / rule.length(aspect, 1) for rule in market.deciding(Size) if rule.max]
    limits += [math.sqrt(rule.max * 0.99e6 / aspect) for rule in market.deciding(Megapixels)]
    height = math.ceil(min([tall, *limits]))
    return math.ceil(height * aspect), height


def place(box: Window, target: Target) -> Placement:
    """Without a size, the canvas is made to fit the product, which is then never enlarged."""
    fill, aspect = target.fill, aspect_of(target)
    width, height = canvas_size(max(box.height, box.width / aspect) / fill, target)
    scale = fill * min(width / box.width, height / box.height)
    scale = scale if target.style.size else min(scale, 1.0)
    across, down = max(1, round(box.width * scale)), max(1, round(box.height * scale))
    baseline = round(height * (1 + fill) / 2) if target.style.align == "bottom" else (height + down) // 2
    left = (width - across) // 2
    return Placement((width, height), scale, Window(left, baseline - down, left + across, baseline))


def fits(marks: Window, box: Window, placement: Placement) -> bool:
    """Whether all that lies around the product, such as its own shadow, stays within the canvas."""
    beyond = np.subtract(marks, box) * placement.scale + placement.box
    return bool(min(beyond[:2]) > _EDGE and (beyond[2:] < np.subtract(placement.size, _EDGE)).all())


@stage("lay out")
def lay_out(
    layer: Layer, product: Mask, placement: Placement, style: Style, box: Window | None = None
) -> LaidOut:
    """A layer that has no alpha must be on white, and so must the style. ``box`` is what was placed."""
    shape = layer.pixels.shape
    mask = resize_like(product, layer.pixels) if layer.alpha is None else layer.alpha
    box = bounding_box(mask) if box is None else box
    window = Window(0, 0, shape[1], shape[0]) if layer.alpha is None else box.grown(_EDGE, shape)

    def placed(array: Pixels | Mask, padding: int) -> Pixels | Mask:
        return _placed(array, window, box, placement, padding)

    alpha = placed(mask[window.slices], 0)
    shadow = floor_shadow(alpha) if style.shadow == "soft" else None
    if layer.alpha is None:
        pixels = placed(layer.pixels, 255)
        if shadow is not None:
            beside = cv2.multiply(shadow, ~alpha, scale=1 / 255)
            pixels = cv2.multiply(pixels, cv2.merge([cv2.bitwise_not(beside)] * 3), scale=1 / 255)
        return LaidOut(pixels, alpha)
    # On black, colours are multiplied by their alpha, and so can be resampled without a fringe.
    inked = placed(composite(layer.pixels[window.slices], mask[window.slices], (0, 0, 0)), 0)
    inked = cv2.min(inked, cv2.merge([alpha] * 3))
    cover = alpha if shadow is None else cv2.add(alpha, cv2.multiply(shadow, ~alpha, scale=1 / 255))
    if style.transparent:
        colours = cv2.divide(inked, cv2.merge([cover] * 3), scale=255)
        colours[cover == 0] = WHITE  # for a program that ignores the alpha
        return LaidOut(np.dstack([colours, cover]), alpha)
    behind = cv2.merge(
        [cv2.convertScaleAbs(cv2.bitwise_not(cover), alpha=level / 255) for level in style.colour]
    )
    return LaidOut(cv2.add(inked, behind), alpha)


def _placed(array: Pixels | Mask, window: Window, box: Window, placement: Placement, padding: int) -> Pixels:
    """``array`` shows ``window`` of the layer, in which the product has ``box``."""
    across, down = placement.box.width / box.width, placement.box.height / box.height
    size = max(1, round(window.width * across)), max(1, round(window.height * down))
    scaled = cv2.resize(array, size, interpolation=cv2.INTER_CUBIC) if across > 1 else resize(array, *size)
    left = placement.box.left - round((box.left - window.left) * across)
    top = placement.box.top - round((box.top - window.top) * down)
    width, height = placement.size
    canvas = np.full((height, width, *array.shape[2:]), padding, np.uint8)
    shown = Window(left, top, left + size[0], top + size[1]).grown(0, canvas.shape)
    canvas[shown.slices] = scaled[
        shown.top - top : shown.bottom - top, shown.left - left : shown.right - left
    ]
    return canvas
