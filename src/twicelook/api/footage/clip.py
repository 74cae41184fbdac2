"""One clip's result, gathered from the events of a lane that has played it."""

import hashlib
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from twicelook.api.footage.lane import annotated
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.prices import Prices
from twicelook.checkout.records import ReviewReason
from twicelook.core.arrays import Pixels
from twicelook.core.errors import ImageError, InputError
from twicelook.lane.driver import run
from twicelook.lane.findings.evidence import settle_moments
from twicelook.lane.live.events import BasketEvent, FindingEvent, LaneEvent, UntrustedEvent
from twicelook.lane.live.lane import LiveLane
from twicelook.lane.records import Box, ClipResult, Finding, Stretch, TransactionBill
from twicelook.lane.till_logs.reader import TillLog
from twicelook.lane.till_logs.replay import Replay
from twicelook.lane.tracking.diagnostics import mistimed
from twicelook.lane.zones import Zone
from twicelook.media.clips import Clip


@dataclass(frozen=True)
class ClipJob:
    """The function that the batch runner fans out. Without a counter, it gives diagnostics alone."""

    counter: ProductCounter | None = None
    region: Box | None = None
    keep_frames: bool = False
    log: TillLog | None = None
    offset: float | None = None
    prices: Prices | None = None
    zones: list[Zone] = field(default_factory=list)
    empty: Pixels | None = None
    annotate: Path | None = None

    def __call__(self, clip: tuple[Path, str]) -> ClipResult:
        path, name = clip
        result, started = ClipResult(file=name), time.perf_counter()
        try:
            with Clip(path) as opened:
                self._watch(opened, result)
        except ImageError as error:
            return ClipResult(file=name, error=ReviewReason.of(error))
        with path.open("rb") as file:
            result.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        result.seconds = round(time.perf_counter() - started, 3)
        return result

    def _watch(self, clip: Clip, result: ClipResult) -> None:
        lane = LiveLane(self.counter, self.prices or Prices(), {}, self.region)
        lane.zones, lane.evidence = self.zones, None  # the clip has every frame
        if self.empty is not None:
            lane.set_empty(self.empty)
        lane.on_look.append(lambda look: result.looks.append(look.keyframe))
        lane.on_track.append(result.tracks.append)
        if self.keep_frames:
            lane.on_frame.append(lambda: result.frames.append(lane.session.diagnostics.latest))  # type: ignore[union-attr]
        till = Replay(lane, self.log, self.offset, clip.times()[-1]) if self.log and self.counter else None
        with ExitStack() as stack:
            annotated(lane, self.annotate, stack)
            _gather([e for e in run(lane, clip, till, threading.Event()) if _is_kept(e)], result)
        result.width, result.height, result.frame_count = clip.width, clip.height, lane.frames
        result.duration, result.tracks = lane.time, sorted(result.tracks, key=lambda t: (t.first, t.id))
        if self.region and lane.session:
            window = lane.session.window
            result.region = window.left, window.top, window.width, window.height
        for frame in result.frames:
            frame.dropped *= not mistimed(frame.time, result.untrusted)
        if self.counter and not result.bills:
            result.bills = [TransactionBill(**dict(lane.basket.sale), transaction=None)]
        if till:
            (first, last), paired = lane.findings.span, {finding.scan for finding in result.findings}
            result.offset = till.offset
            result.scans = [scan for scan in till.scans if first <= scan.time <= last or scan.id in paired]
            settle_moments(result, clip)


def _is_kept(event: LaneEvent) -> bool:
    return event.ended if isinstance(event, BasketEvent) else isinstance(event, FindingEvent | UntrustedEvent)


def _gather(events: list[LaneEvent], result: ClipResult) -> None:
    stretches = {}
    for event in events:
        match event:
            case BasketEvent(transaction=transaction, sale_number=number):
                result.bills.append(
                    TransactionBill(**dict(event.sale), transaction=transaction, sale_number=number)
                )
            case FindingEvent():
                result.findings.append(Finding(**dict(event) | {"time": event.occurred}))
            case UntrustedEvent() if event.end is not None:
                stretches[event.code, event.start] = Stretch(**dict(event))
    result.findings.sort(key=lambda finding: finding.time)
    result.untrusted = sorted(stretches.values(), key=lambda stretch: stretch.start)


def parse_offset(offset: str | float | None, log: TillLog | None) -> float | None:
    if offset is None or offset == "":
        return None
    if log is None:
        raise InputError("An offset is between a clip and a till's log: add the scans.")
    return log.clock.offset(str(offset), log.scans[0].time if log.scans else 0)
