"""Learning from corrections: a labelled box becomes a reference, and a dataset's labels train a catalog."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, delete

from twicelook.api.checkout.enrol import enrol
from twicelook.checkout.catalog import FILE, Catalog
from twicelook.checkout.methods import AGENT
from twicelook.core.errors import ConflictError, InputError
from twicelook.core.privacy import named
from twicelook.workspace.catalog_use import stored_catalog
from twicelook.workspace.history import as_seen
from twicelook.workspace.items import all_items, files_in_use, get_item, insert_items, recount
from twicelook.workspace.jobs.catalogs import reference_item
from twicelook.workspace.jobs.comparisons import MOST_METHODS, compare
from twicelook.workspace.jobs.predictions import run_methods, to_count, with_catalog
from twicelook.workspace.records import Item, Run, Settings, Summary
from twicelook.workspace.runs import change_run, finished_run, get_run, get_summary, new_run
from twicelook.workspace.schema import items
from twicelook.workspace.store import Workspace
from twicelook.workspace.training_images import origin_of, references_from, training_images, write_labelled
from twicelook.workspace.uploads import keep_list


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
    with copy_of(workspace, catalog) as (folder, was):
        (entry,) = enrol(folder, write_labelled(workspace, [item], folder / "labelled"), jobs=1).references
        notes = [reason.message for reason in entry.reasons]
        if entry.outcome == "error":
            raise InputError(f"The box was not added. {notes[0]}")
        if entry.outcome == "known":
            return f"{name} has this box already."
        changed = Catalog(folder)
        if changed.index.sources.count(entry.source) > 1:
            raise ConflictError(f"{name} has this box as another SKU. Remove it on the catalog's page first.")
        row = changed.index.sources.index(entry.source)
        added = reference_item(workspace.blobs(catalog), changed, row, entry.sku, notes)
        with saving(workspace, catalog, changed, was) as db:
            insert_items(db, catalog, [added])
            if (settings := get_run(db, catalog).settings).consent and not dataset.settings.consent:
                change_run(db, catalog, settings=settings.model_dump() | {"consent": False})
                notes = [*notes, f"{dataset.name} has no consent to publish, so now the catalog has none."]
    return " ".join([f"{entry.sku} was added to {name}.", *notes])


def remove_reference(workspace: Workspace, catalog: str, reference: int) -> None:
    with workspace.reading() as db:
        if (item := get_item(db, reference)).run != catalog:
            raise InputError(f"{item.name} is no reference of this catalog.")
    with copy_of(workspace, catalog) as (folder, was):
        changed = Catalog(folder)
        changed.remove([_source_of(changed, item)])
        if not changed.index.ids:
            raise ConflictError("That is the catalog's last reference. Delete the catalog instead.")
        with saving(workspace, catalog, changed, was) as db:
            db.execute(delete(items).where(items.c.run == catalog, items.c.name == item.name))
            unused = set(item.content.pictures.values()) - files_in_use(db, catalog)
    for sha in unused:
        workspace.blobs(catalog).path(sha).unlink(missing_ok=True)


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


@contextmanager
def copy_of(workspace: Workspace, id: str) -> Iterator[tuple[Path, Summary]]:
    """The catalog in a folder of its own, and its summary of that moment."""
    summary, data = stored_catalog(workspace, id)
    with TemporaryDirectory(prefix="twicelook-") as folder:
        Path(folder, FILE).write_bytes(data)
        yield named(Path(folder), id), summary


@contextmanager
def saving(workspace: Workspace, id: str, changed: Catalog, was: Summary) -> Iterator[Connection]:
    """The catalog's new file and the changes to its items are one transaction."""
    blobs = workspace.blobs(id)
    sha = blobs.put(changed.file.read_bytes())
    with workspace.writing() as db:
        run, summary = get_run(db, id), get_summary(db, id)
        if summary.files[FILE] != was.files[FILE]:
            raise ConflictError(f"Someone else has just changed {run.name}. Try again.")
        summary.files[FILE], summary.skus, summary.catalog_revision = (
            sha,
            changed.index.skus,
            changed.revision,
        )
        change_run(db, id, summary=summary.model_dump(mode="json"))
        yield db
        recount(db, id)
    blobs.path(was.files[FILE]).unlink(missing_ok=True)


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
    with copy_of(workspace, catalog) as (folder, enrolled):
        opened, data = Catalog(folder), (folder / FILE).read_bytes()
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
            consent=base.settings.consent,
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
