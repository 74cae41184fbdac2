"""The parts of a job that run in a worker process."""

import os
from functools import cache

from sqlalchemy import select

from twicelook.workspace.checkout.label_reading import splits_among
from twicelook.workspace.jobs.kinds import JOBS
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import add_items, get_item
from twicelook.workspace.store.records import Run, State
from twicelook.workspace.store.runs import change_run, get_summary
from twicelook.workspace.store.schema import runs
from twicelook.workspace.wording import for_pages


@cache
def _give_way() -> None:
    """Pages come before jobs."""
    if hasattr(os, "nice"):
        os.nice(10)


def stand_by(_: None) -> None:
    """To be asked for this makes a new process import all that jobs need, which is most of its start."""


def prepare(workspace: Workspace, run: Run) -> None:
    _give_way()
    if (step := JOBS[run.kind].prepare) is None:
        return
    found, summary = step(workspace, run)
    summary.warnings = [for_pages(warning) for warning in summary.warnings]
    with workspace.writing() as db:
        if db.scalar(select(runs.c.prepared).where(runs.c.id == run.id)) is False:
            summary.splits = splits_among(get_summary(db, run.id).splits)
            change_run(db, run.id, prepared=True, summary=summary)
            add_items(db, run.id, found)


def work(workspace: Workspace, run: Run, id: int) -> State:
    _give_way()
    step = JOBS[run.kind].work
    assert step is not None
    return step(workspace, run, workspace.read(get_item, id))


def finish(workspace: Workspace, run: Run) -> None:
    _give_way()
    if step := JOBS[run.kind].finish:
        step(workspace, run)
