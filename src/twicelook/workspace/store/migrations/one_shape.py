"""Writing down what the rows of 0.1.0 and 0.2.0 only implied. Their history changes alike, so undo works."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, select, update

from twicelook.core.errors import ImageError
from twicelook.datasets.formats.coco import id_key
from twicelook.photos.records import Code, Reason
from twicelook.workspace.footage.clips import list_findings
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items, set_state
from twicelook.workspace.store.records import Output, State
from twicelook.workspace.store.runs import change_run
from twicelook.workspace.store.schema import events, runs


def migrate(workspace: Workspace, db: Connection) -> None:
    for run in db.execute(
        select(runs.c.id, runs.c.kind, runs.c.state, runs.c.settings, runs.c.summary)
    ).all():
        with suppress(ImageError, ValueError):  # a damaged file or row must not keep the workspace shut
            if run.kind == "photos":
                _list_outputs(db, run.id, run.settings["market"])
            elif run.kind == "dataset":
                # "named SKU" stood for a class with no id.
                ids = ["" if key.startswith("named ") else key for key in run.summary.get("category_ids", [])]
                change_run(db, run.id, summary=run.summary | {"category_ids": ids})
                for sha in run.summary.get("files", {}).values():
                    _mark_sideways(db, run.id, json.loads(workspace.blobs(run.id).get(sha)))
            elif run.kind == "footage" and run.state != "done":
                _list_findings(db, run.id)


def _list_findings(db: Connection, run: str) -> None:
    """They were listed only once every clip had been watched."""
    everything = list(all_items(db, run))
    listed = {item.source for item in everything}
    for item in everything:
        if item.id not in listed and not item.pending:
            list_findings(db, item)


def _list_outputs(db: Connection, run: str, market: str) -> None:
    """A photo had one market, and only its verdict and its history told what a person had decided."""

    def change(state: State, outlined: bool) -> None:
        content, photo, ready = state.content, state.content.photo, "ready" in state.content.pictures
        if content.outputs or photo is None or not state.verdict:
            return
        content.outputs[market] = output = Output.of(photo, content.stem, content.suffix)
        content.rejected |= state.verdict == "reshoot" and (ready or photo.verdict != "reshoot")
        if ready:
            output.picture, output.verdict = "ready", "fixed" if "after" in content.pictures else "pass"
        if ready and not photo.usable:
            content.overrule = "as_is"
            output.notes.append(Reason.of(Code.OVERRULED, f"A person overruled the verdict {photo.verdict}."))
        if outlined and "mask" in content.pictures:
            content.pictures["outline"] = content.pictures["mask"]

    for item in list(all_items(db, run)):
        if item.verdict not in ("", "error") and not item.content.outputs:
            _rewrite(db, item.id, item.state, change)


def _mark_sideways(db: Connection, run: str, document: dict[str, Any]) -> None:
    """Only the COCO file told that an image's labels were drawn before its EXIF rotation."""
    sized = (each for each in document.get("images") or [] if each.get("width") and each.get("height"))
    widths = {id_key(each["id"]): float(each["width"]) for each in sized}

    def change(state: State, _outlined: bool) -> None:
        state.content.sideways = True

    for item in list(all_items(db, run)):
        width = item.content.width
        if abs(widths.get(item.content.image_id or "", width) - width) > 1:
            _rewrite(db, item.id, item.state, change)


def _rewrite(db: Connection, item: int, now: State, change: Callable[[State, bool], None]) -> None:
    """``change`` gets each state that the item has had, and whether a person had outlined it by then."""
    outlined, outlined_before = False, dict[int, bool]()
    for event in db.execute(select(events).where(events.c.item == item).order_by(events.c.id)).all():
        before, after = State.model_validate(event.before), State.model_validate(event.after)
        change(before, outlined)
        outlined_before[event.id] = outlined
        outlined = outlined_before[event.undoes] if event.undoes else outlined or event.action == "outline"
        change(after, outlined)
        states = {"before": before.model_dump(mode="json"), "after": after.model_dump(mode="json")}
        db.execute(update(events).where(events.c.id == event.id).values(states))
    change(now, outlined)
    set_state(db, item, now)
