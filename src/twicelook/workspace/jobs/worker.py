"""Doing the queued jobs.

The database is the queue. An item's result and the job's progress are one transaction, so after a crash
the items still pending are exactly the work that is left.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from sqlalchemy import select, update

from twicelook.batch import Cluster, Failure, WorkerPool, run_batch
from twicelook.core.errors import TwicelookError
from twicelook.core.files import as_text
from twicelook.models.weights import fetch_models
from twicelook.workspace.jobs import steps
from twicelook.workspace.jobs.kinds import JOBS
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items, columns_of, get_item
from twicelook.workspace.store.records import Kind, Run, State
from twicelook.workspace.store.runs import ACTIVE, change_run, get_run, prune
from twicelook.workspace.store.schema import items, runs
from twicelook.workspace.wording import for_pages

_log = logging.getLogger("twicelook.worker")
_WHOLE_RUN = 6 * 3600  # seconds, for a step that is not done item by item
_LINGER = 30  # seconds for which a lane's processes wait for another job, before they give their memory back
# A seller's photo does not wait for an engineer's evaluation. Within a lane, jobs go in the order asked.
_LANES: dict[str, Sequence[Kind]] = {
    "photos": ["photos"],
    "checkout": [kind for kind in JOBS if kind != "photos"],
}


@dataclass
class Worker:
    workspace: Workspace
    jobs: int | None = None
    timeout: float = 120
    keep_days: float | None = None
    scheduler: str | None = None
    _stop: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def running(self, stand_by: bool = False) -> Iterator[None]:
        """Several processes may run workers on one workspace. Each lane is served by one at a time.

        With ``stand_by``, a process is kept started for the next photo.
        """
        prune(self.workspace, self.keep_days)
        lanes = [partial(self._serve, lane, stand_by and lane == "photos") for lane in _LANES]
        threads = [threading.Thread(target=each, daemon=True) for each in [*lanes, partial(self._tidy)]]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stop.set()
            for thread in threads:
                thread.join()

    def _tidy(self) -> None:
        while not self._stop.wait(600):
            with suppress(TwicelookError, OSError):
                prune(self.workspace, self.keep_days)

    def _serve(self, lane: str, stand_by: bool) -> None:
        while not self._stop.wait(0.1):
            try:
                with self.workspace.database.turn(lane) as ours:
                    if ours:
                        self._take_jobs(_LANES[lane], stand_by)
                self._stop.wait(0.5)
            except Exception as error:  # such as a disk too full to record the failure: wait, and try again
                _log.error("Jobs are held up: %s", error)
                self._stop.wait(3)

    def _take_jobs(self, kinds: Sequence[Kind], stand_by: bool) -> None:
        """Starting a process takes longer than most small jobs, so one job hands them on to the next."""
        pool, until = WorkerPool(), 0.0
        try:
            while not self._stop.is_set():
                if run := self._claim(kinds):
                    done = self._do(run, pool)
                    until = time.monotonic() + _LINGER * done
                    # What they remember of a stopped job is wrong once it resumes.
                    if not done:
                        pool.dismiss()
                elif not self._stop.wait(0.1) and time.monotonic() > until:
                    pool.dismiss()
                    until = math.inf
                    if stand_by:
                        list(pool.run(steps.stand_by, [None], 1, self.timeout, self._stop.is_set))
        finally:
            pool.dismiss()

    def _claim(self, kinds: Sequence[Kind]) -> Run | None:
        waiting = select(runs.c.id).where(runs.c.state.in_(ACTIVE), runs.c.kind.in_(kinds))
        with self.workspace.reading() as db:
            id = db.scalar(waiting.order_by(runs.c.created).limit(1))
        if id is None:
            return None
        with self.workspace.writing() as db:
            return get_run(db, id) if change_run(db, id, ACTIVE, state="running") else None

    def _state(self, run: Run) -> str | None:
        with self.workspace.reading() as db:
            state: str | None = db.scalar(select(runs.c.state).where(runs.c.id == run.id))
        return state

    def _do(self, run: Run, pool: WorkerPool) -> bool:
        """Whether the job came to its end."""
        stopped, asked = False, 0.0

        def cancelled() -> bool:
            nonlocal stopped, asked
            if not stopped and time.monotonic() > asked + 0.1:
                stopped, asked = self._stop.is_set() or self._state(run) != "running", time.monotonic()
            return stopped

        state, message = "done", None
        try:
            self._carry_out(run, pool, cancelled)
        except TwicelookError as error:
            state, message = "failed", for_pages(error.message)
        blobs = self.workspace.blobs(run.id)
        if not self._stop.is_set():
            blobs.clear_scratch()
        if not stopped:
            with self.workspace.writing() as db:
                change_run(db, run.id, ["running"], state=state, error=message)
            _log.info("A job ended.", extra={"fields": {"run": run.id, "kind": run.kind, "state": state}})
        if (now := self._state(run)) is None:  # it was deleted while its processes were still writing
            blobs.erase()
        return now == "done"

    def _carry_out(self, run: Run, pool: WorkerPool, cancelled: Callable[[], bool]) -> None:
        def once(step: Callable[[Workspace, Run], None]) -> None:
            for _, answer in pool.run(partial(step, self.workspace), [run], 1, _WHOLE_RUN, cancelled):
                if isinstance(answer, Failure):
                    raise TwicelookError(answer.message)

        with self.workspace.reading() as db:
            prepared = db.scalar(select(runs.c.prepared).where(runs.c.id == run.id))
        if not prepared:
            once(steps.prepare)
        job, work = JOBS[run.kind], partial(steps.work, self.workspace, run)
        left = self._pending(run)
        while True:
            for ids in left:
                timeout = self.timeout * job.patience
                for id, answer in run_batch(work, ids, self.jobs, timeout, cancelled, self._cluster(), pool):
                    self._record(run, id, answer)
            if job.finish and run.total >= job.finishes_from:
                once(steps.finish)
            if cancelled() or self._state(run) != "running" or not (left := self._pending(run)):
                return

    def _pending(self, run: Run) -> list[list[int]]:
        """The ids of the items that are left: first those that need no other's result, and then the rest."""
        waits, query = JOBS[run.kind].waits, select(items.c.id).where(items.c.run == run.id, items.c.pending)
        with self.workspace.reading() as db:
            pending = set(db.scalars(query))
            later = (
                {item.id for item in all_items(db, run.id) if item.pending and waits(item)}
                if waits and pending
                else set()
            )
        return [sorted(ids) for ids in (pending - later, later) if ids]

    def _cluster(self) -> Cluster | None:
        elsewhere = self.workspace.database_url and self.workspace.blob_url
        shared = [] if elsewhere else [self.workspace.home]
        return Cluster(self.scheduler, fetch_models, shared) if self.scheduler else None

    def _record(self, run: Run, id: int, answer: State | Failure) -> None:
        with self.workspace.writing() as db:
            if isinstance(answer, Failure):
                failed = JOBS[run.kind].failed
                assert failed is not None
                answer = failed(get_item(db, id), replace(answer, message=as_text(answer.message)))
            still_pending = db.scalar(select(items.c.pending).where(items.c.id == id))
            if still_pending and change_run(db, run.id, ["running"], done=runs.c.done + 1):
                db.execute(update(items).where(items.c.id == id).values(pending=False, **columns_of(answer)))
                if recorded := JOBS[run.kind].recorded:
                    recorded(db, get_item(db, id))


def wait_for(workspace: Workspace, ids: Sequence[str], progress: Callable[[int, int], None]) -> list[Run]:
    """Until these runs have ended, doing their jobs here unless a server is doing them."""
    with Worker(workspace).running():
        while True:
            with workspace.reading() as db:
                found = [get_run(db, id) for id in ids]
            progress(sum(run.done for run in found), sum(run.total for run in found))
            if not any(run.active for run in found):
                return found
            time.sleep(0.1)
