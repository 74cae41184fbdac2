"""Result lists that count classes from 1, as Ultralytics' predictions.json does, against a list from 0."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from twicelook.core.boxes import Boxes, intersections, over_union
from twicelook.core.keys import sku_key
from twicelook.datasets.dataset import Category, Dataset
from twicelook.datasets.formats.coco import RESULT_LIST
from twicelook.datasets.formats.names import read_names

_SAME_PRODUCT_IOU = 0.5
# Numbers that are valid as they stand are moved only if that names most products right, and either so many
# times more than before, or more by so many standard deviations of a sign test.
_CLEAR_LEAD, _CLEAR_DEVIATIONS = 3, 2


def counts_from_one(
    dataset: Dataset, boxes: Boxes, names: Path | None, truth: Dataset, labels: Boxes, skus: Sequence[str]
) -> bool:
    """``boxes`` are the dataset's, in the frame of ``labels``."""
    if dataset.format != RESULT_LIST or any(category.name for category in dataset.categories):
        return False
    listed = read_names(names) if names else {each.id: each.label for each in truth.categories if each.id}
    ids = [str(category.id) for category in dataset.categories]
    # Ultralytics works from YOLO's lists. A COCO truth's own ids are doubted only where they cannot be meant.
    if truth.format != "yolo" and ("0" not in listed or (not names and all(id in listed for id in ids))):
        return False
    if not ids or not all(id.isdecimal() and int(id) > 0 for id in ids):
        return False
    position = {sku_key(name): at for at, name in enumerate(skus)}
    readings = [
        np.array([position.get(sku_key(listed.get(str(int(id) - step), "")), -1) for id in ids])
        for step in (0, 1)
    ]
    right, found = np.zeros(2), 0.0
    label_area, box_area = labels.box_area, boxes.box_area
    for label, box, shared in intersections(labels, boxes):
        iou = over_union(shared, label_area[label], box_area[box])
        weight = np.abs(boxes.score[box]) * (iou >= _SAME_PRODUCT_IOU)
        right += [weight @ (said[boxes.sku[box]] == labels.sku[label]) for said in readings]
        found += weight.sum()
    as_given, lowered = right
    if max(map(int, ids)) == len(listed) and lowered >= as_given:
        return set(listed) == set(map(str, range(len(listed))))
    beyond_chance = len(ids) > 1 and lowered - as_given > _CLEAR_DEVIATIONS * np.sqrt(lowered + as_given)
    return bool(lowered > found / 2 and (lowered > _CLEAR_LEAD * as_given or beyond_chance))


def counted_from_zero(dataset: Dataset) -> Dataset:
    return replace(dataset, categories=[Category(str(int(str(each.id)) - 1)) for each in dataset.categories])
