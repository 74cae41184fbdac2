"""``catalog add``: many references into a catalog, and what only the whole catalog can tell of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from twicelook.api.checkout.sources import ReferenceSource, find_sources
from twicelook.batch import Failure, Progress, no_progress, run_batch
from twicelook.checkout.catalog import FILE, JOURNAL, Catalog, NoCatalogError, Reference
from twicelook.checkout.matching import nearest
from twicelook.checkout.records import Enrolled, Enrolment, ReviewReason
from twicelook.checkout.references import make_reference
from twicelook.checkout.seen_pictures import Origin, reference_id
from twicelook.core.errors import ImageError, InputError, require_positive
from twicelook.core.files import PathLike, as_path, as_paths, check_writable, to_path
from twicelook.core.s3 import S3Path
from twicelook.datasets.join import UNKNOWN
from twicelook.datasets.name_matching import sku_key
from twicelook.media import decode_image, read_bytes
from twicelook.models.networks import Networks
from twicelook.models.weights import fetch_models

_SAVED_AT_ONCE = 200
_MISFILED = 0.12  # by how much likeness another SKU leads a reference's own
_CLEARLY_LARGER = 0.12  # the logarithm of a ratio of sizes


def enrol(
    catalog: PathLike,
    references: PathLike | Iterable[PathLike],
    *,
    sku: str | None = None,
    images: PathLike | None = None,
    per_sku: int = 8,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Enrolment:
    """Add references to a catalog, which is made if need be. The arguments are those of ``catalog add``."""
    require_positive(jobs=jobs, per_sku=per_sku)
    refuse_other_folder(local_folder(catalog))
    warnings: list[str] = []
    if not (sources := find_sources(as_paths(references), sku, as_path(images), per_sku, warnings)):
        raise InputError("No references were named.")
    return _enrol_sources(Path(catalog), sources, jobs, progress or no_progress, warnings)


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
    jobs: int | None,
    progress: Progress,
    warnings: list[str],
) -> Enrolment:
    """A catalog is made only once there is a reference to put in it. A rerun skips what is there."""
    try:
        catalog = Catalog(folder)
    except NoCatalogError:
        catalog = None
    spelt = {sku_key(sku): sku for sku in (catalog.index.skus if catalog else [])}
    known = set(catalog.index.ids if catalog else [])
    sources = [replace(each, sku=spelt.setdefault(sku_key(each.sku), each.sku)) for each in sources]
    entries = [_entry(source, known) for source in sources]
    waiting = {
        source: entry for source, entry in zip(sources, entries, strict=True) if entry.outcome == "added"
    }
    added: dict[str, Enrolled] = {}
    made: list[Reference] = []
    if waiting:
        fetch_models()
    for done, (source, answer) in enumerate(run_batch(_read_reference, waiting, jobs), 1):
        entry = waiting[source]
        reference, entry.reasons = (
            (None, [ReviewReason.of(answer)]) if isinstance(answer, Failure) else answer
        )
        if reference:
            made.append(reference)
            added[reference.id] = entry
        else:
            entry.outcome = "error"
        if made and (len(made) == _SAVED_AT_ONCE or done == len(waiting)):
            catalog = catalog or Catalog(folder, create=True)
            catalog.add(made)
            made = []
        progress(done, len(waiting))
    if catalog is None:
        raise InputError(f"Nothing could be enrolled. {entries[0].source}: {entries[0].reasons[0].message}")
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
        id = reference_id(source.sku, source.box, read_bytes(source.path))
    except ImageError as error:
        entry.reasons = [ReviewReason.of(error)]
    else:
        entry.outcome = "known" if id in known else "added"
        known.add(id)
    return entry


def _read_reference(source: ReferenceSource) -> tuple[Reference | None, list[ReviewReason]]:
    try:
        picture = decode_image(data := read_bytes(source.path))
    except ImageError as error:
        return None, [ReviewReason.of(error)]
    id = reference_id(source.sku, source.box, data)
    made, reasons = make_reference(picture, id, source.sku, source.name, source.box, Networks.default())
    return made and replace(made, origin=Origin.of(data, picture.pixels)), reasons


def _resembled(catalog: Catalog, id: str) -> list[tuple[str, float]]:
    """The SKUs that a reference is most like, itself aside."""
    found = nearest(catalog, [catalog.descriptor(id)], without=id)[0]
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
