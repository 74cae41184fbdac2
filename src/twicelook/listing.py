"""The photo job as one call: check a batch, and write its folder and reports."""

from collections.abc import Iterable

from twicelook.agent.bedrock import planner_named
from twicelook.batch import Progress
from twicelook.errors import InputError, require_positive
from twicelook.files import PathLike, as_path, as_paths, check_writable, replacing, to_path
from twicelook.photos.batches import check_batch
from twicelook.photos.delivery import READY, Deliver
from twicelook.photos.markets import load_market
from twicelook.photos.records import CheckResult
from twicelook.reports.photos import SPREADSHEET, write_photo_reports, write_zip


def check(
    paths: PathLike | Iterable[PathLike],
    *,
    market: PathLike = "general",
    manifest: PathLike | None = None,
    out: PathLike | None = None,
    zip: PathLike | None = None,
    masks: bool = False,
    cut_out: bool = False,
    verify: bool = True,
    jobs: int | None = None,
    timeout: float = 120,
    scheduler: str | None = None,
    planner: str = "rules",
    progress: Progress | None = None,
) -> CheckResult:
    """Check photos against a market's rules, and fix what can be fixed.

    ``paths`` are files and folders. Nothing is written without ``out``. A bad photo is an ``error`` row; only
    what stops the whole job raises a ``TwicelookError``. The arguments are the flags of ``twicelook check``.
    """
    profile = load_market(market)
    folder, listed = as_path(out), as_path(manifest)
    if folder is None and (masks or zip):
        raise InputError(f"{'Masks need' if masks else 'A zip needs'} an output folder: add --out DIR.")
    if archive := as_path(zip):
        check_writable(archive)
        if archive.suffix.lower() != ".zip":
            raise InputError(f"The name of a zip ends in .zip, and {archive} does not.")
    if folder and listed and listed.resolve() == (folder / SPREADSHEET).resolve():
        raise InputError(
            f"The report would replace the manifest {listed}. Rename it, or choose another folder."
        )
    require_positive(jobs=jobs, timeout=timeout)
    batch = check_batch(
        as_paths(paths),
        Deliver(
            profile.with_cut_out() if cut_out else profile, folder, masks, verify, planner_named(planner)
        ),
        listed,
        jobs,
        timeout,
        progress or (lambda done, total: None),
        scheduler,
    )
    if folder:
        write_photo_reports(folder, batch.result, batch.previews)
    if folder and archive:
        outputs = (to_path(photo.output) for photo in batch.result.photos if photo.output)
        with replacing(archive) as file:
            top = len((folder / READY).parts)
            write_zip(file, {"/".join(path.parts[top:]): path.read_bytes for path in outputs})
    return batch.result
