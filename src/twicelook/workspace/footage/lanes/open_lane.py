"""One lane of a server: where its frames come from, and what its page is shown."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from twicelook.api.footage.lane import Lane
from twicelook.api.footage.watch import drive, open_source
from twicelook.core.arrays import Pixels
from twicelook.core.errors import ConflictError, NotFoundError, TwicelookError
from twicelook.lane.live.events import BasketEvent, LaneEvent, LaneItem
from twicelook.lane.records import Scan
from twicelook.lane.tracking.teaching import Tap
from twicelook.lane.zones import Zone
from twicelook.media.streams import LoginError, SourceError
from twicelook.workspace.footage.lanes.days import Origin
from twicelook.workspace.footage.lanes.journal import Journal
from twicelook.workspace.footage.lanes.stored_events import last_events

_log = logging.getLogger("twicelook.lanes")
_SILENCE = 3.0  # seconds without a frame after which a client's camera counts as lost
_STORING, _GLANCE = 30.0, 0.2  # seconds that an answer waits for its events; less if its client asks again
_AFTER_A_CRASH = 5.0  # seconds
_MOST_HELD = 20


@dataclass
class Plan:
    """How to open a lane, and to open it again."""

    id: str
    origin: Origin
    named: bool = False
    """Whether it has the same id whenever it is opened."""
    source: str | None = field(default=None, repr=False)
    """None if a client sends the frames."""
    catalog: str | None = None
    """One of the workspace's. A folder is among the options."""
    options: dict[str, Any] = field(default_factory=dict)
    own_catalog: bool = False
    given_zones: list[Zone] = field(default_factory=list)
    """Those of the options, as they were when the lane was made."""


class LaneState(BaseModel):
    id: str
    title: str
    named: bool
    """Whether it is in the shop's file, or is the server's camera."""
    camera: bool
    """Whether the server reads its frames."""
    catalog: str | None
    own_catalog: bool
    """Whether the shop's file names its catalog."""
    status: Literal["waiting", "running", "lost", "closed"]
    closed: bool
    failure: str | None
    """Why its source cannot be read, or why that closed the lane, such as a refused login."""
    in_sale: bool
    basket: BasketEvent


class LaneView(LaneState):
    size: tuple[int, int] | None
    items: list[LaneItem]
    scans: list[Scan]
    """Of the open sale."""
    zones: list[Zone]
    events: list[LaneEvent]
    """The last 500 from the id ``after`` on, or else those of this call."""
    next: int
    """What to give as ``after`` next time."""


class OpenLane:
    def __init__(self, plan: Plan, make: Callable[[Plan], Lane], journal: Journal) -> None:
        self.plan, self._make, self._journal = plan, make, journal
        self.used, self.closed = time.monotonic(), threading.Event()
        self.changing = threading.RLock()
        """Held while its catalog is changed."""
        self.failure: str | None = None
        self._opened, self._framed = time.monotonic(), 0.0
        self._held: dict[int, Tap] = {}
        self._lost, self._driven, self._tried = False, False, threading.Event()
        self._thread: threading.Thread | None = None
        self.lane = self._new_lane()

    def _new_lane(self) -> Lane:
        lane = self._make(self.plan)
        lane.listeners += [partial(self._journal.add, self.plan.origin), self._note]
        return lane

    def _note(self, event: LaneEvent) -> None:
        if event.event in ("source_lost", "source_back"):
            self._lost = event.event == "source_lost"
            self.failure = event.message if self._lost and self.plan.source else None

    def state(self) -> LaneState:
        plan, lane, closed = self.plan, self.lane, self.closed.is_set()
        with lane.lock:
            return LaneState(
                id=plan.id,
                title=plan.origin.title,
                named=plan.named,
                camera=plan.source is not None,
                catalog=plan.catalog,
                own_catalog=plan.own_catalog,
                status="closed"
                if closed
                else "lost"
                if self._lost
                else "running"
                if lane.size
                else "waiting",
                closed=closed,
                failure=self.failure,
                in_sale=lane.in_sale,
                basket=lane.basket,
            )

    def do(self, action: Callable[[Lane], object], after: int | None = None, hurry: bool = False) -> LaneView:
        """Its events are read back from the store, so each has its id and its evidence."""
        first = self._journal.latest + 1 if after is None else after
        action(lane := self.lane)
        self.used = time.monotonic()
        with lane.lock:
            # A scan that came before the first frame has no time yet.
            scans = [each.model_copy(update={} if lane.size else {"time": 0}) for each in lane.scans]
            shown = dict(self.state(), size=lane.size, items=lane.items, scans=scans, zones=lane.zones)
        self._journal.catch_up(_GLANCE if hurry and after is not None else _STORING)
        latest, events = self._journal.latest, []
        if latest >= first:
            with self._journal.workspace.reading() as db:
                events = last_events(db, self.plan.id, first)
        return LaneView(**shown, events=events, next=max([latest, *(each.id for each in events)]) + 1)

    def view(self, after: int | None = None) -> LaneView:
        return self.do(lambda _: None, after, hurry=True)

    def add_frame(self, pixels: Pixels, at: float | None, after: int | None) -> LaneView:
        def update(lane: Lane) -> None:
            with lane.lock:
                if at is None:  # otherwise the client's own times show its gaps
                    self._framed = time.monotonic()
                arrived = round(max(self._framed - self._opened, lane.time + 0.001), 3)
                lane.update(pixels, arrived if at is None else at)

        if self.plan.source is not None:
            raise ConflictError("This lane takes its frames from the server's camera.")
        return self.do(update, after, hurry=True)

    def notice_silence(self) -> None:
        with self.lane.lock:
            if self._framed and time.monotonic() > self._framed + _SILENCE and not self.closed.is_set():
                self.lane.lost("No frames are coming.")

    def picture(self, side: int) -> Pixels:
        with self.lane.lock:
            if self.plan.source is None or self.lane.frame is None:
                raise NotFoundError("Only a lane on a camera of the server's has a picture to show.")
            return self.lane.frame(side)

    def hold(self, track: int) -> Tap:
        """Keeps the item's pictures, so that it can be named after it has left."""
        with self.lane.lock:
            self._held[track] = tap = self.lane.tap(track)
            self._held = dict(list(self._held.items())[-_MOST_HELD:])
        return tap

    def held(self, track: int) -> Tap:
        """After a restart the number is another product's, so no other picture may stand in."""
        if (tap := self._held.get(track)) is None:
            raise NotFoundError("The lane no longer has that product's picture. Tap the product again.")
        return tap

    def start(self) -> None:
        if self.plan.source is not None:
            self._thread = threading.Thread(target=self._keep_running, name="twicelook-lane", daemon=True)
            self._thread.start()

    def await_source(self) -> None:
        """Until it has been opened or has failed, the first time."""
        self._tried.wait()

    def _keep_running(self) -> None:
        """Only a refused login and the end of a recording stop it."""
        wait = 0.0
        while not self.closed.wait(wait):
            try:
                if self._driven:
                    self._start_again()
                source = open_source(str(self.plan.source), certificate=self.lane.options.certificate)
                for _ in drive(self.lane, source, self.closed, self._started):
                    pass
                break
            except LoginError as error:
                self._fail(str(error))
                break
            except TwicelookError as error:
                self._fail(str(error))
                wait = (error if isinstance(error, SourceError) else SourceError()).wait_after(wait)
            except Exception as error:
                self._fail(f"The lane failed with {type(error).__name__}, and starts again.", error)
                wait = _AFTER_A_CRASH
        self._close()

    def _started(self, *_: object) -> None:
        self.failure, self._driven = None, True
        self._tried.set()

    def _fail(self, cause: str, bug: Exception | None = None) -> None:
        if cause != self.failure:
            _log.error("%s: %s", self.plan.origin.title, cause, exc_info=bug)
        if not self._driven:  # otherwise the driver has told the lane
            self.lane.lost(cause)
        self.failure, self._lost = cause, True
        self._tried.set()

    def _start_again(self) -> None:
        """A source that is opened anew has a new clock, and so needs a new lane."""
        with self.changing:
            self._end_sale()
            self._journal.catch_up(_STORING)  # the new lane numbers its sales on from the stored ones
            self.lane, self._held, self._lost, self._driven = self._new_lane(), {}, False, False

    def close(self) -> None:
        """The sale that is under way gets its findings and its bill."""
        self.closed.set()
        if self._thread:
            self._thread.join(_STORING)
        self._close()

    def _close(self) -> None:
        self._end_sale()
        self.closed.set()
        self._tried.set()

    def _end_sale(self) -> None:
        try:
            self.lane.close(cut_short=True)
        except Exception:  # a lane that has crashed may not close either
            _log.exception("%s could not end its sale.", self.plan.origin.title)
