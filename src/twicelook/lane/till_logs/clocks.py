"""A till's times, however they are spelt, as seconds."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import pairwise

from dateutil import parser

from twicelook.core.errors import Advice, InputError
from twicelook.core.numbers import number_readings
from twicelook.core.tables import Table
from twicelook.lane.till_logs.dates import date_order, in_iso, readings
from twicelook.lane.till_logs.layout import DateOrder, LogLayout

DAY, _HOUR, MINUTE = 86400, 3600, 60
_NO_CHANCE = 3  # so many times do not all fall on a whole minute by chance
_NEAR_THE_LOG = 13 * DAY  # the two readings of a date lie at least 27 days apart
_NO_DATE = datetime(1970, 1, 1)
_EXCEL_DAYS = 25569  # from its day 0 to 1970
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?(?: ?s)?")
_COMPACT = re.compile(r"20\d{12}|\d\d?\.\d\d\.\d\d")  # clock times that look like numbers
_MINUTES = re.compile(r"(\d+):(\d\d[.,]\d+|\d\d)")
_WITH_SECONDS = re.compile(r"\d[:.]\d\d[:.]\d\d(?!\d)|\d{6}")
_ANY_MINUTE = re.compile(r"\d[:.h]\d\d")
_PACKED = re.compile(r"(?:[01]?\d|2[0-3])[0-5]\d[0-5]\d")
_GROUPED_DATE = re.compile(r"20([.,\s])\d{3}\1\d{3}")
_IN_SECONDS = re.compile(r"(?:\b|_)(?:s|secs?|seconds)\b", re.IGNORECASE)
_IN_MILLISECONDS = re.compile(r"(?:\b|_)(?i:ms|millis\w*)\b|[a-z]Ms$")


@dataclass(frozen=True)
class Clock:
    """What a log's seconds count from."""

    dated: bool = False
    """From 1970. Otherwise from the clip's start or from midnight."""
    of_day: bool = False
    zone: tzinfo = UTC
    order: DateOrder | None = None
    packed: bool = False
    """Whether it writes 14:03:58 as 140358."""
    by_minute: bool = False
    """Whether it leaves the seconds out."""

    def written(self, seconds: float) -> str | None:
        if not (self.dated or self.of_day):
            return None
        moment = (_NO_DATE.replace(tzinfo=UTC) + timedelta(seconds=seconds)).astimezone(self.zone)
        return moment.strftime("%Y-%m-%d %H:%M:%S.%f" if self.dated else "%H:%M:%S.%f")[:-5]

    def offset(self, text: str, first_scan: float) -> float:
        """The log's time at a clip's first frame, as a user gives it."""
        text = text.strip()
        text = _unpacked(text) if self.packed and _PACKED.fullmatch(text) else text
        if (seconds := _as_seconds(text)) is not None:
            if self.dated and seconds < 1e8:
                raise InputError(
                    "The log has clock times. Give the offset as the till's time at the first frame."
                )
            return seconds
        day = datetime.fromtimestamp(first_scan, self.zone) if self.dated else _NO_DATE
        midnight = day.replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
        try:
            if _is_number(text):
                raise ValueError(text)
            spelt = _with_colons(text)
            spellings = readings(spelt)
            if self.order and (self.order == "ymd" or self.order in spellings):
                spellings = {self.order: in_iso(spelt, self.order)}
            moment, *others = sorted(
                {_parsed(each, midnight) for each in spellings.values() or [spelt]},
                key=lambda each: abs(each.replace(tzinfo=None) - midnight),
            )
        except (ValueError, ArithmeticError) as error:
            raise InputError(
                f"The offset {text!r} is neither seconds nor a time such as 14:03:20."
            ) from error
        if (
            self.dated
            and others
            and abs(moment.replace(tzinfo=None) - midnight).total_seconds() > _NEAR_THE_LOG
        ):
            raise InputError(
                f"The offset {text!r} could be day first or month first. Write it as 2026-12-31."
            )
        if not self.dated:
            moment = datetime.combine(_NO_DATE, moment.time())
        return moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()


def read_times(table: Table, layout: LogLayout, of_receipts: bool = False) -> tuple[list[float], Clock]:
    """Only the times ``of_receipts`` may be whole minutes."""
    rows = table.rows
    cells = [unicodedata.normalize("NFKC", row["time"]) for row in rows]
    if not cells:
        return [], Clock()
    # A spreadsheet takes 20260304 and 140358 for numbers, and may group their digits or add decimals.
    grouped = bool(_GROUPED_DATE.fullmatch(rows[0]["date"]))
    whole = [re.sub(r"[.,\s]" if grouped else r"[.,]00?$", "", cell) for cell in cells]
    if packed := _packed_clock(table, whole, layout):
        cells = [_unpacked(cell) for cell in whole]
    numeric = list(map(_is_number, cells))
    if all(numeric):
        return _numbers(table, cells, layout)
    if numeric[0] or 2 * sum(numeric) >= len(cells):
        odd = rows[numeric.index(False)]
        raise InputError(f"{table.where(odd)}: the time {odd['time']!r} is not in seconds, as others are.")
    if not of_receipts and all(short := [_MINUTES.fullmatch(cell) for cell in cells]):
        times = [60 * int(each[1]) + float(each[2].replace(",", ".")) for each in short if each]
        if "date" not in table.columns and (min(times) < 240 or any(time % 1 for time in times)):
            return times, Clock()
    texts = [
        f"{_plain_date(row['date'])} {cell}" if len(cell) < 16 else cell
        for row, cell in zip(rows, cells, strict=True)
    ]
    by_minute = False
    for row, text in zip(rows, texts, strict=True):
        clock = text.split(maxsplit=1)[-1] if row["date"] else text
        by_minute |= (no_seconds := not _WITH_SECONDS.search(clock))
        if no_seconds and not _ANY_MINUTE.search(clock):
            raise InputError(f"{table.where(row)}: {text.strip()!r} is not a time of day, such as 14:03:20.")
        if no_seconds and not (of_receipts and _MINUTES.search(clock)):
            cause = "has no seconds. If a spreadsheet saved it, format the column with seconds first"
            raise InputError(f"{table.where(row)}: the time {text.strip()!r} {cause}.")
    moments, order = _moments(table, texts, layout)
    zone = next((each.tzinfo for each in moments if each.tzinfo), UTC)
    times = [each.replace(tzinfo=each.tzinfo or zone).timestamp() for each in moments]
    if (dated := [each.year > 1970 for each in moments]) != [dated[0]] * len(dated):
        raise InputError(f"{table.where(rows[dated.index(not dated[0])])}: only some times have a date.")
    if not dated[0] and any(abs(b - a) > 0.8 * DAY for a, b in pairwise(times)):  # it runs past midnight
        times = [time + DAY * (time < DAY / 2) for time in times]
    # A spreadsheet that has dropped the seconds may show them again as zeros.
    by_minute |= len(set(times)) >= _NO_CHANCE and not any(time % MINUTE for time in times)
    times = [time - time % MINUTE for time in times] if by_minute else times
    return times, Clock(dated[0], not dated[0], zone, order, packed, by_minute)


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text))


def _as_seconds(text: str) -> float | None:
    """Seconds are seldom grouped in thousands, so a mark that could be either is the decimal one."""
    return (
        min(number_readings(text.removesuffix("s")).values(), key=abs, default=None)
        if _is_number(text)
        else None
    )


def _numbers(table: Table, cells: Sequence[str], layout: LogLayout) -> tuple[list[float], Clock]:
    rows, heading, times = table.rows, table.header[table.columns["time"]], []
    for row, cell in zip(rows, cells, strict=True):
        text = cell.removesuffix("s").strip()
        if "e+" in text.lower():
            raise InputError(f"{table.where(row)}: a spreadsheet has rounded the time to {text}.")
        if (time := _as_seconds(text)) is None or not abs(time) < 4e12:
            raise InputError(f"{table.where(row)}: {text} is not a time in seconds or milliseconds.")
        times.append(time)
    if layout.time_format:
        times = [time / (1000 if layout.time_format == "milliseconds" else 1) for time in times]
        if max(map(abs, times)) > 1e11:
            raise InputError(f"{table.path}: its times are too large to be {layout.time_format}.")
    elif min(times) > 1e11 or _IN_MILLISECONDS.search(heading):
        times = [time / 1000 for time in times]
    elif min(times) > 40000 and max(times) < min(times) + 2 and all(len(row["time"]) > 10 for row in rows):
        times = [round((time - _EXCEL_DAYS) * DAY, 2) for time in times]
    return times, Clock(dated=min(times) > 1e8)


def _packed_clock(table: Table, cells: Sequence[str], layout: LogLayout) -> bool:
    """Whether numbers such as 140358 are times of day."""
    if layout.time_format:
        return layout.time_format == "hhmmss"
    heading = table.header[table.columns["time"]]
    if "hhmmss" in heading.lower():
        return True
    if _IN_MILLISECONDS.search(heading) or _IN_SECONDS.search(heading):
        return False
    if not all(_PACKED.fullmatch(cell) for cell in cells):
        return False
    past_a_day = max(map(int, cells)) >= DAY
    if any(cell.startswith("0") for cell in cells) or (past_a_day and "date" in table.columns):
        return True
    offset = (layout.offset or "").strip()
    if _is_number(offset) and not past_a_day:
        return False
    if clock := re.search(r"\d\d?:\d\d:\d\d.*", _with_colons(offset)):
        with suppress(ValueError, ArithmeticError):
            start = _seconds_of_day(clock[0])
            packed = any(abs(_seconds_of_day(_unpacked(cell)) - start) < _HOUR for cell in cells)
            if packed != any(abs(int(cell) - start) < _HOUR for cell in cells):
                return packed
    raise InputError(
        f"{table.where(table.rows[0])}: the time {cells[0]} could be {_unpacked(cells[0])}, or a count of "
        "seconds.",
        Advice("Give {time_format} hhmmss, seconds or milliseconds."),
    )


def _plain_date(cell: str) -> str:
    """A date that a spreadsheet has taken for a number, or turned into one."""
    digits = re.sub(r"[.,\s]" if _GROUPED_DATE.fullmatch(cell) else r"[.,]00?$", "", cell)
    if re.fullmatch(r"[45]\d{4}", digits) and not re.fullmatch(r"\d(0[1-9]|1[0-2])[23]\d", digits):
        return (_NO_DATE + timedelta(days=int(digits) - _EXCEL_DAYS)).date().isoformat()
    return digits if re.fullmatch(r"\d{8}", digits) else cell


def _unpacked(cell: str) -> str:
    """A spreadsheet drops the leading zeros."""
    return re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", cell.zfill(6)) if cell.isdecimal() else cell


def _seconds_of_day(text: str) -> int:
    moment = _parsed(text, _NO_DATE)
    return moment.hour * _HOUR + moment.minute * 60 + moment.second


def _moments(
    table: Table, texts: Sequence[str], layout: LogLayout
) -> tuple[list[datetime], DateOrder | None]:
    texts = [_with_colons(text.strip()) for text in texts]
    order = layout.date_order or date_order(table, texts, _day_of(layout.offset))
    moments = []
    for row, text in zip(table.rows, texts, strict=True):
        try:
            moments.append(_parsed(in_iso(text, order) if order else text, _NO_DATE))
        except (ValueError, ArithmeticError) as error:
            raise InputError(f"{table.where(row)}: {text!r} is not a time.") from error
    return moments, order


def _day_of(offset: str | None) -> date | None:
    """The date that an offset states beyond doubt."""
    text = _with_colons((offset or "").strip())
    with suppress(ValueError, ArithmeticError, OSError):
        if (seconds := _as_seconds(text)) is not None:
            return datetime.fromtimestamp(seconds, UTC).date()
        if len(found := set(readings(text).values())) == 1:
            return _parsed(found.pop(), _NO_DATE).date()
    return None


def _with_colons(text: str) -> str:
    return re.sub(r"(?<![\d.])(\d{1,2})\.(\d\d)\.(\d\d)$", r"\1:\2:\3", text)


def _parsed(text: str, default: datetime) -> datetime:
    with warnings.catch_warnings(action="ignore"):  # of a zone's name, which all the rows share
        return parser.parse(text[:80], default=default)
