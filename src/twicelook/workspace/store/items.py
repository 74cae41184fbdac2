"""The photos, images and references of runs."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Text, cast, func, insert, select, update

from twicelook.core.errors import NotFoundError
from twicelook.core.files import folded
from twicelook.workspace.store.records import Item, ItemPage, Kind, State
from twicelook.workspace.store.schema import events, items, runs

PAGE = 48
_VERSION = select(func.coalesce(func.max(events.c.id), 0)).where(events.c.item == items.c.id)
_WITH_KIND = select(*(c for c in items.c if c.name != "tags"), runs.c.kind, _VERSION.label("version")).join(
    runs, runs.c.id == items.c.run
)


@dataclass(frozen=True)
class NewItem:
    name: str
    state: State
    pending: bool = True
    source: int | None = None
    tags: Sequence[str] = ()
    """What a comparison's numbers lead to it by."""


@dataclass(frozen=True)
class Filter:
    run: str | None = None
    verdict: str | None = None
    reason: str | None = None
    tags: Sequence[str] = ()
    search: str | None = None
    open: bool = False
    kind: Kind | None = None

    def clauses(self) -> list[Any]:
        """For all but the search."""
        wanted = [
            (self.run, items.c.run == self.run),
            (self.verdict, items.c.verdict == self.verdict),
            (self.reason, items.c.reasons.contains(f" {self.reason} ", autoescape=True)),
            (self.open, items.c.open.is_(True)),
            (self.kind, items.c.run.in_(select(runs.c.id).where(runs.c.kind == self.kind))),
            *((True, items.c.tags.contains(f"\n{tag}\n", autoescape=True)) for tag in self.tags),
        ]
        return [clause for given, clause in wanted if given]


def columns_of(state: State) -> dict[str, Any]:
    content = state.content.model_dump(mode="json", exclude_defaults=True)
    reasons = f" {' '.join(state.reasons)} "
    return {"verdict": state.verdict, "open": state.open, "reasons": reasons, "content": content}


def add_items(db: Connection, run: str, new: Sequence[NewItem]) -> None:
    """As items of the run's job, which count towards its progress."""
    insert_items(db, run, new)
    recount(db, run)


def insert_items(db: Connection, run: str, new: Sequence[NewItem]) -> None:
    if new:
        db.execute(insert(items), [_row(run, each) for each in new])


def insert_item(db: Connection, run: str, new: NewItem) -> int:
    return int(db.execute(insert(items).values(_row(run, new)).returning(items.c.id)).scalar_one())


def _row(run: str, new: NewItem) -> dict[str, Any]:
    place = {"run": run, "name": new.name, "pending": new.pending, "source": new.source}
    return columns_of(new.state) | place | {"tags": "\n".join(["", *new.tags, ""])}


def set_state(db: Connection, id: int, state: State, **more: Any) -> None:
    db.execute(update(items).where(items.c.id == id).values(columns_of(state) | more))


def recount(db: Connection, run: str) -> None:
    waiting = list(db.scalars(select(items.c.pending).where(items.c.run == run)))
    db.execute(update(runs).where(runs.c.id == run).values(done=waiting.count(False), total=len(waiting)))


def _found(db: Connection, *wanted: ColumnElement[bool]) -> Iterator[Item]:
    yield from map(_item, db.execute(_WITH_KIND.where(*wanted).order_by(items.c.id)).mappings())


def _item(row: Mapping[Any, Any]) -> Item:
    return Item.model_validate({**row, "reasons": row["reasons"].split(), "thumb": _thumb(row)})


def _thumb(row: Mapping[Any, Any]) -> str | None:
    if sha := row["content"].get("pictures", {}).get("thumb"):
        return f"/api/items/{row['id']}/pictures/thumb?v={sha[:8]}"
    return f"/api/items/{row['source']}/pictures/thumb" if row["source"] else None


def get_item(db: Connection, id: int) -> Item:
    if not (found := list(_found(db, items.c.id == id))):
        raise NotFoundError("There is no such item. It may have been deleted.")
    return found[0]


def items_about(db: Connection, source: int) -> list[Item]:
    return list(_found(db, items.c.source == source))


def all_items(db: Connection, run: str) -> Iterator[Item]:
    return _found(db, items.c.run == run)


@dataclass(frozen=True)
class UnreadItems:
    """A run's items as they are stored, which is quick to get. Two are equal if nothing has changed."""

    digest: bytes
    rows: list[Any] = field(compare=False)

    @classmethod
    def of(cls, db: Connection, run: str) -> Self:
        short = (each for each in _WITH_KIND.selected_columns if each.name != "content")
        query = _WITH_KIND.with_only_columns(*short, cast(items.c.content, Text).label("content"))
        rows, digest = list(db.execute(query.where(items.c.run == run).order_by(items.c.id))), sha256()
        for row in rows:
            digest.update(f"{row[:-1]}{row[-1]}".encode(errors="surrogatepass"))
        return cls(digest.digest(), rows)

    def take(self) -> list[Item]:
        """The items. Their rows are let go of, so that this can be kept as a key."""
        found = [_item({**row._mapping, "content": json.loads(row.content)}) for row in self.rows]
        self.rows.clear()
        return found


def photos_of_sku(db: Connection, run: str, sku: str) -> list[Item]:
    return list(_found(db, items.c.run == run, items.c.content["photo", "sku"].as_string() == sku))


def item_ids(db: Connection, wanted: Filter) -> list[int]:
    query = select(items.c.id).where(*wanted.clauses()).order_by(items.c.id)
    if not wanted.search:
        return list(db.scalars(query))
    # SQLite knows the letter case only of ASCII, and PostgreSQL only that of its locale.
    sought = folded(wanted.search.strip())
    rows = db.execute(query.add_columns(items.c.name, items.c.content["photo", "sku"].as_string()))
    return [id for id, name, sku in rows if sought in folded(name) or sought in folded(sku or "")]


def page_of_items(db: Connection, wanted: Filter, page: int = 1) -> ItemPage:
    ids = item_ids(db, wanted)
    pages = max(1, -(-len(ids) // PAGE))
    page = min(page, pages)
    found = _found(db, items.c.id.in_(ids[(page - 1) * PAGE :][:PAGE]))
    return ItemPage(total=len(ids), page=page, pages=pages, items=list(found))


def neighbours(db: Connection, id: int, wanted: Filter) -> tuple[int | None, int | None]:
    if wanted.search:
        ids = item_ids(db, wanted)
        before, after = [each for each in ids if each < id], [each for each in ids if each > id]
        return max(before, default=None), min(after, default=None)
    nearest = select(items.c.id).where(*wanted.clauses()).limit(1)
    return (
        db.scalar(nearest.where(items.c.id < id).order_by(items.c.id.desc())),
        db.scalar(nearest.where(items.c.id > id).order_by(items.c.id)),
    )


def count_open(db: Connection) -> int:
    return db.scalar(select(func.count()).where(items.c.open.is_(True))) or 0


def open_reasons(db: Connection) -> dict[str, int]:
    counts: Counter[str] = Counter()
    query = select(items.c.reasons, func.count()).where(items.c.open.is_(True)).group_by(items.c.reasons)
    for reasons, count in db.execute(query):
        counts.update(dict.fromkeys(reasons.split(), count))
    return dict(counts.most_common())


def files_in_use(db: Connection, run: str) -> set[str]:
    """By the run's items, now or in their history."""
    which = items.c.run == run
    states = db.execute(select(events.c.before, events.c.after).join(items).where(which))
    former = [state["content"] for pair in states for state in pair]
    contents = [*db.scalars(select(items.c.content).where(which)), *former]
    return {sha for content in contents for sha in content.get("pictures", {}).values()}
