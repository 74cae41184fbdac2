"""What each row of a till's log says. Finished logs and live lines are both read here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from twicelook.core.errors import InputError
from twicelook.core.gtin import is_rounded
from twicelook.core.keys import code_key
from twicelook.core.tables import Row, Table, heading_key
from twicelook.datasets.barcode_lists import rounded
from twicelook.datasets.tills.exports import KEYED_IN
from twicelook.lane.till_logs.layout import LogLayout
from twicelook.lane.till_logs.voids import MARK_FIELDS, Mark, is_void, void_marks

SOLD = "scan", "unnamed"
KINDS = "type", "action", "event"
_ENDS = re.compile(r"(transaction|sale|receipt)?(end|close)d?|(grand)?total|payments?|tender(ed)?")
_STARTS = re.compile(r"(transaction|sale|receipt)?(start|open)(ed)?")
_SALE = re.compile(r"(item|line)?(scan|sale|sold|sell|add).*|item|product|")
_VOID_KEY = re.compile(r"(item|line)?(void|cancel|storno)(last)?(item|line)?")
_NO_PRODUCT = (
    r"(sub|grand|net|gross|sales?|receipt|order)?totals?(due|amount|paid|tax|vat|savings|(in|ex)cl?(vat|tax))?"
    r"|(sales)?tax(es)?|vat|gst|hst|payments?|tender(ed)?|discounts?|coupon|rounding|(amount|balance|change)(due)?"
    r"|(cash|card)(payment|tender(ed)?)?|(credit|debit)card|visa|mastercard|amex"
)
_REFUND = re.compile(r"(item|line|sales?)?(refund|return)s?")
_OTHER_NAMES = re.compile(_NO_PRODUCT)
_OTHER_TYPES = re.compile(
    rf"{_NO_PRODUCT}|{_REFUND.pattern}|price(check|enquiry|inquiry)|lookup|nosale|(log|sign)(in|on|out|off)|comment|note"
)
_RATE_OR_SUM = re.compile(r"\d+(?:[.,]\d+)? ?%|\d+[.,]\d\d\b")
_MEASURE = r"(?:kgs?|kilo(?:gram)?s?|g|gr|grams?|lbs?|oz|l|ltr|lit(?:re|er)s?|ml|cl|m|cm)"
_MEASURED = re.compile(rf"([-+\u2212]?)\s*([\d.,]+)\s*{_MEASURE}\b.*", re.IGNORECASE)
_PIECES = re.compile(
    r"^[x\u00d7]\s*|\s*(?:[x\u00d7]|pcs?|pieces?|ea|each|units?|items?|stk?)\.?$", re.IGNORECASE
)
_MOST_UNITS, _MOST_EXAMPLES = 1000, 20


@dataclass(frozen=True, slots=True)
class Entry:
    row: Row
    kind: Literal["scan", "start", "end", "other", "unnamed"]
    """``unnamed`` is a sale of something that the row does not name."""
    sku: str = ""
    """Spelt as in the catalog, if it is there. A void with none takes back the last scan."""
    known: bool = False
    quantity: int = 1
    mark: Mark = None
    doubt: str = ""
    """Why it may have no item, or another one than it names."""


class RowReader:
    def __init__(self, known: Mapping[str, str], layout: LogLayout) -> None:
        """``known`` gives the SKU for the ``code_key`` of each name and barcode."""
        self._known, self._layout = known, layout
        self._examples: dict[tuple[str, ...], Row] = {}
        """A row for each kind of status so far, since one row alone cannot show what its code means."""

    def read(self, table: Table) -> list[Entry]:
        entries = [self._entry(table, row) for row in table.rows]
        scans = [at for at, entry in enumerate(entries) if entry.kind in SOLD]
        earlier, rows = list(self._examples.values()), [table.rows[at] for at in scans]
        marks = void_marks(replace(table, rows=earlier + rows), self._layout)[len(earlier) :]
        for at, mark in zip(scans, marks, strict=True):
            if mark and not entries[at].mark:
                entries[at] = replace(entries[at], mark=mark)
        for row in rows[: _MOST_EXAMPLES - len(earlier)]:
            self._examples[tuple(row[field] for field in MARK_FIELDS)] = row
        return entries

    def _entry(self, table: Table, row: Row) -> Entry:
        kinds = [heading_key(row[field]) for field in KINDS]
        names = [row[field] for field in ("sku", "barcode", "name", "description")]
        sku = next(filter(None, (self._known.get(code_key(name)) for name in names if name)), None)
        # A description may be the cashier's name or a reason, on any row but a sale's.
        described = all(map(_SALE.fullmatch, kinds)) and not is_void(row, self._layout)
        name = next(filter(None, names if described else names[:-1]), "")
        # A cereal may be called Total. It then has a barcode, or is in the catalog.
        for_sale = sku or code_key(row["barcode"]).isdecimal()
        word = "" if for_sale else heading_key(_RATE_OR_SUM.sub("", name))
        doubt = row["doubt"]
        if row["on receipt"]:  # a till's export keeps its payments elsewhere, so `Card` is for a birthday
            word, doubt = "", doubt or ("It may not be a product." if _OTHER_NAMES.fullmatch(word) else "")
        if any(map(_ENDS.fullmatch, [*kinds, word])):
            return Entry(row, "end")
        if any(map(_STARTS.fullmatch, [*kinds, word])):
            return Entry(row, "start")
        if _VOID_KEY.fullmatch(word):
            return Entry(row, "scan", mark="void")
        if (
            any(map(_OTHER_TYPES.fullmatch, kinds))
            or _REFUND.fullmatch(heading_key(row["receipt type"]))
            or _OTHER_NAMES.fullmatch(word)
            or _is_sum(row)
        ):
            return Entry(row, "other")
        if not (sku or name or is_void(row, self._layout)):
            sold = described and row["quantity"] and (row["time"] or "time" not in row.columns)
            units = _quantity(table, row) if sold else 0
            return Entry(row, "unnamed", quantity=units, doubt=KEYED_IN) if units > 0 else Entry(row, "other")
        if not sku and (code := next(filter(is_rounded, names[:2]), None)):
            raise InputError(rounded(table.where(row), code))
        quantity = _quantity(table, row)
        return Entry(row, "scan", sku or name, bool(sku), quantity, "void" if quantity < 0 else None, doubt)


def _is_sum(row: Row) -> bool:
    """The last row of a report says ``Total`` somewhere, and has no time."""
    timeless = "time" in row.columns and not any(map(str.isdecimal, row["time"]))
    return ("total" in row["time"].lower()) or (timeless and "total" in " ".join(row.cells).lower())


def _quantity(table: Table, row: Row) -> int:
    """What is weighed or measured is one item."""
    if not (text := row["quantity"]):
        return 1
    if measured := _MEASURED.fullmatch(text) or _MEASURED.fullmatch(f"{text} {row['unit']}"):
        sign, digits = measured.groups()
        return 0 if not digits.strip("0.,") else 1 if sign in ("", "+") else -1
    cells = list(row.cells)
    cells[table.columns["quantity"]] = _PIECES.sub("", text) or text
    amount = table.number(replace(row, cells=cells), "quantity")
    if not abs(amount) <= _MOST_UNITS:
        raise InputError(f"{table.where(row)}: the quantity {text} is past the limit of {_MOST_UNITS:,}.")
    return int(amount) if amount % 1 == 0 else 1 if amount > 0 else -1
