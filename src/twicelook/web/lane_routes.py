"""The Lane page and its routes. None of them takes an address: only the server's settings name a camera."""

import os
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field

from twicelook.checkout.methods import AGENT
from twicelook.checkout.prices import PricedCount
from twicelook.core.errors import ImageError, InputError
from twicelook.lane.zones import Zone
from twicelook.media import decode_image, encode_jpeg
from twicelook.web.page_templates import render
from twicelook.web.requests import Db, Embedded, Form, Open, Who, form_of
from twicelook.workspace.footage.lanes.open_lane import LaneView
from twicelook.workspace.footage.lanes.registry import SOURCE, ShopState
from twicelook.workspace.store.items import Filter, get_item, item_ids
from twicelook.workspace.store.records import Name
from twicelook.workspace.store.runs import get_run, get_summary, list_runs

router = APIRouter()
_MOST_CLIPS = 30
_Text = Annotated[str, Field(max_length=200)]
_Time = Annotated[float, Field(ge=-1e12, le=1e12)]
_Zones = Annotated[list[Zone], Field(max_length=100)]
After = Annotated[
    int | None,
    Query(ge=0, lt=2**53, description="Give the events from this id on: an earlier answer's `next`."),
]


class Opening(BaseModel):
    model_config = ConfigDict(extra="forbid")

    catalog: _Text | None = None
    method: Name = AGENT
    region: _Text | None = None
    zones: _Zones = []
    """For a lane whose frames the client sends."""
    camera: bool = False
    live: bool = True
    """False for frames that come faster than real time: each answer then waits for its count."""


class Scanning(BaseModel):
    sku: _Text
    quantity: Annotated[int, Field(ge=-1000, le=1000)] = 1
    transaction: _Text | None = None
    time: _Time | None = None


class Enrolling(BaseModel):
    sku: Name
    price: _Text | None = None
    held: bool = False
    """Whether to take the picture that the lane was asked to keep, and not the item's present one."""


class Named(LaneView):
    message: str
    """What has changed in the catalog."""


class Choosing(BaseModel):
    catalog: _Text | None


@router.get("/lane", include_in_schema=False)
def lane_page(request: Request, db: Db, lanes: Open) -> Response:
    catalogs = [run for run in list_runs(db, "catalog") if run.state == "done"]
    newest = item_ids(db, Filter(kind="footage", verdict="watched"))[::-1][:_MOST_CLIPS]
    return render(
        request,
        db,
        "footage/lane.html",
        catalogs=catalogs,
        clips=[(get_run(db, item.run), item) for item in (get_item(db, id) for id in newest)],
        skus={run.id: get_summary(db, run.id).skus[:2000] for run in catalogs},
        listed=[each.plan for each in lanes.all() if each.plan.origin.outgoing],
        camera=bool(os.environ.get(SOURCE)),
    )


@router.post("/api/count", openapi_extra=form_of("catalog", "method"))
def count_frame(lanes: Open, form: Form) -> PricedCount:
    """Count and price one picture, which is not stored."""
    name, picture = form.one_file()
    try:
        return lanes.count(picture, name, form.text("catalog") or None, form.text("method") or AGENT)
    except ImageError as error:
        raise InputError(error.message) from error


@router.get("/api/lanes")
def list_lanes(lanes: Open) -> list[str]:
    return [each.plan.id for each in lanes.all() if not each.closed.is_set()]


@router.post("/api/lanes", status_code=201)
def open_lane(lanes: Open, body: Opening) -> LaneView:
    if body.camera:
        return lanes.open_camera(body.catalog or None, body.method, body.region).view()
    return lanes.open(body.catalog or None, body.method, body.region, body.zones, body.live).view()


@router.get("/api/shop")
def shop_state(lanes: Open) -> ShopState:
    """How each lane stands, and how many events each receiver has yet to get."""
    return lanes.state()


@router.get("/api/lanes/{id}")
def view_lane(lanes: Open, id: str, after: After = 0) -> LaneView:
    return lanes.get(id).view(after)


@router.post("/api/lanes/{id}/frames", openapi_extra=form_of("time"))
def add_frame(lanes: Open, id: str, form: Form, after: After = None) -> LaneView:
    """Without a `time` in seconds, the frame is timed by its arrival."""
    lane = lanes.get(id)
    try:
        time = float(form.text("time")) if form.text("time") else None
    except ValueError:
        raise InputError("The time is a number of seconds.") from None
    try:
        return lane.add_frame(decode_image(form.one_file()[1]).pixels, time, after)
    except ImageError as error:
        raise InputError(error.message) from error


@router.post("/api/lanes/{id}/scans")
def add_scan(lanes: Open, id: str, body: Scanning, after: After = None) -> LaneView:
    """A negative quantity is a void. Another transaction than the last ends that one."""
    return lanes.get(id).do(lambda lane: lane.scan(**dict(body)), after)


@router.delete("/api/lanes/{id}/scans/{scan}")
def void_scan(lanes: Open, id: str, scan: int, after: After = None) -> LaneView:
    """Tell the lane that the till has voided this scan of the open sale."""
    return lanes.get(id).do(lambda lane: lane.void(scan), after)


@router.post("/api/lanes/{id}/end")
def end_transaction(lanes: Open, id: str, after: After = None) -> LaneView:
    return lanes.get(id).do(lambda lane: lane.end(), after)


@router.put("/api/lanes/{id}/zones")
def set_zones(lanes: Open, id: str, zones: Annotated[_Zones, Embedded], after: After = None) -> LaneView:
    """A lane of the shop's file, and the server's camera, keep them through a restart."""
    opened = lanes.get(id)
    return opened.do(lambda _: lanes.set_zones(opened, zones), after)


@router.put("/api/lanes/{id}/catalog")
def set_catalog(lanes: Open, id: str, body: Choosing, after: After = None) -> LaneView:
    """The sale goes on with another catalog, or with none."""
    opened = lanes.get(id)
    return opened.do(lambda _: lanes.set_catalog(opened, body.catalog or None), after)


@router.post("/api/lanes/{id}/empty")
def set_empty(lanes: Open, id: str, after: After = None) -> LaneView:
    """The latest frame shows the counter with no product on it."""
    return lanes.get(id).do(lambda lane: lane.set_empty(), after)


@router.post("/api/lanes/{id}/items/{track}/picture", response_class=Response)
def hold_item(lanes: Open, id: str, track: int) -> Response:
    """The item's best picture. The lane keeps it in memory, so that it can be named after it has left."""
    return Response(lanes.get(id).hold(track).shown.jpeg, media_type="image/jpeg")


@router.post("/api/lanes/{id}/items/{track}")
def enrol_item(lanes: Open, who: Who, id: str, track: int, body: Enrolling, after: After = None) -> Named:
    """Name an item, and add pictures of it to the lane's catalog, which is made if need be.

    It is refused if the item would not be recognised by them. Naming it anew takes back the first name.
    """
    opened, price, told = lanes.get(id), (body.price or "").strip() or None, []
    tap = opened.held(track) if body.held else opened.lane.tap(track)
    view = opened.do(lambda _: told.append(lanes.enrol(opened, who, track, tap, body.sku, price)), after)
    return Named(**dict(view), message=told[0])


@router.post("/api/lanes/{id}/close")
def close_lane(lanes: Open, id: str, after: After = None) -> LaneView:
    opened = lanes.get(id)
    return opened.do(lambda _: opened.close(), after)


@router.post("/api/lanes/{id}/open")
def reopen_lane(lanes: Open, id: str, after: After = None) -> LaneView:
    """Open a lane of the shop's file again, if it has been closed."""
    return lanes.reopen(id).view(after)


@router.get("/api/lanes/{id}/picture", response_class=Response)
def camera_picture(lanes: Open, id: str) -> Response:
    return Response(encode_jpeg(lanes.get(id).picture(960), 75), media_type="image/jpeg")
