"""A till's log, as tills and spreadsheets save it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from twicelook.checkout.footage.clocks import Clock, read_times
from twicelook.checkout.footage.records import Scan
from twicelook.datasets.dataset import some
from twicelook.datasets.identity import sku_key
from twicelook.errors import InputError
from twicelook.tables import Row, Table, heading_key, read_records, read_table, read_text

_NAMES = "product", "product name", "item", "item name", "article", "name", "description", "label"
_CODES = "ean", "ean13", "upc", "gtin", "plu", "code", "item code", "product code", "product id", "item id"
TRANSACTION = (
    *("transaction id", "transaction no", "transaction number", "txn", "txn id", "tx", "tx id", "trans id"),
    *("receipt", "receipt id", "receipt no", "receipt number", "ticket", "basket", "basket id", "order"),
    *("order id", "sale id", "invoice", "parent id"),
)
_FIELDS = {
    "time": (
        *("timestamp", "scan time", "scanned at", "date time", "date and time", "ts", "t", "seconds"),
        *("time s", "time ms", "timestamp ms", "created at", "when", "date"),
    ),
    "date": ("day",),
    "sku": _NAMES,
    "barcode": _CODES,
    "quantity": ("qty", "count", "units", "quantity sold"),
    "voided": ("is voided", "cancelled", "canceled", "status"),
    "void": ("is void", "voids", "void flag", "type", "action", "event", "event type", "line type"),
    "transaction": TRANSACTION,
}
_VOIDS = re.compile(r"(item|line)?(void|cancel|remove|delete|storno|correction).*|true|yes|y|x|v|1|10")
_SALES = re.compile(
    r"|false|no|n|0|00|(item)?(scan|sale|sold|sell|add|normal|complete|paid|valid|active).*|item|ok"
)
_NOT_ITEMS = re.compile(r"(sub|grand)?total|payment|tender|discount|tax|open|close|start|end|refund|return")
MOST_SCANS, _MOST_UNITS, _MOST_BYTES = 200_000, 1000, 50 * 10**6


@dataclass(frozen=True)
class TillLog:
    scans: list[Scan]
    """In order of time, which is the till's."""
    clock: Clock
    warnings: list[str]


def read_log(path: Path, barcodes: Path | None, skus: Sequence[str]) -> TillLog:
    """Names are spelt as in ``skus``, where they are among them."""
    table, warnings = _table(path, _FIELDS, ["time"]), list[str]()
    if table.rows and not {"sku", "barcode"} & table.columns.keys():
        raise InputError(f"{path} has no column for the product. Its header needs 'sku' or 'barcode'.")
    if len(table.rows) > MOST_SCANS:
        raise InputError(f"{path} is past the limit of {MOST_SCANS:,} scans. Export a shorter period.")
    rows = [row for row in table.rows if _is_item(row)]
    if len(rows) < len(table.rows):
        warnings.append(
            f"{path.name}: rows passed over, since they scan no product: {len(table.rows) - len(rows):,}."
        )
    if not rows:
        warnings.append(f"{path.name} holds no scans. If its export failed, every item will seem unscanned.")
    times, clock = read_times(table, rows)
    known = {code_key(sku): sku for sku in skus}
    if barcodes:
        known |= {code: known.get(code_key(sku), sku) for code, sku in _barcodes(barcodes).items()}
    scans = [
        _scan(table, row, id, time, known) for id, (row, time) in enumerate(zip(rows, times, strict=True), 1)
    ]
    if skus and not any(scan.sku in skus for scan in scans) and len({scan.sku for scan in scans}) > 1:
        for scan in scans:  # the till has names of its own, and each would look like a swap
            scan.unresolved = True
    if unresolved := list(dict.fromkeys(scan.sku for scan in scans if scan.unresolved)):
        warnings.append(f"{path.name}: no SKU is known for {some(unresolved)}. List them in a barcode table.")
    ordered = sorted(
        zip(scans, rows, strict=True), key=lambda pair: (pair[0].time, _cancels(table, pair[1], pair[0]))
    )
    return TillLog(_after_voids(table, ordered), clock, warnings)


def _table(path: Path, fields: dict[str, tuple[str, ...]], required: Sequence[str]) -> Table:
    if path.is_file() and path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is past the limit of {_MOST_BYTES // 10**6} MB. Export a shorter period.")
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or read_text(path).lstrip()[:1] == "{"
    return (read_records if is_json else read_table)(path, fields, required)


def _is_item(row: Row) -> bool:
    name = row["sku"] or row["barcode"]
    summing = not row["time"] or "total" in row["time"].lower()
    if _NOT_ITEMS.fullmatch(heading_key(row["void"])) or (summing and "total" in " ".join(row.cells).lower()):
        return False
    return bool(name) or _VOIDS.fullmatch(heading_key(row["void"])) is not None


def code_key(name: str) -> str:
    """Spreadsheets drop a number's leading zeros, group its digits, or add decimals or quotes."""
    code = re.fullmatch(r"""=?["']?(\d[\d ]*|\d{1,3}(?:[.,]\d{3})+)(?:[.,]00?)?"?""", key := sku_key(name))
    return re.sub(r"\D", "", code[1]).lstrip("0") or "0" if code else key


def _code(table: Table, row: Row, field: str) -> str:
    if re.fullmatch(r"\d(?:[.,]\d+)?[eE]\+\d+", row[field]):
        raise InputError(
            f"{table.where(row)}: a spreadsheet has rounded the barcode to {row[field]}. Save that "
            "column as text."
        )
    return code_key(row[field])


def _barcodes(path: Path) -> dict[str, str]:
    table, skus = _table(path, {"barcode": _CODES, "sku": _NAMES}, ["barcode", "sku"]), dict[str, str]()
    for row in (row for row in table.rows if row["barcode"] and row["sku"]):
        if sku_key(other := skus.setdefault(_code(table, row, "barcode"), row["sku"])) != sku_key(row["sku"]):
            raise InputError(f"{table.where(row)}: {row['barcode']} is both {other} and {row['sku']}.")
    return skus


def _scan(table: Table, row: Row, id: int, time: float, known: dict[str, str]) -> Scan:
    name = row["sku"] or row["barcode"]
    sku = known.get(_code(table, row, "sku")) or known.get(
        _code(table, row, "barcode") if row["barcode"] else ""
    )
    amount = table.number(row, "quantity") if row["quantity"] else 1
    if not abs(amount) <= _MOST_UNITS:
        raise InputError(
            f"{table.where(row)}: the quantity {row['quantity']} is past the limit of {_MOST_UNITS:,}."
        )
    return Scan(
        id=id,
        time=time,
        sku=sku or name,
        quantity=int(amount) if amount % 1 == 0 else 1 if amount > 0 else -1,  # a weight is one item
        transaction=row["transaction"] or None,
        unresolved=not sku and code_key(name).isdecimal(),
    )


def _marked(table: Table, row: Row, field: str) -> bool:
    if _VOIDS.fullmatch(word := heading_key(row[field])):
        return True
    heading = table.header[table.columns[field]] if word else ""
    if "void" in heading.lower() and not _SALES.fullmatch(word):
        raise InputError(f"{table.where(row)}: {heading} is {row[field]!r}. Write yes or no.")
    return False


def _cancels(table: Table, row: Row, scan: Scan) -> bool:
    return scan.quantity < 0 or _marked(table, row, "void")


def _after_voids(table: Table, ordered: Sequence[tuple[Scan, Row]]) -> list[Scan]:
    """A void takes back the latest scans of its product. With none to take back, it marks its own row."""
    scans, earlier = [], defaultdict[tuple[str | None, str], list[Scan]](list)
    for scan, row in ordered:
        standing = [each for each in earlier[scan.transaction, code_key(scan.sku)][-50:] if each.quantity]
        if _cancels(table, row, scan) and (standing or scan.quantity < 0 or not scan.sku):
            left = abs(scan.quantity) or 1
            for each in reversed(standing):
                taken = min(left, each.quantity)
                each.quantity, each.voided, left = each.quantity - taken, each.voided + taken, left - taken
            continue
        if _marked(table, row, "void") or _marked(table, row, "voided"):
            scan.quantity, scan.voided = 0, scan.quantity
        scans.append(scan)
        for name in (code_key(scan.sku), ""):  # a void that names nothing takes back the last scan
            earlier[scan.transaction, name].append(scan)
    return scans
