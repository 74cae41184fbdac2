"""A workspace folder: one database, and the runs' files."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
from sqlalchemy import URL, Connection, Engine, create_engine
from sqlalchemy.event import listens_for
from sqlalchemy.exc import DatabaseError, IntegrityError

from twicelook.errors import ConflictError, InputError, OutputError
from twicelook.workspace.blobs import Blobs

DATABASE = "workspace.sqlite"


def default_home() -> Path:
    return Path(os.environ.get("TWICELOOK_HOME") or platformdirs.user_data_dir("twicelook")).expanduser()


@dataclass(frozen=True)
class Workspace:
    """It pickles as its addresses, so a worker process gets connections of its own."""

    home: Path
    read_only: bool = False

    @classmethod
    def open(cls, home: Path | None = None) -> "Workspace":
        """Make it if need be, and bring its schema up to date."""
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        workspace = cls((home or default_home()).absolute())
        try:
            workspace.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise OutputError(f"Cannot make the workspace {workspace.home}: {error.strerror}.") from error
        config = Config()
        config.set_main_option(
            "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
        )
        with workspace.writing() as db:
            config.attributes["connection"] = db
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise InputError(
                    f"{workspace.home} was made by a newer Twicelook. Upgrade to open it."
                ) from error
        return workspace

    def blobs(self, run: str) -> Blobs:
        return Blobs(self.home / "blobs" / run)

    @property
    def engine(self) -> Engine:
        return _engine(self.home / DATABASE, self.read_only)

    def reading(self) -> AbstractContextManager[Connection]:
        """A connection that sees one moment of the database."""
        return self._transaction("begin")

    def writing(self) -> AbstractContextManager[Connection]:
        """All or nothing. Writers take turns from the start, so what one has read stays true."""
        return self._transaction("begin immediate")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as db:
                db.exec_driver_sql(begin)
                yield db
        except IntegrityError as error:
            raise ConflictError("Something that this depends on was changed or deleted meanwhile.") from error
        except DatabaseError as error:
            raise OutputError(f"The workspace's database cannot be used: {error.orig}.") from error

    def scrub(self) -> None:
        """Deleted rows are overwritten in the database. This clears them from its log too."""
        with self.engine.connect() as db:
            db.exec_driver_sql("pragma wal_checkpoint(truncate)")


@cache
def _engine(path: Path, read_only: bool) -> Engine:
    address = f"{path.as_uri()}?mode={'ro' if read_only else 'rwc'}"
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        creator=lambda: sqlite3.connect(address, 30, isolation_level=None, check_same_thread=False, uri=True),
        pool_size=8,
        max_overflow=-1,
    )

    @listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        if not read_only:
            connection.executescript(
                "pragma journal_mode = wal; pragma foreign_keys = on; pragma secure_delete = on"
            )

    return engine
