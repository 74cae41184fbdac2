"""A seller's list of which file shows which SKU, and in what role."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from twicelook.api.photos.naming.entries import Entry, in_place_of
from twicelook.api.photos.naming.file_index import FileIndex, as_it_looks
from twicelook.api.photos.naming.identifiers import as_identifier, with_leading_zeros
from twicelook.api.photos.naming.name_checks import name_clashes
from twicelook.core.errors import InputError
from twicelook.core.gtin import ROUNDING_ADVICE, is_rounded
from twicelook.core.tables import Row, Table, read_table, table_bytes
from twicelook.photos.markets import Market
from twicelook.photos.records import PhotoResult

NOT_FOUND = "missing_file", "The manifest lists it, but it is not among the photos."
AUTO = "auto"
"""The role that is left to Twicelook."""
FILE_HEADINGS = "file name", "image", "image file", "image name", "photo", "picture", "path"
_IDENTIFIER_FIELDS = "asin", "gtin", "ean", "upc", "isbn", "jan", "product id", "barcode"
_ISBN_FIELDS = "asin", "isbn", "product id"
_FIELDS: dict[str, Sequence[str]] = {
    "file": FILE_HEADINGS,
    "sku": ("seller sku", "item sku", "product id", "asin", "id", "product", "gtin", "ean", "upc", "isbn"),
    "role": ("image role",),
    "image type": ("type", "variant"),
    "is main": ("main", "main image", "is primary", "primary"),
    "position": ("image position", "image order", "sort order"),
    **dict.fromkeys(_IDENTIFIER_FIELDS, ()),
}
_ROLE = re.compile(
    r"(?P<main>main|primary)|(?:secondary|additional|pt)[ _-]?(?P<number>\d{1,2})?", re.IGNORECASE
)
_YES, _NO = {"yes", "y", "x", "true", "1"}, {"", "no", "n", "false", "0"}
_KEPT_AS_TEXT = re.compile(r"""'([0-9]+)|="(.*)\"""")  # how exports keep a spreadsheet from reading a number


def apply_manifest(
    path: Path, entries: Sequence[Entry], market: Market, earlier: Sequence[Entry] = ()
) -> list[Entry]:
    """The entries with their SKU, role and market name. A listed file that is not there becomes one too.

    A row whose file is not among ``entries`` may mean one of ``earlier``, if that has the row's SKU.
    """
    table = read_table(path, _FIELDS, ("file", "sku"))
    if not table.rows:
        raise InputError(f"{path} has a header and lists no file.")
    index, earlier_by_sku = FileIndex(entries), defaultdict(list)
    for entry in earlier:
        earlier_by_sku[entry.sku].append(entry)
    rows_by_sku: defaultdict[str, dict[Path, tuple[Row, Entry]]] = defaultdict(dict)
    for row in table.rows:
        entry, sku = index.find(row["file"], table.where(row)), _whole_cell(table, row, "sku")
        if not sku:
            raise InputError(f"{table.where(row)}: the SKU is empty.")
        if entry.missing:
            entry = FileIndex(earlier_by_sku[sku]).find(row["file"], table.where(row))
        rows_by_sku[sku].setdefault(entry.path, (row, entry))

    listed, roles, offers = {}, _roles(table), dict[str, set[tuple[Path, int]]]()
    left_open = {line for line, role in roles.items() if role.casefold() == AUTO}
    roles |= dict.fromkeys(left_open, "")
    for sku, found in rows_by_sku.items():
        rows = [row for row, _ in found.values()]
        identifier = _identifier(table, rows, strict=market.named_by == "identifier")
        numbers = _numbers(table, _in_order(rows), roles)
        photos = {(entry.path, numbers[row.line]) for row, entry in found.values()}
        # A second offer of one product, with the same photos, leaves the product's files to the first.
        if identifier and (first := offers.setdefault(identifier, photos)) is not photos and photos <= first:
            identifier = None
        for row, entry in found.values():
            entry = replace(entry, sku=sku, identifier=identifier, role_chosen=row.line in left_open)
            listed[row.line] = in_place_of(entry, market, numbers[row.line])
    for line, clash in name_clashes([(line, listed[line]) for line in sorted(listed)], market):
        raise InputError(f"{path}, line {line}: {clash}")
    paths = {entry.path for entry in listed.values()}
    return [listed[line] for line in sorted(listed)] + [each for each in entries if each.path not in paths]


def manifest_of(photos: Iterable[PhotoResult]) -> bytes:
    """A manifest that gives these photos the same items again."""

    def role_of(photo: PhotoResult) -> str:
        return AUTO if photo.role_chosen else f"PT{photo.position:02}" if photo.position else "main"

    rows = {(each.file, each.sku): role_of(each) for each in photos if each.sku}
    return table_bytes(("file", "sku", "role"), ((*key, role) for key, role in rows.items()))


def _whole_cell(table: Table, row: Row, field: str) -> str:
    cell = as_it_looks(row[field])
    if is_rounded(cell) and (field in _IDENTIFIER_FIELDS or not cell.isdecimal()):
        raise InputError(
            f"{table.where(row)}: {table.header[table.columns[field]]} is {cell}. A spreadsheet has "
            f"rounded this column. {ROUNDING_ADVICE}"
        )
    return found[1] or found[2] if (found := _KEPT_AS_TEXT.fullmatch(cell)) else cell


def _roles(table: Table) -> dict[int, str]:
    """By line, from the first column that tells them. A row that is left to the default has none."""

    def column(field: str) -> dict[int, str]:
        return {
            row.line: unicodedata.normalize("NFKC", as_it_looks(row[field])).casefold() for row in table.rows
        }

    if "role" in table.columns:
        return {row.line: unicodedata.normalize("NFKC", as_it_looks(row["role"])) for row in table.rows}
    if set((ticks := column("is main")).values()) <= _YES | _NO and _YES & set(ticks.values()):
        return {line: "main" * (tick in _YES) for line, tick in ticks.items()}
    # A column such as `type` is often the product's type, so only those of its cells count that are roles.
    return {line: cell if _ROLE.fullmatch(cell) else "" for line, cell in column("image type").items()}


def _in_order(rows: Sequence[Row]) -> list[Row]:
    """One SKU's rows by their stated positions, if each has one."""
    stated = all(re.fullmatch(r"[0-9]{1,9}", row["position"]) for row in rows)
    return sorted(rows, key=lambda row: int(row["position"])) if stated else list(rows)


def _numbers(table: Table, rows: Sequence[Row], roles: dict[int, str]) -> dict[int, int]:
    """For one SKU's rows, by line: 0 for the main image, and each secondary one's number."""
    lines: dict[int, int] = {}
    for row in (row for row in rows if roles[row.line]):
        if not (role := _ROLE.fullmatch(roles[row.line])):
            raise InputError(
                f"{table.where(row)}: the role is {roles[row.line]!r}, not main, secondary or auto."
            )
        number = 0 if role["main"] else int(role["number"] or 0) or None
        if number is not None and lines.setdefault(number, row.line) != row.line:
            what = f"an image {roles[row.line]}" if number else "a main image"
            raise InputError(f"{table.where(row)}: {row['sku']} has {what} already, on line {lines[number]}.")
    # With no role given, a SKU's first photo is its main one.
    if unmarked := [row for row in rows if not roles[row.line]]:
        lines.setdefault(0, unmarked[0].line)
    numbers = {line: number for number, line in lines.items()}
    free = (number for number in count(1) if number not in lines)
    return {row.line: numbers[row.line] if row.line in numbers else next(free) for row in rows}


def _identifier(table: Table, rows: Sequence[Row], strict: bool) -> str | None:
    """The best kind that any of one SKU's rows gives. Unless ``strict``, a faulty column gives none."""
    try:
        return _best_identifier(table, rows)
    except InputError:
        if strict:
            raise
        return None


def _best_identifier(table: Table, rows: Sequence[Row]) -> str | None:
    for field in _IDENTIFIER_FIELDS:
        # A program that took the column for numbers has dropped the first zeros, and may have added ".0".
        texts = (re.sub(r"[.,]0+$", "", _whole_cell(table, row, field)) for row in rows)
        whole = (with_leading_zeros(text, field in _ISBN_FIELDS) for text in texts)
        cells = dict(zip(map(as_identifier, whole), rows, strict=True))
        given = [(cell, row) for cell, row in cells.items() if cell]
        if len(given) > 1:
            (first, _), (second, row) = given[:2]
            raise InputError(f"{table.where(row)}: {row['sku']} has two identifiers, {first} and {second}.")
        if given:
            return given[0][0]
    return None
