"""The saved form of an evaluation: enough to score it again, sealed against edits."""

import hashlib
import json
import os
import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from twicelook import __version__
from twicelook.boxes import Boxes
from twicelook.datasets.dataset import Image
from twicelook.datasets.joining import Joined, Method
from twicelook.datasets.traces import Trace
from twicelook.scoring.evaluation import Evaluation, Source
from twicelook.scoring.record import Settings
from twicelook.tables import read_bytes

FORMAT = 1
KIND = "twicelook-evaluation"
PAGE_SEAL = b"<!-- sha256 of all that comes before: %b -->\n"


class SavedInput(BaseModel):
    """``files`` has a hash for each file of a folder or dataset; ``sha256`` is then the hash of that list."""

    role: str
    path: str
    path_from_report: str
    format: str | None
    sha256: str
    files: dict[str, str]


class SavedBoxes(BaseModel):
    image: list[NonNegativeInt]
    sku: list[NonNegativeInt]
    bbox: list[tuple[float, float, float, float]]
    score: list[float]
    area: list[float] = []
    crowd: list[NonNegativeInt] = []
    difficult: list[NonNegativeInt] = []

    @classmethod
    def of(cls, boxes: Boxes, *, is_truth: bool) -> Self:
        columns = {"image": boxes.image, "sku": boxes.sku, "bbox": boxes.xywh, "score": boxes.score}
        if is_truth:
            marked = {"crowd": np.flatnonzero(boxes.crowd), "difficult": np.flatnonzero(boxes.difficult)}
            columns |= {"area": boxes.object_area, **marked}
        return cls(**{name: column.tolist() for name, column in columns.items()})

    def restored(self, images: int, skus: int) -> Boxes:
        if max(self.image, default=-1) >= images or max(self.sku, default=-1) >= skus:
            raise ValueError("a box points at no image or SKU")
        rows = np.arange(len(self.bbox))
        return Boxes.of(
            self.bbox,
            image=self.image,
            sku=self.sku,
            score=self.score,
            area=self.area or np.nan,
            crowd=np.isin(rows, self.crowd),
            difficult=np.isin(rows, self.difficult),
        )


class SavedImage(BaseModel):
    name: str
    width: float
    height: float
    attributes: dict[str, Any]


class SavedMethod(BaseModel):
    name: str
    review: list[bool] | None
    boxes: SavedBoxes
    traces: list[Trace] = []


class SavedEvaluation(BaseModel):
    format: Literal[1]
    kind: str
    created: str
    versions: dict[str, str]
    configuration: Settings
    inputs: list[SavedInput]
    # Kept as written, so that a later release with more figures still checks the ones that are here.
    scores: dict[str, Any]
    images: list[SavedImage]
    skus: list[str]
    prices: list[float | None] | None
    in_pixels: bool
    truth: SavedBoxes
    predictions: list[SavedMethod]

    def restored(self) -> Joined:
        images = [Image(each.name, None, each.width, each.height, each.attributes) for each in self.images]
        counts = len(images), len(self.skus)
        methods = [
            Method(
                each.name,
                each.boxes.restored(*counts),
                None if each.review is None else np.array(each.review),
                each.traces,
            )
            for each in self.predictions
        ]
        return Joined(images, self.skus, self.truth.restored(*counts), methods, self.in_pixels, self.prices)


def saved(evaluation: Evaluation, folder: Path) -> dict[str, Any]:
    """The sealed record, for a report that will lie in ``folder``."""
    joined = evaluation.evidence.joined
    record = SavedEvaluation(
        format=1,
        kind=KIND,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={"twicelook": __version__, "python": platform.python_version()}
        | {library: version(library) for library in ("numpy", "scipy")},
        configuration=evaluation.settings,
        inputs=[_saved_input(source, folder) for source in evaluation.evidence.sources],
        scores=evaluation.model_dump(mode="json"),
        images=[
            SavedImage(
                name=image.label, width=image.width, height=image.height, attributes=dict(image.attributes)
            )
            for image in joined.images
        ],
        skus=list(joined.skus),
        prices=None if joined.prices is None else list(joined.prices),
        in_pixels=joined.in_pixels,
        truth=SavedBoxes.of(joined.truth, is_truth=True),
        predictions=[
            SavedMethod(
                name=method.name,
                review=None if method.review is None else method.review.tolist(),
                boxes=SavedBoxes.of(method.boxes, is_truth=False),
                traces=list(method.traces),
            )
            for method in joined.methods
        ],
    ).model_dump(mode="json")
    return record | {"seal": seal(record)}


def seal(record: Mapping[str, Any]) -> str:
    """A hash of everything else in the record. It exposes edits; it is not a signature."""
    content = {key: value for key, value in record.items() if key != "seal"}
    return sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_hashes(path: Path, files: Sequence[Path]) -> dict[str, str]:
    home = path if path.is_dir() else path.parent
    # A file's name need not be valid Unicode, but a JSON key must be.
    names = (_relative(file, home).encode(errors="backslashreplace").decode() for file in files)
    return {name: sha256(read_bytes(file)) for name, file in zip(names, files, strict=True)}


def _saved_input(source: Source, folder: Path) -> SavedInput:
    hashes = file_hashes(source.path, source.files)
    alone = list(source.files) == [source.path]
    return SavedInput(
        role=source.role,
        path=source.path.as_posix(),
        path_from_report=_relative(source.path, folder),
        format=source.format,
        sha256=next(iter(hashes.values())) if alone else seal(hashes),
        files={} if alone else hashes,
    )


def _relative(path: Path, start: Path) -> str:
    path, start = path.parent.resolve() / path.name, start.resolve()
    # On Windows no relative path leads to another drive.
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()
