"""Loyverse: the receipts of its API, and the CSV exports of receipts, receipts by item, and items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from twicelook.datasets.tills.exports import (
    Export,
    Listed,
    Record,
    Sold,
    Till,
    by_store,
    counted_names,
    spellings,
)


def _receipts(records: Sequence[Record]) -> Iterator[Sold]:
    for item in records:
        receipt, name = item.receipt, item["item_name"] or item["Item"]
        yield Sold(
            item,
            # `created_at` is when the server heard of it, which is late for a till that was offline.
            time=receipt["receipt_date"] or receipt["created_at"] or item["Time"] or item["Date"],
            date=item["Date"] if item["Time"] else "",
            transaction=receipt["receipt_number"],
            sku=item["sku"],
            names=[*spellings(name, item["variant_name"] or item["Variant"]), name],
            quantity=item["quantity"],
            till=receipt["pos_device_id"] or f"{item['Store']} {item['POS']}".strip(),
            cancelled=bool(receipt["cancelled_at"]) or item["Status"].casefold() == "cancelled",
            handed_over=receipt["receipt_type"].casefold() != "refund",
        )


def _whole_receipts(records: Sequence[Record]) -> Iterator[Sold]:
    """One cell holds a receipt's items. A variant is called ``Cola (Large)``."""
    for receipt in _receipts(records):
        for quantity, name in counted_names(receipt.record["Description"]):
            plain, _, variant = name.removesuffix(")").rpartition(" (")
            yield replace(receipt, names=[name, *spellings(plain, variant), plain], quantity=quantity)


def _items(records: Sequence[Record]) -> Iterator[Listed]:
    """Only an item's first row has its name. A single store has no default price."""
    names = {row["Handle"]: row["Name"] for row in records if row["Handle"] and row["Name"]}
    for row in records:
        name = row["Name"] or names.get(row["Handle"], "")
        options = [row[f"Option {number} value"] for number in (1, 2, 3)]
        yield Listed(
            row,
            [row["SKU"], row["Barcode"], *spellings(name, *options), name],
            by_store(row["Default price"], row.starting("Price"), row.starting("Available for sale")),
        )


_REPORT = "Date", "Receipt number", "Receipt type", "Gross sales|Net sales"
LOYVERSE = Till(
    sales=[
        Export(["receipt_number", "receipt_type", "item_name", "receipt_date|cancelled_at"], _receipts),
        Export([*_REPORT, "Item|Item name"], _receipts),
        Export([*_REPORT, "Description"], _whole_receipts),
    ],
    prices=[Export(["Handle", "SKU", "Name", "Sold by weight|Default price|Track stock"], _items)],
)
