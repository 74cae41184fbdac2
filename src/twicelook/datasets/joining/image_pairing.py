"""Which of the truth's images each of a method's images is, and what to do with those that are none."""

from collections import Counter
from dataclasses import replace
from typing import Literal

import numpy as np

from twicelook.core.boxes import Boxes, Integers, best_overlaps
from twicelook.core.errors import Advice, InputError, Message, some
from twicelook.datasets.dataset import Dataset
from twicelook.datasets.formats.coco import RESULT_LIST
from twicelook.datasets.joining.image_finder import ImageFinder

FORMATS_WITH_IDS = (RESULT_LIST, "coco", "csv")
ImageIds = Literal["id", "stem"]
ExtraImages = Literal["refuse", "check", "skip"]
"""For predictions on unlabelled images. ``check`` skips them unless they could be labelled ones, misnamed."""

_SAME_PRODUCT_IOU = 0.5
_LABELS_PROBED = 3000
# Formats with no list of images omit those in which nothing was found, but those are few.
_MOST_ABSENT = 0.2


def image_places(
    dataset: Dataset,
    truth: Dataset,
    finder: ImageFinder,
    notes: list[str],
    image_ids: ImageIds | None,
    extra: ExtraImages,
) -> Integers:
    """Where each of a method's images is among the truth's; -1 for one that the truth lacks."""
    path = f"{dataset.path}"
    places = _by_number(dataset, truth, finder, notes, image_ids)
    if places is None:
        places = _as_places([finder.find(image, path) for image in dataset.images])
    for at, count in Counter(places.tolist()).items():
        if at >= 0 and count > 1:
            rivals = some([dataset.images[row].label for row in np.flatnonzero(places == at).tolist()])
            raise InputError(f"{path}: {rivals} all stand for the truth's image {truth.images[at].label!r}.")
    absent = len(truth.images) - int((places >= 0).sum())
    if (strays := places[dataset.boxes.image] < 0).any():
        doubt = _mismatch(dataset, truth, places, absent) if extra == "check" else ""
        if doubt or extra == "refuse" or absent == len(truth.images):
            row, count = int(strays.argmax()), len(np.unique(dataset.boxes.image[strays]))
            others = f", nor are {count - 1:,} more" if count > 1 else ""
            first = truth.images[0]
            example = first.id if first.id and dataset.images[0].name is None else first.label
            advice = Message(doubt, Advice("If the others are just unlabelled, add {skip_unlabelled}."))
            raise InputError(
                f"{dataset.place(row)}: image {dataset.images[dataset.boxes.image[row]].label!r} is not in "
                f"the truth{others}. The images of {truth.part or truth.path} go by names like {example!r}.",
                advice if doubt and absent < len(truth.images) else "",
            )
        skipped = [dataset.images[row].label for row in np.flatnonzero(places < 0).tolist()]
        notes.append(
            f"{path} covers more images than the truth. Only the truth's {len(truth.images):,} were scored; "
            f"{int(strays.sum()):,} boxes in {len(skipped):,} others were left out: {some(skipped)}."
        )
    if not len(dataset.boxes):
        notes.append(f"{path} holds no predictions, so every product counts as missed.")
    elif absent and (dataset.format == "coco" or strays.any() or absent > len(truth.images) / 2):
        notes.append(
            f"{path} leaves out {absent:,} of {len(truth.images):,} images. Their products count as missed."
        )
    return places


def _as_places(found: list[int | None]) -> Integers:
    return np.array([-1 if at is None else at for at in found], np.int64)


def _are_numbered(dataset: Dataset) -> bool:
    """Whether each image is known by one bare number, and nothing else."""
    return dataset.format in FORMATS_WITH_IDS and all(
        image.label.isdecimal() and None in (image.name, image.id) for image in dataset.images
    )


def _by_number(
    dataset: Dataset, truth: Dataset, finder: ImageFinder, notes: list[str], chosen: ImageIds | None
) -> Integers | None:
    """The places of numbers that are the ids of some images and the file stems of others; else None."""
    if not _are_numbered(dataset):
        return None
    ids, path = {image.id: at for at, image in enumerate(truth.images)}, f"{dataset.path}"
    readings = {"id": _as_places([ids.get(image.label) for image in dataset.images])}
    try:
        readings["stem"] = _as_places([finder.by_name(image.label, path) for image in dataset.images])
    except InputError:
        if chosen == "stem":
            raise
        return readings["id"] if chosen else None
    if chosen:
        return readings[chosen]
    if not ((readings["id"] != readings["stem"]) & (readings["id"] >= 0) & (readings["stem"] >= 0)).any():
        return None
    # COCO joins by id, and a table's image column is a name first.
    usual, other = ("stem", "id") if dataset.images[0].name else ("id", "stem")
    fit = {name: _fit(dataset, truth, places) for name, places in readings.items()}
    whole = [name for name, places in readings.items() if (places >= 0).all()]
    if len(whole) == 1 and fit[whole[0]] == max(fit.values()):
        return readings[whole[0]]
    finding = (
        f"{dataset.path} is ambiguous: its image ids fit both the truth's ids and its file stems. Its boxes "
        f"find {fit['id']:.0%} of the products by id, and {fit['stem']:.0%} by stem."
    )
    if fit[other] > fit[usual]:
        raise InputError(finding, Advice("Add {image_ids} id or {image_ids} stem."))
    notes.append(Message(f"{finding} It was read by {usual}.", Advice("{image_ids} settles it.")))
    return readings[usual]


def _fit(dataset: Dataset, truth: Dataset, places: Integers) -> float:
    """The share of the labels that have a box on them, if the method's images are at ``places``."""
    step = max(1, len(truth.boxes) // _LABELS_PROBED)
    rows = np.flatnonzero(((places >= 0) & (places % step == 0))[dataset.boxes.image])
    boxes = replace(dataset.boxes[rows], image=places[dataset.boxes.image[rows]])
    labels, boxes = _in_like_units(truth, truth.boxes[truth.boxes.image % step == 0], dataset, boxes)
    return float((best_overlaps(labels, boxes) >= _SAME_PRODUCT_IOU).sum() / max(len(labels), 1))


def _in_like_units(truth: Dataset, labels: Boxes, dataset: Dataset, boxes: Boxes) -> tuple[Boxes, Boxes]:
    if not (truth.relative or dataset.relative):
        return labels, boxes
    sizes = np.array([(image.width or 1, image.height or 1) * 2 for image in truth.images], float)
    return (
        replace(labels, xywh=labels.xywh * sizes[labels.image]) if truth.relative else labels,
        replace(boxes, xywh=boxes.xywh * sizes[boxes.image]) if dataset.relative else boxes,
    )


def _mismatch(dataset: Dataset, truth: Dataset, places: Integers, absent: int) -> str:
    """Why the images that the truth lacks may be its own under other names; empty if nothing suggests it."""
    lacking = len(np.setdiff1d(truth.boxes.image, places))
    allowed = 0 if dataset.format == "coco" else _MOST_ABSENT * len(truth.images)
    if lacking > allowed or lacking >= (places < 0).sum():
        return f"And {absent:,} of the truth's images are missing from it, so the names may not agree."
    # Any two numberings overlap, so only the boxes can show that the same number means the same picture.
    if _are_numbered(dataset) and any(image.id for image in truth.images):
        fit = _fit(dataset, truth, places)
        by_chance = max(_fit(dataset, truth, np.roll(places, step)) for step in (1, -1))
        if fit < by_chance or (fit < 0.5 and fit <= 2 * by_chance):
            return f"By these ids its boxes find {fit:.0%} of the products: the ids may differ."
    return ""
