"""A comparison's report, written again from its own record."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, select

from twicelook.reports.evaluation.record import SavedEvaluation
from twicelook.reports.evaluation.rescoring import report_again
from twicelook.scoring.record import Scores
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.schema import items

RECORD, PAGE = "report.json", "report.html"


def written_again(
    workspace: Workspace,
    db: Connection,
    id: str,
    record: bytes,
    is_private: Callable[[str], object] = lambda field: False,
) -> tuple[Scores, dict[str, bytes]]:
    return report_again(SavedEvaluation.model_validate_json(record), _pictures(workspace, db, id), is_private)


def _pictures(workspace: Workspace, db: Connection, id: str) -> list[Path | None]:
    """A comparison's items are in the order of its report's images."""
    image = items.alias()
    query = select(image.c.run, image.c.content).join(items, items.c.source == image.c.id)
    return [
        workspace.blobs(run).path(sha) if (sha := content.get("pictures", {}).get("view")) else None
        for run, content in db.execute(query.where(items.c.run == id).order_by(items.c.id))
    ]
