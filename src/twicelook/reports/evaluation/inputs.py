"""How a report records its inputs, so that they can be found again without naming their folders."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from twicelook.core.files import read_bytes
from twicelook.core.privacy import named, public_names, steps_below_home
from twicelook.scoring.evaluation import Source

_MASK = "?"
# Enough of a name's hash to pick it from its neighbours, and far too little to tell what the name was.
_MASK_DIGITS = 2


class SavedInput(BaseModel):
    """``files`` has a hash for each file of a folder or dataset; ``sha256`` is then the hash of that list.

    ``path`` is for readers. ``path_from_root`` has every name masked, and so has ``path_from_report`` if it
    leaves the report's folder. ``place`` is a hash of the full path. Reports of revision 1 have full paths
    in place of ``path_from_root`` and ``place``.
    """

    role: str
    path: str
    path_from_report: str
    format: str | None
    sha256: str
    files: dict[str, str]
    path_from_root: str = ""
    place: str = ""
    uploaded: bool = False
    """A workspace scored it, so no file on this disk is known to be that input unless it is equal."""

    def was_at(self, path: Path) -> bool:
        """Whether this is the very place that the input was read from."""
        if self.place:
            return _place(path, self.sha256) == self.place
        return Path(self.path).is_absolute() and _real(path) == _real(Path(self.path))


def saved_input(source: Source, folder: Path) -> SavedInput:
    """For a report that will lie in ``folder``."""
    shown = f"{named(source.path)}"
    if source.uploaded is not None:
        return SavedInput(
            role=source.role,
            path=shown,
            path_from_report=shown,
            format=source.format,
            sha256=source.uploaded,
            files={},
            uploaded=True,
        )
    hashes = file_hashes(source.path, source.files)
    alone = list(source.files) == [source.path]
    hashes = with_short_names(hashes)
    digest = next(iter(hashes.values())) if alone else seal(hashes)
    real, route = _real(source.path), Path(_relative(source.path, folder))
    within = (
        not route.anchor and ".." not in route.parts and len(route.parts) <= len(steps_below_home(str(real)))
    )
    return SavedInput(
        role=source.role,
        path=shown,
        path_from_report=route.as_posix() if within else _masked(route),
        format=source.format,
        sha256=digest,
        files={} if alone else hashes,
        path_from_root=_masked(real),
        place=_place(real, digest),
    )


def follow(start: Path, route: str) -> Iterator[Path]:
    """Whatever exists at the end of a route from ``start``. A masked name may fit more than one."""
    places = [start]
    for step in Path(route).parts:
        found = [place / step for place in places]
        for place in places if step.startswith(_MASK) else ():
            with suppress(OSError):
                found += sorted(each for each in place.iterdir() if _mask(each.name) == step)
        places = [place for place in found if os.path.exists(place)]  # noqa: PTH110 (Path.exists can raise)
    return iter(places)


def seal(record: Mapping[str, Any]) -> str:
    """A hash of everything else in the record. It exposes edits; it is not a signature."""
    content = {key: value for key, value in record.items() if key != "seal"}
    return sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_hashes(path: Path, files: Sequence[Path]) -> dict[str, str]:
    home = path if path.is_dir() else path.parent
    # A file's name need not be valid Unicode, but a JSON key must be.
    names = (_relative(file, home).encode(errors="backslashreplace").decode() for file in files)
    return {name: sha256(read_bytes(file)) for name, file in zip(names, files, strict=True)}


def with_short_names(hashes: Mapping[str, str]) -> dict[str, str]:
    """A dataset's settings can lead to files anywhere, through the user's home too."""
    short = public_names(hashes, keep_folders=True)
    return {short[name]: digest for name, digest in hashes.items()}


def _mask(name: str) -> str:
    return _MASK + sha256(os.fsencode(name))[:_MASK_DIGITS]


def _masked(path: Path) -> str:
    return Path(*(step if step in ("..", path.anchor) else _mask(step) for step in path.parts)).as_posix()


def _place(path: Path, salt: str) -> str:
    return sha256(salt.encode() + os.fsencode(_real(path)))


def _real(path: Path) -> Path:
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def _relative(path: Path, start: Path) -> str:
    path, start = _real(path), start.resolve()
    # On Windows no relative path leads to another drive.
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()
