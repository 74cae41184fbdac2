"""Which photo a person means by a file's name, typed or pasted."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from twicelook.api.photos.naming.entries import Entry
from twicelook.core.errors import InputError
from twicelook.core.files import folded

_INERT = re.compile(r"^'(?=[=+@-])")  # how our own sheets keep one from running a formula
_INVISIBLE = re.compile("[\0\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")  # these come with pasted text


def as_it_looks(text: str) -> str:
    """As it looks: a no-break space is a space, and what cannot be seen is not there."""
    return re.sub(r"\s", " ", _INERT.sub("", _INVISIBLE.sub("", unicodedata.normalize("NFC", text)))).strip()


def _key(name: str) -> str:
    return folded(as_it_looks(name))


class FileIndex:
    """Finds the entry that a cell means: by any tail of its path, in any letter case, suffix or not."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_tail = defaultdict(list)
        for entry in entries:
            path = entry.path.absolute()
            for parts in {tuple(map(_key, variant.parts)) for variant in (path, path.with_suffix(""))}:
                for start in range(len(parts)):
                    self._by_tail[parts[start:]].append(entry)

    def find(self, cell: str, where: str) -> Entry:
        """A path from another computer is matched by its longest tail; a relative one must fit whole."""
        file = PurePosixPath(cell.replace("\\", "/"))
        if file.name in ("", ".."):
            raise InputError(f"{where}: no file is named.")
        parts = tuple(_key(part) for part in file.parts if part != "..")
        foreign = file.is_absolute() or file.parts[0].endswith(":")
        tails = (parts[start:] for start in range(len(parts) if foreign else 1))
        found = next((self._by_tail[tail] for tail in tails if tail in self._by_tail), [])
        found = [entry for entry in found if entry.stem.with_name(entry.path.name) == file] or found
        if len(found) > 1:
            raise InputError(
                f"{where}: {cell} could be {found[0].path} or {found[1].path}. Write it in full."
            )
        label = file.name if foreign else str(file)
        return found[0] if found else Entry(Path(file), PurePosixPath(file.name), missing=True, label=label)
