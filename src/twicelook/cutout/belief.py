"""The close look: what the networks believe about each pixel in a window round the product."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.models.networks import Networks
from twicelook.vision.alpha import sigmoid
from twicelook.vision.masks import (
    Window,
    binary_mask,
    bounding_box,
    components_touching,
    crop_mask,
    resize_like,
)

VIEW_SIDE = 672
"""A window is seen with as many pixels as a square of this side has, and its first alpha is made so."""
_MARGIN, _WIDER = 0.1, 0.35  # of the product's extent, and of the window's
_FAINT, _LIKELY = 12, 50  # of 255: what the first look half saw belongs in the window, but not a faint speck
_RIM = 6  # px of the view
_CLOSER = 0.3  # of the window's extent, each way from the place in doubt
_AROUND_DOUBT, _WORTH_A_LOOK = 0.03, 0.2  # a share of the window's extent, and the mean doubt within it
_IN_DOUBT = 0.25  # of the worst doubt; from there on the closer look is given no prior


@dataclass(frozen=True)
class Belief:
    """The maps have the size of the view."""

    window: Window
    view: Pixels
    logits: Floats
    """The decoder's log-odds of product."""
    doubt: Floats
    """The chance that they are wrong, by its own estimate."""
    first: Floats
    """The log-odds of the first look, at the whole picture."""
    outlined: Floats
    """Those of SAM 2 alone."""

    def of_window(self, mask: Mask, shape: tuple[int, ...]) -> Mask:
        """What the view shows of a mask of a whole picture of that shape."""
        return crop_mask(mask, self.window, shape, (self.view.shape[1], len(self.view)))

    def overruled(self, where: Mask, logits: Floats) -> "Belief":
        """With ``logits`` beyond doubt in some places."""
        own, first, outlined = (
            np.where(where > 0, logits, each) for each in (self.logits, self.first, self.outlined)
        )
        return Belief(self.window, self.view, own, self.doubt * (where == 0), first, outlined)


def window_round(mask: Mask, pixels: Pixels) -> Window:
    seen = components_touching(binary_mask(mask, _FAINT), binary_mask(mask, _LIKELY))
    box = bounding_box(seen, pixels.shape) if seen.any() else Window(0, 0, pixels.shape[1], len(pixels))
    return box.grown(_MARGIN * box.extent, pixels.shape)


def view_of(pixels: Pixels, window: Window) -> Pixels:
    scale = VIEW_SIDE / max((window.width * window.height) ** 0.5, window.extent / 2)
    return resize(
        pixels[window.slices], *(max(16, round(side * scale)) for side in (window.width, window.height))
    )


def log_odds(mask: Mask) -> Floats:
    return np.asarray(np.log((mask + np.float32(0.5)) / (np.float32(255.5) - mask)))


def look(pixels: Pixels, rough: Mask, networks: Networks) -> Belief:
    """``rough`` is the first look's map, from 0 to 255."""
    window = window_round(rough, pixels)
    belief = _look(pixels, rough, window, bounding_box(rough, pixels.shape), networks)
    found = binary_mask(belief.logits, 0)
    if (wider := _widened(window, found, pixels.shape)) == window:
        return belief
    box = np.add(bounding_box(found, (window.height, window.width)), window[:2] * 2)
    return _look(pixels, rough, wider, Window(*box), networks)


def look_closer(pixels: Pixels, earlier: Belief, networks: Networks) -> Belief:
    """At the place most in doubt, if there is one, with the photo's own pixels. Both looks have a say."""
    window, extent = earlier.window, max(earlier.view.shape)
    half, near = round(_CLOSER * extent), (round(_AROUND_DOUBT * extent),) * 2
    if cv2.blur(earlier.doubt, near).max() < _WORTH_A_LOOK:
        return earlier
    doubt = np.maximum(earlier.doubt, sigmoid(-np.abs(earlier.logits)))
    x, y = cv2.minMaxLoc(cv2.blur(doubt**2, (half, half), borderType=cv2.BORDER_CONSTANT))[3]
    part = Window(x, y, x, y).grown(half, earlier.view.shape)
    before, unsure = earlier.logits[part.slices], cv2.blur(doubt, near)[part.slices]
    if not (before > 0).any():
        return earlier
    unsure = (unsure / (_IN_DOUBT * unsure.max())).clip(0, 1)
    scale = np.divide((window.width, window.height), earlier.view.shape[1::-1])
    shown = Window(*np.floor(part[:2] * scale).astype(int), *np.ceil(part[2:] * scale).astype(int))
    box = np.divide(bounding_box(binary_mask(before, 0)), (part.width, part.height) * 2).tolist()
    prior = np.tanh(before / 2) * (1 - unsure)
    drawing = networks.decoder.draw(pixels[window.slices][shown.slices], box, prior)
    logits, doubts = earlier.logits.copy(), earlier.doubt.copy()
    for whole, closer in ((logits, drawing.logits), (doubts, drawing.doubt)):
        whole[part.slices] += unsure / 2 * (resize_like(closer, before) - whole[part.slices])
    return replace(earlier, logits=logits, doubt=doubts)


def _look(pixels: Pixels, rough: Mask, window: Window, box: Window, networks: Networks) -> Belief:
    view = view_of(pixels, window)
    within = np.subtract(box if box.extent else window, window[:2] * 2) / ((window.width, window.height) * 2)
    drawing = networks.decoder.draw(pixels[window.slices], within.clip(0, 1).tolist())
    logits, doubt, outlined = (resize_like(each, view) for each in drawing)
    first = log_odds(crop_mask(rough, window, pixels.shape, (view.shape[1], len(view))))
    return Belief(window, view, logits, doubt, first, outlined)


def _widened(window: Window, mask: Mask, shape: tuple[int, ...]) -> Window:
    """Further out on each side where the product runs out of the window."""
    wide = window.grown(_WIDER * window.extent, shape)
    sides = mask[:, :_RIM], mask[:_RIM], mask[:, -_RIM:], mask[-_RIM:]
    return Window(*(far if side.any() else near for side, near, far in zip(sides, window, wide, strict=True)))
