"""A seller's list of which file shows which SKU, and in what role."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar

from twicelook.api.photos.naming.entries import Entry, in_place_of, listed_name
from twicelook.api.photos.naming.grouping import Items
from twicelook.api.photos.naming.identifiers import IDENTIFIER, as_identifier, with_leading_zeros
from twicelook.core.errors import InputError
from twicelook.core.files import folded
from twicelook.core.gtin import ROUNDING_ADVICE, is_rounded
from twicelook.core.tables import Row, Table, read_table, table_bytes
from twicelook.photos.markets import Market
from twicelook.photos.records import PhotoResult

Key = TypeVar("Key")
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
_INERT = re.compile(r"^'(?=[=+@-])")  # how our own sheets keep one from running a formula
_INVISIBLE = re.compile("[\0\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")  # these come with pasted text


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


def apply_items(items: Items, entries: Sequence[Entry], market: Market) -> list[Entry]:
    """Give a SKU and an open role to each entry that has none. It joins any of its item that have one."""
    listed = [entry for entry in entries if entry.sku]
    known: dict[PurePath, Entry] = {entry.path.absolute(): entry for entry in reversed(listed)}
    loose: dict[PurePath, Entry] = {entry.path.absolute(): entry for entry in entries if not entry.sku}
    by_sku = {folded(entry.sku or ""): entry for entry in listed}
    taken = {(entry.sku, entry.number) for entry in listed}
    for sku, files in items.items():
        kin = next((known[file] for file in files if file in known), by_sku.get(folded(sku)))
        name, identifier = (kin.sku, kin.identifier) if kin else (sku, as_identifier(sku))
        for file in filter(loose.__contains__, files):
            taken.add((name, number := next(n for n in count() if (name, n) not in taken)))
            entry = replace(loose[file], sku=name, identifier=identifier, role_chosen=True)
            listed.append(in_place_of(entry, market, number))
    return listed


def manifest_of(photos: Iterable[PhotoResult]) -> bytes:
    """A manifest that gives these photos the same items again."""
    rows = {
        (each.file, each.sku): AUTO
        if each.role_chosen
        else f"PT{each.position:02}"
        if each.position
        else "main"
        for each in photos
        if each.sku
    }
    return table_bytes(("file", "sku", "role"), ((*key, role) for key, role in rows.items()))


def name_clashes(entries: Iterable[tuple[Key, Entry]], market: Market) -> Iterator[tuple[Key, str]]:
    """Each entry whose file could not be told from an earlier SKU's, with the cause.

    A numbered file would not help: a market matches it to no product, or to the wrong one.
    """
    owners: dict[str, str] = {}
    for key, entry in entries:
        if not entry.sku:
            continue
        for number in {0, entry.number}:
            name = listed_name(market, entry.sku, number, entry.identifier)
            if (other := owners.setdefault(folded(name), entry.sku)) != entry.sku:
                cause = " differ only in letter case, and" * (folded(other) == folded(entry.sku))
                advice = "Spell them alike if they are one product, or else rename one."
                if name != listed_name(market, entry.sku, number, None):
                    cause = f" share the identifier {entry.identifier}, and"
                    advice = "Correct it, or give it only to the SKU whose photos the product should show."
                yield (
                    key,
                    f"the SKUs {other} and {entry.sku}{cause} would both have a file called {name}. {advice}",
                )


def bulk_upload_warnings(stems: Iterable[PurePosixPath], market: Market) -> list[str]:
    """A warning, if the market will not match some of these files to their products."""
    if market.named_by != "identifier":
        return []
    variants = market.main_name, market.secondary_name
    patterns = (re.escape(each.format(sku="SKU", n="NN", nn="NN")).replace("NN", r"\d+") for each in variants)
    taken = re.compile("|".join(each.replace("SKU", f"(?:{IDENTIFIER.pattern})") for each in patterns))
    refused = [each.name for each in stems if not taken.fullmatch(each.name)]
    if not refused:
        return []
    return [
        f"{market.title or market.name}'s bulk upload will not take {len(refused):,} of these files, such as "
        f"{refused[0]}: it needs names like {market.main_name.format(sku='B000123456')}. "
        "Give each product an asin, ean or upc in a manifest, or upload them one product at a time."
    ]


def _plain(text: str) -> str:
    """As it looks: a no-break space is a space, and what cannot be seen is not there."""
    return re.sub(r"\s", " ", _INERT.sub("", _INVISIBLE.sub("", unicodedata.normalize("NFC", text)))).strip()


def _whole_cell(table: Table, row: Row, field: str) -> str:
    cell = _plain(row[field])
    if is_rounded(cell) and (field in _IDENTIFIER_FIELDS or not cell.isdecimal()):
        raise InputError(
            f"{table.where(row)}: {table.header[table.columns[field]]} is {cell}. A spreadsheet has "
            f"rounded this column. {ROUNDING_ADVICE}"
        )
    return found[1] or found[2] if (found := _KEPT_AS_TEXT.fullmatch(cell)) else cell


def _roles(table: Table) -> dict[int, str]:
    """By line, from the first column that tells them. A row that is left to the default has none."""

    def column(field: str) -> dict[int, str]:
        return {row.line: unicodedata.normalize("NFKC", _plain(row[field])).casefold() for row in table.rows}

    if "role" in table.columns:
        return {row.line: unicodedata.normalize("NFKC", _plain(row["role"])) for row in table.rows}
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


def _key(name: str) -> str:
    return folded(_plain(name))


class FileIndex:
    """Finds the entry that a cell means: by any tail of its path, in any letter case, suffix or not."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_tail = defaultdict(list)
        for entry in entries:
            path = entry.path.absolute()
            for parts in {tuple(map(_key, variant.parts)) for variant in (path, path.with_suffix(""))}:
                for start in range(len(parts)):
                    self._by_tail[parts[start:]].append(entry)

    def find(self, cell: str, where: str) -> Entry:
        """A path from another computer is matched by its longest tail; a relative one must fit whole."""
        file = PurePosixPath(cell.replace("\\", "/"))
        if file.name in ("", ".."):
            raise InputError(f"{where}: no file is named.")
        parts = tuple(_key(part) for part in file.parts if part != "..")
        foreign = file.is_absolute() or file.parts[0].endswith(":")
        tails = (parts[start:] for start in range(len(parts) if foreign else 1))
        found = next((self._by_tail[tail] for tail in tails if tail in self._by_tail), [])
        found = [entry for entry in found if entry.stem.with_name(entry.path.name) == file] or found
        if len(found) > 1:
            raise InputError(
                f"{where}: {cell} could be {found[0].path} or {found[1].path}. Write it in full."
            )
        label = file.name if foreign else str(file)
        return found[0] if found else Entry(Path(file), PurePosixPath(file.name), missing=True, label=label)
