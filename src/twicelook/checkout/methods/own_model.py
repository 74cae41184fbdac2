"""What users' own models have in common: their boxes are checked, and may be named from the catalog."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import detections_of, name_detections
from twicelook.checkout.records import COUNTED
from twicelook.core.arrays import Mask, Pixels
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.cutout.boxes import outline_box

Detector = Callable[[Pixels], Iterable[Mapping[str, Any]]]
"""From RGB pixels to a mapping for each product: ``bbox`` (x, y, width, height), ``score``, ``label``."""
LOWEST_SCORE = 0.05


def run_detector(detector: Detector, frame: Frame) -> list[Detection]:
    """A model that knows none of the catalog's SKUs only finds the products, and the catalog names them."""
    detections = [_detection(found) for found in detector(frame.pixels.copy())]
    if frame.empty is not None:
        detections = [each for each in detections if not frame.is_fixture(_filled(frame, each))]
    if frame.catalog is None:
        return detections
    spelt = {sku_key(sku): sku for sku in frame.catalog.index.skus}
    own = [replace(each, sku=spelt[sku_key(each.sku)]) for each in detections if sku_key(each.sku) in spelt]
    strangers = [each for each in detections if sku_key(each.sku) not in spelt]
    likely = [each for each in strangers if each.presence >= COUNTED / 2]
    faint = [replace(each, sku=UNKNOWN) for each in strangers if each not in likely]
    if not likely:
        return own + faint
    segmenter, named = frame.networks.segmenter.encode(frame.pixels), []
    for each in likely:
        x, y, width, height = each.box
        box = np.divide([x, y, x + width, y + height], frame.pixels.shape[1::-1] * 2).clip(0, 1)
        outlined = detections_of(frame, [(outline_box(segmenter, box.tolist(), frame.small), each.presence)])
        named += [replace(found, box=each.box) for found in outlined]
    return own + name_detections(frame, named) + faint


def _filled(frame: Frame, detection: Detection) -> Mask:
    x, y, width, height = np.rint(np.multiply(detection.box, len(frame.small) / len(frame.pixels))).tolist()
    blank = np.zeros(frame.small.shape[:2], np.uint8)
    return cv2.rectangle(blank, (int(x), int(y)), (int(x + width), int(y + height)), 255, cv2.FILLED)


def _detection(found: Mapping[str, Any]) -> Detection:
    try:
        x, y, width, height = map(float, found["bbox"])
        score, label = float(found.get("score", 1)), found.get("label")
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise ValueError(
            f"A detector gives a dict with `bbox` for each product, not {found!r:.80}."
        ) from error
    if not (np.isfinite([x, y, width, height]).all() and min(width, height) >= 0 and 0 <= score <= 1):
        raise ValueError(f"A box needs a size of 0 or more and a score from 0 to 1: {found!r:.80}.")
    return Detection((x, y, width, height), score, sku=UNKNOWN if label in (None, "") else str(label))
