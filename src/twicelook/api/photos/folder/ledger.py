"""The ledger of an output folder: which files Twicelook wrote there, and from which input.

A file is ours only while its content is what the ledger says. Nothing else is ever replaced or removed.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from twicelook.api.photos.naming.entries import Entry, number_in
from twicelook.core.files import STATE, to_path, write_atomically
from twicelook.core.s3 import S3Path
from twicelook.photos.records import PhotoResult

READY, MASKS = "ready", "masks"
RECORDS = "ledger"
_READERS = 16  # threads; in S3 each read is a round trip
Read = TypeVar("Read")


class Record(BaseModel):
    """What one photo, under one SKU, gave. ``result.output`` and ``result.mask`` start at the folder."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    result: PhotoResult
    source: str = ""
    """The input, as ``Ledger.source_of`` spells it."""
    home: str = ""
    """Where the output folder was when ``source`` was spelt, as ``Ledger.home`` gives it."""
    market: str = ""
    verified: bool = True
    stem: str = ""
    signature: str = ""
    """Of all that the result depends on: content, profile, options and version."""
    written: dict[str, str] = {}
    """The SHA-256 of each file, by its path within the folder."""
    fingerprint: bytes = b""
    palette: bytes = b""
    identifier: str | None = None
    number: int = 0
    """Its place among its SKU's secondary images, from 1."""
    keeps_colours: bool = False
    accepted: bool = False
    """Whether a person has said to use this picture in this role, even if it is stopped."""
    before: bytes = b""
    after: bytes = b""
    """JPEG previews. For a photo with a proposal they are large, and the second is that cut-out."""

    @model_validator(mode="after")
    def _states_its_position(self) -> Self:
        if self.result.role == "secondary":
            self.result.position = self.number = self.number or number_in(self.stem)
        return self

    @property
    def key(self) -> tuple[str, str | None]:
        return self.source, self.result.sku


@dataclass(frozen=True)
class Ledger:
    """One file a record, so that workers need no lock and a kill leaves no half record."""

    folder: Path
    shelf: str = ""
    """A market's own subfolder of ``ready/``, where the folder holds several markets."""

    def name(self, top: str, below: str = "") -> str:
        """An output's path within the folder."""
        return "/".join(filter(None, (top, self.shelf, below)))

    def source_of(self, path: Path) -> str:
        """Relative to the folder, so that photos and outputs can be moved or copied together."""
        return _spelling(self._seen_from_here(path.parent), path)

    def sources_of(self, entries: Sequence[Entry]) -> dict[Path, str]:
        place = cache(self._seen_from_here)
        return {each.path: _spelling(place(each.path.parent), each.path) for each in entries}

    def _seen_from_here(self, folder: Path) -> Path:
        folder = folder.resolve()
        if not (isinstance(folder, S3Path) or isinstance(self.folder, S3Path)):
            with suppress(ValueError):  # they are on two drives
                return Path(os.path.relpath(folder, spelt_path(self.home)))
        return folder

    @cached_property
    def home(self) -> str:
        """The folder's own place, by which the photos are found if it is moved without them."""
        return os.fsencode(str(self.folder.resolve())).hex()

    def path_of(self, source: str, home: str = "") -> Path:
        """As seen from ``home``, which is by default the folder's present place."""
        path = spelt_path(source)
        if isinstance(path, S3Path) or path.is_absolute():
            return path
        return Path(os.path.normpath(spelt_path(home or self.home) / path))

    def entry_of(self, record: Record) -> Entry:
        photo = record.result
        return Entry(
            self.path_of(record.source),
            PurePosixPath(record.stem),
            photo.sku,
            photo.role,
            label=photo.file,
            number=record.number,
            identifier=record.identifier,
            keeps_colours=record.keeps_colours,
        )

    def changed_files(self, records: Sequence[Record]) -> set[str]:
        """Those of the records' files that are missing, or that someone has edited."""
        written = [pair for record in records for pair in record.written.items()]
        found = read_each(sha256_of, [self.folder / name for name, _ in written])
        return {name for (name, digest), now in zip(written, found, strict=True) if now != digest}

    def replace(self, record: Record, files: dict[str, bytes]) -> None:
        if earlier := _parsed(self._place(record.key)):
            self.withdraw(earlier)
        self.add(record, files)

    def add(self, record: Record, files: dict[str, bytes]) -> None:
        """The record goes first: after a kill it names files to redo. A lone file would be a stranger."""
        record.written |= {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        write_atomically(self._place(record.key), record.model_dump_json().encode())
        for name, data in files.items():
            write_atomically(self.folder / name, data)

    def withdraw(self, record: Record) -> None:
        for name, digest in record.written.items():
            if sha256_of(path := self.folder / name) == digest:
                path.unlink(missing_ok=True)
                self._prune(PurePosixPath(name))
        self.forget(record)

    def forget(self, record: Record) -> None:
        self._place(record.key).unlink(missing_ok=True)

    def _place(self, key: tuple[str, str | None]) -> Path:
        name = hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
        return self.folder / STATE / self.name(RECORDS, f"{name}.json")

    def _prune(self, name: PurePosixPath) -> None:
        """Remove the subfolders that a file's removal has left empty."""
        with suppress(OSError):  # one is not empty, or they are in S3, which has none
            for parent in name.parents[:-2]:
                (self.folder / parent).rmdir()


def _spelling(folder: Path, file: Path) -> str:
    return os.fsencode(str(folder / file.name)).hex()  # a path need not be valid Unicode


def spelt_path(spelling: str) -> Path:
    return to_path(os.fsdecode(bytes.fromhex(spelling)))


def read_each(read: Callable[[Path], Read], paths: Sequence[Path]) -> list[Read]:
    if not any(isinstance(path, S3Path) for path in paths):
        return list(map(read, paths))
    with ThreadPoolExecutor(_READERS) as pool:
        return list(pool.map(read, paths))


def read_records(files: Sequence[Path]) -> dict[Path, Record]:
    paths = [path for path in files if path.suffix == ".json"]
    return {path: found for path, found in zip(paths, read_each(_parsed, paths), strict=True) if found}


def within(written: str | None, top: str) -> str | None:
    """A reported output's path from the output folder on, whatever that folder was called then."""
    name = written and f"{top}/" + f"/{written}".replace("\\", "/").rpartition(f"/{top}/")[2]
    return name if name and _is_output(name) else None


def _parsed(path: Path) -> Record | None:
    with suppress(FileNotFoundError, ValidationError):
        record = Record.model_validate_json(path.read_bytes())
        return record if all(map(_is_output, record.written)) else None
    return None


def _is_output(name: str) -> bool:
    top, *below = name.split("/")
    return top in (READY, MASKS) and bool(below) and not {"", ".."} & set(below)


def sha256_of(path: Path) -> str | None:
    """None if there is no such file. A pipe, which would be waited on for ever, is none."""
    if isinstance(path, S3Path) or path.is_file():
        with suppress(FileNotFoundError), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None
