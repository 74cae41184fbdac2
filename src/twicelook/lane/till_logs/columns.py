"""The columns of a till's log, found by their headings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from twicelook.core.errors import Advice, InputError
from twicelook.core.keys import code_key
from twicelook.core.tables import Row, Table, heading_key
from twicelook.datasets.tills import sales_export
from twicelook.datasets.tills.exports import Export, Sold
from twicelook.lane.till_logs.layout import LogLayout
from twicelook.lane.till_logs.limits import within_limit
from twicelook.lane.till_logs.sources import Source, read_source

Ranks = Sequence[str]
"""A field's headings, best first. Those that share a rank are joined by ``|``."""

TRANSACTION = (
    *("transaction id", "transaction no", "transaction number", "txn", "txn id", "tx", "tx id", "trans id"),
    *("receipt", "receipt id", "receipt no", "receipt number", "ticket", "basket", "basket id", "order"),
    *("order id", "order number", "sale id", "invoice", "parent id"),
)
_NAMES = "product|product name|item|item name|article|article name"
_DESCRIPTIONS = "name", "description|item description|product description", "label"
LOG_FIELDS: dict[str, Ranks] = {
    "time": (
        *("scan time|scanned at", "time", "timestamp", "date time|date and time", "ts", "t", "seconds"),
        *(
            "time s",
            "time ms",
            "timestamp ms",
            "transaction time|receipt time",
            "created at",
            "when",
            "hhmmss",
        ),
    ),
    "date": ("date", "day", "transaction date|receipt date|business date", "order date"),
    "sku": ("sku", "product sku|item sku", _NAMES, *_DESCRIPTIONS),
    "name": (_NAMES,),
    "description": _DESCRIPTIONS,
    "barcode": (
        *(
            "barcode",
            "product barcode|item barcode",
            "ean|ean13|upc|gtin|product ean|product upc|product gtin",
        ),
        *("plu", "item code|product code", "code", "product id|item id"),
    ),
    "quantity": ("quantity", "qty", "quantity sold", "count", "units"),
    "unit": ("unit|uom|unit of measure",),
    "void": ("void|is void|voids|void flag",),
    "voided": ("voided|is voided", "cancelled|canceled"),
    "voided at": ("voided at", "cancelled at", "canceled at"),
    "status": ("line status|item status", "status", "order status"),
    "type": ("line type|event type", "type"),
    "action": ("action",),
    "event": ("event",),
    "receipt type": ("receipt type", "transaction type"),
    "transaction": ("transaction", *TRANSACTION),
    "till": ("till", "till id", "register", "register id", "terminal", "terminal id", "lane"),
}
# What an item takes from the JSON records around it, where it has no value of its own.
_FROM_RECEIPT: dict[str, Ranks] = {
    "time": LOG_FIELDS["time"],
    "date": LOG_FIELDS["date"],
    "transaction": (*LOG_FIELDS["transaction"], "id"),
    "receipt voided": (*LOG_FIELDS["voided"], *LOG_FIELDS["void"]),
    "receipt status": ("status",),
    "receipt type": (*LOG_FIELDS["receipt type"], "type"),
    "voided at": LOG_FIELDS["voided at"],
    "till": LOG_FIELDS["till"],
}
_Columns = dict[str, tuple[str, list[str]]]
"""Each field's heading and cells."""


def log_table(
    path: Path, text: str, required: Sequence[str], layout: LogLayout, known: Collection[str]
) -> tuple[Table, bool]:
    """A log as a table with one column for each field, and whether its items have their receipt's time.

    ``known`` are the keys of the SKUs.
    """
    if odd := sorted(layout.columns.keys() - LOG_FIELDS.keys()):
        fields = ", ".join(LOG_FIELDS)
        raise InputError(
            f"A log has no field {odd[0]!r}.", Advice("{columns} takes {fields}.", fields=fields)
        )
    ranks = _with_named(LOG_FIELDS, layout.columns)
    source = read_source(path, text, heading_keys(ranks), layout.item_lists, known)
    if export := sales_export(source.headings):
        if export.refusal:
            raise InputError(f"{path} {export.refusal}.")
        source, found = _of_export(source, export, layout.columns, known)
    else:
        found = _by_headings(source, ranks, layout, known)
    if "time" not in found and "date" in found:
        found["time"] = found.pop("date")
    for field in [*(field for field, heading in layout.columns.items() if heading), *required]:
        advice = "" if field in layout.columns else Advice("Or give {columns} {field}=HEADING.", field=field)
        _require(source, found, field, ranks[field], advice)
    return _table(source, found), bool(export) or _has_receipts_time(source, found)


def _has_receipts_time(source: Source, found: _Columns) -> bool:
    """By its heading, or because no item has a time of its own."""
    if not {"time", "transaction"} <= found.keys():
        return False
    heading = found["time"][0]
    named = heading_key(heading).startswith(("order", "receipt"))
    return named or not any(record[heading] for record in source.records)


def heading_keys(fields: Mapping[str, Ranks]) -> dict[str, list[str]]:
    return {field: _keys(ranks) for field, ranks in fields.items()}


def _require(source: Source, found: _Columns, field: str, ranks: Ranks, advice: str | Advice = "") -> None:
    if source.records and field not in found:
        headings = ", ".join(repr(each) for rank in ranks[:4] for each in rank.split("|")[:1])
        raise InputError(f"{source.path} has no {field} column. Its header needs one of: {headings}.", advice)


def _table(source: Source, found: _Columns) -> Table:
    columns = {field: at for at, field in enumerate(found)}
    rows = [
        Row(record.line, [cells[at] for _, cells in found.values()], columns)
        for at, record in enumerate(source.records)
    ]
    header = [heading for heading, _ in found.values()]
    return Table(source.path, source.separator, header, columns, rows, source.unit)


def _of_export(
    source: Source, export: Export[Sold], named: Mapping[str, str], known: Collection[str]
) -> tuple[Source, _Columns]:
    """A column that the user has named overrules the export's own."""
    sold = within_limit(source.path, export.read(source.records))
    cells = {
        field: [getattr(each, field) for each in sold]
        for field in ("time", "date", "sku", "barcode", "quantity", "transaction", "till", "doubt")
    } | {
        "unit": ["kg" if each.measured else each.unit for each in sold],
        "name": [_best_name(each.names, known) for each in sold],
        "voided": ["yes" * each.cancelled for each in sold],
        "receipt type": ["" if each.handed_over else "refund" for each in sold],
        "on receipt": ["yes"] * len(sold),
    }
    found = {field: (field, each) for field, each in cells.items() if any(each) and field not in named}
    present = set(map(heading_key, source.headings))
    for field, heading in named.items():
        if heading and heading_key(heading) in present:
            found[field] = heading, [each.record[heading] or each.record.receipt[heading] for each in sold]
    return Source(source.path, [each.record for each in sold], source.separator, source.unit), found


def _by_headings(
    source: Source, fields: Mapping[str, Ranks], layout: LogLayout, known: Collection[str]
) -> _Columns:
    found: _Columns = {}
    of_receipt = _with_named(_FROM_RECEIPT, layout.columns)
    for depth in range(max((len(record.levels) for record in source.records), default=0)):
        level = [each.levels[depth] if depth < len(each.levels) else {} for each in source.records]
        present: dict[str, list[str]] = {}
        for heading in dict.fromkeys(chain.from_iterable(level)):
            present.setdefault(heading_key(heading), []).append(heading)
        for field, ranks in (of_receipt if depth else fields).items():
            ranked = [[each for key in _keys([rank]) for each in present.get(key, [])] for rank in ranks]
            filled = (rank for rank in ranked if any(record.get(each) for each in rank for record in level))
            best = next(filter(None, chain(filled, ranked)), None)
            if best and field in ("name", "description"):
                # Beside a SKU, a number is the line's own.
                rows = ([record.get(each, "") for each in chain(*ranked)] for record in level)
                found[field] = (
                    best[0],
                    [_best_name([n for n in row if not n.isdecimal()], known) for row in rows],
                )
            elif best and not (field in found and all(found[field][1])):
                heading, values = _one_column(source.path, field, best, level, known)
                heading, own = found.get(field, (heading, values))
                found[field] = heading, [mine or theirs for mine, theirs in zip(own, values, strict=True)]
    return found


def _best_name(names: Sequence[str], known: Collection[str]) -> str:
    in_catalog: Iterable[str] = (name for name in names if code_key(name) in known) if known else ()
    return next(filter(None, chain(in_catalog, names)), "")


def _with_named(fields: Mapping[str, Ranks], named: Mapping[str, str]) -> dict[str, Ranks]:
    """A heading that the user gave to one field is no other field's."""
    taken = set(map(heading_key, named.values()))
    return {
        field: [named[field]]
        if field in named
        else ["|".join(each for each in rank.split("|") if heading_key(each) not in taken) for rank in ranks]
        for field, ranks in fields.items()
    }


def _keys(ranks: Ranks) -> list[str]:
    return [key for rank in ranks for each in rank.split("|") if (key := heading_key(each))]


def _one_column(
    path: Path,
    field: str,
    headings: Sequence[str],
    records: Sequence[Mapping[str, str]],
    known: Collection[str],
) -> tuple[str, list[str]]:
    """Headings of one rank must agree, unless only one of them names known SKUs."""
    columns = {heading: [record.get(heading, "") for record in records] for heading in sorted(headings)}
    if len(columns) > 1 and field in ("sku", "barcode"):
        naming = {h: cells for h, cells in columns.items() if any(code_key(cell) in known for cell in cells)}
        columns = naming or columns
    if len(columns) == 1:
        return next(iter(columns.items()))
    rows = list(zip(*columns.values(), strict=True))
    if any(len({code_key(cell) for cell in cells if cell}) > 1 for cells in rows):
        choice = Advice("Choose with {columns} '{field}={first}'.", field=field, first=next(iter(columns)))
        raise InputError(
            f"{path}: the {field} could be in {' or '.join(map(repr, columns))}.",
            choice,
        )
    return next(iter(columns)), [next(filter(None, cells), "") for cells in rows]
