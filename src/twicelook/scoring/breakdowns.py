"""One set of figures for the whole, for each slice of the images, and for each SKU."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from twicelook.core.boxes import Flags, Floats, Integers
from twicelook.core.sorting import run_starts, stable_order
from twicelook.scoring.average_precision import FIGURES, Ranking, coco_figures
from twicelook.scoring.record import Money, Slice, detection, share
from twicelook.scoring.table import ERRORS, Kind, MatchTable, count_kinds, faults


@dataclass(frozen=True, eq=False)
class Scorer:
    table: MatchTable
    ranking: Ranking
    prices: Floats | None
    in_pixels: bool

    @cached_property
    def _in_play(self) -> Flags:
        """The rows of the baskets with more than a box under the threshold."""
        return self.table.baskets.true + self.table.baskets.predicted > 0

    def whole(self, skus: Sequence[str]) -> tuple[dict[str, Any], list[Slice], list[float]]:
        """The fields of ``Figures`` for everything, a slice for each SKU in play, and the precision curve."""
        table, baskets = self.table, self.table.baskets
        everything = np.ones(table.images, bool)
        coco, curve = coco_figures(self.ranking, table.skus, everything, self.in_pixels)
        mine = count_kinds(table.predictions.sku, table.kind, table.skus)
        theirs = count_kinds(table.truth.sku, table.truth_kind, table.skus)
        rows = np.flatnonzero(self._in_play)
        rows = rows[stable_order(baskets.sku[rows])]
        starts = np.flatnonzero(run_starts(baskets.sku[rows]))
        by_sku = [
            # A SKU is counted in the images that hold it or where it is predicted.
            Slice(
                name=skus[sku],
                **self._fields(
                    coco[sku : sku + 1], mine[sku], theirs[sku], own, int(baskets.is_sku[own].sum())
                ),
            )
            for sku, own in zip(baskets.sku[rows[starts]], np.split(rows, starts[1:]), strict=False)
        ]
        return self._of_images(everything, coco), by_sku, curve.tolist()

    def slices(self, parts: Mapping[str, Flags]) -> list[Slice]:
        return [
            Slice(
                name=name,
                **self._of_images(
                    images, coco_figures(self.ranking, self.table.skus, images, self.in_pixels)[0]
                ),
            )
            for name, images in parts.items()
        ]

    def _of_images(self, images: Flags, coco: Floats) -> dict[str, Any]:
        mine, theirs = (images @ kinds for kinds in self.table.kinds_by_image)
        rows = np.flatnonzero(images[self.table.baskets.image] & self._in_play)
        return self._fields(coco, mine, theirs, rows, int(images.sum()))

    def _fields(
        self, coco: Floats, mine: Integers, theirs: Integers, rows: Integers, images: int
    ) -> dict[str, Any]:
        """From COCO figures by SKU, counts of each kind of prediction and product, and rows of baskets."""
        boxes, products, tp = (
            int(mine[: Kind.UNCOUNTED].sum()),
            int(theirs[: Kind.UNCOUNTED].sum()),
            int(mine[Kind.RIGHT]),
        )
        # A wrongly named box is this SKU's find if the product is this SKU's, and a stray otherwise.
        found, strays = tp + int(theirs[Kind.WRONG_SKU]), boxes - tp - int(mine[Kind.WRONG_SKU])
        known = ~np.isnan(coco)
        means = map(share, coco.sum(axis=0, where=known).tolist(), known.sum(axis=0).tolist())
        return {
            "images": images,
            "products": products,
            **dict(zip(FIGURES, means, strict=True)),
            **vars(detection(tp, boxes - tp, products - tp)),
            "found": detection(found, strays, products - found),
            "sku_accuracy": share(tp, found),
            "errors": {
                kind.key: count for kind, count in zip(ERRORS, faults(mine, theirs).tolist(), strict=True)
            },
            **self._counting(rows, images),
        }

    def _counting(self, rows: Integers, images: int) -> dict[str, Any]:
        """The RPC benchmark's four metrics, and what the miscounts cost."""
        baskets = self.table.baskets
        rows = rows[baskets.is_sku[rows]]
        image, sku, true, predicted = (
            column[rows] for column in (baskets.image, baskets.sku, baskets.true, baskets.predicted)
        )
        surplus = predicted - true
        wrong = np.flatnonzero(surplus)
        firsts = run_starts(image[wrong])  # of each miscounted image, as they are in order
        off, present, most = (
            np.bincount(sku, each) for each in (np.abs(surplus), true, np.maximum(true, predicted))
        )
        money = None
        if self.prices is not None:
            charged = (surplus * self.prices[sku])[wrong]
            # Rounding keeps 0.1 + 0.2 - 0.3 from spoiling a bill.
            bills = np.bincount(firsts.cumsum(), charged).round(6)
            money = Money(
                value=round(float(true @ self.prices[sku]), 6),
                overcharged=round(float(charged[charged > 0].sum()), 6),
                undercharged=round(abs(float(charged[charged < 0].sum())), 6),
                net=round(float(charged.sum()), 6),
                bills_over=round(float(bills[bills > 0].sum()), 6),
                bills_under=round(abs(float(bills[bills < 0].sum())), 6),
                exact_bills=share(images - int(np.count_nonzero(bills)), images),
            )
        return {
            "cacc": share(images - int(firsts.sum()), images),
            "acd": share(float(off.sum()), images),
            "mccd": _mean_ratio(off, present),
            "mciou": _mean_ratio(most - off, most),
            "money": money,
        }


def _mean_ratio(parts: Any, wholes: Any) -> float | None:
    kept = wholes > 0
    return share(float((parts[kept] / wholes[kept]).sum()), int(kept.sum()))
