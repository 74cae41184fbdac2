"""A catalog's SQLite file: its tables, its index, and changes that are all or nothing."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from twicelook.core.arrays import Floats
from twicelook.core.errors import InputError, OutputError, os_errors_as
from twicelook.core.keys import UNKNOWN
from twicelook.core.s3 import S3Path

FORMAT = 2
FILE = "catalog.sqlite"
JOURNAL = f"{FILE}-journal"
"""SQLite's record of a change under way. The next run undoes the change from it, and removes it."""
_FAILED_WRITES = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_FSYNC
# The bulky columns have a table of their own, so that reading the index does not page through them.
SCHEMA = """
create table if not exists revisions (revision integer primary key, change text not null);
create table if not exists refs (
    id text primary key, sku text not null, source text not null, size real, gist blob not null);
create index if not exists refs_by_sku on refs (sku);
create table if not exists pictures (
    id text primary key references refs on delete cascade,
    look blob not null, cutout blob not null, shot blob not null);
create table if not exists trained (record text not null, model blob not null, pictures blob not null);
create table if not exists encoder (name text not null);
"""
# A catalog gets these two with its next change. References from before have no origin.
_ORIGINS = """
create table if not exists origins (
    id text primary key references refs on delete cascade,
    file text not null, pixels text not null, by_training integer not null)
"""
# A code that was read on a reference goes when that reference goes.
_BARCODES = """
create table if not exists barcodes (
    code text not null, sku text not null, read_on text references refs on delete cascade)
"""
_UNRECORDED_ENCODER = "dinov2-small-early-1"  # made the features of a catalog that has no such table


class NoCatalogError(InputError):
    """The folder has no catalog yet."""


@dataclass(frozen=True)
class Index:
    """Every reference, in the order of ``skus``; ``starts`` is where each SKU's begin."""

    ids: list[str]
    sources: list[str]
    sizes: Floats
    gists: Floats
    skus: list[str]
    starts: Floats

    def of_sku(self, sku: int) -> slice:
        return slice(*self.starts[sku : sku + 2])


class CatalogStore:
    """Keeps what it has read. Open it again to see another process's changes."""

    def __init__(self, folder: Path, create: bool, encoder: str) -> None:
        self.folder, self.file = folder, folder / FILE
        if isinstance(self.file, S3Path):
            with os_errors_as(InputError, f"Cannot fetch the catalog {self.file}"):
                self.file = self.file.local_copy()
        if not self._is_made():
            if not create:
                raise NoCatalogError(f"{folder} is not a catalog. Make one with `twicelook catalog add`.")
            self._create(encoder)

    def _is_made(self) -> bool:
        """SQLite makes its file before the tables, so a first run that was stopped can leave it blank."""
        if not self.file.is_file():
            return False
        with self._opened() as db:
            tables = {name for (name,) in db.execute("select name from sqlite_master")}
            (format,) = db.execute("pragma user_version").fetchone()
        if format > FORMAT:
            raise InputError(f"{self.folder} is in catalog format {format}. It needs a newer Twicelook.")
        if tables and "refs" not in tables:
            raise InputError(f"{self.file} is a database of another kind, and not a catalog.")
        return bool(tables)

    def _create(self, encoder: str) -> None:
        with os_errors_as(OutputError, f"Cannot make the catalog {self.folder}"):
            self.folder.mkdir(parents=True, exist_ok=True)
        with self._opened("rwc") as db:
            db.executescript(f"begin immediate; {SCHEMA} pragma user_version = {FORMAT};")
            db.execute("insert into encoder values (?)", [encoder])

    @contextmanager
    def _opened(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        """One transaction. A file that cannot be written is opened for reading alone."""
        address = f"{self.file.resolve().as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=60)) as db, db:
                db.executescript("pragma foreign_keys = on; pragma secure_delete = on;")
                yield db
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) in _FAILED_WRITES:
                raise OutputError(
                    f"Cannot write to the catalog in {self.folder}: {error}. It keeps what it held. "
                    "Make room on the disk, and run the command again."
                ) from error
            raise InputError(f"The catalog in {self.folder} cannot be used: {error}.") from error

    @contextmanager
    def _changing(self, change: str) -> Iterator[sqlite3.Connection]:
        with self._opened() as db:
            db.execute("insert into revisions (change) values (?)", [change])
            db.execute(_ORIGINS)
            db.execute(_BARCODES)
            yield db
        self._forget()

    def _forget(self) -> None:
        """All that has been read from the file."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]

    @cached_property
    def revision(self) -> int:
        with self._opened() as db:
            return int(db.execute("select count(*) from revisions").fetchone()[0])

    @cached_property
    def index(self) -> Index:
        with self._opened() as db:
            rows = db.execute(
                "select id, sku, source, size, gist from refs where sku != ? order by sku, source, id",
                [UNKNOWN],
            ).fetchall()
        ids, skus, sources, sizes, gists = map(list, zip(*rows, strict=True)) if rows else ([],) * 5
        starts = [at for at, sku in enumerate(skus) if at == 0 or sku != skus[at - 1]]
        return Index(
            ids,
            sources,
            np.array(sizes, np.float32),
            np.frombuffer(b"".join(gists), "<f2").reshape(len(ids), -1 if ids else 0).astype(np.float32),
            [skus[at] for at in starts],
            np.array([*starts, len(ids)]),
        )


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("select 1 from sqlite_master where name = ?", [name]).fetchone())


def encoder_of(db: sqlite3.Connection) -> str:
    row = has_table(db, "encoder") and db.execute("select name from encoder").fetchone()
    return str(row[0]) if row else _UNRECORDED_ENCODER
