"""The one loop over frames: a source and a till go into a lane, and its events come out."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from datetime import datetime
from typing import Protocol

from twicelook.lane.live.events import LaneEvent
from twicelook.lane.live.lane import LiveLane
from twicelook.lane.records import Stretch
from twicelook.media.clips import Clip
from twicelook.media.feed import Feed
from twicelook.media.streams import LoginError
from twicelook.media.timestamps import Bunches


class Till(Protocol):
    def due(self, now: float, last: bool = False) -> None:
        """Give the lane the scans up to that time, or else all that are left."""


def run(
    lane: LiveLane, source: Clip | Feed, till: Till | None, stop: threading.Event
) -> Generator[LaneEvent, None, None]:
    """Until the source ends or ``stop`` is set. The events include those that other threads cause."""
    events, failure = deque[LaneEvent](), None

    def stamp(event: LaneEvent) -> None:
        if isinstance(source, Feed):
            event.at = datetime.fromtimestamp(round(source.started + event.time, 3)).astimezone()
        events.append(event)

    lane.listeners.insert(0, stamp)
    try:
        try:
            for now in _play(lane, source) if isinstance(source, Clip) else _follow(lane, source):
                if till:
                    till.due(now)
                while events:
                    yield events.popleft()
                if cut_short := stop.is_set():
                    break
            else:
                cut_short = False
        except LoginError as error:  # the sale that was under way still gets its findings and its bill
            cut_short, failure = True, error
            lane.lost(str(error))
        lane.finish_looks()
        if till:
            till.due(lane.time, last=True)
        lane.close(cut_short)
        yield from events
    finally:
        lane.listeners.remove(stamp)
    if failure:
        raise failure


def _play(lane: LiveLane, clip: Clip) -> Iterator[float]:
    """Only the file can tell a gap in its timestamps from missing frames, so those are read first."""
    bunches, told = Bunches(), set[object]()
    for time in clip.times():
        bunches.add(time)

    def distrust(breaks: list) -> None:  # type: ignore[type-arg]
        for each in (each for each in breaks if each not in told):
            told.add(each)
            lane.distrust(Stretch(**vars(each)))

    distrust(bunches.breaks())
    for still in clip.stills():
        distrust(clip.breaks[-1:])
        lane.update(still.pixels, still.time, (clip.width, clip.height))
        yield still.time
    distrust(clip.breaks)


def _follow(lane: LiveLane, feed: Feed) -> Iterator[float]:
    while not feed.ended:
        frame, lane.dropped = feed.take(), feed.dropped
        if frame:
            lane.update(frame.pixels, frame.time, frame.size)
        elif why := feed.lost:
            lane.lost(why)
        yield round(feed.now, 3)
