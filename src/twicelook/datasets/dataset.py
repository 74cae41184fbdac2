"""What every reader returns: one source's images, classes and boxes, as that source states them."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from twicelook.core.boxes import Boxes, Flags
from twicelook.core.errors import InputError

MAX_COORDINATE = 1e7
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)(?:\.0*)?")


@dataclass(frozen=True, slots=True)
class Image:
    """A labelled picture. A size of 0 is unknown; ``path`` is set once the picture itself is found."""

    name: str | None = None
    id: str | None = None
    width: float = 0
    height: float = 0
    attributes: Mapping[str, Any] = field(default_factory=dict)
    path: Path | None = None
    public_name: str | None = None
    """Where ``name`` is a full path, which then serves only to find the image."""

    @property
    def label(self) -> str:
        return self.public_name or self.name or str(self.id)


@dataclass(frozen=True, slots=True)
class Category:
    """A class as one source knows it: by number, by name, or by both."""

    id: str | None = None
    name: str | None = None

    @classmethod
    def written(cls, text: str) -> "Category":
        """The class that a cell or column stands for, in formats that take numbers and names alike."""
        number = _WHOLE_NUMBER.fullmatch(text)
        return cls(id=number[1]) if number else cls(name=text)

    @property
    def label(self) -> str:
        return self.name or str(self.id)


@dataclass(frozen=True, eq=False)
class Dataset:
    """``relative`` boxes are shares of the image's size. ``place`` names the file and record of a box."""

    path: Path
    format: str
    files: Sequence[Path]
    images: Sequence[Image]
    categories: Sequence[Category]
    boxes: Boxes
    place: Callable[[int], str]
    relative: bool = False
    notes: Sequence[str] = ()
    part: str | None = None

    def __post_init__(self) -> None:
        xywh, score, area = self.boxes.xywh, self.boxes.score, self.boxes.area
        for faulty, fault in (
            (~np.isfinite(xywh), "the box has a value that is not a number (NaN or infinite)"),
            ((xywh[:, 2] < 0) | (xywh[:, 3] < 0), "the box has a negative width or height"),
            (
                (xywh > MAX_COORDINATE) | (xywh < -MAX_COORDINATE),
                f"the box reaches past {MAX_COORDINATE:,.0f} pixels",
            ),
            (~np.isfinite(score), "the score is missing or not a number (NaN or infinite)"),
            ((area < 0) | np.isinf(area), "the area is negative or infinite"),
        ):
            if faulty.any():
                raise InputError(f"{self.place(int(np.nonzero(faulty)[0][0]))}: {fault}.")
        for image in self.images:
            if not (0 <= image.width <= MAX_COORDINATE and 0 <= image.height <= MAX_COORDINATE):
                raise InputError(
                    f"{self.path}: {image.label} cannot be {image.width} by {image.height} pixels."
                )

    @property
    def scored(self) -> bool:
        return bool((self.boxes.score != 1).any())

    def only(self, kept: Flags) -> "Dataset":
        """With only some of the boxes, each still known by its place in the file."""
        rows = np.flatnonzero(kept)
        return replace(self, boxes=self.boxes[rows], place=lambda row: self.place(int(rows[row])))


class Collector:
    """Gathers a dataset one record at a time."""

    def __init__(self) -> None:
        self.images: list[Image] = []
        self.categories: dict[Category, int] = {}
        self._rows: list[tuple[float, ...]] = []
        self._places: list[str] = []
        self._has_scores = False

    def add_image(self, image: Image) -> int:
        self.images.append(image)
        return len(self.images) - 1

    def add_category(self, category: Category) -> int:
        return self.categories.setdefault(category, len(self.categories))

    def add_box(
        self,
        place: str,
        image: int,
        category: Category,
        xywh: Sequence[float],
        score: float | None = None,
        *,
        crowd: bool = False,
        difficult: bool = False,
    ) -> None:
        if category.name == "":
            raise InputError(f"{place}: the box has no class.")
        self._has_scores |= score is not None
        sku = self.add_category(category)
        self._rows.append((*xywh, image, sku, np.nan if score is None else score, crowd, difficult))
        self._places.append(place)

    def dataset(self, path: Path, format: str, files: Sequence[Path], **details: Any) -> Dataset:
        rows = np.array(self._rows, np.float64).reshape(-1, 9)
        image, sku, score, crowd, difficult = rows[:, 4:].T
        boxes = Boxes.of(
            rows[:, :4],
            image=image,
            sku=sku,
            score=score if self._has_scores else 1.0,
            crowd=crowd,
            difficult=difficult,
        )
        places = self._places.__getitem__
        return Dataset(path, format, files, self.images, list(self.categories), boxes, places, **details)


def around_rotated(
    x: float, y: float, width: float, height: float, degrees: float
) -> tuple[float, float, float, float]:
    """The upright box around one that is turned about its centre. An impossible box stays impossible."""
    if min(width, height) < 0:
        return x, y, width, height
    angle = math.radians(degrees) if math.isfinite(degrees) else math.nan
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    across, down = width * cos + height * sin, width * sin + height * cos
    return x + (width - across) / 2, y + (height - down) / 2, across, down


def is_yes(value: object) -> bool:
    return str(value).strip().casefold() in ("1", "1.0", "true", "yes", "y")
