"""Learning from corrections: a labelled box becomes a reference, and a dataset's labels train a catalog."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, delete

from twicelook.api.checkout.enrol import enrol
from twicelook.checkout.catalog import FILE, Catalog
from twicelook.checkout.methods import AGENT
from twicelook.core.errors import ConflictError, InputError
from twicelook.core.privacy import named
from twicelook.workspace.checkout.catalog_use import stored_catalog
from twicelook.workspace.checkout.catalogs import reference_items
from twicelook.workspace.checkout.comparisons import MOST_METHODS, compare
from twicelook.workspace.checkout.predictions import run_methods, to_count, with_catalog
from twicelook.workspace.checkout.training_images import (
    origin_of,
    references_from,
    training_images,
    write_labelled,
)
from twicelook.workspace.intake.uploads import keep_list
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.history import as_seen
from twicelook.workspace.store.items import all_items, files_in_use, get_item, insert_items, recount
from twicelook.workspace.store.records import Item, Run, Settings, Summary
from twicelook.workspace.store.runs import change_run, finished_run, get_run, get_summary, new_run
from twicelook.workspace.store.schema import items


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
    with workspace.reading() as db:
        if (item := get_item(db, reference)).run != catalog:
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
    if (sha := blobs.put(changed.file.read_bytes())) == (was := copy.summary.files[FILE]):
        return False
    added = reference_items(blobs, changed, notes or {}, but=copy.sources)
    names = {*removed, *(copy.sources[each] for each in copy.sources.keys() - changed.index.ids)}
    with workspace.writing() as db:
        run, summary = get_run(db, id), get_summary(db, id)
        if summary.files[FILE] != was:
            raise ConflictError(f"Someone else has just changed {run.name}. Try again.")
        summary.files[FILE], summary.skus, summary.barcodes = sha, changed.index.skus, changed.barcodes
        summary.catalog_revision, pictures = changed.revision, files_in_use(db, id) if names else set()
        change_run(db, id, summary=summary.model_dump(mode="json"))
        if withdrawn := bool(added and run.settings.consent and not consented):
            change_run(db, id, settings=run.settings.model_dump() | {"consent": False})
        db.execute(delete(items).where(items.c.run == id, items.c.name.in_(names)))
        insert_items(db, id, added)
        recount(db, id)
        unused = pictures and pictures - files_in_use(db, id)
    blobs.discard([was, *unused])
    return withdrawn


def train_and_compare(
    workspace: Workspace, who: str, dataset: str, catalog: str, predictions: Sequence[str], train_on: str
) -> str:
    """Queues a trained copy of the catalog, the agent without and with training, and their comparison.

    The untrained agent is the baseline. Earlier ``predictions`` are scored beside them. Gives the comparison.
    """
    with workspace.reading() as db:
        base, labelled = finished_run(db, catalog, "catalog"), finished_run(db, train_on, "dataset")
        images = list(all_items(db, finished_run(db, dataset, "dataset").id))
        earlier = [get_run(db, id, "predictions") for id in dict.fromkeys(predictions)]
    if any(each.dataset != dataset for each in earlier):
        raise InputError("Those predictions were made on another dataset.")
    with copy_of(workspace, catalog) as copy:
        enrolled, opened, data = copy.summary, Catalog(copy.folder), (copy.folder / FILE).read_bytes()
        seen = {
            *enrolled.trained_on,
            *(each.id for each in images if references_from(workspace, opened, each)),
        }
        with workspace.reading() as db:
            taught = training_images(db, labelled, seen, hold_out=train_on == dataset)
            earlier = [each for each in earlier if not _is_repeated(db, each, enrolled)]
        baselines = _queue_baselines(workspace, who, dataset, images, catalog, enrolled, opened)
    # One picture may be in both datasets, or twice in one.
    pictures = {origin_of(workspace, each).pixels for each in taught}
    seen |= {each.id for each in (*taught, *images) if origin_of(workspace, each).pixels in pictures}
    with new_run(workspace, "catalog", who, base.uploaded or labelled.uploaded) as draft:
        draft.name = (
            f"{base.name.partition(', trained on ')[0]}, trained on {labelled.name} v{labelled.version}"
        )
        draft.version, draft.summary = labelled.version, Summary(trained_on=sorted(seen))
        draft.settings = Settings(
            credit=base.settings.credit,
            licence=base.settings.licence,
            # Training takes further references from the dataset's pictures.
            consent=base.settings.consent and labelled.settings.consent,
            train=True,
            train_on=train_on,
            upload=keep_list({FILE: draft.blobs.put(data)}, draft.blobs),
        )
    after = run_methods(workspace, who, dataset, [AGENT], draft.id, f"{AGENT} after training")
    others = [each.id for each in earlier][len(baselines) + 1 - MOST_METHODS :]
    return compare(workspace, who, dataset, [*baselines, *others, *after])


def _is_repeated(db: Connection, run: Run, enrolled: Summary) -> bool:
    """Whether it is the agent with this very catalog, and so would equal a baseline."""
    return run.settings.method == AGENT and get_summary(db, run.id).files.get(FILE) == enrolled.files[FILE]


def _queue_baselines(
    workspace: Workspace,
    who: str,
    dataset: str,
    images: Sequence[Item],
    id: str,
    enrolled: Summary,
    copy: Catalog,
) -> list[str]:
    """The untrained agent and, if the catalog has been trained before, the agent with that training.

    Each gets its catalog now, as the training does, so that a box which is added meanwhile reaches neither.
    """

    def queue(name: str, untrained: bool) -> str:
        with new_run(workspace, "predictions", who, uploaded=False) as draft:
            draft.name, draft.dataset, draft.items = name, dataset, to_count(images)
            draft.settings = Settings(method=AGENT, catalog=id, untrained=untrained)
            draft.summary = with_catalog(enrolled, draft.blobs.put(copy.file.read_bytes()))
            draft.summary.warnings = []
        return draft.id

    if not (copy.training and copy.training.kept):
        return [queue(f"untrained {AGENT}", untrained=False)]
    before = queue(f"{AGENT} before this training", untrained=False)
    copy.forget_training()
    return [queue(f"untrained {AGENT}", untrained=True), before]
