"""Dates such as 04/03/2026, whose order of day and month has to be settled."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import pairwise

from twicelook.core.errors import Advice, InputError
from twicelook.core.tables import Row, Table
from twicelook.lane.till_logs.layout import DateOrder

# Also 040326 and 04032026 before a time. Year-first dates of eight digits need no help.
_DATE = re.compile(
    r"(?<![\d:./-])(?:(\d\d?) ?[/.-] ?(\d\d?) ?[/.-] ?(\d{4}|\d\d)\.?(?![\d:])"
    r"|^(?!20\d\d[01]\d[0-3]\d)(\d\d)(\d\d)(20\d\d|\d\d)(?= \d))"
)
_USUAL_ORDERS: tuple[DateOrder, ...] = "dmy", "mdy"
_DAYS_BETWEEN_SALES = 3  # a shop may close for a weekend


def _date(found: re.Match[str], order: DateOrder) -> date:
    part = dict(zip(order, map(int, filter(None, found.groups())), strict=True))
    return date(part["y"] + 2000 * (part["y"] < 100), part["m"], part["d"])


def in_iso(text: str, order: DateOrder) -> str:
    """The text with its date as 2026-03-04. Raises ``ValueError`` if there is no such day."""
    return _DATE.sub(lambda found: _date(found, order).isoformat(), text, count=1)


def readings(text: str) -> dict[DateOrder, str]:
    """The text under each usual order that makes sense of it."""
    found = {}
    for order in _USUAL_ORDERS:
        with suppress(ValueError):
            found[order] = in_iso(text, order)
    return found


def date_order(table: Table, texts: Sequence[str], filmed: date | None) -> DateOrder | None:
    """The one order that fits every row and the day of filming. None if no date needs one."""
    dates: dict[str, tuple[re.Match[str], Row]] = {}
    for row, text in zip(table.rows, texts, strict=True):
        if spelt := _DATE.search(text):
            dates.setdefault(spelt[0], (spelt, row))
    if not dates:
        return None
    example, first = next(iter(dates.values()))
    days: dict[DateOrder, list[date]] = {}
    for order in (*_USUAL_ORDERS, "ymd"):
        with suppress(ValueError):
            days[order] = [_date(found, order) for found, _ in dates.values()]
    if filmed:
        fitting = [
            order for order, found in days.items() if any(abs((day - filmed).days) <= 1 for day in found)
        ]
        if fitting:
            return min(fitting, key=lambda order: min(abs(day - filmed) for day in days[order]))
    if not example[0].isdecimal():  # with separators, a year of two digits comes last
        days.pop("ymd", None)
    if not days:
        odd = next((row for text, (_, row) in dates.items() if not readings(f"{text} 0")), None)
        if odd:
            raise InputError(f"{table.where(odd)}: its date does not exist.")
        raise InputError(
            f"{table.path}: some dates are day first and some month first. Write them as 2026-12-31."
        )
    if len({tuple(found) for found in days.values()}) == 1 or ("." in example[0] and "dmy" in days):
        return next(iter(days))  # no country puts the month first between points
    unbroken = [
        order
        for order, found in days.items()
        if all((b - a).days <= _DAYS_BETWEEN_SALES for a, b in pairwise(sorted(found)))
    ]
    if len(unbroken) == 1:
        return unbroken[0]
    raise InputError(
        f"{table.where(first)}: {example[0]} could be day first or month first.",
        Advice(
            "Give {date_order} {orders}, or an offset with its date, such as '2026-12-31 14:03:20'.",
            orders=" or ".join(days),
        ),
    )
