"""Chart geometry, for the macros in ``templates/charts.html`` to draw."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 360, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 346, 10, 200

Point = tuple[float, float | None]


@dataclass(frozen=True)
class LineChart:
    """Positions are in the SVG's own units. Series n is drawn in the page's nth method style."""

    title: str
    caption: str
    x_label: str
    y_label: str
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    series: Sequence[Sequence[tuple[float, float]]]
    dots: Sequence[tuple[int, float, float]]
    guide: Sequence[tuple[float, float]]
    frame: tuple[int, int, int, int, int, int] = (WIDTH, HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM)


def line_chart(
    title: str,
    caption: str,
    axes: tuple[str, str],
    series: Iterable[Iterable[Point]],
    *,
    dots: Iterable[tuple[int, Point]] = (),
    guide: Iterable[Point] = (),
) -> LineChart:
    """x runs from 0 to 1. So does y, unless a value is higher. Points with no y are left out."""
    lines = [list(points) for points in series]
    top = _round_top(max((y for points in lines for _, y in points if y is not None), default=1))

    def placed(points: Iterable[Point]) -> list[tuple[float, float]]:
        return [
            (round(_LEFT + x * (_RIGHT - _LEFT), 1), round(_BOTTOM - y / top * (_BOTTOM - _TOP), 1))
            for x, y in points
            if y is not None and 0 <= x <= 1
        ]

    fifths = [step / 5 for step in range(6)]
    return LineChart(
        title,
        caption,
        *axes,
        x_ticks=[(placed([(share, 0)])[0][0], f"{share:g}") for share in fifths],
        y_ticks=[(placed([(0, share * top)])[0][1], f"{share * top:,g}") for share in fifths],
        series=[placed(points) for points in lines],
        dots=[(number, x, y) for number, point in dots for x, y in placed([point])],
        guide=placed(guide),
    )


def _round_top(highest: float) -> float:
    """An axis end whose fifths are round numbers."""
    if highest <= 1:
        return 1
    unit = 5 * 10.0 ** max(0, math.floor(math.log10(highest)) - 1)
    return unit * math.ceil(highest / unit)


def range_bar(value: float, low: float, high: float, reach: float) -> tuple[float, float, float]:
    """Where a value and its interval fall, in per cent, on an axis from -``reach`` to ``reach``."""
    at, start, end = (round(50 + 48 * each / (reach or 1), 2) for each in (value, low, high))
    return at, start, end
