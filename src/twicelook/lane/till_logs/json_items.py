"""The items of a JSON log, found by the names of its lists."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from twicelook.core.errors import Advice, InputError, some
from twicelook.core.tables import heading_key, is_comment, text_lines
from twicelook.datasets.tills.exports import JsonCells
from twicelook.lane.till_logs import limits

Levels = tuple[dict[str, str], ...]
"""A record's own values, and then those of each record around it."""

_ITEM_LISTS = re.compile(
    r"(line|sales?|order|receipt|basket|cart|scanned|transaction)?(items?|lines|products)|scans|articles|positions"
)
_RECEIPT_LISTS = re.compile(
    r"(transaction|receipt|sale|order|basket|ticket|invoice|record|row|event|result|log)s?|entries|data"
)
_OTHER_LISTS = re.compile(
    r".*(tax(es|lines)?|vat|payments?|tenders?|totals?|discounts?|coupons?|promotions?|fees|refunds|returns|modifiers)"
    r"|customers?|cashiers?|operators?|staff|meta(data)?|servicecharges|fulfillments|rewards"
)
_PRODUCT_OBJECTS = "product", "item", "article"
_NAMED_PER_SCAN = 3  # objects with a name: beside its own, those of a tax and of a payment


@dataclass
class ItemFinder:
    path: Path
    chosen: Collection[str]
    """The lists that the user named."""
    product_keys: Collection[str]
    """Keys that only an item has, such as ``sku``."""
    name_keys: Collection[str]
    """Keys that a payment or a shop may have too, such as ``name``."""
    time_keys: Collection[str]
    _met: set[str] = field(default_factory=set)
    _named: int = 0

    def records(self, text: str) -> Iterator[Levels]:
        try:
            yield from self._within(self._document(text), ())
        except (ValueError, RecursionError) as error:
            cause = str(error)[:100].replace(" at:", " at")
            raise InputError(f"{self.path} is not valid JSON: {cause}.") from error
        if absent := sorted(set(self.chosen) - self._met):
            raise InputError(f"{self.path} has no list named {some(absent)}.")

    def _document(self, text: str) -> Any:
        def lines() -> Iterator[str]:
            return (each for line in text_lines(text) if (each := line.strip()) and not is_comment([each]))

        decoder, first = json.JSONDecoder(object_hook=self._counted), list(islice(lines(), 2))
        if first and all(line.startswith("{") and line.endswith("}") for line in first):
            return limits.within_limit(self.path, map(decoder.decode, lines()))
        return decoder.decode(text)

    def _counted(self, record: dict[str, Any]) -> dict[str, Any]:
        """Which objects are items shows only in the whole, but far too many show while they are parsed."""
        self._named += any(heading_key(name) in self.name_keys for name in record)
        if self._named > _NAMED_PER_SCAN * limits.MOST_ROWS:
            raise limits.too_long(self.path)
        return record

    def _within(self, node: Any, around: Levels) -> Iterator[Levels]:
        records = limits.within_limit(self.path, _flattened(node))
        inner = [self._list_of(record) for record in records]
        are_receipts = any(name is not None for name in inner)
        for record, name in zip(records, inner, strict=True):
            if name is not None and not record[name] and self._has(record, self.time_keys):
                yield {}, _values(record), *around  # a receipt with no item is a row, and no scan
            elif name is not None:
                yield from self._within(record[name], (_values(record), *around))
            elif (
                not are_receipts
                or self._has(record, self.product_keys)
                or not self._has(record, self.name_keys)
            ):
                yield _values(record), *around

    def _list_of(self, record: dict[str, Any]) -> str | None:
        """The name under which a record holds its items or its receipts. None if it is an item itself."""
        nested = [
            name
            for name, value in record.items()
            if isinstance(value, list)
            or (isinstance(value, dict) and heading_key(name) not in _PRODUCT_OBJECTS)
        ]
        names = [name for name in nested if heading_key(name) in self.chosen]
        self._met.update(map(heading_key, names))
        if not nested or (not names and self._has(record, self.product_keys)):
            return None
        nested = [name for name in nested if not _OTHER_LISTS.fullmatch(heading_key(name))]
        names = names or [name for name in nested if _is_named(name, record[name])]
        names = names or [name for name in nested if self._holds_items(record[name])]
        filled = [name for name in names if record[name]]
        unknown = [name for name in nested if isinstance(record[name], list) and any(_dicts(record[name]))]
        if len(filled) > 1 or (not names and unknown and not self._has(record, self.name_keys)):
            raise InputError(
                f"{self.path}: the items could be in {some(sorted(filled or unknown))}.",
                Advice("Name their list with {item_list}."),
            )
        return next(iter(filled or names), None)

    def _holds_items(self, node: Any) -> bool:
        return any(
            self._has(record, self.product_keys)
            or (
                self._has(record, self.name_keys)
                and self._has(record, self.time_keys)
                and isinstance(node, list)
            )
            or any(
                heading_key(name) in self.chosen or _is_named(name, value) or self._holds_items(value)
                for name, value in record.items()
                if isinstance(value, list | dict) and not _OTHER_LISTS.fullmatch(heading_key(name))
            )
            for record in _dicts(node)
        )

    @staticmethod
    def _has(record: dict[str, Any], keys: Collection[str]) -> bool:
        return any(heading_key(name) in keys for name, value in _values(record).items() if value)


def _is_named(name: str, value: Any) -> bool:
    """``receipt`` may be a list, a wrapper around one, or only the receipt's number and time."""
    if not (_ITEM_LISTS.fullmatch(heading_key(name)) or _RECEIPT_LISTS.fullmatch(heading_key(name))):
        return False
    return isinstance(value, list) or any(
        isinstance(each, list | dict) and _is_named(inner, each) for inner, each in value.items()
    )


def _dicts(node: Any) -> Iterator[dict[str, Any]]:
    return (each for each in (node if isinstance(node, list) else [node]) if isinstance(each, dict))


def _flattened(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    elif isinstance(node, list):
        for each in node:
            yield from _flattened(each)
    else:
        raise ValueError(f"it holds {node!r:.40} where a record belongs")


def _values(record: dict[str, Any]) -> dict[str, str]:
    """``{"product": {"name": ...}}`` gives ``product name``."""
    pairs = list(record.items())
    for name, value in record.items():
        if isinstance(value, dict) and heading_key(name) in (*_PRODUCT_OBJECTS, "receipt", "transaction"):
            pairs += [(f"{name} {inner}", each) for inner, each in value.items()]
    cells = JsonCells(
        (name, "" if value is None else str(value).strip())
        for name, value in pairs
        if not isinstance(value, list | dict)
    )
    cells.whole = record
    return cells
