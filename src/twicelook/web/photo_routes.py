"""The operators' routes for a seller's photos: making a batch, changing it, and working on one photo."""

import io
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field

from twicelook.api.photos.naming.grouping import read_grouping
from twicelook.core.errors import InputError
from twicelook.cutout import clicks as mending
from twicelook.media import encode_png
from twicelook.photos.records import Listing, Role
from twicelook.photos.style import Style, load_style
from twicelook.web.operator_routes import Changes
from twicelook.web.requests import PROVENANCE, Db, Embedded, Form, Id, Store, Who, form_of
from twicelook.workspace.intake.samples import look_preview, sample
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.photos import batches, listings
from twicelook.workspace.photos import review as photo_review
from twicelook.workspace.photos.downloads import batch_listings
from twicelook.workspace.photos.job import checkers_of
from twicelook.workspace.store.items import all_items, get_item
from twicelook.workspace.store.records import Name, Run, Settings
from twicelook.workspace.store.runs import get_run

router = APIRouter(prefix="/api")
_Share = Annotated[float, Field(ge=0, le=1)]
_Arrangements = Annotated[list[listings.Arrangement], Field(min_length=1, max_length=1000)]
_Setting = Annotated[str, Field(max_length=40)]


class Look(BaseModel):
    """The markets, and the options of `check` that set the look. An empty one is not asked for."""

    market: Annotated[list[Name], Field(min_length=1, max_length=10)] = ["general"]
    size: _Setting | int = ""
    fill: _Setting | float = ""
    background: _Setting = ""
    shadow: _Setting = ""
    align: _Setting = ""
    straighten: _Setting | bool = ""
    format: _Setting = ""
    cut_out: bool = False
    keep_colours: bool = False

    def settings(self) -> Settings:
        style = self.model_dump(include=set(Style.model_fields))
        return _settings(self.market, style, self.cut_out, self.keep_colours)


class Sample(Look):
    sample: Name
    market: Name | Annotated[list[Name], Field(min_length=1, max_length=10)] = "general"  # type: ignore[assignment]


class Click(BaseModel):
    """With a radius, it is a stroke of the brush, which goes on through `path`."""

    model_config = ConfigDict(allow_inf_nan=False)

    x: _Share
    y: _Share
    add: bool = True
    radius: Annotated[float, Field(ge=0, le=0.2)] = 0
    """As a share of the photo's longer side."""
    path: Annotated[list[tuple[_Share, _Share]], Field(max_length=2000)] = []


class Clicks(BaseModel):
    clicks: Annotated[list[Click], Field(max_length=500)] = []

    def plain(self) -> list[mending.Click]:
        if sum(not each.radius for each in self.clicks) > mending.MOST_CLICKS:
            raise InputError(
                f"An outline takes {mending.MOST_CLICKS} clicks at a time. Use the brush, or save it."
            )
        return [mending.Click(each.x, each.y, each.add, each.radius, each.path) for each in self.clicks]


class Seen(BaseModel):
    version: int | None = None
    """If given, the change is refused unless this is still the photo's version."""


class Recheck(Clicks, Seen):
    pass


class SkuAndRole(Seen):
    sku: Annotated[str, Field(max_length=200)] = ""
    role: Role = "main"


def _settings(markets: str | list[str], style: dict[str, Any], cut_out: bool, keep_colours: bool) -> Settings:
    names = [markets] if isinstance(markets, str) else list(dict.fromkeys(markets))
    return Settings(
        market=names[0], markets=names, style=load_style(style), cut_out=cut_out, keep_colours=keep_colours
    )


@router.get("/look", response_class=Response)
def preview(look: Annotated[Look, Query()]) -> Response:
    """A drawn product in this look, or the rule by which one of the markets refuses it."""
    return Response(look_preview(checkers_of(look.settings())[0]), media_type="image/jpeg")


@router.post("/samples", status_code=202)
def check_sample(workspace: Store, who: Who, body: Sample) -> Run:
    upload = [(f"{body.sample}.jpg", io.BytesIO(sample(body.sample)))]
    return workspace.read(
        get_run, batches.add_photos(workspace, Submission(who, upload, settings=body.settings()))
    )


@router.post(
    "/photos",
    status_code=202,
    openapi_extra=form_of(*Look.model_fields, "name", "items", "manifest", *PROVENANCE),
)
def check_photos(workspace: Store, form: Form) -> Run:
    """Check photos, or zips of them. `market` may be repeated, and `items` is folders, names or auto."""
    style = {name: form.text(name) for name in Style.model_fields}
    look = _settings(
        form.texts("market") or "general", style, form.flag("cut_out"), form.flag("keep_colours")
    )
    sent = form.submission(dict(look, items=read_grouping(form.text("items"))), "manifest")
    return workspace.read(get_run, batches.add_photos(workspace, sent))


@router.post("/runs/{id}/photos", status_code=202, openapi_extra=form_of())
def add_to_batch(workspace: Store, id: str, form: Form) -> Run:
    batches.add_to_batch(workspace, id, form.files())
    return workspace.read(get_run, id)


@router.put("/runs/{id}/look", status_code=202)
def change_look(workspace: Store, who: Who, id: str, body: Look) -> Run:
    """Check a batch again for other markets or in another look. Decisions stay."""
    batches.change_look(workspace, who, id, body.settings())
    return workspace.read(get_run, id)


@router.get("/runs/{id}/listings")
def get_listings(db: Db, id: str) -> list[Listing]:
    """For each SKU and market: whether it is ready, its files in order, and what it needs."""
    return batch_listings(get_run(db, id, "photos"), list(all_items(db, id)))


@router.put("/runs/{id}/listings", status_code=202)
def arrange(workspace: Store, who: Who, id: str, items: Annotated[_Arrangements, Embedded]) -> Run:
    """Move, merge, split, rename or reorder items. Photos that are not named stay where they are."""
    listings.arrange(workspace, who, id, items)
    return workspace.read(get_run, id)


@router.post("/items/{id}/outline", response_class=Response)
def outline(workspace: Store, db: Db, id: Id, body: Clicks) -> Response:
    """The photo's mask as these clicks would leave it. Nothing is saved."""
    mask = photo_review.outline_after(workspace, get_item(db, id), body.plain())
    return Response(encode_png(mask), media_type="image/png")


@router.post("/items/{id}/recheck")
def recheck(workspace: Store, who: Who, id: Id, body: Recheck) -> Changes:
    """Fix the photo from that mask, and run the gates again."""
    return Changes(events=photo_review.recheck(workspace, who, id, body.plain(), body.version))


@router.post("/items/{id}/replace", openapi_extra=form_of())
def replace_photo(workspace: Store, who: Who, id: Id, form: Form, version: int | None = None) -> Changes:
    """Check another picture in this one's place, under the same name, SKU and role."""
    return Changes(events=photo_review.replace_photo(workspace, who, id, form.files(), version))


@router.put("/items/{id}/listing")
def set_listing(workspace: Store, who: Who, id: Id, body: SkuAndRole) -> Changes:
    """Give a photo its SKU and role, and check it again."""
    return Changes(events=photo_review.set_listing(workspace, who, id, body.sku, body.role, body.version))


@router.delete("/items/{id}", status_code=204)
def delete_item(workspace: Store, id: Id, with_empty_batch: bool = False) -> None:
    """A photo. With `with_empty_batch`, also its batch if that has no other photo."""
    batches.delete_photo(workspace, id, with_empty_batch)
