"""Which part of a YOLO dataset to read: the validation split, and never the training data unasked."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twicelook.core.errors import InputError
from twicelook.core.files import read_text
from twicelook.datasets.formats.folders import files_under, is_label_file, without_suffix
from twicelook.datasets.formats.names import read_yaml

TWINS = {"images": "labels", "labels": "images"}
# In order of preference. Ultralytics reads `validation` as `val`, and Darknet says `valid`.
_HELD_OUT = ("val", "validation", "valid", "validate", "eval", "evaluation", "dev", "test", "testing")
_TRAINING = ("train", "training")
_TRAINING_FOLDER = re.compile(r"(^|/)train(ing)?\d*/", re.IGNORECASE)


class SplitError(InputError):
    """The dataset's settings do not lead to a split that can be scored."""


@dataclass(frozen=True)
class Split:
    """The folders to read, the pictures in them if a list names some, and a description for the user."""

    roots: Sequence[Path]
    listed: Sequence[str] | None = None
    part: str | None = None

    def among(self, keys: Collection[str]) -> list[str]:
        """Splits often repeat a file name, so a listed picture is the one that shares most of its folders."""
        if self.listed is None:
            return sorted(keys)
        by_name = defaultdict(list)
        for key in keys:
            by_name[key.rpartition("/")[2]].append(key)
        chosen: set[str] = set()
        for line in self.listed:
            name = "/" + without_suffix(without_twins(line))
            namesakes = by_name.get(name.rpartition("/")[2], [])
            if exact := [key for key in namesakes if name.endswith(f"/{key}")]:
                chosen.add(max(exact, key=len))
            elif len(namesakes) > 1:
                raise SplitError(f"{self.roots[0]}: the listed {line!r} could be {' or '.join(namesakes)}.")
            elif is_training(name) or not any(map(is_training, namesakes)):
                chosen.update(namesakes)
        return sorted(chosen)


def without_twins(name: str) -> str:
    """What a picture's path and its label's have in common."""
    return "/".join(step for step in name.split("/") if step.lower() not in TWINS)


def is_training(name: str) -> bool:
    return bool(_TRAINING_FOLDER.search(name))


def training_notes(path: Path, names: Collection[str]) -> list[str]:
    """A warning, if a folder that was read whole has training images among these."""
    if not (training := sum(map(is_training, names))):
        return []
    return [
        f"{path}: {training:,} of the {len(names):,} images are in a training folder. "
        "To read one split, name its folder."
    ]


def twin(folder: Path) -> list[Path]:
    """The labels folder that goes with an images folder, or the other way round."""
    parts = folder.resolve().parts
    for at in range(len(parts) - 1, max(len(parts) - 3, 0), -1):
        other = type(folder)(*parts[:at], TWINS.get(parts[at].lower(), parts[at]), *parts[at + 1 :])
        if parts[at].lower() in TWINS and other.is_dir():
            return [other]
    return []


def chosen_split(config: Path) -> Split:
    """The split that a dataset's YAML file, or Darknet's .data file, holds out."""
    settings = _darknet_settings(config) if config.suffix.lower() == ".data" else read_yaml(config)
    if "kpt_shape" in settings:
        raise InputError(f"{config} describes keypoints. Export the dataset as boxes or polygons.")
    splits = {
        name: [str(entry) for entry in (value if isinstance(value, list) else [value])]
        for name in (*_HELD_OUT, *_TRAINING)
        if (value := settings.get(name)) not in (None, "", "null", "~", [])
    }
    if not splits:
        return Split([config.parent])
    root, (name, entries) = str(settings.get("path", "")), next(iter(splits.items()))
    trained = [entry for key in _TRAINING for entry in splits.get(key, []) if entry not in entries]
    avoided = [place.resolve() for entry in trained if (place := _place(config, root, entry, ()))]
    places = [place for entry in entries if (place := _place(config, root, entry, avoided))]
    several = any(other != entries for other in splits.values())
    part = f"the `{name}` split" if several else None
    if name in _TRAINING or (not several and "train" in splits and is_training(f"{entries[0]}/")):
        part = "the training split, as no other is named: a model that was trained on it will score too well"

    if len(places) < len(entries):
        if places or (several and (avoided or any(map(is_training, _label_files(config.parent))))):
            lost = next(entry for entry in entries if not _place(config, root, entry, avoided))
            raise SplitError(
                f"{config}: `{name}: {lost}` is not there. Correct it, or name the folder to read."
            )
        return Split([config.parent], None, part and f"every label, because the `{name}` split is not there")
    if folders := [place for place in places if place.is_dir()]:
        if name in _TRAINING:
            _refuse_other_labels(config, folders)
        return Split(folders, None, part)
    lines = [line.strip().replace("\\", "/") for file in places for line in read_text(file).splitlines()]
    return Split([config.parent], list(filter(None, lines)), part)


def _darknet_settings(config: Path) -> dict[str, Any]:
    pairs = (line.partition("=") for line in read_text(config).splitlines())
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def _label_files(folder: Path) -> Iterable[str]:
    return (
        file.relative_to(folder).as_posix() for file in files_under(folder, {".txt"}) if is_label_file(file)
    )


def _refuse_other_labels(config: Path, training: Sequence[Path]) -> None:
    own = [each.resolve() for folder in training for each in (folder, *twin(folder))]
    for name in _label_files(config.parent):
        if "/" in name and not any(map((config.parent / name).resolve().is_relative_to, own)):
            raise SplitError(
                f"{config} names only a training split, but {name.rpartition('/')[0]} holds labels too. "
                "Add `val:` to it, or name the folder of the split to read."
            )


def _place(config: Path, root: str, entry: str, avoided: Sequence[Path]) -> Path | None:
    """Datasets move, and their YAML keeps the old place: try ever shorter ends of the path, here first.

    A shortened path, such as `images` for `valid/images`, is no match if it holds one of the ``avoided``.
    """
    steps = [step for step in entry.replace("\\", "/").split("/") if step not in ("", "..")]
    nearby = [config.parent.joinpath(*steps[start:]) for start in range(len(steps))]
    guesses = [
        guess
        for guess in nearby[1:]
        if not any(
            each.is_relative_to(place.resolve()) for each in avoided for place in (guess, *twin(guess))
        )
    ]
    candidates = [*nearby[:1], config.parent / root / entry, *guesses]
    return next((place for each in candidates for place in (each, *twin(each)) if place.exists()), None)
