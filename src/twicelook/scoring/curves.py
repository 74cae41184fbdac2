"""What the scores are worth: the threshold sweep, calibration, and what review would catch."""

import numpy as np

from twicelook.core.boxes import Flags
from twicelook.scoring.matcher import CHOSEN
from twicelook.scoring.record import (
    Calibration,
    CalibrationBin,
    OwnReview,
    ReviewPoint,
    SweepPoint,
    detection,
    share,
)
from twicelook.scoring.table import MatchTable, faults

_SWEEP = np.arange(1, 20) / 20
_CALIBRATION_BINS = 10
_REVIEW_STEPS = 20


def sweep(table: MatchTable) -> list[SweepPoint]:
    """Better scores match first, so raising the threshold removes matches without changing any."""
    kept = table.matches.ignored & CHOSEN == 0
    passes = np.searchsorted(_SWEEP, table.predictions.score[kept], "right")
    is_hit, rows = table.matches.hits[kept] & CHOSEN != 0, table.baskets.row_of_prediction[kept]
    boxes, hits = (np.bincount(passes, each, len(_SWEEP) + 1)[::-1].cumsum()[::-1] for each in (None, is_hit))
    products = int(table.baskets.true.sum())

    is_sku = table.baskets.is_sku
    passes = (passes * is_sku[rows]).astype(np.uint8)
    surplus = -table.baskets.true * is_sku
    wrong_skus = np.bincount(table.baskets.image, surplus != 0, table.images)
    points = []
    for step in range(len(_SWEEP), 0, -1):
        changed, added = np.unique(rows[passes == step], return_counts=True)
        was_wrong = surplus[changed] != 0
        surplus[changed] += added
        wrong_skus += np.bincount(
            table.baskets.image[changed], (surplus[changed] != 0) * 1 - was_wrong, table.images
        )
        tp = int(hits[step])
        scores = detection(tp, int(boxes[step]) - tp, products - tp)
        cacc = float((wrong_skus == 0).mean())
        points.append(
            SweepPoint(
                conf=_SWEEP[step - 1],
                precision=scores.precision,
                recall=scores.recall,
                f1=scores.f1,
                cacc=cacc,
            )
        )
    return points[::-1]


def calibration(table: MatchTable) -> Calibration | None:
    """How often boxes of each score are right. None if the scores are absent, or are not shares."""
    kept = table.matches.ignored & CHOSEN == 0
    score, is_hit = table.predictions.score[kept], table.matches.hits[kept] & CHOSEN != 0
    if not len(score) or not 0 <= score.min() < 1 or score.max() > 1:
        return None
    band = np.minimum((score * _CALIBRATION_BINS).astype(np.int64), _CALIBRATION_BINS - 1)
    count, claimed, right = (np.bincount(band, each) for each in (None, score, is_hit))
    bins = [
        CalibrationBin(
            low=at / _CALIBRATION_BINS,
            high=(at + 1) / _CALIBRATION_BINS,
            count=count[at],
            score=claimed[at] / count[at],
            precision=right[at] / count[at],
        )
        for at in np.flatnonzero(count)
    ]
    return Calibration(ece=np.abs(claimed - right).sum() / len(score), bins=bins)


def review_curve(table: MatchTable, conf: float) -> list[ReviewPoint]:
    """Errors left if a person corrects the images that the scores alone cast most doubt on.

    An image is as doubtful as its score nearest the threshold; one with no box at all goes first.
    """
    margin = np.full(table.images, np.inf)
    np.minimum.at(margin, table.predictions.image, np.abs(table.predictions.score - conf))
    order = np.argsort(np.where(np.isinf(margin), -1, margin), kind="stable")
    wrong, errors = ~table.exact[order], faults(*table.kinds_by_image).sum(axis=1)[order]
    return [
        ReviewPoint(
            reviewed=sent / table.images,
            wrong_baskets_left=int(wrong[sent:].sum()),
            errors_left=int(errors[sent:].sum()),
            cacc_rest=share(int((~wrong[sent:]).sum()), table.images - sent),
        )
        for sent in sorted({table.images * step // _REVIEW_STEPS for step in range(_REVIEW_STEPS + 1)})
    ]


def own_review(table: MatchTable, flagged: Flags) -> OwnReview:
    return OwnReview(
        flagged=int(flagged.sum()),
        share=float(flagged.mean()),
        cacc_rest=share(int(table.exact[~flagged].sum()), int((~flagged).sum())),
        wrong_baskets_caught=int((~table.exact[flagged]).sum()),
        wrong_baskets_left=int((~table.exact[~flagged]).sum()),
    )
