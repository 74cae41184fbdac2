"""Choosing the runs of a snapshot by their consent, and putting it in place of the one before."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from twicelook.core.errors import ConflictError, InputError, OutputError
from twicelook.core.files import check_writable, write_atomically
from twicelook.workspace.publishing.snapshots import MARKER, write_snapshot
from twicelook.workspace.store.folder import DATABASE, Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import WITH_PICTURES, Run
from twicelook.workspace.store.runs import finished_run, get_run, list_runs, run_named


@dataclass(frozen=True)
class Publication:
    runs: list[Run]
    withheld: list[Run]
    """The finished runs that were left out for want of consent."""


def publish(workspace: Workspace, target: Path, wanted: Sequence[str] | None) -> Publication:
    """``wanted`` is ids or names, or None for all that is finished and consented.

    An earlier snapshot is replaced.
    """
    replaces = (target / MARKER).is_file()
    if target.exists() and not replaces and (target.is_file() or any(target.iterdir())):
        raise OutputError(f"{target} exists and is not a snapshot. Name a new folder.")
    check_writable(target.absolute().parent / MARKER)
    with workspace.database.turn("publish") as ours, workspace.reading() as db:
        if not ours:
            raise ConflictError("This workspace is being published already. Try again when that has ended.")
        publication = _chosen(db, wanted)
        target.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.absolute().parent, prefix=".snapshot-") as scratch:
            write_snapshot(workspace, db, publication.runs, new := Path(scratch, "new"), _references(db))
            if replaces:
                _replace(target, new)
            else:
                new.chmod(0o755)
                if target.exists():
                    target.rmdir()
                new.rename(target)
    return publication


def _chosen(db: Connection, wanted: Sequence[str] | None) -> Publication:
    """Results come with the dataset whose pictures they are about, and go by its consent."""
    if wanted is None:
        named = [run for run in list_runs(db) if run.state == "done"]
    else:
        named = [finished_run(db, run.id, run.kind) for run in (run_named(db, each) for each in wanted)]
    if not named:
        raise InputError("There is nothing to publish. Name runs, or add --all.")
    found = {run.id: run for run in [*(get_run(db, run.dataset) for run in named if run.dataset), *named]}
    private = [run for run in found.values() if run.kind in WITH_PICTURES and not run.settings.consent]
    ids = {run.id for run in private}
    chosen = [run for run in found.values() if not ids & {run.id, run.dataset}]
    if private and (wanted is not None or not chosen):
        raise InputError(
            f"The pictures of {private[0].name} are not marked as consented, so nothing was published. "
            "Mark them on their page, or name other runs."
        )
    return Publication(chosen, private)


def _references(db: Connection) -> set[str]:
    """Predictions show the references that they matched, which need their catalog's consent."""
    consented = (run for run in list_runs(db, "catalog") if run.settings.consent)
    return {
        sha for run in consented for item in all_items(db, run.id) for sha in item.content.pictures.values()
    }


def _replace(target: Path, new: Path) -> None:
    """In an order that leaves a whole snapshot at every moment, for a server and after a crash."""
    blobs = {path.relative_to(new) for path in new.glob("blobs/**/*")}
    for name in [*blobs, Path(DATABASE), Path(MARKER)]:
        if (new / name).is_file():
            write_atomically(target / name, (new / name).read_bytes())
    for path in sorted(target.glob("blobs/**/*"), reverse=True):
        if path.relative_to(target) not in blobs:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
