"""The footage job as one call: diagnose clips, track their items, and set them against a till's log."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from twicelook.api.footage.clip import ClipJob, parse_offset
from twicelook.api.footage.options import LaneOptions
from twicelook.batch import Failure, Progress, run_batch
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.methods import AGENT
from twicelook.checkout.prices import Prices
from twicelook.checkout.records import ReviewReason
from twicelook.checkout.region import parse_region
from twicelook.core.errors import InputError, require_positive
from twicelook.core.files import PathLike, as_path, as_paths, as_text, claimed, to_path
from twicelook.lane.findings.outcomes import read_outcomes, score_alerts
from twicelook.lane.records import ClipResult, Footage
from twicelook.lane.zones import read_zones
from twicelook.media.clips import CLIP_SUFFIXES
from twicelook.reports.footage import refuse_other_files, write_footage_reports


def video(
    clips: PathLike | Iterable[PathLike],
    *,
    outcomes: PathLike | None = None,
    frames: bool = False,
    out: PathLike | None = None,
    jobs: int | None = None,
    timeout: float = 6 * 3600,
    progress: Progress | None = None,
    annotate: PathLike | None = None,
    method: str | None = None,
    **options: Any,
) -> Footage:
    """The keywords are the flags of ``twicelook video``, most of which are those of ``LaneOptions``.

    With no method, catalog or scans, it gives diagnostics alone. A clip that cannot be read has an
    ``error``; only what stops the whole job raises a ``TwicelookError``.
    """
    require_positive(jobs=jobs, timeout=timeout)
    files, folder = _clips_in(as_paths(clips)), as_path(out)
    given = LaneOptions(**options)
    if given.scans is None and (given.barcodes or outcomes):
        raise InputError("Barcodes and outcomes are about a till's log: add --scans FILE.")
    if given.offset is not None and len(files) > 1:
        raise InputError("An offset holds for one clip. Leave it out to have each clip's estimated.")
    if annotate and len(files) > 1:
        raise InputError("An annotated clip shows one clip. Name only that one.")
    opened = None if given.catalog is None else Catalog(to_path(given.catalog))
    log = given.finished_log(opened)
    reviewed = None if outcomes is None else read_outcomes(Path(outcomes), given.codes(opened))
    window, offset = parse_region(given.region), parse_offset(given.offset, log)
    zones, empty, prices = read_zones(given.zones), given.empty_counter(), Prices.of(opened, given.prices)
    if folder:
        refuse_other_files(folder)
    method = method or (AGENT if opened or log or given.prices or annotate else None)
    counter = replace(given, method=method).counter(given.catalog) if method else None
    job, done = ClipJob(counter, window, frames, log, offset, prices, zones, empty, as_path(annotate)), {}
    with claimed(folder):
        for clip, answer in run_batch(job, files, jobs, timeout):
            done[clip] = (
                ClipResult(file=clip[1], error=ReviewReason.of(answer))
                if isinstance(answer, Failure)
                else answer
            )
            if progress:
                progress(len(done), len(files))
        result = Footage(
            method=counter.name if counter else None,
            clips=[done[clip] for clip in files],
            warnings=log.warnings if log else [],
        )
        if reviewed is not None:
            result.alerts = score_alerts(result.clips, reviewed, result.warnings)
        if folder:
            write_footage_reports(folder, result, [path for path, _ in files])
    return result


def _clips_in(paths: list[Path]) -> list[tuple[Path, str]]:
    files: list[Path] = []
    for path in paths:
        if path.parts[:1] in [("rtsp:",), ("rtsps:",), ("http:",), ("https:",)]:  # it may hold a password
            raise InputError("`video` reads files. For a stream, use `twicelook watch`.")
        if not os.path.lexists(path):
            raise InputError(f"{path} does not exist.")
        inside = (f for f in path.rglob("[!.]*") if f.suffix.lower() in CLIP_SUFFIXES and f.is_file())
        files += sorted(inside) if path.is_dir() else [path]
    if not files:
        raise InputError(f"There is no clip in {', '.join(map(str, paths))}.")
    return [(file, as_text(file)) for file in dict.fromkeys(files)]
