"""The operators' routes for datasets, catalogs, predictions and comparisons."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from twicelook.core.errors import InputError
from twicelook.web.operator_routes import Changes
from twicelook.web.requests import PROVENANCE, Embedded, Form, Id, Open, Sent, Store, Who, form_of
from twicelook.workspace.checkout import catalog_edits, labels, learning
from twicelook.workspace.checkout.comparisons import compare
from twicelook.workspace.checkout.label_reading import add_labelled, read_split
from twicelook.workspace.checkout.predictions import run_methods
from twicelook.workspace.footage.lanes.catalogs import set_prices
from twicelook.workspace.footage.lanes.registry import Lanes
from twicelook.workspace.store.records import Label, Name, Reading, Run
from twicelook.workspace.store.runs import get_run

router = APIRouter(prefix="/api")
_Runs = Annotated[list[Name], Field(max_length=50)]
_Split = Annotated[str, Field(min_length=1, max_length=1000)]


class Methods(BaseModel):
    methods: Annotated[list[Name], Field(min_length=1, max_length=8)]
    catalog: Annotated[str, Field(max_length=200)] | None = None
    compare: bool = False
    name: Annotated[str, Field(max_length=150)] = ""
    """For the predictions, if not the method's. With several methods, it follows each method's name."""


class Labels(BaseModel):
    labels: Annotated[list[Label], Field(max_length=2000)]
    was: list[Label] | None = None
    """If given, the change is refused unless these are still the labels."""


class Priced(BaseModel):
    skus: int
    warnings: list[str]


class Barcode(BaseModel):
    sku: Name
    barcode: Name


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
    predictions: _Runs = []
    """Earlier predictions to score too. The baseline is always the untrained agent."""
    train_on: Name | None = None
    """Another dataset, to train on all of its labels."""


def _reading_in(form: Sent) -> Reading:
    given = {key: form.text(key).strip().lower() or None for key in ("format", "image_ids")}
    if given["image_ids"] not in (None, "id", "stem"):
        raise InputError("image_ids must be id or stem.")
    more = {"skip_unlabelled": form.flag("skip_unlabelled"), "split": form.text("split").strip() or None}
    return Reading.model_validate(given | more)


@router.post(
    "/datasets", status_code=202, openapi_extra=form_of("name", "format", "names", "split", *PROVENANCE)
)
def upload_dataset(workspace: Store, form: Form) -> Run:
    """Pictures, with labels in any format that `eval` reads, or with none.

    If the folder has several sets of labels, `split` names one, such as `valid`.
    """
    sent = form.submission({"reading": _reading_in(form)}, "names")
    return workspace.read(get_run, add_labelled(workspace, "dataset", sent))


@router.post("/catalogs", status_code=202, openapi_extra=form_of("name", "train", "split", *PROVENANCE))
def upload_catalog(workspace: Store, form: Form) -> Run:
    """References as `catalog add` takes them, or a catalog's own file."""
    sent = form.submission({"reading": _reading_in(form), "train": form.flag("train")})
    return workspace.read(get_run, add_labelled(workspace, "catalog", sent))


@router.post(
    "/datasets/{id}/predictions", status_code=202, openapi_extra=form_of("name", *Reading.model_fields)
)
def upload_predictions(workspace: Store, id: str, form: Form) -> Run:
    """`format`, `names`, `image_ids` and `skip_unlabelled` mean what the options of `eval` do."""
    sent = form.submission({"reading": _reading_in(form)}, "names")
    return workspace.read(get_run, add_labelled(workspace, "predictions", sent, id))


@router.put("/runs/{id}/split", status_code=202)
def choose_split(workspace: Store, who: Who, id: str, split: Annotated[_Split, Embedded]) -> Run:
    """Read one of the `splits` of an upload's summary. Unless the upload had failed, this makes a new run."""
    return workspace.read(get_run, read_split(workspace, who, id, split))


@router.post("/datasets/{id}/methods", status_code=202)
def start_methods(workspace: Store, who: Who, id: str, body: Methods) -> Run:
    """Queue a run for each method, and with `compare` their comparison. Gives the last of these."""
    made = run_methods(workspace, who, id, body.methods, body.catalog or None, body.name.strip())
    return workspace.read(get_run, compare(workspace, who, id, made) if body.compare else made[-1])


@router.post("/datasets/{id}/comparisons", status_code=202)
def compare_predictions(workspace: Store, who: Who, id: str, predictions: Annotated[_Runs, Embedded]) -> Run:
    """Score predictions against the labels as they are now. The first is the baseline.

    Runs that share a name are ordered and numbered from the oldest.
    """
    return workspace.read(get_run, compare(workspace, who, id, predictions))


@router.put("/items/{id}/labels")
def correct_labels(workspace: Store, who: Who, id: Id, body: Labels) -> Changes:
    """Replace the labels of a dataset's image, which makes a new version of the dataset."""
    return Changes(events=labels.correct_labels(workspace, who, id, body.labels, body.was))


@router.post("/catalogs/{id}/references")
def add_reference(workspace: Store, id: str, body: LabelledBox) -> Added:
    """Add a labelled box to a catalog."""
    return Added(message=catalog_edits.add_reference(workspace, id, body.image, body.box, body.version))


@router.delete("/catalogs/{catalog}/references/{id}", status_code=204)
def remove_reference(workspace: Store, catalog: str, id: Id) -> None:
    catalog_edits.remove_reference(workspace, catalog, id)


@router.post("/datasets/{id}/training", status_code=202)
def train_and_compare(workspace: Store, who: Who, id: str, body: Lesson) -> Run:
    """Train a copy of a catalog, and compare on images that it was not trained on. Gives the comparison."""
    made = learning.train_and_compare(workspace, who, id, body.catalog, body.predictions, body.train_on or id)
    return workspace.read(get_run, made)


@router.post("/catalogs/{id}/prices", openapi_extra=form_of())
def upload_prices(workspace: Store, lanes: Open, id: str, form: Form) -> Priced:
    """A price list, whose barcodes are kept too. Lanes that use the catalog take it up at once."""
    priced, warnings = set_prices(workspace, id, *form.one_file())
    _refresh(lanes, id)
    return Priced(skus=priced, warnings=warnings)


@router.post("/catalogs/{id}/barcodes", openapi_extra=form_of())
def upload_barcodes(workspace: Store, lanes: Open, id: str, form: Form) -> Run:
    """A table of barcode and SKU, or a till's list of products."""
    catalog_edits.set_barcodes(workspace, id, form.one_file())
    _refresh(lanes, id)
    return workspace.read(get_run, id)


@router.put("/catalogs/{id}/barcodes", status_code=204)
def add_barcode(workspace: Store, lanes: Open, id: str, body: Barcode) -> None:
    """Give a SKU one more barcode. Another SKU that has it loses it."""
    catalog_edits.set_barcodes(workspace, id, {body.barcode: body.sku})
    _refresh(lanes, id)


@router.delete("/catalogs/{id}/barcodes", status_code=204)
def delete_barcode(workspace: Store, lanes: Open, id: str, barcode: str) -> None:
    catalog_edits.remove_barcode(workspace, id, barcode)
    _refresh(lanes, id)


def _refresh(lanes: Lanes, catalog: str) -> None:
    for each in lanes.all():
        if each.plan.catalog == catalog:
            lanes.refresh(each)
