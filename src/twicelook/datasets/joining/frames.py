"""Bringing boxes into one frame: the pixels of the upright picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twicelook.core.boxes import Boxes, Flags, Floats, Integers
from twicelook.core.errors import Advice, ImageError, InputError, Message, some
from twicelook.datasets.dataset import Dataset, Image
from twicelook.datasets.formats.folders import files_under
from twicelook.datasets.joining.image_finder import ImageFinder
from twicelook.media import IMAGE_SUFFIXES, read_header

ADD_PICTURES = Advice("Add {images} with the folder of pictures.")
_PICTURE_FOLDERS = ("images", "JPEGImages", "../images", "../JPEGImages")


@dataclass(frozen=True, eq=False)
class Frames:
    """For each of the truth's images: the size it states, the upright size, and the EXIF orientation."""

    images: Sequence[Image]
    stated: Floats
    upright: Floats
    orientation: Integers
    notes: Sequence[str]


def find_pictures(truth: Dataset, folder: Path | None) -> list[Image]:
    """The truth's images, each with its file if that is in ``folder`` or where datasets keep them."""
    if folder is not None:
        if not folder.is_dir():
            raise InputError(Advice("{images} {folder} is not a folder.", folder=folder))
        files = [(file.relative_to(folder).as_posix(), file) for file in files_under(folder, IMAGE_SUFFIXES)]
    elif truth.files and not any(image.path for image in truth.images):
        home = truth.path if truth.path.is_dir() else truth.path.parent
        split = truth.path.stem.removeprefix("instances_")
        files = [(file.name, file) for file in home.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES]
        for place in (home / name for name in (*_PICTURE_FOLDERS, split, f"../{split}")):
            if not files and place.is_dir():
                files = [(f.relative_to(place).as_posix(), f) for f in files_under(place, IMAGE_SUFFIXES)]
    else:
        files = []
    if not files and folder is None:
        return list(truth.images)
    finder = ImageFinder([Image(name) for name, _ in files])

    def with_file(image: Image) -> Image:
        try:
            at = finder.find(image, "")
        except InputError:
            # Two files could be meant. Scores need neither, and the wrong one would mislead.
            return image
        return image if at is None else replace(image, path=files[at][1])

    images = [with_file(image) for image in truth.images]
    if folder is not None and not any(image.path for image in images):
        raise InputError(f"{folder} holds none of the truth's images, such as {images[0].label!r}.")
    return images


def measure_frames(images: Sequence[Image], others: Sequence[Floats]) -> Frames:
    """Sizes come from the truth, else from the pictures, else from ``others``, the predictions' own."""
    stated = sizes_of(images)
    actual, orientation, unreadable = np.zeros_like(stated), np.ones(len(images), np.int64), []
    for at, image in enumerate(images):
        if image.path is not None:
            try:
                header = read_header(image.path)
                actual[at], orientation[at] = (header.width, header.height), header.orientation
            except ImageError:
                unreadable.append(image.label)
    sideways = _is_sideways(stated, actual, orientation)
    upright = np.where(sideways[:, None], actual, stated)
    for sizes in (actual, *others):
        upright = np.where(_known(upright)[:, None], upright, sizes)

    notes = [f"Some pictures cannot be read: {some(unreadable)}."] if unreadable else []
    if sideways.any():
        notes.append(
            f"The labels of {_named(images, sideways)} have width and height swapped: they were drawn "
            "before the EXIF rotation, so they were turned upright. Predictions that state no image size "
            "were taken to be in the labels' frame."
        )
    if (resized := _known(actual) & _differ(upright, actual)).any():
        notes.append(
            f"The size of {_named(images, resized)} is not what the labels state (resized, or rotated "
            "without an EXIF tag). Scores use the labels' size."
        )
    return Frames(images, stated, upright, orientation, notes)


def sizes_of(images: Sequence[Image]) -> Floats:
    return np.array([(image.width, image.height) for image in images], np.float64).reshape(-1, 2)


def in_upright_pixels(dataset: Dataset, boxes: Boxes, stated: Floats, frames: Frames) -> Boxes:
    """``boxes`` already point at the truth's images, and ``stated`` has their source's size for each.

    Normalised boxes on an image of unknown size stay as they are.
    """
    own = np.where(_known(stated)[:, None], stated, frames.stated)
    sideways = _is_sideways(own, frames.upright, frames.orientation)
    if (wrong := _known(own) & ~sideways & _differ(own, frames.upright)).any():
        at = int(wrong.argmax())
        swapped = not _differ(own[:, ::-1], frames.upright)[at]
        advice = (
            Message(
                "One side ignored the EXIF rotation.",
                Advice("Add {images} with the original pictures to turn it upright."),
            )
            if swapped
            else "Scale the boxes back to the original size."
        )
        raise InputError(
            f"{dataset.path}: {frames.images[at].label} is {own[at, 0]:g}x{own[at, 1]:g} here but "
            f"{frames.upright[at, 0]:g}x{frames.upright[at, 1]:g} in the truth.",
            advice,
        )
    if dataset.relative:
        size = np.where(sideways[:, None], own, frames.upright)[boxes.image]
        boxes = replace(boxes, xywh=boxes.xywh * np.tile(np.where(_known(size)[:, None], size, 1), 2))
    if sideways.any():
        x, y, width, height = boxes.xywh.T
        turn, (across, down) = frames.orientation[boxes.image], frames.upright[boxes.image].T
        left = np.where(np.isin(turn, (6, 7)), across - y - height, y)
        top = np.where(np.isin(turn, (7, 8)), down - x - width, x)
        turned = np.column_stack([left, top, height, width])
        boxes = replace(boxes, xywh=np.where(sideways[boxes.image, None], turned, boxes.xywh))
    return boxes


def before_rotation(box: Sequence[float], across: float, down: float, orientation: int) -> list[float]:
    """An upright box in the frame of a picture that is stored on its side: ``in_upright_pixels`` undone."""
    left, top, width, height = box
    x = down - top - height if orientation in (7, 8) else top
    y = across - left - width if orientation in (6, 7) else left
    return [x, y, height, width]


def _known(sizes: Floats) -> Flags:
    return (sizes[:, 0] > 0) & (sizes[:, 1] > 0)


def _differ(a: Floats, b: Floats) -> Flags:
    return np.asarray((np.abs(a - b) > 1).any(axis=1))


def _is_sideways(stated: Floats, upright: Floats, orientation: Integers) -> Flags:
    return (orientation >= 5) & _known(stated) & _differ(stated, upright) & ~_differ(stated[:, ::-1], upright)


def _named(images: Sequence[Image], which: Flags) -> str:
    return some([images[at].label for at in np.flatnonzero(which).tolist()])
