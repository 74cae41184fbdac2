"""Changing a workspace's catalog: its references and barcodes, always on a copy that is then saved."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from sqlalchemy import delete

from twicelook.api.checkout.barcodes import add_barcodes
from twicelook.api.checkout.enrol import enrol
from twicelook.checkout.catalog import FILE, Catalog
from twicelook.core.errors import ConflictError, InputError, NotFoundError
from twicelook.core.privacy import named
from twicelook.workspace.checkout.catalog_use import stored_catalog
from twicelook.workspace.checkout.catalogs import keep_catalog, reference_items
from twicelook.workspace.checkout.training_images import write_labelled
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.history import as_seen
from twicelook.workspace.store.items import add_items, files_in_use, get_item
from twicelook.workspace.store.records import Item, Summary
from twicelook.workspace.store.runs import change_run, get_run, get_summary
from twicelook.workspace.store.schema import items


@dataclass(frozen=True)
class CatalogCopy:
    id: str
    folder: Path
    summary: Summary
    sources: dict[str, str]
    """By id, the references that it had when it was copied."""


@contextmanager
def copy_of(workspace: Workspace, id: str) -> Iterator[CatalogCopy]:
    """The catalog in a folder of its own, to change and then to ``save``."""
    summary, data = stored_catalog(workspace, id)
    with TemporaryDirectory(prefix="twicelook-") as made:
        Path(made, FILE).write_bytes(data)
        index = Catalog(folder := named(Path(made), id)).index
        yield CatalogCopy(id, folder, summary, dict(zip(index.ids, index.sources, strict=True)))


def save(
    workspace: Workspace,
    copy: CatalogCopy,
    notes: Mapping[str, list[str]] | None = None,
    *,
    removed: Collection[str] = (),
    consented: bool = False,
) -> bool:
    """The catalog's new file and its items change in one transaction. True if it has lost its consent.

    It does so with new references, unless they are ``consented``. ``removed`` names items that go with
    their references, and are not called by their sources.
    """
    id, changed, blobs = copy.id, Catalog(copy.folder), workspace.blobs(copy.id)
    summary = keep_catalog(blobs, changed, copy.summary)
    if summary.files[FILE] == (was := copy.summary.files[FILE]):
        return False
    added = reference_items(blobs, changed, notes or {}, but=copy.sources)
    names = {*removed, *(copy.sources[each] for each in copy.sources.keys() - changed.index.ids)}
    with workspace.writing() as db:
        run = get_run(db, id)
        if get_summary(db, id).files[FILE] != was:
            raise ConflictError(f"Someone else has just changed {run.name}. Try again.")
        pictures = files_in_use(db, id) if names else set()
        change_run(db, id, summary=summary)
        if withdrawn := bool(added and run.settings.consent and not consented):
            change_run(db, id, settings=run.settings.model_dump() | {"consent": False})
        db.execute(delete(items).where(items.c.run == id, items.c.name.in_(names)))
        add_items(db, id, added)
        unused = pictures and pictures - files_in_use(db, id)
    blobs.discard([was, *unused])
    return withdrawn


def add_reference(workspace: Workspace, catalog: str, image: int, box: int, version: int | None) -> str:
    """Enrols the image's label at position ``box``, and says what came of it."""
    with workspace.reading() as db:
        item = as_seen(db, image, version)
        dataset, name = get_run(db, item.run, "dataset"), get_run(db, catalog, "catalog").name
    if box >= len(item.content.labels) or item.content.labels[box].crowd:
        raise InputError(f"{item.name} has no such box, or it holds a crowd and not one product.")
    label = item.content.labels[box]
    item.content.labels = [label]
    item.name = f"{PurePosixPath(item.name).stem} at {','.join(f'{side:.0f}' for side in label.bbox)}"
    with copy_of(workspace, catalog) as copy:
        labelled = write_labelled(workspace, [item], copy.folder / "labelled")
        (entry,) = enrol(copy.folder, labelled, jobs=1).references
        notes = [reason.message for reason in entry.reasons]
        if entry.outcome == "error":
            raise InputError(f"The box was not added. {notes[0]}")
        if entry.outcome == "known":
            return f"{name} has this box already."
        told = [f"{entry.sku} was added to {name}.", *notes]
        if (changed := Catalog(copy.folder)).index.sources.count(entry.source) > 1:
            changed.remove([entry.source])  # under both names
            enrol(copy.folder, labelled, jobs=1)
            told.append("It was taken out of the SKU that it had before.")
        if save(workspace, copy, {entry.source: notes}, consented=dataset.settings.consent):
            told.append(f"{dataset.name} has no consent to publish, so now the catalog has none.")
    return " ".join(told)


def remove_reference(workspace: Workspace, catalog: str, reference: int) -> None:
    if (item := workspace.read(get_item, reference)).run != catalog:
        raise InputError(f"{item.name} is no reference of this catalog.")
    with copy_of(workspace, catalog) as copy:
        changed = Catalog(copy.folder)
        changed.remove([_source_of(changed, item)])
        if not changed.index.ids:
            raise ConflictError("That is the catalog's last reference. Delete the catalog instead.")
        save(workspace, copy, removed=[item.name])


def _source_of(catalog: Catalog, reference: Item) -> str:
    """Where an earlier release stored a full path, the item is named by the end of it."""
    if reference.name in (sources := catalog.index.sources):
        return reference.name
    fitting = {each for each in sources if each.replace("\\", "/").endswith(f"/{reference.name}")}
    if len(fitting) != 1:
        raise ConflictError(
            f"{reference.name} is not the name of one reference. Download the catalog, and remove it there."
        )
    return fitting.pop()


def set_barcodes(workspace: Workspace, id: str, given: Mapping[str, str] | tuple[str, bytes]) -> None:
    """``given`` maps barcodes to SKUs, or is the name and the content of a list."""
    with copy_of(workspace, id) as copy:
        if isinstance(given, tuple):
            (path := named(copy.folder / "barcodes", given[0])).write_bytes(given[1])
        add_barcodes(copy.folder, path if isinstance(given, tuple) else given)
        save(workspace, copy)


def remove_barcode(workspace: Workspace, id: str, code: str) -> None:
    with copy_of(workspace, id) as copy:
        if code not in (catalog := Catalog(copy.folder)).barcodes:
            raise NotFoundError(f"The catalog has no barcode {code}.")
        catalog.remove_barcodes([code])
        save(workspace, copy)
