"""Lanes' stored events: as a list, as a file, and as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import RedirectResponse, Response, StreamingResponse
from sqlalchemy import ColumnElement
from starlette.concurrency import run_in_threadpool

from twicelook.api.footage.shop_file import EVENTS
from twicelook.core.errors import InputError, TwicelookError
from twicelook.lane.live.events import LaneEvent
from twicelook.web.guard import operator
from twicelook.web.read_routes import attachment
from twicelook.web.requests import Db, Id, Open, Store
from twicelook.workspace.footage.lanes.journal import Journal
from twicelook.workspace.footage.lanes.stored_events import (
    chosen,
    events_after,
    item_of,
    latest_id,
    lines_of_day,
)
from twicelook.workspace.store.runs import get_run

router = APIRouter()
_STREAM = "text/event-stream"
_GLANCE = 0.05  # seconds between looks for this server's own events
_OTHERS = 1.0  # seconds between looks into the database, where another server may have stored some
_QUIET = 15.0  # seconds after which a comment keeps a proxy from closing the stream
_Names = Annotated[list[str] | None, Query(max_length=64)]


@router.get("/api/events", response_model=list[LaneEvent])
def events(
    request: Request,
    lanes: Open,
    lane: _Names = None,
    event: _Names = None,
    last_id: Annotated[int | None, Query(ge=0, lt=2**53, description="Give those after this one.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**53)] = None,
) -> Response:
    """Up to 500 events, oldest first. With `Accept: text/event-stream`, each new one as it is stored."""
    if set(event or []) - set(EVENTS):
        raise InputError(f"The events are {', '.join(EVENTS)}.")
    journal, wanted = lanes.journal, chosen(lane or [], event or [])
    last = last_id if last_event_id is None else last_event_id
    if _STREAM not in request.headers.get("accept", ""):
        found, _ = journal.workspace.read(events_after, last or 0, *wanted)
        return Response(f"[{','.join(each.json for each in found)}]", media_type="application/json")
    with journal.workspace.reading() as db:  # a client may remember an id of another workspace's
        last = latest_id(db) if last is None else min(last, latest_id(db))
    unbuffered = {"x-accel-buffering": "no"}  # for nginx
    return StreamingResponse(_stream(request, journal, last, wanted), media_type=_STREAM, headers=unbuffered)


async def _stream(
    request: Request, journal: Journal, last: int, wanted: Sequence[ColumnElement[bool]]
) -> AsyncIterator[str]:
    """It starts with an id, so that a client that is cut off before its first event misses none either."""
    state, written = request.app.state, time.monotonic()
    yield f"retry: 1000\nid: {last}\n\n"
    while not state.stopping():
        known = journal.latest
        try:
            if state.with_tokens and not await operator(request, journal.workspace):
                return
            found, last = await run_in_threadpool(journal.workspace.read, events_after, last, *wanted)
        except TwicelookError:  # the client comes back, and is then told the cause
            return
        if found or time.monotonic() > written + _QUIET:
            yield "".join(f"id: {each.id}\ndata: {each.json}\n\n" for each in found) or ":\n\n"
            written = time.monotonic()
        until = time.monotonic() + _OTHERS
        while not found and journal.latest == known and time.monotonic() < until:
            await asyncio.sleep(_GLANCE)


@router.get("/api/runs/{id}/events.jsonl", response_class=Response)
def events_of_day(workspace: Store, db: Db, id: str) -> Response:
    """The events of one day of a lane."""
    lines = lines_of_day(workspace, get_run(db, id, "footage").id)
    return StreamingResponse(lines, media_type="application/jsonl", headers=attachment("events.jsonl"))


@router.get("/findings/{event}", include_in_schema=False)
def finding_page(db: Db, event: Id) -> Response:
    return RedirectResponse(f"/items/{item_of(db, event)}?queue=1", 303)
