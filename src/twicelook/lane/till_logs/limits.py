"""How long a till's log may be."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TypeVar

from twicelook.core.errors import InputError

MOST_BYTES, MOST_ROWS = 50 * 10**6, 200_000
_Row = TypeVar("_Row")


def within_limit(path: Path, rows: Iterable[_Row]) -> list[_Row]:
    """Stops reading at the first row past the limit."""
    taken = list(islice(rows, MOST_ROWS + 1))
    if len(taken) > MOST_ROWS:
        raise too_long(path)
    return taken


def too_long(path: Path) -> InputError:
    return InputError(f"{path} is past the limit of {MOST_ROWS:,} scans. Export a shorter period.")
