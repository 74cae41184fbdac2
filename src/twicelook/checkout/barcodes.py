"""Reading the EAN or UPC that is printed on a product."""

from collections import Counter
from collections.abc import Iterator

import cv2
import numpy as np

from twicelook.checkout.catalog import Catalog
from twicelook.core.arrays import Floats, Mask, Pixels, resize, shrink
from twicelook.core.keys import code_key
from twicelook.vision.masks import bounding_box

_NARROWEST = 95  # pixels: one for each module of an EAN-13
_ON_PRODUCT = 0.8  # of the bars' area
# OpenCV misreads about one real barcode in twenty, check digit and all. So it also reads four strips
# across the bars, each from and to a share of their height and at its own width, and most must agree.
_STRIPS = (0.1, 0.35, 380), (0.3, 0.55, 475), (0.5, 0.75, 570), (0.65, 0.9, 665)
_AGREEING = 3
_STRIP_HEIGHT = 48


def sku_by_barcode(catalog: Catalog, pixels: Pixels, mask: Mask) -> str | None:
    """The SKU whose barcode is on the product, or None if there is no such SKU or more than one.

    ``pixels`` is the whole picture at full size, and ``mask`` covers it at any resolution.
    """
    if not catalog.has_gtins:
        return None
    skus = {catalog.codes[code] for code in read_barcodes(pixels, mask) if code in catalog.codes}
    return skus.pop() if len(skus) == 1 else None


def read_barcodes(pixels: Pixels, mask: Mask, side: int = 900) -> set[str]:
    """The ``code_key`` of each barcode within the mask. Bars are sought in a copy up to ``side`` px long."""
    box = bounding_box(mask, pixels.shape)
    if box.extent < _NARROWEST:
        return set()
    window = box.grown(0.05 * box.extent, pixels.shape)
    grey = cv2.cvtColor(pixels[window.slices], cv2.COLOR_RGB2GRAY)
    detector = cv2.barcode.BarcodeDetector()  # it keeps state, so threads cannot share one
    detector.setDownsamplingThreshold(side)
    to_mask, codes = np.divide(mask.shape[::-1], pixels.shape[1::-1]), set()
    for corners in _places(detector, grey, min(side, window.extent)):
        if _share_on(mask, (corners + window[:2]) * to_mask) >= _ON_PRODUCT:
            readings = (detector.decodeWithType(*view)[1] for view in _views(grey, corners))
            votes = Counter(code for each in readings for code in each if code)
            codes |= {code_key(code) for code, count in votes.items() if count >= _AGREEING}
    return codes


def _places(detector: cv2.barcode.BarcodeDetector, grey: Pixels, side: int) -> Iterator[Floats]:
    """OpenCV seeks dense edges, and misses wide, crisp bars unless they are softened or made smaller."""
    for length in (side, side // 2):
        small = cv2.GaussianBlur(shrink(grey, length), (0, 0), 1)
        found, places = detector.detectMulti(small)
        if found:
            yield from np.reshape(places, (-1, 4, 2)) * np.float32(max(grey.shape) / length)


def _share_on(mask: Mask, corners: Floats) -> float:
    bars = cv2.fillConvexPoly(np.zeros_like(mask), np.rint(corners).astype(np.int32), 255)
    return float(cv2.mean(mask, bars)[0]) / 255


def _views(grey: Pixels, corners: Floats) -> Iterator[tuple[Pixels, Floats]]:
    """Pictures of one barcode, each with its corners there: as it was found, and then its strips."""
    yield grey, corners[None]
    foot, head, far_head, _ = corners
    across, down = far_head - head, foot - head
    for top, bottom, width in _STRIPS:
        rows = max(8, round(float(np.linalg.norm(down)) * (bottom - top)))
        steps = np.c_[1.2 * across / width, (bottom - top) * down / rows, head - 0.1 * across + top * down]
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        strip = cv2.warpAffine(grey, steps, (width, rows), None, flags, cv2.BORDER_REPLICATE)
        right, low = width - 1, _STRIP_HEIGHT - 1
        whole = np.array([[[0, low], [0, 0], [right, 0], [right, low]]], np.float32)
        yield resize(resize(strip, width, 8), width, _STRIP_HEIGHT), whole  # averaged along the bars
