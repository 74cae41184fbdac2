"""``twicelook bench``."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from twicelook.cli.options import CatalogFolder, Device, Jobs, Json
from twicelook.cli.terminal import progress_bar, say, show_table, warn
from twicelook.core.files import check_writable, write_atomically

if TYPE_CHECKING:
    from twicelook.bench.defects import Summary
    from twicelook.bench.record import BenchRecord
    from twicelook.bench.runtime.record import RuntimeBench

bench = typer.Typer(
    no_args_is_help=True,
    help="Measure Twicelook on your own photos.\n\nExample: twicelook bench photos clean/",
)
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Clean photos of products on white.")]


def _writable(folder: Path | None) -> Path | None:
    if folder:
        check_writable(folder / "evidence")
    return folder


Out = Annotated[Path | None, typer.Option(metavar="DIR", callback=_writable, help="Save the evidence here.")]


@bench.command()
def photos(
    folder: Folder,
    seeds: Annotated[int, typer.Option(min=1, help="Variants of each kind for each photo.")] = 3,
    half: Annotated[
        Literal["both", "dev", "test"], typer.Option(help="Which half of the products to run.")
    ] = "both",
    labels: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Score real photos. Columns: file, label (good or problem)."),
    ] = None,
    market: Annotated[str, typer.Option(metavar="NAME|FILE", help="With --labels.")] = "general",
    out: Out = None,
    device: Device = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Put 13 kinds of defect into clean photos, and score the verdicts with and without verification.

    Example: twicelook bench photos clean/ --half test --out evidence/
    """
    from twicelook.bench.defects import bench_defects
    from twicelook.bench.labelled import bench_labelled
    from twicelook.photos.markets import load_market

    if labels:
        with progress_bar("Checking") as progress:
            scored = bench_labelled(folder, labels, load_market(market), jobs, progress)
        if not _delivered(scored, out, "labelled", as_json):
            wrong = [p for p in scored.photos if p.good != (p.verdict in ("pass", "fixed"))]
            rows = [(p.file, "good" if p.good else "problem", p.verdict, " ".join(p.reasons)) for p in wrong]
            show_table(("photo", "label", "verdict", "reasons"), rows, "Disagreements")
            say(f"Problem photos stopped: {scored.problems_stopped}")
            say(f"Good photos held back: {scored.good_held_back}")
        return
    with progress_bar("Trials") as progress:
        result = bench_defects(folder, seeds, ["dev", "test"] if half == "both" else [half], jobs, progress)
    if not _delivered(result, out, "photos", as_json):
        for summary in result.halves:
            _show_half(summary)


@bench.command()
def limits(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Clean photos on white; with --method, a labelled dataset.")
    ],
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="Map a method of `detect` instead.")
    ] = None,
    catalog: CatalogFolder = None,
    most: Annotated[int, typer.Option("--photos", min=1, help="Use at most this many photos.")] = 8,
    out: Out = None,
    device: Device = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Map where photos stop being fixable, or where a detection method breaks.

    Example: twicelook bench limits clean/ --out evidence/

    Example: twicelook bench limits dataset/ --method agent --catalog shop
    """
    from twicelook.bench.checkout_limits import bench_checkout_limits
    from twicelook.bench.photo_limits import bench_limits

    with progress_bar("Trials") as progress:
        if method or catalog:
            result = bench_checkout_limits(folder, method or "agent", catalog, most, jobs, progress)
        else:
            result = bench_limits(folder, most, jobs, progress)
    if not _delivered(result, out, "limits", as_json, page=True):
        rows = [(f"{row.defect}\n{row.unit}", *map(str, row.cells)) for row in result.rows]
        header = "defect", "mild", *[""] * (len(rows[0]) - 3), "severe"
        show_table(header, rows, f"Simulated defects in {result.photos} photos")
        for row in (row for row in result.rows if row.breaks_at):
            say(f"{result.method} breaks under {row.defect} at {row.breaks_at:g} ({row.unit}).")


@bench.command()
def runtime(
    environments: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]PYTHON...", help="Two or more interpreters or venv folders, the baseline first."
        ),
    ],
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the photo agent. Default: drawn samples.")
    ] = None,
    baskets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For foreground and watershed. Default: drawn samples.")
    ] = None,
    most: Annotated[int, typer.Option(min=1, help="Use at most this many pictures of each kind.")] = 8,
    repeats: Annotated[int, typer.Option(min=2, help="Runs of each picture in each environment.")] = 5,
    out: Out = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Compare Python environments, such as two builds of OpenCV, on speed and on their answers.

    Exits with 1 if a decision differs.

    Example: twicelook bench runtime stock=.venv other=../other-venv --out evidence/
    """
    from twicelook.bench.runtime.environments import find_interpreters
    from twicelook.bench.runtime.schedule import Pictures, bench_runtime
    from twicelook.demo.checkout import write_shop
    from twicelook.demo.photos import write_photos

    interpreters = find_interpreters(environments)
    with tempfile.TemporaryDirectory() as folder, progress_bar("Runs") as progress:
        if not photos:
            write_photos(Path(folder, "photos"))
        if not baskets:
            write_shop(Path(folder), most)
            Path(folder, "baskets", "truth.json").unlink()
        listing = Pictures(photos or Path(folder, "photos"), drawn=not photos)
        checkout = Pictures(baskets or Path(folder, "baskets"), drawn=not baskets)
        result = bench_runtime(interpreters, listing, checkout, most, repeats, progress)
    if not _delivered(result, out, "runtime", as_json, page=True):
        _show_runtime(result)
    if not result.decisions_identical:
        raise typer.Exit(1)


def _delivered(result: "BenchRecord", out: Path | None, name: str, as_json: bool, page: bool = False) -> bool:
    """Save the record, and print it if JSON was asked for: then there is no more to show."""
    from twicelook.reports.pages import render_page

    document = result.model_dump_json(indent=1, ensure_ascii=True)
    warn(*result.warnings)
    if out:
        write_atomically(out / f"{name}.json", document.encode())
    if out and page:
        write_atomically(out / f"{name}.html", render_page(f"bench_{name}.html", **{name: result}).encode())
    if as_json:
        print(document)
    return as_json


def _show_runtime(result: "RuntimeBench") -> None:
    names = [each.name for each in result.environments]
    say(f"{result.hardware.processor}, {result.hardware.architecture}; {result.repeats} repeats, one thread.")
    for each in result.environments:
        say(f"{each.name}: OpenCV {each.build.opencv}, Python {each.build.python}")
    for job in result.jobs:
        rows = [
            (
                label.format(stage.name),
                *(f"{stage.seconds[name]:.4f} {job.share(stage, name):4.0%}" for name in names),
                *(str(stage.speedups.get(name, "not run in both")) for name in names[1:]),
            )
            for label, group in (("{}", [job.whole]), ("time: {}", job.parts), ("stage: {}", job.stages))
            for stage in group
        ]
        header = "CPU s a picture", *names, *(f"speed-up of {name}" for name in names[1:])
        show_table(header, rows, f"{job.job}: {job.pictures} {'drawn ' * job.drawn}pictures")
        for found in job.differences:
            say(f"{found.picture} under {found.environment}, {found.kind}: {found.detail}")
    for what, same in (("Decisions", result.decisions_identical), ("Scores", result.scores_identical)):
        say(f"{what} {'are identical' if same else 'differ'}.")


def _show_half(summary: "Summary") -> None:
    rows = summary.kinds | {
        "overall": summary.overall,
        "where a fix was rolled back": summary.where_rolled_back,
        "wrong, among those called fixed": summary.wrongly_fixed,
    }
    show_table(
        ("right verdicts", "agent", "--no-verify"),
        [(name, str(row.agent), str(row.unverified)) for name, row in rows.items()],
        f"{summary.half} half: simulated defects in {summary.products} products",
    )
    say(
        f"Only the agent right: {summary.only_agent_right}. "
        f"Only --no-verify right: {summary.only_unverified_right}. "
        f"McNemar p = {summary.mcnemar_p:.2g}; by product, {summary.mcnemar_p_by_product:.2g}."
    )
    say(f"Unverified fixes that fail a second check: {summary.unverified_failing_second_check}")
