"""Putting the truth and any number of methods' predictions on the same images, SKUs and pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twicelook.core.boxes import Boxes, Flags, Integers
from twicelook.core.errors import InputError
from twicelook.datasets.dataset import Dataset, Image
from twicelook.datasets.formats.coco import RESULT_LIST
from twicelook.datasets.formats.method_traces import Trace, trace_of
from twicelook.datasets.formats.names import has_bare_numbers, named
from twicelook.datasets.joining.class_numbers import counted_from_zero, counts_from_one
from twicelook.datasets.joining.frames import (
    ADD_PICTURES,
    Frames,
    find_pictures,
    in_upright_pixels,
    measure_frames,
    sizes_of,
)
from twicelook.datasets.joining.image_finder import ImageFinder
from twicelook.datasets.joining.image_pairing import ExtraImages, ImageIds, image_places
from twicelook.datasets.joining.sku_pairing import SkuList
from twicelook.datasets.public_names import with_public_fields, with_public_names

# A few labels stray past the edge in any dataset. More than this share means another picture size.
_MOST_OUTSIDE = 0.25


@dataclass(frozen=True, eq=False)
class Method:
    """One method's boxes, and the images it sent to review if it flags any."""

    name: str
    boxes: Boxes
    review: Flags | None = None
    traces: Sequence[Trace] = ()


@dataclass(frozen=True, eq=False)
class Joined:
    """Everything that scoring needs. Unless ``in_pixels``, some boxes are shares of an unknown size."""

    images: Sequence[Image]
    skus: Sequence[str]
    truth: Boxes
    methods: Sequence[Method]
    in_pixels: bool = True
    prices: Sequence[float | None] | None = None
    notes: Sequence[str] = ()


def join(
    truth: Dataset,
    predictions: Mapping[str, Dataset],
    *,
    names: Path | None = None,
    images: Path | None = None,
    image_ids: ImageIds | None = None,
    extra_images: ExtraImages = "refuse",
) -> Joined:
    if truth.format == RESULT_LIST and len(truth.boxes):
        raise InputError(
            f"{truth.path} lists no images, so it cannot be the truth. Is it a list of predictions?"
        )
    if not truth.images:
        raise InputError(f"{truth.path} holds no labelled images.")
    truth = replace(truth, images=with_public_fields(with_public_names(truth.images)))
    predictions = {
        name: replace(each, images=with_public_names(each.images)) for name, each in predictions.items()
    }
    notes = [note for dataset in (truth, *predictions.values()) for note in dataset.notes]
    unnamed = [] if names is None else _in_need_of(names, truth, predictions, notes)
    if names is not None and truth in unnamed:
        truth = named(truth, names)
    truth = _in_scoring_order(truth)
    pictured, skus = find_pictures(truth, images), SkuList(truth, notes)

    finder = ImageFinder(truth.images)
    places = {
        name: image_places(dataset, truth, finder, notes, image_ids, extra_images)
        for name, dataset in predictions.items()
    }
    sizes = {name: np.zeros((len(pictured), 2)) for name in predictions}
    for name, at in places.items():
        sizes[name][at[at >= 0]] = sizes_of(predictions[name].images)[at >= 0]
    frames = measure_frames(pictured, list(sizes.values()))
    boxes = replace(truth.boxes, sku=skus.of_truth[truth.boxes.sku])
    labels = in_upright_pixels(truth, boxes, frames.stated, frames)

    methods = []
    for name, whole in predictions.items():
        at, own_names = places[name], names if whole in unnamed else None
        labelled = at[whole.boxes.image] >= 0
        dataset = whole if labelled.all() else whole.only(labelled)
        boxes = in_upright_pixels(
            dataset, replace(dataset.boxes, image=at[dataset.boxes.image]), sizes[name], frames
        )
        if counts_from_one(dataset, boxes, own_names, truth, labels, skus.names):
            dataset = counted_from_zero(dataset)
            notes.append(f"{dataset.path} counts classes from 1, as Ultralytics does: its 1 was read as 0.")
        dataset = dataset if own_names is None else named(dataset, own_names)
        boxes = replace(boxes, sku=skus.place(dataset)[boxes.sku])
        _refuse_mixed_units(dataset, boxes, truth, labels, frames)
        _refuse_mixed_units(truth, labels, dataset, boxes, frames)
        traces = [
            trace for row in np.flatnonzero(at >= 0).tolist() if (trace := trace_of(dataset.images[row]))
        ]
        methods.append(Method(name, boxes, _review_flags(dataset, at, len(pictured)), traces))
        if len(boxes) and not dataset.scored:
            swapped = " The truth has scores: were the two given in the wrong order?" if truth.scored else ""
            notes.append(
                f"{dataset.path} has no scores (or all are 1), so AP cannot rank its boxes.{swapped}"
            )
    notes += _labels_outside(truth, labels, frames)
    upright = [
        image
        if (image.width, image.height) == (width, height)
        else replace(image, width=width, height=height)
        for image, (width, height) in zip(pictured, frames.upright.tolist(), strict=True)
    ]
    placed = zip((truth, *predictions.values()), (labels, *(method.boxes for method in methods)), strict=True)
    in_pixels = all(frames.upright[boxes.image].all() for dataset, boxes in placed if dataset.relative)
    return Joined(upright, skus.names, labels, methods, in_pixels, None, [*notes, *frames.notes])


def _in_need_of(
    names: Path, truth: Dataset, predictions: Mapping[str, Dataset], notes: list[str]
) -> list[Dataset]:
    """A source's own names come first. A result list follows the truth's ids if the names are for another."""
    bare = [dataset for dataset in (truth, *predictions.values()) if has_bare_numbers(dataset)]
    if any(dataset.format != RESULT_LIST for dataset in bare) and truth.format == "coco":
        bare = [dataset for dataset in bare if dataset.format != RESULT_LIST]
    if not bare:
        notes.append(f"{names} was not needed: every input names its own classes.")
    return bare


def _labels_outside(truth: Dataset, labels: Boxes, frames: Frames) -> list[str]:
    """No method can find such a label, and the method must not get the blame."""
    size, corner, sides = frames.upright.take(labels.image, axis=0), labels.xywh[:, :2], labels.xywh[:, 2:]
    centre = corner + sides / 2
    beyond = (centre < 0) | (centre > size)
    outside = (size[:, 0] != 0) & (size[:, 1] != 0) & (beyond[:, 0] | beyond[:, 1])
    if not outside.any():
        return []
    row = int(outside.argmax())
    finding = (
        f"{int(outside.sum()):,} of {len(labels):,} labels lie outside their picture, wholly or mostly. "
        f"The first is centred at {centre[row, 0]:g}, {centre[row, 1]:g}, and "
        f"{frames.images[labels.image[row]].label!r} is {size[row, 0]:g}x{size[row, 1]:g}."
    )
    if outside.mean() > _MOST_OUTSIDE and (corner >= size)[outside].any():
        raise InputError(f"{truth.place(row)}: {finding} Were the pictures resized after they were labelled?")
    return [f"{truth.path}: {finding}"]


def _in_scoring_order(truth: Dataset) -> Dataset:
    """COCO ranks equal scores by image id, so the images go in that order, or by name if they have none."""
    ids = [image.id or "" for image in truth.images]
    keys: Sequence[int] | Sequence[str] = [image.id or image.name or "" for image in truth.images]
    if all(key.removeprefix("-").isdecimal() for key in ids):
        keys = [int(key) for key in ids]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    boxes = replace(truth.boxes, image=np.argsort(order)[truth.boxes.image])
    return replace(truth, images=[truth.images[at] for at in order], boxes=boxes)


def _review_flags(dataset: Dataset, places: Integers, count: int) -> Flags | None:
    flags = [image.attributes.get("review") for image in dataset.images]
    if all(flag is None for flag in flags):
        return None
    return np.isin(np.arange(count), places[np.array(flags, bool)])


def _refuse_mixed_units(mine: Dataset, boxes: Boxes, theirs: Dataset, others: Boxes, frames: Frames) -> None:
    """Overlap does not depend on an image's size, so one is needed only where shares meet pixels."""
    if not len(boxes) or not len(others):
        return
    if mine.relative and not theirs.relative:
        unsized = np.flatnonzero(~frames.upright.all(axis=1))
        if len(clashes := np.intersect1d(unsized[np.isin(unsized, boxes.image)], others.image)):
            raise InputError(
                f"{mine.path} has normalised boxes, and nothing gives the size of "
                f"{frames.images[clashes[0]].label}.",
                ADD_PICTURES,
            )
    elif not mine.relative and 0 < boxes.xywh.max() <= 1.5 and np.median(others.xywh[:, 2:]) > 4:
        raise InputError(
            f"{mine.path}: every box lies between 0 and 1, so they look normalised where pixels belong. "
            "Multiply them by the image's width and height."
        )
