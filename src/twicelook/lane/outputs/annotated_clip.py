"""``--annotate``: the footage again, with what the lane made of each frame at the time."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from queue import Full, Queue
from typing import Self

from twicelook.core.arrays import Pixels
from twicelook.core.errors import OutputError
from twicelook.core.files import check_writable
from twicelook.core.s3 import S3Path
from twicelook.lane.live.events import BasketEvent, FindingEvent, LaneEvent, LaneItem
from twicelook.lane.outputs.overlay import LONG_SIDE, Overlay, Scene
from twicelook.lane.records import LazyFrame
from twicelook.lane.zones import Zone
from twicelook.media.clip_writer import comment_of, write_clip

_MARK = "Annotated by Twicelook"
_MOST_WAITING = 8  # frames


class Annotation:
    """It draws and encodes on a thread of its own. A ``live`` one drops frames rather than wait for that."""

    def __init__(self, path: Path, live: bool = False) -> None:
        if isinstance(path, S3Path) or path.suffix.lower() != ".mp4":
            raise OutputError(f"The annotated clip is a local file whose name ends in .mp4, and not {path}.")
        check_writable(path)
        if path.exists() and path.stat().st_size and comment_of(path) != _MARK:
            raise OutputError(f"{path} exists and is not an annotated clip. Name another file.")
        self._path, self._live = path, live
        self._waiting = Queue[tuple[Pixels, Scene] | None](_MOST_WAITING)
        self._findings = deque[FindingEvent](maxlen=20)
        self._ended: BasketEvent | None = None
        self._last: tuple[LazyFrame, Scene] | None = None
        self._thread = ThreadPoolExecutor(1, "twicelook-annotation")

    def __enter__(self) -> Self:
        self._written = self._thread.submit(self._write)
        return self

    def __exit__(self, failed: object, *_: object) -> None:
        if self._last:  # the last findings and the whole bill come after the last frame, which waits for them
            frame, scene = self._last
            ending = replace(scene, basket=self._shown(scene.basket), findings=list(self._findings))
            self._put((frame(LONG_SIDE), ending))
        self._put(None)
        self._thread.shutdown()
        if not failed:
            self._written.result()

    def tell(self, event: LaneEvent) -> None:
        """Each of the lane's events, including those that come between frames and after the last."""
        if isinstance(event, FindingEvent):
            self._findings.append(event)
        elif isinstance(event, BasketEvent) and event.ended:
            self._ended = event

    def add(
        self,
        frame: LazyFrame,
        size: tuple[int, int],
        time: float,
        items: Sequence[LaneItem],
        basket: BasketEvent,
        zones: Sequence[Zone] = (),
    ) -> None:
        if self._last and not (self._live and self._waiting.full()):
            self._put((self._last[0](LONG_SIDE), self._last[1]))
        self._last = frame, Scene(size, time, items, self._shown(basket), list(self._findings), zones)

    def _shown(self, basket: BasketEvent) -> BasketEvent:
        """A sale's bill stays until the next sale has a line."""
        if self._ended and (not basket.sale.lines or self._ended.time >= basket.time):
            return self._ended
        return basket

    def _put(self, shot: tuple[Pixels, Scene] | None) -> None:
        """Once the writer has failed, the lane goes on without it, and the error comes at the end."""
        while not self._written.done():
            try:
                return self._waiting.put(shot, timeout=0.1)
            except Full:
                continue

    def _write(self) -> None:
        def frames(shot: tuple[Pixels, Scene] | None, start: float) -> Iterator[tuple[float, Pixels]]:
            overlay = Overlay()
            while shot:
                yield shot[1].time - start, overlay.draw(*shot)
                shot = self._waiting.get()

        if first := self._waiting.get():  # a source that never opens leaves an earlier clip as it was
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_clip(self._path, frames(first, first[1].time), comment=_MARK, in_fragments=self._live)
