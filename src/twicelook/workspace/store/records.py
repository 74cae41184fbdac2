"""What the workspace holds, as its API gives it."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from twicelook.api.photos.naming.grouping import Grouping
from twicelook.checkout.records import Count
from twicelook.lane.records import ClipResult, Finding
from twicelook.photos.items.views import View
from twicelook.photos.records import PhotoResult, Reason, Verdict
from twicelook.photos.style import Style
from twicelook.scoring.record import Text

Kind = Literal["photos", "dataset", "catalog", "predictions", "comparison", "footage", "benchmark"]
WITH_PICTURES: tuple[Kind, ...] = ("photos", "dataset", "catalog", "footage")
"""The kinds that bring pictures of their own, and so have a credit, a licence and a consent."""
JobState = Literal["queued", "running", "done", "failed", "cancelled"]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Remark = Annotated[str, Field(max_length=2000)]
_Side = Annotated[float, Field(gt=0, le=1e7)]
_Place = Annotated[float, Field(ge=-1e7, le=1e7)]


class Provenance(BaseModel):
    credit: Remark = ""
    licence: Remark = ""
    consent: bool = False
    """Whether the pictures may be shown in public, by the leave of whoever owns them or is in them."""


class Reading(BaseModel):
    """How to read labels or predictions that are ambiguous, as the options of ``eval`` say it."""

    format: str | None = None
    names: str | None = None
    """The stored list that holds the file of class names."""
    image_ids: Literal["id", "stem"] | None = None
    skip_unlabelled: bool = False
    split: str | None = None
    """Which of a folder's sets of labels to read: a file, a folder, or a word in the name of one."""

    @property
    def formats(self) -> list[str]:
        return [self.format] if self.format else []


class Settings(Provenance):
    """What a run was asked to do. Each kind uses a few of these."""

    market: str | None = None
    """The first of ``markets``."""
    markets: list[str] = []
    style: Style = Style()
    cut_out: bool = False
    keep_colours: bool = False
    items: Grouping | None = None
    method: str | None = None
    catalog: str | None = None
    train: bool = False
    untrained: bool = False
    """Whether predictions set aside what their catalog had learnt by training."""
    train_on: str | None = None
    """The dataset whose labels a catalog is trained on, at the run's version."""
    predictions: list[str] = []
    region: str | None = None
    offset: str | None = None
    columns: str | None = None
    item_list: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    void_codes: str | None = None
    """These five say how a till's log is laid out, as the options of ``video`` do."""
    lane: str | None = None
    """For footage that is a day of a live lane, and has no clips. Its ``total`` counts the sales."""
    reading: Reading = Reading()
    upload: str | None = None
    """The stored list of the files that were sent."""

    @property
    def all_markets(self) -> list[str]:
        return self.markets or ([self.market] if self.market else [])

    @property
    def look(self) -> str:
        """Equal for two batches whose photos would come out the same."""
        look = f"{self.all_markets} {self.style.model_dump_json(exclude_none=True)} {self.cut_out}"
        return look + " as shot" * self.keep_colours


class Run(BaseModel):
    """Whatever was added or asked for, and the job that makes it."""

    id: str
    kind: Kind
    name: str
    created: datetime
    created_by: str
    uploaded: bool
    dataset: str | None
    version: int
    """Of a dataset's labels: now, or for a comparison, when it was asked for."""
    state: JobState
    done: int
    total: int
    error: str | None
    settings: Settings
    verdicts: dict[str, int] = {}

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


class SentFile(BaseModel):
    """A file or folder as its sender knows it."""

    name: str
    sha256: str = ""
    """Empty for a folder."""
    format: str = ""


class Summary(BaseModel):
    warnings: list[Text] = []
    files: dict[str, str] = {}
    """What there is to download, by name."""
    skus: list[str] = []
    barcodes: dict[str, str] = {}
    """The SKU of each barcode of a catalog, or of the copy of it that this run counts with."""
    category_ids: list[str] = []
    """The dataset's own ids for ``skus``, which a COCO result list refers to."""
    source: SentFile | None = None
    """What a dataset's labels, or another model's predictions, were read from."""
    splits: list[str] = []
    """An upload's sets of labels. Once it has been read, only those that are named as splits."""
    boxes: int = 0
    """How many labels a dataset came with."""
    labelled: bool = False
    trained: bool = False
    trained_on: list[int] = []
    """The images of datasets that a catalog, or the catalog of these predictions, has learnt from."""
    catalog_revision: int | None = None
    """Of a catalog, or of the copy of it that these predictions were made with."""
    added: list[datetime] = []
    """When each of a comparison's predictions was made or added."""
    record: dict[str, Any] = {}
    """A comparison's scores as ``eval --json`` gives them, a benchmark's JSON, or published alert scores."""


class Label(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    sku: Name
    bbox: tuple[_Place, _Place, _Side, _Side]
    crowd: bool = False
    number: int | None = None
    """Its place in the dataset. Send it back with a corrected label, which then keeps its id and polygons."""
    area: float | None = None
    """The object's own, if the dataset stated it. It is scaled when the box is resized."""

    @property
    def drawn(self) -> object:
        """All that a person can set."""
        return self.sku, self.bbox, self.crowd


class Output(BaseModel):
    """A photo for one market."""

    verdict: Verdict
    reasons: list[Reason] = []
    notes: list[Reason] = []
    stem: str
    suffix: str = ""
    picture: str | None = None
    """The role of the ready file, if there is one."""
    position: int | None = None
    """Its place in this market's listing, from 0, where an imported run gave each market its own order."""

    @classmethod
    def of(cls, photo: PhotoResult, stem: str, suffix: str = "", picture: str | None = None) -> Self:
        found = photo.model_dump(include={"verdict", "reasons", "notes"})
        return cls(**found, stem=stem, suffix=suffix, picture=picture)

    @property
    def name(self) -> str:
        return self.stem + self.suffix


class Content(BaseModel):
    pictures: dict[str, str] = {}
    """Stored files by role, such as ``original``, ``view``, ``thumb``, ``ready`` and ``step-1``."""
    width: int = 0
    height: int = 0
    photo: PhotoResult | None = None
    """As the engine judged it for the market that it fares worst in. The item's verdict may be a person's."""
    stem: str = ""
    suffix: str = ""
    """Together, the name of the file ``ready``, which is the first market's."""
    outputs: dict[str, Output] = {}
    number: int = 0
    identifier: str | None = None
    """Its place among its SKU's secondary images, and the SKU's ASIN or barcode."""
    order: int = 0
    """Its place among all its SKU's photos, where a grouping or a person has set one."""
    ungrouped: str = ""
    """Its path as it was sent, until it has been given to an item."""
    view: View | None = None
    as_main: Verdict | None = None
    """The verdict that it has had as a main photo, in this look."""
    keeps_colours: bool = False
    """Whether its SKU's photos share no cast, so that none is corrected."""
    rejected: bool = False
    overrule: Literal["cut_out", "as_is"] | None = None
    """What a person has decided. Their outline is among the pictures."""
    look: str = ""
    """The batch's, when the photo was checked."""
    palette: str = ""
    """Of a main image, in Base64: the colours that its other views are matched to."""
    labels: list[Label] = []
    labelled: bool = False
    """In a dataset that came with no labels: whether a person has saved this image's, even if it has none."""
    sideways: bool = False
    """Whether its labels came in the frame of the picture before its EXIF rotation. They are kept upright."""
    pixels: str = ""
    """Of a dataset's image: the hash by which a catalog knows it in any lossless copy."""
    image_id: str | None = None
    attributes: dict[str, Any] = {}
    counts: list[Count] = []
    """One for predictions; one for each method in a comparison."""
    clip: ClipResult | None = None
    finding: Finding | None = None
    sale: tuple[str, int] | None = None
    """For a live lane's finding: the lane's id, and the sale's number."""
    notes: list[str] = []

    @property
    def result(self) -> PhotoResult:
        """``photo``, which every item of a batch has."""
        assert self.photo is not None
        return self.photo


class State(BaseModel):
    """All of an item that a review can change."""

    verdict: str = ""
    open: bool = False
    """Whether it waits in the review queue."""
    reasons: list[str] = []
    content: Content = Field(default_factory=Content)


class Item(State):
    id: int
    run: str
    kind: Kind
    name: str
    source: int | None
    """The dataset's image, or the clip, that it is about."""
    pending: bool
    version: int = 0
    """The id of its latest event in the history, or 0 if no person has changed it."""
    thumb: str | None = None
    """The address of a small picture."""

    @property
    def state(self) -> State:
        return State(verdict=self.verdict, open=self.open, reasons=self.reasons, content=self.content)


class ItemPage(BaseModel):
    total: int
    page: int
    pages: int
    items: list[Item]


class Event(BaseModel):
    id: int
    item: int
    item_name: str
    at: datetime
    who: str
    action: str
    note: str
    undoes: int | None
    version: int | None
    """The version of the dataset that it made."""
    before: State
    after: State
    undone: bool
