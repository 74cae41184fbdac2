"""The groups of images that are resampled together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from twicelook.core.boxes import Boxes, Floats, Integers, best_overlaps
from twicelook.core.keys import natural_key
from twicelook.datasets.dataset import Image
from twicelook.scoring.slices import (
    NO_VALUE,
    selected_values,
    spelled_alike,
)

# With fewer, the draws repeat so often that their spread says little.
MIN_GROUPS = 8
_SHORTEST_RUN = 3
_IMAGES_PROBED = 300


@dataclass(frozen=True, eq=False)
class Groups:
    unit: Literal["images", "groups", "runs"]
    of_image: Integers
    count: int
    description: str


def resampling_groups(images: Sequence[Image], truth: Boxes, group_by: str | None) -> Groups:
    count = len(images)
    if group_by not in (None, "image", "runs"):
        values = spelled_alike(selected_values(images, str(group_by), "--group-by"))
        # An image without the field shares nothing with the others that lack it.
        keys = [f"\0{at}" if value == NO_VALUE else value for at, value in enumerate(values)]
        names, of_image = np.unique(np.array(keys, object), return_inverse=True)
        if len(names) > 1:
            return Groups("groups", of_image, len(names), f"{len(names):,} groups by {group_by}")
    elif group_by == "image" or (group_by is None and not _neighbours_are_alike(images, truth)):
        return Groups("images", np.arange(count), count, f"{count:,} images, taken as independent")
    # Runs as long as they are many, the usual choice for batch means; longer ones would be too few.
    runs = max(1, min(max(MIN_GROUPS, math.isqrt(count)), count // _SHORTEST_RUN))
    of_image = np.argsort(_in_name_order(images)) * runs // count
    why = ", because neighbouring images are alike" if group_by is None else ""
    return Groups(
        "runs", of_image, runs, f"{runs:,} runs of about {round(count / runs)} consecutive frames{why}"
    )


def _in_name_order(images: Sequence[Image]) -> Integers:
    return np.array(sorted(range(len(images)), key=lambda at: natural_key(images[at].label)), np.int64)


def _neighbours_are_alike(images: Sequence[Image], truth: Boxes) -> bool:
    """Whether the next image by name repeats an image's SKUs, or their places, more than far ones do."""
    if len(images) < 2 * _SHORTEST_RUN:
        return False
    order = _in_name_order(images)
    probed = np.unique(np.linspace(0, len(order) - 2, _IMAGES_PROBED).astype(np.int64))

    def at(places: Integers) -> Boxes:
        number = np.full(len(order), -1)
        number[order[places % len(order)]] = np.arange(len(places))
        boxes = truth[number[truth.image] >= 0]
        return Boxes.of(boxes.xywh, image=number[boxes.image], sku=boxes.sku)

    here, width = at(probed), truth.sku.max(initial=0) + 1
    sizes = np.maximum(np.bincount(here.image, minlength=len(probed)), 1)

    def likeness(step: int) -> Floats:
        there = at(probed + step)
        same_sku = np.isin(here.image * width + here.sku, there.image * width + there.sku)
        return np.array(
            [
                np.bincount(here.image, each, len(probed)) / sizes
                for each in (same_sku, best_overlaps(here, there))
            ]
        )

    excess = likeness(1) - (likeness(len(order) // 2) + likeness(len(order) // 3)) / 2
    mean, error = excess.mean(axis=1), excess.std(axis=1, ddof=1) / math.sqrt(len(probed))
    return bool(((mean > 0.1) & (mean > 3.5 * error)).any())
