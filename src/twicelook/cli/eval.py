"""``twicelook eval``."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from twicelook.cli.options import keywords
from twicelook.cli.terminal import warn
from twicelook.core.errors import InputError

_INPUTS, _SCORING, _COMPARING, _OUTPUT = "Reading the inputs", "Scoring", "Comparing", "Output and gates"


def _option(panel: str, metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar or None, help=help, rich_help_panel=panel, show_default=True)


Formats = Annotated[
    list[str] | None,
    _option(
        _INPUTS,
        "NAME",
        "Settles a format that the path leaves open: coco, yolo, voc, voc-1based, cvat, csv, mot; or, for "
        "lines of class, score and box, txt-xywh, txt-xyxy or txt-cxcywh. Can be repeated.",
        "--format",
    ),
]
Names = Annotated[
    Path | None, _option(_INPUTS, "FILE", "Names for class numbers: a data.yaml, or one name on each line.")
]
Images = Annotated[
    Path | None,
    _option(_INPUTS, "DIR", "The pictures, if they are not beside the truth: for sizes and overlays."),
]


ImageIdOption = Annotated[
    Literal["id", "stem"] | None,
    _option(
        _INPUTS, "id|stem", "Whether the predictions' image numbers are the truth's ids or its file stems."
    ),
]


def eval_command(
    context: typer.Context,
    truth: Annotated[Path, typer.Argument(help="The labels: COCO, YOLO, Pascal VOC, CVAT XML, CSV or MOT.")],
    predictions: Annotated[
        list[Path], typer.Argument(help="A file or folder for each method, baseline first.")
    ],
    format: Formats = None,
    names: Names = None,
    images: Images = None,
    image_ids: ImageIdOption = None,
    skip_unlabelled: Annotated[
        bool,
        _option(
            _INPUTS,
            "",
            "Leave out predictions on images that the truth lacks, even if the ids look mismatched.",
            "--skip-unlabelled",
        ),
    ] = False,
    prices: Annotated[
        Path | None, _option(_INPUTS, "CSV", "A price list, for money over- and undercharged.")
    ] = None,
    attributes: Annotated[
        Path | None, _option(_INPUTS, "CSV", "A row for each image, with columns for --by and --group-by.")
    ] = None,
    iou: Annotated[float, _option(_SCORING, "X", "The overlap at which a product counts as found.")] = 0.5,
    conf: Annotated[
        float, _option(_SCORING, "X", "The score from which a box is the method's answer.")
    ] = 0.5,
    max_dets: Annotated[
        int | None, _option(_SCORING, "N", "Keep the N best boxes of each SKU in an image. COCO uses 100.")
    ] = None,
    ignore_difficult: Annotated[
        bool,
        _option(_SCORING, "", "Skip products marked difficult, as Pascal VOC does.", "--ignore-difficult"),
    ] = False,
    by: Annotated[
        list[str] | None,
        _option(_SCORING, "FIELD|REGEX", "Break the scores down by an image field or part of the file name."),
    ] = None,
    resamples: Annotated[
        int | None, _option(_COMPARING, "N", "Bootstrap resamples, 1,000 by default. 0 skips the intervals.")
    ] = None,
    group_by: Annotated[
        str | None,
        _option(
            _COMPARING,
            "FIELD|REGEX",
            "What images of one clip or basket share. Or 'runs' for consecutive frames, or 'image' for none.",
        ),
    ] = None,
    decide_by: Annotated[
        str | None,
        _option(
            _COMPARING,
            "METRIC",
            "What decides the verdict: ap (the default), precision, recall or cacc. "
            "For tracks: hota (the default), mota or idf1.",
        ),
    ] = None,
    seed: Annotated[int, _option(_COMPARING, "N", "Seeds the resampling.")] = 0,
    fail_under: Annotated[
        list[str] | None,
        _option(_OUTPUT, "METRIC=X", "Exit 1 if a method scores less, as in cacc=0.8. A bare number is AP."),
    ] = None,
    fail_on_regression: Annotated[
        bool,
        _option(_OUTPUT, "", "Exit 1 if a method is clearly worse than the first.", "--fail-on-regression"),
    ] = False,
    report: Annotated[
        Path | None,
        _option(_OUTPUT, "FILE", "Write a verifiable report: NAME.html, or NAME.json and its page."),
    ] = None,
    details: Annotated[
        bool, _option(_OUTPUT, "", "Also print every SKU, the sweep and the worst images.", "--details")
    ] = False,
    as_json: Annotated[bool, _option(_OUTPUT, "", "Print one JSON document.", "--json")] = False,
) -> None:
    """Score detectors against labels, and say whether one beats another and why.

    Example: twicelook eval truth.json old.json new.json --report report.html
    """
    options = keywords(locals(), "context", "report", "details")
    from twicelook.cli.eval_view import show_evaluation, show_tracks
    from twicelook.datasets.formats.mot import is_mot
    from twicelook.scoring.evaluation import Evaluation, evaluate
    from twicelook.scoring.tracks import TrackScores, evaluate_tracks

    are_tracks = "mot" in map(str.lower, format or ()) or (not format and is_mot(truth))
    metric = (decide_by or ("hota" if are_tracks else "ap")).lower()
    shared: dict[str, Any] = {
        "iou": iou,
        "resamples": resamples,
        "decide_by": metric,
        "fail_under": _floors(fail_under or [], metric),
        "fail_on_regression": fail_on_regression,
    }
    evaluation: Evaluation | TrackScores
    if are_tracks:
        _refuse_flags(context, options.keys() - {*shared, "truth", "predictions", "format"})
        evaluation = evaluate_tracks(truth, predictions, **shared)
    else:
        options |= {"by": by or (), "format": format or ()}
        evaluation = evaluate(**options | shared)
    for warning in evaluation.warnings:
        warn(f"warning: {warning}")
    if report is not None:
        from twicelook.reports.evaluation.report import write_report

        warn(f"Wrote {' and '.join(map(str, write_report(evaluation, report)))}")
    if as_json:
        print(json.dumps(evaluation.model_dump(mode="json")))
        for gate in evaluation.gates:
            if not gate.passed:
                warn(f"FAIL {gate.summary}")
    elif isinstance(evaluation, Evaluation):
        show_evaluation(evaluation, details=details)
    else:
        show_tracks(evaluation, details=details)
    if not evaluation.passed:
        raise typer.Exit(1)


def _refuse_flags(context: typer.Context, for_boxes: set[str]) -> None:
    """A flag that was passed over would leave a score that its reader takes for another."""
    given = [
        each.opts[0]
        for each in context.command.params
        if each.name in for_boxes
        and getattr(context.get_parameter_source(each.name), "name", "") != "DEFAULT"
    ]
    if given:
        raise InputError(f"These files are tracks. Leave out what applies only to boxes: {', '.join(given)}.")


def _floors(options: list[str], default_metric: str) -> dict[str, float]:
    floors = {}
    for item in (item for option in options for item in option.split(",")):
        metric, _, value = item.rpartition("=")
        try:
            floors[metric.strip().lower() or default_metric] = float(value)
        except ValueError:
            raise InputError(
                f"--fail-under takes a metric and a number, such as cacc=0.8, not {item!r}."
            ) from None
    return floors
