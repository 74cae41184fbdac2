"""Taking folders out of what goes into a report. An absolute path tells a reader its owner's name."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from os.path import expanduser
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING, Any, TypeVar

from twicelook.core.files import as_text
from twicelook.core.s3 import S3Path

Named = TypeVar("Named", bound=str | Path)
if TYPE_CHECKING:
    _Path = Path
else:
    _Path = type(Path())

# A root that starts a word or follows a compiler's -I or -L, and the folders after it. A folder's name may
# have spaces and quotes within it, but it does not end in one.
_FOLDERS_FROM_A_ROOT = re.compile(
    r"(?:(?<![^\s'\"(\[=,;])|(?<=\s-[IL]))(?:file://)?(?:[A-Za-z]:)?[/\\]+"
    r"(?:[^/\\\n:,]*[^/\\\s:,'\"(=](?<!\s-[IL])[/\\]+)+"
)

# A root that starts a word, a file URL or a compiler's -I or -L. The slashes of URLs and base64 are none.
_ROOT = re.compile(
    r"(?:(?<![\w./\\~+])(?<!base64,)|(?<=\s-[IL]))"
    r"(?:file://+(?:[A-Za-z]:/)?|[A-Za-z]:(?:\\+|/(?!/))|\\{2,}(?=\w)|/(?![/\s])|(?:\.\./)+(?=home/|Users/))"
)
# Where the disk cannot tell how far a path goes, a folder's name has at most four words, and none of several
# has a dot. Only the name of a home folder may have quotes.
_FOLDERS = re.compile(
    r"(?:(?:(?:Users|home)[/\\]+[^/\\\n:]+|[^\s/\\'\",]+|[^\s/\\'\",.]+(?: \w[^\s/\\'\",.]*){1,3})[/\\]+)*"
)
_NEXT_FOLDER = re.compile(r"[^/\\\n]+[/\\]+")
_ROOTED = re.compile(r"file:/|[A-Za-z]:[\\/]|\\\\\w|(~[\w.-]*|\.\.)[\\/]|/+[^/\s][^/]*/", re.IGNORECASE)
_HOMES = ("home", "users", "documents and settings")


def without_folders(text: str) -> str:
    """The text with each absolute path in it cut to its last part.

    >>> without_folders("No such file: '/home/jane/models/best.onnx'")
    "No such file: 'best.onnx'"
    """
    if len(home := str(Path.home())) > 1:  # its last part is the very name to hide
        text = re.sub(rf"(?<![\w./\\]){re.escape(home)}(?![\w/\\-]|\.\w)", "~", text)
    kept, at = [], 0
    while root := _ROOT.search(text, at):
        start = root.start() + len("file://") * root[0].startswith("file://")
        end = root.end()
        while (folder := _NEXT_FOLDER.match(text, end)) and os.path.isdir(text[start : folder.end()]):  # noqa: PTH112
            end = folder.end()
        if text[start:end].strip("/\\").endswith(("Users", "home")):  # another machine's user
            end = root.end()
        end += len(next(_FOLDERS.finditer(text, end))[0])
        kept.append(text[at : root.start() if end > root.end() else end])
        at = end
    return "".join(kept) + text[at:]


def public_names(paths: Iterable[Named], *, of_images: bool = False) -> dict[Named, str]:
    """A name for each path that is fit to be passed on. Paths that differ get names that differ.

    A path below the working folder stays as it was typed. Any other is cut to as few of its last parts as
    tell it from the others, short of a home folder. Images are ordered and grouped by their folders, so
    those ``of_images`` lose only the folders that they all share.

    >>> list(public_names(["a/1.jpg", "/srv/mon/2.jpg", "/srv/tue/2.jpg", "/srv/tue/3.jpg"]).values())
    ['a/1.jpg', 'mon/2.jpg', 'tue/2.jpg', '3.jpg']
    """
    names = {path: as_text(path.as_posix() if isinstance(path, PurePath) else path) for path in paths}
    steps = {
        path: steps_below_home(as_text(os.path.abspath(path)) if isinstance(path, Path) else name) or ["home"]  # noqa: PTH100
        for path, name in names.items()
        if not isinstance(path, S3Path) and (is_rooted(name) if of_images else _leads_elsewhere(name))
    }
    levels = zip(*(own[:-1] for own in steps.values()), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    lengths = {path: len(own) - shared if of_images else 1 for path, own in steps.items()}
    while True:
        names |= {path: "/".join(steps[path][-length:]) for path, length in lengths.items()}
        uses = Counter(names.values())
        if not (
            short := [path for path in steps if uses[names[path]] > 1 and lengths[path] < len(steps[path])]
        ):
            break
        lengths |= {path: lengths[path] + 1 for path in short}
    alike = (path for path in steps if uses[names[path]] > 1)
    return names | {path: f"{number}/{names[path]}" for number, path in enumerate(alike, 1)}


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
    # Before Python 3.12, a path hands on its class to the paths that are made from it, and nothing else.
    kind: type[Path] = type("NamedPath", (_NamedPath,), {"known_as": (root, name, as_prefix)})
    return kind(path)


class _NamedPath(_Path):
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

    Our own messages have no need of this, and a page or a record must never be given to it.

    >>> quoted(FileNotFoundError(2, "No such file", "/home/jane/my models/best.onnx"))
    "[Errno 2] No such file: 'best.onnx'"
    """
    text = str(foreign)
    if len(home := expanduser("~")) > 1:  # noqa: PTH111 (Path.home can raise)
        text = re.sub(rf"(?<![\w./\\]){re.escape(home)}(?![\w/\\-]|\.\w)", "~", text)
    return _FOLDERS_FROM_A_ROOT.sub("", text)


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


def shortened(names: Iterable[str]) -> dict[str, str]:
    """Each rooted path, without its home and the folders that all share. Each stays distinct."""
    distinct = list(dict.fromkeys(names))
    steps = {name: steps_below_home(name) or ["home"] for name in distinct if is_rooted(name)}
    levels = zip(*(own[:-1] for own in steps.values()), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    short = {name: "/".join(own[shared:]) for name, own in steps.items()}
    uses = Counter(short.get(name, name) for name in distinct)
    folders: dict[str, int] = {}
    for name, tail in short.items():
        if uses[tail] > 1:
            short[name] = f"folder-{folders.setdefault(name[: -len(tail)], len(folders) + 1)}/{tail}"
    return short


def with_texts(document: Any, change: Callable[[str], str]) -> Any:
    """JSON-like data with every string changed, keys included."""
    if isinstance(document, Mapping):
        if document.keys() == {"size", "counts"}:  # a COCO mask, whose packed text can look like a path
            return document
        return {with_texts(key, change): with_texts(value, change) for key, value in document.items()}
    if isinstance(document, list | tuple):
        return [with_texts(each, change) for each in document]
    return change(document) if isinstance(document, str) else document


def without_folders_in(document: Any) -> Any:
    """JSON-like data with ``without_folders`` applied to every string."""
    return with_texts(document, lambda text: without_folders(text) if "/" in text or "\\" in text else text)
