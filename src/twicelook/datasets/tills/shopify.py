"""Shopify: the CSV export of orders, the orders of its REST API, and the CSV export of products."""

from collections.abc import Iterator, Sequence

from twicelook.datasets.tills.exports import (
    GIFT_CARD,
    KEYED_IN,
    Export,
    Listed,
    Record,
    Sold,
    Till,
    spellings,
)

_AT_THE_TILL = "pos"
_TIP = "Tip"


def _doubt(name: str, gift_card: bool = False) -> str:
    if gift_card or "gift card" in name.casefold():
        return GIFT_CARD
    return KEYED_IN if name.casefold() in ("custom sale", "custom item", "quick sale") else ""


def _order_rows(records: Sequence[Record]) -> Iterator[Sold]:
    """Only an order's first row holds what is true of the whole order."""
    orders: dict[str, Record] = {}
    has_till = any(row["Source"].casefold() == _AT_THE_TILL for row in records)
    # A spreadsheet may have sorted the rows.
    for row in sorted(records, key=lambda row: not (row["Financial Status"] or row["Source"])):
        orders.setdefault(row["Name"], row)
    for row in records:
        order, name = orders[row["Name"]], row["Lineitem name"]
        yield Sold(
            row,
            time=row["Created at"] or order["Created at"],
            transaction=row["Name"],
            sku=row["Lineitem sku"],
            names=[name, name.replace(" - ", " "), name.rpartition(" - ")[0]],
            quantity=row["Lineitem quantity"],
            till=f"{order['Location']} {order['Device ID']}".strip(),
            cancelled=bool(order["Cancelled at"]) or order["Financial Status"].casefold() == "voided",
            handed_over=name != _TIP and (not has_till or order["Source"].casefold() in (_AT_THE_TILL, "")),
            doubt=_doubt(name),
        )


def _orders(records: Sequence[Record]) -> Iterator[Sold]:
    has_till = any(item.receipt["source_name"] == _AT_THE_TILL for item in records)
    for item in records:
        order, title = item.receipt, item["title"] or item["name"]
        yield Sold(
            item,
            time=order["processed_at"] or order["created_at"],
            transaction=order["name"] or order["id"],
            sku=item["sku"],
            names=[*spellings(title, item["variant_title"]), title],
            quantity=item["quantity"],
            till=f"{order['location_id']} {order['device_id']}".strip(),
            cancelled=bool(order["cancelled_at"]) or order["financial_status"] == "voided",
            handed_over=title != _TIP and (not has_till or order["source_name"] == _AT_THE_TILL),
            doubt=_doubt(title, item["gift_card"] == "True"),
        )


def _products(records: Sequence[Record]) -> Iterator[Listed]:
    """Only a product's first row has its title. Newer files leave ``Variant`` out of their headings."""
    products: dict[str, Record] = {}
    for row in sorted(records, key=lambda row: not row["Title"]):
        products.setdefault(row["Handle"] or row["URL handle"], row)
    for row in records:
        product = products[handle] if (handle := row["Handle"] or row["URL handle"]) else row
        if product["Status"].casefold() != "archived":
            options = [row[f"Option{number} Value"].replace("Default Title", "") for number in (1, 2, 3)]
            # An apostrophe in front keeps a spreadsheet from taking a code for a number.
            codes = [(row[f"Variant {code}"] or row[code]).removeprefix("'") for code in ("SKU", "Barcode")]
            yield Listed(
                row,
                [*codes, *spellings(product["Title"], *options), product["Title"], handle],
                {"Price": row["Variant Price"] or row["Price"]},
            )


SHOPIFY = Till(
    sales=[
        Export(["Name", "Created at", "Lineitem name|Lineitem sku"], _order_rows),
        Export(["financial_status", "created_at", "variant_id|variant_title|order_number"], _orders),
    ],
    prices=[Export(["Variant Price"], _products), Export(["URL handle", "Price"], _products)],
)
