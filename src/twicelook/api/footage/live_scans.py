"""Scans as they happen, from a file that grows or from standard input."""

import os
import queue
import threading
from collections import ChainMap
from collections.abc import Callable
from math import inf
from pathlib import Path

from twicelook.api.footage.options import STANDARD_INPUT
from twicelook.core.errors import InputError, os_errors_as
from twicelook.core.files import take_over_stdin
from twicelook.lane.findings.scan_match import REACH
from twicelook.lane.live.lane import LiveLane
from twicelook.lane.records import Stretch
from twicelook.lane.till_logs.layout import LogLayout
from twicelook.lane.till_logs.live_lines import LineReader, TillLine

_CHUNK = 2**16  # bytes, and so the longest line
_REMEMBERED = 256  # bytes before the place that has been read to
_REWRITING = 1.0  # seconds that a program may take to write the same file anew
_OLDEST = 120  # seconds by which a line may be older than the last of those that came with it
_NO_SCAN_YET = "No scan has arrived since the lane started, so the till may not be connected."


class _GrowingFile:
    """Gives what is added to it. A file that is replaced by another is read from its start."""

    def __init__(self, path: Path) -> None:
        with os_errors_as(InputError, f"Cannot read {path}"), path.open("rb") as file:
            self.head = file.read(_CHUNK)
            self._at = file.seek(max(0, file.seek(0, os.SEEK_END) - _CHUNK))
            tail = file.read()
        tail = tail[: tail.rfind(b"\n") + 1]  # the last line may be half written
        self._path, self._at, self._tail, self._differs = path, self._at + len(tail), tail[-_REMEMBERED:], inf

    def __call__(self, now: float) -> bytes | None:
        try:
            with self._path.open("rb") as file:
                file.seek(self._at - len(self._tail))
                same, new = file.read(len(self._tail)) == self._tail, file.read(_CHUNK)
        except OSError:
            return b""  # it is being replaced
        self._differs = inf if same else min(self._differs, now)
        if now > self._differs + _REWRITING:
            self._at, self._tail = 0, b""
        if not same:
            return b""
        self._at, self._tail = self._at + len(new), (self._tail + new)[-_REMEMBERED:]
        return new


def _standard_input() -> Callable[[float], bytes | None]:
    """Gives None once, at its end."""
    chunks: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    pipe = take_over_stdin()

    def read() -> None:
        while chunk := os.read(pipe.fileno(), _CHUNK):
            chunks.put(chunk)
        chunks.put(b"\n")
        chunks.put(None)

    threading.Thread(target=read, daemon=True).start()
    return lambda _: b"" if chunks.empty() else chunks.get()


class LiveScans:
    """A scan is timed by its arrival, so the till's clock need not agree with ours."""

    def __init__(self, lane: LiveLane, source: str | Path, layout: LogLayout) -> None:
        self._lane, self._partial = lane, b""
        piped = str(source) == STANDARD_INPUT
        self._codes = ChainMap(lane.codes)
        self._reader = LineReader(Path("The input" if piped else Path(source).name), self._codes, layout)
        self._more = _standard_input() if piped else _GrowingFile(Path(source))
        if isinstance(self._more, _GrowingFile):
            self._reader.take_header(self._more.head.decode("utf-8-sig", "replace").splitlines())
        lane.till, lane.findings.doubt = True, _NO_SCAN_YET

    def due(self, now: float, last: bool = False) -> None:
        if (new := self._more(now)) is None:
            self._lane.distrust(_missing(now, inf, "The till's input has ended."))
            return
        *whole, partial = (self._partial + new).replace(b"\r", b"\n").split(b"\n")
        self._partial = partial[-_CHUNK:]
        self._codes.maps[0] = self._lane.codes  # its catalog may have changed
        lines = self._reader.read([each.decode("utf-8-sig", "replace") for each in whole if each])
        latest = max((line.time for line in lines if line.time is not None), default=0)
        for line in lines:
            self._take(
                line, now - (0 if line.time is None or latest - line.time > _OLDEST else latest - line.time)
            )

    def _take(self, line: TillLine, time: float) -> None:
        lane = self._lane
        if line.kind == "unreadable":
            lane.distrust(_missing(time, time, line.sku))
        elif line.kind == "scan":
            lane.findings.doubt = "" if line.quantity > 0 else lane.findings.doubt
            lane.scan(line.sku, time, quantity=line.quantity, transaction=line.transaction)
        elif line.kind == "start":
            lane.start(line.transaction, time)
        else:
            lane.end(time)


def _missing(start: float, end: float, why: str) -> Stretch:
    """A scan that was missed could have been for any item within its reach."""
    message = f"Scans may be missing. {why}"
    return Stretch(
        code="scans_lost", start=round(start - REACH, 3), end=round(end + REACH, 3), message=message
    )
