"""The operators' routes that every kind of run shares: managing runs, reviewing, and logging in."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, Field

from twicelook.demo.photos import SAMPLES
from twicelook.photos.markets import load_market, market_names
from twicelook.photos.tips import how_to_shoot
from twicelook.web.guard import COOKIE
from twicelook.web.requests import PROVENANCE, Db, Embedded, Form, Page, Store, Wanted, Who, form_of
from twicelook.workspace import review
from twicelook.workspace.benchmarks import add_benchmark
from twicelook.workspace.checkout.predictions import method_names
from twicelook.workspace.footage.clips import BESIDE, LOG_OPTIONS, add_footage
from twicelook.workspace.intake.samples import sample_preview
from twicelook.workspace.store import history, runs
from twicelook.workspace.store.items import open_reasons, page_of_items
from twicelook.workspace.store.records import Event, ItemPage, Name, Provenance, Remark, Run
from twicelook.workspace.store.runs import get_run
from twicelook.workspace.store.tokens import operator_of

router = APIRouter(prefix="/api")
_FOOTAGE = "method", "catalog", "region", "offset", *LOG_OPTIONS
_Ids = Annotated[list[Annotated[int, Field(ge=1, lt=2**53)]], Field(min_length=1, max_length=1000)]


class Choices(BaseModel):
    markets: dict[str, list[str]]
    """Each with its advice on shooting."""
    methods: list[str]
    samples: list[str]


class Decisions(BaseModel):
    items: _Ids
    decision: review.Decision
    note: Remark = ""
    versions: dict[int, int] = {}
    """By item, the version that was seen. If one has changed since, nothing is decided."""


class Changes(BaseModel):
    """Events of the history."""

    events: list[int]


class Queue(ItemPage):
    reasons: dict[str, int]


@router.get("/choices")
def choices() -> Choices:
    markets = {name: how_to_shoot(load_market(name)) for name in market_names()}
    return Choices(markets=markets, methods=method_names(), samples=list(SAMPLES))


@router.get("/samples/{name}", response_class=Response)
def sample_picture(name: str) -> Response:
    return Response(
        sample_preview(name), media_type="image/jpeg", headers={"cache-control": "private, max-age=3600"}
    )


@router.put("/runs/{id}/provenance")
def change_provenance(workspace: Store, id: str, body: Provenance) -> Run:
    """Of a batch of photos, a dataset, a catalog or footage."""
    return runs.set_provenance(workspace, id, body)


@router.post("/footage", status_code=202, openapi_extra=form_of("name", *_FOOTAGE, *BESIDE, *PROVENANCE))
def upload_footage(workspace: Store, form: Form) -> Run:
    """Clips, with a till's log if there is one. Without a method, they are only diagnosed."""
    sent = form.submission({key: form.text(key).strip() or None for key in _FOOTAGE}, *BESIDE)
    return workspace.read(get_run, add_footage(workspace, sent))


@router.post("/benchmarks", status_code=202, openapi_extra=form_of("name"))
def upload_benchmark(workspace: Store, form: Form) -> Run:
    return workspace.read(get_run, add_benchmark(workspace, form.submission({})))


@router.put("/runs/{id}/name")
def rename(workspace: Store, id: str, name: Annotated[Name, Embedded]) -> Run:
    return runs.rename_run(workspace, id, name)


@router.post("/runs/{id}/cancel")
def cancel(workspace: Store, id: str) -> Run:
    return runs.cancel_run(workspace, id)


@router.post("/runs/{id}/resume")
def resume(workspace: Store, id: str) -> Run:
    """Go on with a job that failed or was cancelled."""
    return runs.resume_run(workspace, id)


@router.delete("/runs/{id}", status_code=204)
def delete_run(workspace: Store, id: str) -> None:
    """For good: with its files and history, and for a dataset with all that was run on it."""
    runs.delete_run(workspace, id)


@router.get("/review")
def queue(db: Db, wanted: Wanted, page: Page = 1) -> Queue:
    """What waits for a person, oldest first."""
    return Queue(**vars(page_of_items(db, replace(wanted, open=True), page)), reasons=open_reasons(db))


@router.post("/review")
def decide(workspace: Store, who: Who, body: Decisions) -> Changes:
    """`accept` lets the verdict stand; `approve` and `reject` say that the items are good, or are not.

    `cut_out` and `as_is` use a photo that was stopped. `approve` is the first where it has a `proposal`.
    """
    return Changes(events=review.decide(workspace, who, body.items, body.decision, body.note, body.versions))


@router.get("/history")
def events(db: Db, item: Annotated[int | None, Query(ge=1, lt=2**53)] = None, page: Page = 1) -> list[Event]:
    return history.list_events(db, item, page)


@router.post("/undo")
def undo(workspace: Store, who: Who, events: Annotated[_Ids, Embedded]) -> Changes:
    return Changes(events=history.undo(workspace, who, events))


@router.post("/session", status_code=204)
def log_in(workspace: Store, request: Request, response: Response, token: Annotated[Name, Embedded]) -> None:
    """For a browser: keep the token in a cookie. Programs send it as a Bearer token instead."""
    if operator_of(workspace, token := token.strip()) is None:
        raise HTTPException(401, "That token is not known here.")
    response.set_cookie(
        COOKIE, token, 30 * 86400, httponly=True, samesite="strict", secure=request.url.scheme == "https"
    )


@router.delete("/session", status_code=204)
def log_out(response: Response) -> None:
    response.delete_cookie(COOKIE)
