"""Storing lanes' events. It has a thread of its own, so that no lane waits for the database."""

import logging
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice

from sqlalchemy import Connection, insert

from twicelook.core.errors import OutputError
from twicelook.lane.live.events import BasketEvent, FindingEvent, LaneEvent
from twicelook.lane.outputs.receiver import Receiver, StoredEvent
from twicelook.workspace.footage.lanes.backlogs import events_for, move_on, place_of
from twicelook.workspace.footage.lanes.days import (
    Origin,
    count_sale,
    ensure_day,
    list_for_review,
    withdraw_earlier,
)
from twicelook.workspace.footage.lanes.stored_events import latest_id
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.schema import lane_events

_log = logging.getLogger("twicelook.lanes")
_MOST_AT_ONCE = 200
_Entry = tuple[Origin, datetime, LaneEvent]


class Journal:
    """An event gets its id as it is stored, and nobody is told of it before that."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.failure: str | None = None
        """Why events cannot be stored for now. They wait in memory meanwhile."""
        with workspace.reading() as db:
            self.latest = latest_id(db)
        self._waiting, self._done = deque[_Entry](), 0
        self._changed, self._stop = threading.Condition(), threading.Event()

    def add(self, origin: Origin, event: LaneEvent) -> None:
        with self._changed:
            self._waiting.append((origin, datetime.now().astimezone(), event))
            self._changed.notify_all()

    def catch_up(self, timeout: float) -> None:
        """Wait until all that has been added is stored."""
        with self._changed:
            added = self._done + len(self._waiting)
            self._changed.wait_for(lambda: self._done >= added, timeout)

    def wait_past(self, id: int, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self.latest > id, timeout)

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="twicelook-journal", daemon=True)
        thread.start()
        try:
            yield
        finally:
            with self._changed:
                self._stop.set()
                self._changed.notify_all()
            thread.join()

    def _run(self) -> None:
        suspects = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stop.is_set())
                if not (batch := list(islice(self._waiting, 1 if suspects else _MOST_AT_ONCE))):
                    return
            try:
                latest = self._store(batch)
            except OutputError as error:
                if self._stop.is_set():
                    _log.error("%d events could not be stored. %s", len(self._waiting), error)
                    return
                if self.failure != str(error):
                    _log.error("Events wait until they can be stored. %s", error)
                self.failure = str(error)
                self._stop.wait(1)
                continue
            except Exception:  # one event that cannot be stored must not hold back the others
                if len(batch) > 1:
                    suspects = len(batch)
                    continue
                _log.exception("An event could not be stored.")
                latest = self.latest
            with self._changed:
                for _ in batch:
                    self._waiting.popleft()
                self.latest, self._done, self.failure = latest, self._done + len(batch), None
                self._changed.notify_all()
            suspects = max(0, suspects - 1)

    def _store(self, batch: Sequence[_Entry]) -> int:
        with self.workspace.writing() as db:
            return max(self._insert(db, *entry) for entry in batch)

    def _insert(self, db: Connection, origin: Origin, at: datetime, event: LaneEvent) -> int:
        day, item = origin.day(at), None
        event, blobs = event.model_copy(update={"at": at}), self.workspace.blobs(day)
        ensure_day(db, origin, at, blobs)
        if isinstance(event, FindingEvent):
            withdraw_earlier(db, event)
        if isinstance(event, FindingEvent) and event.kind != "matched":
            item = list_for_review(db, origin, at, event, blobs)
            event.frames = [
                moment.model_copy(update={"file": f"/api/items/{item}/pictures/evidence-{number}"})
                for number, moment in enumerate(event.frames)
            ]
        elif isinstance(event, BasketEvent) and event.ended:
            count_sale(db, day)
        row = insert(lane_events).values(
            run=day,
            lane=event.lane,
            event=event.event,
            outgoing=origin.outgoing,
            sale=getattr(event, "sale_number", None),
            item=item,
            json=event.model_dump_json(exclude={"id"}),
        )
        return int(db.execute(row.returning(lane_events.c.id)).scalar_one())


class StoredBacklog:
    """What a ``Delivery`` reads. Its place is saved after each page, so a crash may repeat some events."""

    def __init__(self, journal: Journal, receiver: Receiver) -> None:
        self._journal, self._receiver = journal, receiver
        with journal.workspace.reading() as db:
            self._place = place_of(db, receiver)

    def waiting(self, timeout: float) -> list[StoredEvent]:
        if not self._journal.wait_past(self._place, timeout):
            return []
        known = self._journal.latest
        with self._journal.workspace.reading() as db:
            found, reached = events_for(db, self._receiver, self._place)
        if not found:
            self._place = max(reached, known)  # the latest may have been deleted with its day
        return found

    def delivered(self, id: int) -> None:
        self._place = id
        with self._journal.workspace.writing() as db:
            move_on(db, self._receiver, id)
