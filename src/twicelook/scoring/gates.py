"""Limits that turn an evaluation into a pass or a failure."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from twicelook.core.errors import InputError
from twicelook.scoring.average_precision import FIGURES
from twicelook.scoring.record import TITLES, Comparison, ScoreGate, Settings, TrackSettings

# Only figures where higher is better can have a floor.
GATED = ("precision", "recall", "f1", "cacc", "mciou", "sku_accuracy", *FIGURES)


def check_floors(floors: Mapping[str, float], gated: Sequence[str] = GATED) -> None:
    for metric, floor in floors.items():
        if metric not in gated:
            raise InputError(f"--fail-under cannot gate {metric!r}. It takes {', '.join(gated)}.")
        if not 0 <= floor <= 1:
            raise InputError(f"--fail-under {metric}={floor:g}: scores run from 0 to 1.")


def gates_of(
    methods: Sequence[Any], comparisons: Sequence[Comparison], settings: Settings | TrackSettings
) -> list[ScoreGate]:
    if not settings.fail_on_regression:
        return list(_floor_gates(methods, settings.fail_under))
    # A baseline that is under the floor must not block the candidate that would replace it.
    return [*_floor_gates(methods[1:], settings.fail_under), *_regression_gates(methods[0].name, comparisons)]


def _floor_gates(methods: Sequence[Any], floors: Mapping[str, float]) -> Iterator[ScoreGate]:
    for method in methods:
        for metric, floor in floors.items():
            value = getattr(method, metric)
            # A mean of 101 perfect precisions may round to just under 1.
            passed = value is not None and value >= floor - 1e-12
            shown = "undefined" if value is None else f"{value:.4f}"
            summary = f"{method.name}: {metric} is {shown}; the floor is {floor:g}."
            yield ScoreGate(method=method.name, metric=metric, passed=passed, summary=summary)


def _regression_gates(baseline: str, comparisons: Sequence[Comparison]) -> Iterator[ScoreGate]:
    """A drop fails if it is clear; and if there is no interval to excuse it, any drop fails."""
    for result in comparisons:
        if result.a != baseline or result.difference is None:
            continue
        if result.low is None:
            passed = result.difference > -1e-12
            finding = "no drop" if passed else "a drop, with no interval to say that it is chance"
        else:
            passed = result.winner != baseline
            finding = "no clear drop" if passed else "a clear drop"
        change = f"{TITLES[result.metric]} {result.difference:+.4f}"
        summary = f"{result.b}: {change} against {baseline}, {finding}."
        yield ScoreGate(method=result.b, metric=result.metric, passed=passed, summary=summary)
