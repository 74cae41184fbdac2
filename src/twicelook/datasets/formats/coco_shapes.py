"""Moving a COCO annotation: its polygons, run-length mask and keypoints move and stretch with its box."""

from collections.abc import Sequence
from typing import Any

import motrics
import numpy as np

from twicelook.datasets.formats.coco_records import is_rotated
from twicelook.media.opening import MAX_PIXELS


def with_box(annotation: dict[str, Any], old: Sequence[float], new: Sequence[float]) -> dict[str, Any]:
    """The annotation with another upright box."""

    def moved(x: float, y: float) -> list[float]:
        axes = zip((x, y), old[:2], old[2:], new[:2], new[2:], strict=True)
        return [round(to + (at - start) * side / length, 4) for at, start, length, to, side in axes]

    changes: dict[str, Any] = {"bbox": list(new)}
    if isinstance(shape := annotation.get("segmentation"), dict):
        changes["segmentation"] = _moved_mask(shape, old, new)
    elif isinstance(shape, list):
        changes["segmentation"] = [
            [value for point in zip(polygon[::2], polygon[1::2], strict=False) for value in moved(*point)]
            for polygon in shape
            if _are_numbers(polygon)
        ]
    if _are_numbers(points := annotation.get("keypoints", "")):
        changes["keypoints"] = [
            value
            for x, y, seen in zip(points[::3], points[1::3], points[2::3], strict=False)
            for value in ([*moved(x, y), seen] if seen else [x, y, seen])
        ]
    if isinstance(attributes := annotation.get("attributes"), dict) and is_rotated(attributes):
        changes["attributes"] = attributes | {"rotation": 0}
    return annotation | changes


def _moved_mask(coded: dict[str, Any], old: Sequence[float], new: Sequence[float]) -> dict[str, Any]:
    """Coded as it came, as text or as a list. One that cannot be decoded stays as it is."""
    try:
        (height, width), counts = coded["size"], coded["counts"]
        runs = motrics.Mask.from_coco((height, width), counts).counts if isinstance(counts, str) else counts
        if not sum(runs) == height * width <= MAX_PIXELS:
            return coded
        # Runs go down the columns. A blank border stands for all that lies outside the picture.
        columns = np.pad(np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height), 1)
    except (KeyError, TypeError, ValueError, OverflowError):
        return coded
    sources = (
        np.floor(start + (np.arange(size) + 0.5 - to) * length / side).clip(-1, size).astype(int) + 1
        for size, start, length, to, side in zip(
            (width, height), old[:2], old[2:], new[:2], new[2:], strict=True
        )
    )
    mask = motrics.mask_encode(np.ascontiguousarray(columns[np.ix_(*sources)].T, np.uint8))
    return coded | {"counts": mask.to_coco() if isinstance(counts, str) else mask.counts}


def _are_numbers(values: object) -> bool:
    return isinstance(values, list) and all(isinstance(value, int | float) for value in values)
