"""A batch's items: grouping its photos, choosing each item's main one, and a person's own arrangement."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PurePosixPath
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from twicelook.api.photos.naming.entries import Entry, listed_name
from twicelook.api.photos.naming.grouping import group
from twicelook.api.photos.naming.identifiers import as_identifier
from twicelook.api.photos.naming.name_checks import name_clashes
from twicelook.core.errors import ConflictError, InputError
from twicelook.photos.items.choice import Member, keeps_colours, merits_of, numbers_of
from twicelook.photos.markets import Market, shipped_markets
from twicelook.workspace.photos.outputs import number_of, outputs_of
from twicelook.workspace.photos.rechecks import changing, restarting, store
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.history import record
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Content, Item, Name, Run
from twicelook.workspace.store.runs import get_run

Contents = dict[int, Content]
"""Those of a batch's photos, by id, while they are being changed."""


class Arrangement(BaseModel):
    sku: Name
    photos: Annotated[list[int], Field(min_length=1, max_length=1000)]
    """Ids, in order. Any other photos that have this SKU follow them."""
    main: int | None = None
    """Without it, Twicelook chooses."""


def settle_listings(workspace: Workspace, run: Run) -> None:
    """Once every photo has been seen. Those whose role or colours change by it are left waiting."""
    with changing(workspace, run.id) as db:
        photos = list(all_items(db, run.id))
        if any(each.pending for each in photos):
            return
        contents = _copies(photos)
        if run.settings.items:
            _group(contents, run)
        _store(db, run, photos, contents, set(_members(contents)))


def arrange(workspace: Workspace, who: str, id: str, wanted: Sequence[Arrangement]) -> None:
    with restarting(workspace, id) as db:
        run, photos = get_run(db, id, "photos"), list(all_items(db, id))
        if run.active or any(each.pending for each in photos):
            raise ConflictError("The batch is still being checked. Try again when it is done.")
        if not set(run.settings.all_markets) <= shipped_markets().keys():
            raise ConflictError("The batch was checked for a profile that the workspace does not have.")
        markets = [shipped_markets()[name] for name in run.settings.all_markets]
        contents, named = _copies(photos), [photo for each in wanted for photo in each.photos]
        if len(set(named)) < len(named) or not all(photo in contents for photo in named):
            raise InputError("Name only photos of this batch, and each of them once.")
        touched = {contents[photo].result.sku or "" for photo in named} | {
            each.sku.strip() for each in wanted
        }
        for each in wanted:
            _list_as(contents, each, named)
        refuse_name_clashes([], contents.values(), markets)
        _store(db, run, photos, contents, touched, who)


def refuse_name_clashes(kept: Iterable[Content], new: Iterable[Content], markets: Iterable[Market]) -> None:
    """A clash among those that are kept is not the fault of this change."""
    entries = [
        (is_new, Entry(Path(), PurePosixPath(), sku, number=number_of(each), identifier=each.identifier))
        for is_new, contents in ((False, kept), (True, new))
        for each in contents
        if (sku := each.result.sku)
    ]
    for market in markets:
        if clash := next((cause for is_new, cause in name_clashes(entries, market) if is_new), None):
            raise ConflictError(f"That SKU does not fit the batch: {clash}")


def _copies(photos: Sequence[Item]) -> Contents:
    return {each.id: each.content.model_copy(deep=True) for each in photos}


def _members(contents: Contents) -> dict[str, list[Content]]:
    """Each SKU's, in the seller's order."""
    members = defaultdict[str, list[Content]](list)
    for each in sorted(contents.values(), key=lambda each: (each.order, number_of(each))):
        if sku := each.result.sku:
            members[sku].append(each)
    return members


def _group(contents: Contents, run: Run) -> None:
    """A photo that is added later joins the item of its folder, of its name, or of its like neighbours."""
    assert run.settings.items is not None
    if not any(each.ungrouped for each in contents.values()):
        return
    by_file, members = defaultdict[PurePath, list[Content]](list), _members(contents)
    for each in contents.values():
        if run.settings.items == "auto" or each.ungrouped:
            by_file[
                PurePosixPath(each.ungrouped if run.settings.items == "folders" else each.result.file)
            ].append(each)
    views = {file: own[0].view for file, own in by_file.items()}
    for name, files in group(run.settings.items, list(by_file), views).items():
        own = [each for file in files for each in by_file[file]]
        sku = next(filter(None, (each.result.sku for each in own)), name)
        identifier = members[sku][0].identifier if members[sku] else as_identifier(sku)
        last = max((each.order for each in members[sku]), default=0)
        for order, each in enumerate([each for each in own if each.ungrouped], last + 1):
            each.result.sku, each.result.role_chosen = sku, True
            each.ungrouped, each.order, each.identifier = "", order, identifier


def _list_as(contents: Contents, wanted: Arrangement, named: Sequence[int]) -> None:
    if not (sku := wanted.sku.strip()) or wanted.main not in (None, *wanted.photos):
        raise InputError("An item needs a SKU, and its main photo must be one of its photos.")
    had = {id: each for id, each in contents.items() if each.result.sku == sku}
    identifier = next((each.identifier for each in had.values()), as_identifier(sku))
    others = sorted(had.keys() - set(named), key=lambda id: (had[id].order, number_of(had[id])))
    for order, id in enumerate([*wanted.photos, *others], 1):
        content, photo = contents[id], contents[id].result
        photo.sku, photo.role_chosen = sku, wanted.main is None
        photo.role = "main" if id == wanted.main else "secondary"
        content.order, content.number, content.identifier, content.ungrouped = order, 0, identifier, ""


def _settle(own: Sequence[Content], is_new: bool) -> None:
    """Give one item's photos their roles, numbers and one decision on colour. ``is_new`` renumbers them."""
    views, photos = [each.view for each in own], [each.result for each in own]
    # A photo that was stored without a view cannot be ranked against the others.
    if all(view or photo.verdict == "error" for view, photo in zip(views, photos, strict=True)):
        as_shot = keeps_colours(views)
        for content, photo, merit in zip(own, photos, merits_of(views), strict=True):
            photo.merit, content.keeps_colours = merit, as_shot
    if is_new and all(photo.role != "main" for photo in photos):  # its main photo has gone to another item
        for photo in photos:
            photo.role_chosen = True
    renumbered = is_new and any(photo.role == "main" and not photo.role_chosen for photo in photos)
    members = [
        Member(
            None if photo.role_chosen or (renumbered and photo.role != "main") else number_of(content),
            photo.merit or 0,
            "reshoot" if content.rejected else content.as_main,
        )
        for content, photo in zip(own, photos, strict=True)
    ]
    for content, photo, number in zip(own, photos, numbers_of(members), strict=True):
        photo.role, content.number = "secondary" if number else "main", number


def _store(
    db: Connection, run: Run, photos: Sequence[Item], contents: Contents, skus: set[str], who: str = ""
) -> None:
    """Settle those SKUs, and write what has changed."""
    for sku, own in _members(contents).items():
        if sku in skus:
            _settle(own, is_new=bool(who))
            for output in (output for each in own if who for output in each.outputs.values()):
                output.position = None
    for item in (each for each in photos if contents[each.id] != each.content):
        was, now = item.content, contents[item.id]
        if who or (was.result.sku, number_of(was)) != (now.result.sku, number_of(now)):
            _rename(item, now, run)
        recolour = (
            was.keeps_colours != now.keeps_colours and not run.settings.keep_colours and _may_have_a_cast(was)
        )
        # An imported photo may have led in one market and not in another.
        leads = {
            not (number_of(was) if each.position is None else each.position) for each in was.outputs.values()
        }
        new_role = was.result.role != now.result.role or (bool(who) and len(leads) > 1)
        again = (new_role or recolour) and "original" in now.pictures
        if again:
            # What was overruled for one role was not seen in the other.
            now.overrule = now.overrule if was.result.role == now.result.role else None
            if who and item.verdict in ("review", "reshoot"):  # so that a stale page cannot approve it
                record(db, who, item, "list", item.state)
        store(db, item, now, again)


def _may_have_a_cast(content: Content) -> bool:
    photo = content.result
    return any(each.code == "colour_cast" for each in (*photo.reasons, *photo.notes))


def _rename(item: Item, now: Content, run: Run) -> None:
    now.outputs = {market: each.model_copy() for market, each in outputs_of(item, run).items()}
    for market, output in now.outputs.items():
        name = listed_name(shipped_markets()[market], now.result.sku or "", number_of(now), now.identifier)
        output.stem = str(PurePosixPath(output.stem).with_name(name))
        output.position = None
    now.stem = next((each.stem for each in now.outputs.values()), now.stem)
