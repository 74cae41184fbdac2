"""The ``check`` job: check a batch for one or more markets, and write its folder and reports."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from twicelook.api.photos.batch import Batch, Shelf
from twicelook.api.photos.casting import Casting
from twicelook.api.photos.grouping import read_grouping, suggested_grouping
from twicelook.api.photos.inputs import Entry, gather, with_distinct_stems
from twicelook.api.photos.ledger import MASKS, READY
from twicelook.api.photos.manifest import FileIndex, apply_manifest, bulk_upload_warnings
from twicelook.api.photos.market_folders import all_ledgers, choose_ledgers, shelve
from twicelook.api.photos.plan import Plan, Scope, plan_absent, plan_run
from twicelook.api.photos.results import folder_report, run_result
from twicelook.api.photos.sku_source import SkuSource
from twicelook.api.photos.summaries import Summaries, edited_manifest
from twicelook.batch import Cluster, Progress, WorkerPool, no_progress
from twicelook.core.errors import InputError, OutputError, require_positive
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
    cluster = (
        Cluster(
            scheduler,
            fetch_models,
            [
                *roots,
                *([folder / STATE] if folder else []),
                *([model_file(Path(cut_out_model))] if cut_out_model else []),
            ],
        )
        if scheduler
        else None
    )
    accepted, crew = _accepted(as_paths(accept), named), WorkerPool()
    batch = Batch(masks, jobs, timeout, progress or no_progress, warnings, cluster, crew, accepted)
    scope = Scope([root.resolve() for root in roots], named, bool(listed or grouping))
    source = SkuSource(Casting(batch, checkers[0], folder), named, listed, grouping)
    try:
        if folder:
            with claimed(folder), _as_output_error(folder):
                result = _into_folder(folder, archive, batch, checkers, scope, source)
        else:
            shelves = source.casting.settle(
                lambda: [
                    Shelf(each, None, Plan(with_distinct_stems(source.entries(each, named))))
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


def _into_folder(
    folder: Path,
    archive: Path | None,
    batch: Batch,
    checkers: Sequence[PhotoChecker],
    scope: Scope,
    source: SkuSource,
) -> CheckResult:
    """Whatever can be refused is refused before the folder changes."""
    markets, warnings, manifest = [checker.market for checker in checkers], batch.warnings, source.manifest
    summaries = Summaries.open(folder, archive, with_manifest=bool(source.grouping and not manifest))
    ledgers = choose_ledgers(folder, [market.name for market in markets])
    summaries.choose_zips(ledgers)
    if manifest:
        for market in markets:
            apply_manifest(manifest, scope.named, market)
    summaries.withdraw()
    stored = (record for each in all_ledgers(folder) for record in each.records() if record.accepted)
    batch.accepted_before.update((each.market, each.result.role, each.result.sha256 or "") for each in stored)

    def planned() -> list[Shelf]:
        shelves = [
            Shelf(
                each,
                ledger,
                plan_run(ledger, scope, each.market, partial(source.entries, each), warnings, elsewhere),
            )
            for each, ledger in zip(checkers, ledgers, strict=True)
        ]
        for shelf, ledger in zip(shelves, ledgers, strict=True):
            shelf.plan.prepare(ledger)
        return shelves

    try:
        if ledgers[0].shelf:
            shelve(folder)
        everywhere = all_ledgers(folder) if ledgers[0].shelf else []
        elsewhere = [] if scope.listed else [record for each in everywhere for record in each.records()]
        shelves = source.casting.settle(planned)
        for ledger in (each for each in everywhere if each not in ledgers):
            plan_absent(ledger, scope, warnings).prepare(ledger)
        done = batch.run(shelves, bool(manifest))
    except BaseException:
        with suppress(OutputError, OSError):  # what was finished, in this run or before, is still reported
            finished = [record for ledger in all_ledgers(folder) for record in ledger.whole_records()]
            summaries.write(
                folder_report(folder, checkers, finished, ["The last run was not finished."]), finished
            )
        raise
    for shelf, deliveries in zip(shelves, done, strict=True) if scope.listed or archive else ():
        ready = (entry.stem for entry, each in deliveries.items() if each.record.result.output)
        warnings += bulk_upload_warnings(ready, shelf.checker.market)
    records = [each.record for deliveries in done for each in deliveries.values()]
    records += [record for shelf in shelves for record in shelf.plan.kept]
    records += [
        record for each in all_ledgers(folder) if each not in ledgers for record in each.whole_records()
    ]
    result, report = run_result(shelves, done, warnings), folder_report(folder, checkers, records, warnings)
    result.ready, report.resumed = report.ready, result.resumed
    summaries.write(report, records)
    return result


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
    with _as_output_error(out):
        written_before = (out / STATE).is_dir() or (out / RECORD).is_file()
    entries = gather(paths, ours if written_before else [], warnings)
    for entry in entries:
        if any(entry.path.resolve().is_relative_to(folder) for folder in ours):
            raise InputError(f"{entry.path} lies where outputs are written. Choose another output folder.")
    return entries


@contextmanager
def _as_output_error(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write to {out}: {error.strerror}.") from error
