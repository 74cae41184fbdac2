"""Which files a batch holds, what they are called, and what their outputs will be called."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath

from twicelook.media import IMAGE_SUFFIXES, list_pictures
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
    return [Entry(file, stem_of(name)) for file, name in list_pictures(paths, warnings, leave_out).items()]


def stem_of(name: PurePath) -> PurePosixPath:
    """Only a picture's suffix is taken off: the rest of ``box v1.2`` is part of its name."""
    return PurePosixPath(name.with_suffix("") if name.suffix.lower() in IMAGE_SUFFIXES else name)


def with_distinct_stems(entries: Sequence[Entry]) -> list[Entry]:
    """``a.png`` and ``a.jpg`` may both be saved as JPEG, so each gets its old suffix into its name."""
    counts = Counter(folded(str(entry.stem)) for entry in entries)
    taken: set[str] = set()
    distinct = []
    for entry in entries:
        name = os.fsdecode(os.fsencode(re.sub(r"[\x00-\x1f\\]", "_", entry.stem.name))[:_LONGEST_STEM])
        if counts[folded(str(entry.stem))] > 1 and entry.sku is None:
            name += entry.path.suffix.lower().replace(".", "-")
        stem, number = entry.stem.with_name(name), 1
        while folded(str(stem)) in taken:
            number += 1
            stem = entry.stem.with_name(f"{name}-{number}")
        taken.add(folded(str(stem)))
        distinct.append(replace(entry, stem=stem))
    return distinct
