"""An image's labels and predictions as shapes to draw over it, for the macro in ``templates/charts.html``."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twicelook.core.arrays import shrink
from twicelook.core.errors import ImageError
from twicelook.datasets.joining.join import Joined
from twicelook.media import encode_jpeg, read_image
from twicelook.scoring.record import LabelSuspect
from twicelook.scoring.table import Kind, MatchTable

_THUMBNAIL_SIDE = 720
_MOST_NUMBERED = 10
_MOST_DRAWN = 600


@dataclass(frozen=True)
class Shape:
    """A box in per cent of the image. The first few faults are numbered, to go with ``Overlay.faults``."""

    box: Sequence[float]
    is_truth: bool
    is_fault: bool
    text: str
    number: int | None = None


@dataclass(frozen=True)
class Overlay:
    index: int
    name: str
    aspect: float
    shapes: Sequence[Shape]
    faults: Sequence[str]
    more_faults: int = 0


def thumbnail(path: Path | None) -> bytes | None:
    """A small JPEG, or None if the picture is absent or unreadable: the boxes are then drawn on their own."""
    if path is None:
        return None
    try:
        return encode_jpeg(shrink(read_image(path).pixels, _THUMBNAIL_SIDE), 72)
    except ImageError:
        return None


def errors_overlay(joined: Joined, table: MatchTable, index: int) -> Overlay:
    truth, predictions, skus = table.truth, table.predictions, joined.skus
    size = _canvas(joined, index)
    shapes: list[Shape] = []
    faults: list[str] = []

    def draw(xywh: Sequence[float], kind: Kind, text: str, *, is_truth: bool, listed: bool) -> None:
        if listed:
            faults.append(text)
        number = len(faults) if listed and len(faults) <= _MOST_NUMBERED else None
        shapes.append(Shape(_per_cent(xywh, size), is_truth, kind != Kind.RIGHT, text, number))

    for row in np.flatnonzero((truth.image == index) & (table.truth_kind != Kind.UNCOUNTED)):
        kind, sku = Kind(table.truth_kind[row]), skus[truth.sku[row]]
        partner = table.truth_partner[row]
        # A fault with a box of its own is listed there.
        listed = kind != Kind.RIGHT and (partner < 0 or table.kind[partner] != kind)
        draw(truth.xywh[row], kind, f"{kind.title}: {sku}" if listed else sku, is_truth=True, listed=listed)
    for row in np.flatnonzero((predictions.image == index) & (table.kind != Kind.UNCOUNTED)):
        kind, said = Kind(table.kind[row]), f"{skus[predictions.sku[row]]} ({predictions.score[row]:.2f})"
        if kind == Kind.WRONG_SKU:
            said = f"{skus[truth.sku[table.partner[row]]]} taken for {said}"
        draw(predictions.xywh[row], kind, f"{kind.title}: {said}", is_truth=False, listed=kind != Kind.RIGHT)
    shapes = sorted(shapes, key=lambda shape: (shape.is_fault, shape.number is not None))[-_MOST_DRAWN:]
    more = max(0, len(faults) - _MOST_NUMBERED)
    return Overlay(
        index, joined.images[index].label, size[0] / size[1], shapes, faults[:_MOST_NUMBERED], more
    )


def suspect_overlay(joined: Joined, suspect: LabelSuspect, text: str) -> Overlay:
    """The image's labels, with the doubted one picked out beside the box that was predicted."""
    index = suspect.index
    size, truth = _canvas(joined, index), joined.truth[joined.truth.image == index]
    shapes = [
        Shape(_per_cent(box, size), True, False, joined.skus[sku])
        for box, sku in zip(truth.xywh[:_MOST_DRAWN], truth.sku, strict=False)
    ]
    if suspect.kind == "misplaced_label" and suspect.predicted_bbox:
        shapes.append(Shape(_per_cent(suspect.predicted_bbox, size), False, True, suspect.predicted or ""))
    shapes.append(Shape(_per_cent(suspect.bbox, size), suspect.labelled is not None, True, text, 1))
    return Overlay(index, joined.images[index].label, size[0] / size[1], shapes, [text])


def _canvas(joined: Joined, index: int) -> tuple[float, float]:
    """The image's size or, where nothing states it, as far as its boxes reach."""
    image = joined.images[index]
    if image.width and image.height:
        return image.width, image.height
    sources = (joined.truth, *(method.boxes for method in joined.methods))
    xywh = np.concatenate([boxes.xywh[boxes.image == index] for boxes in sources])
    width, height = (xywh[:, :2] + xywh[:, 2:]).max(axis=0, initial=1) * 1.03
    return width, height


def _per_cent(xywh: Sequence[float], size: tuple[float, float]) -> list[float]:
    return [round(100 * float(value) / side, 2) for value, side in zip(xywh, size * 2, strict=True)]
