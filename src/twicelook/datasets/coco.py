"""COCO JSON: whole files and result lists."""

import codecs
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from twicelook.core.boxes import Boxes, Floats, Integers
from twicelook.core.errors import InputError
from twicelook.core.tables import MAX_TEXT_BYTES, read_bytes, read_text
from twicelook.datasets.dataset import Category, Dataset, Image, around_rotated, is_yes

RESULT_LIST = "coco-results"

_Id = int | float | str
_Record = TypeVar("_Record")
_IMAGE_FIELDS = {"id", "file_name", "width", "height"}
# Records are parsed a batch at a time, so that millions of them never exist as Python objects at once.
_BATCH = 2048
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


class _Category(msgspec.Struct):
    id: _Id
    name: _Id | None = None


class _Image(msgspec.Struct):
    id: _Id
    file_name: _Id | None = None
    width: float | None = None
    height: float | None = None


class _Document(msgspec.Struct, Generic[_Record]):
    annotations: list[_Record] | None
    images: list[dict[str, Any]] | None = None
    categories: list[_Category] | None = None


_Content = _Document[_Annotation] | list[_Annotation]


def read_coco(path: Path) -> Dataset:
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    if len(data) > _LARGE and b'"bbox"' not in data and b'"images"' not in data:
        raise InputError(f"{path} is not a COCO file or result list: it holds no image and no box.")
    try:
        content = msgspec.json.decode(data, type=_Document[msgspec.Raw] | list[msgspec.Raw], strict=False)
        batch = msgspec.json.Decoder(list[_Annotation], strict=False)
        return _dataset(path, [path], content, lambda raw: batch.decode(b"[%b]" % b",".join(raw)))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{path} is not valid COCO JSON: {str(error).partition(' - at')[0]}.") from error
        # Python's own json writes NaN, which is not JSON. Only its reader can say which record holds one.
        return _dataset(path, [path], _typed(path, _loaded(path), _Content), list)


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
    return _dataset(Path(name), [], _typed(Path(name), plain, _Content), list)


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


class _Columns:
    """Records as arrays. Ids are numbered in the order they are first met, and absent numbers are NaN."""

    def __init__(self, batches: Iterable[list[_Annotation]], count: int) -> None:
        self.met: dict[str, dict[_Id, int]] = {"image_id": {}, "category_id": {}}
        self.ids = {field: np.empty(count, np.int64) for field in self.met}
        self.xywh = np.empty((count, 4))
        self.numbers: dict[str, Floats] = defaultdict(lambda: np.full(count, np.nan))
        self.file_names: dict[_Id, str | None] = {}
        rows = slice(0, 0)
        for batch in batches:
            rows = slice(rows.stop, rows.stop + len(batch))
            self._add(rows, batch)

    def _add(self, rows: slice, batch: list[_Annotation]) -> None:
        # Spelled out field by field, which Python runs much faster than a loop over their names.
        ids = [each.image_id for each in batch], [each.category_id for each in batch]
        for (field, met), values in zip(self.met.items(), ids, strict=True):
            self.ids[field][rows] = [met.setdefault(raw, len(met)) for raw in values]
        self.xywh[rows, 0] = [each.bbox.x for each in batch]
        self.xywh[rows, 1] = [each.bbox.y for each in batch]
        self.xywh[rows, 2] = [each.bbox.width for each in batch]
        self.xywh[rows, 3] = [each.bbox.height for each in batch]
        for row, each in enumerate(batch, rows.start):
            if each.attributes is not None and (degrees := _rotation(each.attributes)):
                self.xywh[row] = around_rotated(
                    each.bbox.x, each.bbox.y, each.bbox.width, each.bbox.height, degrees
                )
        self.file_names |= {each.image_id: each.file_name for each in batch if each.file_name}
        optional: dict[str, list[float | None]] = {
            "score": [each.confidence if each.score is None else each.score for each in batch],
            "area": [each.area for each in batch],
            "iscrowd": [each.iscrowd for each in batch],
        }
        for field, numbers in optional.items():
            if numbers[0] is not None or numbers.count(None) < len(batch):
                self.numbers[field][rows] = numbers


def _rotation(attributes: object) -> float:
    """CVAT gives a rotated box as it was before turning. A label's own "rotation" may be a word."""
    value = attributes.rotation if isinstance(attributes, _Attributes) else None
    try:
        return float(str(value))
    except ValueError:
        return 0.0


def is_rotated(attributes: Mapping[str, Any]) -> bool:
    return bool(_rotation(_Attributes(attributes.get("rotation"))))


def _dataset(
    path: Path,
    files: list[Path],
    content: _Document[_Record] | list[_Record],
    parse: Callable[[list[_Record]], list[_Annotation]],
) -> Dataset:
    document = content if isinstance(content, _Document) else _Document(content)
    records, kind = document.annotations or [], "annotation" if document is content else "record"
    columns = _Columns(
        (parse(records[at : at + _BATCH]) for at in range(0, len(records), _BATCH)), len(records)
    )

    def place(row: int) -> str:
        return f"{path}, {kind} {row + 1}"

    def positions(field: str, listed: Mapping[str, object]) -> tuple[Integers, list[str]]:
        """Each record's place among the listed ids or, with no list, among the ids in use."""
        keys = list(map(id_key, columns.met[field]))
        known = {key: at for at, key in enumerate(listed or dict.fromkeys(keys))}
        places = np.array([known.get(key, -1) for key in keys], np.int64)[columns.ids[field]]
        if places.min(initial=0) < 0:
            row = int(places.argmin())
            raise InputError(f"{place(row)}: {_unlisted(field, keys[columns.ids[field][row]], keys, known)}")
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
        score=columns.numbers.get("score", 1.0),
        area=columns.numbers.get("area", np.nan),
        crowd=np.nan_to_num(columns.numbers.get("iscrowd", 0.0)),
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
