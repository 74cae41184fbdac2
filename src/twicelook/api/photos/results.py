"""A batch's records as a result: for the caller, or for the reports that are passed on."""

from collections.abc import Sequence
from pathlib import Path

from twicelook.api.photos.batch import Done, Shelf
from twicelook.api.photos.folder.ledger import Record
from twicelook.core.files import as_text
from twicelook.core.s3 import S3Path
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.items.listings import listings_of
from twicelook.photos.markets import photo_limits
from twicelook.photos.records import CheckResult, PhotoResult


def run_result(shelves: Sequence[Shelf], done: Sequence[Done], warnings: list[str]) -> CheckResult:
    """This run's photos, each with all its markets together, and with paths that can be opened."""
    out = shelves[0].ledger.folder if shelves[0].ledger else None
    deliveries = [pair for each in done for pair in each.items()]
    photos = [_below(out, each.record.result, as_text(entry.path)) for entry, each in deliveries]
    order = {key: at for at, key in enumerate(dict.fromkeys((photo.file, photo.sku) for photo in photos))}
    skus = {photo.sku for photo in photos}
    earlier = (record.result for shelf in shelves for record in shelf.plan.kept)
    kept = [_below(out, each, each.file) for each in earlier if each.sku in skus]
    checkers = [shelf.checker for shelf in shelves]
    result = _result(checkers, sorted(photos, key=lambda photo: order[photo.file, photo.sku]), kept, warnings)
    result.resumed = sum(each.resumed for _, each in deliveries)
    return result


def folder_report(
    out: Path, checkers: Sequence[PhotoChecker], records: list[Record], warnings: list[str]
) -> CheckResult:
    """Every photo in the folder, and no absolute path. ``records`` are put into the report's order."""
    order = {key: at for at, key in enumerate(dict.fromkeys(record.key for record in records))}
    records.sort(key=lambda record: order[record.key])
    start = out if isinstance(out, S3Path) or not out.is_absolute() else None
    photos = [_below(start, record.result, record.result.file) for record in records]
    report = _result(checkers, photos, [], warnings)
    report.verified = all(record.verified for record in records)
    report.ready = sum(bool(photo.output) for photo in photos)
    return report


def _result(
    checkers: Sequence[PhotoChecker], photos: list[PhotoResult], kept: list[PhotoResult], warnings: list[str]
) -> CheckResult:
    """``kept`` are photos of earlier runs, which count only for the listings."""
    first, limits = checkers[0], {each.market.name: each.market.most_photos for each in checkers}
    listings = listings_of([*photos, *kept], photo_limits() | limits)
    return CheckResult(
        market=first.market.name,
        markets=list(dict.fromkeys([*limits, *(photo.market for photo in photos)])),
        style=first.style,
        cut_out=first.cut_out,
        verified=first.verify,
        photos=photos,
        listings=listings,
        skus_without_main=list(dict.fromkeys(each.sku for each in listings if not each.ready)),
        warnings=list(dict.fromkeys(warnings)),
    )


def _below(out: Path | None, photo: PhotoResult, file: str) -> PhotoResult:
    output, mask = (as_text(out / name) if out and name else name for name in (photo.output, photo.mask))
    return photo.model_copy(update={"file": file, "output": output, "mask": mask})
