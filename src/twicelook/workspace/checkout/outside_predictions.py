"""Predictions that were made elsewhere, read as ``eval`` reads them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from twicelook.checkout.records import Count, Detections, Product, ReviewReason
from twicelook.core.errors import InputError
from twicelook.datasets.dataset import Image
from twicelook.datasets.formats.registry import read_dataset
from twicelook.datasets.joining.image_finder import ImageFinder
from twicelook.datasets.joining.join import Joined, join
from twicelook.workspace.checkout.coco_export import CocoExport
from twicelook.workspace.checkout.datasets import sent_file
from twicelook.workspace.checkout.label_reading import chosen_part, names_file
from twicelook.workspace.intake.uploads import lay_out_upload
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Run, Summary
from twicelook.workspace.store.runs import list_runs


def read_predictions(workspace: Workspace, run: Run, labels: CocoExport) -> tuple[list[Count], Summary]:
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
    source = sent_file(theirs)
    source.name = source.name if source.sha256 else run.name
    return counts, Summary(warnings=list(joined.notes), source=source)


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


def matched_references(workspace: Workspace, run: Run, counts: Sequence[Count]) -> dict[str, str]:
    """Their stored pictures, by name. Predictions only name them, so one that catalogs differ on has none."""
    wanted = {product.reference for count in counts for product in count.products if product.reference}
    holders = defaultdict[str, dict[str, str]](dict)
    with workspace.reading() as db:
        for catalog in list_runs(db, "catalog") if wanted else []:
            cutouts = {item.name: item.content.pictures["thumb"] for item in all_items(db, catalog.id)}
            for name in wanted if wanted <= cutouts.keys() else ():
                holders[name][cutouts[name]] = catalog.id
    return {
        name: workspace.blobs(run.id).put(workspace.blobs(id).get(sha))
        for name, pictures in holders.items()
        if len(pictures) == 1
        for sha, id in pictures.items()
    }
