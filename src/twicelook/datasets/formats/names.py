"""Lists that give class numbers their names: data.yaml, or one name a line."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from twicelook.core.errors import InputError
from twicelook.core.files import read_text
from twicelook.datasets.dataset import Category, Dataset
from twicelook.datasets.formats.coco import read_coco, shift_hint

YAML_SUFFIXES = (".yaml", ".yml")


def read_yaml(path: Path) -> dict[str, Any]:
    """A dataset's settings, every value as text: `no`, `007` and `1.10` are names here, not YAML values."""
    try:
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "unreadable")
        where = f"line {mark.line + 1}: " if mark else ""
        raise InputError(f"{path} is not valid YAML ({where}{problem}).") from error
    if not isinstance(content, dict):
        return {"names": content}
    settings = {key.strip().lower(): value for key, value in content.items()}
    # Without YAML's types, merge keys (<<) are left to us.
    return settings["<<"] | settings if isinstance(settings.get("<<"), dict) else settings


def read_names(path: Path) -> dict[str, str]:
    """Class names by class number."""
    if path.suffix.lower() == ".json":
        return {str(category.id): category.label for category in read_coco(path).categories}
    listed: Any
    if path.suffix.lower() in YAML_SUFFIXES:
        settings = read_yaml(path)
        listed = settings.get("names")
        if isinstance(listed, list | dict) and str(settings.get("nc", len(listed))) != str(len(listed)):
            raise InputError(f"{path} says nc: {settings['nc']}, but lists {len(listed)} names.")
    else:
        listed = [line for line in read_text(path).splitlines() if line.strip() and line[:2] != "# "]
    names = dict(enumerate(listed)) if isinstance(listed, list) else listed
    if not names or not isinstance(names, dict):
        raise InputError(f"{path} lists no class names. A YAML file needs them under `names`.")
    for number, name in names.items():
        if not (str(number).isdecimal() and isinstance(name, str) and name.strip()):
            raise InputError(f"{path}: entry {number} of the names is not a class number with a name.")
    return {str(int(number)): name.strip() for number, name in names.items()}


def has_bare_numbers(dataset: Dataset) -> bool:
    return any(category.name is None for category in dataset.categories)


def named(dataset: Dataset, names_file: Path) -> Dataset:
    """The dataset with a name for each class number, and with the listed classes that it never uses."""
    names = read_names(names_file)
    numbers = [str(category.id) for category in dataset.categories if category.name is None]
    for sku, category in enumerate(dataset.categories):
        if category.name is None and category.id not in names and sku in dataset.boxes.sku:
            raise InputError(
                f"{dataset.place(int((dataset.boxes.sku == sku).argmax()))}: class {category.id} is not "
                f"among the {len(names)} names in {names_file}.{shift_hint(numbers, dict.fromkeys(names, 0))}"
            )
    used = [
        replace(category, name=category.name or names.get(str(category.id)))
        for category in dataset.categories
    ]
    unused = [Category(number, name) for number, name in names.items() if number not in set(numbers)]
    return replace(dataset, categories=used + unused)
