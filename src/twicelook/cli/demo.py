"""``twicelook demo``."""

import sys
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli.check import show_verdicts
from twicelook.cli.options import PORT, Port
from twicelook.cli.terminal import progress_bar, say, warn
from twicelook.cli.video import show_clip
from twicelook.errors import ModelsUnavailableError

if TYPE_CHECKING:
    from twicelook.photos.records import PhotoResult


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With --no-serve, keep the samples and results here."),
    ] = None,
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Print the results and end.")] = False,
    port: Port = PORT,
) -> None:
    """Draw sample photos and baskets, run both jobs on them, and open the workspace.

    Example: twicelook demo --no-serve --out demo/
    """
    if no_serve or out:
        _in_terminal(out)
    if not no_serve:
        _in_workspace(port)


def _in_workspace(port: int) -> None:
    from twicelook.web.server import serve
    from twicelook.workspace.samples import queue_demo
    from twicelook.workspace.store import Workspace
    from twicelook.workspace.tokens import local_user
    from twicelook.workspace.worker import Worker

    def ready(address: str) -> None:
        say(f"The workspace is at {address}. Results come in as their jobs end. Stop it with Ctrl-C.")
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    workspace = Workspace.open()
    queue_demo(workspace, local_user())
    serve(workspace, "127.0.0.1", port, Worker(workspace), ready)


def _in_terminal(out: Path | None) -> None:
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
    from twicelook import detect, enrol, evaluate, video, write_report
    from twicelook.cli.eval_view import show_summary
    from twicelook.demo.checkout import write_shop
    from twicelook.demo.footage import write_sale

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
    write_sale(shop)
    say("\nFootage: a drawn sale, set against its till's log.")
    with progress_bar("Watching"):
        sale = video(
            shop / "sale.mp4", method=methods[-1], catalog=catalog, scans=shop / "till.csv", out=shop / "sale"
        )
    show_clip(sale.clips[0])


def _show_trace(photo: "PhotoResult") -> None:
    if photo.steps:
        say(f"\nTrace of {photo.name}")
    for number, step in enumerate(photo.steps, 1):
        say(f"  {number}. {step.tool}: {step.outcome} after {step.seconds:.1f} s. {step.why}")
        for gate in step.gates:
            say(f"       {'ok' if gate.passed else 'NO'}  {gate.name}: {gate.value:g} (limit {gate.limit:g})")
    if photo.final_check:
        say(f"  {photo.final_check.detail}")
