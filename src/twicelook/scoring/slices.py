"""Dividing the images by their fields, into slices that are scored apart."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from twicelook.core.boxes import Flags, Floats, Integers
from twicelook.core.errors import InputError, some
from twicelook.core.keys import natural_key, value_key
from twicelook.datasets.dataset import Image

_MOST_SLICES = 12
_MOST_SLICES_ASKED = 100
_BOOKKEEPING = {"license", "date_captured", "coco_url", "flickr_url", "filename", "name", "level", "review"}
NO_VALUE = "(none)"


def difficulty_slices(images: Sequence[Image], products: Integers) -> dict[str, Flags]:
    """By the data's own ``level``, else by thirds of the product count."""
    if any(_attribute(image, "level") != NO_VALUE for image in images if "level" in image.attributes):
        slices = _slices(selected_values(images, "level", ""), "level")
        usual = {"easy": 0, "medium": 1, "hard": 2}
        return dict(sorted(slices.items(), key=lambda item: usual.get(item[0].lower(), len(usual))))
    return {f"{name} product{'s' * (name != '1')}": rows for name, rows in _bands(products, 3).items()}


def attribute_slices(images: Sequence[Image], asked: Sequence[str]) -> dict[str, dict[str, Flags]]:
    """The fields asked for, then any other that sorts the images into a few kinds."""
    slices = {field: _slices(selected_values(images, field, "--by"), field) for field in asked}
    for field in _fields(images):
        if field.lower() not in _BOOKKEEPING | {name.lower() for name in asked}:
            values = [_attribute(image, field) for image in images]
            if _has_few_kinds(values, min(_MOST_SLICES, len(images) / 2)):
                slices[field] = _slices(values, field)
    return slices


def _has_few_kinds(values: Sequence[Any], most: float) -> bool:
    """A field such as a serial number shows what it is within its first hundred values."""
    return len(set(spelled_alike(values[:100]))) <= most and 1 < len(set(spelled_alike(values))) <= most


def _fields(images: Sequence[Image]) -> list[str]:
    return sorted({field for image in images for field in image.attributes})


def _attribute(image: Image, field: str) -> Any:
    value = image.attributes.get(field)
    usable = (
        math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int) and value != ""
    )
    return value if usable else NO_VALUE


def selected_values(images: Sequence[Image], field_or_pattern: str, option: str) -> list[Any]:
    """Each image's value of a field; failing that, what a regular expression finds in its file name."""
    fields = _fields(images)
    for field in sorted(fields, key=lambda field: field != field_or_pattern):
        if field.lower() == field_or_pattern.lower():
            return [_attribute(image, field) for image in images]
    if field_or_pattern in ("width", "height"):
        return [float(getattr(image, field_or_pattern)) for image in images]
    refusal = (
        f"{option} {field_or_pattern} is not a field of the images ({some(fields, 8) or 'they have none'})"
    )
    try:
        pattern = re.compile(field_or_pattern)
    except re.error as error:
        raise InputError(f"{refusal}, nor a regular expression: {error}.") from error
    values = []
    for image in images:
        if (found := pattern.search(image.name or image.label)) is None:
            raise InputError(f"{refusal}, and as a regular expression it does not match {image.label!r}.")
        values.append(" ".join(found.groups("")) if pattern.groups else found[0])
    return values


def with_patterns_as_fields(
    images: Sequence[Image], group_by: str | None, by: Sequence[str]
) -> Sequence[Image]:
    """A pattern may match a folder that the public name lacks, so what it finds is kept as a field."""
    if not any(image.public_name for image in images):
        return images
    own = {field.lower() for field in _fields(images)} | {"width", "height"}
    asked = dict.fromkeys(by, "--by") | (
        {} if group_by in (None, "image", "runs") else {str(group_by): "--group-by"}
    )
    found = {
        each: selected_values(images, each, option)
        for each, option in asked.items()
        if each.lower() not in own
    }
    return [
        replace(
            image, attributes={**image.attributes, **{each: values[at] for each, values in found.items()}}
        )
        for at, image in enumerate(images)
    ]


def spelled_alike(values: Sequence[Any]) -> list[str]:
    """Values as text, each in the first spelling that it was met in."""
    first: dict[str, str] = {}
    texts = {value: f"{value:.15g}" if isinstance(value, float) else str(value).strip() for value in values}
    spelling = {value: first.setdefault(value_key(text), text) for value, text in texts.items()}
    return [spelling[value] for value in values]


def _slices(values: Sequence[Any], field: str) -> dict[str, Flags]:
    texts = spelled_alike(values)
    names = sorted(set(texts), key=natural_key)
    column = np.array(texts, object)
    if len(names) > _MOST_SLICES and all(
        re.fullmatch(r"-?\d+(\.\d+)?", name) or name == NO_VALUE for name in names
    ):
        lacking = column == NO_VALUE
        bands = _bands(np.where(lacking, "nan", column).astype(float), 4)
        return bands | ({NO_VALUE: lacking} if lacking.any() else {})
    if len(names) > _MOST_SLICES_ASKED:
        raise InputError(
            f"{field} has {len(names):,} values; a breakdown takes at most {_MOST_SLICES_ASKED}."
        )
    return {name: column == name for name in names}


def _bands(numbers: Floats | Integers, count: int) -> dict[str, Flags]:
    """Ranges with about as many images in each."""
    values, times = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    up_to = np.cumsum(times) / times.sum()
    cuts = values[[np.abs(up_to - step / count).argmin() for step in range(1, count)]]
    band = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers))
    bands = {}
    for rows in (band == number for number in range(count)):
        if rows.any():
            low, high = numbers[rows].min(), numbers[rows].max()
            bands[f"{low:.10g}" if low == high else f"{low:.10g} to {high:.10g}"] = rows
    return bands
