"""Which rows of a till's log are voids."""

import re
from typing import Literal

from twicelook.core.errors import Advice, InputError, some
from twicelook.core.tables import Row, Table, heading_key
from twicelook.lane.till_logs.layout import LogLayout

Mark = Literal["void", "voided"] | None
"""A ``void`` row takes back an earlier scan. A ``voided`` row was itself taken back."""

_FLAGS: dict[str, Mark] = {"void": "void", "voided": "voided", "receipt voided": "voided"}
_STATES: dict[str, Mark] = {
    **dict.fromkeys(("type", "action", "event"), "void"),
    **dict.fromkeys(("status", "receipt status", "receipt type"), "voided"),
}
MARK_FIELDS = *_FLAGS, *_STATES
_VOID = re.compile(r"(item|line)?(void|cancel|remove|delete|storno|correction).*")
_YES = re.compile(r"true|yes|y|x|v|1|10")  # 10 is what is left of 1.0
_NO = re.compile(
    r"|false|no|n|0|00|(item)?(scan|sale|sold|sell|add|normal|complete|paid|valid|active).*|item|ok"
)
_CODE = re.compile(r"\d+|[a-z]|true|false|yes|no")


def void_marks(table: Table, layout: LogLayout) -> list[Mark]:
    # A row that stands has no time of cancelling, or null, or zeros.
    marks: list[Mark] = ["voided" if re.search("[1-9]", row["voided at"]) else None for row in table.rows]
    for field, mark in (_FLAGS | _STATES).items():
        if field in table.columns:
            voids = (_flag_voids if field in _FLAGS else _state_voids)(table, field, layout)
            for at, row in enumerate(table.rows):
                if row[field] in voids and marks[at] != "void":
                    marks[at] = mark
    return marks


def is_void(row: Row, layout: LogLayout) -> bool:
    """For a row that names no product, and so can only take back the last scan."""
    return bool(_YES.fullmatch(heading_key(row["void"]))) or any(
        _says_void(row[field], layout) or row[field].casefold() == "v"
        for field, mark in (_FLAGS | _STATES).items()
        if mark == "void"
    )


def _says_void(value: str, layout: LogLayout) -> bool:
    return value.casefold() in layout.void_codes or bool(_VOID.fullmatch(heading_key(value)))


def _flag_voids(table: Table, field: str, layout: LogLayout) -> set[str]:
    voids = set()
    for value, row in {row[field]: row for row in reversed(table.rows)}.items():
        if _says_void(value, layout) or _YES.fullmatch(heading_key(value)):
            voids.add(value)
        elif not _NO.fullmatch(heading_key(value)) and not layout.void_codes:
            raise InputError(
                f"{table.where(row)}: {table.header[table.columns[field]]} is {value!r}. Write yes or no.",
                Advice("Or give the values that mean a void with {void_codes}."),
            )
    return voids


def _state_voids(table: Table, field: str, layout: LogLayout) -> set[str]:
    """A code means what its till's maker chose. One that every row shares marks no void."""
    values = {row[field] for row in table.rows}
    voids = {value for value in values if _says_void(value, layout)}
    keys = {heading_key(value) for value in values - voids}
    codes = set(filter(_CODE.fullmatch, keys))
    if layout.void_codes or len(keys) < 2 or not codes:
        return voids
    if codes <= {"s", "v"}:  # sale and void
        return voids | {value for value in values if heading_key(value) == "v"}
    raise InputError(
        f"{table.path}: {table.header[table.columns[field]]} holds the codes {some(sorted(values))}, and any "
        "could mean a void.",
        Advice("Give those that do with {void_codes}, or give it 'none'."),
    )
