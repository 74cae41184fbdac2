"""The ``detect`` job: count the products in picture files, and write the results."""

import json
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from twicelook.agent import planner_warnings
from twicelook.batch import Cluster, Failure, Progress, no_progress, run_batch
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.methods import AGENT
from twicelook.checkout.methods.own_model import Detector
from twicelook.checkout.prices import PricedDetections, Prices
from twicelook.checkout.records import Count, Detections, ReviewReason
from twicelook.checkout.region import Box
from twicelook.core.errors import ImageError, InputError, OutputError, os_errors_as, require_positive
from twicelook.core.files import (
    PathLike,
    as_path,
    as_paths,
    as_text,
    check_writable,
    without_shared_folder,
    write_atomically,
)
from twicelook.core.s3 import S3Path
from twicelook.media import IMAGE_SUFFIXES, list_pictures
from twicelook.models.runtime import on_given_device
from twicelook.models.weights import fetch_models
from twicelook.reports.baskets import write_overlays


@on_given_device
def detect(
    paths: PathLike | Iterable[PathLike],
    *,
    method: str | Detector = "agent",
    catalog: PathLike | None = None,
    out: PathLike | None = None,
    overlays: PathLike | None = None,
    names: PathLike | None = None,
    prices: PathLike | None = None,
    region: str | Box | None = None,
    empty: PathLike | None = None,
    device: str | None = None,
    jobs: int | None = None,
    timeout: float = 120,
    scheduler: str | None = None,
    planner: str = "rules",
    progress: Progress | None = None,
) -> Detections:
    """Count the products in pictures. With ``out``, also write the result as COCO; with ``overlays``, a page.

    ``method`` is what ``--method`` takes, or a function from RGB pixels to a list of dicts with ``bbox``,
    ``score`` and ``label``. A function runs in this process, without a time-out. A picture that cannot be
    read or counted is flagged for review; only what stops the whole job raises a ``TwicelookError``.
    With ``prices``, or a catalog that holds some, each picture has a ``bill``.
    """
    require_positive(jobs=jobs, timeout=timeout)
    warnings: list[str] = []
    pictures = _named_pictures(as_paths(paths), warnings)
    if (target := as_path(out)) is not None:
        _refuse_to_overwrite(target)
    if (page := as_path(overlays)) is not None:
        check_writable(page)
        if page.suffix.lower() not in (".html", ".htm"):
            raise OutputError(f"The overlays are a page, so {page} should end in .html.")
    if planner != "rules" and not (isinstance(method, str) and method.lower() == AGENT):
        raise InputError("Only the method agent has a planner.")
    if scheduler and not isinstance(method, str):
        raise InputError("A function cannot be sent to a cluster. Name it as module:function.")
    counter = ProductCounter(catalog, method=method, names=names, region=region, empty=empty, planner=planner)
    opened, count = counter.catalog, partial(count_file, counter)
    price_list = Prices.of(opened, prices)
    if isinstance(method, str):
        shared = [pictures[0][0], *([opened.folder] if opened else [])]
        cluster = Cluster(scheduler, fetch_models, shared) if scheduler else None
        answers = run_batch(count, pictures, jobs, timeout, cluster=cluster)
    else:
        answers = ((picture, count(picture)) for picture in pictures)
    counts = {}
    for picture, answer in answers:
        counts[picture] = (
            Count(file_name=picture[1], reasons=[ReviewReason.of(answer)])
            if isinstance(answer, Failure)
            else answer
        )
        (progress or no_progress)(len(counts), len(pictures))
    warnings += planner_warnings(step for each in counts.values() for step in each.steps)
    result = Detections(
        method=counter.name,
        catalog_revision=opened.revision if opened else None,
        skus=opened.index.skus if opened else [],
        images=[counts[picture] for picture in pictures],
        warnings=warnings,
    )
    if price_list:
        priced = [price_list.priced(each) for each in result.images]
        result = PricedDetections(**dict(result) | {"images": priced})
    if target:
        write_atomically(target, json.dumps(result.coco()).encode())
    if page:
        write_overlays(page, result, [file for file, _ in pictures])
    return result


def count_file(counter: ProductCounter, picture: tuple[Path, str]) -> Count:
    """The function that the batch runner fans out. A file that cannot be read is flagged for review."""
    try:
        return counter.count(*picture)
    except ImageError as error:
        return Count(file_name=picture[1], reasons=[ReviewReason.of(error)])


def _named_pictures(paths: list[Path], warnings: list[str]) -> list[tuple[Path, str]]:
    """A dataset's folder stands for its pictures. Where two would share a name, each goes by its path."""
    with os_errors_as(InputError, "Cannot list the pictures"):
        folders = [
            path / "images" if (path / "images").is_dir() and (path / "labels").is_dir() else path
            for path in paths
        ]
    pictures = list_pictures(folders, warnings)
    if len(set(pictures.values())) < len(pictures):
        pictures = dict(zip(pictures, without_shared_folder(list(map(_from_home, pictures))), strict=True))
    return [(file, as_text(name.as_posix())) for file, name in pictures.items()]


def _from_home(file: Path) -> Path:
    """The whole path without its root, and with ``~`` for the home folder, whose name is the user's."""
    file, home = file.absolute(), Path.home()
    if isinstance(file, S3Path):
        return file
    file = Path(os.path.normpath(file))
    if file.is_relative_to(home):
        return "~" / file.relative_to(home)
    return Path(file.drive.strip(":\\"), file.relative_to(file.anchor))


def _refuse_to_overwrite(out: Path) -> None:
    """An earlier result may be replaced. Labels and pictures may not."""
    check_writable(out)
    if out.suffix.lower() in IMAGE_SUFFIXES:
        raise OutputError(f"The result is JSON, and {out} is named like a picture.")
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as file:
            if b'"twicelook"' not in file.read(200):
                raise OutputError(
                    f"{out} exists and is not a result of `twicelook detect`. Name another file."
                )
