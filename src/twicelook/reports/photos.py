"""A checked batch as a spreadsheet, a page and JSON."""

from collections.abc import Sequence
from pathlib import Path

from twicelook.files import write_atomically
from twicelook.photos.records import CheckResult, PhotoResult, Reason
from twicelook.reports.pages import render_page
from twicelook.tables import table_bytes

SPREADSHEET, PAGE, RECORD = "report.csv", "report.html", "report.json"
_COLUMNS = "file", "sku", "role", "verdict", "codes", "reasons", "what to do", "notes", "fixes", "output"


def write_photo_reports(out: Path, result: CheckResult, previews: Sequence[tuple[bytes, bytes]]) -> None:
    write_atomically(out / RECORD, result.model_dump_json(indent=1).encode())
    write_atomically(out / SPREADSHEET, spreadsheet(result.photos))
    page = render_page("photos.html", result=result, photos=list(zip(result.photos, previews, strict=True)))
    write_atomically(out / PAGE, page.encode())


def spreadsheet(photos: Sequence[PhotoResult]) -> bytes:
    return table_bytes(_COLUMNS, map(_row, photos))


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
