"""One text file for each image: YOLO's boxes and polygons, and the layouts that put the score second."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from twicelook.boxes import Floats, box_around
from twicelook.datasets.dataset import Category, Collector, Dataset, Image
from twicelook.datasets.folders import PICTURE_SUFFIXES, files_under, without_suffix
from twicelook.datasets.names import YAML_SUFFIXES, named, read_yaml
from twicelook.errors import InputError
from twicelook.tables import read_text

_NAMES_FILES = (
    "data.yaml",
    "data.yml",
    "dataset.yaml",
    "dataset.yml",
    "obj.names",
    "classes.txt",
    "labels.txt",
)
_NOT_LABELS = re.compile(
    r"classes|labels|names|label_?map|train|val|valid|test|trainval|default|notes|(readme|licen[cs]e)(\..*)?",
    re.IGNORECASE,
)
_TWINS = {"images": "labels", "labels": "images"}
# Detectors overshoot the edge a little; pixels overshoot it by far more.
_LARGEST_SHARE = 1.5


def is_label_file(file: Path) -> bool:
    return not _NOT_LABELS.fullmatch(file.stem) and "ImageSets" not in file.parts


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
    roots, only, part = [start], None, None
    if names_file and names_file.parent == start and names_file.suffix.lower() in YAML_SUFFIXES:
        roots, only, part = _chosen_split(names_file)

    labels: dict[str, Path] = {}
    pictures: dict[str, Path] = {}
    for root in roots:
        prefix = f"{root.parent.name}/{root.name}/" if len(roots) > 1 else ""
        for folder in (root, *_twin(root)):
            for file in files_under(folder, {".txt", *PICTURE_SUFFIXES}):
                inner = (
                    prefix + (file.relative_to(folder).as_posix() if file != folder else file.name)
                ).split("/")
                name = "/".join(step for step in inner if step.lower() not in _TWINS)
                if file.suffix.lower() in PICTURE_SUFFIXES:
                    pictures[without_suffix(name)] = file
                else:
                    labels[name.removesuffix(file.suffix)] = file
    labels = {
        key: file for key, file in labels.items() if key in pictures or file == path or is_label_file(file)
    }
    keys = sorted(key for key in labels | pictures if only is None or key.rpartition("/")[2] in only)

    found = Collector()
    for key in keys:
        picture = pictures.get(key)
        image = found.add_image(Image(key + picture.suffix if picture else key, path=picture))
        if key in labels:
            _add_lines(found, image, labels[key], layout or "yolo")
    files = [labels[key] for key in keys if key in labels] + ([names_file] if names_file else [])
    dataset = found.dataset(
        path, layout or "yolo", files, relative=layout not in ("txt-xywh", "txt-xyxy"), part=part
    )
    if layout is None:
        _refuse_score_second(dataset)
    if part:
        dataset = replace(dataset, notes=[f"{path}: read {part}. To read another, name its folder."])
    return named(dataset, names_file) if names_file else dataset


def _names_file_near(start: Path) -> Path | None:
    """Above the folder itself, look only as far as a dataset's usual layout reaches."""
    folder = start if start.is_dir() else start.parent
    inside = re.compile(r"labels|images|obj_\w+_data|(train|val|valid|test)\d*", re.IGNORECASE)
    while not (found := names_file_in(folder)) and inside.fullmatch(folder.resolve().name):
        folder = folder.resolve().parent
    return found


def _twin(folder: Path) -> list[Path]:
    """The labels folder that goes with an images folder, or the other way round."""
    parts = folder.resolve().parts
    for at in range(len(parts) - 1, max(len(parts) - 3, 0), -1):
        twin = Path(*parts[:at], _TWINS.get(parts[at].lower(), parts[at]), *parts[at + 1 :])
        if parts[at].lower() in _TWINS and twin.is_dir():
            return [twin]
    return []


def _chosen_split(config: Path) -> tuple[list[Path], set[str] | None, str | None]:
    """The folders of the split that YOLO itself validates on, the images it lists, and its description."""
    settings = read_yaml(config)
    if "kpt_shape" in settings:
        raise InputError(f"{config} describes keypoints. Export the dataset as boxes or polygons.")
    splits = [
        name
        for name in ("val", "valid", "test", "train")
        if settings.get(name) not in (None, "", "null", "~")
    ]
    if not splits:
        return [config.parent], None, None
    entries = settings[splits[0]] if isinstance(settings[splits[0]], list) else [settings[splits[0]]]
    places = [_split_place(config, str(settings.get("path", "")), str(entry)) for entry in entries]
    part = (
        f"the `{splits[0]}` split" if any(settings[name] != settings[splits[0]] for name in splits) else None
    )
    if found := [place for place in places if place and place.is_dir()]:
        return found, None, part
    if lists := [place for place in places if place]:
        lines = (line.strip().replace("\\", "/") for file in lists for line in read_text(file).splitlines())
        return [config.parent], {without_suffix(line.rpartition("/")[2]) for line in lines}, part
    return [config.parent], None, part and f"every split, because `{splits[0]}: {entries[0]}` is not there"


def _split_place(config: Path, root: str, entry: str) -> Path | None:
    """Datasets move, and their YAML keeps the old place: try ever shorter ends of the path, here first."""
    steps = [step for step in entry.replace("\\", "/").split("/") if step not in ("", "..")]
    nearby = [config.parent.joinpath(*steps[start:]) for start in range(len(steps))]
    candidates = [*nearby[:1], config.parent / root / entry, *nearby[1:]]
    return next((place for each in candidates for place in (each, *_twin(each)) if place.exists()), None)


def _add_lines(found: Collector, image: int, file: Path, layout: str) -> None:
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
        xywh, score = _yolo_box(place, values) if layout == "yolo" else _scored_box(values, layout)
        found.add_box(place, image, Category.written(" ".join(cells[:words])), xywh, score)


def _yolo_box(place: str, values: list[float]) -> tuple[tuple[float, ...], float | None]:
    coordinates, score = (values[:-1], values[-1]) if len(values) % 2 else (values, None)
    if max(coordinates) > _LARGEST_SHARE:
        advice = (
            "If the columns are class, score and a box, add --format txt-xywh or --format txt-xyxy."
            if len(values) == 5 and 0 <= values[0] <= 1
            else "Divide them by the image's width and height."
        )
        raise InputError(f"{place}: these look like pixels, but YOLO boxes are normalised, 0 to 1. {advice}")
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
            "score is probably the second column. Add --format txt-cxcywh if it is, or --format yolo if not."
        )


def _share_outside(centred: Floats) -> float:
    return float((np.abs(centred[:, :2] - 0.5) + centred[:, 2:] / 2 > 0.52).any(axis=1).mean())
