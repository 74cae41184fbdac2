"""``twicelook watch``."""

import signal
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Group
from rich.live import Live
from rich.text import Text

from twicelook.cli import options as shared
from twicelook.cli.bills import BILL_HEADER, bill_rows
from twicelook.cli.terminal import counted, plain, results, say, table_of, warn

if TYPE_CHECKING:
    from twicelook import Lane
    from twicelook.lane.live.events import BasketEvent, LaneEvent

_SOURCE = "A camera's number or device, an rtsp:// or http:// address, or a clip."


def watch(
    source: Annotated[str, typer.Argument(metavar="SOURCE", envvar="TWICELOOK_SOURCE", help=_SOURCE)],
    catalog: shared.CatalogFolder = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="As for detect.")] = "agent",
    names: shared.ClassNames = None,
    prices: shared.PriceList = None,
    region: shared.Region = None,
    zones: shared.Zones = None,
    empty: shared.Empty = None,
    scans: Annotated[
        str | None, typer.Option(metavar="FILE|-", help="The till's scans: a file that grows, or the input.")
    ] = None,
    barcodes: shared.Barcodes = None,
    offset: shared.Offset = None,
    columns: shared.Columns = None,
    item_list: shared.ItemList = None,
    date_order: shared.DateOrder = None,
    time_format: shared.TimeFormat = None,
    void_codes: shared.VoidCodes = None,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="What the events call this lane.")
    ] = "lane",
    live: Annotated[bool, typer.Option("--live", help="Play a clip at its own speed, as a camera.")] = False,
    certificate: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Trust this certificate: the camera's own, or its signer's."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save the events and evidence.")] = None,
    keep_frames: Annotated[
        bool, typer.Option("--keep-frames", help="Also save the frames looked at.")
    ] = False,
    device: shared.Device = None,
    annotate: shared.Annotate = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
) -> None:
    """Run a lane: follow its products, price the basket, and set it against the scans as they happen.

    Stop it with Ctrl-C. Exits with 1 if a finding or a part of the footage needs a person.

    Example: twicelook watch 0 --catalog shop --prices prices.csv
    """
    options = shared.keywords(locals())
    import twicelook
    from twicelook.lane.live.events import needs_person

    lanes: list[Lane] = []
    stop, needed = threading.Event(), False

    def stopping(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait

    def started(lane: "Lane") -> None:
        lanes.append(lane)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stopping)
        warn("Watching. Stop it with Ctrl-C.")

    events = twicelook.watch(**options, stop=stop, started=started, warn=warn)
    with closing(events):
        for event in events if as_json else _shown(events):
            needed |= needs_person(event)
            if as_json:
                print(event.model_dump_json(ensure_ascii=True), flush=True)
    warn(f"{counted(lanes[0].frames, 'frame')} followed, and {lanes[0].dropped:,} dropped as late.")
    raise typer.Exit(int(needed))


def _shown(events: Iterator["LaneEvent"]) -> Iterator["LaneEvent"]:
    """What happens scrolls by, above a table of the basket. A pipe gets the basket as a line."""
    with Live(console=results, auto_refresh=False, transient=True, redirect_stderr=False) as table:
        for event in events:
            if event.event == "basket" and not event.ended and results.is_terminal:
                table.update(_basket_table(event), refresh=True)
            else:
                say(f"{f'{event.at:%H:%M:%S}' if event.at else f'{event.time:6.1f} s'}  {in_words(event)}")
            yield event


def _basket_table(basket: "BasketEvent") -> Group:
    sums = f"On the counter: {basket.in_words()}\nThis transaction: {basket.sale.in_words()}"
    return Group(table_of(BILL_HEADER, bill_rows(basket)), Text(plain(sums)))


def in_words(event: "LaneEvent") -> str:
    from twicelook.lane.live import events as told
    from twicelook.lane.records import TITLES

    match event:
        case told.ItemEvent(event="item_added"):
            return f"+ {event.sku}{' (unsure)' * (not event.sure)}{' (put back?)' * bool(event.may_repeat)}"
        case told.ItemEvent(event="item_bypassed"):
            return f"{event.sku} reached the bag zone without passing the scan zone."
        case told.ScanEvent(quantity=quantity):
            return f"{'Scanned' if quantity > 0 else 'Voided'}: {abs(quantity)} x {event.sku}"
        case told.ItemEvent():
            return f"{event.was} is {event.sku}" if event.was else f"- {event.sku}"
        case told.BasketEvent(ended=True):
            lines = ", ".join(f"{line.quantity} x {line.sku}" for line in event.sale.lines) or "nothing seen"
            return f"End of {event.transaction or 'the transaction'}: {lines}. Total: {event.sale.in_words()}"
        case told.BasketEvent():
            return f"On the counter: {event.in_words()}"
        case told.FindingEvent():
            return f"{TITLES[event.kind]}: {event.message}"
        case told.UntrustedEvent():
            until = "on" if event.end is None else f"to {event.end:.1f} s"
            return f"Not to be trusted from {event.start:.1f} s {until}. {event.message}"
    return event.message
