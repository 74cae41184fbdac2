"""One method's answers on a dataset: run here, or made elsewhere."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

from twicelook.batch import Failure
from twicelook.checkout.catalog import FILE
from twicelook.checkout.counter import ProductCounter, as_overlap
from twicelook.checkout.methods import AGENT, TOOLS
from twicelook.checkout.methods.python_function import installed
from twicelook.checkout.records import Count, ReviewReason
from twicelook.core.arrays import resize
from twicelook.core.errors import ImageError, InputError
from twicelook.core.files import write_atomically
from twicelook.media import decode_image
from twicelook.workspace.checkout.catalog_use import check_catalog, stored_catalog
from twicelook.workspace.checkout.catalogs import NO_GAIN, keep_cutout
from twicelook.workspace.checkout.coco_export import CocoExport
from twicelook.workspace.checkout.outside_predictions import matched_references, read_predictions
from twicelook.workspace.checkout.training_images import references_from
from twicelook.workspace.jobs.job import Job, Prepared
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, get_item
from twicelook.workspace.store.records import Content, Item, Run, State, Summary
from twicelook.workspace.store.runs import finished_run, get_run, get_summary, new_run


def method_names() -> list[str]:
    """No path or address is among them: what a browser sends must never choose code to run."""
    return [AGENT, *reversed(TOOLS), *installed()]


def check_methods(workspace: Workspace, methods: Collection[str | None], catalog: str | None) -> None:
    """Refuses any that is unknown, or that cannot run with this catalog."""
    if not set(methods) <= {None, *method_names()}:
        raise InputError(f"The methods are {', '.join(method_names())}.")
    workspace.read(check_catalog, methods, catalog)


def run_methods(
    workspace: Workspace, who: str, dataset: str, methods: Sequence[str], catalog: str | None, name: str = ""
) -> list[str]:
    """A run for each, or none if any of them cannot be run."""
    workspace.read(get_run, dataset, "dataset")
    check_methods(workspace, methods, catalog)
    made = []
    for method in dict.fromkeys(methods):
        with new_run(workspace, "predictions", who, uploaded=False) as draft:
            draft.name = f"{method}, {name}" if name and len(set(methods)) > 1 else name or method
            draft.dataset = dataset
            draft.settings.method, draft.settings.catalog = method, catalog
        made.append(draft.id)
    return made


def prepare(workspace: Workspace, run: Run) -> Prepared:
    with workspace.reading() as db:
        dataset = finished_run(db, run.dataset or "", "dataset")
        labels = CocoExport(workspace, db, dataset.id)
    if not run.settings.upload:
        return to_count(labels.images), copy_of_catalog(workspace, run)
    counts, summary = read_predictions(workspace, run, labels)
    references = matched_references(workspace, run, counts)
    states = {count.file_name: _counted(count, references) for count in counts}
    return [NewItem(each.name, states[each.name], False, each.id) for each in labels.images], summary


def to_count(images: Sequence[Item]) -> list[NewItem]:
    return [NewItem(image.name, State(), source=image.id) for image in images]


def copy_of_catalog(workspace: Workspace, run: Run) -> Summary:
    """The run has its own, so that it can be resumed whatever becomes of the catalog."""
    if not run.settings.catalog:
        return Summary()
    workspace.read(check_catalog, [run.settings.method], run.settings.catalog)
    enrolled, data = stored_catalog(workspace, run.settings.catalog)
    return with_catalog(enrolled, workspace.blobs(run.id).put(data))


def with_catalog(enrolled: Summary, copy: str) -> Summary:
    """The summary of a run that counts with the stored ``copy`` of a catalog."""
    return Summary(
        warnings=[NO_GAIN] * (NO_GAIN in enrolled.warnings),
        files={FILE: copy},
        skus=enrolled.skus,
        barcodes=enrolled.barcodes,
        trained_on=enrolled.trained_on,
        catalog_revision=enrolled.catalog_revision,
    )


@cache
def counter_of(workspace: Workspace, id: str, method: str) -> ProductCounter:
    catalog = None
    if sha := workspace.read(get_summary, id).files.get(FILE):
        file = workspace.blobs(id).scratch / "catalog" / FILE
        if not file.exists():
            write_atomically(file, workspace.blobs(id).get(sha))
        catalog = file.parent
    return ProductCounter(catalog, method=method)


def count_item(workspace: Workspace, run: Run, item: Item) -> State:
    counter = counter_of(workspace, run.id, run.settings.method or "")
    image = workspace.read(get_item, item.source or 0)
    try:
        pixels = decode_image(workspace.blobs(image.run).get(image.content.pictures["original"])).pixels
    except ImageError as error:
        return _counted(Count(file_name=item.name, reasons=[ReviewReason.of(error)]), {})
    # Labels may have been drawn on a picture of another size, and are the frame that everything is in.
    count, references = (
        counter.count(resize(pixels, image.content.width, image.content.height), item.name),
        {},
    )
    if catalog := counter.catalog:
        own = map(as_overlap, references_from(workspace, catalog, image))
        count.overlaps = list(dict.fromkeys([*own, *count.overlaps]))
        for name in {product.reference for product in count.products if product.reference}:
            references[name] = keep_cutout(
                workspace.blobs(run.id), catalog, catalog.public_sources.index(name)
            )
    return _counted(count, references)


def _counted(count: Count, references: Mapping[str, str]) -> State:
    """``references`` has stored pictures by name, of which it shows those that it matched."""
    codes = list(dict.fromkeys(reason.code for reason in count.reasons))
    matched = (product.reference for product in count.products if product.reference)
    pictures = {f"reference {name}": references[name] for name in matched if name in references}
    content = Content(counts=[count], pictures=pictures)
    return State(verdict="review" if codes else "counted", open=bool(codes), reasons=codes, content=content)


def failed(item: Item, failure: Failure) -> State:
    return _counted(Count(file_name=item.name, reasons=[ReviewReason.of(failure)]), {})


PREDICTIONS = Job(prepare, count_item, failed)
