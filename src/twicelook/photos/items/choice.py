"""What an item's photos decide together: their order, their colour, and which of them leads."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from twicelook.photos.items.scores import evidence_to_lead, fitted, score
from twicelook.photos.items.views import View, share_a_cast
from twicelook.photos.records import Verdict

_MOST_TRIED = 8
_UNSEEN = -1000.0  # the merit of a file that could not be read
_FAILED: Sequence[Verdict | None] = "review", "reshoot", "error"


class Member(NamedTuple):
    """One of an item's photos."""

    number: int | None
    """Its place in the listing, with 0 for the main photo, or None if that is left open."""
    merit: float
    as_main: Verdict | None
    """The verdict that it has had as the main photo, if it has been tried."""


def keeps_colours(views: Sequence[View | None]) -> bool:
    """Whether no cast is to be corrected, because the item's photos do not all show the same one."""
    return len(views) > 1 and not share_a_cast([view for view in views if view])


def merits_of(views: Sequence[View | None]) -> list[float]:
    """Log-odds of being the best main photo, from 0 for the best. The views are in the seller's order."""
    seen = [view for view in views if view]
    scores = [score(each, fitted("lead")) for each in evidence_to_lead(seen)] if seen else []
    merits = iter(round(each - max(scores), 2) for each in scores)
    return [next(merits) if view else _UNSEEN for view in views]


def numbers_of(members: Sequence[Member]) -> list[int]:
    """Each one's place. The open places are filled with the main photo, and then in the order given."""
    taken = {each.number for each in members}
    free = [at for at, each in enumerate(members) if each.number is None]
    if free and 0 not in taken:
        free.insert(0, free.pop(_main_of([members[at] for at in free])))
    given = dict(zip(free, (number for number in count() if number not in taken), strict=False))
    return [given[at] if each.number is None else each.number for at, each in enumerate(members)]


def _main_of(members: Sequence[Member]) -> int:
    """The best one which has not failed. If all have, it is the one that a person can most easily save."""
    _, merits, verdicts = zip(*members, strict=True)
    ranked = sorted(range(len(merits)), key=lambda at: -merits[at])[:_MOST_TRIED]
    standing = (at for at in ranked if verdicts[at] not in _FAILED)
    return next(standing, min(ranked, key=lambda at: (verdicts[at] != "review", verdicts[at] == "error")))
