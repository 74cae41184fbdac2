"""Square: the detail CSV of item sales, the orders of its API, and the item library."""

from collections.abc import Iterator, Sequence

from twicelook.core.tables import heading_key
from twicelook.datasets.tills.exports import Export, Listed, Record, Sold, Till, by_store, spellings


def _spellings(name: str, variation: str) -> list[str]:
    """An item with no variations has one, called Regular."""
    return spellings(name, "" if variation.casefold() == "regular" else variation)


def _item_sales(records: Sequence[Record]) -> Iterator[Sold]:
    for row in records:
        event, kind = heading_key(row["Event Type"]), heading_key(row["Itemization Type"])
        yield Sold(
            row,
            date=row["Date"],
            time=row["Time"],
            transaction=row["Transaction ID"],
            sku=row["SKU"],
            barcode=row["GTIN"],
            names=[*_spellings(row["Item"], row["Price Point Name"]), row["Item"]],
            quantity=row["Qty"],
            unit=row["Unit"],
            till=f"{row['Location']} {row['Device Name']}".strip(),
            cancelled=event.startswith("void"),
            # A refund has a negative quantity and its sale's id, and yet it takes back no scan.
            handed_over=event not in ("refund", "return") and "service" not in kind,
            keyed_in="customamount" in (kind, heading_key(row["Item"])),
        )


def _orders(records: Sequence[Record]) -> Iterator[Sold]:
    for item in records:
        order, keyed_in = item.receipt, item["item_type"] == "CUSTOM_AMOUNT"
        name = item["name"] or "Custom Amount" * keyed_in
        yield Sold(
            item,
            time=order["created_at"],
            transaction=order["id"],
            names=[*_spellings(name, item["variation_name"]), name],
            quantity=item["quantity"],
            till=order["location_id"],
            cancelled=order["state"] == "CANCELED",
            handed_over=order["state"] != "DRAFT",
            keyed_in=keyed_in,
        )


def _item_library(records: Sequence[Record]) -> Iterator[Listed]:
    for row in records:
        if row["Archived"].casefold() != "y":
            name, locations = row["Item Name"], row.starting("Price ")
            yield Listed(
                row,
                [row["SKU"], row["GTIN"], *_spellings(name, row["Variation Name"]), name],
                by_store(row["Price"], locations, row.starting("Enabled ")),
            )


SQUARE = Till(
    sales=[
        Export(["Item", "Price Point Name"], _item_sales),
        Export(["Item", "Qty", "Event Type", "Gross Sales|Net Sales"], _item_sales),
        Export(["location_id", "created_at", "state", "uid"], _orders),
    ],
    prices=[Export(["Item Name", "Variation Name", "Price"], _item_library)],
)
