"""What a snapshot holds of a run: derived pictures and results, with no original, catalog or identifier."""

import json
import re
import tempfile
from collections.abc import Container, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from sqlalchemy import Connection, insert, select

from twicelook.core.files import write_atomically
from twicelook.core.privacy import FILES, PROSE, names_a_folder, quoted_fields, with_texts
from twicelook.media.clip_writer import write_playable
from twicelook.reports.evaluation.check import embedded_record
from twicelook.workspace.benchmarks import is_document, is_page, result_in
from twicelook.workspace.checkout.comparison_reports import RECORD, written_again
from twicelook.workspace.footage.outcomes import alerts_of
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Run
from twicelook.workspace.store.schema import REVISION, items, runs

MARKER = "snapshot.json"
FORMAT = 1
DERIVED_ONLY = "derived_only"
"""A field of the marker. A snapshot without it may hold originals and catalog files."""
SCHEMA = "schema"
"""A field of the marker: the last migration that the database has had. The first has no such field."""
# The roles of what Twicelook itself encodes from pixels. A ready photo may be its original.
_DERIVED = re.compile(
    r"view|small|thumb|mask|before|after|proposal|playable|frames|(step-|evidence-|reference ).*", re.S
)
_TRANSACTION = re.compile(r"(transaction|txn|receipt)[ _-]?(id|no|number)?", re.IGNORECASE)
_SHORTEST_ID_IN_A_NAME = 3  # a shorter one cannot be told from any other number
_WITH_NAMES = PROSE | FILES | {"inputs", "images", "predictions"}
_CODE = re.compile(rb"<(style|script)\b.*?</\1>", re.DOTALL)
_EMBEDDED_PHOTO = re.compile(rb"data:image/(?!svg)")


def write_snapshot(
    workspace: Workspace,
    db: Connection,
    chosen: Sequence[Run],
    folder: Path,
    references: Container[str] | None,
) -> None:
    """Into a new folder. ``references`` has the hashes of the catalog pictures to show. None is all."""
    snapshot = Workspace.open(folder)
    try:
        for run in sorted(chosen, key=lambda run: run.dataset is not None):
            _copy(workspace, db, run, snapshot, references)
        with snapshot.engine.connect() as copy:  # one file, which can be read from a read-only disk
            copy.exec_driver_sql("pragma journal_mode = delete")
    finally:
        snapshot.engine.dispose()
    marker = {"format": FORMAT, DERIVED_ONLY: True, SCHEMA: REVISION, "runs": [run.id for run in chosen]}
    write_atomically(folder / MARKER, json.dumps(marker).encode())


def _copy(
    workspace: Workspace, db: Connection, run: Run, snapshot: Workspace, references: Container[str] | None
) -> None:
    source, target = workspace.blobs(run.id), snapshot.blobs(run.id)
    row = dict(db.execute(select(runs).where(runs.c.id == run.id)).mappings().one())
    rows = [dict(each) for each in db.execute(select(items).where(items.c.run == run.id)).mappings()]
    row |= {"created_by": "", "settings": row["settings"] | {"upload": None}}
    summary, files = row["summary"], {}
    if run.kind == "benchmark":
        files = _evidence(source, summary["files"])
    elif run.kind == "comparison":
        files = {name: source.get(sha) for name, sha in summary["files"].items()}
        if _has_transactions(files[RECORD]):
            scores, files = written_again(workspace, db, run.id, files[RECORD], _TRANSACTION.fullmatch)
            summary["record"] = scores.model_dump(mode="json")
    summary["files"] = {name: target.put(data) for name, data in files.items()}
    for each in rows:
        each["open"] = False
        for private in ("view", "ungrouped"):  # when a photo was taken, and the folder that it came in
            each["content"].pop(private, None)
        for output in each["content"].get("outputs", {}).values():
            output["picture"] = None
        each["content"]["pictures"] = {
            role: target.put(_encoded_again(source, sha) if role == "playable" else source.get(sha))
            for role, sha in each["content"].get("pictures", {}).items()
            if _DERIVED.fullmatch(role)
            and (references is None or sha in references or not role.startswith("reference "))
        }
    if run.kind == "footage":
        # Alerts are scored by transaction, so the scores are kept. The warnings quote the till's log.
        row["summary"] |= {"record": alerts_of(db, run.id).model_dump(), "warnings": []}
        _rename_clips(row, rows)
    _forget_transactions([row, rows])
    with snapshot.writing() as copy:
        copy.execute(insert(runs).values(row))
        if rows:
            copy.execute(insert(items), rows)


def _evidence(source: Blobs, files: dict[str, str]) -> dict[str, bytes]:
    """A benchmark's results and their pages, each exactly as it came, or not at all.

    A benchmark may have come with any files, and no consent is recorded for the pictures in them.
    """
    held = {name: source.get(sha) for name, sha in files.items() if is_document(name)}
    results = {
        name
        for name, data in held.items()
        if result_in(name, data) and _is_public(embedded_record(data) or data)
    }
    pages = {str(PurePosixPath(name).with_suffix(".html")) for name in results}
    return {
        name: data
        for name, data in held.items()
        if name in results | pages and (not is_page(name) or _is_plain(data))
    }


def _is_public(record: bytes) -> bool:
    """A sealed report of the first release may have full paths, and they cannot be taken out of it."""
    document = json.loads(record)
    return not _has_transactions(record) and quoted_fields(document, _WITH_NAMES) == document


def _is_plain(page: bytes) -> bool:
    """Whether it shows no photo and no folder."""
    text = _CODE.sub(b"", page).decode(errors="replace")
    return not _EMBEDDED_PHOTO.search(page) and not names_a_folder(text)


def _has_transactions(record: bytes) -> bool:
    fields = (pair for each in _records(json.loads(record)) for pair in each.items())
    return any(_TRANSACTION.fullmatch(key) and value is not None for key, value in fields)


def _encoded_again(source: Blobs, sha: str) -> bytes:
    """The workspace's playable copy may hold the camera's own packets, with whatever it wrote into them."""
    with tempfile.TemporaryDirectory() as folder:
        write_playable(source.on_disk(sha), copy := Path(folder, "clip"), True)
        return copy.read_bytes()


def _rename_clips(row: dict[str, Any], rows: list[dict[str, Any]]) -> None:
    """A recorder may name a clip after its transaction. Each id in a name gives way to a running number."""
    clips = [each["content"]["clip"] for each in rows if "clip" in each["content"]]
    found = (
        each.get("transaction") or ""
        for c in clips
        for key in ("scans", "findings")
        for each in c.get(key, [])
    )
    ids = dict.fromkeys(id for id in found if len(id) >= _SHORTEST_ID_IN_A_NAME)
    if not ids:
        return
    aliases = {id: f"sale-{number}" for number, id in enumerate(ids, 1)}
    pattern = re.compile(
        rf"(?<!\d)(?:{'|'.join(map(re.escape, sorted(ids, key=len, reverse=True)))})(?!\d|\.\d s$)"
    )

    def renamed(name: str) -> str:
        return pattern.sub(lambda found: aliases[found[0]], name)

    for each in (row, *rows):
        each["name"] = renamed(each["name"])
    for each in rows:
        content = each["content"]
        for record in _records([content.get("clip"), content.get("finding")]):
            record |= {key: with_texts(record[key], renamed) for key in ("file", "mot") if key in record}


def _records(document: Any) -> list[dict[str, Any]]:
    """Every object within JSON-like data."""
    if isinstance(document, dict):
        return [document, *_records(list(document.values()))]
    return [record for each in document for record in _records(each)] if isinstance(document, list) else []


def _forget_transactions(rows: Any) -> None:
    """A dataset's attributes may hold their ids, as well as footage. Scores may be broken down by them."""
    for record in _records(rows):
        for key in list(filter(_TRANSACTION.fullmatch, record)):
            if not isinstance(record.pop(key), dict):
                record[key] = None
