"""From timed runs to speed-ups with intervals, and from answers to their differences."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import scipy

from twicelook.bench.runtime.record import Answer, Difference, Sample, Speedup, Stage, Timing
from twicelook.scoring.statistics import CONFIDENCE


def speedup(first: Sequence[float], other: Sequence[float]) -> Speedup:
    """The geometric mean of the repeats' ratios, with Student's interval on their logarithms."""
    logs = np.log(np.divide(first, other))
    half = scipy.special.stdtrit(len(logs) - 1, (1 + CONFIDENCE) / 2) * logs.std(ddof=1) / np.sqrt(len(logs))
    low, ratio, high = np.exp(logs.mean() + np.array([-half, 0, half])).tolist()
    return Speedup(ratio=ratio, low=low, high=high)


def stages(
    samples: Sequence[Sample], environments: Sequence[str], split: Callable[[Timing], Mapping[str, float]]
) -> list[Stage]:
    """The accounts of one job, largest first. Pictures share a process, so only repeats are independent."""
    repeats = 1 + max(sample.repeat for sample in samples)
    pictures = len(samples) / repeats / len(environments)
    totals: dict[str, dict[str, list[float]]] = {}
    for sample in samples:
        for account, seconds in split(sample.timing).items():
            times = totals.setdefault(account, {name: [0.0] * repeats for name in environments})
            times[sample.environment][sample.repeat] += seconds
    first, *others = environments
    found = [
        Stage(
            name=account,
            seconds={name: sum(each) / repeats / pictures for name, each in times.items()},
            speedups={
                name: speedup(times[first], times[name]) for name in others if all(times[first] + times[name])
            },
        )
        for account, times in totals.items()
    ]
    return sorted(found, key=lambda stage: -stage.seconds[first])


def difference(picture: str, environment: str, expected: Answer, given: Answer) -> Difference | None:
    """The gravest way in which two answers differ."""
    where = {"picture": picture, "environment": environment}
    if given.decision != expected.decision:
        return Difference(**where, kind="decision", detail=f"{given.decision}, against {expected.decision}")
    if given.scores != expected.scores:
        pairs = {
            name: (given.scores.get(name, 0), expected.scores.get(name, 0))
            for name in given.scores | expected.scores
            if given.scores.get(name) != expected.scores.get(name)
        }
        name, (now, was) = max(pairs.items(), key=lambda pair: abs(pair[1][0] - pair[1][1]))
        detail = (
            f"{len(pairs)} of {len(expected.scores)} differ; the most is {name}: {now:g}, against {was:g}"
        )
        return Difference(**where, kind="scores", detail=detail)
    if given.output != expected.output:
        return Difference(**where, kind="output", detail="The figures are equal, and the saved file is not.")
    return None
