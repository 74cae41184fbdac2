"""A finished log beside a recording: its scans are given to the lane as their times come."""

from collections import deque

from twicelook.datasets.name_matching import sku_key
from twicelook.lane.live import LiveLane
from twicelook.lane.live_events import FindingEvent, LaneEvent
from twicelook.lane.reconcile import align, by_clips_clock
from twicelook.lane.records import Scan
from twicelook.lane.scan_match import BEFORE_CLIP, NEAR, is_clips_own
from twicelook.lane.till_logs.reader import TillLog

_ENOUGH, _MOST = 6, 60  # tracks: to estimate the clock offset from, and to wait for if it is unsure


class Replay:
    """Without an offset, findings are held back until the items have shown how the two clocks differ."""

    def __init__(self, lane: LiveLane, log: TillLog, offset: float | None, duration: float) -> None:
        self._lane, self._log, self._duration, self._tried = lane, log, duration, 0
        self._scans: deque[Scan] = deque()
        self._its_own = is_clips_own(log.scans, duration)
        self._estimated = offset is None
        lane.till = lane.findings.held = True
        if offset is not None:
            self._settle(offset)

    def due(self, last: bool = False) -> list[LaneEvent]:
        if self._lane.findings.held:
            self._estimate(last)
        events: list[LaneEvent] = []
        while self._scans and (last or self._scans[0].time - self._scans[0].lead <= self._lane.time):
            events += self._lane.take_scan(self._scans.popleft())
        return events

    def concerns(self, event: LaneEvent) -> bool:
        """A long log's scans from just outside the clip only serve to explain its first and last items."""
        if self._its_own or not isinstance(event, FindingEvent) or event.track:
            return True
        return 0 <= event.occurred <= self._duration

    def _estimate(self, last: bool) -> None:
        lane, log = self._lane, self._log
        tracks = lane.tracks()
        # By then, the latest item's own scan lies within the time that has been watched.
        tracks = tracks if last else [track for track in tracks if track.rest < lane.time - NEAR]
        if not last and len(tracks) == self._tried:
            return
        self._tried = len(tracks)
        on_time = sum(
            any(abs(s.time - t.rest) < NEAR / 2 and sku_key(s.sku) == sku_key(t.sku) for s in log.scans)
            for t in tracks
        )
        if not last and 2 * on_time >= len(tracks):
            self._settle(0)
        elif last or len(tracks) >= _ENOUGH:
            offset, _, doubt = align(tracks, self._duration if last else lane.time, log, None)
            if last or not doubt or len(tracks) >= _MOST:
                self._settle(offset.seconds, doubt)

    def _settle(self, offset: float, doubt: str = "") -> None:
        findings = self._lane.findings
        findings.held, findings.doubt = False, doubt or align([], self._duration, self._log, offset)[2]
        self._scans += (
            by_clips_clock(scan, offset, self._duration, self._estimated)
            for scan in self._log.scans
            if self._its_own or -BEFORE_CLIP <= scan.time - offset <= self._duration + BEFORE_CLIP + scan.lead
        )
