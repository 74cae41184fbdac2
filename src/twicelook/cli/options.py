"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes to use. Default: all cores.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")
]
PlannerName = Annotated[
    str, typer.Option(metavar="NAME", help="Who picks each step: rules, bedrock or bedrock:MODEL_ID.")
]
MarketName = Annotated[str, typer.Option(metavar="NAME|FILE", help="See: twicelook markets.")]
CatalogFolder = Annotated[
    Path | None, typer.Option("--catalog", metavar="CATALOG", help="Name the products from this catalog.")
]
ClassNames = Annotated[Path | None, typer.Option(metavar="FILE", help="A YOLO model's class names.")]
Images = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A dataset's pictures, if they are not beside its labels.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any that is free.")]
PORT = 8765
