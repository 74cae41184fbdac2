"""Choosing an item's main photo: the best that the market takes."""

from collections.abc import Sequence

from twicelook.photos.items.scores import evidence_to_lead, fitted, score
from twicelook.photos.items.views import View
from twicelook.photos.records import Verdict

_MOST_TRIED = 8
_UNSEEN = -1000.0  # the merit of a file that could not be read
_FAILED: Sequence[Verdict | None] = "review", "reshoot", "error"


def merits_of(views: Sequence[View | None]) -> list[float]:
    """Log-odds of being the best main photo, from 0 for the best. The views are in the seller's order."""
    seen = [view for view in views if view]
    scores = [score(each, fitted("lead")) for each in evidence_to_lead(seen)] if seen else []
    merits = iter(round(each - max(scores), 2) for each in scores)
    return [next(merits) if view else _UNSEEN for view in views]


def choose_main(merits: Sequence[float], verdicts: Sequence[Verdict | None]) -> int:
    """``verdicts`` are what each has got as the main photo, or None if it has not been tried.

    That is the best one which has not failed. If all have, it is the one that a person can most easily save.
    """
    ranked = sorted(range(len(merits)), key=lambda at: -merits[at])[:_MOST_TRIED]
    standing = (at for at in ranked if verdicts[at] not in _FAILED)
    return next(standing, min(ranked, key=lambda at: (verdicts[at] != "review", verdicts[at] == "error")))
