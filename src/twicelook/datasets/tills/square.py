"""Square: the detail CSV of item sales, the orders of its API, and the item library."""

from collections.abc import Iterator, Sequence

from twicelook.core.tables import heading_key
from twicelook.datasets.tills.exports import (
    GIFT_CARD,
    KEYED_IN,
    Export,
    Listed,
    Record,
    Sold,
    Till,
    by_store,
    spellings,
)

_MEASURES = "weight_unit", "volume_unit", "length_unit", "area_unit"


def _spellings(name: str, variation: str) -> list[str]:
    """An item with no variations has one, called Regular."""
    return spellings(name, "" if variation.casefold() == "regular" else variation)


def _doubt(*kinds: str) -> str:
    keys = set(map(heading_key, kinds))
    return KEYED_IN if "customamount" in keys else GIFT_CARD if keys & {"giftcard", "egiftcard"} else ""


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
            doubt=_doubt(kind, row["Item"]),
        )


def _orders(records: Sequence[Record]) -> Iterator[Sold]:
    for item in records:
        order, name = item.receipt, item["name"] or item["item_type"].replace("_", " ").title()
        measures = [each.get("measurement_unit") or {} for each in item.nested("quantity_unit")]
        sent = any(each.get("type") in ("SHIPMENT", "DELIVERY") for each in order.nested("fulfillments"))
        yield Sold(
            item,
            time=order["created_at"],
            transaction=order["id"],
            names=[*_spellings(name, item["variation_name"]), name],
            quantity=item["quantity"],
            measured=any(unit in each for each in measures for unit in _MEASURES),
            till=order["location_id"],
            cancelled=order["state"] == "CANCELED",
            handed_over=order["state"] != "DRAFT" and not sent,
            doubt=_doubt(item["item_type"]),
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
        Export(
            ["Transaction ID", "Total Collected", "Event Type", "Description"],
            _item_sales,
            "is Square's list of transactions. Export the detail CSV of item sales instead",
        ),
    ],
    prices=[Export(["Item Name", "Variation Name", "Price"], _item_library)],
)
