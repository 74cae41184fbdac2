"""``spotter``, ``trained`` and ``neural``: a network tells the products apart, and the catalog names them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import detections_of
from twicelook.checkout.spotting import Spotting, spot
from twicelook.checkout.weighing import clash, concluded, spot_chance, weigh
from twicelook.core.arrays import Mask
from twicelook.models.protocols import EncodedPicture
from twicelook.models.spotter import EllipseSpotter
from twicelook.vision.masks import (
    Window,
    binary_mask,
    bounding_box,
    components,
    fill_holes,
    inscribed_circle,
    iou,
    opened,
    resize_like,
)

WORTH_A_LOOK = 0.5  # of a spot's presence
_FINER_OUTLINE = 0.5  # in log-odds: where the catalog cannot tell, SAM 2's outline is the better one


def spotter(frame: Frame) -> list[Detection]:
    """As it ships, whatever ``train`` has learnt."""
    trained_too = frame.catalog is not None and frame.catalog.shop_head is not None
    return concluded(
        frame, spotted(frame, spot(frame.networks.spotter, frame.pixels) if trained_too else None)
    )


def trained(frame: Frame) -> list[Detection]:
    assert frame.catalog is not None and frame.catalog.training is not None
    if frame.catalog.training.model == "head":
        return concluded(frame, spotted(frame))
    network = EllipseSpotter(frame.networks.encoder, graph=frame.catalog.trained_weights)
    return concluded(frame, spotted(frame, spot(network, frame.pixels)))


def neural(frame: Frame) -> list[Detection]:
    held = spotted(frame)
    return concluded(frame, outlined(frame, held, held))


def spotted(frame: Frame, spotting: Spotting | None = None) -> list[Detection]:
    spotting = spotting or frame.spotting
    clutter = frame.ground_clutter(spotting)
    spots = [each for each in spotting.spots if each.presence > WORTH_A_LOOK]
    return detections_of(frame, [(each.outline, spot_chance(frame, each, clutter)) for each in spots])


def outline_in(segmenter: EncodedPicture, rough: Mask) -> Mask:
    """Of SAM 2's readings of the rough mask's box and middle, the one that is most like that mask."""
    size = np.array(rough.shape[::-1])
    box, middle = (
        np.divide(bounding_box(rough), np.tile(size, 2)),
        np.divide(inscribed_circle(rough)[1], size),
    )
    masks, scores = segmenter.outline(box.tolist(), [(middle[0], middle[1])])
    readings = [binary_mask(resize_like(mask, rough), 0) for mask in masks]
    best = max(zip(readings, scores, strict=True), key=lambda each: iou(each[0], rough) + 0.5 * each[1])[0]
    parts = components(opened(fill_holes(best), 2), least=0.25)
    return np.bitwise_or.reduce(parts) if parts else rough


def outlined(frame: Frame, held: Sequence[Detection], rough: Sequence[Detection]) -> list[Detection]:
    """SAM 2 outlines those of the held detections that are ``rough``, and the catalog chooses."""
    if not rough:
        return list(held)
    window = bounding_box(np.bitwise_or.reduce([each.outline for each in rough]))
    window = window.grown(0.2 * window.extent + 8, frame.small.shape)
    zoom = len(frame.pixels) / len(frame.small)
    part = frame.pixels[Window(*(round(edge * zoom) for edge in window)).slices]
    encoded, held = frame.networks.segmenter.encode(part, True), list(held)
    for each in rough:
        mask = np.zeros_like(each.outline)
        mask[window.slices] = outline_in(encoded, np.ascontiguousarray(each.outline[window.slices]))
        if each in held and iou(mask, each.outline) > 0.4:
            finer = [
                replace(it, dispute=each.dispute) for it in detections_of(frame, [(mask, each.presence)])
            ]
            # An outline that runs over a neighbour would swallow it.
            if not any(clash(it, other) for it in finer for other in held if other is not each):
                held = weigh(held, finer, _FINER_OUTLINE)
    return held
