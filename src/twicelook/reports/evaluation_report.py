"""Writing an evaluation's report: the sealed record, and the page that shows it."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from markupsafe import Markup

from twicelook.errors import OutputError
from twicelook.files import PathLike, write_atomically
from twicelook.reports import evaluation_tables as tables
from twicelook.reports.charts import LineChart, Point, line_chart, range_bar
from twicelook.reports.evaluation_record import PAGE_SEAL, saved, sha256
from twicelook.reports.overlays import errors_overlay, spot_overlay, thumbnail
from twicelook.reports.pages import render_page
from twicelook.scoring.evaluation import Evaluation
from twicelook.scoring.record import METRIC_TITLES, MethodScores, Scores
from twicelook.scoring.table import ERRORS

_OVERLAYS = 8
_SKUS_LISTED = 500


def write_report(evaluation: Evaluation, path: PathLike) -> list[Path]:
    """Write NAME.html, a page with the record inside; or the record as NAME.json, and that page beside it.

    Returns the files written. ``verify_report`` checks either.
    """
    path = Path(path)
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Name the report's file, such as {path / 'report.html'}.")
    is_page = path.suffix.lower() in (".html", ".htm")
    targets = [path] if is_page else [path, path.with_suffix(".html")]
    evidence = evaluation.evidence
    originals = [file for source in evidence.sources for file in source.files]
    originals += [image.path for image in evidence.joined.images if image.path]
    for target in targets:
        if target.exists() and any(map(target.samefile, originals)):
            raise OutputError(f"{target} is one of the inputs. Give the report another name.")

    record = saved(evaluation, path.parent)
    text = json.dumps(record, separators=(",", ":"))
    # With no "<" in it, no name in the record can end its script element.
    page = _page(evaluation, record, Markup(text.replace("<", "\\u003c"))).encode() + b"\n"
    write_atomically(targets[-1], page + PAGE_SEAL % sha256(page).encode())
    if not is_page:
        write_atomically(path, text.encode() + b"\n")
    return targets


def _page(scores: Evaluation, record: dict[str, Any], embedded: Markup) -> str:
    joined = scores.evidence.joined
    worst = [
        (method, [errors_overlay(joined, table, image.index) for image in method.worst_images[:_OVERLAYS]])
        for method, table in zip(scores.methods, scores.evidence.tables, strict=True)
    ]
    suspects = [
        spot_overlay(
            joined, each.index, each.bbox, tables.suspicion(each), is_truth=each.labelled is not None
        )
        for each in scores.label_suspects[:_OVERLAYS]
    ]
    shown = {overlay.index for overlays in (suspects, *(each for _, each in worst)) for overlay in overlays}
    pictures = {index: jpeg for index in sorted(shown) if (jpeg := thumbnail(joined.images[index]))}
    reach = max((abs(end or 0) for each in scores.comparisons for end in (each.low, each.high)), default=1)
    return render_page(
        "evaluation.html",
        scores=scores,
        record=record,
        embedded=embedded,
        tables=tables,
        titles=METRIC_TITLES,
        kinds=ERRORS,
        most_errors=max(1, *(count for method in scores.methods for count in method.errors.values())),
        range_bar=lambda each: range_bar(each.difference, each.low, each.high, reach),
        charts=[chart for chart in _charts(scores) if any(chart.series)],
        slices=tables.image_breakdowns(scores, list(scores.methods[0].by_attribute)),
        by_sku=tables.by_sku(scores, _SKUS_LISTED),
        worst=worst,
        suspects=suspects,
        pictures=pictures,
    )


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
