"""Tracks in MOTChallenge's format: frame, id, left, top, width, height, and optionally more."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twicelook.boxes import Floats, Integers
from twicelook.errors import InputError
from twicelook.tables import read_text

_CELLS = re.compile(r"\s*[;\t]\s*"), re.compile(r"\s*,\s*"), re.compile(r"\s+")


@dataclass(frozen=True)
class Tracks:
    frame: Integers
    id: Integers
    xywh: Floats


def is_mot(path: Path) -> bool:
    """Of the formats that are read, only this one has rows of bare numbers with separators between them."""
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file.read(2000).splitlines()[:6]:
            cells = [cell.casefold() for cell in _cells(line)]
            if len(cells) >= 6 and re.search("[,;\t]", line):
                headed = cells[0].startswith("frame") and re.fullmatch(r"(track|object)?[ _]?id", cells[1])
                return bool(headed) or all(re.fullmatch(r"[-+\d.,e]+", cell) for cell in cells)
    return False


def read_mot(path: Path, is_truth: bool = False) -> Tracks:
    """In the truth, a row with 0 in its seventh column is not to be scored."""
    rows: dict[tuple[int, int], list[float]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = _cells(line)
        if not cells or (not rows and number < 6 and not cells[0][-1:].isdecimal()):  # a title, or headings
            continue
        try:
            frame, id, x, y, width, height, *more = (float(cell.replace(",", ".")) for cell in cells[:7])
            if not (np.abs([x, y, width, height]).max() < 1e9 and min(width, height) >= 0):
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
        if (key := (int(frame), int(id))) in rows:
            raise InputError(f"{path}, line {number}: track {key[1]} is in frame {key[0]} twice.")
        if not (is_truth and more == [0]):
            rows[key] = [x, y, width, height]
    keys = np.array(sorted(rows), np.int64).reshape(-1, 2)
    return Tracks(keys[:, 0], keys[:, 1], np.array([rows[key] for key in sorted(rows)], float).reshape(-1, 4))


def _cells(line: str) -> list[str]:
    line = line.replace('"', "").strip(" ,;\t")
    return next((cells for mark in _CELLS if len(cells := mark.split(line)) > 1), [line] if line else [])
