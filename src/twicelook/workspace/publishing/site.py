"""A snapshot that is being served, and that may be published again meanwhile."""

import json
import shutil
import tempfile
import threading
from pathlib import Path

from twicelook.core.errors import InputError, NotFoundError
from twicelook.core.files import write_atomically
from twicelook.workspace.publishing.snapshots import DERIVED_ONLY, FORMAT, MARKER, SCHEMA, write_snapshot
from twicelook.workspace.store.folder import DATABASE, Workspace
from twicelook.workspace.store.runs import list_runs
from twicelook.workspace.store.schema import REVISION


class Site:
    """An earlier release's snapshot is left as it is. A temporary copy is migrated, and served."""

    def __init__(self, folder: Path) -> None:
        self.home = folder.absolute()
        self._lock = threading.Lock()
        self._copy: tuple[int, Path] | None = None
        """When the database was written, and the folder of the copy that was made from it."""
        self._open()

    def current(self) -> Workspace:
        try:
            return self._open()
        except InputError as error:  # whose message has a path of this machine
            raise NotFoundError("Nothing is published here.") from error

    def close(self) -> None:
        if self._copy:
            shutil.rmtree(self._copy[1], ignore_errors=True)
        self._copy = None

    def _open(self) -> Workspace:
        try:
            marker = json.loads((self.home / MARKER).read_bytes())
            is_newer, written = marker["format"] > FORMAT, (self.home / DATABASE).stat().st_mtime_ns
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.home} is not a snapshot. Make one with `twicelook publish`.") from error
        if is_newer:
            raise InputError(
                f"{self.home} is in snapshot format {marker['format']}. It needs a newer Twicelook."
            )
        if marker.get(DERIVED_ONLY) and marker.get(SCHEMA) == REVISION:
            return Workspace(self.home, read_only=True)
        with self._lock:
            if self._copy is None or self._copy[0] != written:
                self.close()
                self._copy = written, _current_copy(self.home, bool(marker.get(DERIVED_ONLY)))
            return Workspace(self._copy[1], read_only=True)


def _current_copy(home: Path, derived_only: bool) -> Path:
    """Migrated, and without the originals that the first release's snapshots hold."""
    folder = Path(tempfile.mkdtemp(prefix="twicelook-site-"))
    whole = folder if derived_only else folder / "whole"
    try:
        for file in filter(Path.is_file, [home / DATABASE, *home.glob("blobs/*/*/*")]):
            write_atomically(whole / file.relative_to(home), file.read_bytes())
        migrated = Workspace.open(whole)
        if not derived_only:
            with migrated.reading() as db:
                write_snapshot(migrated, db, list_runs(db), folder, None)
        migrated.engine.dispose()
        if not derived_only:
            shutil.rmtree(whole)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return folder
