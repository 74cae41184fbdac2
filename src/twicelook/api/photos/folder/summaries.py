"""The reports and the zip of an output folder. Made from its ledger, they agree with ``ready/``."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from twicelook.api.photos.folder.contents import Contents
from twicelook.api.photos.folder.ledger import READY, Ledger, Record, sha256_of, spelt_path
from twicelook.api.photos.naming.manifest import manifest_of
from twicelook.core.errors import OutputError
from twicelook.core.files import STATE, clear_partials, replacing, write_atomically
from twicelook.photos.records import CheckResult
from twicelook.reports.photos import (
    LISTINGS,
    PAGE,
    RECORD,
    SHEET_IN_ZIP,
    SPREADSHEET,
    is_our_page,
    is_our_zip,
    listings_sheet,
    spreadsheet,
    write_photo_reports,
    write_zip,
)

MANIFEST, _MANIFEST_DIGESTS = "items.csv", "items"


@dataclass(frozen=True)
class Summaries:
    contents: Contents
    archive: Path | None
    """The zip's name. Where there are several markets, each one's zip has the market added to it."""
    asked: bool
    """If not, only the zips of the last run are kept up to date, for as long as they stay as they were."""
    with_manifest: bool = False
    """Whether the run groups the photos itself, and so saves how."""
    zips: dict[str, Path] = field(default_factory=dict)
    """Those to write, by shelf."""

    @classmethod
    def open(cls, contents: Contents, archive: Path | None, with_manifest: bool) -> "Summaries":
        if archive is None and (note := contents.folder / STATE / "zip").is_file():
            return cls(contents, _last_archive(contents, note.read_bytes().decode()), False, with_manifest)
        return cls(contents, archive, archive is not None, with_manifest)

    @property
    def folder(self) -> Path:
        return self.contents.folder

    def choose_zips(self, ledgers: Sequence[Ledger]) -> None:
        """Refuses to go on if a file of the user's has the name of one that was asked for."""
        for ledger in dict.fromkeys([*ledgers, *self.contents.ledgers]) if self.archive else ():
            assert self.archive is not None
            path = archive_of(self.archive, ledger.shelf)
            clear_partials(path)
            ours = partial(_holds_only, path, self.contents.records([ledger]))
            if self.asked and ledger in ledgers:
                if path.is_file() and not (is_our_zip(path) or ours()):
                    raise _not_ours(path)
                self.zips[ledger.shelf] = path
            elif path.is_file() and is_our_zip(path) and ours():
                self.zips[ledger.shelf] = path

    def withdraw(self) -> None:
        """While ``ready/`` changes there are none, so that a kill cannot leave any that are out of date."""
        if self.archive:
            write_atomically(
                self.folder / STATE / "zip", Ledger(self.folder).source_of(self.archive).encode()
            )
        for path in self.zips.values():
            path.unlink(missing_ok=True)
        for name in (PAGE, LISTINGS, SPREADSHEET, RECORD):  # the JSON vouches for the sheets, so it goes last
            (self.folder / name).unlink(missing_ok=True)

    def write(self, result: CheckResult, records: Sequence[Record]) -> None:
        write_photo_reports(self.folder, result, [(record.before, record.after) for record in records])
        if self.with_manifest:
            sheet = manifest_of(result.photos)
            # Either may be in place after a kill.
            known = [hashlib.sha256(sheet).hexdigest(), sha256_of(self.folder / MANIFEST) or ""]
            write_atomically(self.folder / STATE / _MANIFEST_DIGESTS, " ".join(known).encode())
            write_atomically(self.folder / MANIFEST, sheet)
        outputs = [name for record in records if (name := record.result.output)]
        within = dict(zip((photo.output for photo in result.photos if photo.output), outputs, strict=True))
        listings = [each.with_names(within) for each in result.listings]
        chosen = any(photo.role_chosen for photo in result.photos)  # so the seller has no list of her own
        for shelf, path in self.zips.items():
            if bool(shelf) == bool(self.contents.shelves):
                top = f"{Ledger(self.folder, shelf).name(READY)}/"
                own = {name: (self.folder / name).read_bytes for name in outputs if name.startswith(top)}
                listed = [each for each in listings if own.keys() & each.files]
                with replacing(path) as file:
                    write_zip(file, own, listed, top, with_sheet=chosen)

    def uploads(self, ledgers: Sequence[Ledger], records: Sequence[Record]) -> dict[str, int]:
        """The zip or the folder of each of those ledgers, with its number of ready photos."""
        outputs, places = [name for record in records if (name := record.result.output)], {}
        for ledger in ledgers:
            top = ledger.name(READY)
            if count := sum(name.startswith(f"{top}/") for name in outputs):
                places[str(self.zips[ledger.shelf] if self.asked else self.folder / top)] = count
        return places


def archive_of(archive: Path, shelf: str) -> Path:
    return archive.with_name(f"{archive.stem}-{shelf}{archive.suffix}") if shelf else archive


def _last_archive(contents: Contents, source: str) -> Path:
    """A zip that did not go along with a moved folder is still its zip. That of a copied folder is not."""
    flat, ledgers = Ledger(contents.folder), contents.ledgers
    homes = {record.home for record in contents.records()} - {"", flat.home}
    left = [flat.path_of(source, home) for home in sorted(homes) if not spelt_path(home).is_dir()]
    there = (
        path
        for path in (flat.path_of(source), *left)
        if any(archive_of(path, ledger.shelf).is_file() for ledger in ledgers)
    )
    return next(there, flat.path_of(source))


def our_report(folder: Path) -> CheckResult | None:
    """Refuses to go on if a file of the user's has the name of a report."""
    report = None
    if (file := folder / RECORD).is_file():
        try:
            report = CheckResult.model_validate_json(file.read_bytes())
        except ValidationError as error:
            raise _not_ours(file) from error
    is_ours: dict[str, Callable[[bytes], object]] = {
        SPREADSHEET: lambda data: report and data == spreadsheet(report.photos),
        LISTINGS: lambda data: report and data == listings_sheet(report.listings),
        PAGE: is_our_page,
    }
    for name, test in is_ours.items():
        if (file := folder / name).exists() and not (file.is_file() and test(file.read_bytes())):
            raise _not_ours(file)
    return report


def edited_manifest(folder: Path) -> Path | None:
    """The grouping that an earlier run saved, if the seller has changed it. It is then hers, and stays."""
    if not (file := folder / MANIFEST).exists():
        return None
    if not (file.is_file() and (digests := folder / STATE / _MANIFEST_DIGESTS).is_file()):
        raise _not_ours(file)
    return None if sha256_of(file) in digests.read_bytes().decode().split() else file


def _holds_only(archive: Path, records: Sequence[Record]) -> bool:
    written = {digest for record in records for digest in record.written.values()}
    with (
        suppress(zipfile.BadZipFile, RuntimeError),
        archive.open("rb") as file,
        zipfile.ZipFile(file) as packed,
    ):
        photos = (name for name in packed.namelist() if name != SHEET_IN_ZIP or not is_our_zip(archive))
        return all(hashlib.sha256(packed.read(name)).hexdigest() in written for name in photos)
    return False


def _not_ours(path: Path) -> OutputError:
    return OutputError(
        f"{path} was not written by `twicelook check`, or has been edited since, so it is not replaced. "
        "Move it away, or choose another place for the output."
    )
