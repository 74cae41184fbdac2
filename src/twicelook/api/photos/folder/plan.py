"""What a run of ``check`` does to an output folder that earlier runs have written to.

A run speaks for the photos and folders that it names, and for the rows of its manifest. The rest stays.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from twicelook.api.photos.folder.ledger import MASKS, READY, Ledger, Record, sha256_of
from twicelook.api.photos.folder.moves import follow_moves, is_under
from twicelook.api.photos.naming.entries import Entry, listed_name, stem_of, with_distinct_stems
from twicelook.api.photos.naming.name_checks import name_clashes
from twicelook.core.errors import InputError
from twicelook.core.files import files_under, folded
from twicelook.photos.markets import Market


@dataclass
class Plan:
    entries: list[Entry]
    """This run's photos, each with a stem that no other file in the folder has."""
    earlier: dict[Entry, Record] = field(default_factory=dict)
    """For an entry, the record that an earlier run left under the same stem, if its files are whole."""
    settled: set[Entry] = field(default_factory=set)
    """Rows of the manifest that the run does not name, and whose earlier record stands."""
    stale: list[Record] = field(default_factory=list)
    """Of photos that are gone, renamed or replaced, and of others' whose files are not all in place."""
    kept: list[Record] = field(default_factory=list)
    """Of earlier runs' photos, on which this run has no say."""
    moved: list[tuple[Record, Record]] = field(default_factory=list)
    """Records that stay and whose photo is now found by another path, as they were and as they will be."""

    def prepare(self, ledger: Ledger) -> None:
        """Done before any photo is checked, so that no worker removes what another has just written."""
        for record in self.stale:
            ledger.withdraw(record)
        for _, record in self.moved:
            ledger.add(record, {})
        taken = {record.key for _, record in self.moved}
        for record, _ in self.moved:
            if record.key not in taken:
                ledger.forget(record)


@dataclass(frozen=True)
class Scope:
    """What a run speaks for."""

    roots: Sequence[Path]
    """The paths that it names, resolved."""
    named: Sequence[Entry]
    """The photos that were found in them."""
    listed: bool
    """Whether the run gives the photos their SKUs, or else leaves them those that they had."""


def plan_run(
    ledger: Ledger,
    stored: Sequence[Record],
    scope: Scope,
    market: Market,
    listing: Callable[[Sequence[Entry], Sequence[Entry]], list[Entry]],
    warnings: list[str],
    elsewhere: Sequence[Record] = (),
) -> Plan:
    """Changes no output. ``elsewhere`` are the records of the folder's other markets.

    ``listing`` gives the run's entries their SKUs and roles. It also gets those of earlier runs.
    """
    roots, named, changed = scope.roots, scope.named, ledger.changed_files(stored)
    sources = ledger.sources_of(named)
    pairs = _present(ledger, stored, roots, sources)
    by_key = {now.key: now for _, now in pairs if now.market == market.name}

    # A photo keeps its subfolder, whether it is named alone or with its batch.
    folders = {source: PurePosixPath(record.stem).parent for (source, _), record in by_key.items()}
    entries = [replace(e, stem=folders.get(sources[e.path], e.stem.parent) / e.stem.name) for e in named]
    in_run = set(sources.values())
    outside = [
        record
        for record in by_key.values()
        if record.source not in in_run and not is_under(ledger.path_of(record.source), roots)
    ]
    if scope.listed:
        entries = listing(entries, [ledger.entry_of(each) for each in outside])
    else:
        others = follow_moves(
            ledger, [each for each in elsewhere if each.result.sku], roots, sources.values()
        )
        entries = _as_listed_before(entries, sources, by_key.values(), others, market)

    ours = {name for record in stored for name in record.written} - changed
    strangers = _strangers(ledger, ours, warnings)
    matched: dict[Entry, Record] = {}
    for entry in entries:
        source = "" if entry.missing else sources.get(entry.path) or ledger.source_of(entry.path)
        record = by_key.get((source, entry.sku))
        same_name = record and (entry.sku is None or PurePosixPath(record.stem).name == entry.stem.name)
        if record and same_name and folded(record.stem) not in strangers:
            matched[entry] = record
    intact = {key for key, record in by_key.items() if changed.isdisjoint(record.written)}
    kept = _not_replaced(ledger, [each for each in outside if each.key in intact], entries, warnings)
    if scope.listed:
        _refuse_clashes([*map(ledger.entry_of, kept)], entries, market)
    staying = {record.key for record in (*kept, *matched.values())}

    reserved = strangers | {record.stem for record in (*kept, *matched.values())}
    fresh = iter(with_distinct_stems([entry for entry in entries if entry not in matched], reserved))
    plan = replace(_keeping(staying, stored, pairs), kept=kept)
    for entry in entries:
        if record := matched.get(entry):
            entry = replace(entry, stem=PurePosixPath(record.stem))
            if record.key in intact:
                plan.earlier[entry] = record
        plan.entries.append(entry if record else next(fresh))
    plan.settled = {entry for entry in plan.earlier if entry.path not in sources}
    return plan


def plan_absent(ledger: Ledger, stored: Sequence[Record], scope: Scope, warnings: list[str]) -> Plan:
    """For a market that the run does not name: its files of photos that were deleted or retaken go."""
    sources = ledger.sources_of(scope.named)
    pairs, named = _present(ledger, stored, scope.roots, sources), {s: path for path, s in sources.items()}
    staying, retaken = set(), []
    for _, record in pairs:
        if record.source not in named:
            if not is_under(ledger.path_of(record.source), scope.roots):
                staying.add(record.key)
        elif not record.written or record.result.sha256 in (None, sha256_of(named[record.source])):
            staying.add(record.key)
        else:
            retaken.append(record)
    if retaken:
        warnings.append(
            f"Photos that have changed since they were checked for {retaken[0].market} have left its folder "
            f"and its zip, {len(retaken):,} in all, such as {retaken[0].result.file}. "
            "Check them for that market again."
        )
    return _keeping(staying, stored, pairs)


def _present(
    ledger: Ledger, stored: Sequence[Record], roots: Sequence[Path], sources: Mapping[Path, str]
) -> list[tuple[Record, Record]]:
    """Each record as it is stored and as it is now. Of two for one photo, the unmoved one counts."""
    pairs = list(zip(stored, follow_moves(ledger, stored, roots, sources.values()), strict=True))
    chosen = {now.key: was for was, now in sorted(pairs, key=lambda pair: pair[0].key == pair[1].key)}
    return [(was, now) for was, now in pairs if chosen[now.key] is was]


def _keeping(
    staying: Collection[tuple[str, str | None]],
    stored: Sequence[Record],
    pairs: Sequence[tuple[Record, Record]],
) -> Plan:
    """A kill while records are moved leaves two that list one file, which the stale one must not remove."""
    pairs = [(was, now) for was, now in pairs if now.key in staying]
    keys, files = {was.key for was, _ in pairs}, {name for was, _ in pairs for name in was.written}
    stale = [
        record.model_copy(update={"written": {k: v for k, v in record.written.items() if k not in files}})
        for record in stored
        if record.key not in keys
    ]
    moved = [(was, now) for was, now in pairs if (was.source, was.home) != (now.source, now.home)]
    return Plan([], stale=stale, moved=moved)


def _as_listed_before(
    entries: Sequence[Entry],
    sources: Mapping[Path, str],
    own: Iterable[Record],
    others: Iterable[Record],
    market: Market,
) -> list[Entry]:
    """Without a manifest, a photo keeps its SKUs and roles: this market's, or else another's."""
    known: dict[str, dict[str | None, Record]] = {}
    for records in (others, own):
        found = defaultdict[str, dict[str | None, Record]](dict)
        for record in records:
            found[record.source][record.result.sku] = record
        known |= found

    def listed(entry: Entry, record: Record) -> Entry:
        sku, role, number = record.result.sku, record.result.role, record.number
        if not sku:
            return entry
        name = PurePosixPath(record.stem).name
        if record.market != market.name:
            name = listed_name(market, sku, number, record.identifier)
        stem = entry.stem.with_name(name)
        entry = replace(entry, role_chosen=record.result.role_chosen, keeps_colours=record.keeps_colours)
        return replace(entry, stem=stem, sku=sku, role=role, number=number, identifier=record.identifier)

    return [
        each
        for entry in entries
        for each in [listed(entry, record) for record in known.get(sources[entry.path], {}).values()]
        or [entry]
    ]


def _refuse_clashes(kept: Sequence[Entry], entries: Sequence[Entry], market: Market) -> None:
    pairs = [*((False, each) for each in kept), *((True, each) for each in entries)]
    if clash := next((cause for listed, cause in name_clashes(pairs, market) if listed), None):
        raise InputError(f"The manifest does not fit what the output folder holds: {clash}")


def _not_replaced(
    ledger: Ledger, outside: Sequence[Record], entries: Sequence[Entry], warnings: list[str]
) -> list[Record]:
    """A SKU has one photo in each place, so the one in the manifest takes over from an earlier one."""
    listed = [entry for entry in entries if entry.sku and not entry.missing]
    keys = {(ledger.source_of(entry.path), entry.sku) for entry in listed}
    places = {
        (entry.sku, "main" if entry.role == "main" else folded(entry.stem.name)): entry for entry in listed
    }
    kept = []
    for record in (record for record in outside if record.key not in keys):
        photo, name = record.result, PurePosixPath(record.stem).name
        if newer := places.get((photo.sku or "", "main" if photo.role == "main" else folded(name))):
            warnings.append(f"{newer.label} takes the place of {photo.file} as {name}.")
        else:
            kept.append(record)
    return kept


def _strangers(ledger: Ledger, ours: set[str], warnings: list[str]) -> set[str]:
    """The stems of the files that someone else has put among the outputs, or has edited."""
    top = len(ledger.folder.parts)
    files = (file for folder in (READY, MASKS) for file in files_under(ledger.folder / ledger.name(folder)))
    found = ["/".join(file.parts[top:]) for file in files if not file.name.startswith(".")]
    if foreign := [name for name in found if name not in ours]:
        warnings.append(
            f"Files that Twicelook did not write, or that were edited since, are left as they are and are in "
            f"neither the reports nor the zip, {len(foreign):,} in all: {', '.join(foreign[:5])}"
        )
    return {
        folded(str(stem_of(PurePosixPath(name.split("/", 1 + bool(ledger.shelf))[-1])))) for name in foreign
    }
