"""Putting the truth and any number of methods' predictions on the same images, SKUs and pixels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twicelook.boxes import Boxes, Flags, Integers
from twicelook.datasets.coco import RESULT_LIST, shift_hint
from twicelook.datasets.dataset import Category, Dataset, Image, some
from twicelook.datasets.frames import Frames, find_pictures, in_upright_pixels, measure_frames, sizes_of
from twicelook.datasets.identity import ImageFinder, natural_key, sku_key
from twicelook.datasets.names import has_bare_numbers, named
from twicelook.datasets.traces import Trace, trace_of
from twicelook.errors import InputError

UNKNOWN = "unknown"
_BY_ID = (RESULT_LIST, "coco", "csv")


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
) -> Joined:
    if truth.format == RESULT_LIST and len(truth.boxes):
        raise InputError(
            f"{truth.path} lists no images, so it cannot be the truth. Is it a list of predictions?"
        )
    if not truth.images:
        raise InputError(f"{truth.path} holds no labelled images.")
    notes = [note for dataset in (truth, *predictions.values()) for note in dataset.notes]
    if names is not None:
        truth, predictions = _with_names(truth, predictions, names, notes)
    truth = _in_scoring_order(truth)
    pictured, skus = find_pictures(truth, images), _SkuList(truth, notes)

    finder = ImageFinder(truth.images)
    places = {name: _image_places(dataset, truth, finder, notes) for name, dataset in predictions.items()}
    sizes = {name: np.zeros((len(pictured), 2)) for name in predictions}
    for name, at in places.items():
        sizes[name][at[at >= 0]] = sizes_of(predictions[name].images)[at >= 0]
    frames = measure_frames(pictured, list(sizes.values()))
    boxes = replace(truth.boxes, sku=skus.of_truth[truth.boxes.sku])
    labels = in_upright_pixels(truth, boxes, frames.stated, frames)

    methods = []
    for name, dataset in predictions.items():
        at = places[name]
        boxes = replace(
            dataset.boxes, image=at[dataset.boxes.image], sku=skus.place(dataset)[dataset.boxes.sku]
        )
        boxes = in_upright_pixels(dataset, boxes, sizes[name], frames)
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
    upright = [
        image
        if (image.width, image.height) == (width, height)
        else replace(image, width=width, height=height)
        for image, (width, height) in zip(pictured, frames.upright.tolist(), strict=True)
    ]
    placed = zip((truth, *predictions.values()), (labels, *(method.boxes for method in methods)), strict=True)
    in_pixels = all(frames.upright[boxes.image].all() for dataset, boxes in placed if dataset.relative)
    return Joined(upright, skus.names, labels, methods, in_pixels, None, [*notes, *frames.notes])


def _with_names(
    truth: Dataset, predictions: Mapping[str, Dataset], names: Path, notes: list[str]
) -> tuple[Dataset, dict[str, Dataset]]:
    """A source's own names come first. A result list follows the truth's ids if the names are for another."""
    bare = [dataset for dataset in (truth, *predictions.values()) if has_bare_numbers(dataset)]
    if any(dataset.format != RESULT_LIST for dataset in bare) and truth.format == "coco":
        bare = [dataset for dataset in bare if dataset.format != RESULT_LIST]
    if not bare:
        notes.append(f"{names} was not needed: every input names its own classes.")
    renamed = {name: named(each, names) if each in bare else each for name, each in predictions.items()}
    return named(truth, names) if truth in bare else truth, renamed


def _in_scoring_order(truth: Dataset) -> Dataset:
    """COCO ranks equal scores by image id, so the images go in that order, or by name if they have none."""
    ids = [image.id or "" for image in truth.images]
    keys: Sequence[int] | Sequence[str] = [image.id or image.label for image in truth.images]
    if all(key.removeprefix("-").isdecimal() for key in ids):
        keys = [int(key) for key in ids]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    boxes = replace(truth.boxes, image=np.argsort(order)[truth.boxes.image])
    return replace(truth, images=[truth.images[at] for at in order], boxes=boxes)


def _image_places(dataset: Dataset, truth: Dataset, finder: ImageFinder, notes: list[str]) -> Integers:
    """Where each of a method's images is among the truth's; -1 for a stranger that has no boxes."""
    path = str(dataset.path)
    found = [finder.find(image, path) for image in dataset.images]
    places = np.array([-1 if at is None else at for at in found], np.int64)
    if (strays := places[dataset.boxes.image] < 0).any():
        row = int(strays.argmax())
        count = len(np.unique(dataset.boxes.image[strays]))
        others = f", nor are {count - 1:,} more" if count > 1 else ""
        first = truth.images[0]
        example = first.id if first.id and dataset.images[0].name is None else first.label
        raise InputError(
            f"{dataset.place(row)}: image {dataset.images[dataset.boxes.image[row]].label!r} is not in the "
            f"truth{others}. The images of {truth.part or truth.path} go by names like {example!r}."
        )
    for at, count in Counter(found).items():
        if at is not None and count > 1:
            rivals = some(
                [image.label for image, place in zip(dataset.images, found, strict=True) if place == at]
            )
            raise InputError(f"{path}: {rivals} all stand for the truth's image {truth.images[at].label!r}.")
    absent = len(truth.images) - int((places >= 0).sum())
    if not len(dataset.boxes):
        notes.append(f"{path} holds no predictions, so every product counts as missed.")
    elif absent and (dataset.format == "coco" or absent > len(truth.images) / 2):
        notes.append(
            f"{path} leaves out {absent:,} of {len(truth.images):,} images. Their products count as missed."
        )
    return places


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
                f"{frames.images[clashes[0]].label}. Add --images with the folder of pictures."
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
        if has_bare_numbers(dataset) and dataset.format not in _BY_ID and self._truth.format == "coco":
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
        def refusal(cause: str) -> InputError:
            return InputError(f"{dataset.place(int((dataset.boxes.sku == sku).argmax()))}: {cause}")

        numbers_are_names = all(name.isdecimal() for name in self.names[: self._labelled])
        name = category.name
        if name is None:
            number = str(category.id)
            by_id = dataset.format == RESULT_LIST or not numbers_are_names
            # A line's class number is a position in a list, which only ids counted from 0 can stand for.
            is_position = dataset.format not in _BY_ID
            if by_id and is_position and set(self._by_id) != set(map(str, range(len(self._by_id) or 1))):
                raise refusal(
                    f"class {number} is a number with no list of names. Add --names with the model's list."
                )
            if by_id and number in self._by_id:
                name = self.names[self._by_id[number]]
            elif (
                number in self._exact or not number.isdecimal() or not by_id or has_bare_numbers(self._truth)
            ):
                name = number
            else:
                hint = shift_hint([str(each.id) for each in dataset.categories], self._by_id)
                raise refusal(
                    f"the truth has no class {number}.{hint} Add --names with the model's list of names."
                )
        key = sku_key(name)
        if key != UNKNOWN and key in self._loose:
            return self._exact.get(name, self._loose[key])
        if key != UNKNOWN and has_bare_numbers(self._truth) and not name.isdecimal():
            raise refusal(
                f"the class is {name!r}, but the truth has only class numbers. Add --names with its list."
            )
        if self._extra.setdefault(key, len(self.names)) == len(self.names):
            self.names.append(UNKNOWN if key == UNKNOWN else name)
        return self._extra[key]
