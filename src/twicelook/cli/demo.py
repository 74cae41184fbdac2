"""``twicelook demo``."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli.check import show_verdicts
from twicelook.cli.terminal import progress_bar, say, warn

if TYPE_CHECKING:
    from twicelook.photos.records import PhotoResult


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the samples and results here. Default: a temporary folder."),
    ] = None,
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Print the results and end.")] = False,
) -> None:
    """Draw sample photos and baskets, and run both jobs on them.

    Example: twicelook demo --out demo/
    """
    from twicelook import check, evaluate
    from twicelook.cli.eval_view import show_evaluation
    from twicelook.demo.checkout import write_checkout
    from twicelook.demo.photos import write_photos

    folder = out or Path(tempfile.mkdtemp(prefix="twicelook-demo-"))
    write_photos(folder / "photos")
    say("Listing photos: six drawn samples, checked for Amazon.")
    with progress_bar("Checking") as progress:
        result = check(folder / "photos", market="amazon", out=folder / "listing", progress=progress)
    for warning in result.warnings:
        warn(warning)
    show_verdicts(result)
    for photo in result.photos:
        _show_trace(photo)
    say("\nCheckout: two OpenCV detectors, scored on drawn baskets.")
    show_evaluation(evaluate(*write_checkout(folder / "checkout")))
    say(f"\nSee the photos before and after in {folder / 'listing' / 'report.html'}")


def _show_trace(photo: "PhotoResult") -> None:
    if photo.steps:
        say(f"\nTrace of {photo.name}")
    for number, step in enumerate(photo.steps, 1):
        say(f"  {number}. {step.tool}: {step.outcome} after {step.seconds:.1f} s. {step.why}")
        for gate in step.gates:
            say(f"       {'ok' if gate.passed else 'NO'}  {gate.name}: {gate.value:g} (limit {gate.limit:g})")
    if photo.final_check:
        say(f"  {photo.final_check.detail}")
