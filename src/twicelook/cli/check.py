"""``twicelook check``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli.options import Jobs, Json, PlannerName, Scheduler
from twicelook.cli.terminal import counted, progress_bar, say, show_json, show_table, warn

if TYPE_CHECKING:
    from twicelook.photos.records import CheckResult, PhotoResult

_LOOK = "One look for all photos"


def check(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    market: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE", help="Repeat it for several. Default: general. See: twicelook markets."
        ),
    ] = None,
    manifest: Annotated[Path | None, typer.Option(metavar="CSV", help="Columns: file, SKU, role.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the ready photos and reports here.")
    ] = None,
    archive: Annotated[
        Path | None, typer.Option("--zip", metavar="FILE", help="Also pack the ready photos, for uploading.")
    ] = None,
    masks: Annotated[bool, typer.Option("--masks", help="Also save each product's mask.")] = False,
    cut_out: Annotated[bool, typer.Option("--cut-out", help="Put products on white in any market.")] = False,
    cut_out_model: Annotated[
        Path | None,
        typer.Option(metavar="FILE|NAME", help="Another cut-out network: an ONNX file, or birefnet-lite."),
    ] = None,
    style: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="These six settings, from a TOML file.", rich_help_panel=_LOOK),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="N|WxH", help="The canvas. Allows enlarging up to 2x.", rich_help_panel=_LOOK),
    ] = None,
    fill: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="How much of it the product spans.", rich_help_panel=_LOOK),
    ] = None,
    background: Annotated[
        str | None,
        typer.Option(metavar="COLOUR", help="white, transparent or #RRGGBB.", rich_help_panel=_LOOK),
    ] = None,
    shadow: Annotated[
        str | None,
        typer.Option(metavar="none|soft", help="A shadow under the product.", rich_help_panel=_LOOK),
    ] = None,
    align: Annotated[
        str | None,
        typer.Option(metavar="centre|bottom", help="Where the product sits.", rich_help_panel=_LOOK),
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="jpeg|png|webp", help="The kind of file.", rich_help_panel=_LOOK)
    ] = None,
    no_verify: Annotated[
        bool, typer.Option("--no-verify", help="Keep every fix unjudged, to compare.")
    ] = False,
    jobs: Jobs = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The most that one photo may take.")
    ] = 120,
    scheduler: Scheduler = None,
    planner: PlannerName = "rules",
    as_json: Json = False,
) -> None:
    """Check product photos against a market's rules, and fix what can be fixed.

    Exits with 1 if some photo needs a person.

    Example: twicelook check photos/ --market amazon --out listing/
    """
    import twicelook
    from twicelook.core.files import as_path

    with progress_bar("Checking") as progress:
        result = twicelook.check(
            paths,
            market=market or "general",
            manifest=manifest,
            out=out,
            zip=archive,
            masks=masks,
            cut_out=cut_out,
            cut_out_model=cut_out_model,
            style=style,
            size=size,
            fill=fill,
            background=background,
            shadow=shadow,
            align=align,
            format=format,
            verify=not no_verify,
            jobs=jobs,
            timeout=timeout,
            scheduler=scheduler,
            planner=planner,
            progress=progress,
        )
    for warning in result.warnings:
        warn(warning)
    if as_json:
        show_json(result)
    else:
        show_verdicts(result)
        if folder := as_path(out):
            (what, ready), page = _uploads(folder, as_path(archive), result.markets), folder / "report.html"
            if ready:
                say(f"Upload {what} ({counted(ready, 'file')}); see {page} for before and after.")
            else:
                say(f"Nothing is ready to upload; {page} says why.")
        elif result.counts()["fixed"]:
            say("Nothing was saved. Add --out DIR to save the fixes.")
    raise typer.Exit(
        0 if all(photo.usable for photo in result.photos) and not result.skus_without_main else 1
    )


def _uploads(folder: Path, archive: Path | None, markets: list[str]) -> tuple[str, int]:
    """What to upload, and how many photos that is. Only this run's markets are known to be up to date."""
    from twicelook.api.photos.market_folders import choose_ledgers
    from twicelook.api.photos.summaries import archive_of

    ledgers = choose_ledgers(folder, markets)
    counts = {each.shelf: sum(bool(record.result.output) for record in each.records()) for each in ledgers}
    places = ", ".join(
        str(archive_of(archive, shelf) if archive else folder / "ready" / shelf)
        for shelf, count in counts.items()
        if count
    )
    return places if archive else f"from {places}", sum(counts.values())


def show_verdicts(result: "CheckResult") -> None:
    from twicelook.core.files import without_shared_folder

    names, several = (
        without_shared_folder([Path(photo.file) for photo in result.photos]),
        len(result.markets) > 1,
    )
    rows = [
        (str(name), *[photo.market] * several, photo.verdict, _told(photo))
        for name, photo in zip(names, result.photos, strict=True)
    ]
    show_table(("photo", *["market"] * several, "verdict", "why"), rows)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in result.counts().items() if count)
    again = f" ({result.resumed} from an earlier run)" if result.resumed else ""
    markets = ", ".join(result.markets) or result.market
    say(f"{markets}: {counts}{again}.{'' if result.verified else ' The fixes were not verified.'}")
    if result.skus_without_main:
        say(f"No usable main image: {', '.join(result.skus_without_main)}")


def _told(photo: "PhotoResult") -> str:
    if photo.verdict == "fixed":
        lines = [
            ", ".join(photo.fixes).replace("_", " ") or "saved in a format and size that the market takes"
        ]
    else:
        lines = [*(reason.message for reason in photo.reasons), *photo.hints]
    return "\n".join([*lines, *(f"Note: {note.message}" for note in photo.notes)])
