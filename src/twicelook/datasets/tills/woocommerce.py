"""WooCommerce: the orders report of Analytics, the orders of its REST API, and the CSV export of products."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time

from dateutil import parser

from twicelook.core.tables import heading_key
from twicelook.datasets.tills.exports import (
    Export,
    Listed,
    ListedOffer,
    Period,
    Record,
    Sold,
    Till,
    counted_names,
    holds_at,
)

_NEVER_PAID = re.compile(r"(wc)?(cancelled|failed|trash|(checkout)?draft)")


def _names(name: str) -> list[str]:
    """A variation is called ``Hoodie - Red``."""
    return [name, name.replace(" - ", " "), name.rpartition(" - ")[0]]


def _report_rows(records: Sequence[Record]) -> Iterator[Sold]:
    for row in records:
        # A refund is a row of its own, whose count of items is negative.
        refund = row["Items sold"].lstrip("'").startswith("-")
        for quantity, name in counted_names(row["Product(s)"]):
            yield Sold(
                row,
                time=row["Date"],
                transaction=row["Order #"],
                names=_names(name),
                quantity=quantity,
                cancelled=bool(_NEVER_PAID.fullmatch(heading_key(row["Status"]))),
                handed_over=not refund and not quantity.startswith("-"),
            )


def _orders(records: Sequence[Record]) -> Iterator[Sold]:
    for item in records:
        order = item.receipt
        yield Sold(
            item,
            time=order["date_created"],
            transaction=order["number"] or order["id"],
            sku=item["sku"],
            barcode=item["global_unique_id"],
            names=_names(item["name"]),
            quantity=item["quantity"],
            cancelled=bool(_NEVER_PAID.fullmatch(heading_key(order["status"]))),
        )


def _periods(row: Record) -> list[Period]:
    """When its sale price holds, with the month or the day first. Empty if a date is none."""
    periods = set[Period]()
    for day_first in (False, True):
        try:
            starts, ends = (_day(row[f"Date sale price {each}"], day_first) for each in ("starts", "ends"))
        except (ValueError, OverflowError):
            return []
        periods.add((starts or datetime.min, datetime.combine(ends or datetime.max, time.max)))
    return sorted(periods)


def _day(text: str, day_first: bool) -> datetime | None:
    year_first = re.match(r"\d{4}", text)
    return parser.parse(text, dayfirst=day_first and not year_first, ignoretz=True) if text else None


def _products(records: Sequence[Record]) -> Iterator[Listed]:
    now = datetime.now()
    for row in records:
        regular, reduced = (
            {heading: cell for heading, cell in row.levels[0].items() if heading_key(heading) == wanted}
            for wanted in map(heading_key, ("Regular price", "Sale price"))
        )
        periods = _periods(row) if row["Sale price"] else []
        on_offer = holds_at(periods, now) if row["Sale price"] else {False}
        changes = any(now < moment < datetime.max for period in periods for moment in period)
        yield Listed(
            row,
            [row["SKU"], row["GTIN, UPC, EAN, or ISBN"], *_names(row["Name"])],
            reduced if on_offer == {True} else regular,
            "" if len(on_offer) == 1 else "the dates of its sale price are unclear. Write them as 2026-12-31",
            ListedOffer(regular, reduced, periods) if changes else None,
        )


WOOCOMMERCE = Till(
    sales=[
        Export(["Date", "Order #", "Product(s)", "Items sold"], _report_rows),
        Export(["date_created", "status", "order_key|date_created_gmt|number", "product_id|sku"], _orders),
    ],
    prices=[Export(["Regular price", "SKU|Name", "Date sale price ends|Published|Tax status"], _products)],
)
