"""Which files a batch holds, what they are called, and what their outputs will be called."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from twicelook.errors import ImageError, InputError
from twicelook.media import IMAGE_SUFFIXES, read_header
from twicelook.photos.records import Role

_LONGEST_STEM = 200  # bytes; file systems take 255 with the suffix


@dataclass(frozen=True)
class Entry:
    path: Path
    stem: PurePosixPath
    """Where its outputs go within their folders, without a suffix."""
    sku: str | None = None
    role: Role = "main"
    missing: bool = False
    """Listed in the manifest, and not found."""
    copy: int = 0
    """Counts up where one file serves several SKUs."""


def folded(name: str) -> str:
    """A name as file systems that ignore case and Unicode form see it."""
    return unicodedata.normalize("NFC", name).casefold()


def gather(paths: Sequence[Path], leave_out: Sequence[Path], warnings: list[str]) -> list[Entry]:
    """Every file named, and every picture under the folders named, once each."""
    entries: dict[str, Entry] = {}
    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"{path} does not exist.")
        if path.is_dir():
            base = Path(path.resolve().name if len(paths) > 1 else "")
            found = [(file, base / file.relative_to(path)) for file in _pictures(path, leave_out, warnings)]
        else:
            found = [(path, Path(path.name))]
        for file, relative in found:
            stem = relative.with_suffix("") if relative.suffix.lower() in IMAGE_SUFFIXES else relative
            place = os.path.realpath(file.parent) + os.sep + file.name
            entries.setdefault(place, Entry(file, PurePosixPath(stem.as_posix())))
    if not entries:
        raise InputError(f"There is no picture in {', '.join(map(str, paths))}.")
    return list(entries.values())


def with_distinct_stems(entries: Sequence[Entry]) -> list[Entry]:
    """``a.png`` and ``a.jpg`` may both be saved as JPEG, so each gets its old suffix into its name."""
    counts = Counter(folded(str(entry.stem)) for entry in entries)
    taken: set[str] = set()
    distinct = []
    for entry in entries:
        name = os.fsdecode(os.fsencode(entry.stem.name)[:_LONGEST_STEM])
        if counts[folded(str(entry.stem))] > 1 and entry.sku is None:
            name += entry.path.suffix.lower().replace(".", "-")
        stem, number = entry.stem.with_name(name), 1
        while folded(str(stem)) in taken:
            number += 1
            stem = entry.stem.with_name(f"{name}-{number}")
        taken.add(folded(str(stem)))
        distinct.append(replace(entry, stem=stem))
    return distinct


def _pictures(root: Path, leave_out: Sequence[Path], warnings: list[str]) -> Iterator[Path]:
    def unlisted(error: OSError) -> None:
        warnings.append(f"The folder {error.filename} cannot be read: {error.strerror}.")

    others = []
    for folder, subfolders, names in os.walk(root, onerror=unlisted):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith((".", "__MACOSX")) and Path(folder, name).resolve() not in leave_out
        )
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(("._", ".DS_"))):
            if path.suffix.lower() in IMAGE_SUFFIXES or _is_picture(path):
                yield path
            else:
                others.append(path.name)
    if others:
        listed = ", ".join(others[:5]) + (", ..." if len(others) > 5 else "")
        warnings.append(f"Passed over {len(others)} in {root} that are not pictures: {listed}")


def _is_picture(path: Path) -> bool:
    try:
        return path.is_file() and bool(read_header(path))
    except ImageError:
        return False
