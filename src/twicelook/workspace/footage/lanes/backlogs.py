"""How far each receiver has had the stored events."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from twicelook.lane.outputs.receiver import Receiver, StoredEvent
from twicelook.workspace.footage.lanes.stored_events import chosen, events_after, latest_id
from twicelook.workspace.store.schema import lane_events, receivers


def enlist(db: Connection, listed: Sequence[Receiver]) -> None:
    """A new receiver starts with the next event. One that is no longer listed keeps its place."""
    db.execute(update(receivers).values(listed=False))
    for each in listed:
        wishes = {"listed": True, "lanes": each.lanes, "events": each.events}
        if not db.execute(update(receivers).where(receivers.c.name == each.name).values(wishes)).rowcount:
            db.execute(insert(receivers).values(name=each.name, delivered=latest_id(db), **wishes))


def _meant_for(lanes: Sequence[str], events: Sequence[str]) -> list[ColumnElement[bool]]:
    return [lane_events.c.outgoing.is_(True), *chosen(lanes, events)]


def undelivered(db: Connection, run: str | None = None) -> dict[str, int]:
    """How many events each listed receiver has yet to get, of all or of one day."""
    count = select(func.count()).where(*[lane_events.c.run == run] * bool(run))
    return {
        row.name: db.scalar(count.where(lane_events.c.id > row.delivered, *_meant_for(row.lanes, row.events)))
        or 0
        for row in db.execute(select(receivers).where(receivers.c.listed)).all()
    }


def place_of(db: Connection, receiver: Receiver) -> int:
    return db.scalar(select(receivers.c.delivered).where(receivers.c.name == receiver.name)) or 0


def events_for(db: Connection, receiver: Receiver, place: int) -> tuple[list[StoredEvent], int]:
    return events_after(db, place, *_meant_for(receiver.lanes, receiver.events))


def move_on(db: Connection, receiver: Receiver, id: int) -> None:
    db.execute(update(receivers).where(receivers.c.name == receiver.name).values(delivered=id))
