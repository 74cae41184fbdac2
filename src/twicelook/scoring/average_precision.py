"""COCO's twelve figures, for each SKU."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twicelook.core.boxes import Flags, Floats, Integers
from twicelook.scoring.matcher import SIZE_RANGES, THRESHOLDS, Matches

RECALLS = np.linspace(0, 1, 101)
FIGURES = (
    *("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"),
    *("ar1", "ar10", "ar", "ar_small", "ar_medium", "ar_large"),
)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The match table's columns in the order that AP reads them: by SKU, best score first."""

    image: Integers
    sku: Integers
    rank: Integers
    hits: Integers
    ignored: Integers
    matches: Matches

    @classmethod
    def of(cls, matches: Matches) -> "Ranking":
        boxes = matches.predictions
        columns = (boxes.image, boxes.sku, matches.rank, matches.hits, matches.ignored)
        image, sku, rank, hits, ignored = (column[matches.by_sku] for column in columns)
        return cls(image, sku, rank, hits, ignored, matches)


def coco_figures(ranking: Ranking, skus: int, images: Flags, in_pixels: bool) -> tuple[Floats, Floats]:
    """For the chosen ``images``: a row of ``FIGURES`` for each SKU, and mean precision at ``RECALLS``.

    A figure is NaN where the SKU has no product of that size. The curve is at IoU 0.5.
    """
    truth, truth_ignored = ranking.matches.truth, ranking.matches.truth_ignored
    rows = slice(None) if images.all() else np.flatnonzero(images[ranking.image])
    sku, rank, hits, ignored = (
        column[rows] for column in (ranking.sku, ranking.rank, ranking.hits, ranking.ignored)
    )
    truth_sku, truth_ignored = (column[images[truth.image]] for column in (truth.sku, truth_ignored))
    steps = len(THRESHOLDS)
    precision, recall = np.full((2, len(SIZE_RANGES), steps, skus), np.nan)
    early_recall = np.full((2, skus), np.nan)
    curve = np.zeros(0)
    for size in range(len(SIZE_RANGES) if in_pixels else 1):
        total = np.bincount(truth_sku, truth_ignored >> size * steps & 1 == 0, skus)
        if not len(present := np.flatnonzero(total)):
            continue
        needed = _hits_needed(total[present])
        hit, skip = ((lanes >> size * steps).astype(np.uint16) & 2**steps - 1 for lanes in (hits, ignored))
        for step, (sampled, found) in enumerate(
            _precisions(hit, skip, np.searchsorted(sku, present), needed)
        ):
            precision[size, step, present], recall[size, step, present] = (
                sampled.mean(axis=1),
                found / total[present],
            )
            if size == step == 0:
                curve = sampled.mean(axis=0)
        if size == 0:
            at = np.flatnonzero(hit != 0)
            for row, most in enumerate((1, 10)):
                found_early = np.bincount(sku[at], np.bitwise_count(hit[at]) * (rank[at] < most), skus)
                early_recall[row, present] = found_early[present] / total[present] / steps
    ap, ar = precision.mean(axis=1), recall.mean(axis=1)
    return np.stack([ap[0], precision[0, 0], precision[0, 5], *ap[1:], *early_recall, *ar], axis=1), curve


def _hits_needed(total: NDArray[Any]) -> Integers:
    """The fewest hits that reach each recall level, decided by the same float comparison as COCO's."""
    needed = np.ceil(RECALLS * total[:, None])
    needed -= (needed - 1) / total[:, None] >= RECALLS
    needed += needed / total[:, None] < RECALLS
    return np.asarray(np.maximum(needed, 1), np.int64)


def _precisions(
    hit: NDArray[np.uint16], skip: NDArray[np.uint16], starts: Integers, needed: Integers
) -> Iterator[tuple[Floats, Integers]]:
    """For each threshold: every SKU's best precision at or beyond each recall level, and its hits."""
    # Most boxes are no hit and count alike at every threshold. They only lengthen the ranking.
    varies = (hit != 0) | ((skip != 0) & (skip != 2 ** len(THRESHOLDS) - 1))
    plain = np.concatenate([[0], np.cumsum((skip == 0) & ~varies, dtype=np.int32)])
    rows = np.flatnonzero(varies)
    hit, skip, plain_before, plain_at_starts = hit[rows], skip[rows], plain[rows], plain[starts]
    starts = np.append(np.searchsorted(rows, starts), len(rows))
    # As whole numbers with earlier SKUs on top, so that one running maximum serves them all.
    bits = 61 - len(needed).bit_length()
    floors = np.arange(len(needed))[::-1] << (bits + 1)
    counted, needed = np.zeros(len(rows) + 1, np.int32), needed - 1
    for step in range(len(THRESHOLDS)):
        at = np.flatnonzero(hit & (1 << step) != 0)
        np.cumsum(skip & (1 << step) == 0, out=counted[1:])
        edges = np.searchsorted(at, starts)
        first, found = edges[:-1], edges[1:] - edges[:-1]
        ranked = (counted[1:] + plain_before)[at] - (counted[starts[:-1]] + plain_at_starts).repeat(found)
        precision = (np.arange(1, len(at) + 1) - first.repeat(found)) / ranked
        levels = (precision * 2.0**bits).astype(np.int64) + floors.repeat(found)
        # The last is a zero, for the levels that a SKU does not reach.
        best = np.zeros(len(at) + 1)
        np.maximum.accumulate(levels[::-1], out=levels[::-1])
        np.multiply(levels & (2 ** (bits + 1) - 1), 2.0**-bits, out=best[:-1])
        yield best.take(np.where(needed < found[:, None], needed + first[:, None], len(at))), found
