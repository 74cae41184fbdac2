"""Intervals, and whether one method beats another."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from twicelook.core.boxes import Flags
from twicelook.scoring.bootstrap import Resampled, variance
from twicelook.scoring.groups import Groups
from twicelook.scoring.record import (
    METRIC_TITLES,
    TITLES,
    Comparison,
    Interval,
    McNemar,
    MethodScores,
    Metric,
    Verdict,
)
from twicelook.scoring.statistics import CONFIDENCE, TAIL, mcnemar_p, wilson_interval
from twicelook.scoring.table import ERRORS


@dataclass(frozen=True, eq=False)
class Contender:
    """``draws`` is empty where no intervals were made."""

    scores: MethodScores
    exact: Flags
    draws: Mapping[Metric, Resampled]


def own_interval(value: float, spread: float, groups: int, items: int) -> Interval:
    """Wilson's interval for as many independent trials as the variance implies (Korn and Graubard).

    Unlike the draws' own percentiles, it does not shrink to nothing at 0% or 100%.
    """
    # With no spread, nothing says how alike a group's items are: settle between not at all and wholly.
    trials = math.sqrt(groups * items)
    if spread > 1e-12 and 0 < value < 1:
        trials = value * (1 - value) / spread
    trials *= float(scipy.special.ndtri(TAIL) / scipy.special.stdtrit(groups - 1, TAIL)) ** 2
    low, high = wilson_interval(value * trials, trials)
    return Interval(low=low, high=high)


def decide(result: Comparison, spread: float, groups: int, most: float = 1.0) -> None:
    """Give a difference Student's interval, and a winner if that excludes zero. None can exceed ``most``.

    The draws' percentiles would be too narrow for a few dozen groups, and off centre for AP.
    """
    difference = result.difference or 0.0
    reach = float(scipy.special.stdtrit(groups - 1, TAIL)) * math.sqrt(spread)
    result.low, result.high = max(difference - reach, -most), min(difference + reach, most)
    if abs(difference) > reach + 1e-9:
        result.winner = result.b if difference > 0 else result.a


def compare(a: Contender, b: Contender, groups: Groups, why_not: str) -> Iterator[Comparison]:
    """Each difference, with its standard error from the paired draws."""
    for metric in METRIC_TITLES:
        before, after = getattr(a.scores, metric), getattr(b.scores, metric)
        difference = None if before is None or after is None else after - before
        result = Comparison(a=a.scores.name, b=b.scores.name, metric=metric, difference=difference)
        if difference is None or not a.draws:
            result.note = "It is undefined for one of the methods." if difference is None else why_not
        else:
            mine, theirs = a.draws[metric], b.draws[metric]
            spread = variance(theirs.values - mine.values, groups.count, mine.lone)
            if metric != "ap":
                # Half a disagreement each way, after Agresti and Min: four lucky baskets must not decide.
                spread += (2 / (mine.items + theirs.items)) ** 2
            decide(result, spread, groups.count)
        yield result


def verdict(results: Sequence[Comparison], decide_by: str) -> Verdict:
    """One metric, chosen beforehand, decides: any of several would crown an equal model far too often."""
    deciding = next(result for result in results if result.metric == decide_by)
    a, b, title, winner = deciding.a, deciding.b, TITLES[decide_by], deciding.winner
    if deciding.low is None or deciding.high is None:
        summary = f"No verdict on {a} and {b}. {deciding.note}"
    elif winner is None:
        summary = (
            f"No clear winner between {a} and {b}: {title} {deciding.difference or 0:+.3f} for {b} "
            f"({CONFIDENCE:.0%} interval {deciding.low:+.3f} to {deciding.high:+.3f})."
        )
    else:
        low, high = sorted(map(abs, (deciding.low, deciding.high)))
        summary = (
            f"{winner} beats {a if winner == b else b}: {title} is higher by "
            f"{abs(deciding.difference or 0):.3f} ({CONFIDENCE:.0%} interval {low:.3f} to {high:.3f})."
        )
    reasons = []
    for name in (a, b):
        if leads := [TITLES[each.metric] for each in results if each.winner == name and each is not deciding]:
            opening = f"{name} also leads" if name == winner else f"{'But ' * bool(winner)}{name} leads"
            reasons.append(f"{opening} on {', '.join(leads)}.")
    return Verdict(a=a, b=b, winner=winner, summary=summary, reasons=reasons)


def with_baskets(found: Verdict, a: Contender, b: Contender, groups: Groups) -> Verdict:
    """With the test on exact baskets, and the errors that moved most."""
    lead = np.bincount(groups.of_image, b.exact * 1 - a.exact)
    only_a, only_b = int((lead < 0).sum()), int((lead > 0).sum())
    test = McNemar(only_a=only_a, only_b=only_b, p=mcnemar_p(only_a, only_b))
    reasons = [*found.reasons, *_what_changed(a.scores, b.scores)]
    return found.model_copy(update={"mcnemar": test, "reasons": reasons})


def _what_changed(a: MethodScores, b: MethodScores) -> Iterator[str]:
    """The kinds of error, and the SKUs, whose counts moved most. Description, not a test."""
    kinds = {kind.title: (a.errors[kind.key], b.errors[kind.key]) for kind in ERRORS}
    before, after = ({sku.name: sku.fp + sku.fn for sku in method.by_sku} for method in (a, b))
    skus = {name: (before.get(name, 0), after.get(name, 0)) for name in before | after}
    for title, counts in (("By kind", kinds), ("By SKU", skus)):
        moved = sorted(counts.items(), key=lambda item: -abs(item[1][0] - item[1][1]))[:3]
        if changes := [f"{name} ({old:,} to {new:,})" for name, (old, new) in moved if old != new]:
            yield f"{title}, errors changed most from {a.name} to {b.name} in: {', '.join(changes)}."
