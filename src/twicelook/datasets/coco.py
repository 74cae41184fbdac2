"""COCO JSON: whole files and result lists."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from twicelook.boxes import Boxes, Floats, Integers
from twicelook.datasets.dataset import Category, Dataset, Image, is_yes
from twicelook.errors import InputError
from twicelook.tables import read_text

RESULT_LIST = "coco-results"

_Id = int | float | str
_IMAGE_FIELDS = {"id", "file_name", "width", "height"}


# Typed records parse several times faster than dictionaries, and skip the polygons unread.
class _Box(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    x: float
    y: float
    width: float
    height: float


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id
    category_id: _Id
    bbox: _Box
    score: float | None = None
    confidence: float | None = None
    area: float | None = None
    iscrowd: bool | int | None = None
    file_name: str | None = None


class _Category(msgspec.Struct):
    id: _Id
    name: _Id | None = None


class _Image(msgspec.Struct):
    id: _Id
    file_name: _Id | None = None
    width: float | None = None
    height: float | None = None


class _Document(msgspec.Struct):
    annotations: list[_Annotation] | None
    images: list[dict[str, Any]] | None = None
    categories: list[_Category] | None = None


_Content = _Document | list[_Annotation]


def read_coco(path: Path) -> Dataset:
    text = read_text(path)
    try:
        content = msgspec.json.decode(text, type=_Content, strict=False)
    except (msgspec.DecodeError, RecursionError):
        # Python's own json writes NaN, which is not JSON. Only its reader can say which record holds one.
        try:
            content = _typed(path, json.loads(text), _Content)
        except json.JSONDecodeError as error:
            cause = (
                f"line {error.lineno}, column {error.colno}: {error.msg}" if text.strip() else "it is empty"
            )
            raise InputError(f"{path} is not valid JSON ({cause}).") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{path} is nested too deeply, or has too long a number, to be COCO.") from error
    return _dataset(path, [path], content)


def coco_in_memory(name: str, content: object) -> Dataset:
    """A COCO dictionary or result list that a program holds; NumPy and PyTorch values may be in it."""
    try:
        plain = msgspec.to_builtins(content, enc_hook=lambda value: value.tolist())
    except (AttributeError, TypeError) as error:
        raise InputError(f"{name} is not COCO data: {error}.") from error
    return _dataset(Path(name), [], _typed(Path(name), plain, _Content))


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


def _dataset(path: Path, files: list[Path], content: _Content) -> Dataset:
    document = content if isinstance(content, _Document) else _Document(content)
    records = document.annotations or []
    kind = "annotation" if document is content else "record"

    def place(row: int) -> str:
        return f"{path}, {kind} {row + 1}"

    def positions(field: str, listed: Mapping[str, object] | None) -> tuple[Integers, list[str]]:
        """Each record's place among the listed ids or, with no list, among the ids in use."""
        ids = list(map(attrgetter(field), records))
        keys = {raw: _key(raw) for raw in dict.fromkeys(ids)}
        known = {key: at for at, key in enumerate(listed or dict.fromkeys(keys.values()))}
        for raw, key in keys.items():
            if key not in known:
                raise InputError(f"{place(ids.index(raw))}: {_unlisted(field, key, keys.values(), known)}")
        lookup = {raw: known[key] for raw, key in keys.items()}
        return np.fromiter(map(lookup.__getitem__, ids), np.int64, len(ids)), list(known)

    images = _by_id(path, "images", _images(path, document.images or []))
    categories = _by_id(
        path,
        "categories",
        (Category(_key(c.id), None if c.name is None else _key(c.name)) for c in document.categories or []),
    )
    image, image_ids = positions("image_id", images)
    sku, category_ids = positions("category_id", categories)
    if not images:
        firsts = np.unique(image, return_index=True)[1]
        images = {key: Image(records[row].file_name, key) for key, row in zip(image_ids, firsts, strict=True)}

    sides = list(map(attrgetter("bbox"), records))
    xywh = [np.fromiter(map(attrgetter(side), sides), float, len(sides)) for side in _Box.__struct_fields__]
    score = _optional(records, "score", None)
    score = _optional(records, "confidence", 1.0) if score is None else score
    boxes = Boxes.of(
        np.stack(xywh, axis=1),
        image=image,
        sku=sku,
        score=score,
        area=_optional(records, "area", math.nan),
        crowd=np.nan_to_num(_optional(records, "iscrowd", 0.0)),
    )
    classes = [categories.get(key, Category(key)) for key in category_ids]
    format = "coco" if document.images else RESULT_LIST
    return Dataset(path, format, files, list(images.values()), classes, boxes, place)


def _optional(records: Sequence[_Annotation], field: str, absent: Any) -> Floats | Any:
    """A field's values, NaN where a record lacks it; ``absent`` if all of them do."""
    values = list(map(attrgetter(field), records))
    return absent if values.count(None) == len(values) else np.array(values, np.float64)


def _key(raw: _Id) -> str:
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
        name = None if image.file_name is None else _key(image.file_name) or None
        yield Image(name, _key(image.id), image.width or 0, image.height or 0, attributes)


def _by_id(path: Path, kind: str, entries: Iterable[Any]) -> dict[str, Any]:
    """Listing one entry twice is harmless. Two entries with one id leave their boxes without an owner."""
    found: dict[str, Any] = {}
    for entry in entries:
        first = found.setdefault(entry.id, entry)
        if first.name != entry.name:
            raise InputError(f"{path}: the {kind} {first.name!r} and {entry.name!r} share the id {entry.id}.")
    return found
