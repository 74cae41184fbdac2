"""``foreground`` and ``watershed``: what differs from a plain counter, by OpenCV alone."""

from collections.abc import Sequence

import cv2
import numpy as np

from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import detections_of, name_detections
from twicelook.core.arrays import Mask
from twicelook.core.timers import stage
from twicelook.vision.backdrop import fit_backdrop
from twicelook.vision.colour import to_lab
from twicelook.vision.masks import (
    area,
    binary_mask,
    components,
    convex_hull,
    disc,
    fill_holes,
    frame_contact,
    grow,
    opened,
    resize_like,
    select_labels,
)

_SMALLEST = 0.0012  # of the picture
_MOST = 80


def foreground(frame: Frame) -> list[Detection]:
    """One product for each connected patch, so products that touch count as one."""
    mask = foreground_of(frame)
    return _seen(frame, components(mask, most=_MOST))


def watershed(frame: Frame) -> list[Detection]:
    """Patches are split at their narrow places."""
    mask = foreground_of(frame)
    return _seen(frame, [part for piece in components(mask, most=_MOST) for part in _split(frame, piece)])


@stage("find the foreground")
def foreground_of(frame: Frame) -> Mask:
    """A shadow is the counter made darker, with no edges. A product has another tint, or has edges."""
    calm = cv2.GaussianBlur(frame.small, (0, 0), 1)
    ground = fit_backdrop(calm, fill_holes(grow(frame.edges, 4)))
    seen = cv2.split(to_lab(calm))
    blank = [resize_like(each, calm) for each in cv2.split(to_lab(ground.surface))]
    dimming = ((seen[0] + 16) / (blank[0] + 16)).clip(0, 1.2)
    tint = cv2.magnitude(seen[1] - blank[1] * dimming, seen[2] - blank[2] * dimming)
    marks = cv2.bitwise_or(binary_mask((tint > 13) | (dimming < 0.42), 0), frame.edges)
    solid = cv2.erode(fill_holes(cv2.morphologyEx(marks, cv2.MORPH_CLOSE, disc(2))), disc(1))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(opened(solid, 4))
    return select_labels(labels, stats[:, cv2.CC_STAT_AREA] > _SMALLEST * solid.size)


def solidity(mask: Mask) -> float:
    return area(mask) / max(1, area(convex_hull(mask)))


@stage("split")
def _split(frame: Frame, piece: Mask) -> list[Mask]:
    """Each place that stays a core of its own as the patch is eroded seeds a product."""
    depth = cv2.distanceTransform(np.pad(piece, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    seeds: list[Mask] = []
    for level in depth.max() * np.linspace(0.9, 0.15, 16):
        for core in components(binary_mask(depth, level)):
            if depth[core > 0].max() > 1.12 * level + 2 and not any((core & seed).any() for seed in seeds):
                seeds.append(core)
    if len(seeds) < 2:
        return [piece]
    markers = np.zeros(piece.shape, np.int32)
    for number, seed in enumerate(seeds, 1):
        markers[seed > 0] = number
    markers[grow(piece, 2) == 0] = len(seeds) + 1
    # Dimming the print keeps the flood to the outlines between products, and the rim keeps the counter out.
    calm = cv2.medianBlur(frame.small, 5) // 2 + 127
    cv2.watershed(cv2.copyTo(calm, piece, np.zeros_like(calm)), markers)
    parts = (piece & binary_mask(markers == number, 0) for number in range(1, len(seeds) + 1))
    return [part for part in parts if part.any()]


def _seen(frame: Frame, parts: Sequence[Mask]) -> list[Detection]:
    """A ragged patch is likely to be several products, or none."""
    outlines = [
        # What runs along the picture's edge is more often the counter's surroundings.
        (
            part,
            float(np.interp(solidity(part), [0.5, 0.9], [0.05, 0.97]))
            * (0.4 if frame_contact(part, 3) > 0.7 else 1),
        )
        for part in parts
    ]
    return name_detections(frame, detections_of(frame, outlines))
