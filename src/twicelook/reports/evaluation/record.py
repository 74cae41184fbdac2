"""The saved form of an evaluation: enough to score it again, sealed against edits."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from twicelook import __version__
from twicelook.core.boxes import Boxes
from twicelook.datasets.dataset import Image
from twicelook.datasets.formats.method_traces import Trace
from twicelook.datasets.formats.mot import Tracks
from twicelook.datasets.joining.join import Joined, Method
from twicelook.reports.evaluation.inputs import (
    SavedInput,
    saved_input,
    seal,
)
from twicelook.scoring.evaluation import Evaluation
from twicelook.scoring.record import Settings, TrackSettings
from twicelook.scoring.scorecard import score
from twicelook.scoring.track_scorecard import score_tracks
from twicelook.scoring.tracks import TrackEvidence, TrackScores

FORMAT = 1
REVISION = 3
"""Of the rules within the format. Revision 1 counted `unknown` as a SKU, and named its inputs in full.
Revisions 1 and 2 chose the labels to check by another rule."""
KIND, TRACKS_KIND = "twicelook-evaluation", "twicelook-tracks"
PAGE_SEAL = b"<!-- sha256 of all that comes before: %b -->\n"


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


class SavedReport(BaseModel):
    format: Literal[1]
    revision: int = 1
    kind: str
    created: str
    versions: dict[str, str]
    inputs: list[SavedInput]
    # Kept as written, so that a later release with more figures still checks the ones that are here.
    scores: dict[str, Any]
    truth: SavedBoxes
    predictions: list[SavedMethod]


class SavedTracks(SavedReport):
    """A box's ``image`` is its frame, and its ``sku`` is its track's id."""

    configuration: TrackSettings

    def scored_again(self) -> dict[str, Any]:
        labels, *others = (
            Tracks.of(each.image, each.sku, each.bbox)
            for each in (self.truth, *(method.boxes for method in self.predictions))
        )
        trackers = {method.name: own for method, own in zip(self.predictions, others, strict=True)}
        return score_tracks(labels, trackers, self.configuration).model_dump(mode="json")


class SavedEvaluation(SavedReport):
    configuration: Settings
    images: list[SavedImage]
    skus: list[str]
    prices: list[float | None] | None
    in_pixels: bool

    def scored_again(self) -> dict[str, Any]:
        scores, _ = score(self.restored(), self.configuration, unknown_is_sku=self.revision == 1)
        # Labels to check are advice, so those of an older rule are covered by the seal alone.
        older = {"label_suspects": self.scores.get("label_suspects")} if self.revision < 3 else {}
        return scores.model_dump(mode="json") | older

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


def saved(evaluation: Evaluation | TrackScores, folder: Path) -> dict[str, Any]:
    """The sealed record, for a report that will lie in ``folder``."""
    shared = {
        "format": FORMAT,
        "revision": REVISION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"twicelook": __version__, "python": platform.python_version()}
        | {library: version(library) for library in ("numpy", "scipy")},
        "configuration": evaluation.settings,
        "inputs": [saved_input(source, folder) for source in evaluation.evidence.sources],
        "scores": evaluation.model_dump(mode="json"),
    }
    evidence = evaluation.evidence
    report = (
        _of_tracks(evidence, shared)
        if isinstance(evidence, TrackEvidence)
        else _of_boxes(evidence.joined, shared)
    )
    record = report.model_dump(mode="json")
    return record | {"seal": seal(record)}


def _of_tracks(evidence: TrackEvidence, shared: dict[str, Any]) -> SavedTracks:
    labels, *others = (
        SavedBoxes(image=each.frame.tolist(), sku=each.id.tolist(), bbox=each.xywh.tolist(), score=[])
        for each in (evidence.labels, *evidence.trackers.values())
    )
    methods = [
        SavedMethod(name=name, review=None, boxes=own)
        for name, own in zip(evidence.trackers, others, strict=True)
    ]
    return SavedTracks(**shared, kind=TRACKS_KIND, truth=labels, predictions=methods)


def _of_boxes(joined: Joined, shared: dict[str, Any]) -> SavedEvaluation:
    return SavedEvaluation(
        **shared,
        kind=KIND,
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
    )


class Check(BaseModel):
    outcome: Literal["ok", "FAILED", "skipped"]
    message: str

    @classmethod
    def of(cls, passed: bool, good: str, bad: str) -> Self:
        return cls(outcome="ok" if passed else "FAILED", message=good if passed else bad)
