"""What describes a till's export, and what its rows are turned into."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from twicelook.core.tables import heading_key

Read = TypeVar("Read")
KEYED_IN = "The till names no product for it."
GIFT_CARD = "It is a gift card, which may not come to the counter."
_QUANTITY = re.compile(r"(?:^|, )(-?[\d.]+) ?[x\u00d7] ")


class JsonCells(dict[str, str]):
    """An object's plain values, with the whole of it at hand."""

    __slots__ = ("whole",)
    whole: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Record:
    """A row of CSV, or an item in JSON. ``record[heading]`` ignores letter case and punctuation."""

    line: int
    levels: Sequence[Mapping[str, str]]
    """Its own cells by their headings, and in JSON those of each record around it."""

    def __getitem__(self, heading: str) -> str:
        key, cells = heading_key(heading), self.levels[0]
        if heading in cells:
            return cells[heading]
        return next((cell for each, cell in cells.items() if heading_key(each) == key), "")

    def nested(self, name: str) -> list[Mapping[str, Any]]:
        """The objects that an item or a receipt in JSON holds under a name."""
        held = cells.whole.get(name) if isinstance(cells := self.levels[0], JsonCells) else None
        return [each for each in (held if isinstance(held, list) else [held]) if isinstance(each, dict)]

    @property
    def receipt(self) -> "Record":
        """The record around it. A row of CSV holds its receipt's cells itself."""
        return Record(self.line, self.levels[1:] or self.levels)

    def starting(self, word: str) -> dict[str, str]:
        """The cells whose headings start with a word, by the rest of each: a store's name."""
        return {
            heading[len(word) :].strip(" _[]"): cell
            for heading, cell in self.levels[0].items()
            if heading.casefold().startswith(word.casefold())
        }


@dataclass(frozen=True, slots=True)
class Sold:
    """A line of a receipt. Its time is the receipt's, and so later than the scan."""

    record: Record
    time: str
    transaction: str
    names: Sequence[str]
    """What a catalog may call it beside its SKU and its barcode, the most exact first."""
    quantity: str
    sku: str = ""
    barcode: str = ""
    date: str = ""
    unit: str = ""
    measured: bool = False
    """Whether its quantity is a weight or the like, in a till that gives no ``unit`` for that."""
    till: str = ""
    cancelled: bool = False
    handed_over: bool = True
    """False for a refund, a service, a tip or an order by post."""
    doubt: str = ""
    """Why it may have no item on the counter, or another one than it names."""


Period = tuple[datetime, datetime]


def holds_at(periods: Sequence[Period], time: datetime) -> set[bool]:
    """Whether an offer holds then, by each way to read its dates."""
    return {starts <= time <= ends for starts, ends in periods}


@dataclass(frozen=True, slots=True)
class ListedOffer:
    regular: Mapping[str, str]
    reduced: Mapping[str, str]
    """Both are as ``Listed.prices``."""
    periods: Sequence[Period]
    """Each way to read its dates."""


@dataclass(frozen=True, slots=True)
class Listed:
    """A product in a price list."""

    record: Record
    names: Sequence[str]
    """What a catalog may call it, the most exact first."""
    prices: Mapping[str, str]
    """By their headings. Where there are several, as for several stores, they must agree."""
    doubt: str = ""
    """Why its price cannot be told, if that is so."""
    offer: ListedOffer | None = None
    """One that has yet to start or to end. ``prices`` are today's."""


@dataclass(frozen=True)
class Export(Generic[Read]):
    marks: Sequence[str]
    """Headings that no other file has all of. ``a|b`` is either."""
    read: Callable[[Sequence[Record]], Iterator[Read]]
    refusal: str = ""
    """For a report that cannot tell what was sold: what it is, and which one to export."""

    def fits(self, keys: Set[str]) -> bool:
        return all(any(heading_key(each) in keys for each in mark.split("|")) for mark in self.marks)


@dataclass(frozen=True)
class Till:
    sales: Sequence[Export[Sold]] = field(default=())
    prices: Sequence[Export[Listed]] = field(default=())


def spellings(name: str, *options: str) -> list[str]:
    """The usual ways to join a product's name and its variant."""
    if not (chosen := [option for option in options if option]) or not name:
        return [name] * 3
    variant = " / ".join(chosen)
    return [f"{name} {' '.join(chosen)}", f"{name} - {variant}", f"{name} ({variant})"]


def counted_names(cell: str) -> list[tuple[str, str]]:
    """The quantities and names in a cell such as ``1 x Mint, 2 x Cola``. An empty cell sells no name."""
    unnumbered, *parts = _QUANTITY.split(cell)
    products = [("", name) for name in unnumbered.split(", ") if name]
    return products + list(zip(parts[::2], parts[1::2], strict=True)) or [("", "")]


def by_store(default: str, stores: Mapping[str, str], available: Mapping[str, str]) -> dict[str, str]:
    """The price in each store that sells it. One that is asked for at the till is written ``variable``."""
    prices = {
        f"the price in {store}": price or default
        for store, price in stores.items()
        if available.get(store, "").casefold() != "n"
    }
    return {
        at: price for at, price in (prices or {"Price": default}).items() if price.casefold() != "variable"
    }
