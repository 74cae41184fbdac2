"""One text file for each image: YOLO's boxes and polygons, and the layouts that put the score second."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from twicelook.core.boxes import Floats, box_around
from twicelook.core.errors import Advice, InputError
from twicelook.core.files import read_text
from twicelook.datasets.dataset import Category, Collector, Dataset, Image
from twicelook.datasets.formats.folders import files_under, is_label_file, without_suffix
from twicelook.datasets.formats.names import YAML_SUFFIXES, named, read_yaml
from twicelook.datasets.formats.yolo_splits import Split, chosen_split, training_notes, twin, without_twins
from twicelook.media import IMAGE_SUFFIXES

_NAMES_FILES = (
    "data.yaml",
    "data.yml",
    "dataset.yaml",
    "dataset.yml",
    "obj.names",
    "classes.txt",
    "labels.txt",
)
# Detectors overshoot the edge a little; pixels overshoot it by far more.
_LARGEST_SHARE = 1.5
# So many polygons in a row do not all end on the bottom edge by chance.
_FEWEST_ALIKE = 3


class _Line(NamedTuple):
    place: str
    image: int
    category: Category
    values: list[float]
    ends_in_digits: bool


def names_file_in(folder: Path) -> Path | None:
    """The folder's class list: one with a customary name, or its only .names file or dataset YAML."""
    files = {file.name.lower(): file for file in sorted(folder.iterdir()) if file.is_file()}
    if customary := [files[name] for name in _NAMES_FILES if name in files]:
        return customary[0]
    others = [
        file
        for name, file in files.items()
        if name.endswith(".names") or (name.endswith(YAML_SUFFIXES) and "names" in read_yaml(file))
    ]
    return others[0] if len(others) == 1 else None


def read_yolo(path: Path, *, layout: str | None = None) -> Dataset:
    """A dataset's folder or YAML file, a folder of labels, or one label file.

    With no ``layout``, six columns are taken as YOLO's only if they cannot have the score second.
    """
    is_yaml = path.suffix.lower() in YAML_SUFFIXES and path.is_file()
    start = path.parent if is_yaml or path.suffix.lower() == ".data" else path
    names_file = path if is_yaml else _names_file_near(start)
    split = Split([start])
    if names_file and names_file.parent == start and names_file.suffix.lower() in YAML_SUFFIXES:
        split = chosen_split(names_file)
    elif path.suffix.lower() == ".data" and path.is_file():
        split = chosen_split(path)
    roots, part = split.roots, split.part

    labels: dict[str, Path] = {}
    pictures: dict[str, Path] = {}
    for root in roots:
        prefix = f"{root.parent.name}/{root.name}/" if len(roots) > 1 else ""
        for folder in (root, *twin(root)):
            for file in files_under(folder, {".txt", *IMAGE_SUFFIXES}):
                name = without_twins(
                    prefix + (file.relative_to(folder).as_posix() if file != folder else file.name)
                )
                if file.suffix.lower() in IMAGE_SUFFIXES:
                    pictures[without_suffix(name)] = file
                else:
                    labels[name.removesuffix(file.suffix)] = file
    labels = {
        key: file for key, file in labels.items() if key in pictures or file == path or is_label_file(file)
    }
    keys = split.among(labels | pictures)
    notes = (
        [f"{path}: read {part}. To read another, name its folder."] if part else training_notes(path, keys)
    )

    found, lines = Collector(), list[_Line]()
    for key in keys:
        picture = pictures.get(key)
        image = found.add_image(Image(key + picture.suffix if picture else key, path=picture))
        if key in labels:
            lines += _lines(image, labels[key], layout or "yolo")
    is_yolo = layout in (None, "yolo")
    if with_ids := _lengths_with_track_ids(lines) if is_yolo else set():
        notes.append(f"{path}: the last column holds whole numbers, so it was read as track ids, not scores.")
    for line in lines:
        box = (
            _yolo_box(line, len(line.values) in with_ids)
            if is_yolo
            else _scored_box(line.values, str(layout))
        )
        found.add_box(line.place, line.image, line.category, *box)
    files = [labels[key] for key in keys if key in labels] + ([names_file] if names_file else [])
    dataset = found.dataset(
        path, layout or "yolo", files, relative=layout not in ("txt-xywh", "txt-xyxy"), part=part, notes=notes
    )
    if layout is None:
        _refuse_score_second(dataset)
    return named(dataset, names_file) if names_file else dataset


def _names_file_near(start: Path) -> Path | None:
    """Above the folder itself, look only as far as a dataset's usual layout reaches."""
    folder = start if start.is_dir() else start.parent
    inside = re.compile(r"labels|images|obj_\w+_data|(train|val|valid|test)\d*", re.IGNORECASE)
    while not (found := names_file_in(folder)) and inside.fullmatch(folder.resolve().name):
        folder = folder.resolve().parent
    return found


def _lines(image: int, file: Path, layout: str) -> Iterator[_Line]:
    for number, line in enumerate(read_text(file).splitlines(), 1):
        # Commas are decimal marks where spaces already separate the columns.
        line = line.partition("#")[0].replace(", ", " ").replace(";", " ").strip()
        if not (cells := line.replace(",", "." if len(line.split()) >= 5 else " ").split()):
            continue
        place = f"{file}, line {number}"
        words = 1 if layout == "yolo" else max(1, len(cells) - 5)
        try:
            values = [float(cell) for cell in cells[words:]]
        except ValueError:
            values = []
        if len(values) < (4 if layout == "yolo" else 5):
            wanted = "four numbers or a polygon" if layout == "yolo" else "a score and four numbers"
            raise InputError(f"{place}: expected a class, then {wanted}, not {line[:60]!r}.")
        yield _Line(place, image, Category.written(" ".join(cells[:words])), values, cells[-1].isdecimal())


def _lengths_with_track_ids(lines: Sequence[_Line]) -> set[int]:
    """The counts of numbers on the lines that end in a track id, which Ultralytics writes after the score.

    One line cannot tell: a box, a score and id 1 could be a triangle. All lines together can.
    """
    for after_score in (True, False):
        ends = [line for line in lines if len(line.values) > 4 and (len(line.values) % 2 == 0) == after_score]
        if not ends or not all(line.ends_in_digits for line in ends):
            continue
        if len({(line.image, line.values[-1]) for line in ends}) < len(ends):
            continue
        ids, lengths = {line.values[-1] for line in ends}, {len(line.values) for line in ends}
        if max(ids) > 1:
            return lengths
        if after_score and ids == {1} and all(len(line.values) > 4 for line in lines):
            fit = lengths == {6} and not _share_outside(np.array([line.values[:4] for line in ends]))
            if fit or len(ends) >= _FEWEST_ALIKE:
                return lengths
    return set()


def _yolo_box(line: _Line, has_id: bool) -> tuple[tuple[float, ...], float | None]:
    place, values = line.place, line.values[:-1] if has_id else line.values
    coordinates, score = (values[:-1], values[-1]) if len(values) % 2 else (values, None)
    if max(coordinates) > _LARGEST_SHARE:
        advice = (
            Advice("If the columns are class, score and a box, give {format} txt-xywh or {format} txt-xyxy.")
            if len(line.values) == 5 and 0 <= values[0] <= 1
            else "Divide them by the image's width and height."
        )
        raise InputError(f"{place}: these look like pixels, but YOLO boxes are normalised, 0 to 1.", advice)
    if len(coordinates) > 4:
        return box_around(coordinates), score
    x, y, width, height = coordinates
    return (x - width / 2, y - height / 2, width, height), score


def _scored_box(values: list[float], layout: str) -> tuple[tuple[float, ...], float]:
    score, x, y, width, height = values
    if layout == "txt-xyxy":
        return (x, y, width - x, height - y), score
    if layout == "txt-cxcywh":
        return (x - width / 2, y - height / 2, width, height), score
    return (x, y, width, height), score


def _refuse_score_second(dataset: Dataset) -> None:
    """Both orders give five numbers from 0 to 1, but only the right one keeps the boxes inside the image."""
    if not dataset.scored:
        return
    xywh = dataset.boxes.xywh
    columns = np.column_stack([xywh[:, :2] + xywh[:, 2:] / 2, xywh[:, 2:], dataset.boxes.score])
    as_yolo, as_score_second = _share_outside(columns[:, :4]), _share_outside(columns[:, 1:])
    if as_yolo > 0.15 and as_score_second < as_yolo / 3:
        raise InputError(
            f"{dataset.path}: read as YOLO (score last), {as_yolo:.0%} of the boxes leave the image, so the "
            "score is probably the second column.",
            Advice("Give {format} txt-cxcywh if it is, or {format} yolo if not."),
        )


def _share_outside(centred: Floats) -> float:
    return float((np.abs(centred[:, :2] - 0.5) + centred[:, 2:] / 2 > 0.52).any(axis=1).mean())
