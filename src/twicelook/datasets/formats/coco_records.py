"""COCO's annotations as arrays, fast enough for millions of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from typing import Any

import msgspec
import numpy as np

from twicelook.core.boxes import Floats, Integers
from twicelook.core.sorting import distinct
from twicelook.datasets.dataset import around_rotated

Id = int | float | str
_LARGEST_PLAIN_ID = 2**32
_ID_FIELDS = "image_id", "category_id"
# Records are parsed so many bytes at a time, so that millions of them never exist as Python objects at once.
_BATCH = 2**17
_BETWEEN_RECORDS = re.compile(rb"\}\s*(,)\s*\{")
_CUTS_TRIED = 4
_PACKED_FLOAT = re.compile(rb"\xcb.{8}", re.DOTALL)  # in MessagePack


# Typed records parse several times faster than dictionaries, and skip the polygons unread.
class _Box(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    x: float
    y: float
    width: float
    height: float


class _Attributes(msgspec.Struct, gc=False):
    rotation: Any = None


class Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: _Box
    file_name: str | None = None
    score: float | None = None
    confidence: float | None = None
    area: float | None = None
    iscrowd: bool | int | None = None
    # CVAT's own field. Other tools keep other things under this name.
    attributes: _Attributes | list[Any] | str | float | bool | None = None


class _Plain(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    """A record as most programs write it: all numbers, and none of the fields that need a closer look."""

    image_id: float
    category_id: float
    bbox: _Box
    file_name: None = None
    confidence: None = None
    attributes: None = None


class Prediction(_Plain, kw_only=True):
    score: float
    area: None = None
    iscrowd: None = None


class Label(_Plain, kw_only=True):
    area: float
    iscrowd: float
    score: None = None


def _batches(text: memoryview, kind: Any) -> Iterator[list[Any]]:
    """A JSON list, piece by piece. A cut within a record or a string leaves a piece that does not parse."""
    records = msgspec.json.Decoder(list[kind] | None, strict=kind is not Annotation)
    start, opening, reach = 0, b"", _BATCH
    while cuts := list(islice(_BETWEEN_RECORDS.finditer(text, start + reach), _CUTS_TRIED)):
        for cut in cuts:
            with suppress(msgspec.DecodeError):
                batch = records.decode(b"".join((opening, text[start : cut.start(1)], b"]")))
                break
        else:
            reach *= 2
            continue
        yield batch or []
        start, opening, reach = cut.end(1), b"[", _BATCH
    yield records.decode(opening + text[start:]) or []


@dataclass(frozen=True, eq=False)
class Columns:
    """Records as arrays, with NaN for an absent number."""

    ids: dict[str, tuple[Iterable[Id], Integers]]
    """For each of the two fields: its ids in the order that they are met, and each record's among them."""
    xywh: Floats
    score: Floats | None
    area: Floats | float
    crowd: Floats | float
    file_names: Mapping[Id, str | None]


def columns_in(text: memoryview, usual: type[_Plain]) -> Columns:
    """Records that are all of the usual kind are read twice as fast."""
    with suppress(msgspec.DecodeError):
        parts = [_floats(batch) for batch in _batches(text, usual) if batch]
        if parts and (columns := _plain_columns(parts, usual)):
            return columns
    return columns_of(_batches(text, Annotation))


def _plain_columns(parts: Sequence[Floats], kind: type[_Plain]) -> Columns | None:
    """None if an id is no small whole number."""

    def joined(at: int | slice) -> Floats:
        return np.concatenate([part[:, at] for part in parts])

    ids: dict[str, tuple[Iterable[Id], Integers]] = {}
    for field, column in zip(_ID_FIELDS, map(joined, (0, 1)), strict=True):
        if ((whole := column.clip(0, _LARGEST_PLAIN_ID).astype(np.int64)) != column).any():
            return None
        firsts, places = distinct(whole)
        ids[field] = whole[np.sort(firsts)].tolist(), np.argsort(np.argsort(firsts))[places]
    if kind is Prediction:
        return Columns(ids, joined(slice(2, 6)), joined(6), np.nan, np.nan, {})
    return Columns(ids, joined(slice(2, 6)), None, joined(6), joined(7), {})


def columns_of(batches: Iterable[list[Annotation]]) -> Columns:
    images, skus = (defaultdict[Id, int](count().__next__) for _ in _ID_FIELDS)
    parts, file_names, scored = [], dict[Id, str | None](), False
    for batch in batches:
        xywh = _floats([each.bbox for each in batch]) if batch else np.zeros((0, 4))
        if any([each.attributes or each.file_name for each in batch]):  # noqa: C419 (a list is faster)
            file_names |= {each.image_id: each.file_name for each in batch if each.file_name}
            for row, each in enumerate(batch):
                if each.attributes and (degrees := _rotation(each.attributes)):
                    x, y, width, height = xywh[row].tolist()
                    xywh[row] = around_rotated(x, y, width, height, degrees)
        scores = [each.confidence if each.score is None else each.score for each in batch]
        scored = scored or scores != [None] * len(batch)
        image = np.fromiter([images[each.image_id] for each in batch], np.int64, len(batch))
        sku = np.fromiter([skus[each.category_id] for each in batch], np.int64, len(batch))
        areas, crowds = [each.area for each in batch], [each.iscrowd for each in batch]
        parts.append((image, sku, xywh, _numbers(scores), _numbers(areas), _numbers(crowds)))
    image, sku, xywh, score, area, crowd = map(np.concatenate, zip(*parts, strict=True))
    ids: dict[str, Any] = {"image_id": (images, image), "category_id": (skus, sku)}
    return Columns(ids, xywh, score if scored else None, area, crowd, file_names)


def _floats(records: Sequence[object]) -> Floats:
    """A row for each record. In MessagePack they all have one layout, so no number is read in Python."""
    packed, first = msgspec.msgpack.encode(records), msgspec.msgpack.encode(records[0])
    stored, native = _layout(_PACKED_FLOAT.sub(b"\xcb" + bytes(8), first))
    rows = np.frombuffer(packed, stored, offset=len(packed) - len(records) * len(first))
    return rows.astype(native).view(np.float64).reshape(len(records), -1)


@cache
def _layout(blank: bytes) -> tuple[np.dtype[Any], np.dtype[Any]]:
    starts = [number.start() + 1 for number in _PACKED_FLOAT.finditer(blank)]
    names, formats = list(map(str, starts)), [">f8"] * len(starts)
    stored = np.dtype({"names": names, "formats": formats, "offsets": starts, "itemsize": len(blank)})
    return stored, np.dtype([(name, np.float64) for name in names])


def _numbers(values: Sequence[float | None]) -> Floats:
    absent = not values or (values[0] is None and values.count(None) == len(values))
    return np.full(len(values), np.nan) if absent else np.fromiter(values, np.float64, len(values))


def _rotation(attributes: object) -> float:
    """CVAT gives a rotated box as it was before turning. A label's own "rotation" may be a word."""
    value = attributes.rotation if isinstance(attributes, _Attributes) else None
    try:
        return float(str(value))
    except ValueError:
        return 0.0


def is_rotated(attributes: Mapping[str, Any]) -> bool:
    return bool(_rotation(_Attributes(attributes.get("rotation"))))
