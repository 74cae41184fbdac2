"""Finding the product on a plain ground by how it differs from that ground. Needs no network."""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.core.arrays import Mask, Pixels, reduced
from twicelook.vision.backdrop import Backdrop
from twicelook.vision.colour import brightest_channel, darkest_channel
from twicelook.vision.masks import (
    area,
    binary_mask,
    bounding_box,
    components_touching,
    fill_holes,
    grow,
    select_labels,
)

_CRISP = 0.45  # of the change across 13 px, which a sharp edge makes within 3
_LEAST_EDGE, _STRONG = (
    40,
    30,
)  # px and levels; an edge that is both shorter and fainter is dither or JPEG noise
_LEAST_FRINGE = 400  # px
_MOSTLY, _ALL_ROUND = 0.85, 0.93  # of the marks' area, and of their outline
_FAINT = 45  # levels from the ground
_GREY = 30  # levels between a shadow's channels
_PENUMBRA = 0.25  # the least area of a shadow's faint fringe, as a share of its dark core's
_LARGEST_SHADOW = 0.5  # of all that was taken for product


@dataclass(frozen=True)
class ColourKey:
    ink: Mask
    """How many levels each pixel is from the ground, in the channel that differs most."""
    marks: Mask
    """Everything on the ground: the product with its shadow and its faintest parts."""
    product: Mask
    """The marks as far as they have edges or depth, which leaves a soft shadow out."""
    edges: Mask
    """Where the picture changes abruptly, found without reference to the ground's colour."""

    @property
    def crispness(self) -> float:
        """The share of the marks' outline that is a clear step, from 0 to 1. A shadow fades out instead."""
        outline = cv2.subtract(self.marks, grow(self.marks, -1))
        return cv2.mean(binary_mask(grow(self.ink, 3), 15), outline)[0] / 255


def key_out(pixels: Pixels, ground: Backdrop) -> ColourKey:
    """What differs from the ground, as masks from 0 to 255 at the size of ``reduced(pixels)``."""
    small = reduced(pixels)
    calm, blank = cv2.blur(small, (3, 3)), ground.drawn(small.shape)
    ink = brightest_channel(cv2.absdiff(calm, blank))
    rim = np.concatenate([ink[:4].ravel(), ink[-4:].ravel(), ink[:, :4].ravel(), ink[:, -4:].ravel()])
    grain = float(np.percentile(rim, 40))
    slope = brightest_channel(cv2.morphologyEx(calm, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    edges = binary_mask(slope, 6 + 3 * grain)
    touched = binary_mask(ink, 2 + 2.5 * grain)
    firm = cv2.bitwise_or(cv2.bitwise_and(edges, binary_mask(ink, 5 + 3 * grain)), binary_mask(ink, 80))
    marks = components_touching(touched, firm, least=40)  # fewer is a speck of dust
    firm = cv2.bitwise_and(firm, marks)
    # Blurring widened everything by a pixel, which the unblurred picture takes back.
    exact = binary_mask(brightest_channel(cv2.absdiff(small, blank)), 2 + 2.5 * grain)
    body = marks & (exact | grow(marks, -1)) & ~_shadow(marks, firm)
    product = np.zeros_like(marks)
    inside = bounding_box(firm & exact).slices
    product[inside] = body[inside]
    product = _without_dark_shadow(product, marks, ink, calm, cv2.bitwise_and(slope, edges))
    if area(product) < _MOSTLY * area(marks) and _ends_in_a_step(marks, ink, grain):
        product = marks & (exact | grow(marks, -1))
    return ColourKey(ink, marks, _without_false_holes(product, ink, grain), edges)


def _ends_in_a_step(marks: Mask, ink: Mask, grain: float) -> bool:
    """Whether the marks have no shadow, which would fade out. A white cover ends in a step, however low."""
    step = cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    whole = fill_holes(marks)
    return (
        cv2.mean(binary_mask(step, 2 + 2.5 * grain), cv2.subtract(whole, grow(whole, -1)))[0]
        > 255 * _ALL_ROUND
    )


def _without_dark_shadow(product: Mask, marks: Mask, ink: Mask, calm: Pixels, slope: Mask) -> Mask:
    """A shadow's core can be as dark as a product, but it lies low, is grey, and has no sharp edge.

    Only what lies outside the box of the sharp edges is taken off, so the product's own pixels are safe.
    """
    fringe = grow(marks & ~binary_mask(ink, _FAINT), -2)
    if area(fringe) < _LEAST_FRINGE:
        return product
    change = brightest_channel(cv2.morphologyEx(calm, cv2.MORPH_GRADIENT, np.ones((13, 13), np.uint8)))
    sharp = cv2.compare(slope, cv2.convertScaleAbs(change, alpha=_CRISP), cv2.CMP_GT) & marks
    coloured = binary_mask(cv2.subtract(brightest_channel(calm), darkest_channel(calm)), _GREY) & product
    _, labels, stats, _ = cv2.connectedComponentsWithStats(sharp)
    lengths = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
    certain = select_labels(labels, lengths >= _LEAST_EDGE) | grow(coloured, -1)
    certain |= sharp & binary_mask(slope, _STRONG)
    box = bounding_box(product)
    upper = np.s_[: (box.top + box.bottom) // 2]
    if area(sharp[upper]) < box.extent:  # in a blurred picture, softness tells nothing
        return product
    certain[upper] = product[upper]
    beyond = np.full_like(product, 255)
    beyond[bounding_box(certain).grown(1, product.shape).slices] = 0
    core = area(product & beyond)
    is_shadow = core < _LARGEST_SHADOW * area(product) and area(fringe & beyond) > _PENUMBRA * core
    return product & ~beyond if is_shadow else product


def _shadow(marks: Mask, firm: Mask) -> Mask:
    """Smooth patches that lie open to the ground. A pale product's are fenced in by its outline."""
    smooth: Mask = marks & ~grow(grow(firm, 3), -3)
    count, labels = cv2.connectedComponents(smooth, connectivity=4)
    rim = (smooth & ~grow(smooth, -1)) > 0
    around = np.asarray(labels[rim], np.int32)
    open_to_ground = np.bincount(around, grow(~marks, 1)[rim] > 0, count)
    return select_labels(labels, open_to_ground > 0.3 * np.bincount(around, minlength=count))


def _without_false_holes(product: Mask, ink: Mask, grain: float) -> Mask:
    """Fill what only happens to have the ground's colour: a true hole is as blank as the ground is."""
    whole = fill_holes(product)
    count, labels = cv2.connectedComponents(cv2.subtract(whole, product), connectivity=4)
    within = labels > 0
    areas = np.bincount(labels[within], minlength=count)
    blank = np.bincount(labels[within], ink[within] <= grain, count)
    return whole & ~select_labels(labels, (blank > 0.5 * areas) & (areas > 12))
