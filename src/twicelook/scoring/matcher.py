"""The one matcher: COCO's greedy rule, run for all its thresholds and size ranges at once.

A match is tried in 41 *lanes*, each a bit of one integer: ten IoU thresholds for each of COCO's four size
ranges, then the threshold that the user chose. A lane is an independent run of the same rule.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from twicelook.core.boxes import Boxes, Flags, Floats, Integers, intersections, over_union
from twicelook.core.sorting import run_starts, stable_order

THRESHOLDS = np.linspace(0.5, 0.95, 10)
SIZE_RANGES = ((0, 1e10), (0, 32**2), (32**2, 96**2), (96**2, 1e10))
CHOSEN = 1 << len(THRESHOLDS) * len(SIZE_RANGES)
# Below this IoU a box is not an attempt at the product, as in the TIDE error analysis.
NEAR_IOU = 0.1
# A box that holds this much of a product covers it.
COVERED = 0.6

_ROWS_AT_ONCE = 2**14
_EVERY_LANE = 2 * CHOSEN - 1
_FIRST_LANES = [1 << len(THRESHOLDS) * size for size in range(len(SIZE_RANGES))]


@dataclass(frozen=True, eq=False)
class Pairs:
    """Predictions and products that overlap. ``covered`` is the share of the product inside the box."""

    prediction: Integers
    truth: Integers
    iou: Floats
    covered: Floats

    def __getitem__(self, rows: Integers | Flags) -> "Pairs":
        at = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return Pairs(self.prediction[at], self.truth[at], self.iou[at], self.covered[at])


@dataclass(frozen=True, eq=False)
class Matches:
    """Predictions go by image, best score first; ``by_sku`` orders them by SKU and score, as AP ranks them.

    ``rank`` is a prediction's place among those of its image and SKU. ``hits``, ``ignored`` and
    ``truth_ignored`` are sets of lanes. ``partner`` is the product matched in the chosen lane, or -1.
    """

    truth: Boxes
    predictions: Boxes
    by_sku: Integers
    rank: Integers
    pairs: Pairs
    hits: Integers
    ignored: Integers
    truth_ignored: Integers
    partner: Integers


def match(
    truth: Boxes, predictions: Boxes, iou: float, max_dets: int | None, ignore_difficult: bool
) -> Matches:
    if (np.diff(truth.image) < 0).any():
        truth = truth[stable_order(truth.image)]
    predictions, by_sku, rank = _ranked(predictions, max_dets)
    pairs = _overlapping(truth, predictions, min(iou, NEAR_IOU))
    truth_ignored = _lanes_outside(truth.object_area)
    truth_ignored[truth.crowd | (truth.difficult & ignore_difficult)] = _EVERY_LANE

    right_sku = predictions.sku[pairs.prediction] == truth.sku[pairs.truth]
    offers = in_preferred_order(pairs[right_sku & reaches(pairs.iou, min(iou, THRESHOLDS[0]))])
    lanes = ((1 << np.searchsorted(THRESHOLDS, offers.iou, "right")) - 1) * sum(_FIRST_LANES)
    lanes |= reaches(offers.iou, iou) * CHOSEN
    won = _lanes_won(offers, lanes, truth_ignored[offers.truth], truth, len(predictions))

    matched, hits = np.zeros((2, len(predictions)), np.int64)
    np.bitwise_or.at(matched, offers.prediction, won)
    np.bitwise_or.at(hits, offers.prediction, won & ~truth_ignored[offers.truth])
    ignored = (matched & ~hits) | (_lanes_outside(predictions.box_area) & ~matched)
    partner = np.full(len(predictions), -1)
    chosen = offers[won & CHOSEN != 0]
    partner[chosen.prediction] = chosen.truth
    return Matches(truth, predictions, by_sku, rank, pairs, hits, ignored, truth_ignored, partner)


def _lanes_won(offers: Pairs, lanes: Integers, shunned: Integers, truth: Boxes, predictions: int) -> Integers:
    """``shunned`` are the lanes in which an offer's product is ignored. An offer with no rival wins all."""
    rivals = sum(np.bincount(side)[side] - 1 for side in (offers.prediction, offers.truth))
    at = np.flatnonzero(rivals)
    # A prediction tries every product that counts before any that is ignored, so each pair is offered twice.
    twice = stable_order(np.concatenate([2 * offers.prediction[at], 2 * offers.prediction[at] + 1]))
    halves = np.concatenate([lanes[at] & ~shunned[at], lanes[at] & shunned[at]])[twice]
    rows, won = np.tile(at, 2)[twice], np.where(rivals, 0, lanes)
    np.bitwise_or.at(won, rows, take_turns(offers[rows], halves, truth, predictions))
    return won


def reaches(iou: Floats, threshold: float) -> Flags:
    """Rounding can leave a perfect box just short of 1, so COCO asks for no more than this."""
    return iou >= min(threshold, 1 - 1e-10)


def in_preferred_order(pairs: Pairs) -> Pairs:
    """Better predictions first, each with its best overlap first; of equal overlaps COCO takes the later."""
    # Pairs arrive sorted by prediction, so only those of a prediction with a choice need to move.
    order = np.arange(len(pairs.prediction))
    several = np.flatnonzero(np.bincount(pairs.prediction)[pairs.prediction] > 1)
    order[several] = several[
        np.lexsort((-pairs.truth[several], -pairs.iou[several], pairs.prediction[several]))
    ]
    return pairs[order]


def take_turns(offers: Pairs, lanes: Integers, truth: Boxes, predictions: int) -> Integers:
    """The lanes each offer wins when, in order, it takes those that neither of its boxes has used up.

    Images cannot affect each other, so the nth offer of every image is settled in one step.
    """
    turn = _place_in_run(truth.image[offers.truth])
    order = stable_order(turn)
    mine, theirs, open_lanes = offers.prediction[order], offers.truth[order], lanes[order]
    # A crowd region is never used up.
    exhausts = np.where(truth.crowd, 0, _EVERY_LANE)[theirs]
    done, taken = np.zeros(predictions, np.int64), np.zeros(len(truth), np.int64)
    for start, stop in pairwise([0, *np.cumsum(np.bincount(turn)).tolist()]):
        i, j = mine[start:stop], theirs[start:stop]
        open_lanes[start:stop] &= ~(done[i] | taken[j])
        done[i] |= open_lanes[start:stop]
        taken[j] |= open_lanes[start:stop] & exhausts[start:stop]
    won = np.empty_like(lanes)
    won[order] = open_lanes
    return won


def _ranked(predictions: Boxes, max_dets: int | None) -> tuple[Boxes, Integers, Integers]:
    """Equal scores keep the order of their images, then of their file, as they do in COCO."""
    ranked = predictions[_best_first_within(predictions.image, predictions.score)]
    by_sku = _best_first_within(ranked.sku, ranked.score)
    cells = ranked.image * (ranked.sku.max(initial=0) + 1) + ranked.sku
    by_cell = stable_order(cells)
    rank = np.empty_like(by_cell)
    rank[by_cell] = _place_in_run(cells[by_cell])
    if max_dets is not None and (rank >= max_dets).any():
        return _ranked(ranked[rank < max_dets], None)
    return ranked, by_sku, rank


def _best_first_within(keys: Integers, score: Floats) -> Integers:
    """A stable order by key, then by falling score. Whole keys are sorted a cacheful at a time."""
    order = stable_order(keys)
    keys, score = keys[order], score[order]
    for start, stop in pairwise([*np.unique(np.searchsorted(keys, keys[::_ROWS_AT_ONCE])), len(keys)]):
        level = np.unique(-score[start:stop], return_inverse=True)[1]
        order[start:stop] = order[start:stop][
            stable_order((keys[start:stop] - keys[start]) * len(level) + level)
        ]
    return order


def _place_in_run(keys: Integers) -> Integers:
    """0, 1, 2... within each run of equal keys."""
    places = np.arange(len(keys))
    return places - np.maximum.accumulate(places * run_starts(keys))


def _overlapping(truth: Boxes, predictions: Boxes, least_iou: float) -> Pairs:
    mine, theirs = predictions.box_area, truth.box_area
    empty = np.zeros(0, np.int64)
    parts = [Pairs(empty, empty, np.zeros(0), np.zeros(0))]
    for i, j, shared in intersections(predictions, truth):
        # Against a crowd, COCO asks only how much of the prediction lies inside it.
        own, labelled = mine[i], theirs[j]
        iou = np.where(truth.crowd[j], shared / own, over_union(shared, own, labelled))
        covered = shared / labelled
        parts.append(Pairs(i, j, iou, covered)[(iou >= least_iou) | (covered >= COVERED)])
    return Pairs(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))


def _lanes_outside(area: Floats) -> Integers:
    lanes = np.zeros(len(area), np.int64)
    for first, (least, most) in zip(_FIRST_LANES, SIZE_RANGES, strict=True):
        lanes |= ((area < least) | (area > most)) * (first * (2 ** len(THRESHOLDS) - 1))
    return lanes
