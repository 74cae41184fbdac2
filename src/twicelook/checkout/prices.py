"""Prices in exact decimals: from a shop's list or its catalog, to a basket's lines and total."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from twicelook.checkout.catalog import Catalog
from twicelook.checkout.records import Count, Detections
from twicelook.core.errors import InputError, some
from twicelook.core.files import PathLike, to_path
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.core.money import Currency
from twicelook.datasets.price_lists import HIGHEST_PRICE, Offer, PriceList, read_price_list

_MOST_PLACES = 4  # with the highest price, 15 digits, which a number keeps on its way through a table


class Line(BaseModel):
    sku: str
    quantity: int
    price: Decimal | None
    amount: Decimal | None


class Bill(BaseModel):
    """Advice to a person. In JSON, sums are strings, so that no reader rounds them."""

    lines: list[Line] = []
    total: Decimal = Decimal(0)
    """Of the lines that have a price."""
    currency: str | None = None
    """Its ISO 4217 code, or a sign such as $ where the list gives no more. None if it gives neither."""
    complete: bool = True
    incomplete: list[str] = []
    """Why the total may be wrong, in sentences."""

    def in_words(self) -> str:
        total = f"{self.total:,} {self.currency or ''}".strip()
        return total + ("" if self.complete else f" (incomplete: {' '.join(self.incomplete)})")


class PricedCount(Count):
    bill: Bill


class PricedDetections(Detections):
    images: list[PricedCount]  # type: ignore[assignment]


@dataclass(frozen=True)
class Prices(PriceList):
    @classmethod
    def of(cls, catalog: Catalog | None, file: PathLike | None = None) -> Self:
        """The catalog's own prices, overruled by those of a list."""
        skus, prices = (
            catalog.index.skus if catalog else [],
            stored_prices(catalog) if catalog else PriceList(),
        )
        if file is not None:
            prices = _overruled(
                prices, read_prices(to_path(file), skus, catalog.barcodes if catalog else None), skus
            )
        return cls(prices.by_sku, prices.currency, offers=prices.offers)

    @cached_property
    def _zero(self) -> Decimal:
        """Added to a sum, it gives it the decimal places that the currency and the whole list need."""
        offered = (price for each in self.offers.values() for price in (each.regular, each.reduced) if price)
        places = max(map(_places, (*self.by_sku.values(), *offered)), default=0)
        usual = self.currency.decimals
        return Decimal(0).scaleb(-max(places, usual.pop() if len(usual) == 1 else 2 if places else 0))

    @cached_property
    def _by_key(self) -> dict[str, Decimal | Offer]:
        return {sku_key(sku): self.offers.get(sku, price) for sku, price in self.by_sku.items()}

    def price_of(self, sku: str) -> Decimal | None:
        """At this moment, since a lane runs on while an offer starts or ends."""
        held = None if sku == UNKNOWN else self._by_key.get(sku_key(sku))
        price = held.price_at(datetime.now()) if isinstance(held, Offer) else held
        return None if price is None else price + self._zero

    def bill(self, skus: Iterable[str], doubts: Iterable[str] = ()) -> Bill:
        """``skus`` has one entry for each unit. Any of the ``doubts`` makes the total incomplete."""
        lines, why = [], []
        for sku, quantity in sorted(Counter(skus).items()):
            price = self.price_of(sku)
            amount = None if price is None else price * quantity
            lines.append(Line(sku=sku, quantity=quantity, price=price, amount=amount))
            if price is None:
                why.append("A product is unknown." if sku == UNKNOWN else f"{sku} has no price.")
        why = list(dict.fromkeys([*why, *doubts]))
        total = sum((line.amount for line in lines if line.amount), self._zero)
        return Bill(lines=lines, total=total, currency=self.currency.name, complete=not why, incomplete=why)

    def priced(self, count: Count) -> PricedCount:
        bill = self.bill(Counter(count.basket).elements(), (reason.message for reason in count.reasons))
        return PricedCount(**dict(count), bill=bill)


def read_prices(path: Path, skus: Sequence[str], barcodes: Mapping[str, str] | None = None) -> Prices:
    listed = read_price_list(path, skus, barcodes)
    if not listed and skus:
        raise InputError(f"{path} has a price for none of the catalog's SKUs, such as {some(skus)}.")
    if not listed:
        raise InputError(f"{path} holds no prices.")
    exact = {sku: as_price(price, f"{path}, {sku}: ") for sku, price in listed.by_sku.items()}
    return Prices(exact, listed.currency, listed.barcodes, listed.offers)


def _overruled(held: PriceList, new: PriceList, skus: Sequence[str]) -> PriceList:
    """Prices that state no currency are taken to be in that of the others."""
    replaced = set(map(sku_key, new.by_sku))
    kept = {sku: price for sku, price in held.by_sku.items() if sku_key(sku) not in replaced}
    in_use = set(map(sku_key, skus))
    left = [sku for sku in kept if sku_key(sku) in in_use]
    if (currency := held.currency.with_(new.currency)) is not None:
        offers = {**{sku: offer for sku, offer in held.offers.items() if sku in kept}, **new.offers}
        return PriceList({**kept, **new.by_sku}, currency if left else new.currency, offers=offers)
    if left:
        raise InputError(
            f"The list is in {new.currency}, and the catalog's prices are in {held.currency}, so they cannot "
            f"be added. To change the currency, give the list a price for {some(left)} too."
        )
    return new


def as_price(value: Decimal | str | float, place: str = "") -> Decimal:
    try:
        price = Decimal(str(value))
        if 0 <= price < HIGHEST_PRICE and _places(price) <= _MOST_PLACES:
            return abs(price).quantize(Decimal(1).scaleb(-_places(price)))
    except ArithmeticError:
        pass
    raise InputError(
        f"{place}{value} cannot be a price. It is a number from 0, such as 1.80, with at most "
        f"{_MOST_PLACES} decimal places."
    )


def _places(price: Decimal) -> int:
    return max(0, -int(price.normalize().as_tuple().exponent))


def stored_prices(catalog: Catalog) -> PriceList:
    with _database(catalog) as db:
        return _stored(db)


def _stored(db: sqlite3.Connection) -> PriceList:
    """A catalog has no table of prices, of their currency or of offers, until it is given its first."""
    tables = {name for (name,) in db.execute("select name from sqlite_master")}
    prices = db.execute("select sku, price from prices") if "prices" in tables else ()
    codes = db.execute("select code from currency") if "currency" in tables else ()
    offers = db.execute("select sku, offer from offers") if "offers" in tables else ()
    return PriceList(
        {sku: Decimal(price) for sku, price in prices},
        Currency(frozenset(code for (code,) in codes)),
        offers={sku: Offer.model_validate_json(offer) for sku, offer in offers},
    )


def keep_price_list(catalog: Catalog, path: Path) -> tuple[Prices, list[str]]:
    """Keeps its prices, and its barcodes if it has any. Gives what it has read, and warnings."""
    prices = read_prices(path, catalog.index.skus, catalog.barcodes)
    store_prices(catalog, prices)
    catalog.add_barcodes(prices.barcodes.skus)
    faults = prices.barcodes.faults
    return prices, [f"Barcodes left out: {len(faults):,}. {fault}" for fault in faults[:1]]


def store_prices(catalog: Catalog, prices: PriceList) -> None:
    """SKUs that are not among them keep their prices."""
    skus = catalog.index.skus
    with _database(catalog) as db:
        db.execute("begin immediate")
        if (merged := _overruled(held := _stored(db), prices, skus)) == held:
            return
        db.execute("create table if not exists prices (key text primary key, sku text, price text not null)")
        db.execute("create table if not exists currency (code text primary key)")
        db.execute("create table if not exists offers (sku text primary key, offer text not null)")
        for table in ("prices", "currency", "offers"):
            db.execute(f"delete from {table}")
        offers = [(sku, offer.model_dump_json()) for sku, offer in merged.offers.items()]
        db.executemany("insert into offers values (?, ?)", offers)
        rows = [(sku_key(sku), sku, str(price)) for sku, price in merged.by_sku.items()]
        db.executemany("insert into prices values (?, ?, ?)", rows)
        db.executemany("insert into currency values (?)", [(code,) for code in sorted(merged.currency.codes)])


def set_price(catalog: Catalog, sku: str, price: Decimal | None) -> None:
    """None takes away the price that it has."""
    if price is not None:
        return store_prices(catalog, Prices({sku: price}))
    with _database(catalog) as db:
        db.execute("delete from prices where key = ?", [sku_key(sku)])


@contextmanager
def _database(catalog: Catalog) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(catalog.file, timeout=60)) as db, db:
            yield db
    except sqlite3.Error as error:
        raise InputError(f"The prices of the catalog {catalog.folder} cannot be used: {error}.") from error
