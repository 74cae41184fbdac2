"""Which of a dataset's images a catalog learns from, and those as files that the engine reads."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from sqlalchemy import Connection

from twicelook.checkout.catalog import Catalog
from twicelook.checkout.seen_pictures import Origin
from twicelook.core.errors import ImageError, InputError
from twicelook.core.files import folded, write_atomically
from twicelook.datasets.labelled import corners_of
from twicelook.media import IMAGE_SUFFIXES, decode_image
from twicelook.workspace.checkout.labels import corrected_images, former_labels, images_at, is_labelled
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Item, Run
from twicelook.workspace.store.runs import get_summary


def origin_of(workspace: Workspace, image: Item) -> Origin:
    """Earlier releases stored no hash of an image's pixels, so it is worked out, and kept in ``image``."""
    content = image.content
    if not content.pixels:
        with suppress(ImageError):
            picture = decode_image(workspace.blobs(image.run).get(content.pictures["original"]))
            content.pixels = Origin.of(None, picture.pixels).pixels
    return Origin(content.pictures["original"], content.pixels or content.pictures["original"])


def references_from(workspace: Workspace, catalog: Catalog, image: Item) -> list[str]:
    """The sources of the catalog's references that were taken from a dataset's image."""
    content = image.content
    found = catalog.taken_from(origin_of(workspace, image))
    # The names only spare us the reading of every picture. The hashes decide.
    stem = PureWindowsPath(image.name).stem
    if any(stem in source for source in catalog.unrecorded.values()):
        ever = [*content.labels, *workspace.read(former_labels, image.id)]
        labels = {(each.sku, corners_of(each.bbox, content.width, content.height)) for each in ever}
        found += catalog.enrolled_from(
            workspace.blobs(image.run).get(content.pictures["original"]), sorted(labels)
        )
    return found


def training_images(db: Connection, dataset: Run, learnt: Collection[int], hold_out: bool) -> list[Item]:
    """With ``hold_out``, all but a third, which a comparison can then score fairly.

    That third is the last of those that the catalog has not ``learnt`` before, since neighbours tend to be
    alike. Corrected images have the most to teach, so they are the last to be held out.
    """
    summary = get_summary(db, dataset.id)
    images = [each for each in images_at(db, dataset.id, dataset.version) if is_labelled(each, summary)]
    if hold_out:
        corrected, seen = corrected_images(db, dataset.id, dataset.version), set(learnt)
        unseen = sorted(
            (each.id for each in images if each.id not in seen), key=lambda id: id not in corrected
        )
        held = set(unseen[-max(1, len(images) // 3) :])
        if images and not any(each.content.labels for each in images if each.id in held):
            raise InputError(
                f"The catalog has learnt from every labelled image of {dataset.name}, so none is left for a "
                "fair comparison. Label more images, or compare on another dataset."
            )
        images = [each for each in images if each.id not in held]
    if not any(each.content.labels for each in images):
        raise InputError(
            f"{dataset.name} has too few labelled images"
            + (" to train on some and compare on the others." if hold_out else " to train on.")
        )
    return images


def write_labelled(workspace: Workspace, images: Sequence[Item], folder: Path) -> Path:
    """The pictures, and beside them a COCO file, whose path it gives."""
    names, uses = [], Counter[str]()
    for image in images:
        name = PureWindowsPath(image.name)  # which knows both kinds of slash
        stem, suffix = (
            (name.stem, name.suffix) if name.suffix.lower() in IMAGE_SUFFIXES else (name.name, ".jpg")
        )
        uses[folded(stem)] += 1
        names.append(stem + f" ({image.id})" * (uses[folded(stem)] > 1) + suffix)
        write_atomically(
            folder / names[-1], workspace.blobs(image.run).get(image.content.pictures["original"])
        )
    skus = dict.fromkeys(label.sku for image in images for label in image.content.labels)
    ids = {sku: at for at, sku in enumerate(skus)}
    document = {
        "images": [
            {"id": image.id, "file_name": name, "width": image.content.width, "height": image.content.height}
            for image, name in zip(images, names, strict=True)
        ],
        "categories": [{"id": id, "name": sku} for sku, id in ids.items()],
        "annotations": [
            {"image_id": image.id, "category_id": ids[label.sku], "bbox": label.bbox, "iscrowd": label.crowd}
            for image in images
            for label in image.content.labels
        ],
    }
    write_atomically(folder / "labels.json", json.dumps(document).encode())
    return folder / "labels.json"
