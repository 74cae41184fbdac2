"""Checkout pictures in the workspace, with or without labels."""

from collections.abc import Callable
from itertools import compress
from pathlib import Path

import numpy as np

from twicelook.api.checkout.sources import holds_labels
from twicelook.batch import Failure
from twicelook.checkout.seen_pictures import Origin
from twicelook.core.errors import Advice, ImageError, InputError, some
from twicelook.core.files import as_text, read_bytes
from twicelook.datasets.dataset import MAX_COORDINATE, Dataset, Image
from twicelook.datasets.formats.folders import files_under
from twicelook.datasets.formats.names import has_bare_numbers, named
from twicelook.datasets.formats.registry import read_dataset
from twicelook.datasets.joining.join import Joined, join
from twicelook.datasets.public_names import coco_with_public_names
from twicelook.media import IMAGE_SUFFIXES, decode_image
from twicelook.reports.evaluation.inputs import sha256
from twicelook.workspace.checkout.label_reading import chosen_part, names_file
from twicelook.workspace.intake.uploads import kept_list, lay_out_upload, top_folder
from twicelook.workspace.jobs.job import THUMB, VIEW, Job, Prepared, keep_jpeg
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem
from twicelook.workspace.store.records import Content, Item, Label, Reading, Run, SentFile, State, Summary

_LABEL_FILES = ".json", ".xml", ".yaml", ".yml", ".csv", ".tsv"


def prepare(workspace: Workspace, run: Run) -> Prepared:
    blobs = workspace.blobs(run.id)
    folder, files = lay_out_upload(run.settings.upload, blobs)
    # Labels can name any path. Only what was uploaded is ever taken.
    sent = {(folder / name).resolve(): sha for name, sha in files.items()}
    part = chosen_part(folder, files, run.settings.reading.split)
    found, summary = read_images(
        part, blobs, lambda path: sent.get(path.resolve()), run.settings.reading, folder
    )
    if part != folder:
        summary.warnings.append(f"Of the folder's labels, {part.relative_to(folder).as_posix()} was read.")
    if archives := [name for name in files if name.lower().endswith(".zip")]:
        summary.warnings.append(f"A zip inside a folder is not unpacked: {some(archives)}.")
    if summary.source and not summary.source.sha256:
        summary.source.name = top_folder(kept_list(run.settings.upload, blobs)) or run.name
    return found, summary


def read_images(
    path: Path,
    blobs: Blobs,
    keep: Callable[[Path], str | None],
    reading: Reading,
    around: Path | None = None,
    pictures: Path | None = None,
) -> Prepared:
    """``keep`` stores a picture and gives its hash. ``around`` is the upload that ``path`` lies in."""
    if around in (None, path) and _has_only_pictures(path):
        images = [
            Image(file.relative_to(path).as_posix(), path=file) for file in files_under(path, IMAGE_SUFFIXES)
        ]
        labels, summary, sideways = [list[Label]() for _ in images], Summary(), [False] * len(images)
    else:
        dataset = read_dataset(path, reading.formats, is_truth=True)
        if around and not all(map(keep, dataset.files)):
            raise InputError("The labels point at files that were not uploaded with them.")
        if (names := names_file(reading, blobs)) and has_bare_numbers(dataset):
            dataset = named(dataset, names)
        joined = join(dataset, {}, images=pictures)
        if not any(image.path for image in joined.images) and (around or path).is_dir():
            joined = join(dataset, {}, images=around or path)
        if dataset.scored and not any(image.path for image in joined.images):
            raise InputError(
                f"{path.name} holds predictions. Add them on their dataset's page.",
                Advice("Or name the dataset with {dataset}."),
            )
        images, summary = list(joined.images), _summary(dataset, joined, blobs)
        labels, sideways = _labels(dataset, joined, summary.warnings), _sideways(dataset, joined)
    found = []
    for image, own, turned in zip(images, labels, sideways, strict=True):
        if image.path and (sha := keep(image.path)):
            content = Content(
                pictures={"original": sha},
                labels=own,
                sideways=turned,
                image_id=image.id,
                attributes=dict(image.attributes),
                width=round(image.width),
                height=round(image.height),
            )
            found.append(NewItem(as_text(image.label), State(content=content)))
    if not found:
        raise InputError("No pictures were found. A dataset needs its pictures as well as its labels.")
    if len(found) < len(images):
        summary.warnings.append(
            f"{len(images) - len(found):,} images have no picture here, and are not shown or scored."
        )
    return found, summary


def _has_only_pictures(path: Path) -> bool:
    """A text file is a label if it is named after a picture beside it, as labelImg saves them."""
    if not path.is_dir() or holds_labels(path) or files_under(path, _LABEL_FILES):
        return False
    texts = {file.with_suffix("") for file in files_under(path, [".txt"])}
    return not any(file.with_suffix("") in texts for file in files_under(path, IMAGE_SUFFIXES))


def sent_file(dataset: Dataset) -> SentFile:
    alone = list(dataset.files) == [dataset.path]
    digest = sha256(read_bytes(dataset.path)) if alone else ""
    return SentFile(name=as_text(dataset.path.name), sha256=digest, format=dataset.format)


def _summary(dataset: Dataset, joined: Joined, blobs: Blobs) -> Summary:
    """A COCO file is kept whole, so that its export has all that scoring does not read."""
    ids, source = {category.label: category.id for category in dataset.categories}, sent_file(dataset)
    kept = coco_with_public_names(read_bytes(dataset.path)) if dataset.format == "coco" else None
    return Summary(
        warnings=list(joined.notes),
        files={source.name: blobs.put(kept)} if kept else {},
        skus=list(joined.skus),
        category_ids=[ids.get(sku) or "" for sku in joined.skus],
        source=source,
        boxes=len(joined.truth),
        labelled=len(joined.truth) > 0,
    )


def _sideways(dataset: Dataset, joined: Joined) -> list[bool]:
    """For each image, whether joining has swapped the width and the height that its labels state."""
    stated = {(image.id, image.name): image.width for image in dataset.images if image.height}
    return [stated.get((image.id, image.name), 0) not in (0, image.width) for image in joined.images]


def _labels(dataset: Dataset, joined: Joined, warnings: list[str]) -> list[list[Label]]:
    """For each image."""
    truth, labels = joined.truth, [list[Label]() for _ in joined.images]
    unsized = np.array([dataset.relative and not image.width for image in joined.images])
    if lost := [image.label for image in compress(joined.images, unsized) if image.path]:
        warnings.append(f"The size of {some(lost)} is not known, so their labels are not scored or exported.")
    if flat := int((truth.box_area == 0).sum()):
        warnings.append(f"{flat:,} labels have no width or no height, and are not shown or scored.")
    for row in np.flatnonzero((truth.box_area > 0) & ~unsized[truth.image]).tolist():
        labels[truth.image[row]].append(
            Label(
                sku=joined.skus[truth.sku[row]][:200],
                bbox=truth.xywh[row].clip(-MAX_COORDINATE, MAX_COORDINATE).tolist(),
                crowd=bool(truth.crowd[row]),
                number=row + 1,
                area=None if np.isnan(truth.area[row]) else truth.area[row],
            )
        )
    return labels


def make_views(workspace: Workspace, run: Run, item: Item) -> State:
    blobs, content = workspace.blobs(run.id), item.content
    try:
        pixels = decode_image(blobs.get(content.pictures["original"])).pixels
    except ImageError as error:
        return failed(item, Failure("crashed", error.message))
    content.width, content.height = content.width or pixels.shape[1], content.height or len(pixels)
    content.pixels = Origin.of(None, pixels).pixels
    content.pictures |= {"view": keep_jpeg(blobs, pixels, VIEW), "thumb": keep_jpeg(blobs, pixels, THUMB)}
    return State(content=content)


def failed(item: Item, failure: Failure) -> State:
    return State(verdict="error", content=item.content.model_copy(update={"notes": [failure.message]}))


DATASET = Job(prepare, make_views, failed)
