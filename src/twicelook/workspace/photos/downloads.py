"""A batch's files as they stand after every decision."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from sqlalchemy import Connection

from twicelook.api.photos.naming.name_checks import bulk_upload_warnings
from twicelook.core.errors import NotFoundError, OutputError
from twicelook.core.files import folded, numbered
from twicelook.media import strip_metadata
from twicelook.photos.items.listings import listings_of
from twicelook.photos.markets import photo_limits, shipped_markets
from twicelook.photos.records import Code, Listing, PhotoResult, Reason
from twicelook.reports.photos import spreadsheet, write_zip
from twicelook.workspace.photos.outputs import number_of, outputs_of, ready_outputs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Item, Output, Run
from twicelook.workspace.store.runs import get_run


def ready_file(workspace: Workspace, item: Item, role: str = "ready") -> bytes:
    """Stripped on the way out, because a stored or imported file may hold more than the allowed metadata."""
    return strip_metadata(workspace.blobs(item.run).get(item.content.pictures[role]))[0]


def _ready_names(photos: Sequence[Item]) -> dict[tuple[int, str], str]:
    """By photo and market. Where two photos have one name, the later gets a number."""
    names, taken, untried = {}, set(), dict[tuple[str, str], Iterator[str]]()
    for item in photos:
        for market, output in ready_outputs(item).items():
            stems = untried.setdefault((market, output.stem), numbered(output.stem))
            stem = next(each for each in stems if (market, folded(each)) not in taken)
            taken.add((market, folded(stem)))
            names[item.id, market] = stem + output.suffix
    return names


def ready_counts(photos: Sequence[Item]) -> tuple[Counter[str], list[str]]:
    """By market; and a warning if a market's bulk upload will not take the names of some."""
    counts, listed = Counter[str](), defaultdict(list)
    known = shipped_markets()
    for (_, market), name in _ready_names(photos).items():
        counts[market] += 1
        if market in known:
            listed[market].append(PurePosixPath(name).with_suffix(""))
    return counts, [each for name in listed for each in bulk_upload_warnings(listed[name], known[name])]


def _by_market(run: Run, item: Item) -> Iterator[tuple[Output, PhotoResult]]:
    """The photo's result for each market. A person's rejection overrules the engine's verdict."""
    for market, output in outputs_of(item, run).items():
        verdict = "reshoot" if item.content.rejected else output.verdict
        found = {"market": market, "verdict": verdict, "reasons": output.reasons}
        yield output, item.content.result.model_copy(update=found)


def batch_listings(run: Run, photos: Sequence[Item], in_folders: bool = False) -> list[Listing]:
    """Their files have the names that a zip gives them."""
    names, rows = _ready_names(photos), []
    for item in photos:
        for output, row in _by_market(run, item) if not item.pending else ():
            name = names.get((item.id, row.market))
            row.file, row.output = item.name, name and f"{row.market}/" * in_folders + name
            row.position = number_of(item.content) if output.position is None else output.position
            row.role = "secondary" if row.position else "main"
            if item.content.rejected:
                row.reasons = [Reason(code="rejected", message="You asked for a reshoot.")]
            rows.append(row)
    return listings_of(rows, photo_limits())


def batch_spreadsheet(db: Connection, id: str) -> bytes:
    run, photos, rows = get_run(db, id, "photos"), list(all_items(db, id)), []
    names, markets = _ready_names(photos), run.settings.all_markets
    advice = "Download this again when the batch is done." if run.active else "Resume the batch."
    why = Reason(code="not_checked", message="The photo has not been checked yet.", hint=advice)
    waiting = {"verdict": "waiting", "reasons": [why]}  # no engine gives this verdict, so it is not validated
    for item in photos:
        shown = item.content.result
        if item.pending:
            blank = PhotoResult(file=shown.file, sku=shown.sku, role=shown.role, verdict=shown.verdict)
            rows += [blank.model_copy(update=waiting | {"market": market}) for market in markets]
            continue
        duplicates = [note for note in shown.notes if note.code == Code.DUPLICATE]
        for output, row in _by_market(run, item):
            name = names.get((item.id, row.market))
            row.output = name and "/".join(["ready", *[row.market] * (len(markets) > 1), name])
            row.notes = [*output.notes, *(note for note in duplicates if note not in output.notes)]
            if row.verdict != output.verdict:
                row.notes.append(
                    Reason.of(Code.OVERRULED, f"A person overruled the verdict {shown.verdict}.")
                )
            rows.append(row)
    return spreadsheet(rows)


def batch_archive(workspace: Workspace, id: str, market: str | None = None) -> IO[bytes]:
    """A zip in a temporary file, which is gone once it is closed. Several markets get a folder each."""
    with workspace.reading() as db:
        run, photos = get_run(db, id, "photos"), list(all_items(db, id))
    if market not in (None, *run.settings.all_markets):
        raise NotFoundError("The batch was not checked for that market.")
    names, in_folders = _ready_names(photos), market is None and len(run.settings.all_markets) > 1
    ready = {
        f"{each}/" * in_folders + names[item.id, each]: partial(
            ready_file, workspace, item, output.picture or ""
        )
        for item in photos
        for each, output in ready_outputs(item).items()
        if market in (None, each)
    }
    try:
        listings = [
            each
            for each in batch_listings(run, photos, in_folders)
            if ready.keys() & each.files and market in (None, each.market)
        ]
        file, arranged = tempfile.TemporaryFile(), any(item.content.order for item in photos)  # noqa: SIM115
        write_zip(file, ready, listings, keep_folders=in_folders, with_sheet=arranged)
    except OSError as error:
        raise OutputError(f"The zip cannot be made: {error.strerror}.") from error
    file.seek(0)
    return file
