"""The routes of the API that only operators have: making runs, reviewing and deleting."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, Field

from twicelook.core.errors import InputError
from twicelook.demo.photos import SAMPLES
from twicelook.photos.markets import load_market, market_names
from twicelook.photos.tips import how_to_shoot
from twicelook.web.guard import COOKIE
from twicelook.web.requests import Db, Form, Id, Page, Sent, Store, Wanted, Who, form_of
from twicelook.workspace import review
from twicelook.workspace.benchmarks import add_benchmark
from twicelook.workspace.checkout import labels
from twicelook.workspace.checkout.catalogs import add_catalog
from twicelook.workspace.checkout.comparisons import compare
from twicelook.workspace.checkout.datasets import add_dataset
from twicelook.workspace.checkout.label_reading import read_split
from twicelook.workspace.checkout.predictions import add_predictions, method_names, run_methods
from twicelook.workspace.footage.clips import BESIDE, LOG_OPTIONS, add_footage
from twicelook.workspace.intake.samples import sample_preview
from twicelook.workspace.photos.listings import after_deletion
from twicelook.workspace.store import history, runs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import delete_photo, get_item, open_reasons, page_of_items
from twicelook.workspace.store.records import (
    Event,
    ItemPage,
    Label,
    Name,
    Provenance,
    Reading,
    Remark,
    Run,
    Settings,
)
from twicelook.workspace.store.tokens import operator_of

router = APIRouter(prefix="/api")
_Ids = Annotated[list[Annotated[int, Field(ge=1, lt=2**53)]], Field(min_length=1, max_length=1000)]
PROVENANCE = {"credit": "string", "licence": "string", "consent": "boolean"}


class Choices(BaseModel):
    markets: dict[str, list[str]]
    """Each with its advice on shooting."""
    methods: list[str]
    samples: list[str]


class Methods(BaseModel):
    methods: Annotated[list[Name], Field(min_length=1, max_length=8)]
    catalog: Annotated[str, Field(max_length=200)] | None = None
    compare: bool = False
    name: Annotated[str, Field(max_length=150)] = ""
    """For the predictions, if not the method's. With several methods, it follows each method's name."""


class Comparing(BaseModel):
    predictions: Annotated[list[Name], Field(max_length=50)]


class Decisions(BaseModel):
    items: _Ids
    decision: review.Decision
    note: Remark = ""
    versions: dict[int, int] = {}
    """By item, the version that was seen. If one has changed since, nothing is decided."""


class Labels(BaseModel):
    labels: Annotated[list[Label], Field(max_length=2000)]
    was: list[Label] | None = None
    """If given, the change is refused unless these are still the labels."""


class Changes(BaseModel):
    """Events of the history."""

    events: list[int]


class Undoing(BaseModel):
    events: _Ids


class Queue(ItemPage):
    reasons: dict[str, int]


class Naming(BaseModel):
    name: Name


class Split(BaseModel):
    split: Annotated[str, Field(min_length=1, max_length=1000)]


class Login(BaseModel):
    token: Name


def current(workspace: Workspace, id: str) -> Run:
    with workspace.reading() as db:
        return runs.get_run(db, id)


def provenance_in(form: Sent) -> Provenance:
    return Provenance(credit=form.text("credit"), licence=form.text("licence"), consent=form.flag("consent"))


def _reading_in(form: Sent) -> Reading:
    given = {key: form.text(key).strip().lower() or None for key in ("format", "image_ids")}
    if given["image_ids"] not in (None, "id", "stem"):
        raise InputError("image_ids must be id or stem.")
    more = {"skip_unlabelled": form.flag("skip_unlabelled"), "split": form.text("split").strip() or None}
    return Reading.model_validate(given | more)


@router.get("/choices")
def choices() -> Choices:
    markets = {name: how_to_shoot(load_market(name)) for name in market_names()}
    return Choices(markets=markets, methods=method_names(), samples=list(SAMPLES))


@router.get("/samples/{name}", response_class=Response)
def sample_picture(name: str) -> Response:
    return Response(
        sample_preview(name), media_type="image/jpeg", headers={"cache-control": "private, max-age=3600"}
    )


@router.post(
    "/datasets",
    status_code=202,
    openapi_extra=form_of(name="string", format="string", names="file", split="string", **PROVENANCE),
)
def upload_dataset(workspace: Store, who: Who, form: Form) -> Run:
    """Pictures, with labels in any format that `eval` reads, or with none.

    If the folder has several sets of labels, `split` names one, such as `valid`.
    """
    given = form.text("name"), provenance_in(form), _reading_in(form), form.files("names")
    return current(workspace, add_dataset(workspace, who, form.files(), *given))


@router.put("/runs/{id}/provenance")
def change_provenance(workspace: Store, id: str, body: Provenance) -> Run:
    """Of a batch of photos, a dataset, a catalog or footage."""
    return runs.set_provenance(workspace, id, body)


@router.post(
    "/catalogs",
    status_code=202,
    openapi_extra=form_of(name="string", train="boolean", split="string", **PROVENANCE),
)
def upload_catalog(workspace: Store, who: Who, form: Form) -> Run:
    """References as `catalog add` takes them, or a catalog's own file."""
    provenance = provenance_in(form)
    id = add_catalog(
        workspace, who, form.files(), form.text("name"), form.flag("train"), reading=_reading_in(form)
    )
    return runs.set_provenance(workspace, id, provenance)


@router.post(
    "/datasets/{id}/predictions",
    status_code=202,
    openapi_extra=form_of(
        name="string",
        format="string",
        names="file",
        split="string",
        image_ids="string",
        skip_unlabelled="boolean",
    ),
)
def upload_predictions(workspace: Store, who: Who, id: str, form: Form) -> Run:
    """`format`, `names`, `image_ids` and `skip_unlabelled` mean what the options of `eval` do."""
    name, reading, names = form.text("name"), _reading_in(form), form.files("names")
    return current(
        workspace, add_predictions(workspace, who, id, form.files(), name, reading=reading, names=names)
    )


@router.post("/datasets/{id}/methods", status_code=202)
def start_methods(workspace: Store, who: Who, id: str, body: Methods) -> Run:
    """Queue a run for each method, and with `compare` their comparison. Gives the last of these."""
    made = run_methods(workspace, who, id, body.methods, body.catalog or None, body.name.strip())
    return current(workspace, compare(workspace, who, id, made) if body.compare else made[-1])


@router.post("/datasets/{id}/comparisons", status_code=202)
def compare_predictions(workspace: Store, who: Who, id: str, body: Comparing) -> Run:
    """Score predictions against the labels as they are now. The first is the baseline.

    Runs that share a name are ordered and numbered from the oldest.
    """
    return current(workspace, compare(workspace, who, id, body.predictions))


@router.post(
    "/footage",
    status_code=202,
    openapi_extra=form_of(
        **dict.fromkeys(
            ("name", "method", "catalog", "region", "offset", *LOG_OPTIONS, "credit", "licence"), "string"
        ),
        **dict.fromkeys(BESIDE, "file"),
        consent="boolean",
    ),
)
def upload_footage(workspace: Store, who: Who, form: Form) -> Run:
    """Clips, with a till's log if there is one. Without a method, they are only diagnosed."""
    given = {
        key: form.text(key).strip() or None for key in ("method", "catalog", "region", "offset", *LOG_OPTIONS)
    }
    settings = Settings.model_validate(provenance_in(form).model_dump() | given)
    beside = {role: form.files(role) for role in BESIDE}
    return current(workspace, add_footage(workspace, who, form.files(), form.text("name"), settings, beside))


@router.post("/benchmarks", status_code=202, openapi_extra=form_of(name="string"))
def upload_benchmark(workspace: Store, who: Who, form: Form) -> Run:
    return current(workspace, add_benchmark(workspace, who, form.files(), form.text("name")))


@router.put("/runs/{id}/name")
def rename(workspace: Store, id: str, body: Naming) -> Run:
    return runs.rename_run(workspace, id, body.name)


@router.put("/runs/{id}/split", status_code=202)
def choose_split(workspace: Store, who: Who, id: str, body: Split) -> Run:
    """Read one of the `splits` of an upload's summary. Unless the upload had failed, this makes a new run."""
    return current(workspace, read_split(workspace, who, id, body.split))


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


@router.delete("/items/{id}", status_code=204)
def delete_item(workspace: Store, id: Id, with_empty_batch: bool = False) -> None:
    """A photo. With `with_empty_batch`, also its batch if that has no other photo."""
    with workspace.reading() as db:
        batch = get_item(db, id).run
    delete_photo(workspace, id)
    after_deletion(workspace, batch)
    if with_empty_batch:
        runs.delete_if_empty(workspace, batch)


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


@router.put("/items/{id}/labels")
def correct_labels(workspace: Store, who: Who, id: Id, body: Labels) -> Changes:
    """Replace the labels of a dataset's image, which makes a new version of the dataset."""
    return Changes(events=labels.correct_labels(workspace, who, id, body.labels, body.was))


@router.get("/history")
def events(db: Db, item: Annotated[int | None, Query(ge=1, lt=2**53)] = None, page: Page = 1) -> list[Event]:
    return history.list_events(db, item, page)


@router.post("/undo")
def undo(workspace: Store, who: Who, body: Undoing) -> Changes:
    return Changes(events=history.undo(workspace, who, body.events))


@router.post("/session", status_code=204)
def log_in(workspace: Store, request: Request, response: Response, body: Login) -> None:
    """For a browser: keep the token in a cookie. Programs send it as a Bearer token instead."""
    if operator_of(workspace, token := body.token.strip()) is None:
        raise HTTPException(401, "That token is not known here.")
    response.set_cookie(
        COOKIE, token, 30 * 86400, httponly=True, samesite="strict", secure=request.url.scheme == "https"
    )


@router.delete("/session", status_code=204)
def log_out(response: Response) -> None:
    response.delete_cookie(COOKIE)
