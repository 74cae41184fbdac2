"""``twicelook catalog prices``, and how a bill is shown."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli.options import Json
from twicelook.cli.terminal import say, show_table, warn

if TYPE_CHECKING:
    from twicelook.checkout.prices import Bill

BILL_HEADER = "SKU", "quantity", "price", "amount"


def prices(
    folder: Annotated[Path, typer.Argument(metavar="CATALOG", help="The catalog's folder.")],
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A price list.")] = None,
    as_json: Json = False,
) -> None:
    """Keep a price list in a catalog, or show the prices that it holds.

    Example: twicelook catalog prices shop prices.csv
    """
    from twicelook.api.checkout.enrol import local_folder
    from twicelook.checkout.catalog import Catalog
    from twicelook.checkout.prices import Prices, keep_price_list
    from twicelook.core.files import to_path

    catalog = Catalog(local_folder(folder) if file else to_path(folder))
    for warning in keep_price_list(catalog, to_path(file))[1] if file else ():
        warn(warning)
    held = Prices.of(catalog)
    currency = held.currency.name
    found = {sku: held.price_of(sku) for sku in catalog.index.skus}
    if as_json:
        print(json.dumps({"format": 1, "currency": currency, "prices": found}, default=str, indent=1))
    else:
        header = "SKU", f"price ({currency})" if currency else "price"
        show_table(header, [(sku, "-" if p is None else f"{p:,}") for sku, p in found.items()])


def bill_rows(bill: "Bill") -> list[list[str]]:
    return [
        [
            line.sku,
            *("-" if each is None else f"{each:,}" for each in (line.quantity, line.price, line.amount)),
        ]
        for line in bill.lines
    ]


def show_bill(bill: "Bill", title: str) -> None:
    if bill.lines:
        show_table(BILL_HEADER, bill_rows(bill))
    say(f"Total of {title}: {bill.in_words()}")
