"""Giving public names to what 0.1.0 and 0.2.0 stored, and putting right the reports that 0.2.0 damaged."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, select, update

from twicelook.core.errors import ImageError
from twicelook.core.privacy import (
    FILES,
    PROSE,
    names_a_folder,
    public_name,
    public_names,
    quoted,
    quoted_fields,
    with_texts,
)
from twicelook.datasets.public_names import coco_with_public_names, public_fields
from twicelook.reports.evaluation.check import is_damaged
from twicelook.workspace.benchmarks import is_document, sound_evidence
from twicelook.workspace.checkout.comparison_reports import PAGE, RECORD, written_again
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.schema import events, items, runs

_FIELDS = PROSE | FILES | {"notes"}
_REFERENCE = "reference "


def migrate(workspace: Workspace, db: Connection) -> None:
    """It names only columns of the first schema, because later migrations have not run yet."""
    columns = runs.c.id, runs.c.kind, runs.c.dataset, runs.c.error, runs.c.summary
    for run in db.execute(select(*columns).order_by(runs.c.dataset.is_(None))).all():
        # Results go before their dataset, whose names they share.
        stored = db.scalars(select(items.c.name).where(items.c.run.in_([run.id, run.dataset or run.id])))
        names = {old: new for old, new in public_names(stored, keep_folders=True).items() if old != new}
        _rename_items(db, run.id, names)
        summary = _renamed(run.summary, names)
        with suppress(ImageError, ValueError):  # a file that is lost must not keep the workspace shut
            _mend_files(workspace, db, run.id, run.kind, summary)
        changes = {"summary": summary, "error": run.error and quoted(run.error)}
        db.execute(update(runs).where(runs.c.id == run.id).values(changes))


def _renamed(document: Any, names: Mapping[str, str]) -> Any:
    return quoted_fields(with_texts(document, lambda text: names.get(text, text)), _FIELDS)


def _rename_items(db: Connection, run: str, names: Mapping[str, str]) -> None:
    rows = db.execute(select(items.c.id, items.c.name, items.c.content).where(items.c.run == run)).all()
    fields = public_fields([row.content.get("attributes", {}) for row in rows])
    attributes = {row.id: own for row, own in zip(rows, fields, strict=True)}

    def public(content: Any, item: int) -> Any:
        content = _renamed(content, names)
        if content.get("attributes"):
            content["attributes"] = attributes[item]
        for role in [role for role in content.get("pictures", {}) if role.startswith(_REFERENCE)]:
            content["pictures"][_REFERENCE + public_name(role.removeprefix(_REFERENCE))] = content[
                "pictures"
            ].pop(role)
        return content

    for id, name, content in rows:
        if (new := public(content, id)) != content or name in names:
            db.execute(update(items).where(items.c.id == id).values(name=names.get(name, name), content=new))
    history = select(events.c.id, events.c.item, events.c.before, events.c.after).join(items)
    for id, item, *states in db.execute(history.where(items.c.run == run)).all():
        before, after = (state | {"content": public(state["content"], item)} for state in states)
        if [before, after] != states:
            db.execute(update(events).where(events.c.id == id).values(before=before, after=after))


def _mend_files(workspace: Workspace, db: Connection, id: str, kind: str, summary: dict[str, Any]) -> None:
    blobs, files = workspace.blobs(id), summary.get("files", {})
    if kind == "dataset":
        summary["files"] = {
            name: blobs.put(coco_with_public_names(blobs.get(sha))) for name, sha in files.items()
        }
    elif kind == "benchmark":
        resealed = [name for name, sha in files.items() if is_document(name) and _is_resealed(blobs.get(sha))]
        summary["files"], warnings = sound_evidence(files, blobs, resealed)
        summary["warnings"] = [*summary.get("warnings", []), *warnings]
    elif kind == "comparison" and files:
        record = blobs.get(files[RECORD])
        if is_damaged(blobs.get(files[PAGE])) or names_a_folder(json.dumps(json.loads(record)["images"])):
            scores, written = written_again(workspace, db, id, record)
            summary["record"] = scores.model_dump(mode="json")
            summary["files"] = {name: blobs.put(data) for name, data in written.items()}


def _is_resealed(data: bytes) -> bool:
    """`eval` ends a report's JSON with a line break. 0.2.0 left that out where it edited and sealed one."""
    return re.search(rb',"seal":"[0-9a-f]{64}"}\Z', data[-100:]) is not None
