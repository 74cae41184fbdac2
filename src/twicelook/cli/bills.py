"""A bill on the terminal."""

from typing import TYPE_CHECKING

from twicelook.cli.terminal import say, show_table

if TYPE_CHECKING:
    from twicelook.checkout.prices import Bill

BILL_HEADER = "SKU", "quantity", "price", "amount"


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
