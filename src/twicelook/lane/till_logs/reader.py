"""A finished log to the scans that stand after its voids."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from twicelook.checkout.catalog import codes_of
from twicelook.core.errors import Advice, InputError, some
from twicelook.core.keys import code_key
from twicelook.core.tables import Table
from twicelook.lane.records import Scan
from twicelook.lane.till_logs.barcode_tables import read_barcodes
from twicelook.lane.till_logs.clocks import MINUTE, Clock, read_times
from twicelook.lane.till_logs.columns import log_table
from twicelook.lane.till_logs.layout import LogLayout
from twicelook.lane.till_logs.rows import KINDS, SOLD, Entry, RowReader
from twicelook.lane.till_logs.sources import log_text
from twicelook.lane.till_logs.voids import Mark

_PAYING, _PER_UNIT = 45, 10  # seconds by which a receipt may follow its first scan


@dataclass(frozen=True)
class TillLog:
    scans: list[Scan]
    """In order of time, which is the till's."""
    clock: Clock
    warnings: list[str]


def read_log(
    path: Path,
    barcodes: Path | None,
    skus: Sequence[str],
    layout: LogLayout | None = None,
    held: Mapping[str, str] | None = None,
) -> TillLog:
    """Names are spelt as in ``skus``, where they are among them. ``held`` are the catalog's barcodes."""
    layout, warnings = layout or LogLayout(), list[str]()
    known = known_codes(skus, barcodes, held or {})
    table, of_receipts = log_table(path, log_text(path), ["time"], layout, known)
    entries = [entry for entry in RowReader(known, layout).read(table) if entry.kind in SOLD]
    if not table.rows:
        warnings.append(f"{path.name} holds no scans. Check that its export worked.")
    elif not any(entry.sku and entry.quantity > 0 for entry in entries):
        raise _no_scans(table)
    if others := len(table.rows) - len(entries):
        warnings.append(f"{path.name}: rows passed over, since they scan no product: {others:,}.")
    times, clock = read_times(replace(table, rows=[entry.row for entry in entries]), layout, of_receipts)
    scans = [_scan(id, entry, time) for id, (entry, time) in enumerate(zip(entries, times, strict=True), 1)]
    names = {entry.sku for entry in entries if entry.sku}
    if skus and names.isdisjoint(skus) and len(names) > 1:
        for scan in scans:  # the till has names of its own, and each would look like a swap
            scan.unresolved = bool(scan.sku)
    if unresolved := list(dict.fromkeys(scan.sku for scan in scans if scan.unresolved)):
        warnings.append(
            f"{path.name}: no SKU is known for {some(unresolved)}. Give the catalog their barcodes."
        )
    if len(tills := sorted({entry.row["till"] for entry in entries} - {""})) > 1:
        warnings.append(
            f"{path.name} holds the sales of several tills: {some(tills)}. Export only the lane's."
        )
        for scan in scans:
            scan.doubt = "The log holds several tills, and the scan may be another's."
    marked = sorted(zip(scans, entries, strict=True), key=lambda pair: (pair[0].time, pair[1].mark == "void"))
    if of_receipts or _timed_by_receipt(scans):
        _allow_for_paying(marked)
    if clock.by_minute:
        warnings.append(f"{path.name} gives only the minute of each sale, so less can be told from it.")
        for scan in scans:
            scan.time, scan.lead, scan.by_minute = scan.time + MINUTE - 1, scan.lead + MINUTE - 1, True
    return TillLog(_after_voids([(scan, entry.mark) for scan, entry in marked]), clock, warnings)


def known_codes(skus: Sequence[str], barcodes: Path | None, held: Mapping[str, str]) -> dict[str, str]:
    """The SKU for the ``code_key`` of each name and barcode. A table overrules those that a catalog holds."""
    return codes_of(skus, held) | (read_barcodes(barcodes, skus, others_too=True) if barcodes else {})


def _no_scans(table: Table) -> InputError:
    """Against such a log, every honest sale would raise an alert."""
    products = [field for field in ("sku", "barcode", "name") if field in table.columns]
    if not products:
        advice = Advice("Or give {columns} sku=HEADING.")
        return InputError(f"{table.path} has no column for the product. Head it 'sku'.", advice)
    if not any(row[field] for row in table.rows for field in products):
        advice = Advice("If another column does, give {columns} sku=HEADING.")
        return InputError(f"{table.path} names no product in any row.", advice)
    cause = f"{table.path} has rows and no scans: each is a total, a payment, a refund or a void."
    if field := next((field for field in KINDS if table.rows[0][field]), None):
        heading = table.header[table.columns[field]]
        template = "If {heading!r} means something else, give {columns} '{field}=' to leave it out."
        return InputError(cause, Advice(template, heading=heading, field=field))
    return InputError(cause)


def _scan(id: int, entry: Entry, time: float) -> Scan:
    return Scan(
        id=id,
        time=time,
        sku="An unnamed item" if entry.kind == "unnamed" else entry.sku,
        quantity=entry.quantity,
        transaction=entry.row["transaction"] or None,
        unresolved=not entry.known and code_key(entry.sku).isdecimal(),
        doubt=entry.doubt,
    )


def _timed_by_receipt(scans: Sequence[Scan]) -> bool:
    """Whether the lines of every transaction share one time."""
    transactions = {scan.transaction for scan in scans}
    moments = {(scan.transaction, scan.time) for scan in scans}
    return None not in transactions and len(moments) == len(transactions) < len(scans)


def _allow_for_paying(ordered: Sequence[tuple[Scan, Entry]]) -> None:
    """A receipt's items were scanned before its time, and after its till's receipt before it.

    Of receipts with one time, as in whole minutes, any may have been the first.
    """
    units, began, latest = Counter[str | None](), dict[str | None, float](), dict[str, float]()
    before: dict[tuple[str, float], float] = {}
    for scan, _ in ordered:
        units[scan.transaction] += abs(scan.quantity)
    for scan, entry in ordered:
        till = entry.row["till"]
        earlier = before.setdefault((till, scan.time), latest.get(till, -inf))
        since = began.setdefault(scan.transaction, earlier)
        scan.lead = min(scan.time - since, _PAYING + _PER_UNIT * units[scan.transaction])
        latest[till] = scan.time


def _after_voids(ordered: Sequence[tuple[Scan, Mark]]) -> list[Scan]:
    """A void takes back the latest scans of its product. With none to take back, it marks its own row."""
    scans, earlier = [], defaultdict[tuple[str | None, str], list[Scan]](list)
    for scan, mark in ordered:
        standing = [each for each in earlier[scan.transaction, code_key(scan.sku)][-50:] if each.quantity]
        if mark == "void" and (standing or scan.quantity < 0 or not scan.sku):
            left = abs(scan.quantity) or 1
            for each in reversed(standing):
                taken = min(left, each.quantity)
                each.quantity, each.voided, left = each.quantity - taken, each.voided + taken, left - taken
            continue
        if mark:
            scan.quantity, scan.voided = 0, scan.quantity
        scans.append(scan)
        for name in (code_key(scan.sku), ""):  # a void that names nothing takes back the last scan
            earlier[scan.transaction, name].append(scan)
    return scans
