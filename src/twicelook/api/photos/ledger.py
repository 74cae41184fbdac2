"""The ledger of an output folder: which files Twicelook wrote there, and from which input.

A file is ours only while its content is what the ledger says. Nothing else is ever replaced or removed.
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from twicelook.api.photos.inputs import Entry, number_in, stem_of
from twicelook.core.files import STATE, as_text, files_under, to_path, write_atomically
from twicelook.core.s3 import S3Path
from twicelook.photos.records import CheckResult, Code, PhotoResult

READY, MASKS = "ready", "masks"
_RECORDS = f"{STATE}/ledger"
_READERS = 16  # threads; in S3 each read is a round trip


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
            self.result.position = self.number or number_in(self.stem)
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
        spelt = str(path)
        if not isinstance(path, S3Path):
            spelt = str(path.parent.resolve() / path.name)
            if not isinstance(self.folder, S3Path):
                with suppress(ValueError):  # they are on two drives
                    spelt = os.path.relpath(spelt, self.folder.resolve())
        return os.fsencode(spelt).hex()  # a path need not be valid Unicode

    @property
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

    def records(self) -> list[Record]:
        return sorted(
            self._read(self.folder / _RECORDS / self.shelf).values(), key=lambda record: record.stem
        )

    def whole_records(self) -> list[Record]:
        """Those whose files are all as they were written."""
        changed = self.changed_files(records := self.records())
        return [record for record in records if not changed & record.written.keys()]

    def find(self, entry: Entry) -> Record | None:
        """The entry's record, if its files are all as they were written."""
        record = _parsed(self._place((self.source_of(entry.path), entry.sku)))
        return record if record and not self.changed_files([record]) else None

    def changed_files(self, records: list[Record]) -> set[str]:
        """Those of the records' files that are missing, or that someone has edited."""
        written = [pair for record in records for pair in record.written.items()]
        with ThreadPoolExecutor(_READERS) as pool:
            found = pool.map(sha256_of, [self.folder / name for name, _ in written])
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

    def rebuild(self, report: CheckResult | None) -> None:
        """Take over the records of release 0.1 or, if the ledger was deleted, the report's files."""
        journal = self._read(self.folder / STATE)
        found = [record for record in journal.values() if not self.changed_files([record])]
        if report and not (journal or files_under(self.folder / _RECORDS)):
            found = [self._from_report(photo) for photo in report.photos if photo.output or photo.mask]
        for record in found:
            photo = record.result
            if name := photo.output or photo.mask:
                photo.market = record.market = photo.market or (report.market if report else "")
                shelf = name.split("/")[1] if report and len(report.markets) > 1 else ""
                below = name.partition("/")[2].removeprefix(f"{shelf}/")
                record.source, record.stem = (
                    self.source_of(to_path(photo.file)),
                    str(stem_of(PurePosixPath(below))),
                )
                photo.file = as_text(Path(photo.file).name)
                photo.notes = [note for note in photo.notes if note.code != Code.DUPLICATE]
                Ledger(self.folder, shelf).add(record, {})
        for path in journal:
            path.unlink()

    def _from_report(self, photo: PhotoResult) -> Record:
        output, mask = within(photo.output, READY), within(photo.mask, MASKS)
        written = {name: sha256_of(self.folder / name) or "" for name in (output, mask) if name}
        if output and photo.output_sha256:
            written[output] = photo.output_sha256
        return Record(result=photo.model_copy(update={"output": output, "mask": mask}), written=written)

    def _place(self, key: tuple[str, str | None]) -> Path:
        name = hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
        return self.folder / _RECORDS / self.shelf / f"{name}.json"

    def _read(self, folder: Path) -> dict[Path, Record]:
        paths = [path for path in files_under(folder) if path.suffix == ".json" and path.parent == folder]
        with ThreadPoolExecutor(_READERS) as pool:
            return {path: found for path, found in zip(paths, pool.map(_parsed, paths), strict=True) if found}

    def _prune(self, name: PurePosixPath) -> None:
        """Remove the subfolders that a file's removal has left empty."""
        if not isinstance(self.folder, S3Path):
            with suppress(OSError):
                for parent in name.parents[:-2]:
                    (self.folder / parent).rmdir()


def spelt_path(spelling: str) -> Path:
    return to_path(os.fsdecode(bytes.fromhex(spelling)))


def stored_shelves(folder: Path) -> list[str]:
    return sorted(
        {path.parent.name for path in files_under(folder / _RECORDS) if path.parent != folder / _RECORDS}
    )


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
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None
