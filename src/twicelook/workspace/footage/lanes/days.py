"""A day of a lane is a run of footage. It holds the events, and the findings that need a person."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from twicelook.lane.live.events import FindingEvent
from twicelook.lane.records import Finding
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.items import NewItem, get_item, insert_item, set_state
from twicelook.workspace.store.records import Content, Settings, State
from twicelook.workspace.store.runs import Draft, change_run, insert_run
from twicelook.workspace.store.schema import items, lane_events, runs


@dataclass(frozen=True)
class Origin:
    """The lane that an event is from."""

    title: str
    """Lanes with the same title share their days."""
    outgoing: bool = False
    """Whether receivers get its events. A trial on the Lane page is no sale of the shop's."""

    def day(self, at: datetime) -> str:
        """The id of the run."""
        return hashlib.sha256(f"{self} {at.date()}".encode()).hexdigest()[:12]


def ensure_day(db: Connection, origin: Origin, at: datetime, blobs: Blobs) -> None:
    """It counts as an upload, so that ``--keep-days`` deletes it."""
    if not db.scalar(select(runs.c.id).where(runs.c.id == origin.day(at))):
        name, settings = f"{origin.title}, {at.date()}", Settings(lane=origin.title)
        draft = Draft(origin.day(at), blobs, name, settings=settings, items=[])
        insert_run(db, draft, "footage", "a lane", uploaded=True, state="done")


def count_sale(db: Connection, day: str) -> None:
    change_run(db, day, done=runs.c.done + 1, total=runs.c.total + 1)


def withdraw_earlier(db: Connection, event: FindingEvent) -> None:
    """A finding replaces an earlier one about its item, as when a wrong scan is voided and made good."""
    own = lane_events.c.lane == event.lane, lane_events.c.sale == event.sale_number
    listed = select(items.c.id).join(lane_events, lane_events.c.item == items.c.id).where(*own, items.c.open)
    for item in [get_item(db, id) for id in db.scalars(listed).all() if event.track is not None]:
        if item.content.finding and item.content.finding.track == event.track:
            item.content.notes.append(f"A later finding has replaced this one. {event.message}")
            set_state(db, item.id, State(verdict="replaced", reasons=item.reasons, content=item.content))


def list_for_review(db: Connection, origin: Origin, at: datetime, event: FindingEvent, blobs: Blobs) -> int:
    pictures = {f"evidence-{number}": blobs.put(each) for number, each in enumerate(event.pictures)}
    content = Content(
        finding=Finding.model_validate(dict(event) | {"time": event.occurred}),
        sale=(event.lane, event.sale_number),
        notes=[event.message],
        pictures=pictures | ({"thumb": pictures["evidence-0"]} if pictures else {}),
    )
    occurred = at - timedelta(seconds=min(max(0, event.time - event.occurred), 86400))
    name = f"{origin.title}, sale {event.sale_number} at {occurred:%H:%M:%S}"
    state = State(verdict=event.kind, open=True, reasons=[event.kind], content=content)
    return insert_item(db, origin.day(at), NewItem(name, state, pending=False))
