"""Finding label files and pictures in the folder layouts that tools write."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from twicelook.media import IMAGE_SUFFIXES

_NOT_LABELS = re.compile(
    r"classes|labels|names|label_?map|train|val|valid|test|trainval|default|notes|(readme|licen[cs]e)(\..*)?",
    re.IGNORECASE,
)


def files_under(path: Path, suffixes: Collection[str]) -> list[Path]:
    """A file itself, or a folder's files at any depth, without the hidden ones that systems leave about."""
    if not path.is_dir():
        return [path]
    found, visited = [], set()
    for folder, folders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [
            type(path)(folder, name)  # a named path hands on its name
            for name in sorted(names)
            if not name.startswith(".") and name[name.rfind(".") :].lower() in suffixes
        ]
    return found


def is_label_file(file: Path) -> bool:
    return not _NOT_LABELS.fullmatch(file.stem) and "ImageSets" not in file.parts


def without_suffix(name: str) -> str:
    """A picture's name without its extension. Other dots stay: many exports put them inside names."""
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix.lower() in IMAGE_SUFFIXES else name
