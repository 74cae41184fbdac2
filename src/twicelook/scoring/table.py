"""The match table: what became of every prediction and every product. All scores are read from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from twicelook.core.boxes import Boxes, Flags, Integers
from twicelook.core.sorting import distinct
from twicelook.scoring.matcher import (
    CHOSEN,
    COVERED,
    NEAR_IOU,
    Matches,
    Pairs,
    in_preferred_order,
    match,
    reaches,
    take_turns,
)
from twicelook.scoring.record import Settings


class Kind(IntEnum):
    RIGHT = 0
    MISSED = 1
    WRONG_SKU = 2
    DUPLICATE = 3
    BADLY_PLACED = 4
    MERGED = 5
    BACKGROUND = 6
    # A crowd or ignored product, a box on one, or a box under the confidence threshold.
    UNCOUNTED = 7

    @cached_property
    def key(self) -> str:
        return self.name.lower()

    @property
    def title(self) -> str:
        return self.key.replace("_", " ").replace("sku", "SKU")


ERRORS = tuple(kind for kind in Kind if kind not in (Kind.RIGHT, Kind.UNCOUNTED))
_OF_PRODUCTS = np.isin(list(Kind), (Kind.MISSED, Kind.MERGED))


@dataclass(frozen=True, eq=False)
class Baskets:
    """One row for each SKU that is in an image or predicted there, with the true and predicted count.

    The rows of `unknown` have ``is_sku`` false: it is no SKU, so no counting metric reads them.
    """

    image: Integers
    sku: Integers
    true: Integers
    predicted: Integers
    row_of_prediction: Integers
    is_sku: Flags

    @property
    def surplus(self) -> Integers:
        """Predicted minus true, and 0 for what is no SKU."""
        return np.where(self.is_sku, self.predicted - self.true, 0)


@dataclass(frozen=True, eq=False)
class MatchTable:
    """``kind`` and ``partner`` have a row for each of ``predictions``; the ``truth_`` pair, for ``truth``.

    A partner is the box on the other side that the kind is about, or -1.
    """

    matches: Matches
    images: int
    skus: int
    kind: Integers
    partner: Integers
    truth_kind: Integers
    truth_partner: Integers
    unknown: Sequence[int] = ()

    @property
    def truth(self) -> Boxes:
        return self.matches.truth

    @property
    def predictions(self) -> Boxes:
        return self.matches.predictions

    @cached_property
    def baskets(self) -> Baskets:
        truth, predictions = self.truth, self.predictions
        cells = np.concatenate([boxes.image * self.skus + boxes.sku for boxes in (truth, predictions)])
        firsts, rows = distinct(cells)
        cells = cells[firsts]
        theirs, mine = rows[: len(truth)], rows[len(truth) :]
        true = np.bincount(theirs[self.truth_kind != Kind.UNCOUNTED], minlength=len(cells))
        predicted = np.bincount(mine[self.kind != Kind.UNCOUNTED], minlength=len(cells))
        image, sku = np.divmod(cells, max(self.skus, 1))
        return Baskets(image, sku, true, predicted, mine, ~np.isin(sku, self.unknown))

    @cached_property
    def exact(self) -> Flags:
        """For each image, whether every SKU's count is right."""
        baskets = self.baskets
        return ~np.isin(np.arange(self.images), baskets.image[baskets.surplus != 0])

    @cached_property
    def kinds_by_image(self) -> tuple[Integers, Integers]:
        """Counts of each kind, an image to a row: of predictions, and of products."""
        return (
            count_kinds(self.predictions.image, self.kind, self.images),
            count_kinds(self.truth.image, self.truth_kind, self.images),
        )


def count_kinds(owner: Integers, kind: Integers, owners: int) -> Integers:
    return np.bincount(owner * len(Kind) + kind, minlength=owners * len(Kind)).reshape(owners, len(Kind))


def faults(of_predictions: Integers, of_truth: Integers) -> Integers:
    """Counts for each of ``ERRORS``: of products if missed or merged, otherwise of boxes."""
    return np.where(_OF_PRODUCTS, of_truth, of_predictions)[..., ERRORS[0] : ERRORS[-1] + 1]


def build_table(
    truth: Boxes, predictions: Boxes, images: int, skus: int, settings: Settings, unknown: Sequence[int] = ()
) -> MatchTable:
    """``unknown`` lists the classes that are no SKU."""
    matches = match(truth, predictions, settings.iou, settings.max_dets, settings.ignore_difficult)
    truth, predictions = matches.truth, matches.predictions
    answered = (predictions.score >= settings.conf) & (matches.ignored & CHOSEN == 0)
    counted = matches.truth_ignored & CHOSEN == 0
    kind = np.where(answered, Kind.BACKGROUND, Kind.UNCOUNTED)
    truth_kind = np.where(counted, Kind.MISSED, Kind.UNCOUNTED)
    partner, truth_partner = np.full(len(predictions), -1), np.full(len(truth), -1)
    pairs = in_preferred_order(
        matches.pairs[answered[matches.pairs.prediction] & counted[matches.pairs.truth]]
    )

    def unexplained(pairs: Pairs) -> Flags:
        return np.asarray(kind[pairs.prediction] == Kind.BACKGROUND)

    def still_missed(pairs: Pairs) -> Flags:
        return np.asarray(truth_kind[pairs.truth] == Kind.MISSED)

    def settle(pairs: Pairs, outcome: Kind) -> None:
        """Give the kind to whichever side of each pair has none yet; a box's first pair is its best."""
        mine = pairs[unexplained(pairs)]
        rows, firsts = np.unique(mine.prediction, return_index=True)
        kind[rows], partner[rows] = outcome, mine.truth[firsts]
        theirs = pairs[still_missed(pairs)]
        rows, firsts = np.unique(theirs.truth, return_index=True)
        truth_kind[rows], truth_partner[rows] = outcome, theirs.prediction[firsts]

    settle(pairs[matches.partner[pairs.prediction] == pairs.truth], Kind.RIGHT)
    # The same rule, blind to SKUs, on what is left: naming a product right is never undone by finding it.
    offers = pairs[unexplained(pairs) & still_missed(pairs) & reaches(pairs.iou, settings.iou)]
    settle(
        offers[take_turns(offers, np.ones_like(offers.truth), truth, len(predictions)) > 0], Kind.WRONG_SKU
    )
    settle(pairs[unexplained(pairs) & reaches(pairs.iou, settings.iou)], Kind.DUPLICATE)

    covers = pairs[pairs.covered >= COVERED]
    covers = covers[np.bincount(covers.prediction)[covers.prediction] > 1]
    settle(covers[unexplained(covers) & still_missed(covers)], Kind.MERGED)
    settle(covers[unexplained(covers)], Kind.DUPLICATE)
    # A box around two like products passes for one of them; the other was swallowed, not overlooked.
    swallowed = covers[still_missed(covers) & (kind[covers.prediction] <= Kind.WRONG_SKU)]
    own = truth[partner[swallowed.prediction]].box_area
    other = truth.box_area[swallowed.truth]
    box = predictions.box_area[swallowed.prediction]
    settle(swallowed[np.abs(box - own - other) < np.abs(box - own)], Kind.MERGED)

    near = pairs[unexplained(pairs) & (pairs.iou >= NEAR_IOU)]
    settle(near[np.unique(near.prediction, return_index=True)[1]], Kind.BADLY_PLACED)
    return MatchTable(matches, images, skus, kind, partner, truth_kind, truth_partner, unknown)
