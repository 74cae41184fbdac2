"""A finished log beside a recording: its scans are given to the lane as their times come."""

from collections import deque
from math import inf

from twicelook.core.keys import sku_key
from twicelook.lane.findings.reconcile import align, by_clips_clock
from twicelook.lane.findings.scan_match import BEFORE_CLIP, NEAR, is_clips_own
from twicelook.lane.live.lane import LiveLane
from twicelook.lane.records import Offset, Scan
from twicelook.lane.till_logs.reader import TillLog

_MOST_HELD = 60  # units: more say no more about the clocks


class Replay:
    """Without an offset, findings are held back until the items have shown how the two clocks differ.

    So are those of a recording's receipts, which may fit the items only in another time zone.
    """

    def __init__(self, lane: LiveLane, log: TillLog, given: float | None, duration: float) -> None:
        self._lane, self._log, self._given, self._duration = lane, log, given, duration
        self._waiting, self._tried = deque[Scan](), 0.0
        self.offset: Offset | None = None
        self.scans: list[Scan] = []
        lane.till = lane.findings.held = True
        if given is not None and not (duration < inf and any(scan.lead for scan in log.scans)):
            self._settle(*align([], duration, log, given))

    def due(self, now: float, last: bool = False) -> None:
        lane = self._lane
        if lane.findings.held and (last or now > self._tried + 1):
            # By then, the latest item's own scan lies within the time that has been watched.
            self._tried, units = now, [u for u in lane.units() if last or u.rest < now - NEAR]
            early = [scan for scan in self._log.scans[: 4 * _MOST_HELD] if self._given is None]
            on_time = [u for u in units if any(_on_time(scan, u.sku, u.rest) for scan in early)]
            if last or len(units) >= _MOST_HELD:
                offset, doubt = align(units, self._duration if last else now, self._log, self._given)
                self._settle(offset, doubt)
            elif len(on_time) == len(units) > 1:
                offset, doubt = align([], self._duration, self._log, 0)
                self._settle(offset.model_copy(update={"source": "estimated"}), doubt)
        while self._waiting and (last or self._waiting[0].time - self._waiting[0].lead <= lane.time):
            lane.take_scan(self._waiting.popleft())

    def _settle(self, offset: Offset, doubt: str) -> None:
        findings, duration = self._lane.findings, self._duration
        self.offset, findings.held, findings.doubt = offset, False, doubt
        own = is_clips_own(self._log.scans, duration)
        findings.span = (-inf, inf) if own else (0, duration)
        for scan in self._log.scans:
            if own or -BEFORE_CLIP <= scan.time - offset.seconds <= duration + BEFORE_CLIP + scan.lead:
                self.scans.append(scan := by_clips_clock(scan, offset.seconds, duration, self._given is None))
                within = own or 0 <= scan.time <= duration + scan.lead
                (self._waiting if within else findings.scans).append(scan)


def _on_time(scan: Scan, sku: str, rest: float) -> bool:
    return abs(scan.time - rest) < NEAR / 2 and sku_key(scan.sku) == sku_key(sku)
