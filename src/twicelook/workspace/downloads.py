"""A run's files as they stand after every decision."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain, count
from pathlib import PurePosixPath
from typing import IO, Any

from sqlalchemy import Connection

from twicelook.api.photos.manifest import bulk_upload_warnings
from twicelook.checkout.records import Detections
from twicelook.core.errors import NotFoundError, OutputError
from twicelook.core.files import folded
from twicelook.lane.records import AlertScores
from twicelook.media import strip_metadata
from twicelook.photos.items.listings import listings_of
from twicelook.photos.markets import photo_limits, shipped_markets
from twicelook.photos.records import Code, Listing, PhotoResult, Reason
from twicelook.reports.footage import findings_spreadsheet
from twicelook.reports.photos import spreadsheet, write_zip
from twicelook.workspace.checkout.coco_export import CocoExport
from twicelook.workspace.footage.clips import reviewed_alerts
from twicelook.workspace.photos.outputs import number_of, outputs_of, ready_outputs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Item, Run
from twicelook.workspace.store.runs import get_run, get_summary


def ready_file(workspace: Workspace, item: Item, role: str = "ready") -> bytes:
    """Stripped on the way out, because a stored or imported file may hold more than the allowed metadata."""
    return strip_metadata(workspace.blobs(item.run).get(item.content.pictures[role]))[0]


def _ready_names(photos: Sequence[Item]) -> dict[tuple[int, str], str]:
    """By photo and market. Where two photos have one name, the later gets a number."""
    names, taken = {}, set()
    for item in photos:
        for market, output in ready_outputs(item).items():
            stems = chain([output.stem], (f"{output.stem} ({number})" for number in count(2)))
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


def batch_listings(run: Run, photos: Sequence[Item], in_folders: bool = False) -> list[Listing]:
    """Their files have the names that a zip gives them."""
    names, rows = _ready_names(photos), []
    for item in photos:
        for market, output in outputs_of(item, run).items() if not item.pending else ():
            assert item.content.photo is not None
            name = names.get((item.id, market))
            verdict = "reshoot" if item.content.rejected else output.verdict
            reasons = (
                [Reason(code="rejected", message="You asked for a reshoot.")]
                if item.content.rejected
                else output.reasons
            )
            found = {"file": item.name, "market": market, "verdict": verdict, "reasons": reasons}
            position = number_of(item.content) if output.position is None else output.position
            place = {
                "position": position,
                "role": "secondary" if position else "main",
                "output": name and f"{market}/" * in_folders + name,
            }
            rows.append(item.content.photo.model_copy(update=found | place))
    return listings_of(rows, photo_limits())


def batch_spreadsheet(db: Connection, id: str) -> bytes:
    run, photos, rows = get_run(db, id, "photos"), list(all_items(db, id)), []
    names, several = _ready_names(photos), len(run.settings.all_markets) > 1
    advice = "Download this again when the batch is done." if run.active else "Resume the batch."
    waiting = Reason(code="not_checked", message="The photo has not been checked yet.", hint=advice)
    for item in photos:
        assert item.content.photo is not None
        shown = item.content.photo
        if item.pending:
            blank = shown.model_dump(include={"file", "sku", "role", "verdict"}) | {
                "reasons": [waiting.model_dump()]
            }
            rows += [blank | {"market": market} for market in run.settings.all_markets]
            continue
        for market, output in outputs_of(item, run).items():
            verdict, name = (
                "reshoot" if item.content.rejected else output.verdict,
                names.get((item.id, market)),
            )
            notes = [
                *output.notes,
                *(n for n in shown.notes if n.code == Code.DUPLICATE and n not in output.notes),
            ]
            if verdict != output.verdict:
                notes.append(Reason.of(Code.OVERRULED, f"A person overruled the verdict {shown.verdict}."))
            file = name and "/".join(["ready", *[market] * several, name])
            found = {
                "market": market,
                "verdict": verdict,
                "reasons": output.reasons,
                "notes": notes,
                "output": file,
            }
            rows.append(shown.model_copy(update=found).model_dump())
    results = [PhotoResult.model_validate(row) for row in rows]
    return spreadsheet([_as_waiting(each) if each.reasons == [waiting] else each for each in results])


def _as_waiting(photo: PhotoResult) -> PhotoResult:
    """No engine gives this verdict, so a record is not validated with it."""
    return photo.model_copy(update={"verdict": "waiting"})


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


def footage_spreadsheet(db: Connection, run: str) -> bytes:
    everything = list(all_items(db, run))
    names = {item.id: item.name for item in everything}
    return findings_spreadsheet(
        (
            names[item.source or item.id],
            item.content.finding,
            item.verdict if item.verdict in ("fault", "honest") else "",
        )
        for item in everything
        if item.content.finding
    )


def alerts_of(db: Connection, run: str) -> AlertScores:
    """A snapshot has no transaction ids to score by, so it keeps the scores."""
    footage = get_run(db, run, "footage")
    if kept := get_summary(db, run).record:
        return AlertScores.model_validate(kept)
    return reviewed_alerts(list(all_items(db, run)), footage.total if footage.settings.lane else 0)


def predictions_coco(workspace: Workspace, db: Connection, id: str) -> dict[str, Any]:
    """Under the ids of the dataset's own export."""
    run = get_run(db, id, "predictions")
    answers = [item for item in all_items(db, id) if item.content.counts]
    counts = [item.content.counts[0] for item in answers]
    document = Detections(method=run.name, catalog_revision=None, skus=[], images=counts).coco()
    return CocoExport(workspace, db, run.dataset or "").with_own_ids(
        document, [item.source for item in answers]
    )
