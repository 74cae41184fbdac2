"""The charts of an evaluation, which its report and the workspace both draw."""

from collections.abc import Callable, Iterable, Iterator

from twicelook.reports.charts import LineChart, Point, line_chart, range_bar
from twicelook.scoring.record import Comparison, MethodScores, Scores, TrackRecord


def difference_bar(scores: Scores | TrackRecord, comparison: Comparison) -> tuple[float, float, float]:
    """All of an evaluation's differences are drawn on one scale."""
    reach = max(abs(end or 0) for each in scores.comparisons for end in (each.low, each.high))
    return range_bar(comparison.difference or 0, comparison.low or 0, comparison.high or 0, reach)


def charts_of(scores: Scores) -> list[LineChart]:
    return [chart for chart in _charts(scores) if any(chart.series)]


def _charts(scores: Scores) -> Iterator[LineChart]:
    def each(points: Callable[[MethodScores], Iterable[Point]]) -> list[list[Point]]:
        return [list(points(method)) for method in scores.methods]

    def dots(series: list[list[Point]]) -> list[tuple[int, Point]]:
        return [(number, point) for number, points in enumerate(series) for point in points]

    threshold = [(scores.settings.conf, 0), (scores.settings.conf, 1)]
    yield line_chart(
        "Precision against recall",
        "At IoU 0.5, averaged over SKUs. The area under a line is its AP50.",
        ("recall", "precision"),
        each(lambda m: ((step / 100, precision) for step, precision in enumerate(m.precision_at_recall))),
    )
    yield line_chart(
        "Exact baskets by threshold",
        "The upright line is the threshold in use. One chosen on these same images would flatter.",
        ("confidence threshold", "cAcc"),
        each(lambda m: ((point.conf, point.cacc) for point in m.sweep)),
        guide=threshold,
    )
    yield line_chart(
        "F1 by threshold",
        "A flat top means that the threshold hardly matters.",
        ("confidence threshold", "F1"),
        each(lambda m: ((point.conf, point.f1) for point in m.sweep)),
        guide=threshold,
    )
    bins = each(
        lambda m: ((band.score, band.precision) for band in m.calibration.bins) if m.calibration else ()
    )
    errors = ", ".join(f"{m.name} {m.calibration.ece:.3f}" for m in scores.methods if m.calibration)
    yield line_chart(
        "Calibration",
        f"Below the diagonal a method is too sure of itself. Expected calibration error: {errors}.",
        ("score", "share of boxes that are right"),
        bins,
        dots=dots(bins),
        guide=[(0, 0), (1, 1)],
    )
    own = each(lambda m: [(m.review.share, m.review.wrong_baskets_left)] if m.review else [])
    yield line_chart(
        "Wrong baskets left after review",
        "Images with a score nearest the threshold go first." + " A dot is a method's own flags." * any(own),
        ("share of images sent to a person", "wrong baskets left"),
        each(lambda m: ((point.reviewed, point.wrong_baskets_left) for point in m.review_curve)),
        dots=dots(own),
    )
    yield line_chart(
        "Errors left after review",
        "The same order of review, counting every kind of error.",
        ("share of images sent to a person", "errors left"),
        each(lambda m: ((point.reviewed, point.errors_left) for point in m.review_curve)),
    )
