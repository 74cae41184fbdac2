"""Which SKU each picture shows, from the way that the user has laid the references out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from twicelook.core.files import as_text
from twicelook.datasets.labelled import Corners, read_labelled, spread_out
from twicelook.media import IMAGE_SUFFIXES, list_pictures
from twicelook.media.clips import CLIP_SUFFIXES

_LABEL_SUFFIXES = (".json", ".yaml", ".yml", ".xml", ".csv", ".tsv")
_BESIDE_PICTURES = "*.coco.json", "_annotations.csv", "*.rf.*.xml", "*.rf.*.txt"  # as Roboflow exports them
_DATASET_SIGNS = (
    *("data.y*ml", "labels", "[Aa]nnotations*", "truth.json", "train/labels", "train/*.xml"),
    *(within + sign for within in ("", "*/") for sign in _BESIDE_PICTURES),
)
# Names that cameras and people give to the views of one product. A long number is a barcode.
_VIEW = re.compile(
    r"(\d{1,2}|0\d\d|\d{8}[ _-]\d{6}.*"
    r"|(img|dsc[fn]?|pxl|image|photo|ref|view|whatsapp (image|video)|screenshot"
    r"|vid|video|mvi|mov|clip)[ _-]?\d.*"
    r"|(front|back|side|top|bottom|left|right|main)[ _-]?\d*)",
    re.IGNORECASE,
)
_MARKET_SUFFIX = re.compile(r"\.(MAIN|PT\d\d)$")


@dataclass(frozen=True)
class ReferenceSource:
    path: Path
    sku: str
    name: str
    box: Corners | None = None

    @property
    def is_clip(self) -> bool:
        return self.path.suffix.lower() in CLIP_SUFFIXES


class _Photo(msgspec.Struct):
    output: str | None
    sku: str | None


class _CheckReport(msgspec.Struct):
    photos: list[_Photo]


def find_sources(
    paths: Sequence[Path], sku: str | None, images: Path | None, per_sku: int, warnings: list[str]
) -> list[ReferenceSource]:
    sources: list[ReferenceSource] = []
    for path in paths:
        if (path / "ready").is_dir() and (path / "report.json").is_file():
            path = path / "ready"
        if sku is None and (images or holds_labels(path)):
            sources += _crops(path, images, per_sku, warnings)
        else:
            sources += _pictures(path, sku, warnings)
    return sources


def holds_labels(path: Path) -> bool:
    if path.is_dir():
        return any(found for sign in _DATASET_SIGNS for found in path.glob(sign))
    return path.suffix.lower() in _LABEL_SUFFIXES


def _pictures(path: Path, sku: str | None, warnings: list[str]) -> Iterator[ReferenceSource]:
    pictures = list_pictures([path], warnings, also=CLIP_SUFFIXES)
    folder = (path if path.is_dir() else path.parent).resolve()
    checked = _checked_skus(folder)
    suffixes = *IMAGE_SUFFIXES, *CLIP_SUFFIXES
    stems = {file: file.stem if file.suffix.lower() in suffixes else file.name for file in pictures}
    loose = [stems[file] for file, name in pictures.items() if len(name.parts) == 1]
    views = checked is None and all(
        _VIEW.fullmatch(stem.removeprefix(folder.name).strip(" _-()") or "1") for stem in loose
    )
    for file, name in pictures.items():
        if sku is not None or (views and len(name.parts) == 1):
            own, name = sku or folder.name, Path(folder.name, name)
        elif checked and file.name in checked:
            own = checked[file.name]
        else:
            own = name.parent.name or _MARKET_SUFFIX.sub("", stems[file])
        yield ReferenceSource(file, as_text(own).strip(), as_text(name.as_posix()))


def _checked_skus(folder: Path) -> dict[str, str] | None:
    """For the ready folder of ``check``, the SKU of each file that a manifest named."""
    with suppress(OSError, msgspec.DecodeError):
        if folder.name == "ready":
            report = msgspec.json.decode((folder.parent / "report.json").read_bytes(), type=_CheckReport)
            return {
                Path(photo.output).name: photo.sku for photo in report.photos if photo.output and photo.sku
            }
    return None


def _crops(path: Path, images: Path | None, per_sku: int, warnings: list[str]) -> Iterator[ReferenceSource]:
    """Those in full view come first: not at the picture's edge, and not within another's box."""
    crops: defaultdict[str, list[tuple[bool, ReferenceSource]]] = defaultdict(list)
    for picture in read_labelled(path, images, warnings):
        for number, (sku, box) in enumerate(picture.products, 1):
            hidden = sum(_share_within(box, other) for _, other in picture.products) - 1
            clear = hidden < 0.1 and min(box) > 0.004 and max(box) < 0.996
            crops[sku].append(
                (clear, ReferenceSource(picture.path, sku, as_text(f"{picture.name}#{number}"), box))
            )
    for found in crops.values():
        usable = [source for clear, source in found if clear] or [source for _, source in found]
        yield from (usable[at] for at in spread_out(len(usable), per_sku))


def _share_within(a: Corners, b: Corners) -> float:
    width, height = (max(0, min(a[at + 2], b[at + 2]) - max(a[at], b[at])) for at in (0, 1))
    return width * height / ((a[2] - a[0]) * (a[3] - a[1]))
