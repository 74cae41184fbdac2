"""A till's lines as they arrive: rows of CSV under a header, JSON objects, or bare codes from a scanner."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from twicelook.core.errors import Advice, InputError
from twicelook.core.keys import code_key
from twicelook.core.tables import ROWS_SEARCHED_FOR_HEADER, Table, heading_key, is_comment
from twicelook.lane.till_logs.clocks import read_times
from twicelook.lane.till_logs.columns import LOG_FIELDS, heading_keys, log_table
from twicelook.lane.till_logs.layout import LogLayout
from twicelook.lane.till_logs.rows import KINDS, Entry, RowReader
from twicelook.lane.till_logs.sources import is_json, is_remark, starts_with_id

_SEPARATOR = re.compile(r"[,;\t|]")
_NO_CELLS = re.compile(r'sep=.|[\s,;|"]*')
_FRAMING = " \x02\x03\x1a\ufeff"  # a serial scanner's start and end of text, DOS's end of file, and a BOM
_NOT_TEXT = re.compile("[\x00\ufffd]")
_VALUE = re.compile(r"[-+#]?\d[\d\W]*(?:T[\d\W]+)?(?:Z|[AP]M)?", re.IGNORECASE)
_NO_BARE_CODE = re.compile(r"[\[\]{}]|\d:\d\d:\d\d|.{200}")
# What a till may call a row's type, and a shop a product.
_ALSO_VALUES = {"item", "product", "article", "name", "label", "code", "description"}
_OTHER_HEADINGS = {"price", "unitprice", "amount", "cashier", "category", "department"}


@dataclass(frozen=True)
class TillLine:
    kind: Literal["scan", "start", "end", "unreadable"]
    sku: str = ""
    """For a line that cannot be read, the reason."""
    quantity: int = 1
    transaction: str | None = None
    time: float | None = None
    """By the till's own clock."""


class LineReader:
    """Sets each line under its header, and has it read as a finished log's row is."""

    def __init__(self, name: Path, known: Mapping[str, str], layout: LogLayout) -> None:
        self._name, self._known, self._layout, self._header = name, known, layout, ""
        self._rows = RowReader(self._known, layout)
        fields = heading_keys({**LOG_FIELDS, **{field: [each] for field, each in layout.columns.items()}})
        self._fields, self._id_first = fields, False
        self._products = {*fields["sku"], *fields["barcode"]}
        self._beside = {key for keys in fields.values() for key in keys} - self._products | _OTHER_HEADINGS

    def take_header(self, lines: Sequence[str]) -> int:
        """How many of the lines are a header, with the titles above it."""
        for at, line in enumerate(lines[:ROWS_SEARCHED_FOR_HEADER]):
            if self._is_header(line):
                self._header, self._rows = line, RowReader(self._known, self._layout)
                self._id_first = starts_with_id(_cells(line), self._fields)
                return at + 1
        return 0

    def read(self, lines: Sequence[str]) -> list[TillLine]:
        lines = [line.strip(_FRAMING) for line in lines]
        headed = next((at for at, line in enumerate(lines) if self._is_header(line)), 0)
        found: list[TillLine] = []
        for at, line in enumerate(lines):
            title = at < headed <= ROWS_SEARCHED_FOR_HEADER and self._is_title(line)
            try:
                found += [] if title or self.take_header([line]) else self._read(line)
            except InputError as error:
                found.append(TillLine("unreadable", re.sub(r", (line|record) \d+", "", str(error))))
        return found

    def _is_header(self, line: str) -> bool:
        cells = _cells(line)
        if is_json(line) or any(_VALUE.fullmatch(cell) or code_key(cell) in self._known for cell in cells):
            return False
        keys = [heading_key(cell) for cell in cells]
        products, beside = self._products.intersection(keys), self._beside.intersection(keys)
        if is_comment(cells) and keys[0] and keys[0] not in products | beside:
            return False
        alone = not self._header and len(cells) == 1
        return bool(products) and bool(beside or products - _ALSO_VALUES or alone)

    def _is_title(self, line: str) -> bool:
        """For a line that came together with a header below it."""
        if is_json(line) or self._is_code(line):
            return False
        return not self._header or len(list(filter(None, _cells(line)))) < 2

    def _is_code(self, line: str) -> bool:
        return (key := code_key(line)) in self._known or (key.isdecimal() and not _SEPARATOR.search(line))

    def _read(self, line: str) -> list[TillLine]:
        cells, is_code = _cells(line), self._is_code(line)
        remark = is_remark(cells, self._id_first, self._known) or (
            line.startswith("; ") and ";" not in self._header
        )
        if not is_code and (remark or _NO_CELLS.fullmatch(line)):
            return []
        if _NOT_TEXT.search(line):
            raise InputError(f"{self._name}: a line is not UTF-8 text.")
        if is_json(line):
            # A JSON line has only the fields that it needs.
            keys = {heading_key(key) for key in re.findall(r'"([^"]*)"\s*:', line)}
            return self._lines(
                line, {k: v for k, v in self._layout.columns.items() if heading_key(v) in {*keys, ""}}
            )
        if is_code or len(cells) == 1:
            return self._bare(line if is_code else cells[0])
        if not self._header:
            raise InputError(
                f"{self._name} needs a header such as time,sku, or one JSON object on each line."
            )
        if (separator := _SEPARATOR.search(self._header)) and separator[0] not in line:
            raise InputError(f"{self._name}: a line has another separator than its header.")
        return self._lines(f"{self._header}\n{line}", self._layout.columns)

    def _bare(self, code: str) -> list[TillLine]:
        """A code, a name, or a word such as ``end``."""
        found = self._lines('sku\n"{}"'.format(code.replace('"', '""')), {})
        if not self._is_code(code) and any(line.kind == "scan" and line.sku for line in found):
            fits = not self._header or heading_key(_cells(self._header)[0]) in self._products
            if not fits or _NO_BARE_CODE.search(code):
                raise InputError(f"{self._name}: the line {code[:40]!r} is neither a row nor a product.")
        return found

    def _lines(self, text: str, columns: Mapping[str, str]) -> list[TillLine]:
        table, _ = log_table(self._name, text, [], replace(self._layout, columns=columns), self._known)
        if table.rows and not {"sku", "barcode", "name", *KINDS} & table.columns.keys():
            raise InputError(f"{self._name}: a line names no product.", Advice("Give {columns} sku=HEADING."))
        return [line for entry in self._rows.read(table) if (line := self._line(table, entry))]

    def _line(self, table: Table, entry: Entry) -> TillLine | None:
        row, time = entry.row, None
        if entry.kind == "other" or entry.mark == "voided":
            return None
        if entry.kind == "unnamed":
            raise InputError(f"{table.where(row)}: a sale names no product.")
        # The till's clock is not needed, but a word in its place shows that the cells have slipped.
        if entry.kind == "scan" and row["time"] and not any(map(str.isdecimal, row["time"])):
            raise InputError(f"{table.where(row)}: {row['time']!r} is not a time.")
        with suppress(InputError):
            time = read_times(replace(table, rows=[row]), self._layout)[0][0] if row["time"] else None
        quantity = -(abs(entry.quantity) or 1) if entry.mark == "void" else entry.quantity
        return TillLine(entry.kind, entry.sku, quantity, row["transaction"] or None, time)


def _cells(line: str) -> list[str]:
    return [cell.strip().strip('"') for cell in _SEPARATOR.split(line)]
