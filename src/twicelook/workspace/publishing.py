"""A snapshot: a workspace that holds the chosen results and nothing else, to be shown read-only."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, insert, select

from twicelook.errors import InputError, OutputError
from twicelook.files import check_writable, write_atomically
from twicelook.workspace.records import Run, Settings
from twicelook.workspace.runs import finished_run, get_run, list_runs
from twicelook.workspace.schema import items, runs
from twicelook.workspace.store import DATABASE, Workspace

MARKER = "snapshot.json"
FORMAT = 1
_EVERY = 10**6


def find_run(db: Connection, id_or_name: str) -> Run:
    everything = list_runs(db, size=_EVERY)
    found = [run for run in everything if run.id == id_or_name] or [
        run for run in everything if run.name == id_or_name
    ]
    if len(found) != 1:
        cause = f"could be any of {', '.join(run.id for run in found)}" if found else "is no run's id or name"
        raise InputError(f"{id_or_name!r} {cause}. `twicelook runs` lists them.")
    return found[0]


def publish(workspace: Workspace, target: Path, wanted: Sequence[str] | None) -> list[Run]:
    """``wanted`` is ids or names, or None for all that is finished. An earlier snapshot is replaced."""
    if target.exists() and not (target / MARKER).is_file() and (target.is_file() or any(target.iterdir())):
        raise OutputError(f"{target} exists and is not a snapshot. Name a new folder.")
    check_writable(target.absolute().parent / MARKER)
    with workspace.reading() as db:
        chosen = _chosen(db, wanted)
        target.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.absolute().parent, prefix=".snapshot-") as scratch:
            snapshot = Workspace.open(Path(scratch, "new"))
            for run in chosen:
                _copy(workspace, db, run, snapshot)
            with snapshot.engine.connect() as copy:  # one file, which can be read from a read-only disk
                copy.exec_driver_sql("pragma journal_mode = delete")
            snapshot.engine.dispose()
            write_atomically(
                snapshot.home / MARKER,
                json.dumps({"format": FORMAT, "runs": [run.id for run in chosen]}).encode(),
            )
            snapshot.home.chmod(0o755)
            if target.exists():
                target.rename(Path(scratch, "old"))
            shutil.move(snapshot.home, target)
    return chosen


def _chosen(db: Connection, wanted: Sequence[str] | None) -> list[Run]:
    """Results come with the dataset whose pictures they are about."""
    if wanted is None:
        named = [run for run in list_runs(db, size=_EVERY) if run.state == "done"]
    else:
        named = [finished_run(db, run.id, run.kind) for run in (find_run(db, each) for each in wanted)]
    if not named:
        raise InputError("There is nothing to publish. Name runs, or add --all.")
    chosen = {run.id: run for run in [*(get_run(db, run.dataset) for run in named if run.dataset), *named]}
    for run in chosen.values():
        if run.kind in ("dataset", "footage") and not run.settings.consent:
            raise InputError(
                f"The pictures of {run.name} are not marked as consented, so nothing was published. "
                "Mark them on their page, or name other runs."
            )
    return list(chosen.values())


def _copy(workspace: Workspace, db: Connection, run: Run, snapshot: Workspace) -> None:
    """Without operators' names, the history, or the originals, whose metadata may hold a location."""
    row = dict(db.execute(select(runs).where(runs.c.id == run.id)).mappings().one())
    if run.kind in ("predictions", "footage"):  # its copy of the catalog
        row["summary"]["files"] = {}
    settings = Settings.model_validate(row["settings"] | {"upload": None}).model_dump()
    shas = set(row["summary"]["files"].values())
    rows = [dict(each) for each in db.execute(select(items).where(items.c.run == run.id)).mappings()]
    for each in rows:
        pictures = each["content"].get("pictures", {})
        pictures.pop("original", None)
        each["open"] = False
        shas.update(pictures.values())
    for sha in shas:
        snapshot.blobs(run.id).put(workspace.blobs(run.id).get(sha))
    with snapshot.writing() as copy:
        copy.execute(insert(runs).values(row | {"created_by": "", "settings": settings}))
        if rows:
            copy.execute(insert(items), rows)


def open_snapshot(folder: Path) -> Workspace:
    try:
        format = json.loads((folder / MARKER).read_bytes())["format"]
    except (OSError, ValueError, KeyError, TypeError):
        format = None
    if not isinstance(format, int) or not (folder / DATABASE).is_file():
        raise InputError(f"{folder} is not a snapshot. Make one with `twicelook publish`.")
    if format > FORMAT:
        raise InputError(f"{folder} is in snapshot format {format}. It needs a newer Twicelook.")
    return Workspace(folder.absolute(), read_only=True)
