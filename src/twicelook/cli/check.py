"""``twicelook check``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from twicelook.cli.options import Device, Jobs, Json, PlannerName, Scheduler, keywords, start_worker_for
from twicelook.cli.terminal import counted, progress_bar, say, show_json, show_table, warn

if TYPE_CHECKING:
    from twicelook.photos.records import CheckResult, PhotoResult

_LOOK = "One look for all photos"


def check(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    market: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE", help="Repeat it for several. Default: general. See: twicelook markets."
        ),
    ] = None,
    manifest: Annotated[Path | None, typer.Option(metavar="CSV", help="Columns: file, SKU, role.")] = None,
    items: Annotated[
        str | None,
        typer.Option(
            metavar="folders|names|auto", help="Make a listing of each item, and choose its main photo."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the ready photos and reports here.")
    ] = None,
    archive: Annotated[
        Path | None, typer.Option("--zip", metavar="FILE", help="Also pack the ready photos, for uploading.")
    ] = None,
    accept: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE...", help="Use these stopped photos, with their best cut-outs."),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep checking the folders as photos arrive.")
    ] = False,
    keep_colours: Annotated[bool, typer.Option("--keep-colours", help="Correct no colour.")] = False,
    masks: Annotated[bool, typer.Option("--masks", help="Also save each product's mask.")] = False,
    cut_out: Annotated[bool, typer.Option("--cut-out", help="Put products on white in any market.")] = False,
    cut_out_model: Annotated[
        Path | None,
        typer.Option(metavar="FILE|NAME", help="Another cut-out network: an ONNX file, or birefnet-lite."),
    ] = None,
    style: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="These settings, from a TOML file.", rich_help_panel=_LOOK),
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
        typer.Option(metavar="COLOUR", help="white, transparent, blur or #RRGGBB.", rich_help_panel=_LOOK),
    ] = None,
    shadow: Annotated[
        str | None,
        typer.Option(metavar="none|soft", help="A shadow under the product.", rich_help_panel=_LOOK),
    ] = None,
    align: Annotated[
        str | None,
        typer.Option(metavar="centre|bottom", help="Where the product sits.", rich_help_panel=_LOOK),
    ] = None,
    straighten: Annotated[
        bool | None,
        typer.Option(help="Set a leaning product upright. Any other look does too.", rich_help_panel=_LOOK),
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="jpeg|png|webp", help="The kind of file.", rich_help_panel=_LOOK)
    ] = None,
    no_verify: Annotated[
        bool, typer.Option("--no-verify", help="Keep every fix unjudged, to compare.")
    ] = False,
    device: Device = None,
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
    options = keywords(locals(), "context", "archive", "watch", "no_verify")
    options |= {
        "market": market or "general",
        "zip": archive,
        "accept": accept or (),
        "verify": not no_verify,
    }
    start_worker_for(context, paths, "twicelook.api.photos.delivery")
    import twicelook
    from twicelook.api.photos.watching import arrivals
    from twicelook.core.errors import InputError, OutputError
    from twicelook.core.files import as_path, as_paths

    def once() -> bool:
        with progress_bar("Checking") as progress:
            result = twicelook.check(**options, progress=progress)
        warn(*result.warnings)
        if as_json:
            show_json(result)
        else:
            show_verdicts(result)
            _show_next_step(result, as_path(out), as_path(archive))
        return all(photo.usable for photo in result.photos) and not result.skus_without_main

    if not watch:
        raise typer.Exit(0 if once() else 1)
    if not (folder := as_path(out)):
        raise InputError("Watching needs an output folder: add --out DIR.")
    warn("Watching for photos. Press Ctrl+C to stop.")
    for round, _ in enumerate(arrivals(as_paths(paths), folder, [manifest] if manifest else [])):
        try:
            once()
        except (InputError, OutputError) as error:
            if not round:
                raise
            warn(str(error))  # such as a manifest that is half edited
        options["accept"] = ()  # the folder remembers them, and a retaken photo is not accepted


class CheckCommand(TyperCommand):
    """`--accept` takes all the files that follow it, as a shell's pattern gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        for word in args:
            more = spelt_out[-2:-1] == ["--accept"] and not (word.startswith("-") or Path(word).is_dir())
            spelt_out += [*["--accept"] * more, word]
        return super().parse_args(ctx, spelt_out)


def _show_next_step(result: "CheckResult", folder: Path | None, archive: Path | None) -> None:
    if not folder:
        if result.counts()["fixed"]:
            say("Nothing was saved. Add --out DIR to save the fixes.")
        return
    page = folder / "report.html"
    if ready := sum(result.uploads.values()):
        what = "from " * (not archive) + ", ".join(result.uploads)
        say(f"Upload {what} ({counted(ready, 'file')}); see {page} for before and after.")
    else:
        say(f"Nothing is ready to upload; {page} says why.")
    if any(photo.has_proposal for photo in result.photos):
        say("The page shows each cut-out that is in doubt. Add --accept FILE to take one that is right.")


def show_verdicts(result: "CheckResult") -> None:
    from twicelook.core.files import without_shared_folder
    from twicelook.photos.items.listings import by_market, headline, remarks

    for market, listings in (shop := by_market(result.listings)).items():
        say(f"{headline(listings)} for {market}.")
        for listing in listings:
            if told := remarks(listing):
                say(f"  {listing.sku}: {' '.join(told)}")
    names = without_shared_folder([Path(photo.file) for photo in result.photos])
    several = len(result.markets) > 1
    rows = [
        (
            str(name),
            *[f"{photo.sku or ''} {photo.role}"] * bool(shop),
            *[photo.market] * several,
            photo.verdict,
            _told(photo),
        )
        for name, photo in zip(names, result.photos, strict=True)
    ]
    show_table(("photo", *["item"] * bool(shop), *["market"] * several, "verdict", "why"), rows)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in result.counts().items() if count)
    again = f" ({result.resumed} from an earlier run)" if result.resumed else ""
    markets = ", ".join(result.markets)
    say(f"{markets}: {counts}{again}.{'' if result.verified else ' The fixes were not verified.'}")
    for market, listings in shop.items():  # again, since a long table has scrolled the first away
        say(f"{headline(listings)} for {market}.")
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
