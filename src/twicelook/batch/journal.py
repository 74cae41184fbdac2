"""What a batch has finished, kept so that a rerun can skip it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from twicelook.files import write_atomically


@dataclass(frozen=True)
class Journal:
    """One file an item, written atomically, so workers need no lock and a kill leaves no half entry."""

    folder: Path

    def get(self, item: str) -> bytes | None:
        with suppress(OSError):
            return self._path(item).read_bytes()
        return None

    def put(self, item: str, entry: bytes) -> None:
        write_atomically(self._path(item), entry)

    def _path(self, item: str) -> Path:
        return self.folder / f"{hashlib.sha256(ascii(item).encode()).hexdigest()[:32]}.json"
