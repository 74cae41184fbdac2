"""A product's descriptor against a catalog: the nearest SKUs, and how likely each is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twicelook.checkout.catalog import Catalog
from twicelook.checkout.descriptors import Descriptor, Resemblance, compare
from twicelook.checkout.detections import SkuCandidate
from twicelook.checkout.evidence import CONFIRMED, Evidence, evidence, naming_odds, weighed
from twicelook.checkout.marks import Marks
from twicelook.datasets.labelled import spread_out

_SKUS_TRIED, _SKUS_STUDIED = 7, 3
_REFERENCES_TRIED, _PROFILED = 6, 4
_OUT_OF_REACH = 0.15  # of likeness: no other evidence makes up for so much


@dataclass(frozen=True)
class SkuMatch:
    sku: int
    references: list[int]
    """Likeliest first. Both are positions in the catalog's index."""
    resemblances: list[Resemblance]

    @property
    def likeness(self) -> float:
        return self.resemblances[0].likeness


def nearest(catalog: Catalog, seen: Descriptor, without: str = "") -> list[SkuMatch]:
    """The likeliest SKUs, best first. ``without`` is a reference to leave out.

    Only a shortlist is compared patch by patch, so a larger catalog costs one matrix product more.
    """
    index, shortlist = catalog.index, {}
    gists = index.gists @ seen.gist
    by_sku = np.maximum.reduceat(gists, index.starts[:-1])
    tried = min(_SKUS_TRIED, len(by_sku))
    for sku in np.sort(np.argpartition(-by_sku, tried - 1)[:tried]).tolist():
        own = index.of_sku(sku)
        ranked = own.start + np.argsort(-gists[own], kind="stable")[:_REFERENCES_TRIED]
        if rows := [row for row in ranked.tolist() if index.ids[row] != without]:
            shortlist[sku] = rows

    def against(rows: list[int]) -> list[tuple[Resemblance, int]]:
        return list(
            zip(compare(seen, [catalog.descriptor(index.ids[row]) for row in rows]), rows, strict=True)
        )

    # A glance at each SKU's likeliest reference shows which SKUs are worth all of theirs.
    glanced = sorted(((against(rows[:1]), sku) for sku, rows in shortlist.items()), reverse=True)
    studied = [
        (sorted(first + against(shortlist[sku][1:]), reverse=True), sku)
        for first, sku in glanced[:_SKUS_STUDIED]
    ]
    return [
        SkuMatch(sku, [row for _, row in own], [resemblance for resemblance, _ in own])
        for own, sku in sorted(studied, reverse=True)
    ]


def evidence_for(catalog: Catalog, match: SkuMatch, seen: Marks) -> Evidence:
    index = catalog.index
    known = [catalog.marks(index.ids[row]) for row in match.references[:CONFIRMED]]
    return evidence(match.resemblances, seen, known, len(index.skus))


def candidates(
    catalog: Catalog, found: Sequence[SkuMatch], seen: Marks, size: float, clipped: bool
) -> list[SkuCandidate]:
    """Likeliest first."""
    scores, least = catalog.encoder.calibration, found[0].likeness - _OUT_OF_REACH
    held = [(each, evidence_for(catalog, each, seen)) for each in found if each.likeness > least]
    held.sort(key=lambda pair: -weighed(scores.choice, pair[1]))
    twins = _twins(catalog, held[0][0].sku)
    return [
        SkuCandidate(
            each.sku,
            each.references[0],
            each.likeness,
            size,
            naming_odds(scores.naming, own),
            weighed(scores.choice, own),
            min(resemblance.other_shape for resemblance in each.resemblances),
            each.sku in twins,
            clipped,
        )
        for each, own in held
    ]


def _twins(catalog: Catalog, sku: int) -> set[int]:
    """It, and the SKUs whose references show the same artwork, such as another size."""
    if sku not in catalog.twins:
        ids, likenesses = catalog.index.ids[catalog.index.of_sku(sku)], defaultdict(list)
        for at in spread_out(len(ids), _PROFILED):
            for each in nearest(catalog, catalog.descriptor(ids[at]), without=ids[at]):
                likenesses[each.sku].append(each.likeness)
        same = catalog.encoder.calibration.same_print
        catalog.twins[sku] = {sku, *(other for other, alike in likenesses.items() if np.mean(alike) > same)}
    return catalog.twins[sku]
