"""``twicelook demo``."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli.check import show_verdicts
from twicelook.cli.terminal import progress_bar, say, warn
from twicelook.errors import ModelsUnavailableError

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
    from twicelook import check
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
    _compare_methods(folder / "checkout")
    say(f"\nSee the photos before and after in {folder / 'listing' / 'report.html'}")
    say(f"See the methods' mistakes in {folder / 'checkout' / 'report.html'}")


def _compare_methods(shop: Path) -> None:
    from twicelook import detect, enrol, evaluate, write_report
    from twicelook.cli.eval_view import show_summary
    from twicelook.demo.checkout import write_shop

    write_shop(shop)
    say("\nCheckout: six drawn products are enrolled, then counted in drawn baskets.")
    catalog: Path | None = shop / "catalog"
    methods = ["foreground", "watershed", "sift", "spotter", "agent"]
    try:
        enrol(shop / "catalog", shop / "references")
    except ModelsUnavailableError as error:
        warn(f"{error} Without the networks, products can be found but not named.")
        catalog, methods = None, methods[:2]
    for method in methods:
        with progress_bar(method) as progress:
            detect(
                shop / "baskets",
                method=method,
                catalog=catalog,
                out=shop / f"{method}.json",
                progress=progress,
            )
    scores = evaluate(
        shop / "baskets/truth.json",
        [shop / f"{method}.json" for method in methods],
        prices=shop / "prices.csv",
    )
    write_report(scores, shop / "report.json")
    show_summary(scores)


def _show_trace(photo: "PhotoResult") -> None:
    if photo.steps:
        say(f"\nTrace of {photo.name}")
    for number, step in enumerate(photo.steps, 1):
        say(f"  {number}. {step.tool}: {step.outcome} after {step.seconds:.1f} s. {step.why}")
        for gate in step.gates:
            say(f"       {'ok' if gate.passed else 'NO'}  {gate.name}: {gate.value:g} (limit {gate.limit:g})")
    if photo.final_check:
        say(f"  {photo.final_check.detail}")
