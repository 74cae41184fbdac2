"""A dataset as COCO, under the ids that it came with. A COCO file comes back changed only by the edits."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

from sqlalchemy import Connection

from twicelook.checkout.records import Detections
from twicelook.core.errors import InputError
from twicelook.core.keys import sku_key
from twicelook.datasets.dataset import Dataset
from twicelook.datasets.formats.coco import coco_in_memory, id_key
from twicelook.datasets.formats.coco_shapes import with_box
from twicelook.datasets.joining.frames import before_rotation
from twicelook.media import read_header
from twicelook.workspace.checkout.labels import corrected_images, images_at, is_labelled, saved_labels
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Item, Label
from twicelook.workspace.store.runs import get_run, get_summary

Record = dict[str, Any]


class CocoExport:
    """One version of a dataset. Whatever a correction added has the same id in every later version."""

    def __init__(
        self, workspace: Workspace, db: Connection, dataset: str, version: int | None = None
    ) -> None:
        self.run, self.summary = get_run(db, dataset, "dataset"), get_summary(db, dataset)
        self.version = version or self.run.version
        if self.version > self.run.version:
            raise InputError(f"{self.run.name} has versions 1 to {self.run.version}.")
        self._db, self._blobs = db, workspace.blobs(dataset)
        self.images = images_at(db, dataset, self.version)
        self.labelled = [image for image in self.images if is_labelled(image, self.summary)]
        self._labels = [label for image in self.images for label in image.content.labels]
        self._saved = saved_labels(db, dataset)
        own = self.summary.files.get(self.name)
        self._source: Record = json.loads(self._blobs.get(own)) if own else {}

    @property
    def name(self) -> str:
        """What the user calls the labels."""
        return self.summary.source.name if self.summary.source else self.run.name

    def whole(self) -> Record:
        document = self._edited_source() if self._source else self.boxes_of(self.labelled)
        stated = self.run.settings
        if stated.credit or not self._source:
            info = {"description": self.run.name, "version": self.version, "contributor": stated.credit}
            document.setdefault("info", info)
        if stated.licence or not self._source:
            document.setdefault("licenses", [{"id": 1, "name": stated.licence}])
        return document

    def corrections(self) -> Record:
        """The part of ``whole`` that is about the corrected images."""
        whole = self.whole()
        kept = {id_key(self.image_ids[id]) for id in corrected_images(self._db, self.run.id, self.version)}
        return whole | {
            "images": [each for each in whole["images"] if id_key(each["id"]) in kept],
            "annotations": [each for each in whole["annotations"] or [] if id_key(each["image_id"]) in kept],
        }

    def boxes_of(self, images: Sequence[Item]) -> Record:
        """Only what scoring reads, in the upright pixels of the pictures."""
        unnumbered = _ids_after(label.number for label in self._labels)
        return {
            "images": [
                image.content.attributes
                | {"id": self.image_ids[image.id], "file_name": image.name}
                | {"width": image.content.width, "height": image.content.height}
                for image in images
            ],
            "categories": self.categories,
            "annotations": [
                self._annotation(label.number or next(unnumbered), image, label)
                for image in images
                for label in image.content.labels
            ],
        }

    def as_sent(self) -> Dataset:
        """Every image as ``eval`` finds it in the user's files: in the labels' frame, and with its picture.

        Predictions that are joined to this are read exactly as ``eval`` reads them.
        """
        document = self.boxes_of(self.images)
        labels = ((image, label) for image in self.images for label in image.content.labels)
        for record, (image, label) in zip(document["annotations"], labels, strict=True):
            record["bbox"] = self._box(image, label)
        truth = coco_in_memory(self.name, document)
        images = [
            replace(
                replace(listed, width=listed.height, height=listed.width)
                if image.content.sideways
                else listed,
                path=self._blobs.path(image.content.pictures["original"]),
            )
            for listed, image in zip(truth.images, self.images, strict=True)
        ]
        sent = self.summary.source
        return replace(truth, images=images, format=(sent and sent.format) or truth.format)

    def with_own_ids(self, document: Record, images: Sequence[int | None]) -> Record:
        """Another COCO document, whose images are these items, numbered as the dataset is."""
        spare = _ids_after(each["id"] for each in self.categories)
        own = {each["id"]: self.category_id(each["name"]) for each in document["categories"]}
        skus = {id: next(spare) if known is None else known for id, known in own.items()}
        ids = {
            each["id"]: self.image_ids[id or 0] for each, id in zip(document["images"], images, strict=True)
        }
        return document | {
            "images": [each | {"id": ids[each["id"]]} for each in document["images"]],
            "categories": [each | {"id": skus[each["id"]]} for each in document["categories"]],
            "annotations": [
                each | {"image_id": ids[each["image_id"]], "category_id": skus[each["category_id"]]}
                for each in document["annotations"]
            ],
        }

    @cached_property
    def image_ids(self) -> dict[int, Any]:
        """By item. Images that came with no id count from 1."""
        own = {id_key(each["id"]): each["id"] for each in self._source.get("images", [])}
        keys = {image.id: image.content.image_id or str(at) for at, image in enumerate(self.images, 1)}
        return {id: own.get(key, _as_id(key)) for id, key in keys.items()}

    @cached_property
    def categories(self) -> list[Record]:
        listed = {id_key(each["id"]): each for each in self._listed_categories()}
        own = [  # a class that the file only numbers may have been named by a list
            each if each.get("name") else each | listed.get(id_key(each["id"]), {}) | {"id": each["id"]}
            for each in self._source.get("categories") or listed.values()
        ]
        known = {sku_key(_name(each)) for each in own}
        in_use = {sku_key(label.sku): label.sku for label in self._labels}
        # A SKU that no image has any more keeps its id to itself.
        added = dict.fromkeys(key for key in (*(sku_key(each.sku) for each in self._saved), *in_use))
        ids = zip(
            (key for key in added if key not in known), _ids_after(each["id"] for each in own), strict=False
        )
        return [*own, *({"id": id, "name": in_use[key]} for key, id in ids if key in in_use)]

    def category_id(self, sku: str) -> Any:
        """None if the dataset has no such SKU."""
        return self._category_ids.get(sku, self._category_ids.get(sku_key(sku)))

    @cached_property
    def _category_ids(self) -> dict[str, Any]:
        exact = {_name(each): each["id"] for each in self.categories}
        return {sku_key(name): id for name, id in exact.items()} | exact

    def _listed_categories(self) -> list[Record]:
        keys = self.summary.category_ids
        spare = _ids_after(map(_as_id, filter(None, keys)))
        return [
            {"id": _as_id(key) if key else next(spare), "name": sku}
            for sku, key in zip(self.summary.skus, keys, strict=True)
        ]

    def _annotation(self, id: Any, image: Item, label: Label) -> Record:
        return {
            "id": id,
            "image_id": self.image_ids[image.id],
            "category_id": self.category_id(label.sku),
            "bbox": label.bbox,
            "area": label.bbox[2] * label.bbox[3] if label.area is None else label.area,
            "iscrowd": int(label.crowd),
        }

    def _edited_source(self) -> Record:
        """A label's number is its record's place in the file, and higher if a correction added it."""
        records: dict[int | None, Record] = dict(enumerate(self._source["annotations"] or [], 1))
        first_id, added = next(_ids_after(each.get("id") for each in records.values())), []
        blank: Record = {"segmentation": []} if "segmentation" in records.get(1, {}) else {}
        for image, first in zip(self.images, images_at(self._db, self.run.id, 1), strict=True):
            was = {label.number: label for label in first.content.labels}
            for label in image.content.labels:
                if (old := was.pop(label.number, None)) is None:
                    id = type(first_id)(int(first_id) + (label.number or 0) - self.summary.boxes - 1)
                    added.append(
                        self._annotation(id, image, label) | blank | {"bbox": self._box(image, label)}
                    )
                elif old != label:
                    records[label.number] = self._edited(records[label.number], image, old, label)
            for deleted in was:
                del records[deleted]
        document = dict(self._source)
        if added or self._source["annotations"]:
            document["annotations"] = [*records.values(), *added]
        if len(self.categories) > len(self._source.get("categories") or self.summary.skus):
            document["categories"] = self.categories
        return document

    def _edited(self, record: Record, image: Item, was: Label, now: Label) -> Record:
        if now.bbox != was.bbox:
            record = with_box(record, self._box(image, was), self._box(image, now))
        changes = {
            "category_id": now.sku != was.sku,
            "iscrowd": now.crowd != was.crowd,
            "area": now.area != was.area,
        }
        fresh = self._annotation(None, image, now)
        return record | {field: fresh[field] for field, changed in changes.items() if changed}

    def _box(self, image: Item, label: Label) -> Sequence[float]:
        """In the file's own frame, which may be that of the picture before its EXIF rotation."""
        content = image.content
        if not content.sideways:
            return label.bbox
        orientation = read_header(self._blobs.on_disk(content.pictures["original"])).orientation
        return before_rotation(label.bbox, content.width, content.height, orientation)


def predictions_coco(workspace: Workspace, db: Connection, id: str) -> dict[str, Any]:
    """Under the ids of the dataset's own export."""
    run = get_run(db, id, "predictions")
    answers = [item for item in all_items(db, id) if item.content.counts]
    counts = [item.content.counts[0] for item in answers]
    document = Detections(method=run.name, catalog_revision=None, skus=[], images=counts).coco()
    return CocoExport(workspace, db, run.dataset or "").with_own_ids(
        document, [item.source for item in answers]
    )


def _name(category: Record) -> str:
    return id_key(category["id"] if category.get("name") in (None, "") else category["name"])


def _as_id(key: str) -> int | str:
    return int(key) if key.isdecimal() and str(int(key)) == key else key


def _ids_after(taken: Iterable[Any]) -> Iterator[Any]:
    """Numbers above all of these, as text if these are."""
    ids = [id for id in taken if id is not None]
    numbers = count(1 + max((int(key) for key in map(id_key, ids) if key.isdecimal()), default=0))
    return map(str, numbers) if ids and all(isinstance(id, str) for id in ids) else numbers
