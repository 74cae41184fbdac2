"""What the routes take from a request."""

from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, Path, Query, Request
from pydantic import BaseModel
from sqlalchemy import Connection
from starlette.datastructures import FormData, UploadFile

from twicelook.core.errors import InputError
from twicelook.core.files import as_text
from twicelook.workspace.footage.clips import BESIDE
from twicelook.workspace.footage.lanes.registry import Lanes
from twicelook.workspace.intake import uploads
from twicelook.workspace.publishing.site import Site
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import Filter
from twicelook.workspace.store.records import Settings

PROVENANCE = "credit", "licence", "consent"
_LARGEST_ALONE = 50 * 10**6
_FILE = {"type": "string", "format": "binary"}
_NOT_TEXT = {
    **dict.fromkeys(("names", "manifest", *BESIDE), _FILE),
    **{
        name: {"type": "boolean"}
        for name in ("consent", "train", "skip_unlabelled", "cut_out", "keep_colours")
    },
    "time": {"type": "number"},
}


def _workspace(request: Request) -> Workspace:
    served: Workspace | Site = request.app.state.served
    return served.current() if isinstance(served, Site) else served


Store = Annotated[Workspace, Depends(_workspace)]


def _reading(workspace: Store) -> Iterator[Connection]:
    with workspace.reading() as db:
        yield db


async def _who(request: Request) -> str:
    return str(request.state.who)


async def _lanes(request: Request) -> Lanes:
    lanes: Lanes = request.app.state.lanes
    return lanes


async def _filter(
    verdict: str | None = None,
    reason: str | None = None,
    tag: Annotated[
        list[str] | None, Query(max_length=8, description="As the links of a comparison give them.")
    ] = None,
    search: Annotated[str | None, Query(max_length=200, description="A part of the name.")] = None,
    kind: Literal["photos", "predictions", "comparison", "footage"] | None = None,
) -> Filter:
    verdict, reason = verdict and verdict[:200], reason and reason[:200]
    tags = [each[:1000] for each in tag or []]
    return Filter(verdict=verdict, reason=reason, tags=tags, search=search, kind=kind)


Db = Annotated[Connection, Depends(_reading, scope="function")]
Who = Annotated[str, Depends(_who)]
Open = Annotated[Lanes, Depends(_lanes)]
Wanted = Annotated[Filter, Depends(_filter)]
Id = Annotated[int, Path(ge=1, lt=2**53)]
Page = Annotated[int, Query(ge=1, le=10**6)]
Embedded = Body(embed=True)
"""Marks the one field of a JSON body."""


class Problem(BaseModel):
    detail: str


class Sent:
    """A multipart form. FastAPI's own parsing stops at 1,000 files, which a dataset soon passes."""

    def __init__(self, form: FormData, who: str) -> None:
        self._form, self._who = form, who

    def submission(self, settings: Mapping[str, Any], *beside: str) -> uploads.Submission:
        """With the form's name and provenance, and the files in the fields ``beside``."""
        stated = {
            "credit": self.text("credit"),
            "licence": self.text("licence"),
            "consent": self.flag("consent"),
        }
        given, further = (
            Settings.model_validate({**settings, **stated}),
            {role: self.files(role) for role in beside},
        )
        return uploads.Submission(self._who, self.files(), self.text("name"), given, further)

    def one_file(self) -> tuple[str, bytes]:
        if len(files := list(self.files())) != 1:
            raise InputError("Send one file, in the field `files`.")
        if len(data := files[0][1].read(_LARGEST_ALONE + 1)) > _LARGEST_ALONE:
            raise InputError(f"The file is past the limit of {_LARGEST_ALONE // 10**6} MB.")
        return as_text(files[0][0])[:200], data

    def files(self, field: str = "files") -> uploads.Upload:
        sent = self._form.getlist(field)
        return [(each.filename, each.file) for each in sent if isinstance(each, UploadFile) and each.filename]

    def text(self, field: str) -> str:
        if not isinstance(value := self._form.get(field, ""), str) or len(value) > 2000:
            raise InputError(f"{field} must be text of at most 2,000 characters.")
        return value

    def texts(self, field: str) -> list[str]:
        return [each[:2000] for each in self._form.getlist(field) if isinstance(each, str)]

    def flag(self, field: str) -> bool:
        return self.text(field).lower() in ("true", "on", "1", "yes")


async def _sent(request: Request, who: Who) -> AsyncIterator[Sent]:
    async with request.form(max_files=uploads.MOST_FILES) as form:
        yield Sent(form, who)


Form = Annotated[Sent, Depends(_sent, scope="function")]


def form_of(*fields: str) -> dict[str, Any]:
    """The OpenAPI description of a ``Form`` with files and these further fields."""
    further = {name: _NOT_TEXT.get(name, {"type": "string"}) for name in fields}
    properties = {"files": {"type": "array", "items": _FILE}, **further}
    schema = {"type": "object", "required": ["files"], "properties": properties}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}
