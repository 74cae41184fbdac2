"""A catalog in the workspace: enrolled from uploaded references, or taken as it is."""

from collections.abc import Collection, Mapping
from pathlib import Path

from twicelook.api.checkout.barcodes import add_barcodes
from twicelook.api.checkout.enrol import enrol
from twicelook.api.checkout.train import train
from twicelook.batch import Progress
from twicelook.checkout.catalog import FILE, Catalog
from twicelook.checkout.prices import keep_price_list
from twicelook.core.arrays import shrink
from twicelook.core.privacy import named
from twicelook.media import encode_png
from twicelook.workspace.checkout.label_reading import chosen_part
from twicelook.workspace.checkout.labels import images_at, is_labelled
from twicelook.workspace.checkout.training_images import write_labelled
from twicelook.workspace.intake.uploads import lay_out_upload
from twicelook.workspace.jobs.job import Job, Prepared
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem
from twicelook.workspace.store.records import Content, Run, State, Summary
from twicelook.workspace.store.runs import change_run, get_run, get_summary

NO_GAIN = "Training gave no better model, so the catalog keeps the one that it had."


def prepare(workspace: Workspace, run: Run) -> Prepared:
    def progress(done: int, total: int) -> None:
        with workspace.writing() as db:
            change_run(db, run.id, done=done, total=total)

    blobs, notes, warnings = workspace.blobs(run.id), dict[str, list[str]](), list[str]()
    folder, files = lay_out_upload(run.settings.upload, blobs)
    # These lists are no references, so they are set aside.
    price_lists, barcode_lists = (
        [named(each.replace(blobs.scratch / each.name), each.name) for each in folder.glob(name)]
        for name in ("[Pp]rices.csv", "[Bb]arcodes.csv")
    )
    # A browser gives a second download of a catalog another name.
    if FILE not in files and len(saved := list(folder.glob("*.sqlite"))) == 1:
        saved[0].replace(folder / FILE)
    if not (folder / FILE).exists():
        part = chosen_part(folder, files, run.settings.reading.split)
        pictures = folder if part != folder and part.is_dir() else None  # which says that it holds labels
        enrolment = enrol(blobs.scratch / "catalog", part, images=pictures, progress=progress)
        folder, warnings = blobs.scratch / "catalog", enrolment.warnings
        for each in enrolment.references:
            notes[each.source] = [reason.message for reason in each.reasons]
            if each.outcome == "error":
                warnings.append(f"{each.source} was left out: {each.reasons[0].message}")
    trained_on = workspace.read(get_summary, run.id).trained_on
    if run.settings.train:
        warnings += _train(workspace, run, folder, set(trained_on), progress)
    for barcode_list in barcode_lists:
        add_barcodes(folder, barcode_list)
    catalog = Catalog(folder)
    catalog.refuse_if_empty()
    for price_list in price_lists:
        warnings += keep_price_list(catalog, price_list)[1]
    summary = Summary(warnings=warnings, trained=catalog.training is not None, trained_on=trained_on)
    return reference_items(blobs, catalog, notes), keep_catalog(blobs, catalog, summary)


def keep_catalog(blobs: Blobs, catalog: Catalog, summary: Summary) -> Summary:
    """Stores its file, and gives the summary with all that follows from that file."""
    held = {"skus": catalog.index.skus, "barcodes": catalog.barcodes, "catalog_revision": catalog.revision}
    return summary.model_copy(update=held | {"files": {FILE: blobs.put(catalog.file.read_bytes())}})


def _train(workspace: Workspace, run: Run, folder: Path, images: set[int], progress: Progress) -> list[str]:
    """Gives the warnings."""
    labels = None
    if run.settings.train_on:
        with workspace.reading() as db:
            everything = images_at(db, get_run(db, run.settings.train_on, "dataset").id, run.version)
            summary = get_summary(db, run.settings.train_on)
        chosen = [image for image in everything if image.id in images and is_labelled(image, summary)]
        labels = write_labelled(workspace, chosen, workspace.blobs(run.id).scratch / "upload" / "labelled")
    training = train(folder, dataset=labels, progress=progress)
    return training.warnings + [NO_GAIN] * (not training.kept)


def reference_items(
    blobs: Blobs, catalog: Catalog, notes: Mapping[str, list[str]], but: Collection[str] = ()
) -> list[NewItem]:
    """``notes`` go by source, and ``but`` are the ids of references that have their items."""
    index, made = catalog.index, []
    for at, sku in enumerate(index.skus):
        for row in range(len(index.ids))[index.of_sku(at)]:
            if index.ids[row] not in but:
                thumb, own = keep_cutout(blobs, catalog, row), notes.get(index.sources[row], [])
                content = Content(pictures={"thumb": thumb}, stem=sku, notes=own)
                made.append(NewItem(catalog.public_sources[row], State(content=content), pending=False))
    return made


def keep_cutout(blobs: Blobs, catalog: Catalog, row: int) -> str:
    return blobs.put(encode_png(shrink(catalog.cutout(catalog.index.ids[row]), 256)))


CATALOG = Job(prepare)
