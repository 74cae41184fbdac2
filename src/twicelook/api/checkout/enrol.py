"""``catalog add``: many references into a catalog, and what only the whole catalog can tell of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from twicelook.api.checkout.references import AT, Reading, id_of, read_references
from twicelook.api.checkout.sources import ReferenceSource, find_sources
from twicelook.batch import Failure, Progress, no_progress, run_batch
from twicelook.checkout.catalog import FILE, JOURNAL, Catalog, NoCatalogError, Reference
from twicelook.checkout.matching import nearest
from twicelook.checkout.records import Enrolled, Enrolment, ReviewReason
from twicelook.core.errors import ImageError, InputError, require_positive
from twicelook.core.files import PathLike, as_path, as_paths, check_writable, to_path
from twicelook.core.keys import UNKNOWN, code_key, sku_key
from twicelook.core.s3 import S3Path
from twicelook.datasets.barcode_lists import as_printed
from twicelook.models.runtime import on_given_device
from twicelook.models.weights import fetch_models

_SAVED_AT_ONCE = 200
_MISFILED = 0.12  # by how much likeness another SKU leads a reference's own
_CLEARLY_LARGER = 0.12  # the logarithm of a ratio of sizes


@on_given_device
def enrol(
    catalog: PathLike,
    references: PathLike | Iterable[PathLike],
    *,
    sku: str | None = None,
    images: PathLike | None = None,
    per_sku: int = 8,
    device: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Enrolment:
    """Add references to a catalog, which is made if need be. The arguments are those of ``catalog add``."""
    require_positive(jobs=jobs, per_sku=per_sku)
    refuse_other_folder(local_folder(catalog))
    warnings: list[str] = []
    if not (sources := find_sources(as_paths(references), sku, as_path(images), per_sku, warnings)):
        raise InputError("No references were named.")
    return _enrol_sources(Path(catalog), sources, per_sku, jobs, progress or no_progress, warnings)


def local_folder(catalog: PathLike) -> Path:
    if isinstance(folder := to_path(catalog), S3Path):
        raise InputError(
            "A catalog in S3 can only be read. Change a local one, and upload its catalog.sqlite."
        )
    return folder


def refuse_other_folder(folder: Path) -> None:
    if not folder.is_file():
        check_writable(folder / FILE)
    if not folder.exists() or (folder / FILE).is_file():
        return
    if folder.is_file() or any(each.name != JOURNAL for each in folder.iterdir()):
        raise InputError(
            f"{folder} is not a catalog, and is not empty. The catalog comes first, then the references."
        )


def _enrol_sources(
    folder: Path,
    sources: Sequence[ReferenceSource],
    per_sku: int,
    jobs: int | None,
    progress: Progress,
    warnings: list[str],
) -> Enrolment:
    """A catalog is made only once there is a reference to put in it. A rerun skips what is there."""
    try:
        catalog = Catalog(folder)
    except NoCatalogError:
        catalog = None
    spelt: dict[str, str] = {}
    for name in dict.fromkeys(each.sku for each in sources):
        spelt.setdefault(sku_key(name), (catalog and catalog.sku_called(name)) or name)
    sources = [replace(each, sku=spelt[sku_key(each.sku)]) for each in sources]
    known = {id.partition(AT)[0] for id in (catalog.index.ids if catalog else [])}
    outcomes = [[_entry(source, known)] for source in sources]
    waiting = {source: at for at, source in enumerate(sources) if outcomes[at][0].outcome == "added"}
    added: dict[str, Enrolled] = {}
    printed: dict[str, frozenset[str]] = {}
    made: list[Reference] = []
    if waiting:
        fetch_models()
    for done, (source, answer) in enumerate(run_batch(partial(read_references, per_sku), waiting, jobs), 1):
        readings: list[Reading] = (
            [(None, [ReviewReason.of(answer)])] if isinstance(answer, Failure) else answer
        )
        (own := outcomes[waiting[source]]).clear()
        for reference, reasons in readings:
            own.append(
                entry := Enrolled(source=source.name, sku=source.sku, outcome="error", reasons=reasons)
            )
            if reference:
                entry.source, entry.outcome = reference.source, "added"
                made.append(reference)
                added[reference.id], printed[reference.id] = entry, reference.barcodes
        if made and (len(made) >= _SAVED_AT_ONCE or done == len(waiting)):
            catalog = catalog or Catalog(folder, create=True)
            catalog.add(made)
            made = []
        progress(done, len(waiting))
    entries = [entry for own in outcomes for entry in own]
    if catalog is None:
        raise InputError(f"Nothing could be enrolled. {entries[0].source}: {entries[0].reasons[0].message}")
    for id, codes in printed.items():
        _tell_barcodes(catalog, added[id], codes)
    pairs = _look_alikes(catalog, added, jobs)
    warnings += [_told_apart(catalog, *pair) for pair in pairs]
    if added and catalog.training:
        warnings.append(
            "New references are used at once. `twicelook train` would fit the detector to them too."
        )
    return Enrolment(revision=catalog.revision, references=entries, look_alikes=pairs, warnings=warnings)


def _entry(source: ReferenceSource, known: set[str]) -> Enrolled:
    entry = Enrolled(source=source.name, sku=source.sku, outcome="error")
    if sku_key(source.sku) in (UNKNOWN, ""):
        entry.reasons = [
            ReviewReason(code="reserved_name", message="A SKU needs a name, and it cannot be `unknown`.")
        ]
        return entry
    try:
        id = id_of(source)
    except ImageError as error:
        entry.reasons = [ReviewReason.of(error)]
    else:
        entry.outcome = "known" if id in known else "added"
        known.add(id)
    return entry


def _tell_barcodes(catalog: Catalog, entry: Enrolled, codes: Iterable[str]) -> None:
    for code in map(as_printed, sorted(codes)):
        if (owner := catalog.codes.get(code_key(code))) == entry.sku:
            entry.barcodes.append(code)
        else:
            message = f"It shows the barcode {code}, which {owner or 'another SKU'} has. Is it misfiled?"
            entry.reasons.append(ReviewReason(code="misfiled", message=message))


def _resembled(catalog: Catalog, id: str) -> list[tuple[str, float]]:
    """The SKUs that a reference is most like, itself aside."""
    found = nearest(catalog, catalog.descriptor(id), without=id)
    return [(catalog.index.skus[each.sku], each.likeness) for each in found]


def _look_alikes(catalog: Catalog, added: dict[str, Enrolled], jobs: int | None) -> list[tuple[str, str]]:
    """Also marks each reference that is much more like another SKU than like the rest of its own."""
    pairs, index = set(), catalog.index
    counts = dict(zip(index.skus, np.diff(index.starts), strict=True))
    for id, found in run_batch(partial(_resembled, catalog), added, jobs):
        if isinstance(found, Failure):
            added[id].reasons.append(ReviewReason.of(found))
            continue
        entry = added[id]
        own = dict(found).get(entry.sku, 0.0)
        for sku, alike in found:
            if sku != entry.sku and alike > catalog.encoder.calibration.same_print:
                if counts[entry.sku] > 2 and alike > own + _MISFILED:
                    message = f"It looks like {sku}, and not like the other references. Is it misfiled?"
                    entry.reasons.append(ReviewReason(code="misfiled", message=message))
                    break
                pairs.add((min(sku, entry.sku), max(sku, entry.sku)))
    return sorted(pairs)


def _told_apart(catalog: Catalog, first: str, second: str) -> str:
    index = catalog.index
    a, b = (np.median(index.sizes[index.of_sku(index.skus.index(sku))]) for sku in (first, second))
    if abs(np.log(a / b)) > _CLEARLY_LARGER:
        return f"{first} and {second} look alike. Size tells them apart, if both were shot from one distance."
    return f"{first} and {second} look alike, and their references show no clear difference in size."
