"""Reading a live source on a thread of its own, so that whoever takes its frames never falls behind."""

import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from typing import Self

from twicelook.core.arrays import Pixels, fitted
from twicelook.media.streams import LoginError, RawFrame, Reader, SourceEnded, SourceError

_LATE = 0.25  # seconds after which a frame is dropped, if there is a newer one
_MOST_WAITING = 16
_SILENCE = 3.0  # seconds without a frame after which the source counts as lost
_FIRST_FRAME = 30.0  # seconds


@dataclass(frozen=True)
class LiveFrame:
    time: float
    """When it arrived, in seconds from the first frame."""
    size: tuple[int, int]
    """The first frame's, even if the source has come back with another."""
    _raw: RawFrame

    def pixels(self, side: int) -> Pixels:
        return self._raw.scaled(*fitted(self.size, side))


class Feed:
    """A source that is lost is opened again, ever more slowly, for as long as it takes.

    One that never opens is an error, and so is one that refuses its login.
    """

    def __init__(self, reader: Reader) -> None:
        self.dropped, self.started = 0, time.time()
        self._reader, self._waiting = reader, deque[LiveFrame]()
        self._changed, self._stop = threading.Condition(), threading.Event()
        self._origin, self._latest = time.monotonic(), -1.0
        self._size: tuple[int, int] | None = None
        self._failure: Exception | None = None
        self._lost: SourceError | None = None
        self._ended = False
        self._thread = threading.Thread(target=self._read, name="twicelook-feed", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        with self._changed:
            self._changed.wait_for(
                lambda: self._size or self._ended or self._lost or self._failure, _FIRST_FRAME
            )
        if self._size is None:
            self._stop.set()
            raise self._failure or self._lost or SourceError("The source gives no picture.")
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(1)

    @property
    def now(self) -> float:
        return time.monotonic() - self._origin

    @property
    def ended(self) -> bool:
        return self._ended and not self._waiting

    @property
    def lost(self) -> str:
        """Why no frames are coming, or nothing if they are."""
        if self._waiting or self._ended:
            return ""
        return str(self._lost or ("No frames are coming." if self.now > self._latest + _SILENCE else ""))

    def take(self, timeout: float = 0.1) -> LiveFrame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._ended or self._failure, timeout)
            if self._failure and not self._waiting:
                raise self._failure
            while len(self._waiting) > 1 and self._waiting[0].time < self.now - _LATE:
                self._waiting.popleft()
                self.dropped += 1
            return self._waiting.popleft() if self._waiting else None

    def _read(self) -> None:
        wait = 0.0
        while not (self._ended or self._stop.wait(wait)):
            try:
                with closing(self._reader()) as frames:
                    for frame in frames:
                        if self._stop.is_set():
                            return
                        self._put(frame)
                        wait = 0 if frame else wait
            except SourceEnded:
                self._ended = True
            except Exception as error:
                if isinstance(error, SourceError) and not isinstance(error, LoginError):
                    self._lost, wait = error, error.wait_after(wait)
                else:
                    self._failure = error  # the thread that takes the frames raises it
                    return
            finally:
                with self._changed:
                    self._changed.notify_all()

    def _put(self, raw: RawFrame | None) -> None:
        with self._changed:
            if raw is None or len(self._waiting) == _MOST_WAITING:
                self.dropped += 1
                if raw is None:
                    return
                self._waiting.popleft()
            if self._size is None:
                self._size, self._origin, self.started = raw.size, time.monotonic(), time.time()
            self._latest, self._lost = round(max(self.now, self._latest + 0.001), 3), None
            self._waiting.append(LiveFrame(self._latest, self._size, raw))
            self._changed.notify_all()
