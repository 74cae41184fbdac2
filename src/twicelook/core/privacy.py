"""Public names. A full path tells a reader its owner's name, so a file gets another as it comes in."""

import os
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache
from itertools import takewhile
from os.path import expanduser
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any, TypeVar

from twicelook.core.files import as_text
from twicelook.core.s3 import S3Path, SystemPath

PROSE = frozenset({"message", "error", "planner_error", "warnings", "overlaps", "reference", "opencv_build"})
"""The fields of records in which a library, or the first release, may have written a path."""
FILES = frozenset({"file", "file_name", "image", "picture"})

Named = TypeVar("Named", bound=str | Path)

# A root that starts a word or follows a compiler's -I or -L, and the folders after it. A folder's name may
# have spaces and quotes within it, but it does not end in one.
_FOLDERS_FROM_A_ROOT = re.compile(
    r"(?:(?<![^\s'\"(\[=,;>])|(?<=\s-[IL]))(?:file:///?)?(?:/+|[A-Za-z]:[/\\]+|\\{2,})(?!\s)"
    r"(?:[^/\\\n:,<>?]*[^/\\\s:,<>?'\"(=](?<!\s-[IL])[/\\]+)+"
)

_ROOTED = re.compile(r"file:/|[A-Za-z]:[\\/]|\\\\\w|(~[\w.-]*|\.\.)[\\/]|/+[^/\s][^/]*/", re.IGNORECASE)
_HOMES = ("home", "users", "documents and settings")


def public_names(paths: Iterable[Named], *, keep_folders: bool = False) -> dict[Named, str]:
    """A name for each path that is fit to be passed on. Paths that differ get names that differ.

    A path below the working folder stays as it was typed. Any other is cut to as few of its last parts as
    tell it from the others, short of a home folder. ``keep_folders`` is for the names within a file, whose
    folders order and group them: only the rooted ones change, and lose only the folders that they all share.

    >>> list(public_names(["a/1.jpg", "/srv/mon/2.jpg", "/srv/tue/2.jpg", "/srv/tue/3.jpg"]).values())
    ['a/1.jpg', 'mon/2.jpg', 'tue/2.jpg', '3.jpg']
    """
    names = {path: as_text(path.as_posix() if isinstance(path, PurePath) else path) for path in paths}
    steps = {
        path: steps_below_home(as_text(os.path.abspath(path)) if isinstance(path, Path) else name) or ["home"]  # noqa: PTH100
        for path, name in names.items()
        if not isinstance(path, S3Path) and (is_rooted(name) if keep_folders else _leads_elsewhere(name))
    }
    levels = zip(*(own[:-1] for own in steps.values()), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    lengths = {path: len(own) - shared if keep_folders else 1 for path, own in steps.items()}
    while True:
        names |= {path: "/".join(steps[path][-length:]) for path, length in lengths.items()}
        uses = Counter(names.values())
        alike = [path for path in steps if uses[names[path]] > 1]
        if keep_folders or all(lengths[path] == len(steps[path]) for path in alike):
            break
        lengths |= {path: min(lengths[path] + 1, len(steps[path])) for path in alike}
    folders: dict[str, int] = {}
    for path in alike:
        number = folders.setdefault(str(path)[: -len(names[path])], len(folders) + 1)
        names[path] = f"folder-{number}/{names[path]}"
    return names


def public_name(path: str | Path) -> str:
    return public_names([path])[path]


def named(path: Path, name: str | None = None, *, as_prefix: bool = True) -> Path:
    """The same path, which an f-string shows as ``name``, or else by its public name.

    So does every path that is made from it. What lies in a folder follows the folder's name or, without
    ``as_prefix``, stands alone. ``str`` and the file system still get the real path.

    >>> f"{named(Path('/srv/kim/labels')) / 'a.txt'} is empty."
    'labels/a.txt is empty.'
    """
    if isinstance(path, S3Path) or (name is None and isinstance(path, _NamedPath)):
        return path
    return _named_path(Path(path), name or public_name(path), as_prefix, str(path))


def _named_path(root: Path, name: str, as_prefix: bool, path: str) -> Path:
    return _class_of(root, name, as_prefix)(path)


@lru_cache(maxsize=256)
def _class_of(root: Path, name: str, as_prefix: bool) -> type[Path]:
    """Before Python 3.12, a path hands on its class to the paths that are made from it, and nothing else."""
    return type("NamedPath", (_NamedPath,), {"known_as": (root, name, as_prefix)})


class _NamedPath(SystemPath):
    known_as: tuple[Path, str, bool]

    def __format__(self, spec: str) -> str:
        root, name, as_prefix = self.known_as
        for start in (root, root.resolve()):
            if (path := Path(self)).is_relative_to(start) and not (path.anchor and not start.anchor):
                below = path.relative_to(start).parts
                return format(as_text(PurePosixPath(name if as_prefix or not below else "", *below)), spec)
        return format(public_name(Path(self)), spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return _named_path, (*self.known_as, str(self))


def quoted(foreign: object) -> str:
    """Another program's text, such as a library's exception, as it comes in: each file in it by its name.

    It is for plain text, and our own messages have no need of it.

    >>> quoted(FileNotFoundError(2, "No such file", "/home/jane/my models/best.onnx"))
    "[Errno 2] No such file: 'best.onnx'"
    """
    if "/" not in (text := str(foreign)) and "\\" not in text:
        return text
    if len(home := expanduser("~")) > 1:  # noqa: PTH111 (Path.home can raise)
        text = re.sub(rf"(?<![\w./\\]){re.escape(home)}(?![\w/\\-]|\.\w)", "~", text)
    return _FOLDERS_FROM_A_ROOT.sub("", text)


def names_a_folder(text: str) -> bool:
    return bool(_FOLDERS_FROM_A_ROOT.search(text))


def quoted_fields(document: Any, fields: Container[str] = PROSE) -> Any:
    """An unsealed record from elsewhere, as it comes in: the text under these fields is ``quoted``."""
    if isinstance(document, dict):
        return {
            key: with_texts(value, quoted) if key in fields else quoted_fields(value, fields)
            for key, value in document.items()
        }
    return [quoted_fields(each, fields) for each in document] if isinstance(document, list) else document


def _leads_elsewhere(name: str) -> bool:
    path = PureWindowsPath(name)  # which knows both kinds of slash
    return bool(path.root) or is_rooted(name) or list(path.parts) != steps_below_home(name)


def is_rooted(name: str) -> bool:
    """Whether a path, of any system, starts at a root, a home or a parent folder."""
    return bool(_ROOTED.match(name))


def steps_below_home(name: str) -> list[str]:
    """A path's folders and file name, after the last one that is named for a user."""
    steps = [step for step in re.split(r"[\\/]", name) if step.strip(".") and not step.endswith(":")]
    user = re.split(r"[\\/]", expanduser("~").rstrip("\\/"))[-1]  # noqa: PTH111 (Path.home can raise)
    homes = [
        at
        for at, step in enumerate(steps)
        if step == user or step.startswith("~") or (at and steps[at - 1].casefold() in _HOMES)
    ]
    return steps[homes[-1] + 1 :] if homes else steps


def with_texts(document: Any, change: Callable[[str], str]) -> Any:
    """JSON-like data with every string changed, keys included."""
    if isinstance(document, Mapping):
        if document.keys() == {"size", "counts"}:  # a COCO mask, whose packed text can look like a path
            return document
        return {with_texts(key, change): with_texts(value, change) for key, value in document.items()}
    if isinstance(document, list | tuple):
        return [with_texts(each, change) for each in document]
    return change(document) if isinstance(document, str) else document
