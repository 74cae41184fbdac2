"""``twicelook detect``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli import options as shared
from twicelook.cli.bills import show_bill
from twicelook.cli.terminal import counted, progress_bar, say, show_table, warn
from twicelook.core.errors import TwicelookError

if TYPE_CHECKING:
    from twicelook.checkout.records import Detections

_METHODS = (
    "agent, neural, trained, spotter, sift, watershed or foreground; "
    "a YOLO .onnx file; a Hugging Face owner/model; or module:function."
)


def detect(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders of them.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=_METHODS)] = "agent",
    catalog: shared.CatalogFolder = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the result as COCO.")] = None,
    overlays: Annotated[
        Path | None, typer.Option(metavar="HTML", help="Save a page of the pictures with what was found.")
    ] = None,
    names: shared.ClassNames = None,
    prices: shared.PriceList = None,
    region: shared.Region = None,
    empty: shared.Empty = None,
    device: shared.Device = None,
    jobs: shared.Jobs = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The most that one picture may take.")
    ] = 120,
    scheduler: shared.Scheduler = None,
    planner: shared.PlannerName = "rules",
    as_json: shared.Json = False,
) -> None:
    """Find and name the products in checkout pictures.

    Exits with 1 if some picture is flagged for review.

    Example: twicelook detect frames/ --method agent --catalog shop --out agent.json
    """
    options = shared.keywords(locals(), "context")
    shared.start_worker_for(context, paths, "twicelook.api.checkout.detect")
    import twicelook
    from twicelook.core.files import as_path

    with progress_bar("Counting") as progress:
        result = twicelook.detect(**options, progress=progress)
    warn(*result.warnings)
    errors = [step.error for image in result.images for step in image.steps[-1:] if step.error]
    if len(errors) == len(result.images) > 1 and result.method != "agent":
        raise TwicelookError(f"{result.method} failed on every picture. The first time: {errors[0]}")
    if as_json:
        print(json.dumps(result.coco()))
    else:
        show_baskets(result)
        say(
            f"Saved in {as_path(out)}. Score it with `twicelook eval`."
            if out
            else "Add --out FILE to save the boxes."
        )
    raise typer.Exit(int(any(image.review for image in result.images)))


def show_baskets(result: "Detections") -> None:
    from twicelook.checkout.prices import PricedDetections

    rows = [
        (
            image.file_name,
            ", ".join(f"{count} x {sku}" for sku, count in image.basket.items()) or "-",
            "\n".join(dict.fromkeys(reason.message for reason in image.reasons)),
        )
        for image in result.images
    ]
    show_table(("picture", "basket", "to review"), rows)
    if isinstance(result, PricedDetections):
        for image in result.images:
            show_bill(image.bill, image.file_name)
    products = sum(sum(image.basket.values()) for image in result.images)
    flagged = sum(image.review for image in result.images)
    say(
        f"{result.method}: {counted(products, 'product')} in {counted(len(rows), 'picture')}; "
        f"{flagged:,} to review."
    )
