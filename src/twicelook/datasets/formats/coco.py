"""COCO JSON: whole files and result lists."""

import codecs
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from twicelook.core.boxes import Boxes, Floats, Integers
from twicelook.core.errors import InputError
from twicelook.core.files import MAX_TEXT_BYTES, read_bytes, read_text
from twicelook.core.sorting import distinct
from twicelook.datasets.dataset import Category, Dataset, Image, around_rotated, is_yes

RESULT_LIST = "coco-results"

_Id = int | float | str
_LARGEST_PLAIN_ID = 2**32
_ID_FIELDS = "image_id", "category_id"
_Records = TypeVar("_Records")
_IMAGE_FIELDS = {"id", "file_name", "width", "height"}
# Records are parsed so many bytes at a time, so that millions of them never exist as Python objects at once.
_BATCH = 2**17
_BETWEEN_RECORDS = re.compile(rb"\}\s*(,)\s*\{")
_CUTS_TRIED = 4
_PACKED_FLOAT = re.compile(rb"\xcb.{8}", re.DOTALL)  # in MessagePack
_LARGE = 10**7  # bytes; past this, a file that is plainly something else is not parsed to say what it is


# Typed records parse several times faster than dictionaries, and skip the polygons unread.
class _Box(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    x: float
    y: float
    width: float
    height: float


class _Attributes(msgspec.Struct, gc=False):
    rotation: Any = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id
    category_id: _Id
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


class _Prediction(_Plain, kw_only=True):
    score: float
    area: None = None
    iscrowd: None = None


class _Label(_Plain, kw_only=True):
    area: float
    iscrowd: float
    score: None = None


class _Category(msgspec.Struct):
    id: _Id
    name: _Id | None = None


class _Image(msgspec.Struct):
    id: _Id
    file_name: _Id | None = None
    width: float | None = None
    height: float | None = None


class _Document(msgspec.Struct, Generic[_Records]):
    annotations: _Records
    images: list[dict[str, Any]] | None = None
    categories: list[_Category] | None = None


_Content = _Document[list[_Annotation] | None] | list[_Annotation]


def read_coco(path: Path) -> Dataset:
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    if len(data) > _LARGE and b'"bbox"' not in data and b'"images"' not in data:
        raise InputError(f"{path} is not a COCO file or result list: it holds no image and no box.")
    try:
        if re.match(rb"\s*\[", data):
            return _dataset(path, [path], None, _columns_in(memoryview(data), _Prediction))
        document = msgspec.json.decode(data, type=_Document[msgspec.Raw], strict=False)
        return _dataset(path, [path], document, _columns_in(memoryview(document.annotations), _Label))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{path} is not valid COCO JSON: {str(error).partition(' - at')[0]}.") from error
        # Python's own json writes NaN, which is not JSON. Only its reader can say which record holds one.
        return _from_objects(path, [path], _loaded(path))


def _batches(text: memoryview, kind: Any) -> Iterator[list[Any]]:
    """A JSON list, piece by piece. A cut within a record or a string leaves a piece that does not parse."""
    records = msgspec.json.Decoder(list[kind] | None, strict=kind is not _Annotation)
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


def _loaded(path: Path) -> object:
    text = read_text(path)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: {error.msg}" if text.strip() else "it is empty"
        raise InputError(f"{path} is not valid JSON ({cause}).") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is nested too deeply, or has too long a number, to be COCO.") from error


def coco_in_memory(name: str, content: object) -> Dataset:
    """A COCO dictionary or result list that a program holds; NumPy and PyTorch values may be in it."""
    try:
        plain = msgspec.to_builtins(content, enc_hook=lambda value: value.tolist())
    except (AttributeError, TypeError) as error:
        raise InputError(f"{name} is not COCO data: {error}.") from error
    return _from_objects(Path(name), [], plain)


def _from_objects(path: Path, files: list[Path], objects: object) -> Dataset:
    if isinstance(content := _typed(path, objects, _Content), list):
        return _dataset(path, files, None, _columns([content]))
    return _dataset(path, files, content, _columns([content.annotations or []]))


def _typed(path: Path, content: object, shape: Any, within: str = "") -> Any:
    try:
        return msgspec.convert(content, shape, strict=False)
    except msgspec.ValidationError as error:
        fault, _, where = str(error).partition(" - at `$")
        record = re.match(r"\.?(\w*?)(?:s|ies)?\[(\d+)\]\.?(\w*)", within + where)
        if record is None:
            raise InputError(f"{path} is not a COCO file or result list: {error}.") from error
        kind = {"": "record", "categor": "category"}.get(record[1], record[1])
        fault = "expected four numbers: left, top, width, height" if record[3] == "bbox" else fault
        field = f" ({record[3]})" if record[3] else ""
        raise InputError(f"{path}, {kind} {int(record[2]) + 1}{field}: {fault}.") from error


@dataclass(frozen=True, eq=False)
class _Columns:
    """Records as arrays, with NaN for an absent number."""

    ids: dict[str, tuple[Iterable[_Id], Integers]]
    """For each of the two fields: its ids in the order that they are met, and each record's among them."""
    xywh: Floats
    score: Floats | None
    area: Floats | float
    crowd: Floats | float
    file_names: Mapping[_Id, str | None]


def _columns_in(text: memoryview, usual: type[_Plain]) -> _Columns:
    """Records that are all of the usual kind are read twice as fast."""
    with suppress(msgspec.DecodeError):
        parts = [_floats(batch) for batch in _batches(text, usual) if batch]
        if parts and (columns := _plain_columns(parts, usual)):
            return columns
    return _columns(_batches(text, _Annotation))


def _plain_columns(parts: Sequence[Floats], kind: type[_Plain]) -> _Columns | None:
    """None if an id is no small whole number."""

    def joined(at: int | slice) -> Floats:
        return np.concatenate([part[:, at] for part in parts])

    ids: dict[str, tuple[Iterable[_Id], Integers]] = {}
    for field, column in zip(_ID_FIELDS, map(joined, (0, 1)), strict=True):
        if ((whole := column.clip(0, _LARGEST_PLAIN_ID).astype(np.int64)) != column).any():
            return None
        firsts, places = distinct(whole)
        ids[field] = whole[np.sort(firsts)].tolist(), np.argsort(np.argsort(firsts))[places]
    if kind is _Prediction:
        return _Columns(ids, joined(slice(2, 6)), joined(6), np.nan, np.nan, {})
    return _Columns(ids, joined(slice(2, 6)), None, joined(6), joined(7), {})


def _columns(batches: Iterable[list[_Annotation]]) -> _Columns:
    images, skus = (defaultdict[_Id, int](count().__next__) for _ in _ID_FIELDS)
    parts, file_names, scored = [], dict[_Id, str | None](), False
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
    return _Columns(ids, xywh, score if scored else None, area, crowd, file_names)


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


def _dataset(path: Path, files: list[Path], listed: _Document[Any] | None, columns: _Columns) -> Dataset:
    """``listed`` is None for a bare list of results."""
    document, kind = listed or _Document(None), "annotation" if listed else "record"

    def place(row: int) -> str:
        return f"{path}, {kind} {row + 1}"

    def positions(field: str, listed: Mapping[str, object]) -> tuple[Integers, list[str]]:
        """Each record's place among the listed ids or, with no list, among the ids in use."""
        met, of_record = columns.ids[field]
        keys = list(map(id_key, met))
        known = {key: at for at, key in enumerate(listed or dict.fromkeys(keys))}
        places = np.array([known.get(key, -1) for key in keys], np.int64)[of_record]
        if places.min(initial=0) < 0:
            row = int(places.argmin())
            raise InputError(f"{place(row)}: {_unlisted(field, keys[of_record[row]], keys, known)}")
        return places, list(known)

    images = _by_id(path, "images", _images(path, document.images or []))
    categories = _by_id(
        path,
        "categories",
        (
            Category(id_key(c.id), None if c.name is None else id_key(c.name))
            for c in document.categories or []
        ),
    )
    image, image_ids = positions("image_id", images)
    sku, category_ids = positions("category_id", categories)
    names = {id_key(raw): name for raw, name in columns.file_names.items()}
    boxes = Boxes.of(
        columns.xywh,
        image=image,
        sku=sku,
        score=1.0 if columns.score is None else columns.score,
        area=columns.area,
        crowd=np.abs(columns.crowd) > 0,
    )
    pictures = [images.get(key) or Image(names.get(key), key) for key in image_ids]
    classes = [categories.get(key) or Category(key) for key in category_ids]
    return Dataset(path, "coco" if images else RESULT_LIST, files, pictures, classes, boxes, place)


def id_key(raw: _Id) -> str:
    """7, 7.0 and "7" are one id."""
    return str(int(raw) if isinstance(raw, float) and raw.is_integer() else raw).strip()


def _unlisted(field: str, key: str, used: Iterable[str], known: Mapping[str, int]) -> str:
    if field == "image_id":
        return f"image_id {key} is not among the file's images."
    return f"category_id {key} is not among the file's categories.{shift_hint(list(used), known)}"


def shift_hint(used: Sequence[str], known: Mapping[str, int]) -> str:
    """A sentence for class numbers that would all be known if they were one higher or lower."""
    for step, direction in ((1, "low"), (-1, "high")):
        if all(key.isdecimal() and str(int(key) + step) in known for key in used):
            return f" The class ids look shifted by one (one too {direction}): 0-based against 1-based?"
    return ""


def _images(path: Path, records: list[dict[str, Any]]) -> Iterable[Image]:
    for raw, image in zip(records, _typed(path, records, list[_Image], "images"), strict=True):
        attributes = {key: value for key, value in raw.items() if key not in _IMAGE_FIELDS}
        for nest in ("attributes", "extra"):
            if isinstance(attributes.get(nest), dict):
                attributes = attributes.pop(nest) | attributes
        if attributes.get("review") is not None:
            attributes["review"] = is_yes(attributes["review"])
        name = None if image.file_name is None else id_key(image.file_name) or None
        yield Image(name, id_key(image.id), image.width or 0, image.height or 0, attributes)


def _by_id(path: Path, kind: str, entries: Iterable[Any]) -> dict[str, Any]:
    """Listing one entry twice is harmless. Two entries with one id leave their boxes without an owner."""
    found: dict[str, Any] = {}
    for entry in entries:
        first = found.setdefault(entry.id, entry)
        if first.name != entry.name:
            raise InputError(f"{path}: the {kind} {first.name!r} and {entry.name!r} share the id {entry.id}.")
    return found
