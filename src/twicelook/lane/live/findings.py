"""Findings while the lane runs: each is told once nothing that is still to come should change it."""

from collections import deque
from collections.abc import Collection, Sequence
from math import inf

from twicelook.core.keys import sku_key
from twicelook.lane.findings.reconcile import Judge
from twicelook.lane.findings.scan_match import NEAR, REACH
from twicelook.lane.records import ClipResult, Finding, Keyframe, Scan, Stretch, Track

KEPT = 300.0
"""Seconds for which a scan can still be voided, and its item is remembered."""
_LONGEST_WAIT = 120.0  # seconds, for an item that stays on the counter after another SKU was scanned


class LiveFindings:
    """Holds the last minutes of a lane, and has them judged as a clip would be."""

    def __init__(self, skus: set[str], joined_late: bool) -> None:
        self.skus, self.start, self.joined_late, self.cut_short = skus, 0.0, joined_late, False
        self.held = False
        """While it is set, nothing is told and nothing is forgotten."""
        self.doubt = ""
        """Why no finding can be trusted, if that is so."""
        self.span = -inf, inf
        """A long log's scans from outside this time only serve to explain a clip's first and last items."""
        self.scans: list[Scan] = []
        self.looks: deque[Keyframe] = deque()
        self.stretches: dict[tuple[str, float], Stretch] = {}
        self.transaction_ends: deque[float] = deque(maxlen=50)
        self.told: set[int] = set()
        """The units' ids. That of a track that may only repeat a unit is negative."""
        self._told_scans: dict[int, list[int]] = {}
        """With the tracks that each was paired with."""

    def void(self, scan: Scan, units: int) -> None:
        scan.quantity, scan.voided = scan.quantity - units, scan.voided + units
        self.told -= set(self._told_scans.pop(scan.id, []))

    def due(
        self, now: float, units: Sequence[Track], ongoing: Sequence[Stretch], last: bool
    ) -> list[Finding]:
        """``units`` are those not yet told. ``now`` is the latest look's time. ``last`` ends all waits."""
        tracks = {each.id: each for each in units}
        if not tracks and all(scan.id in self._told_scans or not scan.quantity for scan in self.scans):
            return []
        # A scan that has been told still shows which transaction an item belongs to.
        scans = {
            each.id: each.model_copy(update={"quantity": 0}) if each.id in self._told_scans else each
            for each in self.scans
        }
        clip = ClipResult.model_construct(
            file="",
            duration=now,
            tracks=list(tracks.values()),
            scans=list(scans.values()),
            looks=list(self.looks),
            untrusted=[*self.stretches.values(), *ongoing],
        )
        findings = Judge(clip, self.skus, self.start, self.joined_late, self.cut_short).findings()
        early = [f for f in findings if not last and now < self._due_at(f, tracks, scans)]
        # The units of one scan are told together.
        waiting = {f.scan for f in early if f.scan and scans[f.scan].quantity}
        told = [f for f in findings if f not in early and f.scan not in waiting]
        for finding in told:
            self._mark(finding, tracks.get(finding.track or 0))
            if self.doubt:
                finding.kind, finding.message = "cannot_tell", self.doubt
        told = [f for f in told if f.track or self.span[0] <= f.time <= self.span[1]]
        return sorted(told, key=lambda finding: finding.time)

    def _due_at(self, finding: Finding, tracks: dict[int, Track], scans: dict[int, Scan]) -> float:
        track, scan = tracks.get(finding.track or 0), scans.get(finding.scan or 0)
        if track is None:
            assert scan is not None
            # The item may be coming into view, and is counted only after several looks.
            return min(scan.time + REACH + NEAR, self._end_after(scan.time) + NEAR)
        gone = track.end if track.went else inf
        if scan and scan.quantity and finding.scanned:
            if finding.kind == "matched" and sku_key(track.sku) == sku_key(scan.sku):
                return min(scan.time + NEAR, self._end_after(scan.time))  # a slip is voided at once
            late = max(gone + REACH, scan.time + REACH + NEAR)
            return min(late, self._end_after(scan.time) + NEAR, scan.time + _LONGEST_WAIT)
        end = self._end_after(track.rest)
        if end >= gone:
            return min(gone + REACH, end)
        # It was still there when a transaction ended, so it may be the next customer's.
        return gone + (NEAR if end < inf and all(each.time <= end for each in self.scans) else REACH)

    def _end_after(self, time: float) -> float:
        return next((end for end in self.transaction_ends if end >= time), inf)

    def _mark(self, finding: Finding, track: Track | None) -> None:
        if finding.scan:
            self._told_scans.setdefault(finding.scan, []).extend([track.id] if track else [])
        if track:
            self.told.add(-track.id if track.may_repeat else track.id)

    def forget(self, now: float, known: Collection[int]) -> None:
        """What is older than ``KEPT`` has been told, or there was no till to set it against."""
        self.scans = [scan for scan in self.scans if scan.time > now - KEPT]
        self.told, scans = {id for id in self.told if abs(id) in known}, {scan.id for scan in self.scans}
        self._told_scans = {id: tracks for id, tracks in self._told_scans.items() if id in scans}
        while self.looks and self.looks[0].time < now - KEPT:
            self.looks.popleft()
        # An item that has lain there for hours needs only one of the gaps that it has lain through.
        old = sorted((each.end, key) for key, each in self.stretches.items() if each.end < now - KEPT - REACH)
        latest = {key[0]: key for _, key in old}
        for _, key in old:
            if key != latest[key[0]]:
                del self.stretches[key]
