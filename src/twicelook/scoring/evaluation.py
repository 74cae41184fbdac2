"""``evaluate``: read the truth and the predictions, join them, and score them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, Field, InstanceOf, ValidationError

from twicelook.core.errors import InputError, some
from twicelook.core.files import PathLike
from twicelook.core.keys import UNKNOWN
from twicelook.core.privacy import named, public_names
from twicelook.datasets.dataset import Dataset
from twicelook.datasets.formats.coco import coco_in_memory
from twicelook.datasets.formats.csv_files import with_attributes
from twicelook.datasets.formats.registry import read_dataset
from twicelook.datasets.joining.image_pairing import ImageIds
from twicelook.datasets.joining.join import Joined, join
from twicelook.datasets.price_lists import read_price_list
from twicelook.scoring.gates import check_floors
from twicelook.scoring.record import Metric, Scores, Settings
from twicelook.scoring.scorecard import MIN_RESAMPLES, score
from twicelook.scoring.slices import with_patterns_as_fields
from twicelook.scoring.table import MatchTable

# A path, or COCO data that is already in memory.
Annotations = PathLike | Dataset | dict[str, Any] | list[dict[str, Any]]
Role = Literal["truth", "predictions", "names", "prices", "attributes"]
_Settings = TypeVar("_Settings", bound=BaseModel)

DEFAULT_RESAMPLES = 1000
# Past this many boxes, intervals take far longer than the scores, and one method alone rarely needs them.
_MANY_PREDICTIONS = 20_000


@dataclass(frozen=True)
class Source:
    """An input on disk, under its public name, with the files that were read from it."""

    role: Role
    path: Path
    files: Sequence[Path]
    format: str | None = None
    uploaded: str | None = None
    """For what was sent to a workspace and is known there by name: its hash, or nothing if it has none."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the scores were computed from: the inputs, and a match table for each method."""

    sources: Sequence[Source]
    joined: Joined
    tables: Sequence[MatchTable]


class Evaluation(Scores):
    """The scores, as ``twicelook eval --json`` prints them, with the evidence that a report needs."""

    evidence: InstanceOf[Evidence] = Field(exclude=True, repr=False)


def evaluate(
    truth: Annotations,
    predictions: PathLike | Sequence[PathLike] | Mapping[str, Annotations],
    *,
    iou: float = 0.5,
    conf: float = 0.5,
    max_dets: int | None = None,
    ignore_difficult: bool = False,
    resamples: int | None = None,
    seed: int = 0,
    group_by: str | None = None,
    by: str | Sequence[str] = (),
    decide_by: Metric = "ap",
    fail_under: Mapping[str, float] | None = None,
    fail_on_regression: bool = False,
    format: str | Sequence[str] = (),
    names: PathLike | None = None,
    images: PathLike | None = None,
    prices: PathLike | None = None,
    attributes: PathLike | None = None,
    image_ids: ImageIds | None = None,
    skip_unlabelled: bool = False,
) -> Evaluation:
    """Score one or more methods against the truth, and compare them.

    ``predictions`` is a path, several paths, or a mapping from each method's name to a path or to COCO data
    in memory. The other arguments are the options of ``twicelook eval``. Raises ``TwicelookError`` with the
    cause if an input cannot be used; nothing is printed or written.
    """
    settings = checked_settings(
        Settings,
        iou=iou,
        conf=conf,
        max_dets=max_dets,
        ignore_difficult=ignore_difficult,
        resamples=DEFAULT_RESAMPLES if resamples is None else resamples,
        seed=seed,
        group_by=group_by,
        by=[by] if isinstance(by, str) else by,
        decide_by=decide_by,
        fail_under=fail_under or {},
        fail_on_regression=fail_on_regression,
    )
    if 0 < settings.resamples < MIN_RESAMPLES:
        raise InputError(f"--resamples must be 0 or at least {MIN_RESAMPLES}.")
    check_floors(settings.fail_under)
    if image_ids not in (None, "id", "stem"):
        raise InputError(f"--image-ids takes id or stem, not {image_ids!r}.")
    methods = named_methods(predictions, fail_on_regression)

    given = [truth, *methods.values(), names, images, prices, attributes]
    public = public_names(Path(each) for each in given if isinstance(each, str | os.PathLike))
    paths = {path: named(path, name) for path, name in public.items()}
    names, images, prices, attributes = (
        None if each is None else paths[Path(each)] for each in (names, images, prices, attributes)
    )
    formats = [format] if isinstance(format, str) else format

    def read(name: str, source: Annotations, *, is_truth: bool) -> Dataset:
        if isinstance(source, str | os.PathLike):
            return read_dataset(paths[Path(source)], formats, is_truth=is_truth)
        return source if isinstance(source, Dataset) else coco_in_memory(name, source)

    labels = read("truth", truth, is_truth=True)
    datasets = {name: read(name, source, is_truth=False) for name, source in methods.items()}
    if attributes is not None:
        labels = with_attributes(labels, attributes)
    joined = join(
        labels,
        datasets,
        names=names,
        images=images,
        image_ids=image_ids,
        extra_images="skip" if skip_unlabelled else "check",
    )
    joined = replace(joined, images=with_patterns_as_fields(joined.images, settings.group_by, settings.by))
    if prices is not None:
        joined = _priced(joined, prices)
    if resamples is None and len(methods) == 1 and len(joined.methods[0].boxes) > _MANY_PREDICTIONS:
        settings = settings.model_copy(update={"resamples": 0})

    inputs: list[tuple[Role, Dataset]] = [
        ("truth", labels),
        *(("predictions", each) for each in datasets.values()),
    ]
    lists: dict[Role, Path | None] = {"names": names, "prices": prices, "attributes": attributes}
    sources = [Source(role, each.path, each.files, each.format) for role, each in inputs if each.files]
    sources += [Source(role, path, [path]) for role, path in lists.items() if path is not None]
    scores, tables = score(joined, settings)
    return Evaluation(**vars(scores), evidence=Evidence(sources, joined, tables))


def checked_settings(kind: type[_Settings], **values: Any) -> _Settings:
    try:
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).replace("_", "-")
        raise InputError(f"--{option} cannot be {first['input']}. {first['msg']}.") from error


def named_methods(
    predictions: PathLike | Sequence[PathLike] | Mapping[str, Annotations], needs_baseline: bool
) -> Mapping[str, Annotations]:
    if not (methods := _by_name(predictions)):
        raise InputError("There are no predictions to score.")
    if needs_baseline and len(methods) < 2:
        raise InputError("--fail-on-regression needs the baseline's predictions first, then the candidate's.")
    return methods


def _by_name(
    predictions: PathLike | Sequence[PathLike] | Mapping[str, Annotations],
) -> Mapping[str, Annotations]:
    """A method is named by its file's stem, with as many folders before it as tell it from the others."""
    if isinstance(predictions, Mapping):
        names = public_names(predictions, keep_folders=True)
        return {names[name]: source for name, source in predictions.items()}
    given = [predictions] if isinstance(predictions, str | os.PathLike) else predictions
    if not all(isinstance(each, str | os.PathLike) for each in given):
        raise InputError("Predictions in memory need a name: pass {'my model': predictions}.")
    # Under one suffix, so that it takes folders to tell a.json from a.txt.
    paths = [Path(os.path.normpath(Path(each).absolute())) for each in given]
    paths = [Path(f"{path if path.is_dir() else path.with_suffix('')}.json") for path in paths]
    public, sources = public_names(paths), dict[str, Annotations]()
    for source, path in zip(given, paths, strict=True):
        name = stem = public[path].removesuffix(".json")
        while name in sources:
            name = f"{stem} ({len(sources) + 1})" if name == stem else f"{name}'"
        sources[name] = source
    return sources


def _priced(joined: Joined, path: Path) -> Joined:
    listed = read_price_list(path, joined.skus).by_sku
    sold = (joined.skus[sku] for sku in np.unique(joined.truth.sku[~joined.truth.crowd]))
    if missing := [sku for sku in sold if sku not in listed]:
        raise InputError(f"{path} has no price for {some(missing)}.")
    prices = [float(listed[sku]) if sku in listed else None for sku in joined.skus]
    predicted = np.unique(np.concatenate([method.boxes.sku for method in joined.methods]))
    free = [joined.skus[sku] for sku in predicted if prices[sku] is None and joined.skus[sku] != UNKNOWN]
    notes = [f"{path} has no price for the predicted {some(free)}: charged as 0."] if free else []
    return replace(joined, prices=prices, notes=[*joined.notes, *notes])
