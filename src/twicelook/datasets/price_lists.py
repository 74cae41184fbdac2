"""A shop's price list: which row is which product, and what its amount means."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from twicelook.core.errors import InputError
from twicelook.core.files import read_text
from twicelook.core.gtin import is_rounded
from twicelook.core.keys import code_key, sku_key
from twicelook.core.money import Amount, Currency, Unit, currency_named, parse_amount, unit_named
from twicelook.core.tables import Header, find_header, heading_key, is_comment, text_lines
from twicelook.datasets.barcode_lists import BarcodeList, barcodes_in, is_barcode_heading, rounded
from twicelook.datasets.tills import price_export
from twicelook.datasets.tills.exports import Listed, Period, Record, holds_at

HIGHEST_PRICE = 10**11
_PRICE = re.compile(
    r"[\W_]*(?P<kind>unit|retail|regular|selling|sales?|offer|special|promo)?"
    r"[ _.-]{0,3}price(?P<each>[\W_]*each)?"
    r"(?![a-z])(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_OFFERS = "sale", "offer", "special", "promo"
_OFFER_DATE = re.compile(rf"({'|'.join(_OFFERS)}).*(start|end|from|until|expir|date)", re.IGNORECASE)
_WITH_TAX = re.compile(r"inc\w*\W*(vat|tax|gst)", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<![\d.,])(?:x ?1[.,]?)?000s?(?!\d)|\bthousands?\b", re.IGNORECASE)
_IN_OTHER_UNITS = re.compile(r"\bin (cents|pence|thousands)\b", re.IGNORECASE)
_FILLERS = re.compile(r"[()\[\]',:*]|\b(?:in|per unit|per item)\b", re.IGNORECASE)
_NO_UNIT = re.compile(r"[A-Z]|[Aa]ll|[Cc]up|[Kk]gs")  # a shop's price level, and words that are codes too
_SMALL_COINS = re.compile(r"\b(?:minor|paise|sen|fils|[oöø]re|centavos|centimes|satang)\b", re.IGNORECASE)
_GROUPING = re.compile(r"categor|department|brand|vendor|supplier|group|type|tags", re.IGNORECASE)
_PRODUCT = [
    heading_key(heading)
    for heading in (
        *("sku", "product name", "product", "item name", "item", "article", "name", "title", "description"),
        *("label", "class name", "class", "barcode", "ean", "upc", "code", "id"),
    )
]


class Offer(BaseModel, frozen=True):
    """A price that holds only for a time."""

    regular: Decimal | None
    reduced: Decimal
    periods: list[Period]
    """Each way to read its dates."""

    def price_at(self, time: datetime) -> Decimal | None:
        """None where that depends on how its dates are read."""
        holds = holds_at(self.periods, time)
        return None if len(holds) > 1 else self.reduced if holds.pop() else self.regular


@dataclass(frozen=True)
class PriceList:
    by_sku: Mapping[str, Decimal] = field(default_factory=dict)
    currency: Currency = field(default_factory=Currency)
    barcodes: BarcodeList = field(default_factory=BarcodeList, compare=False)
    offers: Mapping[str, Offer] = field(default_factory=dict)
    """By SKU. They overrule ``by_sku``, which has the prices of the day on which the list was read."""

    def __len__(self) -> int:
        return len(self.by_sku)


def read_price_list(path: Path, skus: Sequence[str], barcodes: Mapping[str, str] | None = None) -> PriceList:
    """The prices of ``skus``, spelt as there, or with no ``skus`` those of every row.

    The SKUs may be a small part of the shop, whose other rows are then no concern of ours.
    A row may name one by any of its ``barcodes``.
    """
    text, spelt = read_text(path), {sku_key(sku): sku for sku in skus}
    header = find_header(path, text, _fit)
    export = price_export(header.cells)
    if not export and not any(map(_price_heading, header.cells)):
        raise InputError(f"{path} has no price column. Head it 'price'.")
    for heading in header.cells:
        if _price_heading(heading) or heading_key(heading) in _PRODUCT:
            header.require_once(heading, str.casefold)
    _refuse_unit_in_title(header, text)
    records = [
        _record(header, line, cells)
        for line, cells in header.rows(
            text, lambda cells: is_comment(cells, id_first=bool(export)) and sku_key(cells[0]) not in spelt
        )
    ]
    held = {code_key(code): sku for code, sku in (barcodes or {}).items()}
    listed = list(export.read(records) if export else _plain_rows(header, records, spelt, held))
    # A till writes a decimal point and never groups digits. A spreadsheet that did would show it.
    amounts = _Amounts(path, listed, "." if export and header.separator == "," else None)
    found, offers = dict[str, Decimal](), dict[str, Offer]()
    for sku, row in rows_of([row for row in listed if any(row.prices.values())], spelt, held):
        price = amounts.price(row)
        if found.setdefault(sku, price) != price:
            raise InputError(f"{path}, line {row.record.line}: {sku!r} already has another price.")
        if row.offer:
            regular, reduced = (replace(row, prices=each) for each in (row.offer.regular, row.offer.reduced))
            offers[sku] = Offer(
                regular=amounts.price(regular) if any(regular.prices.values()) else None,
                reduced=amounts.price(reduced),
                periods=list(row.offer.periods),
            )
    headings = list(filter(is_barcode_heading, header.cells))
    for record in () if found else records:
        if code := next(filter(is_rounded, (record[heading] for heading in headings)), None):
            raise InputError(rounded(f"{path}, line {record.line}", code))
    codes = barcodes_in(path, rows_of(listed, spelt, held), headings)
    return PriceList(found, amounts.currency, codes, offers)


def _refuse_unit_in_title(header: Header, text: str) -> None:
    """Under ``Prices in cents``, 120 is not 120."""
    unit = _IN_OTHER_UNITS.search("".join(islice(text_lines(text), header.line - 1)))
    if unit and all(found[1].worth == 1 for found in map(_price_heading, header.cells) if found):
        raise InputError(
            f"{header.path}: its title says {unit[0]!r}. Say so in the heading, as in 'Price ({unit[1]})'."
        )


def _fit(cells: Sequence[str]) -> tuple[int, int, int]:
    """A title such as ``Price in euros`` has a price's heading too, and nothing beside it."""
    priced = bool(price_export(cells)) or any(map(_price_heading, cells))
    products = sum(heading_key(cell) in _PRODUCT for cell in cells)
    return priced and sum(map(bool, cells)) > 1, products, priced


@lru_cache(maxsize=256)
def _price_heading(heading: str) -> tuple[str, Unit] | None:
    """The kind of price and its unit, for ``Price``, ``Sale price (EUR)`` or ``price_cents``."""
    if not (parts := _PRICE.fullmatch(heading)):
        return None
    rest, thousands = _THOUSANDS.subn(" ", _WITH_TAX.sub(" ", parts["rest"].replace("_", " ")))
    words = [word for word in _FILLERS.sub(" ", rest).split() if word.strip(".-/")]
    units = [unit for word in words if not _NO_UNIT.fullmatch(word) and (unit := unit_named(word))]
    # `Price level` is no price, unlike `Price (net)`.
    if (len(units) < len(words) and heading_key(parts["rest"])) or _SMALL_COINS.search(rest):
        return None
    unit = Unit(
        min((each.currency for each in units), key=lambda each: len(each.codes), default=Currency()),
        min((each.worth for each in units), default=Decimal(1)) * 1000**thousands,
    )
    return (parts["kind"] or parts["each"] or "").casefold(), unit


def _record(header: Header, line: int, cells: Sequence[str]) -> Record:
    for at, heading in enumerate(header.cells[: len(cells) - 1] if header.separator == "," else []):
        spare = len(cells) > len(header.cells) or not "".join(header.cells[at + 1 : at + 2])
        if (
            spare
            and _price_heading(heading)
            and re.search(r"^[^.]*\d,\d{1,3}$", ",".join(cells[at : at + 2]))
        ):
            raise InputError(
                f"{header.path}, line {line}: a comma splits the price {','.join(cells[at : at + 2])} "
                "into two cells. Put quotes around it."
            )
    headings = (heading or f"column {at}" for at, heading in enumerate(header.cells, 1))
    return Record(line, [dict(zip(headings, [*cells, *[""] * len(header.cells)], strict=False))])


def _plain_rows(
    header: Header, records: Sequence[Record], spelt: Mapping[str, str], held: Mapping[str, str]
) -> Iterator[Listed]:
    """A shop's list often has a code and a name. The column that names most of the SKUs is the product."""
    if not records:
        return
    kinds = {heading: found[0] for heading in header.cells if (found := _price_heading(heading))}
    if "" in kinds.values():  # beside `price`, a unit price is that of a kilo
        kinds = {heading: kind for heading, kind in kinds.items() if kind in ("", "selling", *_OFFERS)}
    offers = [heading for heading, kind in kinds.items() if kind in _OFFERS and len(kinds) > 1]
    columns = [heading for heading in records[0].levels[0] if heading not in kinds]
    headed = [heading for key in _PRODUCT for heading in columns if heading_key(heading) == key]
    if any(
        heading_key(heading) not in ("id", "code") for heading in headed
    ):  # the category Tea is no product
        columns = [heading for heading in columns if not _GROUPING.search(heading)]
    codes = {*map(code_key, spelt), *held}
    named = {
        heading: len(codes & {code_key(row[heading]) for row in records})
        for heading in [*headed, *(columns if spelt else ())]
    }
    if not named:
        raise InputError(f"{header.path} has no column for the product. Head it 'sku'.")
    best = max(named, key=lambda heading: named[heading])
    order = headed if best in headed else [best, *headed]
    for row in records:
        prices = {at: row[at] for at in kinds if at not in offers or re.search("[1-9]", row[at])}
        if "regular" in kinds.values() and prices.keys() & set(offers):
            prices = {at: prices[at] for at in offers if at in prices}
        # A number in another column may equal a SKU by chance.
        names = ["" if at != best and row[best] and row[at].isdecimal() else row[at] for at in order]
        names += [row[at] for at in columns if is_barcode_heading(at) and code_key(row[at]) in held]
        dated = prices.keys() & set(offers) and any(row[at] for at in columns if _OFFER_DATE.search(at))
        yield Listed(row, names, prices, "its offer has dates. Keep only today's price" if dated else "")


def rows_of(
    listed: Sequence[Listed], spelt: Mapping[str, str], held: Mapping[str, str] | None = None
) -> list[tuple[str, Listed]]:
    """Each SKU with the rows that name it most exactly. A row names one SKU.

    ``spelt`` has the SKUs by their ``sku_key``, and ``held`` by the ``code_key`` of their barcodes.
    """
    by_code = {**(held or {}), **{code_key(key): sku for key, sku in spelt.items()}}
    as_first_spelt: dict[str, str] = {}
    ranked: list[tuple[tuple[int, bool], str, Listed]] = []
    for row in listed:
        for rank, name in enumerate(row.names):
            key = sku_key(name)
            exact = spelt.get(key) if spelt else as_first_spelt.setdefault(key, name)
            if sku := key and (exact or by_code.get(code_key(name))):
                ranked.append(((rank, not exact), sku, row))
                break
    best = {sku: rank for rank, sku, _ in sorted(ranked, key=lambda each: each[0], reverse=True)}
    return [(sku, row) for rank, sku, row in ranked if rank == best[sku]]


class _Amounts:
    """Reads the prices of one list, and holds them to one currency."""

    def __init__(self, path: Path, listed: Sequence[Listed], usual_mark: str | None) -> None:
        self._path, self._listed, self._usual_mark = path, listed, usual_mark
        self.currency = Currency()

    def price(self, row: Listed) -> Decimal:
        place = f"{self._path}, line {row.record.line}"
        if row.doubt:
            raise InputError(f"{place}: {row.doubt}.")
        prices = {at: self._value(place, row, at) for at, text in row.prices.items() if text}
        if len(set(prices.values())) > 1:
            both = " or ".join(f"{row.prices[at]} ({at})" for at in list(prices)[:4])
            raise InputError(
                f"{place}: the price could be {both}. Keep only the column that the till charges."
            )
        return next(iter(prices.values()))

    def _value(self, place: str, row: Listed, heading: str) -> Decimal:
        text = row.prices[heading]
        if not (amount := parse_amount(text)) and not text.endswith("%"):
            raise InputError(
                f"{place}: {heading} is {text!r}, not a number with at most a currency beside it."
            )
        of_column = (_price_heading(heading) or ("", Unit()))[1]
        own = amount.unit if amount else None
        self._hold(place, of_column.currency, own.currency if own else Currency(), _stated(place, row.record))
        # A cell's sign overrules a heading's cents, but not its thousands.
        worth = own.worth * max(of_column.worth, Decimal(1)) if own else of_column.worth
        value = worth * self._reading(place, text, amount, worth) if amount else Decimal(-1)
        if not 0 <= value < HIGHEST_PRICE:
            raise InputError(f"{place}: {text} cannot be a price.")
        return value

    def _hold(self, place: str, *currencies: Currency) -> None:
        for currency in currencies:
            if (both := self.currency.with_(currency)) is None:
                raise InputError(
                    f"{place}: the list has prices in {self.currency} and in {currency}, which cannot be "
                    "added. Give them all in one currency."
                )
            self.currency = both

    def _reading(self, place: str, text: str, amount: Amount, worth: Decimal) -> Decimal:
        """1.250 is one and a quarter dinars, and 1250 pesos."""
        low, high = min(amount.readings.values()), max(amount.readings.values())
        if low == high:
            return low
        own = next(mark for mark, value in amount.readings.items() if value == low)
        decimals, says_decimal = self.currency.decimals, {mark == own for mark in self._marks}
        if decimals == {0} and worth == 1:
            says_decimal.add(False)
        elif not says_decimal:
            as_a_till_writes = own == self._usual_mark and not amount.unit and not self._only_grouped
            if as_a_till_writes or (decimals == {3} and (own == "." or {own} == self.currency.marks)):
                says_decimal.add(True)
            elif decimals and 3 not in decimals and (self._only_grouped or own not in self.currency.marks):
                says_decimal.add(False)
        if len(says_decimal) == 1:
            return low if says_decimal.pop() else high
        raise InputError(
            f"{place}: {text} could be {low.normalize():f} or {high:f}.",
            f"Write it as {low:.4f} or as {high:f}.",
            "" if len(self.currency.codes) == 1 else "Or name the currency in the heading: 'Price (IDR)'.",
        )

    @cached_property
    def _all(self) -> dict[str, Amount]:
        texts = {text for row in self._listed for text in row.prices.values()}
        return {text: amount for text in texts if (amount := parse_amount(text))}

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that prices show beyond doubt. Weights and the like follow other habits."""
        return {mark for each in self._all.values() if len(each.readings) == 1 for mark in each.readings}

    @cached_property
    def _only_grouped(self) -> bool:
        """Whoever writes $990 drops zeros after the point, so $1.250 beside it has no decimals."""
        whole = any(re.fullmatch(r"\D*[1-9]\d{1,2}\D*", text) for text in self._all)
        return whole and any(re.fullmatch(r"\D*\d+[.,]\d\d0\D*", text) for text in self._all)


def _stated(place: str, row: Record) -> Currency:
    if not (text := row["currency"] or row["currency code"]):
        return Currency()
    if not (currency := currency_named(text)):
        raise InputError(f"{place}: {text!r} is not a currency. Give its code, such as EUR.")
    return currency
