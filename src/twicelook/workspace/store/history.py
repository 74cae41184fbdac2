"""Who changed what. Events are only ever added: an undo is one more."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, exists, insert, select

from twicelook.core.errors import ConflictError, NotFoundError
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import PAGE, get_item, set_state
from twicelook.workspace.store.records import Event, Item, State
from twicelook.workspace.store.runs import change_run, get_run
from twicelook.workspace.store.schema import events, items

_PARTICIPLES = {
    "accept": "dismissed",
    "approve": "approved",
    "reject": "rejected",
    "labels": "relabelled",
    "look": "given another look",
    "replace": "replaced",
}
_undoing = events.alias()
_EVENTS = select(
    events, items.c.name.label("item_name"), exists().where(_undoing.c.undoes == events.c.id).label("undone")
).join(items, items.c.id == events.c.item)


def record(
    db: Connection, who: str, item: Item, action: str, after: State, note: str = "", undoes: int | None = None
) -> int:
    """Change an item, and say so in the history. A change to a dataset's image makes a new version."""
    if item.pending:
        raise ConflictError(f"{item.name} is still waiting for its job.")
    version = None
    if item.kind == "dataset":
        version = get_run(db, item.run).version + 1
        change_run(db, item.run, version=version)
    set_state(db, item.id, after)
    states = {"before": item.state.model_dump(mode="json"), "after": after.model_dump(mode="json")}
    deed = {"at": time.time(), "who": who, "action": action, "note": note, "undoes": undoes}
    row = insert(events).values(item=item.id, version=version, **deed, **states)
    return int(db.execute(row.returning(events.c.id)).scalar_one())


def last_change(db: Connection, item: Item) -> str:
    """Who changed the item last, and how, as the start of a sentence."""
    latest = db.execute(select(events.c.action, events.c.who).where(events.c.id == item.version)).first()
    if latest is None:
        return f"{item.name} has changed"
    return f"{item.name} has been {_PARTICIPLES.get(latest.action, 'changed')} by {latest.who}"


def as_seen(db: Connection, id: int, version: int | None) -> Item:
    item = get_item(db, id)
    if version not in (None, item.version):
        raise ConflictError(f"{last_change(db, item)} since you saw it, so nothing was changed. Look again.")
    return item


def unchanged(db: Connection, was: Item) -> Item:
    """A job changes an item without making a version, as when it notes a duplicate."""
    if (now := as_seen(db, was.id, was.version)).state != was.state:
        raise ConflictError(f"{now.name} has just been changed by its job. Look at it again.")
    return now


def undo(workspace: Workspace, who: str, ids: Sequence[int]) -> list[int]:
    """All of them, or none if any has been built upon since."""
    made = []
    with workspace.writing() as db:
        for id in sorted(set(ids), reverse=True):
            if (row := db.execute(_EVENTS.where(events.c.id == id)).mappings().first()) is None:
                raise NotFoundError("There is no such change. Its item may have been deleted.")
            event = Event.model_validate(dict(row))
            item = get_item(db, event.item)
            if item.content.look != event.after.content.look:
                raise ConflictError(
                    f"{item.name} has been given other markets or another look since. Decide anew."
                )
            if event.undone or _decided(item.state) != _decided(event.after):
                raise ConflictError(f"{last_change(db, item)} since. Undo the later change first.")
            made.append(record(db, who, item, "undo", event.before, undoes=id))
    return made


def _decided(state: State) -> object:
    """A job may add a note to a photo after a person has judged it, and that is no change of mind."""
    return state.verdict, state.open, state.content.pictures, state.content.labels, state.content.stem


def list_events(db: Connection, item: int | None = None, page: int = 1) -> list[Event]:
    """Newest first."""
    query = _EVENTS if item is None else _EVENTS.where(events.c.item == item)
    rows = db.execute(query.order_by(events.c.id.desc()).limit(PAGE).offset((page - 1) * PAGE))
    return [Event.model_validate(dict(row)) for row in rows.mappings()]
