"""The zones that were drawn for a named lane. They hold until the shop's file gives it others than before."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from twicelook.lane.zones import Zone, read_zones
from twicelook.workspace.store.schema import drawn_zones


def zones_for(db: Connection, lane: str, given: Sequence[Zone]) -> list[Zone]:
    row = db.execute(select(drawn_zones).where(drawn_zones.c.lane == lane)).first()
    return read_zones(row.zones) if row and row.instead_of == _plain(given) else list(given)


def keep_zones(db: Connection, lane: str, drawn: Sequence[Zone], given: Sequence[Zone]) -> None:
    db.execute(delete(drawn_zones).where(drawn_zones.c.lane == lane))
    db.execute(insert(drawn_zones).values(lane=lane, zones=_plain(drawn), instead_of=_plain(given)))


def _plain(zones: Sequence[Zone]) -> list[object]:
    return [zone.model_dump(mode="json") for zone in zones]
