"""Writing an evaluation's report: the sealed record, and the page that shows it."""

import json
from collections.abc import Sequence
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

from markupsafe import Markup

from twicelook.core.errors import OutputError
from twicelook.core.files import PathLike, write_atomically
from twicelook.reports.evaluation import tables
from twicelook.reports.evaluation.charts import charts_of
from twicelook.reports.evaluation.inputs import sha256
from twicelook.reports.evaluation.record import PAGE_SEAL, saved
from twicelook.reports.overlays import errors_overlay, suspect_overlay, thumbnail
from twicelook.reports.pages import render_page
from twicelook.scoring.evaluation import Evaluation
from twicelook.scoring.table import ERRORS
from twicelook.scoring.tracks import TrackScores

_OVERLAYS, _SUSPECTS = 8, 12
_SKUS_LISTED = 500


def write_report(
    evaluation: Evaluation | TrackScores, path: PathLike, pictures: Sequence[Path | None] | None = None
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
    found = (
        [image.path for image in evaluation.evidence.joined.images]
        if isinstance(evaluation, Evaluation)
        else []
    )
    originals += filter(None, found)
    for target in targets:
        if target.exists() and any(map(target.samefile, originals)):
            raise OutputError(f"{target} is one of the inputs. Give the report another name.")

    record = saved(evaluation, path.parent)
    text = json.dumps(record, separators=(",", ":"))
    # With no "<" in it, no name in the record can end its script element.
    sealed = {"scores": evaluation, "record": record, "embedded": Markup(text.replace("<", "\\u003c"))}
    if isinstance(evaluation, Evaluation):
        html = render_page("evaluation.html", **sealed, **_findings(evaluation, pictures or found))
    else:
        html = render_page("tracks.html", **sealed)
    page = html.encode() + b"\n"
    write_atomically(targets[-1], page + PAGE_SEAL % sha256(page).encode())
    if not is_page:
        write_atomically(path, text.encode() + b"\n")
    return targets


def _findings(scores: Evaluation, files: Sequence[Path | None]) -> dict[str, Any]:
    joined = scores.evidence.joined
    worst = [
        (method, [errors_overlay(joined, table, image.index) for image in method.worst_images[:_OVERLAYS]])
        for method, table in zip(scores.methods, scores.evidence.tables, strict=True)
    ]
    kinds = (list(own) for _, own in groupby(scores.label_suspects, lambda each: each.kind))
    in_turn = [each for turn in zip_longest(*kinds) for each in turn if each]
    suspects = [suspect_overlay(joined, each, tables.suspicion(each)) for each in in_turn[:_SUSPECTS]]
    shown = {overlay.index for overlays in (suspects, *(each for _, each in worst)) for overlay in overlays}
    pictures = {index: jpeg for index in sorted(shown) if (jpeg := thumbnail(files[index]))}
    return {
        "kinds": ERRORS,
        "most_errors": max(1, *(count for method in scores.methods for count in method.errors.values())),
        "charts": charts_of(scores),
        "slices": tables.image_breakdowns(scores, list(scores.methods[0].by_attribute)),
        "by_sku": tables.by_sku(scores, _SKUS_LISTED),
        "worst": worst,
        "suspects": suspects,
        "pictures": pictures,
    }
