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
from twicelook.photos.records import CheckResult, Listing, PhotoResult


def run_result(shelves: Sequence[Shelf], done: Sequence[Done], warnings: list[str]) -> CheckResult:
    """This run's photos, each with all its markets together, and with paths that can be opened."""
    out = shelves[0].ledger.folder if shelves[0].ledger else None
    deliveries = [pair for each in done for pair in each.items()]
    photos = [_below(out, each.record.result, as_text(entry.path)) for entry, each in deliveries]
    order = {key: at for at, key in enumerate(dict.fromkeys((photo.file, photo.sku) for photo in photos))}
    skus = {photo.sku for photo in photos}
    earlier = (record.result for shelf in shelves for record in shelf.plan.kept)
    kept = [_below(out, each, each.file) for each in earlier if each.sku in skus]
    return CheckResult(
        market=shelves[0].checker.market.name,
        markets=[shelf.checker.market.name for shelf in shelves],
        style=shelves[0].checker.style,
        cut_out=shelves[0].checker.cut_out,
        verified=shelves[0].checker.verify,
        photos=sorted(photos, key=lambda photo: order[photo.file, photo.sku]),
        listings=(listings := _listings([*photos, *kept], [shelf.checker for shelf in shelves])),
        skus_without_main=_without_main(listings),
        warnings=list(dict.fromkeys(warnings)),
        resumed=sum(each.resumed for _, each in deliveries),
    )


def folder_report(
    out: Path, checkers: Sequence[PhotoChecker], records: list[Record], warnings: list[str]
) -> CheckResult:
    """Every photo in the folder, and no absolute path. ``records`` are put into the report's order."""
    order = {key: at for at, key in enumerate(dict.fromkeys(record.key for record in records))}
    records.sort(key=lambda record: order[record.key])
    start = out if isinstance(out, S3Path) or not out.is_absolute() else None
    photos = [_below(start, record.result, record.result.file) for record in records]
    return CheckResult(
        market=checkers[0].market.name,
        style=checkers[0].style,
        cut_out=checkers[0].cut_out,
        markets=list(
            dict.fromkeys([*(each.market.name for each in checkers), *(p.market for p in photos if p.market)])
        ),
        verified=all(record.verified for record in records),
        photos=photos,
        listings=(listings := _listings(photos, checkers)),
        skus_without_main=_without_main(listings),
        warnings=list(dict.fromkeys(warnings)),
        ready=sum(bool(photo.output) for photo in photos),
    )


def _listings(photos: Sequence[PhotoResult], checkers: Sequence[PhotoChecker]) -> list[Listing]:
    return listings_of(
        photos, photo_limits() | {each.market.name: each.market.most_photos for each in checkers}
    )


def _without_main(listings: Sequence[Listing]) -> list[str]:
    """The SKUs that lack a usable main image in some market."""
    return list(dict.fromkeys(each.sku for each in listings if not each.ready))


def _below(out: Path | None, photo: PhotoResult, file: str) -> PhotoResult:
    output, mask = (as_text(out / name) if out and name else name for name in (photo.output, photo.mask))
    return photo.model_copy(update={"file": file, "output": output, "mask": mask})
