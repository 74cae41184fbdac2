"""``twicelook convert``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from twicelook.cli.eval import Formats, ImageIdOption, Images, Names
from twicelook.cli.terminal import say, warn


def convert_command(
    source: Annotated[Path, typer.Argument(help="Labels or predictions, in any format that eval reads.")],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new file for COCO, or a new folder for YOLO.")],
    to: Annotated[
        Literal["coco", "yolo"] | None,
        typer.Option(
            metavar="coco|yolo",
            case_sensitive=False,
            help="Default: coco if --out ends in .json, or else yolo.",
        ),
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="The labels that SOURCE's predictions refer to, for images and classes."
        ),
    ] = None,
    format: Formats = None,
    names: Names = None,
    images: Images = None,
    image_ids: ImageIdOption = None,
) -> None:
    """Write labels or predictions as COCO or YOLO boxes.

    Example: twicelook convert voc-folder --to coco --out labels.json
    """
    from twicelook.datasets.converting.conversion import convert

    target = to or ("coco" if out.suffix.lower() == ".json" else "yolo")
    done = convert(
        source,
        out,
        target,
        truth=truth,
        formats=format or (),
        names=names,
        images=images,
        image_ids=image_ids,
    )
    for note in done.notes:
        warn(f"warning: {note}")
    say(f"Wrote {done.boxes:,} boxes in {done.images:,} images to {out}")
