"""The pictures of a labelled dataset, each with its products."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twicelook.core.errors import InputError
from twicelook.core.privacy import named
from twicelook.datasets.formats.registry import read_dataset
from twicelook.datasets.joining.frames import ADD_PICTURES
from twicelook.datasets.joining.join import join

Corners = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture."""


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    name: str
    products: tuple[tuple[str, Corners], ...]


def read_labelled(path: Path, images: Path | None, warnings: list[str]) -> list[LabelledPicture]:
    joined = join(read_dataset(path := named(path), is_truth=True), {}, images=images)
    truth = joined.truth[~joined.truth.crowd & (joined.truth.box_area > 0)]
    products: list[list[tuple[str, Corners]]] = [[] for _ in joined.images]
    for at, sku, box in zip(truth.image, truth.sku, truth.xywh, strict=True):
        if (image := joined.images[at]).width and image.height:
            left, top, right, bottom = corners = corners_of(box, image.width, image.height)
            if right > left and bottom > top:
                products[at].append((joined.skus[sku], corners))
    pictured = [
        LabelledPicture(image.path, image.label, tuple(own))
        for image, own in zip(joined.images, products, strict=True)
        if image.path
    ]
    if not any(each.products for each in pictured):
        raise InputError(f"{path} has no labelled picture at hand.", ADD_PICTURES)
    if absent := len(joined.images) - len(pictured):
        warnings.append(f"The pictures of {absent:,} images of {path} were not found, and are left out.")
    warnings += joined.notes
    return pictured


def corners_of(box: Iterable[float], across: float, down: float) -> Corners:
    """Of a box in the pixels of a picture of this size."""
    x, y, width, height = box
    return tuple(np.divide([x, y, x + width, y + height], [across, down] * 2).clip(0, 1).tolist())


def spread_out(count: int, most: int) -> list[int]:
    """Up to ``most`` positions, evenly apart: neighbours in a dataset tend to be alike."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()  # type: ignore[no-any-return, unused-ignore]
