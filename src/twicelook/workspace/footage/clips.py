"""Clips with their till's log. Each clip is an item, and so is each of its findings."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter
from sqlalchemy import Connection

from twicelook.api.footage.clip import ClipJob, parse_offset
from twicelook.batch import Failure
from twicelook.checkout.counter import read_empty
from twicelook.checkout.prices import Prices
from twicelook.checkout.records import ReviewReason
from twicelook.checkout.region import parse_region
from twicelook.core.errors import ImageError, InputError, NotFoundError
from twicelook.core.privacy import named
from twicelook.lane.findings.evidence import picture_of
from twicelook.lane.records import ClipResult, FrameHealth
from twicelook.lane.till_logs.layout import parse_layout
from twicelook.lane.till_logs.reader import read_log
from twicelook.lane.zones import read_zones
from twicelook.media.clip_writer import write_playable
from twicelook.media.clips import CLIP_KINDS, CLIP_SUFFIXES, Clip
from twicelook.workspace.checkout.predictions import check_methods, copy_of_catalog, counter_of
from twicelook.workspace.intake.uploads import Submission, keep_list, kept_list, take_in, top_folder
from twicelook.workspace.jobs.job import THUMB, Job, Prepared, keep_jpeg
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, insert_items
from twicelook.workspace.store.records import Content, Item, Run, Settings, State, Summary
from twicelook.workspace.store.runs import get_summary

LOG_OPTIONS = "columns", "item_list", "date_order", "time_format", "void_codes"
BESIDE = "scans", "barcodes", "zones", "empty"
_FRAMES = TypeAdapter(list[FrameHealth])


def add_footage(workspace: Workspace, given: Submission) -> str:
    """A file beside the clips, in a role of ``BESIDE``, is refused at once if it cannot be read."""
    settings = given.settings
    check_methods(workspace, [settings.method], settings.catalog)
    parse_region(settings.region)
    with given.new_run(workspace, "footage") as draft:
        files = take_in(given.files, draft.blobs)
        top = top_folder(files)
        clips = {n: sha for n, sha in files.items() if PurePosixPath(n).suffix.lower() in CLIP_SUFFIXES}
        if not clips:
            raise InputError(f"The upload holds no {CLIP_KINDS} file.")
        tables = {
            f"{role}/{PurePosixPath(each).name}": sha
            for role, sent in given.beside.items()
            for file in sent
            for each, sha in take_in([file], draft.blobs).items()
        }
        if (settings.offset and len(clips) > 1) or (tables and not settings.method):
            raise InputError(
                "An offset holds for one clip." if settings.method else "A log or zones need a method."
            )
        draft.name = given.name or top or (next(iter(clips)) if len(clips) == 1 else f"{len(clips):,} clips")
        sent = {f"clips/{each.removeprefix(f'{top}/')}": sha for each, sha in clips.items()}
        draft.settings = settings.model_copy(update={"upload": keep_list(sent | tables, draft.blobs)})
        _clip_job(draft.blobs, draft.settings, Summary())
        draft.blobs.clear_scratch()
    return draft.id


def _clip_job(blobs: Blobs, settings: Settings, counted: Summary) -> ClipJob:
    """All of it but the method."""
    tables = {
        name: sha for name, sha in kept_list(settings.upload, blobs).items() if not name.startswith("clips/")
    }
    folder = blobs.lay_out(tables, "tables")
    paths = {
        role: named(folder / role / name, name) for role, _, name in (each.partition("/") for each in tables)
    }
    layout = parse_layout(**settings.model_dump(include={*LOG_OPTIONS, "offset"}))
    log = (
        read_log(paths["scans"], paths.get("barcodes"), counted.skus, layout, counted.barcodes)
        if "scans" in paths
        else None
    )
    return ClipJob(
        region=parse_region(settings.region),
        keep_frames=True,
        log=log,
        offset=parse_offset(settings.offset, log),
        zones=read_zones(paths.get("zones")),
        empty=read_empty(paths["empty"]) if "empty" in paths else None,
    )


def prepare(workspace: Workspace, run: Run) -> Prepared:
    blobs, summary = workspace.blobs(run.id), copy_of_catalog(workspace, run)
    if log := _clip_job(blobs, run.settings, summary).log:
        summary.warnings = log.warnings
    found = [
        NewItem(name.removeprefix("clips/"), State(content=Content(pictures={"original": sha})))
        for name, sha in kept_list(run.settings.upload, blobs).items()
        if name.startswith("clips/")
    ]
    return found, summary


def examine(workspace: Workspace, run: Run, item: Item) -> State:
    """A clip that was imported with its result is only diagnosed again, for the timeline."""
    blobs, content, settings = workspace.blobs(run.id), item.content, run.settings
    try:
        path = blobs.lay_out({"clip": content.pictures["original"]}, str(item.id)) / "clip"
    except ImageError as error:
        return watched(content, ClipResult(file=item.name, error=ReviewReason.of(error)))
    if result := content.clip:
        result.frames = ClipJob(None, result.region, keep_frames=True)((path, item.name)).frames
    else:
        counter = counter_of(workspace, run.id, settings.method) if settings.method else None
        with workspace.reading() as db:
            job = _clip_job(blobs, settings, get_summary(db, run.id))
        prices = Prices.of(counter.catalog) if counter else None
        result = replace(job, counter=counter, prices=prices)((path, item.name))
    if not result.error:
        write_playable(
            path,
            copy := path.with_name("playable"),
            any(s.code in ("damaged", "bad_timestamps") for s in result.untrusted),
        )
        content.pictures |= {
            "playable": blobs.put(copy.read_bytes()),
            "frames": blobs.put(_FRAMES.dump_json(result.frames)),
        }
        content.pictures |= _evidence(blobs, path, result)
    shutil.rmtree(path.parent)
    return watched(content, result.model_copy(update={"frames": []}))


def _evidence(blobs: Blobs, path: Path, result: ClipResult) -> dict[str, str]:
    pictures = {}
    with Clip(path) as clip:
        pictures["thumb"] = keep_jpeg(blobs, clip.still_at(result.duration / 2).pixels(), THUMB)
        for number, finding in enumerate(result.findings):
            for at, moment in enumerate(finding.frames):
                with suppress(InputError):  # a damaged part may not decode when it is sought
                    pictures[f"evidence-{number}-{at}"] = keep_jpeg(blobs, picture_of(moment, clip), 960)
    return pictures


def watched(content: Content, result: ClipResult) -> State:
    content.clip, content.width, content.height = result, result.width, result.height
    codes = (
        [result.error.code] if result.error else list(dict.fromkeys(each.code for each in result.untrusted))
    )
    return State(verdict="error" if result.error else "watched", reasons=codes, content=content)


def failed(item: Item, failure: Failure) -> State:
    return watched(item.content, ClipResult(file=item.name, error=ReviewReason.of(failure)))


def list_findings(db: Connection, clip: Item) -> None:
    """All but what matched waits for a person."""
    found = [
        NewItem(
            f"{clip.name} at {finding.time:.1f} s",
            State(
                verdict=finding.kind,
                open=finding.kind != "matched",
                reasons=[finding.kind],
                content=Content(finding=finding, notes=[finding.message], pictures=_own(clip, number)),
            ),
            pending=False,
            source=clip.id,
        )
        for number, finding in enumerate(clip.content.clip.findings if clip.content.clip else [])
    ]
    insert_items(db, clip.run, found)


def _own(clip: Item, number: int) -> dict[str, str]:
    prefix = f"evidence-{number}-"
    own = {
        f"evidence-{r.removeprefix(prefix)}": sha
        for r, sha in clip.content.pictures.items()
        if r.startswith(prefix)
    }
    return own | {"thumb": own["evidence-0"]} if "evidence-0" in own else own


def frames_of(workspace: Workspace, item: Item) -> bytes:
    """As JSON."""
    if "frames" not in item.content.pictures:
        raise NotFoundError(f"{item.name} is not a clip that could be read.")
    return workspace.blobs(item.run).get(item.content.pictures["frames"])


# A clip is given as long as a few hundred pictures.
FOOTAGE = Job(prepare, examine, failed, patience=180, recorded=list_findings)
