"""Reading any format and writing COCO or YOLO."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from twicelook.core.errors import InputError
from twicelook.datasets.converting.output import already_exists
from twicelook.datasets.converting.writers import WRITERS
from twicelook.datasets.formats.coco import RESULT_LIST
from twicelook.datasets.formats.registry import read_dataset
from twicelook.datasets.joining.frames import ADD_PICTURES, sizes_of
from twicelook.datasets.joining.image_pairing import ImageIds
from twicelook.datasets.joining.join import join


@dataclass(frozen=True)
class Converted:
    images: int
    boxes: int
    notes: Sequence[str]


def convert(
    source: Path,
    out: Path,
    to: str,
    *,
    truth: Path | None = None,
    formats: Sequence[str] = (),
    names: Path | None = None,
    images: Path | None = None,
    image_ids: ImageIds | None = None,
) -> Converted:
    """With ``truth``, the source is a method's predictions and takes the truth's images and class order."""
    if out.exists() and not (to == "yolo" and out.is_dir()):
        raise already_exists(out)
    dataset = read_dataset(source, formats)
    if truth is None:
        if dataset.format == RESULT_LIST:
            raise InputError(
                f"{source} is a result list, with no image or class names. Add --truth with its labels."
            )
        joined = join(dataset, {}, names=names, images=images)
        boxes, pictures = joined.truth, joined.images
    else:
        joined = join(
            read_dataset(truth, formats, is_truth=True),
            {"source": dataset},
            names=names,
            images=images,
            image_ids=image_ids,
        )
        boxes, flags = joined.methods[0].boxes, joined.methods[0].review
        pictures = [
            replace(image, attributes={} if flags is None else {"review": bool(flags[at])})
            for at, image in enumerate(joined.images)
        ]
    if dataset.relative and to == "yolo":
        pictures = [
            image if image.width and image.height else replace(image, width=1, height=1) for image in pictures
        ]
    elif (dataset.relative or to == "yolo") and not sizes_of(pictures)[boxes.image].all():
        raise InputError(f"{source} does not give its images' sizes.", ADD_PICTURES)
    notes = WRITERS[to](out, pictures, joined.skus, boxes)
    return Converted(len(pictures), len(boxes), [*joined.notes, *notes])
