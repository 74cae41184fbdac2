"""What a user says about a till's log, where the log alone is ambiguous."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from twicelook.core.errors import Advice, InputError
from twicelook.core.tables import heading_key

DateOrder = Literal["dmy", "mdy", "ymd"]
TimeFormat = Literal["seconds", "milliseconds", "hhmmss"]


@dataclass(frozen=True)
class LogLayout:
    columns: Mapping[str, str] = field(default_factory=dict)
    """Each field's heading. An empty heading says that the log lacks the field."""
    item_lists: frozenset[str] = frozenset()
    date_order: DateOrder | None = None
    time_format: TimeFormat | None = None
    void_codes: frozenset[str] = frozenset()
    offset: str | None = None
    """As it was typed: it can show how the log spells its times."""


def parse_layout(
    columns: str | Mapping[str, str] | None = None,
    item_list: str | None = None,
    date_order: str | None = None,
    time_format: str | None = None,
    void_codes: str | None = None,
    offset: str | float | None = None,
) -> LogLayout:
    if isinstance(columns, str):
        pairs = [each.partition("=") for each in _listed(columns)]
        if not all(equals for _, equals, _ in pairs):
            raise InputError(
                Advice("{columns} takes pairs such as sku=Article,time=Scanned, not {text!r}.", text=columns)
            )
        columns = {name: heading for name, _, heading in pairs}
    return LogLayout(
        {name.strip().lower(): heading.strip() for name, heading in (columns or {}).items()},
        frozenset(map(heading_key, _listed(item_list))),
        _one_of(date_order, DateOrder, "date_order"),
        _one_of(time_format, TimeFormat, "time_format"),
        frozenset(each.casefold() for each in _listed(void_codes)),
        None if offset is None else str(offset),
    )


def _listed(text: str | None) -> list[str]:
    return [each.strip() for each in (text or "").split(",") if each.strip()]


def _one_of(value: str | None, choices: object, option: str) -> Any:
    if value and value.lower() not in get_args(choices):
        template = "{" + option + "} is one of {choices}, not {value!r}."
        raise InputError(Advice(template, choices=", ".join(get_args(choices)), value=value))
    return value.lower() if value else None
