"""Which of the truth's SKUs each of a method's classes is."""

from collections import Counter

import numpy as np

from twicelook.core.boxes import Integers
from twicelook.core.errors import Advice, InputError, some
from twicelook.core.keys import UNKNOWN, natural_key, sku_key
from twicelook.datasets.dataset import Category, Dataset
from twicelook.datasets.formats.coco import RESULT_LIST, shift_hint
from twicelook.datasets.formats.names import has_bare_numbers
from twicelook.datasets.joining.image_pairing import FORMATS_WITH_IDS


class SkuList:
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
