"""What differs between SQLite and PostgreSQL."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Engine, NullPool, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError

from twicelook.core.errors import InputError, needs_extra


@dataclass(frozen=True)
class Sqlite:
    path: Path
    read_only: bool = False

    begin_reading = "begin"
    begin_writing = "begin immediate"
    # Deleted rows are overwritten in the database. This clears them from its log too.
    scrub = "pragma wal_checkpoint(truncate)"

    @property
    def engine(self) -> Engine:
        return _sqlite(self.path, self.read_only)

    @contextmanager
    def turn(self, name: str) -> Iterator[bool]:
        """Whether this process now has it. The system takes it from one that is killed."""
        lock = FileLock(self.path.with_name(f"{name}.lock"), timeout=0)
        with ExitStack() as stack:
            with suppress(Timeout):
                stack.enter_context(lock)
            yield lock.is_locked


@dataclass(frozen=True)
class Postgres:
    url: str = field(repr=False)

    begin_reading = "set transaction isolation level repeatable read, read only"
    begin_writing = f"select pg_advisory_xact_lock({zlib.crc32(b'twicelook')})"
    scrub = "vacuum (skip_locked) runs, items, events, lane_events"

    @property
    def engine(self) -> Engine:
        return _postgres(self.url)

    @contextmanager
    def turn(self, name: str) -> Iterator[bool]:
        """Whether this process now has it. The server takes it away with the connection."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            db.detach()
            yield bool(db.scalar(select(func.pg_try_advisory_lock(zlib.crc32(f"twicelook {name}".encode())))))


@cache
def _sqlite(path: Path, read_only: bool) -> Engine:
    def connect() -> sqlite3.Connection:
        address = f"{path.as_uri()}?mode={'ro' if read_only else 'rwc'}"
        db = sqlite3.connect(address, timeout=30, isolation_level=None, check_same_thread=False, uri=True)
        if not read_only:
            db.executescript("pragma journal_mode = wal; pragma foreign_keys = on; pragma secure_delete = on")
        return db

    # A connection that was kept would go on reading a snapshot after another has taken its place.
    pool = {"poolclass": NullPool} if read_only else {"pool_size": 8, "max_overflow": -1}
    return create_engine(URL.create("sqlite", database=str(path)), creator=connect, **pool)


@cache
def _postgres(address: str) -> Engine:
    try:
        if not (url := make_url(address)).drivername.startswith("postgres"):
            raise ValueError
        options = {"connect_timeout": 10, "client_encoding": "utf8"}
        url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, pool_size=8, max_overflow=-1, pool_pre_ping=True, connect_args=options)
    except (ArgumentError, ValueError):
        raise InputError("TWICELOOK_DATABASE must be like postgresql://user:password@host/name.") from None
    except ImportError as error:
        raise InputError(needs_extra("PostgreSQL", "postgres")) from error
