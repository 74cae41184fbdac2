"""A seller's batch: making it, adding and deleting photos, and changing its markets and look."""

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from sqlalchemy import delete

from twicelook.api.photos.naming.entries import Entry, stem_of, with_distinct_stems
from twicelook.api.photos.naming.manifest import NOT_FOUND, apply_manifest
from twicelook.core.errors import ConflictError
from twicelook.core.privacy import named
from twicelook.media.folders import pass_over, pictures_among
from twicelook.photos.markets import Market
from twicelook.photos.records import unreadable
from twicelook.workspace.intake.uploads import Files, Submission, Upload, take_in, top_folder, within_folder
from twicelook.workspace.photos.job import checkers_of, judged
from twicelook.workspace.photos.listings import settle_listings
from twicelook.workspace.photos.rechecks import changing, restarting, store
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.history import record
from twicelook.workspace.store.items import NewItem, add_items, all_items, files_in_use, get_item
from twicelook.workspace.store.records import Content, Item, Settings, State
from twicelook.workspace.store.runs import change_run, delete_run, get_run, get_summary
from twicelook.workspace.store.schema import items


def add_photos(workspace: Workspace, sent: Submission) -> str:
    markets = [checker.market for checker in checkers_of(sent.settings)]
    with sent.new_run(workspace, "photos") as draft:
        top, files = _pictures_in(sent.files, draft.blobs, draft.summary.warnings, set())
        entries = _entries(files)
        for _, stream in sent.beside.get("manifest", ()):
            listed = draft.blobs.lay_out(take_in([("manifest.csv", stream)], draft.blobs), "list")
            draft.settings.items = None  # the manifest says which are one item
            entries = _with_manifest(listed / "manifest.csv", entries, markets)
        if len(entries) == 1:  # there is nothing to decide among others
            entries = [replace(entries[0], role_chosen=False)]
        draft.name = sent.name or top or (next(iter(files)) if len(files) == 1 else f"{len(files):,} photos")
        folder = top if draft.settings.items and len(files) > 1 else None
        draft.items = [_new_photo(each, files, folder) for each in with_distinct_stems(entries)]
    return draft.id


def add_to_batch(workspace: Workspace, id: str, upload: Upload) -> None:
    with workspace.reading() as db:
        checkers_of(settings := get_run(db, id, "photos").settings)
        in_use = files_in_use(db, id)
    warnings: list[str] = []
    top, files = _pictures_in(upload, workspace.blobs(id), warnings, in_use)
    with workspace.writing() as db:
        summary = get_summary(db, get_run(db, id).id)
        summary.warnings += warnings
        add_items(
            db, id, [_new_photo(entry, files, top if settings.items else None) for entry in _entries(files)]
        )
        change_run(db, id, state="queued", error=None, summary=summary)


def delete_photo(workspace: Workspace, id: int, with_empty_batch: bool) -> None:
    """With its history and each of its files that no other photo of the batch has too."""
    with changing(workspace, batch := workspace.read(get_item, id).run) as db:
        if (item := get_item(db, id)).kind != "photos" or item.pending:
            raise ConflictError(
                "Only a photo that has been checked can be deleted alone. Delete its run instead."
            )
        db.execute(delete(items).where(items.c.id == id))
    workspace.scrub()
    if (run := workspace.read(get_run, batch)).state == "done":
        settle_listings(workspace, run)  # a main photo that Twicelook chose gets a successor
        with workspace.writing() as db:
            if any(each.pending for each in all_items(db, batch)):
                change_run(db, batch, state="queued")
    if with_empty_batch:
        delete_run(workspace, batch, only_if_empty=True)


def change_look(workspace: Workspace, who: str, id: str, wanted: Settings) -> None:
    """Check every photo again for other markets or in another look. What people have decided stays."""
    checkers_of(wanted)
    if wanted.look == workspace.read(get_run, id, "photos").settings.look:
        return
    with restarting(workspace, id) as db:
        run, everything = get_run(db, id, "photos"), list(all_items(db, id))
        if lost := [
            each for each in everything if "view" in each.content.pictures and not _has_original(each)
        ]:
            raise ConflictError(
                f"{len(lost):,} photos, such as {lost[0].name}, were imported without their originals. "
                "Replace or delete them first."
            )
        chosen = wanted.model_dump(
            mode="json", include={"market", "markets", "style", "cut_out", "keep_colours"}
        )
        change_run(db, id, settings=run.settings.model_dump(mode="json") | chosen)
        for each in everything:
            # So that a page which was opened before cannot approve a picture that it never showed.
            if each.verdict in ("review", "reshoot") and not each.pending:
                record(db, who, each, "look", each.state)
            if _has_original(each):
                store(db, each, each.content, again=True)


def check_again(workspace: Workspace, id: str, photos: Container[int]) -> None:
    with restarting(workspace, id) as db:
        for item in [each for each in all_items(db, id) if each.id in photos and _has_original(each)]:
            store(db, item, item.content, again=True)


def _has_original(item: Item) -> bool:
    return "original" in item.content.pictures


def _pictures_in(upload: Upload, blobs: Blobs, warnings: list[str], in_use: set[str]) -> tuple[str, Files]:
    """Its folder, and its pictures. Where there is no picture at all, each file gets its error."""
    files = take_in(upload, blobs, warnings)
    top, files = top_folder(files), dict(sorted(within_folder(files).items()))
    found = pictures_among({name: blobs.path(sha) for name, sha in files.items()})
    pictures = {name: files[name] for name in found} or files
    pass_over(top or "the upload", [name for name in files if name not in pictures], warnings)
    for sha in set(files.values()) - set(pictures.values()) - in_use:
        blobs.path(sha).unlink()
    return top, pictures


def _entries(files: Files) -> list[Entry]:
    return [Entry(Path(each), stem_of(PurePosixPath(each))) for each in files]


def _with_manifest(path: Path, entries: list[Entry], markets: Sequence[Market]) -> list[Entry]:
    """It must suit every market."""
    path = named(path, "The manifest")
    for market in markets[1:]:
        apply_manifest(path, entries, market)
    return apply_manifest(path, entries, markets[0])


def _new_photo(entry: Entry, files: Files, folder: str | None) -> NewItem:
    """With the ``folder`` that it came in, it is seen as a secondary image until it has been grouped."""
    name = entry.path.as_posix()
    photo = unreadable(name, *NOT_FOUND)
    photo.sku, photo.role = entry.sku, entry.role
    content = Content(photo=photo, stem=str(entry.stem), number=entry.number, identifier=entry.identifier)
    photo.role_chosen, content.keeps_colours = entry.role_chosen, entry.sku is not None and len(files) > 1
    if entry.role_chosen:
        photo.role, content.order = "secondary", entry.number + 1
    elif folder is not None and entry.sku is None:
        photo.role, content.keeps_colours, content.ungrouped = "secondary", True, f"/{folder}/{name}"
    if entry.missing:
        content.as_main = "error"
        return NewItem(name, judged(content), pending=False)
    photo.reasons, content.pictures = [], {"original": files[name]}
    return NewItem(name, State(content=content))
