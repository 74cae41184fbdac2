"""A till's times, however they are spelt, as seconds."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise

from dateutil import parser

from twicelook.errors import InputError
from twicelook.tables import Row, Table

DAY = 86400
_NO_DATE = datetime(1970, 1, 1)
_EXCEL_DAYS = 25569  # from its day 0 to 1970
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?(?: ?s)?")
_COMPACT = re.compile(r"20\d{12}|\d\d?\.\d\d\.\d\d")  # clock times that look like numbers
_MINUTES = re.compile(r"(\d+):(\d\d[.,]\d+|\d\d)")
_YEAR_FIRST = re.compile(r"\d{4}")


@dataclass(frozen=True)
class Clock:
    """What a log's seconds count from."""

    dated: bool = False
    """From 1970. Otherwise from the clip's start or from midnight."""
    of_day: bool = False
    zone: tzinfo = UTC
    day_first: bool = False

    def written(self, seconds: float) -> str | None:
        if not (self.dated or self.of_day):
            return None
        moment = (_NO_DATE.replace(tzinfo=UTC) + timedelta(seconds=seconds)).astimezone(self.zone)
        return moment.strftime("%Y-%m-%d %H:%M:%S.%f" if self.dated else "%H:%M:%S.%f")[:-5]

    def offset(self, text: str, first_scan: float) -> float:
        """The log's time at a clip's first frame, as a user gives it."""
        if _NUMBER.fullmatch(text := text.strip()):
            seconds = float(text.removesuffix("s").replace(",", "."))
            if self.dated and seconds < 1e8:
                raise InputError(
                    "The log has clock times. Give the offset as the till's time at the first frame."
                )
            return seconds
        day = datetime.fromtimestamp(first_scan, self.zone) if self.dated else _NO_DATE
        midnight = day.replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
        try:
            moment = _parsed(text, self.day_first, midnight)
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"The offset {text!r} is neither seconds nor a time such as 14:03:20."
            ) from error
        if not self.dated:
            moment = datetime.combine(_NO_DATE, moment.time())
        return moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()


def read_times(table: Table, rows: Sequence[Row]) -> tuple[list[float], Clock]:
    cells = [unicodedata.normalize("NFKC", row["time"]) for row in rows]
    if not cells:
        return [], Clock()
    numeric = [bool(_NUMBER.fullmatch(cell) and not _COMPACT.fullmatch(cell)) for cell in cells]
    if all(numeric):
        return _numbers(table, rows)
    if numeric[0] or 2 * sum(numeric) > len(cells):
        odd = rows[numeric.index(False)]
        raise InputError(f"{table.where(odd)}: the time {odd['time']!r} is not in seconds, as others are.")
    if all(short := [_MINUTES.fullmatch(cell) for cell in cells]):
        times = [60 * int(each[1]) + float(each[2].replace(",", ".")) for each in short if each]
        if "date" not in table.columns and (min(times) < 240 or any(time % 1 for time in times)):
            return times, Clock()
    texts = [
        f"{row['date']} {cell}" if len(cell) < 16 else cell for row, cell in zip(rows, cells, strict=True)
    ]
    for row, text in zip(rows, texts, strict=True):
        if not re.search(
            r"\d[:.]\d\d[:.]\d\d(?!\d)|\d{6}", text.split(maxsplit=1)[-1] if row["date"] else text
        ):
            cause = "has no seconds. If a spreadsheet saved it, format the column with seconds first"
            raise InputError(f"{table.where(row)}: the time {text.strip()!r} {cause}.")
    moments, day_first = _one_reading(table, rows, texts)
    zone = next((each.tzinfo for each in moments if each.tzinfo), UTC)
    times = [each.replace(tzinfo=each.tzinfo or zone).timestamp() for each in moments]
    if (dated := [each.year > 1970 for each in moments]) != [dated[0]] * len(dated):
        raise InputError(f"{table.where(rows[dated.index(not dated[0])])}: only some times have a date.")
    if not dated[0] and any(abs(b - a) > 0.8 * DAY for a, b in pairwise(times)):  # it runs past midnight
        times = [time + DAY * (time < DAY / 2) for time in times]
    return times, Clock(dated[0], not dated[0], zone, day_first)


def _numbers(table: Table, rows: Sequence[Row]) -> tuple[list[float], Clock]:
    column, times = table.columns["time"], []
    for row in rows:
        text = row["time"].removesuffix("s").strip()
        if "e+" in text.lower():
            raise InputError(f"{table.where(row)}: a spreadsheet has rounded the time to {text}.")
        # Seconds are not grouped in thousands, so one mark is the decimal one.
        plain = text.count(",") + text.count(".") < 2 and not re.search("[eE]", text)
        times.append(float(text.replace(",", ".")) if plain else table.number(row, "time"))
        if not abs(times[-1]) < 4e12:
            raise InputError(f"{table.where(row)}: {text} is not a time in seconds or milliseconds.")
    if min(times) > 1e11 or re.search(r"(?:\b|_)(?:ms|millis\w*)\b|[a-z]Ms$", table.header[column]):
        times = [time / 1000 for time in times]
    elif min(times) > 40000 and max(times) < min(times) + 2 and all(len(row["time"]) > 10 for row in rows):
        times = [round((time - _EXCEL_DAYS) * DAY, 2) for time in times]
    return times, Clock(dated=min(times) > 1e8)


def _one_reading(table: Table, rows: Sequence[Row], texts: Sequence[str]) -> tuple[list[datetime], bool]:
    """Only the time between scans matters, so the order of day and month does only where the date changes."""
    readings: dict[bool, list[datetime]] = {False: [], True: []}
    for row, text in zip(rows, texts, strict=True):
        try:
            for day_first, moments in readings.items():
                moments.append(_parsed(text.strip(), day_first, _NO_DATE))
        except (ValueError, OverflowError) as error:
            raise InputError(f"{table.where(row)}: {text.strip()!r} is not a time.") from error
    span = {
        order: (max(days := [m.date() for m in found]) - min(days)).days for order, found in readings.items()
    }
    if readings[False] != readings[True] and min(span.values()) > 27:
        raise InputError(
            f"{table.path}: its dates could be day first or month first. Write them as 2026-12-31."
        )
    day_first = span[True] < span[False] or (span[True] == span[False] and "/" not in texts[0])
    return readings[day_first], day_first


def _parsed(text: str, day_first: bool, default: datetime) -> datetime:
    text = re.sub(r"(?<![\d.])(\d{1,2})\.(\d\d)\.(\d\d)$", r"\1:\2:\3", text)
    with warnings.catch_warnings(action="ignore"):  # of a zone's name, which all the rows share
        return parser.parse(text[:80], default=default, dayfirst=day_first and not _YEAR_FIRST.match(text))
