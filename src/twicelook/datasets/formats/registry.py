"""The list of annotation formats, and which of them a path holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from twicelook.core.errors import Advice, InputError, os_errors_as, some
from twicelook.datasets.dataset import Dataset
from twicelook.datasets.formats.coco import read_coco
from twicelook.datasets.formats.csv_files import read_box_table
from twicelook.datasets.formats.folders import files_under, is_label_file
from twicelook.datasets.formats.xml_files import read_xml
from twicelook.datasets.formats.yolo import names_file_in, read_yolo


@dataclass(frozen=True)
class Format:
    """``kind`` is the sort of file it is stored in. A ``scored`` format cannot be the truth."""

    kind: str
    read: Callable[[Path], Dataset]
    scored: bool = False


FORMATS = {
    "coco": Format("JSON", read_coco),
    "yolo": Format("text", partial(read_yolo, layout="yolo")),
    "voc": Format("XML", read_xml),
    "voc-1based": Format("XML", partial(read_xml, one_based=True)),
    "cvat": Format("XML", read_xml),
    "csv": Format("CSV", read_box_table),
    "txt-xywh": Format("text", partial(read_yolo, layout="txt-xywh"), scored=True),
    "txt-xyxy": Format("text", partial(read_yolo, layout="txt-xyxy"), scored=True),
    "txt-cxcywh": Format("text", partial(read_yolo, layout="txt-cxcywh"), scored=True),
}
_UNPROMPTED: dict[str, Callable[[Path], Dataset]] = {
    "JSON": read_coco,
    "text": read_yolo,
    "XML": read_xml,
    "CSV": read_box_table,
}
_KINDS = {".json": "JSON", ".txt": "text", ".xml": "XML", ".csv": "CSV", ".tsv": "CSV"}
_DATASET_SETTINGS = (".yaml", ".yml", ".data")


def read_dataset(path: Path, formats: Sequence[str] = (), *, is_truth: bool = False) -> Dataset:
    """Read labels or predictions. Each of ``formats`` applies only to paths that hold its kind of file."""
    for name in formats:
        if name.lower() not in FORMATS:
            raise InputError(f"There is no format {name!r}. The formats are {', '.join(FORMATS)}.")
    chosen = [FORMATS[name.lower()] for name in formats if not (is_truth and FORMATS[name.lower()].scored)]
    with os_errors_as(InputError, f"Cannot read {path}"):
        if not path.exists():
            raise InputError(f"{path!s} does not exist.")
        held = _kinds_held(path, chosen)
        given = next((format for format in chosen if format.kind in held), None)
        if given is None and len(held) != 1:
            holds = f"it holds {' and '.join(held)} files" if held else "its extension is not a known one"
            raise InputError(
                f"Cannot tell the format of {path}: {holds}. Name the labels' own file or folder.",
                Advice("Or set {format} to one of {known}.", known=", ".join(FORMATS)),
            )
        kind = given.kind if given else next(iter(held))
        if kind in ("JSON", "CSV"):
            if len(held[kind]) > 1:
                names = [file.relative_to(path).as_posix() for file in held[kind]]
                raise InputError(f"{path} holds {some(names)}. Name one of them.")
            path = held[kind][0]
        return given.read(path) if given else _UNPROMPTED[kind](path)


def _kinds_held(path: Path, chosen: Sequence[Format]) -> dict[str, list[Path]]:
    if not path.is_dir():
        suffix = path.suffix.lower()
        kind = "text" if suffix in _DATASET_SETTINGS else _KINDS.get(suffix)
        if suffix == ".zip":
            raise InputError(f"{path} is an archive. Unpack it and name the folder.")
        # Spreadsheets save tab-separated tables as .txt.
        if kind is None or (suffix == ".txt" and FORMATS["csv"] in chosen):
            return {format.kind: [path] for format in chosen}
        return {kind: [path]}
    held: dict[str, list[Path]] = {}
    for file in files_under(path, _KINDS):
        if file.suffix.lower() != ".txt" or is_label_file(file):
            held.setdefault(_KINDS[file.suffix.lower()], []).append(file)
    # YOLO writes no file for an image with no boxes, so an empty folder is a method that found nothing.
    if not held or (not chosen and "text" in held and names_file_in(path)):
        return {"text": []}
    return held
