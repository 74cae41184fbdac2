"""A seller's whole batch: every photo checked on all cores, then what only the batch can tell."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from twicelook.batch import Cluster, Failure, Progress, run_batch
from twicelook.errors import InputError, ModelsUnavailableError, OutputError
from twicelook.files import STATE, claimed
from twicelook.photos.delivery import MASKS, READY, Deliver, Delivery
from twicelook.photos.inputs import Entry, gather, with_distinct_stems
from twicelook.photos.manifest import NOT_FOUND, apply_manifest
from twicelook.photos.records import CheckResult, Reason
from twicelook.vision.fingerprints import find_duplicates
from twicelook.vision.networks import fetch_models


@dataclass(frozen=True)
class Batch:
    result: CheckResult
    previews: list[tuple[bytes, bytes]]
    """Each photo before and after as small JPEGs, where there is an output folder."""


def check_batch(
    paths: Sequence[Path],
    deliver: Deliver,
    manifest: Path | None,
    jobs: int | None,
    timeout: float,
    progress: Progress,
    scheduler: str | None = None,
) -> Batch:
    out, warnings = deliver.out, list[str]()
    entries = _entries(paths, out, warnings)
    if manifest:
        entries = apply_manifest(manifest, entries, deliver.market)
    entries = with_distinct_stems(entries)
    done = {entry: deliver.failed(entry, *NOT_FOUND) for entry in entries if entry.missing}
    with claimed(out):
        if out:
            (out / READY).mkdir(exist_ok=True)
        cluster = (
            Cluster(scheduler, fetch_models, [*paths, *([out / STATE] if out else [])]) if scheduler else None
        )
        _run(
            deliver,
            entries,
            done,
            partial(run_batch, jobs=jobs, timeout=timeout, cluster=cluster),
            progress,
            warnings,
            cluster is None,
        )

    deliveries = [done[entry] for entry in entries]
    for entry, delivery in zip(entries, deliveries, strict=True):
        photo = delivery.result
        photo.sku, photo.role = entry.sku, entry.role
        photo.output, photo.mask = (
            str(out / name) if out and name else None for name in (photo.output, photo.mask)
        )
        if manifest and entry.sku is None:
            photo.notes.append(Reason.of("not_in_manifest", "The manifest does not list it."))
    readable = [delivery for delivery in deliveries if delivery.fingerprint]
    for later, first in find_duplicates(delivery.fingerprint for delivery in readable):
        note = Reason.of("duplicate", f"It is the same picture as {readable[first].result.file}.")
        readable[later].result.notes.append(note)
    photos = [delivery.result for delivery in deliveries]
    served = {photo.sku for photo in photos if photo.role == "main" and photo.usable}
    result = CheckResult(
        market=deliver.market.name,
        verified=deliver.verify,
        photos=photos,
        skus_without_main=list(dict.fromkeys(p.sku for p in photos if p.sku and p.sku not in served)),
        warnings=warnings,
        resumed=sum(delivery.resumed for delivery in deliveries),
    )
    return Batch(result, [(delivery.before, delivery.after) for delivery in deliveries])


def _entries(paths: Sequence[Path], out: Path | None, warnings: list[str]) -> list[Entry]:
    ours = [(out / name).resolve() for name in (READY, MASKS)] if out else []
    try:
        resuming = out is not None and (out / STATE).is_dir()
    except OSError as error:
        raise OutputError(f"Cannot write to {out}: {error.strerror}.") from error
    entries = gather(paths, ours if resuming else [], warnings)
    for entry in entries:
        if any(entry.path.resolve().is_relative_to(folder) for folder in ours):
            raise InputError(f"{entry.path} lies where outputs are written. Choose another output folder.")
    return entries


def _run(
    deliver: Deliver,
    entries: list[Entry],
    done: dict[Entry, Delivery],
    run: Callable[[Deliver, list[Entry]], Iterable[tuple[Entry, Delivery | Failure]]],
    progress: Progress,
    warnings: list[str],
    local: bool,
) -> None:
    """The networks are fetched only once a photo has asked for them, and that photo is then done again."""
    fetched = not local  # the workers of a cluster fetch their own
    while waiting := [entry for entry in entries if entry not in done]:
        progress(len(done), len(entries))
        for entry, answer in run(deliver, waiting):
            delivery = (
                deliver.failed(entry, answer.kind, answer.message) if isinstance(answer, Failure) else answer
            )
            if delivery.lacked_models and not fetched:
                break
            done[entry] = delivery
            progress(len(done), len(entries))
        else:
            return
        fetched = True
        try:
            fetch_models()
        except ModelsUnavailableError as error:
            warnings.append(f"The models cannot be had, so only the OpenCV methods were used. {error}")
