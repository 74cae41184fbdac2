"""A report with less in it. Nothing sealed is edited: a new report is scored from the old one's boxes."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from twicelook.core.privacy import public_name, quoted
from twicelook.datasets.public_names import with_public_fields, with_public_names
from twicelook.reports.evaluation.record import SavedEvaluation
from twicelook.reports.evaluation.report import write_report
from twicelook.scoring.evaluation import Evaluation, Evidence, Role, Source
from twicelook.scoring.record import Scores
from twicelook.scoring.scorecard import score


def report_again(
    report: SavedEvaluation,
    pictures: Sequence[Path | None],
    is_private: Callable[[str], object] = lambda field: False,
) -> tuple[Scores, dict[str, bytes]]:
    """The scores and the files, with public names, and without the images' fields that are private."""
    joined = report.restored()
    images = [
        replace(
            image, attributes={key: each for key, each in image.attributes.items() if not is_private(key)}
        )
        for image in with_public_fields(with_public_names(joined.images))
    ]
    names = {image.name: image.label for image in images}
    methods = [
        replace(
            method,
            traces=[
                replace(
                    each, image=names.get(each.image, each.image), overlaps=tuple(map(quoted, each.overlaps))
                )
                for each in method.traces
            ],
        )
        for method in joined.methods
    ]
    joined = replace(joined, images=images, methods=methods)
    scores, tables = score(joined, report.configuration)
    # What was noticed as the files were read does not follow from the boxes.
    scores.warnings = [quoted(each) for each in report.scores["warnings"]]
    sources = [
        Source(cast(Role, each.role), Path(public_name(each.path)), [], each.format, each.sha256)
        for each in report.inputs
    ]
    evaluation = Evaluation(**vars(scores), evidence=Evidence(sources, joined, tables))
    with tempfile.TemporaryDirectory() as folder:
        files = write_report(evaluation, Path(folder, "report.json"), pictures)
        return scores, {file.name: file.read_bytes() for file in files}
