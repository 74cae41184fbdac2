"""Options that several commands take."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer


def _for_whole_process(device: str | None) -> str | None:
    """Through the setting, which also reaches a server's threads."""
    if device:
        from twicelook.core.hardware import DEVICE_SETTING
        from twicelook.models.runtime import usable_hardware

        usable_hardware(device)
        os.environ[DEVICE_SETTING] = device
    return device


def start_worker_for(context: typer.Context, paths: list[Path], module: str) -> None:
    """For a few files, starting up is half of the wait. A folder may turn out to need no worker."""
    if all(map(os.path.isfile, paths)):
        from twicelook.batch.pool import early_worker

        context.with_resource(early_worker(module))


Device = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        envvar="TWICELOOK_DEVICE",
        callback=_for_whole_process,
        help="What runs the networks: cpu, or another provider of ONNX Runtime such as openvino or cuda.",
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use. Default: all.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")
]
PlannerName = Annotated[
    str, typer.Option(metavar="NAME", help="Who picks each step: rules, bedrock or bedrock:MODEL_ID.")
]
CatalogFolder = Annotated[
    Path | None, typer.Option("--catalog", metavar="CATALOG", help="Name the products from this catalog.")
]
PriceList = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of SKU and price. Default: the catalog's prices.")
]
ClassNames = Annotated[Path | None, typer.Option(metavar="FILE", help="A YOLO model's class names.")]
Region = Annotated[
    str | None, typer.Option(metavar="X,Y,W,H", help="Look only at this part, in pixels or in shares.")
]
Zones = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Polygons to ignore, and to scan and bag in.")
]
Empty = Annotated[
    Path | None,
    typer.Option(metavar="PICTURE", help="The same view with no product. What it shows is not counted."),
]
Annotate = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write an MP4 with boxes, names and the bill.")
]
Barcodes = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of barcode and SKU. Default: the catalog's barcodes."),
]
Offset = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="The log's time at the first frame. Default: estimated."),
]
Columns = Annotated[
    str | None, typer.Option(metavar="FIELD=HEADING,...", help="The log's columns, such as sku=Article.")
]
ItemList = Annotated[
    str | None, typer.Option(metavar="NAME", help="The list in a JSON log that holds the items.")
]
DateOrder = Annotated[str | None, typer.Option(metavar="ORDER", help="Of the log's dates: dmy, mdy or ymd.")]
TimeFormat = Annotated[
    str | None,
    typer.Option(metavar="FORMAT", help="Of times that are numbers: seconds, milliseconds or hhmmss."),
]
VoidCodes = Annotated[
    str | None,
    typer.Option(metavar="CODE,...", help="The values of the log's status or type that mean a void."),
]
Images = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A dataset's pictures, if they are not beside its labels.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any that is free.")]
PORT = 8765


def keywords(arguments: Mapping[str, Any], *own: str) -> dict[str, Any]:
    """A command's ``locals()`` as its function's keywords, without ``--json`` and the command's ``own``."""
    return {name: value for name, value in arguments.items() if name not in ("as_json", *own)}
