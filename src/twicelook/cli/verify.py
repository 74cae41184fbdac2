"""``twicelook verify``."""

from pathlib import Path
from typing import Annotated

import typer

from twicelook.cli.options import Json
from twicelook.cli.terminal import say


def verify_command(
    report: Annotated[Path, typer.Argument(help="A .json or .html file written by eval --report.")],
    as_json: Json = False,
) -> None:
    """Compute a report's scores again, and check that it and its inputs are unchanged.

    Example: twicelook verify report.html
    """
    from twicelook.reports.evaluation.check import verify_report

    result = verify_report(report)
    if as_json:
        print(result.model_dump_json())
    else:
        for check in result.checks:
            say(f"{check.outcome:8}{check.message}")
        say(f"{report} is verified." if result.passed else f"{report} FAILED verification.")
    if not result.passed:
        raise typer.Exit(1)
