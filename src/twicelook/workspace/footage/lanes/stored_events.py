"""Reading lanes' events back. Writers take turns, so an event is never stored behind a later one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, func, select

from twicelook.core.errors import NotFoundError
from twicelook.lane.live.events import BasketEvent, FindingEvent, LaneEvent, ScanEvent
from twicelook.lane.outputs.receiver import StoredEvent
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.schema import lane_events

PAGE = 500
_CUT_SHORT = "The server stopped suddenly during this sale, so its end was not seen."
_EVENT: TypeAdapter[LaneEvent] = TypeAdapter(LaneEvent)
_column = lane_events.c
_ROWS = select(_column.id, _column.lane, _column.event, _column.json)


def chosen(lanes: Sequence[str] = (), events: Sequence[str] = ()) -> list[ColumnElement[bool]]:
    """Conditions for these lanes and these kinds. Empty is all."""
    return [column.in_(names) for column, names in ((_column.lane, lanes), (_column.event, events)) if names]


def latest_id(db: Connection) -> int:
    return db.scalar(select(func.max(_column.id))) or 0


def events_after(db: Connection, id: int, *conditions: ColumnElement[bool]) -> tuple[list[StoredEvent], int]:
    """A page of them, and the id to go on from, which is past those that do not meet the conditions."""
    found = _stored(db, _ROWS.where(_column.id > id, *conditions).order_by(_column.id).limit(PAGE))
    return found, found[-1].id if len(found) == PAGE else max(id, latest_id(db))


def last_events(db: Connection, lane: str, first: int) -> list[LaneEvent]:
    """Those from the id ``first`` on, or the last page of them."""
    query = _ROWS.where(_column.lane == lane, _column.id >= first).order_by(_column.id.desc()).limit(PAGE)
    return [_EVENT.validate_json(each.json) for each in reversed(_stored(db, query))]


def lines_of_day(workspace: Workspace, run: str) -> Iterator[str]:
    """As ``events.jsonl`` has them."""
    last = 0
    while True:
        with workspace.reading() as db:
            found, last = events_after(db, last, _column.run == run)
        if not found:
            return
        yield "".join(f"{each.json}\n" for each in found)


def last_sale(db: Connection, lane: str) -> int:
    return db.scalar(select(func.max(_column.sale)).where(_column.lane == lane)) or 0


def item_of(db: Connection, event: int) -> int:
    if (item := db.scalar(select(_column.item).where(_column.id == event))) is None:
        raise NotFoundError("There is no such finding. Its day may have been deleted.")
    return int(item)


@dataclass(frozen=True)
class SaleSoFar:
    basket: BasketEvent
    """The latest."""
    scans: list[ScanEvent]


def sale_so_far(db: Connection, lane: str, number: int) -> SaleSoFar | None:
    own = _ROWS.where(_column.lane == lane, _column.sale == number)
    latest = own.where(_column.event == "basket").order_by(_column.id.desc()).limit(1)
    if not (baskets := [BasketEvent.model_validate_json(each.json) for each in _stored(db, latest)]):
        return None
    scans = _stored(db, own.where(_column.event == "scan").order_by(_column.id).limit(PAGE))
    return SaleSoFar(baskets[0], [ScanEvent.model_validate_json(each.json) for each in scans])


def ending_of_cut_sale(db: Connection, lane: str) -> list[LaneEvent]:
    """The last events of a sale that was open when the server was killed. It cannot be judged any more."""
    sale = sale_so_far(db, lane, last_sale(db, lane))
    if sale is None or sale.basket.ended or not (sale.basket.sale.lines or sale.scans):
        return []
    basket, bill = sale.basket, sale.basket.sale
    doubt = FindingEvent(
        **basket.model_dump(include={"time", "lane", "transaction", "sale_number"}),
        **dict.fromkeys(("track", "scan", "seen", "scanned")),
        kind="cannot_tell",
        occurred=basket.time,
        message=_CUT_SHORT,
    )
    bill = bill.model_copy(update={"complete": False, "incomplete": [*bill.incomplete, _CUT_SHORT]})
    return [doubt, basket.model_copy(update={"sale": bill, "ended": True})]


def _stored(db: Connection, query: Any) -> list[StoredEvent]:
    """The JSON was written before the row had its id."""
    rows = db.execute(query)
    return [StoredEvent(id, lane, event, f'{json[:-1]},"id":{id}}}') for id, lane, event, json in rows]
