"""The reports and the zip of an output folder. Made from its ledger, they agree with ``ready/``."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from twicelook.api.photos.ledger import READY, Ledger, Record, sha256_of, spelt_path, stored_shelves
from twicelook.api.photos.manifest import manifest_of
from twicelook.api.photos.market_folders import all_ledgers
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
    folder: Path
    archive: Path | None
    """The zip's name. Where there are several markets, each one's zip has the market added to it."""
    asked: bool
    """If not, only the zips of the last run are kept up to date, for as long as they stay as they were."""
    with_manifest: bool = False
    """Whether the run groups the photos itself, and so saves how."""
    zips: dict[str, Path] = field(default_factory=dict)
    """Those to write, by shelf."""

    @classmethod
    def open(cls, folder: Path, archive: Path | None, with_manifest: bool) -> "Summaries":
        """Refuses to go on if a file of the user's has the name of a report."""
        flat = Ledger(folder)
        flat.rebuild(_our_report(folder))
        if archive is None and (note := folder / STATE / "zip").is_file():
            return cls(folder, _last_archive(folder, note.read_bytes().decode()), False, with_manifest)
        return cls(folder, archive, archive is not None, with_manifest)

    def choose_zips(self, ledgers: Sequence[Ledger]) -> None:
        """Refuses to go on if a file of the user's has the name of one that was asked for."""
        for ledger in dict.fromkeys([*ledgers, *all_ledgers(self.folder)]) if self.archive else ():
            assert self.archive is not None
            path = archive_of(self.archive, ledger.shelf)
            clear_partials(path)
            if self.asked and ledger in ledgers:
                if path.is_file() and not (is_our_zip(path) or _holds_our_files(path, ledger)):
                    raise _not_ours(path)
                self.zips[ledger.shelf] = path
            elif path.is_file() and is_our_zip(path) and _holds_our_files(path, ledger):
                self.zips[ledger.shelf] = path

    def withdraw(self) -> None:
        """While ``ready/`` changes there are none, so that a kill cannot leave any that are out of date."""
        if self.archive:
            write_atomically(
                self.folder / STATE / "zip", Ledger(self.folder).source_of(self.archive).encode()
            )
        for path in self.zips.values():
            path.unlink(missing_ok=True)
        for name in (
            PAGE,
            LISTINGS,
            SPREADSHEET,
            RECORD,
        ):  # the JSON goes last, since it vouches for the spreadsheets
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
        shelved = bool(stored_shelves(self.folder))
        for shelf, path in self.zips.items():
            if bool(shelf) == shelved:
                top = f"{Ledger(self.folder, shelf).name(READY)}/"
                own = {name: (self.folder / name).read_bytes for name in outputs if name.startswith(top)}
                with replacing(path) as file:
                    write_zip(
                        file,
                        own,
                        [each for each in listings if own.keys() & each.files],
                        top,
                        with_sheet=chosen,
                    )


def archive_of(archive: Path, shelf: str) -> Path:
    return archive.with_name(f"{archive.stem}-{shelf}{archive.suffix}") if shelf else archive


def _last_archive(folder: Path, source: str) -> Path:
    """A zip that did not go along with a moved folder is still its zip. That of a copied folder is not."""
    flat, ledgers = Ledger(folder), all_ledgers(folder)
    homes = {record.home for ledger in ledgers for record in ledger.records()} - {"", flat.home}
    left = [flat.path_of(source, home) for home in sorted(homes) if not spelt_path(home).is_dir()]
    there = (
        path
        for path in (flat.path_of(source), *left)
        if any(archive_of(path, ledger.shelf).is_file() for ledger in ledgers)
    )
    return next(there, flat.path_of(source))


def _our_report(folder: Path) -> CheckResult | None:
    report = None
    if (file := folder / RECORD).is_file():
        try:
            report = CheckResult.model_validate_json(file.read_bytes())
        except ValidationError as error:
            raise _not_ours(file) from error
    if (file := folder / SPREADSHEET).exists() and not (
        report and file.is_file() and file.read_bytes() == spreadsheet(report.photos)
    ):
        raise _not_ours(file)
    if (file := folder / LISTINGS).exists() and not (
        report and file.is_file() and file.read_bytes() == listings_sheet(report.listings)
    ):
        raise _not_ours(file)
    if (file := folder / PAGE).exists() and not (file.is_file() and is_our_page(file.read_bytes())):
        raise _not_ours(file)
    return report


def edited_manifest(folder: Path) -> Path | None:
    """The grouping that an earlier run saved, if the seller has changed it. It is then hers, and stays."""
    if not (file := folder / MANIFEST).exists():
        return None
    if not (file.is_file() and (digests := folder / STATE / _MANIFEST_DIGESTS).is_file()):
        raise _not_ours(file)
    return None if sha256_of(file) in digests.read_bytes().decode().split() else file


def _holds_our_files(archive: Path, ledger: Ledger) -> bool:
    written = {digest for record in ledger.records() for digest in record.written.values()}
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
