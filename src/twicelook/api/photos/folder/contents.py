"""What an output folder holds: one market's photos in ``ready/``, or each market's in ``ready/MARKET/``."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from twicelook.api.photos.folder.ledger import (
    MASKS,
    READY,
    RECORDS,
    Ledger,
    Record,
    read_records,
    sha256_of,
    within,
)
from twicelook.api.photos.naming.entries import as_file_name, stem_of
from twicelook.core.errors import OutputError
from twicelook.core.files import STATE, as_text, files_under, to_path
from twicelook.photos.records import CheckResult, Code, PhotoResult


@dataclass
class Contents:
    """Each ledger is read once, until ``changed`` is told of it."""

    folder: Path
    _records: dict[str, list[Record]] = field(default_factory=dict)

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        """Twicelook's own, by their folder below ``.twicelook/``."""
        by_folder, top = defaultdict(list), len((self.folder / STATE).parts)
        for path in files_under(self.folder / STATE):
            by_folder["/".join(path.parts[top:-1])].append(path)
        return dict(by_folder)

    @property
    def shelves(self) -> list[str]:
        """The markets' subfolders."""
        return sorted(name.partition("/")[2] for name in self._files if name.startswith(f"{RECORDS}/"))

    @property
    def ledgers(self) -> list[Ledger]:
        return [Ledger(self.folder, shelf) for shelf in ("", *self.shelves)]

    def records(self, ledgers: Iterable[Ledger] | None = None) -> list[Record]:
        """Of those ledgers, or of all."""
        ledgers = self.ledgers if ledgers is None else list(ledgers)
        for ledger in (each for each in ledgers if each.shelf not in self._records):
            found = read_records(self._files.get(ledger.name(RECORDS), [])).values()
            self._records[ledger.shelf] = sorted(found, key=lambda record: record.stem)
        return [record for ledger in ledgers for record in self._records[ledger.shelf]]

    def whole_records(self, but: Sequence[Ledger] = ()) -> list[Record]:
        """Those whose files are all as they were written."""
        records = self.records(each for each in self.ledgers if each not in but)
        changed = Ledger(self.folder).changed_files(records)
        return [record for record in records if changed.isdisjoint(record.written)]

    def changed(self, ledgers: Iterable[Ledger]) -> None:
        for ledger in ledgers:
            self._records.pop(ledger.shelf, None)
            vars(self).pop("_files", None)

    def ledgers_for(self, markets: Sequence[str]) -> list[Ledger]:
        """One for each market. Once a folder has had several, each keeps its subfolder."""
        if len(markets) > 1 or self.shelves:
            return [Ledger(self.folder, as_file_name(market)) for market in markets]
        flat = Ledger(self.folder)
        others = (each for each in self.records() if each.result.output and each.market not in markets)
        if held := next((record.market for record in others if not flat.changed_files([record])), None):
            raise OutputError(
                f"{self.folder} holds photos that are ready for {held}. Choose another folder for "
                f"{markets[0]}, or name both markets: --market {held} --market {markets[0]}."
            )
        return [flat]

    def shelve(self) -> None:
        """Move the files of a folder that had one market into that market's subfolder."""
        folder, flat = self.folder, Ledger(self.folder)
        for record in self.records([flat]):
            ledger = Ledger(folder, as_file_name(record.market))
            moves = {name: ledger.name(*name.split("/", 1)) for name in record.written}
            free = all(sha256_of(folder / new) in (None, record.written[old]) for old, new in moves.items())
            if free and not flat.changed_files([record]):
                moved = record.model_copy(deep=True, update={"written": {}})
                moved.result.output = moves.get(record.result.output or "")
                moved.result.mask = moves.get(record.result.mask or "")
                ledger.add(moved, {new: (folder / old).read_bytes() for old, new in moves.items()})
            flat.withdraw(record)
            self.changed([flat, ledger])

    def take_over(self, report: CheckResult | None, market: str) -> None:
        """Make a ledger from the records of release 0.1 or, if it was deleted, from the report.

        ``market`` is for the records that name none.
        """
        flat, old = Ledger(self.folder), read_records(self._files.get("", []))
        found = [record for record in old.values() if not flat.changed_files([record])]
        if report and not (old or self.shelves or RECORDS in self._files):
            found = [self._from_report(photo) for photo in report.photos if photo.output or photo.mask]
        for record in found:
            if not (name := (photo := record.result).output or photo.mask):
                continue
            ledger = Ledger(self.folder, name.split("/")[1] if report and len(report.markets) > 1 else "")
            below = name.partition("/")[2].removeprefix(f"{ledger.shelf}/")
            record.source, record.stem = (
                flat.source_of(to_path(photo.file)),
                str(stem_of(PurePosixPath(below))),
            )
            photo.market = record.market = photo.market or (report.market if report else market)
            photo.file = as_text(Path(photo.file).name)
            photo.notes = [note for note in photo.notes if note.code != Code.DUPLICATE]
            ledger.add(record, {})
            self.changed([ledger])
        for path in old:
            path.unlink()
        for record in (each for each in self.records([flat]) if not each.market):  # as 0.2 took them over
            record.result.market = record.market = market
            flat.add(record, {})

    def _from_report(self, photo: PhotoResult) -> Record:
        output, mask = within(photo.output, READY), within(photo.mask, MASKS)
        written = {name: sha256_of(self.folder / name) or "" for name in (output, mask) if name}
        if output and photo.output_sha256:
            written[output] = photo.output_sha256
        return Record(result=photo.model_copy(update={"output": output, "mask": mask}), written=written)
