"""``twicelook video``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli import options as shared
from twicelook.cli.bills import show_bill
from twicelook.cli.terminal import counted, progress_bar, say, show_json, show_table, warn

if TYPE_CHECKING:
    from twicelook.lane.records import AlertScores, ClipResult


def video(
    clips: Annotated[
        list[Path], typer.Argument(metavar="CLIP...", help="MP4, MOV, WebM, AVI or MPEG files, or folders.")
    ],
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="As for detect. With a catalog or scans, the default is agent."),
    ] = None,
    catalog: shared.CatalogFolder = None,
    names: shared.ClassNames = None,
    prices: shared.PriceList = None,
    region: shared.Region = None,
    zones: shared.Zones = None,
    empty: shared.Empty = None,
    scans: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The till's log, as CSV or JSON.")
    ] = None,
    barcodes: shared.Barcodes = None,
    offset: shared.Offset = None,
    columns: shared.Columns = None,
    item_list: shared.ItemList = None,
    date_order: shared.DateOrder = None,
    time_format: shared.TimeFormat = None,
    void_codes: shared.VoidCodes = None,
    outcomes: Annotated[
        Path | None, typer.Option(metavar="CSV", help="What reviewers found, to score the alerts.")
    ] = None,
    frames: Annotated[bool, typer.Option("--frames", help="Give every frame's diagnostics.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save tracks, findings and evidence.")
    ] = None,
    device: shared.Device = None,
    jobs: shared.Jobs = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The most that one clip may take.")
    ] = 21_600,
    annotate: shared.Annotate = None,
    as_json: shared.Json = False,
) -> None:
    """Check footage, track its items, and set them against what was scanned.

    Exits with 1 if a finding or a part of a clip needs a person.

    Example: twicelook video lane3.mp4 --catalog shop --scans till.csv --out lane3/
    """
    options = shared.keywords(locals())
    import twicelook

    with progress_bar("Watching") as progress:
        result = twicelook.video(**options, progress=progress)
    warn(*result.warnings)
    if as_json:
        show_json(result)
    else:
        for clip in result.clips:
            show_clip(clip)
        if result.alerts:
            _show_alerts(result.alerts)
        if not result.method:
            say("Add --catalog or --method to track the items.")
        say(f"See {out / 'footage.html'}" if out else "Add --out DIR to save the result.")
    raise typer.Exit(int(any(clip.needs_person for clip in result.clips)))


def show_clip(clip: "ClipResult") -> None:
    from twicelook.lane.records import TITLES

    if clip.error:
        say(f"{clip.file}: {clip.error.message}")
        return
    say(
        f"{clip.file}: {counted(clip.frame_count, 'frame')} of {clip.width} x "
        f"{clip.height}, {clip.duration:.1f} s"
    )
    if clip.frames:
        header = list(type(clip.frames[0]).model_fields)
        show_table(header, [[str(value) for _, value in frame] for frame in clip.frames])
    for stretch in clip.untrusted:
        say(f"  Not to be trusted from {stretch.start:.1f} to {stretch.end:.1f} s. {stretch.message}")
    if failed := sum("tool_failed" in look.reasons for look in clip.looks):
        say(f"  The method failed on {failed} of the {len(clip.looks)} frames that it was run on.")
    if clip.looks and not clip.tracks:
        say("  No item was tracked.")
    if clip.tracks:
        rows = [
            (str(t.id), str(t.unit), t.sku + " (unsure)" * (not t.sure), f"{t.start:.1f}", f"{t.end:.1f}")
            for t in clip.tracks
        ]
        show_table(("track", "unit", "SKU", "from", "to"), rows)
    for bill in clip.bills:
        show_bill(bill, f"transaction {bill.transaction}" if bill.transaction else "all that was seen")
    if clip.offset:
        at = clip.offset.clock or f"{clip.offset.seconds:g} s"
        say(f"The first frame is at {at} in the log ({clip.offset.source}).")
        told = [(f"{f.time:.1f}", f.transaction or "", TITLES[f.kind], f.message) for f in clip.findings]
        show_table(("time", "transaction", "finding", "what was observed"), told)


def _show_alerts(scores: "AlertScores") -> None:
    precision, recall = ("-" if each is None else f"{each:.0%}" for each in (scores.precision, scores.recall))
    say(
        f"In {scores.transactions:,} reviewed transactions: {scores.alerts - scores.false_alerts} of "
        f"{scores.alerts} alerts were right (precision {precision}), and {scores.faults_found} of "
        f"{scores.faults} faults were found (recall {recall}).\n"
        f"False alerts per 100 transactions: {scores.false_alerts_per_100 or 0:.1f}."
    )
