"""``twicelook demo``."""

import sys
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli.check import show_verdicts
from twicelook.cli.options import PORT, Device, Port
from twicelook.cli.terminal import progress_bar, say, warn
from twicelook.cli.video import show_clip
from twicelook.core.errors import ModelsUnavailableError, TwicelookError

if TYPE_CHECKING:
    from twicelook.photos.records import PhotoResult

_MOST_FAILURES_SHOWN = 5


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With --no-serve, keep the samples and results here."),
    ] = None,
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Print the results and end.")] = False,
    device: Device = None,
    port: Port = PORT,
) -> None:
    """Draw sample photos and baskets, run both jobs on them, and open the workspace.

    Exits with 2 if a job failed.

    Example: twicelook demo --no-serve --out demo/
    """
    if no_serve or out:
        _stop_at(_in_terminal(out))
    if not no_serve:
        _stop_at(_in_workspace(port))


def _stop_at(failures: list[str]) -> None:
    if failures:
        hidden = len(failures) - _MOST_FAILURES_SHOWN
        more = [f"And {hidden} more."] if hidden > 0 else []
        raise TwicelookError("\n  ".join(["The demo failed.", *failures[:_MOST_FAILURES_SHOWN], *more]))


def _in_workspace(port: int) -> list[str]:
    """Serve until stopped, and return the failures among the jobs that were queued."""
    from twicelook.web.server import serve
    from twicelook.workspace.intake.samples import queue_demo
    from twicelook.workspace.jobs.worker import Worker
    from twicelook.workspace.store.folder import Workspace
    from twicelook.workspace.store.runs import list_runs
    from twicelook.workspace.store.tokens import local_user

    def ready(address: str) -> None:
        say(f"The workspace is at {address}. Results come in as their jobs end. Stop it with Ctrl-C.")
        say(f"Once they have, {address}/lane plays the drawn sale as a live lane.")
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    workspace = Workspace.open()
    queued = queue_demo(workspace, local_user())
    serve(workspace, "127.0.0.1", port, Worker(workspace), ready)
    runs = [run for run in workspace.read(list_runs) if run.id in queued]
    return [
        f"{run.name}: {run.error or 'Some of its items failed.'}"
        for run in runs
        if run.state == "failed" or run.verdicts.get("error")
    ]


def _in_terminal(out: Path | None) -> list[str]:
    """Run every job, even after one has failed on an item, and return the failures."""
    from twicelook import check
    from twicelook.demo.failures import check_failures
    from twicelook.demo.photos import write_photos

    folder = out or Path(tempfile.mkdtemp(prefix="twicelook-demo-"))
    write_photos(folder / "photos")
    say("Listing photos: six drawn samples, checked for Amazon.")
    with progress_bar("Checking") as progress:
        result = check(folder / "photos", market="amazon", out=folder / "listing", progress=progress)
    warn(*result.warnings)
    show_verdicts(result)
    for photo in result.photos:
        _show_trace(photo)
    failures = [*check_failures(result), *_compare_methods(folder / "checkout")]
    say(f"\nSee the photos before and after in {folder / 'listing' / 'report.html'}")
    say(f"See the methods' mistakes in {folder / 'checkout' / 'report.html'}")
    return failures


def _compare_methods(shop: Path) -> list[str]:
    from twicelook import detect, enrol, evaluate, video, write_report
    from twicelook.cli.eval_view import show_summary
    from twicelook.demo.checkout import write_shop
    from twicelook.demo.failures import detect_failures, enrol_failures, video_failures
    from twicelook.demo.footage import write_sale

    write_shop(shop)
    say("\nCheckout: six drawn products are enrolled, then counted in drawn baskets.")
    catalog: Path | None = shop / "catalog"
    methods = ["foreground", "watershed", "sift", "spotter", "agent"]
    try:
        failures = list(enrol_failures(enrol(shop / "catalog", shop / "references")))
    except ModelsUnavailableError as error:
        warn("Without the networks, products can be found but not named.")
        failures = [f"catalog add: {error}"]
        catalog, methods = None, methods[:2]
    for method in methods:
        with progress_bar(method) as progress:
            counted = detect(
                shop / "baskets",
                method=method,
                catalog=catalog,
                out=shop / f"{method}.json",
                progress=progress,
            )
        failures += detect_failures(counted)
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
            shop / "sale.mp4",
            method=methods[-1],
            catalog=catalog,
            prices=shop / "prices.csv",
            scans=shop / "till.csv",
            out=shop / "sale",
        )
    show_clip(sale.clips[0])
    return [*failures, *video_failures(sale)]


def _show_trace(photo: "PhotoResult") -> None:
    if photo.steps:
        say(f"\nTrace of {photo.name}")
    for number, step in enumerate(photo.steps, 1):
        say(f"  {number}. {step.tool}: {step.outcome} after {step.seconds:.1f} s. {step.why}")
        for gate in step.gates:
            say(f"       {'ok' if gate.passed else 'NO'}  {gate.name}: {gate.value:g} (limit {gate.limit:g})")
    if photo.final_check:
        say(f"  {photo.final_check.detail}")
