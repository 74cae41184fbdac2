"""Writing labels or predictions as COCO or YOLO."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import yaml

from twicelook.core.boxes import Boxes
from twicelook.core.errors import InputError, some
from twicelook.datasets.converting.output import write_file, write_folder
from twicelook.datasets.dataset import Image
from twicelook.datasets.formats.folders import without_suffix
from twicelook.datasets.joining.frames import sizes_of


def write_coco(path: Path, images: Sequence[Image], skus: Sequence[str], boxes: Boxes) -> list[str]:
    """One self-contained file. Ids start at 1, because pycocotools scores annotation 0 as a miss."""
    scored = bool((boxes.score != 1).any())
    columns = (
        boxes.image + 1,
        boxes.sku + 1,
        boxes.xywh,
        boxes.object_area,
        boxes.crowd.astype(int),
        boxes.score,
    )
    keys = ("image_id", "category_id", "bbox", "area", "iscrowd", "score")[: 6 if scored else 5]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    document = {
        "info": {"description": "Written by Twicelook"},
        "images": [
            {**image.attributes, "id": number, "file_name": image.label}
            | ({"width": round(image.width), "height": round(image.height)} if image.width else {})
            for number, image in enumerate(images, 1)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(skus, 1)],
        "annotations": [
            {"id": number, **dict(zip(keys, row, strict=False))} for number, row in enumerate(rows, 1)
        ],
    }
    write_file(path, json.dumps(document).encode())
    return []


def write_yolo(folder: Path, images: Sequence[Image], skus: Sequence[str], boxes: Boxes) -> list[str]:
    """``data.yaml`` and a file in ``labels`` for every image. Returns what the format could not hold."""
    sizes = sizes_of(images)
    crowds, scored = int(boxes.crowd.sum()), bool((boxes.score != 1).any())
    boxes = boxes[~boxes.crowd]
    shares = boxes.xywh / np.tile(sizes[boxes.image], 2)
    shares[:, :2] += shares[:, 2:] / 2
    lines: list[list[str]] = [[] for _ in images]
    for image, sku, box, score in zip(
        boxes.image, boxes.sku, shares.tolist(), boxes.score.tolist(), strict=True
    ):
        values = [f"{value:.10f}".rstrip("0").rstrip(".") for value in box] + [repr(score)] * scored
        lines[image].append(f"{sku} {' '.join(values)}\n")
    files = {
        f"labels/{name}.txt": "".join(text).encode()
        for name, text in zip(_label_names(images), lines, strict=True)
    }
    settings = {"train": "images", "val": "images", "names": dict(enumerate(skus))}
    write_folder(
        folder, files | {"data.yaml": yaml.safe_dump(settings, allow_unicode=True, sort_keys=False).encode()}
    )
    return [f"YOLO has no crowd regions: {crowds:,} were left out."] if crowds else []


def _label_names(images: Sequence[Image]) -> list[str]:
    """Bare names if they are distinct, else with their folders, but never leading out of ours."""
    paths = [
        [
            step.replace(":", "_")
            for step in without_suffix(image.label).replace("\\", "/").split("/")
            if step.strip(".")
        ]
        for image in images
    ]
    for names in (["/".join(steps[-1:]) for steps in paths], ["/".join(steps) for steps in paths]):
        clashes = [
            name for name, count in Counter(map(str.casefold, names)).items() if count > 1 or "\0" in name
        ]
        if not clashes and all(names):
            return names
    raise InputError(f"Images cannot each have a label file of their own: {some(clashes or [''])}.")


WRITERS: dict[str, Callable[[Path, Sequence[Image], Sequence[str], Boxes], list[str]]] = {
    "coco": write_coco,
    "yolo": write_yolo,
}
