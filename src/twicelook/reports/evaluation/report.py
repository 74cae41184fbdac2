"""Writing an evaluation's report: the sealed record, and the page that shows it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from twicelook.core.errors import OutputError
from twicelook.core.files import PathLike, write_atomically
from twicelook.reports.evaluation import tables
from twicelook.reports.evaluation.charts import charts_of
from twicelook.reports.evaluation.inputs import sha256
from twicelook.reports.evaluation.record import PAGE_SEAL, saved
from twicelook.reports.overlays import errors_overlay, spot_overlay, thumbnail
from twicelook.reports.pages import render_page
from twicelook.scoring.evaluation import Evaluation
from twicelook.scoring.table import ERRORS

_OVERLAYS = 8
_SKUS_LISTED = 500


def write_report(
    evaluation: Evaluation, path: PathLike, pictures: Sequence[Path | None] | None = None
) -> list[Path]:
    """Write NAME.html, a page with the record inside; or the record as NAME.json, and that page beside it.

    Returns the files written. ``verify_report`` checks either. ``pictures`` gives a file for each
    of the truth's images, where they were not found by name.
    """
    path = path if isinstance(path, Path) else Path(path)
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
    shown = pictures or [image.path for image in evidence.joined.images]
    page = _page(evaluation, shown, record, Markup(text.replace("<", "\\u003c"))).encode() + b"\n"
    write_atomically(targets[-1], page + PAGE_SEAL % sha256(page).encode())
    if not is_page:
        write_atomically(path, text.encode() + b"\n")
    return targets


def _page(scores: Evaluation, files: Sequence[Path | None], record: dict[str, Any], embedded: Markup) -> str:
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
    pictures = {index: jpeg for index in sorted(shown) if (jpeg := thumbnail(files[index]))}
    return render_page(
        "evaluation.html",
        scores=scores,
        record=record,
        embedded=embedded,
        kinds=ERRORS,
        most_errors=max(1, *(count for method in scores.methods for count in method.errors.values())),
        charts=charts_of(scores),
        slices=tables.image_breakdowns(scores, list(scores.methods[0].by_attribute)),
        by_sku=tables.by_sku(scores, _SKUS_LISTED),
        worst=worst,
        suspects=suspects,
        pictures=pictures,
    )
