"""Tracks in MOTChallenge's format: frame, id, left, top, width, height, and optionally more."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from twicelook.core.boxes import Boxes, Flags, Floats, Integers
from twicelook.core.errors import InputError
from twicelook.core.files import read_text
from twicelook.core.tables import Row, Table

_CELLS = re.compile(r"\s*[;\t]\s*"), re.compile(r"\s*,\s*"), re.compile(r"\s+")
_QUOTED_CELL = re.compile(r'", *"|", *[-\d]|\d, *"')
_COLUMNS = "frame", "id", "left", "top", "width", "height", "the seventh column"
_CLASS = re.compile(r"([0-9]{1,9})(?:[.,]0*)?")


@dataclass(frozen=True)
class Tracks:
    """``wanted`` is false where the seventh column is 0. ``category`` is the eighth, or else 0."""

    frame: Integers
    id: Integers
    xywh: Floats
    wanted: Flags
    category: Integers

    @classmethod
    def of(cls, frame: ArrayLike, id: ArrayLike, xywh: ArrayLike) -> "Tracks":
        """Of rows that are all wanted, and in the order of their frames."""
        boxes = Boxes.of(xywh, image=frame, sku=id)
        return cls(boxes.image, boxes.sku, boxes.xywh, np.ones(len(boxes), bool), np.zeros_like(boxes.sku))

    def __getitem__(self, rows: Flags) -> "Tracks":
        return Tracks(
            self.frame[rows], self.id[rows], self.xywh[rows], self.wanted[rows], self.category[rows]
        )


def is_mot(path: Path) -> bool:
    """Of the formats that are read, only this one has rows of bare numbers with separators between them."""
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file.read(2000).splitlines()[:6]:
            cells = [cell.casefold() for cell in _cells(line)]
            if len(cells) >= 6 and re.search("[,;\t]", line):
                headed = cells[0].startswith("frame") and re.fullmatch(r"(track|object)?[ _]?id", cells[1])
                return bool(headed) or all(re.fullmatch(r"[-+\d.,e\s]+", cell) for cell in cells)
    return False


def read_mot(path: Path, is_truth: bool = False) -> Tracks:
    """Rows in the order of their frames. Only the truth can mark a row as not to be scored."""
    rows: list[tuple[float, ...]] = []
    margins: set[int] = set()
    seen: set[tuple[int, int]] = set()
    lines = (text := read_text(path)).splitlines()
    # Only a spreadsheet writes decimal commas or groups digits, and its other numbers show which it did.
    is_sheet = ";" in text or '"' in text or ("\t" in text and "," in text)
    saved = [Row(0, _cells(line), {}) for line in lines] if is_sheet else []
    sheet = Table(path, ";" if ";" in text else ",", _COLUMNS, {}, saved)
    for number, line in enumerate(lines, 1):
        cells = _cells(line)
        is_heading = not rows and number < 6 and cells and _is_heading(cells)
        if not cells or is_heading:
            continue
        # A table may start in any column, but a row that starts in another has lost its first cell.
        margins.add(len(re.findall("[,;]", line[: len(line) - len(line.lstrip(' ,;\t"'))])))
        if len(margins) > 1:
            raise InputError(f"{path}, line {number}: this row or the one before it has no frame number.")
        try:
            frame, id, x, y, width, height, *more = _numbers(sheet, number, cells[:7])
            if not (abs(x) + abs(y) + width + height < 1e9 and min(width, height) >= 0):
                raise ValueError
            if not (frame.is_integer() and id.is_integer() and 0 <= frame < 2**31 and id < 2**31):
                raise ValueError
        except ValueError:
            raise InputError(
                f"{path}, line {number}: a track's row is frame, id, left, top, width, height, not "
                f"{line!r:.80}."
            ) from None
        if id < 0:
            raise InputError(
                f"{path}, line {number}: the id is {id:g}, so these are detections and not tracks."
            )
        wanted, key = not (is_truth and more == [0]), (int(frame), int(id))
        if wanted and key in seen:
            raise InputError(f"{path}, line {number}: track {key[1]} is in frame {key[0]} twice.")
        if wanted:
            seen.add(key)
        # With ten columns, the last three are a place in the world.
        category = _CLASS.fullmatch(cells[7]) if len(cells) in (8, 9) else None
        rows.append((*key, x, y, width, height, wanted, int(category[1]) if category else 0))
    table = np.array(sorted(rows), float).reshape(-1, 8)
    frames, ids, categories = table[:, [0, 1, 7]].astype(np.int64).T
    return Tracks(frames, ids, table[:, 2:6], table[:, 6] > 0, categories)


def _numbers(sheet: Table, line: int, cells: list[str]) -> list[float]:
    if not sheet.rows:
        return list(map(float, cells))
    return [sheet.number_at(Row(line, cells, {}), at) for at in range(len(cells))]


def _is_heading(cells: list[str]) -> bool:
    """A title or column headings, but not a row whose frame number is damaged."""
    return (
        not cells[0][-1:].isdecimal()
        and sum(cell[-1:].isdecimal() and not cell[0].isalpha() for cell in cells) < 5
    )


def _cells(line: str) -> list[str]:
    if _QUOTED_CELL.search(line):  # it may hold a comma, as "1,100" does
        return [cell.strip() for cell in next(csv.reader([line.strip(" ,")], skipinitialspace=True))]
    line = line.replace('"', "").strip(" ,;\t")
    return next((cells for mark in _CELLS if len(cells := mark.split(line)) > 1), [line] if line else [])
