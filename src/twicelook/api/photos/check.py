"""The ``check`` job: check a batch for one or more markets, and write its folder and reports."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from twicelook.api.photos.batch import Batch, Shelf
from twicelook.api.photos.folder.contents import Contents
from twicelook.api.photos.folder.ledger import MASKS, READY
from twicelook.api.photos.folder.plan import Plan, Scope
from twicelook.api.photos.folder.run import check_into
from twicelook.api.photos.folder.summaries import edited_manifest
from twicelook.api.photos.naming.entries import Entry, gather, with_distinct_stems
from twicelook.api.photos.naming.file_index import FileIndex
from twicelook.api.photos.naming.grouping import read_grouping, suggested_grouping
from twicelook.api.photos.results import run_result
from twicelook.api.photos.roles import Casting
from twicelook.batch import Cluster, Progress, WorkerPool, no_progress
from twicelook.core.errors import InputError, OutputError, os_errors_as, require_positive
from twicelook.core.files import STATE, PathLike, as_path, as_paths, check_writable, claimed, folded
from twicelook.models.rembg import model_file
from twicelook.models.runtime import on_given_device
from twicelook.models.weights import fetch_models
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.markets import Market, load_market
from twicelook.photos.records import CheckResult
from twicelook.photos.style import load_style
from twicelook.reports.photos import RECORD


@on_given_device
def check(
    paths: PathLike | Iterable[PathLike],
    *,
    market: PathLike | Iterable[PathLike] = "general",
    manifest: PathLike | None = None,
    items: str | None = None,
    out: PathLike | None = None,
    zip: PathLike | None = None,
    accept: PathLike | Iterable[PathLike] = (),
    keep_colours: bool = False,
    masks: bool = False,
    cut_out: bool = False,
    cut_out_model: PathLike | None = None,
    style: PathLike | Mapping[str, Any] | None = None,
    size: int | str | tuple[int, int] | None = None,
    fill: float | str | None = None,
    background: str | None = None,
    shadow: str | None = None,
    align: str | None = None,
    straighten: bool | None = None,
    format: str | None = None,
    verify: bool = True,
    device: str | None = None,
    jobs: int | None = None,
    timeout: float = 120,
    scheduler: str | None = None,
    planner: str = "rules",
    progress: Progress | None = None,
) -> CheckResult:
    """Check photos against the rules of one or more markets, and fix what can be fixed.

    ``paths`` are files and folders, and the other arguments are the flags of ``twicelook check``. Nothing is
    written without ``out``. A bad photo is an ``error`` row.

    Raises:
        TwicelookError: The whole job cannot run.

    Example:
        >>> check("photos", market=["amazon", "etsy"], size=1600, out="listing").counts()["fixed"]
        12
    """
    look = load_style(
        style,
        size=size,
        fill=fill,
        background=background,
        shadow=shadow,
        align=align,
        straighten=straighten,
        format=format,
    )
    checkers = [
        PhotoChecker(
            each,
            style=look,
            cut_out=cut_out,
            keep_colours=keep_colours,
            cut_out_model=cut_out_model,
            verify=verify,
            planner=planner,
            download=False,
        )
        for each in _markets(market)
    ]
    roots, folder, listed, warnings = as_paths(paths), as_path(out), as_path(manifest), list[str]()
    if folder is None and (masks or zip):
        raise InputError(f"{'Masks need' if masks else 'A zip needs'} an output folder: add --out DIR.")
    if archive := as_path(zip):
        check_writable(archive)
        if archive.suffix.lower() != ".zip":
            raise InputError(f"The name of a zip ends in .zip, and {archive} does not.")
    if (grouping := read_grouping(items)) and folder and not listed:
        listed = edited_manifest(folder)
    require_positive(jobs=jobs, timeout=timeout)
    named = photos_in(roots, folder, warnings)
    shared = [*roots, *([folder / STATE] if folder else [])]
    shared += [model_file(Path(cut_out_model))] if cut_out_model else []
    cluster = Cluster(scheduler, fetch_models, shared) if scheduler else None
    accepted, crew = _accepted(as_paths(accept), named), WorkerPool()
    batch = Batch(masks, jobs, timeout, progress or no_progress, warnings, cluster, crew, accepted)
    scope = Scope([root.resolve() for root in roots], named, bool(listed or grouping))
    casting = Casting(batch, checkers[0], folder, named, listed, grouping)
    try:
        if folder:
            with claimed(folder), os_errors_as(OutputError, f"Cannot write to {folder}"):
                result = check_into(Contents(folder), archive, checkers, scope, casting)
        else:
            shelves = casting.settle(
                lambda: [
                    Shelf(each, None, Plan(with_distinct_stems(casting.entries(each, named))))
                    for each in checkers
                ]
            )
            result = run_result(shelves, batch.run(shelves, bool(listed)), warnings)
    finally:
        crew.dismiss()
    if not result.listings and (how := suggested_grouping([entry.path for entry in named])):
        result.warnings.append(f"These {how} look like items. Add --items {how} to get a listing for each.")
    return result


def _accepted(files: Sequence[Path], named: Sequence[Entry]) -> set[Path]:
    index = FileIndex(named if files else [])
    found = [index.find(str(file), "--accept") for file in files]
    if missing := [entry.label for entry in found if entry.missing]:
        raise InputError(f"--accept: {missing[0]} is not among the photos.")
    return {entry.path for entry in found}


def _markets(market: PathLike | Iterable[PathLike]) -> list[Market]:
    markets: dict[str, Market] = {}
    for each in map(load_market, [market] if isinstance(market, str | os.PathLike) else market):
        if markets.setdefault(folded(each.name), each) != each:
            raise InputError(f"Two different profiles are named {each.name}. Rename one.")
    if not markets:
        raise InputError("Name at least one market.")
    return list(markets.values())


def photos_in(paths: Sequence[Path], out: Path | None, warnings: list[str]) -> list[Entry]:
    if out is None:
        return gather(paths, [], warnings)
    ours = [(out / name).resolve() for name in (READY, MASKS)]
    with os_errors_as(OutputError, f"Cannot write to {out}"):
        written_before = (out / STATE).is_dir() or (out / RECORD).is_file()
    entries = gather(paths, ours if written_before else [], warnings)
    for entry in entries:
        if any(map(entry.path.resolve().is_relative_to, ours)):
            raise InputError(f"{entry.path} lies where outputs are written. Choose another output folder.")
    return entries
