"""One method's answers on a dataset: run here, or made elsewhere."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from twicelook.batch import Failure
from twicelook.checkout.catalog import FILE
from twicelook.checkout.counter import ProductCounter, as_overlap
from twicelook.checkout.methods import AGENT, TOOLS
from twicelook.checkout.methods.python_function import installed
from twicelook.checkout.records import Count, Detections, Product, ReviewReason
from twicelook.core.arrays import resize
from twicelook.core.errors import ImageError, InputError
from twicelook.core.files import write_atomically
from twicelook.datasets.dataset import Image
from twicelook.datasets.formats.registry import read_dataset
from twicelook.datasets.joining.image_finder import ImageFinder
from twicelook.datasets.joining.join import Joined, join
from twicelook.media import decode_image
from twicelook.workspace.checkout.catalog_use import check_catalog, stored_catalog
from twicelook.workspace.checkout.catalogs import NO_GAIN, keep_cutout
from twicelook.workspace.checkout.coco_export import CocoExport
from twicelook.workspace.checkout.datasets import sent_file
from twicelook.workspace.checkout.label_reading import chosen_part, names_file, take_labelled
from twicelook.workspace.checkout.training_images import references_from
from twicelook.workspace.intake.uploads import (
    Upload,
    lay_out_upload,
    top_folder,
)
from twicelook.workspace.jobs.job import Job, Prepared
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, all_items, get_item
from twicelook.workspace.store.records import Content, Item, Reading, Run, State, Summary
from twicelook.workspace.store.runs import finished_run, get_run, get_summary, list_runs, new_run


def method_names() -> list[str]:
    """No path or address is among them: what a browser sends must never choose code to run."""
    return [AGENT, *reversed(TOOLS), *installed()]


def check_methods(workspace: Workspace, methods: Collection[str | None], catalog: str | None) -> None:
    """Refuses any that is unknown, or that cannot run with this catalog."""
    if not set(methods) <= {None, *method_names()}:
        raise InputError(f"The methods are {', '.join(method_names())}.")
    with workspace.reading() as db:
        check_catalog(db, methods, catalog)


def run_methods(
    workspace: Workspace, who: str, dataset: str, methods: Sequence[str], catalog: str | None, name: str = ""
) -> list[str]:
    """A run for each, or none if any of them cannot be run."""
    with workspace.reading() as db:
        get_run(db, dataset, "dataset")
    check_methods(workspace, methods, catalog)
    made = []
    for method in dict.fromkeys(methods):
        with new_run(workspace, "predictions", who, uploaded=False) as draft:
            draft.name = f"{method}, {name}" if name and len(set(methods)) > 1 else name or method
            draft.dataset = dataset
            draft.settings.method, draft.settings.catalog = method, catalog
        made.append(draft.id)
    return made


def add_predictions(
    workspace: Workspace,
    who: str,
    dataset: str,
    upload: Upload,
    name: str,
    uploaded: bool = True,
    reading: Reading | None = None,
    names: Upload = (),
) -> str:
    with workspace.reading() as db:
        get_run(db, dataset, "dataset")
    with new_run(workspace, "predictions", who, uploaded) as draft:
        files = take_labelled(draft, upload, reading, names)
        draft.name, draft.dataset = name or top_folder(files) or Path(next(iter(files))).stem, dataset
    return draft.id


def prepare(workspace: Workspace, run: Run) -> Prepared:
    with workspace.reading() as db:
        dataset = finished_run(db, run.dataset or "", "dataset")
        labels = CocoExport(workspace, db, dataset.id)
    if run.settings.upload:
        return _read(workspace, run, labels)
    return to_count(labels.images), copy_of_catalog(workspace, run)


def to_count(images: Sequence[Item]) -> list[NewItem]:
    return [NewItem(image.name, State(), source=image.id) for image in images]


def copy_of_catalog(workspace: Workspace, run: Run) -> Summary:
    """The run has its own, so that it can be resumed whatever becomes of the catalog."""
    if not run.settings.catalog:
        return Summary()
    with workspace.reading() as db:
        check_catalog(db, [run.settings.method], run.settings.catalog)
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
    with workspace.reading() as db:
        sha = get_summary(db, id).files.get(FILE)
    if sha:
        file = workspace.blobs(id).scratch / "catalog" / FILE
        if not file.exists():
            write_atomically(file, workspace.blobs(id).get(sha))
        catalog = file.parent
    return ProductCounter(catalog, method=method)


def count_item(workspace: Workspace, run: Run, item: Item) -> State:
    counter = counter_of(workspace, run.id, run.settings.method or "")
    with workspace.reading() as db:
        image = get_item(db, item.source or 0)
    try:
        pixels = decode_image(workspace.blobs(image.run).get(image.content.pictures["original"])).pixels
    except ImageError as error:
        return _counted(Count(file_name=item.name, reasons=[ReviewReason.of(error)]))
    # Labels may have been drawn on a picture of another size, and are the frame that everything is in.
    state = _counted(counter.count(resize(pixels, image.content.width, image.content.height), item.name))
    if catalog := counter.catalog:
        (count,), own = state.content.counts, map(as_overlap, references_from(workspace, catalog, image))
        count.overlaps = list(dict.fromkeys([*own, *count.overlaps]))
        for name in {product.reference for product in state.content.counts[0].products if product.reference}:
            sha = keep_cutout(workspace.blobs(run.id), catalog, catalog.public_sources.index(name))
            state.content.pictures[f"reference {name}"] = sha
    return state


def _counted(count: Count) -> State:
    codes = list(dict.fromkeys(reason.code for reason in count.reasons))
    return State(
        verdict="review" if codes else "counted",
        open=bool(codes),
        reasons=codes,
        content=Content(counts=[count]),
    )


def failed(item: Item, failure: Failure) -> State:
    return _counted(Count(file_name=item.name, reasons=[ReviewReason.of(failure)]))


def _read(workspace: Workspace, run: Run, labels: CocoExport) -> Prepared:
    blobs, reading = workspace.blobs(run.id), run.settings.reading
    folder, files = lay_out_upload(run.settings.upload, blobs)
    path = folder / next(iter(files)) if len(files) == 1 else chosen_part(folder, files, reading.split)
    theirs = read_dataset(path, reading.formats)
    if not all(file.resolve().is_relative_to(folder.resolve()) for file in theirs.files):
        raise InputError("The predictions point at files that were not uploaded with them.")
    joined = join(
        labels.as_sent(),
        {run.name: theirs},
        names=names_file(reading, blobs),
        image_ids=reading.image_ids,
        extra_images="skip" if reading.skip_unlabelled else "check",
    )
    counts = _counts(joined)
    with suppress(OSError, ValueError, KeyError, TypeError):
        finder = ImageFinder(joined.images)
        for own in Detections.from_coco(json.loads(theirs.path.read_bytes())).images:
            if (place := finder.find(Image(own.file_name), run.name)) is not None:
                counts[place] = _with_details(counts[place], own)
    states = {count.file_name: _counted(count) for count in counts}
    _show_references(workspace, run, list(states.values()))
    found = [NewItem(each.name, states[each.name], pending=False, source=each.id) for each in labels.images]
    source = sent_file(theirs)
    source.name = source.name if source.sha256 else run.name
    return found, Summary(warnings=list(joined.notes), source=source)


def _counts(joined: Joined) -> list[Count]:
    (method,) = joined.methods
    counts = [
        Count(file_name=image.label, width=round(image.width), height=round(image.height))
        for image in joined.images
    ]
    for at, sku, box, score in zip(
        method.boxes.image, method.boxes.sku, method.boxes.xywh, method.boxes.score, strict=True
    ):
        counts[at].products.append(Product(sku=joined.skus[sku], score=score, bbox=box.tolist()))
    for at in [] if method.review is None else method.review.nonzero()[0]:
        counts[at].reasons = [ReviewReason(code="flagged", message="The method asks for a review.")]
    return counts


def _with_details(joined: Count, own: Count) -> Count:
    """A result of ``detect`` also has outlines, references and steps. What is scored stays as joined."""
    products = [
        theirs.model_copy(update={"sku": ours.sku}) if theirs.bbox == ours.bbox else ours
        for ours, theirs in zip(joined.products, own.products, strict=True)
    ]
    frame = joined.model_dump(include={"file_name", "width", "height"})
    return own.model_copy(update=frame | {"products": products})


def _show_references(workspace: Workspace, run: Run, states: list[State]) -> None:
    """Predictions only name their references. Where catalogs differ on a name's picture, none is shown."""
    named = [
        (state, p.reference) for state in states for p in state.content.counts[0].products if p.reference
    ]
    wanted, holders = {name for _, name in named}, defaultdict[str, dict[str, str]](dict)
    with workspace.reading() as db:
        for catalog in list_runs(db, "catalog") if named else []:
            cutouts = {item.name: item.content.pictures["thumb"] for item in all_items(db, catalog.id)}
            for name in wanted if wanted <= cutouts.keys() else ():
                holders[name][cutouts[name]] = catalog.id
    shown = {
        name: workspace.blobs(run.id).put(workspace.blobs(id).get(sha))
        for name, pictures in holders.items()
        if len(pictures) == 1
        for sha, id in pictures.items()
    }
    for state, name in named:
        if name in shown:
            state.content.pictures[f"reference {name}"] = shown[name]


PREDICTIONS = Job(prepare, count_item, failed)
