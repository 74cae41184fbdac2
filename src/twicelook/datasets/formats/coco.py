"""COCO JSON: whole files and result lists."""

import codecs
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from twicelook.core.boxes import Boxes, Integers
from twicelook.core.errors import InputError
from twicelook.core.files import MAX_TEXT_BYTES, read_bytes, read_text
from twicelook.datasets.dataset import Category, Dataset, Image, is_yes
from twicelook.datasets.formats.coco_records import (
    Annotation,
    Columns,
    Id,
    Label,
    Prediction,
    columns_in,
    columns_of,
)

RESULT_LIST = "coco-results"

_Records = TypeVar("_Records")
_IMAGE_FIELDS = {"id", "file_name", "width", "height"}
_LARGE = 10**7  # bytes; past this, a file that is plainly something else is not parsed to say what it is


class _Category(msgspec.Struct):
    id: Id
    name: Id | None = None


class _Image(msgspec.Struct):
    id: Id
    file_name: Id | None = None
    width: float | None = None
    height: float | None = None


class _Document(msgspec.Struct, Generic[_Records]):
    annotations: _Records
    images: list[dict[str, Any]] | None = None
    categories: list[_Category] | None = None


_Content = _Document[list[Annotation] | None] | list[Annotation]


def read_coco(path: Path) -> Dataset:
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    if len(data) > _LARGE and b'"bbox"' not in data and b'"images"' not in data:
        raise InputError(f"{path} is not a COCO file or result list: it holds no image and no box.")
    try:
        if re.match(rb"\s*\[", data):
            return _dataset(path, [path], None, columns_in(memoryview(data), Prediction))
        document = msgspec.json.decode(data, type=_Document[msgspec.Raw], strict=False)
        return _dataset(path, [path], document, columns_in(memoryview(document.annotations), Label))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{path} is not valid COCO JSON: {str(error).partition(' - at')[0]}.") from error
        # Python's own json writes NaN, which is not JSON. Only its reader can say which record holds one.
        return _from_objects(path, [path], _loaded(path))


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
        return _dataset(path, files, None, columns_of([content]))
    return _dataset(path, files, content, columns_of([content.annotations or []]))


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


def _dataset(path: Path, files: list[Path], listed: _Document[Any] | None, columns: Columns) -> Dataset:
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


def id_key(raw: Id) -> str:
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
