"""A workspace folder: one database, and the runs' files."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import platformdirs
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DatabaseError, DataError, IntegrityError

from twicelook.core.errors import ConflictError, InputError, OutputError, os_errors_as
from twicelook.core.files import check_writable
from twicelook.core.privacy import named, quoted
from twicelook.core.s3 import S3Path
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.databases import Postgres, Sqlite
from twicelook.workspace.store.schema import REVISION

DATABASE = "workspace.sqlite"
_Given = ParamSpec("_Given")
_Found = TypeVar("_Found")


def default_home() -> Path:
    return Path(os.environ.get("TWICELOOK_HOME") or platformdirs.user_data_dir("twicelook")).expanduser()


@dataclass(frozen=True)
class Workspace:
    """It pickles as its addresses, so a worker process gets connections of its own."""

    home: Path
    read_only: bool = False
    database_url: str | None = field(default=None, repr=False)
    blob_url: str | None = None

    @classmethod
    def open(cls, home: Path | None = None) -> "Workspace":
        """Make it if need be, and migrate its schema. Without ``home``, the environment says where."""
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        elsewhere = [None if home else os.environ.get(f"TWICELOOK_{name}") for name in ("DATABASE", "BLOBS")]
        workspace = cls((home or default_home()).absolute(), False, *elsewhere)
        if workspace.blob_url:
            if not workspace.blob_url.startswith("s3://"):
                raise InputError("TWICELOOK_BLOBS must be like s3://bucket/prefix.")
            check_writable(workspace.blobs("trial").folder)
        with os_errors_as(OutputError, f"Cannot make the workspace {workspace.home}"):
            workspace.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        config = Config()
        config.set_main_option(
            "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
        )
        with workspace.writing() as db:
            config.attributes |= {"connection": db, "workspace": workspace}
            try:
                command.upgrade(config, REVISION)
            except CommandError as error:
                raise InputError(
                    f"{workspace.home} was made by a newer Twicelook. Upgrade to open it."
                ) from error
        return workspace

    def blobs(self, run: str) -> Blobs:
        local = named(self.home / "blobs" / run, "the run's files")
        return Blobs(S3Path(self.blob_url, run) if self.blob_url else local, local)

    @property
    def database(self) -> Sqlite | Postgres:
        return (
            Postgres(self.database_url) if self.database_url else Sqlite(self.home / DATABASE, self.read_only)
        )

    @property
    def engine(self) -> Engine:
        return self.database.engine

    def reading(self) -> AbstractContextManager[Connection]:
        """A connection that sees one moment of the database."""
        return self._transaction(self.database.begin_reading)

    def read(
        self,
        query: Callable[Concatenate[Connection, _Given], _Found],
        *args: _Given.args,
        **kw: _Given.kwargs,
    ) -> _Found:
        """One query, in a transaction of its own."""
        with self.reading() as db:
            return query(db, *args, **kw)

    def writing(self) -> AbstractContextManager[Connection]:
        """All or nothing. Writers take turns from the start, so what one has read stays true."""
        return self._transaction(self.database.begin_writing)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as db:
                db.exec_driver_sql(begin)
                yield db
        except IntegrityError as error:
            raise ConflictError("Something that this depends on was changed or deleted meanwhile.") from error
        except DataError as error:
            raise InputError("The database cannot hold such a value.") from error
        except DatabaseError as error:
            cause = quoted(error.orig).partition("\n")[0]
            raise OutputError(f"The workspace's database cannot be used: {cause}.") from error

    def scrub(self) -> None:
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            db.exec_driver_sql(self.database.scrub)
