"""The routes by which operators teach a catalog from a dataset's labels."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from twicelook.web.operator_routes import current
from twicelook.web.requests import Id, Store, Who
from twicelook.workspace.checkout import learning
from twicelook.workspace.store.records import Name, Run

router = APIRouter(prefix="/api")


class LabelledBox(BaseModel):
    image: Annotated[int, Field(ge=1, lt=2**53)]
    """An item of a dataset."""
    box: Annotated[int, Field(ge=0)]
    """The place of one of its labels, from 0."""
    version: int | None = None
    """Of the item, as it was seen."""


class Added(BaseModel):
    message: str


class Lesson(BaseModel):
    catalog: Name
    predictions: Annotated[list[Name], Field(max_length=50)] = []
    """Earlier predictions to score too. The baseline is always the untrained agent."""
    train_on: Name | None = None
    """Another dataset, to train on all of its labels."""


@router.post("/catalogs/{id}/references")
def add_reference(workspace: Store, id: str, body: LabelledBox) -> Added:
    """Add a labelled box to a catalog."""
    return Added(message=learning.add_reference(workspace, id, body.image, body.box, body.version))


@router.delete("/catalogs/{catalog}/references/{id}", status_code=204)
def remove_reference(workspace: Store, catalog: str, id: Id) -> None:
    learning.remove_reference(workspace, catalog, id)


@router.post("/datasets/{id}/training", status_code=202)
def train_and_compare(workspace: Store, who: Who, id: str, body: Lesson) -> Run:
    """Train a copy of a catalog, and compare on images that it was not trained on. Gives the comparison."""
    made = learning.train_and_compare(workspace, who, id, body.catalog, body.predictions, body.train_on or id)
    return current(workspace, made)
