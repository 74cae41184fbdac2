"""Making, finding, stopping and deleting runs."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, delete, func, insert, select, update

from twicelook.core.errors import ConflictError, InputError, NotFoundError
from twicelook.workspace.footage.lanes.backlogs import undelivered
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, add_items
from twicelook.workspace.store.records import (
    WITH_PICTURES,
    JobState,
    Kind,
    Provenance,
    Run,
    Settings,
    Summary,
)
from twicelook.workspace.store.schema import items, runs

ACTIVE = "queued", "running"
_PAGE = 50
_BRIEF = [column for column in runs.c if column.name != "summary"]
_ABANDONED = 3600  # seconds after which files that belong to no run cannot be an upload in progress


@dataclass
class Draft:
    id: str
    blobs: Blobs
    name: str = ""
    dataset: str | None = None
    version: int = 1
    settings: Settings = field(default_factory=Settings)
    summary: Summary = field(default_factory=Summary)
    items: list[NewItem] | None = None
    """None if the job has to work them out."""


@contextmanager
def new_run(workspace: Workspace, kind: Kind, who: str, uploaded: bool) -> Iterator[Draft]:
    """Fill the draft in. It is queued if the block ends well, and otherwise leaves no file behind."""
    id = secrets.token_hex(6)
    draft = Draft(id, workspace.blobs(id))
    try:
        yield draft
        with workspace.writing() as db:
            insert_run(db, draft, kind, who, uploaded)
    except BaseException:
        draft.blobs.erase()
        raise


def insert_run(
    db: Connection, draft: Draft, kind: Kind, who: str, uploaded: bool, state: JobState = "queued"
) -> None:
    db.execute(
        insert(runs).values(
            id=draft.id,
            kind=kind,
            name=draft.name.strip()[:200] or kind.title(),
            created=time.time(),
            created_by=who,
            uploaded=uploaded,
            dataset=draft.dataset,
            version=draft.version,
            state=state,
            prepared=draft.items is not None,
            done=0,
            total=0,
            settings=draft.settings.model_dump(),
            summary=draft.summary.model_dump(),
        )
    )
    add_items(db, draft.id, draft.items or [])


def find_run(db: Connection, id: str) -> Run | None:
    return next(iter(_runs(db, select(*_BRIEF).where(runs.c.id == id))), None)


def get_run(db: Connection, id: str, kind: Kind | None = None) -> Run:
    if (found := find_run(db, id)) is None or kind not in (None, found.kind):
        raise NotFoundError(f"There is no such {kind or 'run'}. It may have been deleted.")
    return found


def run_named(db: Connection, id_or_name: str) -> Run:
    everything = list_runs(db)
    found = [run for run in everything if run.id == id_or_name] or [
        run for run in everything if run.name == id_or_name
    ]
    if len(found) != 1:
        cause = f"could be any of {', '.join(run.id for run in found)}" if found else "is no run's id or name"
        raise InputError(f"{id_or_name!r} {cause}. `twicelook runs` lists them.")
    return found[0]


def finished_run(db: Connection, id: str, kind: Kind) -> Run:
    if (run := get_run(db, id, kind)).state != "done":
        raise ConflictError(f"{run.name} is not ready: its job is {run.state}. {run.error or ''}".strip())
    return run


def get_summary(db: Connection, id: str) -> Summary:
    return Summary.model_validate(db.scalar(select(runs.c.summary).where(runs.c.id == id)) or {})


def list_runs(
    db: Connection, kind: Kind | None = None, dataset: str | None = None, page: int | None = None
) -> list[Run]:
    """Newest first: all of them, or one page."""
    query = select(*_BRIEF).order_by(runs.c.created.desc())
    query = query.limit(_PAGE).offset((page - 1) * _PAGE) if page else query
    for column, value in ((runs.c.kind, kind), (runs.c.dataset, dataset)):
        query = query if value is None else query.where(column == value)
    return _runs(db, query)


def _runs(db: Connection, query: Any) -> list[Run]:
    rows = db.execute(query).mappings().all()
    verdicts: defaultdict[str, dict[str, int]] = defaultdict(dict)
    counts = select(items.c.run, items.c.verdict, func.count()).group_by(items.c.run, items.c.verdict)
    for run, verdict, count in db.execute(counts.where(items.c.run.in_([row["id"] for row in rows]))):
        if verdict:
            verdicts[run][verdict] = count
    return [Run(**row, verdicts=verdicts[row["id"]]) for row in rows]


def count_active(db: Connection) -> int:
    return db.scalar(select(func.count()).where(runs.c.state.in_(ACTIVE))) or 0


def change_run(db: Connection, id: str, only_if: Sequence[str] | None = None, **values: Any) -> bool:
    """Whether it was changed. ``only_if`` lists the states in which it may be."""
    values |= {
        key: each.model_dump(mode="json") for key, each in values.items() if isinstance(each, BaseModel)
    }
    query = update(runs).where(runs.c.id == id).values(**values)
    return db.execute(query.where(runs.c.state.in_(only_if)) if only_if else query).rowcount > 0


def set_provenance(workspace: Workspace, id: str, provenance: Provenance) -> Run:
    with workspace.writing() as db:
        if (run := get_run(db, id)).kind not in WITH_PICTURES:
            raise NotFoundError(f"{run.name} has no pictures of its own, so it has no credit or consent.")
        change_run(db, id, settings=run.settings.model_dump() | provenance.model_dump())
        return get_run(db, id)


def rename_run(workspace: Workspace, id: str, name: str) -> Run:
    if not name.strip():
        raise InputError("The name is empty.")
    with workspace.writing() as db:
        change_run(db, id, name=name.strip())
        return get_run(db, id)


def cancel_run(workspace: Workspace, id: str) -> Run:
    """What is done is kept."""
    with workspace.writing() as db:
        change_run(db, id, ACTIVE, state="cancelled")
        return get_run(db, id)


def resume_run(workspace: Workspace, id: str) -> Run:
    with workspace.writing() as db:
        change_run(db, id, ("failed", "cancelled"), state="queued", error=None)
        return get_run(db, id)


def delete_run(workspace: Workspace, id: str, only_if_empty: bool = False) -> None:
    """With its items, history and files, and for a dataset with all that was run on it."""
    with workspace.writing() as db:
        # In this transaction, so that an item that is added meanwhile keeps its run.
        if only_if_empty and db.scalar(select(func.count()).where(items.c.run == id)):
            return
        _refuse_if_awaited(db, get_run(db, id))
        doomed = [id, *db.scalars(select(runs.c.id).where(runs.c.dataset == id))]
        db.execute(delete(runs).where(runs.c.id == id))
    for run in doomed:
        workspace.blobs(run).erase()
    workspace.scrub()


def _refuse_if_awaited(db: Connection, run: Run) -> None:
    """A job copies its catalog, or the predictions that it compares, only as it starts."""
    for receiver, count in undelivered(db, run.id).items():
        if count:
            raise ConflictError(
                f"{receiver} has not had all events of {run.name}. Wait until it is back, or take it out of "
                "the shop's file."
            )
    for job in _runs(db, select(*_BRIEF).where(runs.c.state.in_(ACTIVE), ~runs.c.prepared)):
        if run.id in (job.settings.catalog, *job.settings.predictions):
            raise ConflictError(
                f"The job {job.name} still needs {run.name}. Wait for that job, or cancel it under Jobs."
            )


def prune(workspace: Workspace, keep_days: float | None) -> None:
    """Delete uploads that are past their time, and files that a crash left without a run."""
    if keep_days is not None and not keep_days > 0:
        raise InputError("--keep-days must be above 0.")
    with workspace.reading() as db:
        known = set(db.scalars(select(runs.c.id)))
        cutoff = time.time() - keep_days * 86400 if keep_days else 0
        old = select(runs.c.id).where(runs.c.uploaded, runs.c.created < cutoff, runs.c.state.not_in(ACTIVE))
        # Newest first, so that a dataset goes after what was run on it.
        expired = list(db.scalars(old.order_by(runs.c.created.desc())))
    for id in expired:
        with suppress(ConflictError):  # it goes next time, once the job that needs it has started
            delete_run(workspace, id)
    for folder in (workspace.home / "blobs").glob("*"):
        if folder.name not in known and folder.exists() and folder.stat().st_mtime < time.time() - _ABANDONED:
            workspace.blobs(folder.name).erase()
