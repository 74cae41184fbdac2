"""Labels to check: places where the methods' word outweighs the truth's.

Each method disputes some labels. Its word counts for as much as such a dispute is rare for it with that SKU,
and its silence for as much as it usually finds. So a poor method neither raises doubts nor hides them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from twicelook.core.boxes import Boxes, Flags, Floats, Integers, overlaps
from twicelook.core.keys import UNKNOWN
from twicelook.datasets.joining.join import Joined
from twicelook.scoring.record import LabelSuspect, SuspectKind
from twicelook.scoring.table import Kind, MatchTable

_KINDS: tuple[SuspectKind, ...] = get_args(SuspectKind)
_WRONG, _MISSING, _NOTHING, _DUPLICATE, _MISPLACED = range(len(_KINDS))
_SUSPECTS_OF_A_KIND = 100
# Two boxes are on one product from the first IoU, and are drawn alike from the second.
_SAME_PLACE, _SAME_BOX = 0.5, 0.7
# How much likelier the methods' answers must be if the label is wrong than if it is right.
_LEAST_ODDS = 5
# A method's record on all SKUs counts as this many labels of each, and starts with as many undisputed ones.
_POOLED = 10


@dataclass(frozen=True, eq=False)
class _Disputes:
    """What one method holds against the truth. ``label`` is -1 for a missing one.

    ``boxes`` are its own, or the label where it sees nothing. ``weight`` and ``silence`` are log odds.
    """

    kind: Integers
    label: Integers
    boxes: Boxes
    weight: Floats
    silence: float


def label_suspects(tables: Sequence[MatchTable], joined: Joined) -> list[LabelSuspect]:
    """Kind by kind, the surest first."""
    truth, tables = tables[0].truth, [table for table in tables if len(table.predictions)]
    if not tables or not len(truth):
        return []
    is_named = np.array([sku != UNKNOWN for sku in joined.skus], bool)
    seen = np.array([np.isin(table.truth_kind, (Kind.RIGHT, Kind.WRONG_SKU)) for table in tables])
    extra, twin = _duplicates(tables, seen)
    settled = np.zeros(len(truth), bool)
    settled[extra] = settled[twin] = True
    disputes = [_disputes(table, is_named, settled) for table in tables]
    found: list[tuple[int, float, int, Boxes | None, int]]
    found = [(_DUPLICATE, 0.0, label, None, 0) for label in extra.tolist()]
    for own, odds in zip(disputes, _odds(disputes, len(joined.skus)), strict=True):
        refuted = (own.kind == _NOTHING) & seen[:, own.label].any(axis=0)
        rows = np.flatnonzero((odds >= np.log(_LEAST_ODDS)) & ~refuted)
        rows = rows[np.argsort(-odds[rows], kind="stable")]
        for kind in range(len(_KINDS)):
            surest = rows[own.kind[rows] == kind][:_SUSPECTS_OF_A_KIND].tolist()
            found += [(kind, -odds[at], own.label[at], own.boxes, at) for at in surest]
    found.sort(key=lambda each: each[:2])

    def suspect(kind: int, label: int, boxes: Boxes | None, at: int) -> LabelSuspect:
        said = None if kind == _NOTHING else boxes
        place, row = (said, at) if said and label < 0 else (truth, label)
        return LabelSuspect(
            kind=_KINDS[kind],
            image=joined.images[place.image[row]].label,
            index=place.image[row],
            bbox=place.xywh[row].tolist(),
            labelled=joined.skus[truth.sku[label]] if label >= 0 else None,
            predicted=joined.skus[said.sku[at]] if said else None,
            score=said.score[at] if said else None,
            predicted_bbox=said.xywh[at].tolist() if said else None,
        )

    return [
        suspect(kind, label, boxes, at)
        for place, (kind, _, label, boxes, at) in enumerate(found)
        if place < _SUSPECTS_OF_A_KIND or found[place - _SUSPECTS_OF_A_KIND][0] != kind
    ]


def _duplicates(tables: Sequence[MatchTable], seen: Flags) -> tuple[Integers, Integers]:
    """Labels that lie on another, where no method sees two products; and those others."""
    truth, counted = tables[0].truth, tables[0].truth_kind != Kind.UNCOUNTED
    votes = seen.sum(axis=0) + np.sum([table.truth_kind == Kind.RIGHT for table in tables], axis=0)
    unseen = np.flatnonzero(counted & ~seen.all(axis=0))
    extra, twin, iou = overlaps(truth[unseen], truth)
    extra = unseen[extra]
    lesser = (votes[extra] < votes[twin]) | ((votes[extra] == votes[twin]) & (extra > twin))
    # Products in a pile overlap too, so a looser copy must have the SKU of a product that is seen.
    alike = (truth.sku[extra] == truth.sku[twin]) & seen[:, twin].any(axis=0)
    rows = np.flatnonzero(
        (iou >= np.where(alike, _SAME_PLACE, _SAME_BOX))
        & lesser
        & counted[twin]
        & ~(seen[:, extra] & seen[:, twin]).any(axis=0)
    )
    rows = rows[np.argsort(-iou[rows], kind="stable")]
    rows = rows[np.sort(np.unique(extra[rows], return_index=True)[1])]
    return extra[rows], twin[rows]


def _disputes(table: MatchTable, is_named: Flags, settled: Flags) -> _Disputes:
    truth, said, pairs, partner = table.truth, table.predictions, table.matches.pairs, table.truth_partner
    counted, answered = table.truth_kind != Kind.UNCOUNTED, table.kind != Kind.UNCOUNTED
    paired = (partner >= 0) & (table.truth_kind != Kind.MERGED)
    fit, own = np.zeros(len(truth)), partner[pairs.truth] == pairs.prediction
    fit[pairs.truth[own]] = pairs.iou[own]
    free = np.ones(len(said), bool)
    free[partner[partner >= 0]] = False
    # Even a box under the threshold shows that something is there, and one on a label is no stray.
    close = pairs[pairs.iou >= _SAME_PLACE]
    glimpsed = np.zeros(len(truth), bool)
    glimpsed[close.truth[free[close.prediction]]] = True
    free[close.prediction] = False

    renamed = (said.sku[partner] != truth.sku) & is_named[said.sku[partner]]
    kind = np.select(
        [
            settled,
            paired & renamed & (fit >= _SAME_PLACE),
            paired & ~renamed & (fit < _SAME_BOX),
            (table.truth_kind == Kind.MISSED) & ~glimpsed,
        ],
        [-1, _WRONG, _MISPLACED, _NOTHING],
        -1,
    )
    labels, strays = np.flatnonzero(kind >= 0), np.flatnonzero(free & answered)
    kind, rows = np.r_[kind[labels], np.full(len(strays), _MISSING)], np.r_[partner[labels], strays]
    labels = np.r_[labels, np.full(len(strays), -1)]
    unseen, boxes = kind == _NOTHING, said[rows]
    boxes.xywh[unseen], boxes.image[unseen] = truth.xywh[labels[unseen]], truth.image[labels[unseen]]
    boxes.sku[unseen] = truth.sku[labels[unseen]]

    # How often it disputes so among the other labels of that SKU; for a missing label, among its other boxes.
    sku = np.where(labels < 0, boxes.sku, truth.sku[labels])
    of_truth, of_said = (
        np.bincount(each, minlength=table.skus) for each in (truth.sku[counted], said.sku[answered])
    )
    others = np.where(labels < 0, of_said[sku], of_truth[sku]) - 1
    usual = np.bincount(kind)[kind] / (np.where(labels < 0, of_said.sum(), of_truth.sum()) + _POOLED)
    cells = kind * table.skus + sku
    lapse = (np.bincount(cells)[cells] - 1 + _POOLED * usual) / (others + _POOLED)
    # A box that is less sure than most of its good ones says less.
    good = np.sort(said.score[partner[paired & (fit >= _SAME_PLACE)]])
    sureness = np.minimum(1, 2 * (np.searchsorted(good, boxes.score, "right") + 1) / (len(good) + 1))
    skill = ((table.truth_kind == Kind.RIGHT).sum() + 1) / (counted.sum() + 2)
    finds = (len(good) + 1) / (counted.sum() + 2)
    weight = np.log(np.where(unseen, 1, finds * sureness) / lapse)
    return _Disputes(kind, labels, boxes, weight, float(np.log(1 - skill)))


def _odds(disputes: Sequence[_Disputes], skus: int) -> Iterator[Floats]:
    """For each method's disputes, the log odds from all methods. One that several share is the first's."""
    cells = [(each.boxes.image * len(_KINDS) + each.kind) * skus + each.boxes.sku for each in disputes]
    known = np.unique(np.concatenate(cells))
    # Only boxes of one kind and SKU may meet, so each such cell stands for an image.
    apart = [
        replace(each.boxes, image=np.searchsorted(known, own))
        for each, own in zip(disputes, cells, strict=True)
    ]
    for number, own in enumerate(disputes):
        odds = own.weight.copy()
        for at, other in enumerate(disputes):
            if at != number:
                mine, theirs, iou = overlaps(apart[number], apart[at])
                agreed = own.label[mine] == other.label[theirs]
                agreed &= iou >= np.where(own.kind[mine] == _MISPLACED, _SAME_BOX, _SAME_PLACE)
                word = np.full(len(odds), other.silence)
                word[mine[agreed]] = other.weight[theirs[agreed]] if at > number else -np.inf
                odds += word
        yield odds
