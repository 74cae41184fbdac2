"""A log's text as records, from CSV, JSON or JSON Lines, up to the limit."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from twicelook.core.errors import Advice, InputError
from twicelook.core.files import read_text
from twicelook.core.keys import code_key
from twicelook.core.tables import find_header, heading_key, is_comment, text_lines
from twicelook.datasets.tills import sales_export
from twicelook.datasets.tills.exports import Record
from twicelook.lane.till_logs import limits
from twicelook.lane.till_logs.json_items import ItemFinder

_NOT_ONLY_OF_ITEMS = {"name", "description", "label", "code"}
_FALLBACKS = "name", "description"  # any number of columns may offer one


@dataclass(frozen=True)
class Source:
    path: Path
    records: Sequence[Record]
    separator: str = ","
    unit: str = "record"

    @property
    def headings(self) -> set[str]:
        return set(chain.from_iterable(level for record in self.records for level in record.levels))


def log_text(path: Path) -> str:
    if path.is_file() and path.stat().st_size > limits.MOST_BYTES:
        raise InputError(
            f"{path} is past the limit of {limits.MOST_BYTES // 10**6} MB. Export a shorter period."
        )
    return read_text(path)


def is_json(text: str) -> bool:
    return bool(re.match(r"\s*(\[\s*)?\{", text))


def starts_with_id(headings: Sequence[str], keys: Mapping[str, Sequence[str]]) -> bool:
    """Whether a row's first cell may be a receipt's name, which a shop can begin with #."""
    return heading_key(headings[0]) in keys.get("transaction", ()) or bool(sales_export(headings))


def is_remark(cells: Sequence[str], id_first: bool, known: Collection[str]) -> bool:
    """A scan must not be lost because it begins with #, as a known SKU may."""
    return is_comment(cells, id_first) and code_key(cells[0]) not in known


def read_source(
    path: Path,
    text: str,
    keys: Mapping[str, Sequence[str]],
    item_lists: Collection[str],
    known: Collection[str],
) -> Source:
    """``keys`` are the headings that each field may have, and ``known`` the keys of the SKUs."""
    first = next((line for line in text_lines(text) if line.strip() and not is_comment([line.strip()])), "")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or is_json(text) or is_json(first):
        names = {*keys["sku"], *keys["barcode"]}
        finder = ItemFinder(path, item_lists, names - _NOT_ONLY_OF_ITEMS, names, set(keys.get("time", [])))
        found = (Record(number, levels) for number, levels in enumerate(finder.records(text), 1))
        return Source(path, limits.within_limit(path, found))

    wanted = set(chain.from_iterable(keys.values()))

    def fit(cells: Sequence[str]) -> tuple[int, int]:
        return bool(sales_export(cells)), len(wanted.intersection(map(heading_key, cells)))

    header = find_header(path, text, fit)
    headings = {heading_key(heading): heading for heading in header.cells}
    if not any(fit(header.cells)):
        raise InputError(
            f"{path} has no heading that is known, such as 'sku'.", Advice("Name a log's with {columns}.")
        )
    for field, best_first in keys.items():
        if field not in _FALLBACKS and (key := next(filter(headings.get, best_first), None)):
            header.require_once(headings[key])
    id_first = starts_with_id(header.cells, keys)
    rows = header.rows(text, lambda cells: is_remark(cells, id_first, known))
    padding = [""] * len(header.cells)
    records = [
        Record(line, (dict(zip(header.cells, cells + padding, strict=False)),))
        for line, cells in limits.within_limit(path, rows)
    ]
    return Source(path, records, header.separator, "line")
