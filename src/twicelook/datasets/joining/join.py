"""Putting the truth and any number of methods' predictions on the same images, SKUs and pixels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twicelook.core.boxes import Boxes, Flags, Integers
from twicelook.core.errors import Advice, InputError, some
from twicelook.core.keys import natural_key, sku_key
from twicelook.datasets.dataset import Category, Dataset, Image
from twicelook.datasets.formats.coco import RESULT_LIST, shift_hint
from twicelook.datasets.formats.method_traces import Trace, trace_of
from twicelook.datasets.formats.names import has_bare_numbers, named, read_names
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
from twicelook.datasets.joining.image_pairing import FORMATS_WITH_IDS, ExtraImages, ImageIds, image_places
from twicelook.datasets.public_names import with_public_fields, with_public_names

UNKNOWN = "unknown"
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
    pictured, skus = find_pictures(truth, images), _SkuList(truth, notes)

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
        if _counts_from_one(dataset, boxes, own_names, truth, labels, skus.names):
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


def _counts_from_one(
    dataset: Dataset, boxes: Boxes, names: Path | None, truth: Dataset, labels: Boxes, skus: Sequence[str]
) -> bool:
    if dataset.format != RESULT_LIST or any(category.name for category in dataset.categories):
        return False
    listed = read_names(names) if names else {each.id: each.label for each in truth.categories if each.id}
    # Ultralytics works from YOLO's lists. A COCO truth's own ids are doubted only where they cannot be meant.
    if truth.format != "yolo" and not names and all(each.id in listed for each in dataset.categories):
        return False
    return ("0" in listed or truth.format == "yolo") and counts_from_one(dataset, boxes, listed, labels, skus)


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


class _SkuList:
    """The truth's SKUs in the order of their ids, then those that only a method knows."""

    def __init__(self, truth: Dataset, notes: list[str]) -> None:
        self._truth, self._notes = truth, notes
        self.names: list[str] = []
        self._exact: dict[str, int] = {}
        for category in sorted(truth.categories, key=lambda each: natural_key(each.id or each.label)):
            if self._exact.setdefault(category.label, len(self.names)) == len(self.names):
                self.names.append(category.label)
        self.of_truth = np.array([self._exact[category.label] for category in truth.categories], np.int64)
        self._by_id = {each.id: self._exact[each.label] for each in truth.categories if each.id is not None}
        self._loose = {sku_key(name): at for name, at in reversed(self._exact.items())}
        self._labelled = len(self.names)
        self._extra: dict[str, int] = {}

        used = Counter(sku_key(truth.categories[sku].label) for sku in np.unique(truth.boxes.sku))
        if twice := [key for key, count in used.items() if count > 1]:
            notes.append(
                f"{truth.path} has more than one class named {some(twice)}. Identical names are scored "
                "as one SKU; names that differ in letter case or spacing are kept apart."
            )

    def place(self, dataset: Dataset) -> Integers:
        """The position in ``names`` of each of a method's classes."""
        used = np.bincount(dataset.boxes.sku, minlength=len(dataset.categories)) > 0
        places = [
            self._place(each, sku, dataset) if used[sku] else 0 for sku, each in enumerate(dataset.categories)
        ]
        strangers = [self.names[at] for at in places if at >= self._labelled and self.names[at] != UNKNOWN]
        if (
            has_bare_numbers(dataset)
            and dataset.format not in FORMATS_WITH_IDS
            and self._truth.format == "coco"
        ):
            self._notes.append(
                f"{dataset.path} has no class names, so its numbers were read as the truth's ids."
            )
        if strangers:
            self._notes.append(
                f"{dataset.path} predicts classes that the truth lacks: {some(strangers)}. They count as "
                f"wrongly named. The truth has {some(self.names[: self._labelled]) or 'none'}."
            )
        return np.array(places, np.int64)

    def _place(self, category: Category, sku: int, dataset: Dataset) -> int:
        def refusal(cause: str, advice: str = "Add {names} with the model's list.") -> InputError:
            place = dataset.place(int((dataset.boxes.sku == sku).argmax()))
            return InputError(f"{place}: {cause}", Advice(advice))

        numbers_are_names = all(name.isdecimal() for name in self.names[: self._labelled])
        name = category.name
        if name is None:
            number = str(category.id)
            by_id = dataset.format == RESULT_LIST or not numbers_are_names
            # A line's class number is a position in a list, which only ids counted from 0 can stand for.
            is_position = dataset.format not in FORMATS_WITH_IDS
            if by_id and is_position and set(self._by_id) != set(map(str, range(len(self._by_id) or 1))):
                raise refusal(f"class {number} is a number with no list of names.")
            if by_id and number in self._by_id:
                name = self.names[self._by_id[number]]
            elif (
                number in self._exact or not number.isdecimal() or not by_id or has_bare_numbers(self._truth)
            ):
                name = number
            else:
                hint = shift_hint([str(each.id) for each in dataset.categories], self._by_id)
                raise refusal(f"the truth has no class {number}.{hint}")
        key = sku_key(name)
        if key != UNKNOWN and key in self._loose:
            return self._exact.get(name, self._loose[key])
        if key != UNKNOWN and has_bare_numbers(self._truth) and not name.isdecimal():
            raise refusal(
                f"the class is {name!r}, but the truth has only class numbers.", "Add {names} with its list."
            )
        if self._extra.setdefault(key, len(self.names)) == len(self.names):
            self.names.append(UNKNOWN if key == UNKNOWN else name)
        return self._extra[key]
