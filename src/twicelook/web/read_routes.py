"""The routes of the API that change nothing. A public site has these alone."""

import json
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, Response, StreamingResponse

from twicelook import __version__
from twicelook.core.errors import NotFoundError
from twicelook.lane.findings.evidence import mot_lines
from twicelook.lane.records import AlertScores, ClipResult, FrameHealth
from twicelook.reports.footage import tracks_spreadsheet
from twicelook.web.requests import Db, Id, Page, Store, Wanted
from twicelook.workspace.checkout.box_outcomes import Marks, marks
from twicelook.workspace.checkout.coco_export import CocoExport, predictions_coco
from twicelook.workspace.footage.clips import frames_of
from twicelook.workspace.footage.outcomes import alerts_of, footage_spreadsheet
from twicelook.workspace.photos.downloads import batch_archive, batch_spreadsheet, ready_file
from twicelook.workspace.photos.outputs import ready_outputs
from twicelook.workspace.store.items import get_item, page_of_items
from twicelook.workspace.store.records import Item, ItemPage, Kind, Run, Summary
from twicelook.workspace.store.runs import get_run, get_summary, list_runs

router = APIRouter(prefix="/api")


def attachment(name: str) -> dict[str, str]:
    name = PurePosixPath(name).name
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def _download(data: bytes, name: str, media_type: str = "application/octet-stream") -> Response:
    return Response(data, media_type=media_type, headers=attachment(name))


@router.get("/health")
def health(db: Db) -> dict[str, str]:
    """It answers only while the database does."""
    return {"status": "ok", "version": __version__}


@router.get("/runs")
def runs(db: Db, kind: Kind | None = None, dataset: str | None = None, page: Page = 1) -> list[Run]:
    """Runs with the state of their jobs, newest first, 50 to a page."""
    return list_runs(db, kind, dataset, page)


@router.get("/runs/{id}")
def run(db: Db, id: str) -> Run:
    return get_run(db, id)


@router.get("/runs/{id}/summary")
def summary(db: Db, id: str) -> Summary:
    """Warnings, SKUs and downloads; a comparison's scores; a benchmark's result."""
    return get_summary(db, get_run(db, id).id)


@router.get("/runs/{id}/items")
def items(db: Db, id: str, wanted: Wanted, page: Page = 1) -> ItemPage:
    return page_of_items(db, replace(wanted, run=get_run(db, id).id), page)


@router.get("/runs/{id}/ready.zip", response_class=Response)
def ready_files(workspace: Store, db: Db, id: str, market: str | None = None) -> Response:
    """The photos to upload, as the decisions so far leave them: for one market, or in a folder for each."""
    if workspace.read_only:
        raise NotFoundError("A published site has no ready photos.")
    name, file = get_run(db, id).name.replace("/", "-"), batch_archive(workspace, id, market)
    name += f"-{market}" if market else ""
    return StreamingResponse(
        iter(lambda: file.read(2**20), b""), media_type="application/zip", headers=attachment(f"{name}.zip")
    )


@router.get("/runs/{id}/report.csv", response_class=Response)
def spreadsheet(db: Db, id: str) -> Response:
    """A row for each photo of a batch, or for each finding in footage."""
    write = footage_spreadsheet if get_run(db, id).kind == "footage" else batch_spreadsheet
    return _download(write(db, id), "report.csv", "text/csv")


@router.get("/runs/{id}/alerts")
def alerts(db: Db, id: str) -> AlertScores:
    """How good the alerts in footage were, by the decisions so far."""
    return alerts_of(db, id)


@router.get("/runs/{id}/coco.json", response_class=Response)
def coco(
    workspace: Store,
    db: Db,
    id: str,
    version: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    corrected: bool = False,
) -> Response:
    """A method's predictions, or a dataset's labels at any version: all, or only the corrected images."""
    if (found := get_run(db, id)).kind == "dataset":
        export = CocoExport(workspace, db, id, version)
        document = export.corrections() if corrected else export.whole()
        name = f"{'corrections' if corrected else 'labels'}-v{export.version}"
    else:
        document, name = predictions_coco(workspace, db, id), found.name
    return _download(json.dumps(document).encode(), f"{name}.json", "application/json")


@router.get("/runs/{id}/files/{name:path}", response_class=Response)
def file(workspace: Store, db: Db, id: str, name: str) -> Response:
    """One of the files that the run's summary lists, exactly as it was stored."""
    if (sha := summary(db, id).files.get(name)) is None:
        raise NotFoundError("The run has no such file.")
    return _download(workspace.blobs(id).get(sha), name)


@router.get("/items/{id}")
def item(db: Db, id: Id) -> Item:
    return get_item(db, id)


@router.get("/items/{id}/marks")
def item_marks(db: Db, id: Id, conf: Annotated[float, Query(ge=0, le=1)] = 0.5) -> list[Marks]:
    """For each method, what became of every box at this threshold."""
    found = get_item(db, id)
    labelled = get_item(db, found.source) if found.kind == "predictions" and found.source else found
    return [marks(labelled.content.labels, count, conf) for count in found.content.counts]


@router.get("/items/{id}/frames", response_model=list[FrameHealth])
def frames(workspace: Store, db: Db, id: Id) -> Response:
    """A clip's frames: their true times, and their diagnostics."""
    return Response(frames_of(workspace, get_item(db, id)), media_type="application/json")


@router.get("/items/{id}/tracks.txt", response_class=Response)
def tracks(db: Db, id: Id) -> Response:
    """A clip's tracks in MOT format."""
    clip = _clip(db, id)
    return _download("".join(mot_lines(clip)).encode(), f"{clip.file}.txt", "text/plain")


@router.get("/items/{id}/tracks.csv", response_class=Response)
def track_names(db: Db, id: Id) -> Response:
    """Each track's SKU and unit."""
    clip = _clip(db, id)
    return _download(tracks_spreadsheet([clip]), f"{clip.file}.csv", "text/csv")


def _clip(db: Db, id: int) -> ClipResult:
    if (clip := get_item(db, id).content.clip) is None:
        raise NotFoundError("The item is not a clip.")
    return clip


@router.get("/items/{id}/pictures/{role:path}", response_class=Response)
def picture(workspace: Store, db: Db, id: Id, role: str) -> Response:
    """One of the files in the item's ``content.pictures``. ``original`` and ``ready`` are downloads."""
    found = get_item(db, id)
    if (sha := found.content.pictures.get(role)) is None:
        raise NotFoundError("The item has no such picture.")
    if role == "playable":  # a player asks for it in ranges
        return FileResponse(workspace.blobs(found.run).on_disk(sha), media_type="video/mp4")
    if role.startswith("ready"):
        names = (each.name for each in ready_outputs(found).values() if each.picture == role)
        return _download(ready_file(workspace, found, role), next(names, found.name))
    data = workspace.blobs(found.run).get(sha)
    if role == "original":
        return _download(data, found.name)
    return Response(data, media_type="image/png" if data.startswith(b"\x89PNG") else "image/jpeg")
