"""From outlines to SKUs: by look, then by size between SKUs that look the same."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from twicelook.checkout.catalog import Catalog, Index
from twicelook.checkout.descriptors import Descriptor, compare, describe_product, upright
from twicelook.checkout.detections import Detection, SkuCandidate, is_clipped
from twicelook.checkout.frames import Frame
from twicelook.checkout.marks import Marks, marks_of
from twicelook.checkout.matching import candidates, nearest
from twicelook.core.arrays import Floats, Mask
from twicelook.core.hardware import across_cores, side_by_side
from twicelook.core.keys import UNKNOWN
from twicelook.core.timers import stage
from twicelook.models.protocols import PrintEncoder
from twicelook.vision.masks import area

_SETTLED = 12.0  # in log-odds
LENGTH, _BYSTANDERS_TRIED = 224, 3


@stage("boxes")
def detections_of(frame: Frame, outlines: Sequence[tuple[Mask, float]]) -> list[Detection]:
    """Each mask, with the chance that it is a product, as a detection with its candidates and no name yet."""
    masks = [(fitted, chance) for mask, chance in outlines if (fitted := frame.fitted(mask)).any()]
    masks = [(mask, chance) for mask, chance in masks if not frame.is_fixture(mask)]
    detections = [Detection(frame.box_of(mask), chance, mask) for mask, chance in masks]
    if frame.catalog is None or not masks:
        return detections
    found = across_cores(partial(_candidates, frame, frame.catalog), [mask for mask, _ in masks])
    return [replace(each, candidates=own) for each, own in zip(detections, found, strict=True) if own]


def seen_in(frame: Frame, mask: Mask, encoder: PrintEncoder) -> tuple[Descriptor, Marks]:
    cutout = upright(frame.lit, mask, LENGTH)
    return side_by_side(lambda: describe_product(cutout, encoder), lambda: marks_of(cutout))


def _candidates(frame: Frame, catalog: Catalog, mask: Mask) -> list[SkuCandidate]:
    """None for a thing that training has shown to be no product."""
    descriptor, marks = seen_in(frame, mask, catalog.encoder)
    found = nearest(catalog, descriptor)
    ranked = candidates(catalog, found, marks, frame.size_of(mask), is_clipped(mask))
    if ranked[0].odds > 0 or not catalog.bystanders:  # a bystander may have been enrolled since
        return ranked
    likely = sorted(catalog.bystanders, key=lambda each: -each.gist @ descriptor.gist)[:_BYSTANDERS_TRIED]
    bar = max(found[0].likeness, frame.calibration.same_print)
    return [] if any(each.likeness > bar for each in compare(descriptor, likely)) else ranked


def name_detections(frame: Frame, detections: Sequence[Detection]) -> list[Detection]:
    """The camera's distance is unknown, so a size counts only against the other products in the picture."""
    if frame.catalog is None:
        return list(detections)
    detections = by_barcode(frame, detections)
    index = frame.catalog.index
    clear = [each for each in detections if each.odds > 0 and each.presence > 0.3]
    anchors = {
        each: (each.candidates[0].sku, zoom)
        for each in clear
        if not each.candidates[0].clipped and len(_twins(each)) == 1
        if np.isfinite(zoom := _zoom(index, each.candidates[0])[0])
    }
    named = []
    for each in detections:
        others = [anchor for other, anchor in anchors.items() if other is not each]
        peers = [other for other in clear if other is not each]
        named.append(_named(index, each, peers, dict(others)) if each.candidates else each)
    return named


def by_barcode(frame: Frame, detections: Sequence[Detection]) -> list[Detection]:
    """A barcode of the catalog's settles the name of the product that it is on, whatever that looks like."""
    catalog, settled = frame.catalog, list(detections)
    if catalog is None or not catalog.has_gtins:
        return settled
    for at, each in enumerate(detections):
        if each.mask is None or not each.candidates or each.candidates[0].by_barcode:
            continue
        own = each.mask.copy()
        for other in detections:  # a smaller product may lie on it
            if other.mask is not None and area(other.mask) < area(each.mask):
                own &= ~other.mask
        if own.any() and (name := frame.sku_by_barcode(own)):
            sku = catalog.index.skus.index(name)
            usual = replace(
                each.candidates[0], sku=sku, reference=catalog.index.of_sku(sku).start, likeness=0
            )
            found = next((it for it in each.candidates if it.sku == sku), usual)
            settled[at] = replace(
                each, candidates=[replace(found, odds=_SETTLED, is_twin=True, by_barcode=True)]
            )
    return settled


def _twins(detection: Detection) -> list[SkuCandidate]:
    return [candidate for candidate in detection.candidates if candidate.is_twin]


def _zoom(index: Index, candidate: SkuCandidate) -> tuple[float, float]:
    """The logarithm of how much larger it shows than in the SKU's references, and that figure's spread."""
    sizes = index.sizes[index.of_sku(candidate.sku)]
    sizes = np.log(sizes[np.isfinite(sizes)])
    if not len(sizes):
        return np.nan, np.nan
    return float(np.log(candidate.size) - np.median(sizes)), float(np.hypot(0.06, sizes.std()))


_ZOOMS = np.linspace(-2.5, 2.5, 251)
# Most often the references come from the same camera. If not, they may be at any scale.
_USUAL_ZOOM = np.exp(-0.5 * (_ZOOMS / 0.12) ** 2) + 0.02


def _fits(index: Index, candidates: Sequence[SkuCandidate]) -> Floats:
    """Candidates x zooms: how well each candidate's size fits if the whole picture is at that zoom."""
    fits = np.ones((len(candidates), len(_ZOOMS)))
    zooms = [_zoom(index, candidate) for candidate in candidates]
    if np.isfinite(zooms).all():
        for row, (candidate, (zoom, spread)) in enumerate(zip(candidates, zooms, strict=True)):
            miss = zoom - _ZOOMS
            spreads = np.where(candidate.clipped & (miss < 0), 0.2, spread)
            fits[row] = np.exp(-0.5 * (miss / spreads) ** 2) + 0.003
    return fits


def _odds(candidates: Sequence[SkuCandidate]) -> Floats:
    """Each against the first."""
    return np.exp([candidate.merit - candidates[0].merit for candidate in candidates])


def _named(
    index: Index,
    detection: Detection,
    peers: Sequence[Detection],
    anchors: dict[int, float],
) -> Detection:
    zoom = _USUAL_ZOOM.copy()
    for peer in peers:
        zoom *= _odds(_twins(peer)) ** 0.5 @ _fits(index, _twins(peer))
        zoom /= zoom.sum()
    twins = _twins(detection)
    fit = _fits(index, twins) @ zoom
    # Between two sizes of one artwork, a little more likeness is chance, and counts for less.
    chances = _odds(twins) ** (0.4 if fit.max() > 4 * fit.min() else 1) * fit
    chances /= chances.sum()
    order = np.argsort(-chances, kind="stable")
    best, share = twins[order[0]], float(chances[order[0]])
    ranked = [
        *(twins[at] for at in order),
        *(candidate for candidate in detection.candidates if candidate not in twins),
    ]
    # The likeliest SKU and its twins stand against the other candidates as one.
    strangers_to_it = [each for each in ranked if not each.is_twin]
    share /= float(_odds([detection.candidates[0], *strangers_to_it]).sum())
    known = float(scipy.special.expit(detection.odds))
    if known < 0.5:
        return replace(detection, sku=UNKNOWN, candidates=ranked, certainty=1 - known)
    return replace(
        detection,
        sku=index.skus[best.sku],
        candidates=ranked,
        certainty=known * share,
        share=share,
        misfit=_misfit(index, best, [zoom for sku, zoom in anchors.items() if sku != best.sku]),
    )


def _misfit(index: Index, candidate: SkuCandidate, anchors: Sequence[float]) -> float:
    """Only where other SKUs show that the references are to scale, and from a camera like this one."""
    scale = np.median(anchors) if anchors else np.inf
    zoom, spread = _zoom(index, candidate)
    if candidate.by_barcode or abs(scale) > 0.2 or np.ptp(anchors) > 0.15 or not spread < 0.12:
        return 0.0
    return max(0.0, float(zoom - scale)) if candidate.clipped else float(zoom - scale)
