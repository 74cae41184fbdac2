"""CSV files as people and spreadsheets save them: the one reader, and the one writer."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from twicelook.core.errors import InputError
from twicelook.core.files import read_text
from twicelook.core.numbers import number_readings

_SEPARATORS = ",;\t|"
ROWS_SEARCHED_FOR_HEADER = 30
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")

# Most numbers cannot be misread, which spares a large table the search for their other readings.
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]{1,2}|\.[0-9]{4,})?|-?0\.[0-9]+")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# An order's number or a SKU may start with #, as in #1001. A date or a time after it is a row struck out.
_NO_DATE = r"(?!\d+[-/.]\d+[-/.]\d)"
_COMMENT = re.compile(rf"#(?!{_NO_DATE}[A-Za-z-]*\d[\w-]*(?:\s|$))|//|; ")
_ID = re.compile(rf"#{_NO_DATE}[^\s#]+")
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|#{3,}", re.IGNORECASE)
"""What a spreadsheet saves for a formula that failed, or for a column that was too narrow."""
_RULE = re.compile(r"[-=*]{2}")


@dataclass(frozen=True)
class Row:
    """One line of a table. ``row[field]`` is the trimmed cell, or "" where the file has no such column."""

    line: int
    cells: Sequence[str]
    columns: Mapping[str, int]

    def __getitem__(self, field: str) -> str:
        return self.cells[self.columns[field]] if field in self.columns else ""


@dataclass(frozen=True)
class Table:
    """The rows under a header. ``columns`` gives the position of each field that the file has."""

    path: Path
    separator: str
    header: Sequence[str]
    columns: Mapping[str, int]
    rows: Sequence[Row]
    unit: str = "line"

    def where(self, row: Row) -> str:
        return f"{self.path}, {self.unit} {row.line}"

    def number(self, row: Row, field: str) -> float:
        """A cell's value, with either decimal mark, any grouping, and a per cent sign."""
        return self.number_at(row, self.columns[field])

    def number_at(self, row: Row, column: int) -> float:
        text = row.cells[column]
        if _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        readings = number_readings(text)
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if readings and self._decimal_mark:
            return readings[self._decimal_mark]
        place = f"{self.where(row)}: {self.header[column]}"
        if not readings:
            raise InputError(f"{place} is {f'{text!r}, not a number' if text else 'empty'}.")
        raise InputError(
            f"{place} is {text!r}, which could be {min(readings.values()):g} or {max(readings.values()):g}. "
            "Save the file without thousands separators."
        )

    @cached_property
    def _decimal_mark(self) -> str | None:
        """What the table's other numbers say about one like 1,234."""
        marks: set[str] = set()
        for row in self.rows:
            for cell in row.cells:
                if ("." in cell or "," in cell) and len(readings := number_readings(cell)) == 1:
                    marks.update(readings)
        if len(marks) == 1:
            return marks.pop()
        # Spreadsheets that group with points separate their cells with semicolons.
        has_commas = any("," in cell and number_readings(cell) for row in self.rows for cell in row.cells)
        return None if has_commas or self.separator == ";" else "."


@lru_cache(maxsize=4096)
def heading_key(heading: str) -> str:
    """What is left of a heading without its letter case, spacing, punctuation and unit."""
    return "".join(filter(str.isalnum, _UNIT.sub("", unicodedata.normalize("NFKC", heading)).casefold()))


def _headings(fields: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    return {field: [heading_key(name) for name in (field, *others)] for field, others in fields.items()}


def _require(
    path: Path, columns: Mapping[str, int], fields: Mapping[str, Sequence[str]], required: Sequence[str]
) -> None:
    for field in required:
        if field not in columns:
            names = ", ".join(repr(name) for name in (field, *fields[field])[:5])
            raise InputError(f"{path} has no {field} column. Its header needs one of: {names}.")


@dataclass(frozen=True)
class Header:
    path: Path
    separator: str
    line: int
    cells: Sequence[str]

    def require_once(self, heading: str, key: Callable[[str], str] = heading_key) -> None:
        if [key(cell) for cell in self.cells].count(key(heading)) > 1:
            raise InputError(f"{self.path}, line {self.line}: two columns are headed {heading!r}.")

    def rows(
        self, text: str, skip: Callable[[Sequence[str]], bool] | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and cells, read as they are asked for. A short row stays short."""
        width = len(self.cells)
        for line, cells in _lines(self.path, text, self.separator, (self.line, width)):
            if line <= self.line or cells == self.cells or (skip and skip(cells)):
                continue
            if any(cells[width:]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells under {width} headings. "
                    f"Put quotes around a value that contains {self.separator!r}."
                )
            yield line, cells


def find_header(path: Path, text: str, fit: Callable[[Sequence[str]], tuple[int, ...]]) -> Header:
    """The line, among the first, and the separator that ``fit`` rates highest."""
    candidates = [
        Header(path, separator, line, cells)
        for separator in _SEPARATORS
        for line, cells in islice(_lines(path, text, separator), ROWS_SEARCHED_FOR_HEADER)
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")
    return max(candidates, key=lambda header: fit(header.cells))


def is_comment(cells: Sequence[str], id_first: bool = False) -> bool:
    """Whether a row is a remark, such as ``# shift change`` or ``--- drinks ---``.

    With ``id_first``, the first column holds ids, which may be words: Square's ``#mint--regular``.
    A row that begins with a spreadsheet's error is no remark either.
    """
    if (SPREADSHEET_ERROR.fullmatch(cells[0]) or (id_first and _ID.fullmatch(cells[0]))) and any(cells[1:]):
        return False
    return bool(_COMMENT.match(cells[0]) or (_RULE.match(cells[0]) and not any(cells[1:])))


def text_lines(text: str) -> Iterator[str]:
    """With their endings, and without a copy of the whole text."""
    return (found[0] for found in _LINE.finditer(text))


def read_table(path: Path, fields: Mapping[str, Sequence[str]], required: Sequence[str]) -> Table:
    """Read the rows under the first line that has a heading for every ``required`` field.

    ``fields`` gives each field the other headings it may go by, best first; its own name comes before them.
    """
    text, wanted = read_text(path), _headings(fields)

    def fit(cells: Sequence[str]) -> tuple[int, int]:
        found = _columns(cells, wanted)
        return sum(field in found for field in required), len(found)

    header = find_header(path, text, fit)
    columns, width = _columns(header.cells, wanted), len(header.cells)
    _require(path, columns, fields, required)
    for position in columns.values():
        header.require_once(header.cells[position])
    rows = [Row(line, cells + [""] * (width - len(cells)), columns) for line, cells in header.rows(text)]
    return Table(path, header.separator, header.cells, columns, rows)


def _lines(
    path: Path, text: str, separator: str, header: tuple[int, int] | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Non-empty rows with the line each starts on.

    ``header`` is its line and its number of cells. Until that is known, a wrong separator just ends the rows.
    """
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for each in text_lines(text):
            taken.append(each)
            yield each

    line = 1
    try:
        for raw in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if (
                header
                and line >= header[0]
                and len(taken) > 1
                and _swallows_rows(taken, separator, header[1])
            ):
                raise csv.Error("a quote is opened and never closed, which would swallow the rows below")
            if any(cells := [cell.rstrip("\0").strip() for cell in raw]):
                yield line, cells
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        if header:
            raise InputError(f"{path}, line {line}: {error}.") from error


def _swallows_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether a row of several lines comes from a stray quote, and not from a cell with line breaks."""
    first, *others = [line for line in lines if line.strip()]
    if not others:
        return False
    unpadded = [re.sub(rf'" +(?=[{separator}\r\n]|$)', '"', line) for line in lines]
    try:
        list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A later inch mark closes a stray quote in due form. Then the lines are whole rows, each by itself.
    spaced_like_prose = separator in ",;" and first.partition('"')[0].count(f"{separator} ") < width - 1
    between = re.compile(f"[{separator}](?! )" if spaced_like_prose else f"[{separator}]")
    return first.count(separator) >= width - 1 and any(
        len(between.findall(line)) == width - 1 for line in others
    )


def _columns(cells: Sequence[str], wanted: Mapping[str, Sequence[str]]) -> dict[str, int]:
    keys = [heading_key(cell) for cell in cells]
    found: dict[str, int] = {}
    for field, names in wanted.items():
        free = [keys.index(name) for name in names if name in keys and keys.index(name) not in found.values()]
        if free:
            found[field] = free[0]
    return found


def table_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A CSV file that Excel opens as UTF-8 and in which no text can run as a formula. None is left empty."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_inert(cell) for cell in row] for row in (header, *rows))
    return buffer.getvalue().encode("utf-8-sig", errors="replace")


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and (
        cell.lstrip().startswith(tuple("=+-@")) or cell[:1] in ("\t", "\r")
    )
    return f"'{cell}" if is_formula else cell
