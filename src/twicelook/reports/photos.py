"""A checked batch as a spreadsheet, a page, JSON and a zip."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import IO

from twicelook.core.files import folded, write_atomically
from twicelook.core.tables import table_bytes
from twicelook.photos.items.listings import by_market, headline, remarks
from twicelook.photos.markets import shipped_markets
from twicelook.photos.records import VERDICTS, CheckResult, Listing, PhotoResult, Reason
from twicelook.reports.pages import render_page

SPREADSHEET, PAGE, RECORD = "report.csv", "report.html", "report.json"
LISTINGS, SHEET_IN_ZIP = "report-listings.csv", "listings.csv"
_COLUMNS = "file", "sku", "role", "verdict", "codes", "reasons", "what to do", "notes", "fixes", "output"


def write_photo_reports(out: Path, result: CheckResult, previews: Sequence[tuple[bytes, bytes]]) -> None:
    write_atomically(out / RECORD, result.model_dump_json(indent=1).encode())
    write_atomically(out / SPREADSHEET, spreadsheet(result.photos))
    if result.listings:
        write_atomically(out / LISTINGS, listings_sheet(result.listings))
    rows = groupby(
        zip(result.photos, previews, strict=True), lambda row: (row[0].file, row[0].sku, row[0].sha256)
    )
    groups = (
        [list(group) for _, group in rows]
        if len(result.markets) > 1
        else [[row] for row in zip(result.photos, previews, strict=True)]
    )
    # A photo is shown once, as the market that it fares worst in saw it.
    cards = [
        (*max(group, key=lambda row: VERDICTS.index(row[0].verdict)), [each for each, _ in group])
        for group in groups
    ]
    counts = {verdict: sum(photo.verdict == verdict for photo, *_ in cards) for verdict in VERDICTS}
    pictures = {
        (photo.sku, photo.market, photo.output or photo.file): after if photo.usable and after else before
        for photo, (before, after) in zip(result.photos, previews, strict=True)
        if photo.role == "main"
    }
    shop = {
        market: (headline(own), [(each, remarks(each), _main_of(each, pictures)) for each in own])
        for market, own in by_market(result.listings).items()
    }
    page = render_page("photos.html", result=result, photos=cards, counts=counts, shop=shop)
    write_atomically(out / PAGE, page.encode())


def _main_of(listing: Listing, pictures: Mapping[tuple[str | None, str, str], bytes]) -> bytes:
    name = listing.files[0] if listing.ready else listing.main
    return pictures.get((listing.sku, listing.market, name or ""), b"")


def write_zip(
    file: IO[bytes],
    ready: Mapping[str, Callable[[], bytes]],
    listings: Sequence[Listing] = (),
    top: str = "",
    keep_folders: bool = False,
    with_sheet: bool = False,
) -> None:
    """Markets go by a file's name, so folders are otherwise kept only where names would clash.

    Each listing's files come together and in order. ``top`` is what all the names start with.
    """
    spare = {name for listing in listings for name in listing.beyond_limit}
    listed = (name for listing in listings for name in listing.files)
    names = {name: name.removeprefix(top) for name in (*listed, *ready) if name not in spare}
    bare = {name: name.rpartition("/")[2] for name in names}
    if len(set(map(folded, bare.values()))) == len(names) and not keep_folders:
        names = bare
    # A market that matches files to products by their names takes a zip of nothing but pictures.
    in_bulk = {name for name, market in shipped_markets().items() if market.named_by == "identifier"}
    with zipfile.ZipFile(file, "w") as archive:
        for name, packed in names.items():
            archive.writestr(packed, ready[name]())
        if with_sheet and {listing.market for listing in listings} - in_bulk:
            archive.writestr(SHEET_IN_ZIP, listings_sheet([each.with_names(names) for each in listings]))
        archive.comment = _seal(archive)


def is_our_zip(path: Path) -> bool:
    """Whether ``write_zip`` wrote it, and no file has been added, changed or removed since."""
    with suppress(zipfile.BadZipFile), path.open("rb") as file, zipfile.ZipFile(file) as archive:
        return archive.comment == _seal(archive)
    return False


def _seal(archive: zipfile.ZipFile) -> bytes:
    members = ascii([(member.filename, member.CRC) for member in archive.infolist()])
    return f"Twicelook {hashlib.sha256(members.encode()).hexdigest()[:16]}".encode()


def is_our_page(page: bytes) -> bool:
    return re.search("<title>Photos for .* · Twicelook</title>".encode(), page[:2000]) is not None


def spreadsheet(photos: Sequence[PhotoResult]) -> bytes:
    """With a last column for the market, where there are several."""
    if len({photo.market for photo in photos} - {""}) < 2:
        return table_bytes(_COLUMNS, map(_row, photos))
    return table_bytes((*_COLUMNS, "market"), ([*_row(photo), photo.market] for photo in photos))


def listings_sheet(listings: Sequence[Listing]) -> bytes:
    """A row for each SKU and market, with its main photo and then its others."""
    rows = [
        [
            each.sku,
            each.market,
            "yes" if each.ready else "no",
            each.needs,
            *[None] * (not each.ready),
            *each.files,
        ]
        for each in listings
    ]
    header = ["sku", "market", "ready", "needs", "main photo"]
    header += [f"photo {number}" for number in range(2, max(map(len, rows), default=0) - 3)]
    return table_bytes(header, (row + [None] * (len(header) - len(row)) for row in rows))


def _row(photo: PhotoResult) -> list[str | None]:
    def told(reasons: list[Reason]) -> str:
        return " ".join(reason.message for reason in reasons)

    return [
        photo.file,
        photo.sku,
        photo.role,
        photo.verdict,
        " ".join(reason.code for reason in photo.reasons),
        told(photo.reasons),
        "" if photo.usable else " ".join(photo.hints),
        told(photo.notes),
        " ".join(photo.fixes),
        photo.output,
    ]
