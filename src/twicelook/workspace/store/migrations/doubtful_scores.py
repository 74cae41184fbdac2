"""Saying where scores that 0.1.0 and 0.2.0 stored may mislead. A stored score is never changed."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from itertools import combinations
from typing import Any

from sqlalchemy import Connection, select, update

from twicelook.core.errors import ImageError
from twicelook.media import read_header
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.schema import items, runs

TURNED = (
    "{name} was added before Twicelook 0.3.0, which could misplace boxes on pictures with an EXIF rotation, "
    "and this dataset has such pictures. Add these predictions again, and compare again."
)
NEWEST_FIRST = (
    "Runs that share a name are not numbered from the oldest here. Go by their times, or compare again."
)


def migrate(workspace: Workspace, db: Connection) -> None:
    """It names only columns of the first schema, because later migrations have not run yet."""
    columns = runs.c.id, runs.c.kind, runs.c.name, runs.c.dataset, runs.c.created, runs.c.settings
    found = {
        run.id: run
        for run in db.execute(select(*columns).where(runs.c.dataset.is_not(None), runs.c.prepared))
    }

    @cache
    def has_turned_pictures(dataset: str) -> bool:
        for content in db.scalars(select(items.c.content).where(items.c.run == dataset)).all():
            with suppress(ImageError, KeyError):  # a snapshot has no originals
                if (
                    read_header(workspace.blobs(dataset).path(content["pictures"]["original"])).orientation
                    > 4
                ):
                    return True
        return False

    for run in found.values():
        listed = run.settings.get("predictions") or [run.id]
        methods = [found[id] for id in listed if id in found]
        sent = [each for each in methods if each.settings.get("upload")]
        warnings = [TURNED.format(name=each.name) for each in sent if has_turned_pictures(run.dataset)]
        if any(a.name == b.name and a.created > b.created for a, b in combinations(methods, 2)):
            warnings.append(NEWEST_FIRST)
        summary: dict[str, Any] = db.scalar(select(runs.c.summary).where(runs.c.id == run.id)) or {}
        summary["warnings"] = [*summary.get("warnings", []), *dict.fromkeys(warnings)]
        if run.kind == "comparison" and len(methods) == len(listed):
            summary["added"] = [datetime.fromtimestamp(each.created, UTC).isoformat() for each in methods]
        db.execute(update(runs).where(runs.c.id == run.id).values(summary=summary))
