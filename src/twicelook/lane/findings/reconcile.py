"""What was seen against what was scanned. A finding is advice to a reviewer, and says what was observed."""

from collections import Counter
from collections.abc import Sequence

from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.lane.findings.scan_match import (
    NEAR,
    REACH,
    Pair,
    estimate_offset,
    fits_in_another_zone,
    pair_up,
)
from twicelook.lane.records import (
    ALERTS,
    ClipResult,
    Finding,
    Kind,
    Moment,
    Offset,
    Scan,
    Stretch,
    Track,
)
from twicelook.lane.till_logs.reader import TillLog

_OFFSET_ERROR = 90  # seconds by which an estimate from receipts may be out
_SLOW_SALE = 300  # seconds from an item to its receipt
_SEVERAL_RECEIPTS = "The log gives only the minute, in which the item could be any of several customers'."
_BYPASSED = " It reached the bag zone without passing the scan zone."
_PAID_LATE = "The log times only receipts, and the item and the scan may be those of one slow sale."


def align(tracks: Sequence[Track], duration: float, log: TillLog, given: float | None) -> tuple[Offset, str]:
    """The log's time at the first frame, and why no finding can be trusted, if that is so."""
    offset, certain = given, True
    if offset is None:
        from_start = not log.clock.dated and (not log.scans or log.scans[0].time < duration + REACH)
        offset, certain = estimate_offset(tracks, log.scans, duration, from_start)
    found = Offset(
        seconds=offset,
        clock=log.clock.written(offset),
        source="given" if given is not None else "estimated" if certain else "uncertain",
    )
    doubt = (
        "" if certain else "The log fits the clip at more than one time, or at none. Give the clock offset."
    )
    began = min((scan.time - scan.lead for scan in log.scans), default=0)
    if not log.scans:
        doubt = "The log holds no scans, so its export may have failed."
    elif not (began - offset < duration + 60 and log.scans[-1].time - offset > -60):
        doubt = "The log does not cover the time of the clip. Check the clock offset."
    elif given is not None and log.scans[0].lead and fits_in_another_zone(tracks, log.scans, given):
        doubt = "The log fits the clip in another time zone. Give the offset with its zone: 14:03:20+01:00."
    return found, doubt


def by_clips_clock(scan: Scan, offset: float, duration: float, estimated: bool) -> Scan:
    """With a doubt, if an offset that is only estimated could put part of its sale outside the clip."""
    time, doubt = round(scan.time - offset, 3), scan.doubt
    inside = scan.lead + _OFFSET_ERROR < time < duration - _OFFSET_ERROR
    if estimated and scan.lead and (scan.by_minute or not inside):
        doubt = doubt or "Its sale may lie partly outside the clip. Give the clock offset."
    return scan.model_copy(update={"time": time, "doubt": doubt})


class Judge:
    """Judges the last minutes of a lane, from ``start`` to the clip's ``duration``. Each track is one unit.

    A lane that ``joined_late`` or was ``cut_short`` has no scans from before its start or after its end.
    """

    def __init__(
        self,
        clip: ClipResult,
        skus: set[str],
        start: float = 0,
        joined_late: bool = False,
        cut_short: bool = False,
    ) -> None:
        self._joined_late, self._cut_short = joined_late, cut_short
        self._clip, self._skus, self._start = clip, skus, start
        self._gaps = [stretch for stretch in clip.untrusted if _is_gap(stretch)]
        self._pairs = pair_up([track for track in clip.tracks if not track.may_repeat], clip.scans, 0)
        self._named = bool(skus) or any(track.sku != UNKNOWN for track in clip.tracks)
        tracks, self._seen = {pair.track.id for pair in self._pairs}, Counter(p.scan.id for p in self._pairs)
        self._lone_tracks = [track for track in clip.tracks if track.id not in tracks]
        self._lone_scans = [scan for scan in clip.scans if self._seen[scan.id] < scan.quantity]

    def findings(self) -> list[Finding]:
        return [
            *(self._finding(*self._of_pair(pair), pair.track, pair.scan) for pair in self._pairs),
            *(self._finding(*self._of_track(t), t, None) for t in self._lone_tracks),
            *(self._finding(*self._of_scan(s, self._seen[s.id]), None, s) for s in self._lone_scans),
        ]

    def _of_pair(self, pair: Pair) -> tuple[Kind, str]:
        track, scan = pair.track, pair.scan
        if pair.same:
            return "matched", f"{scan.sku} was seen and scanned."
        if not self._named:
            return (
                "matched",
                f"An item was in view when {scan.sku} was scanned. Without a catalog it has no name.",
            )
        if scan.doubt:
            doubt = scan.doubt
        elif scan.unresolved:
            doubt = f"No SKU is known for {scan.sku}."
        elif not track.sure or track.sku == UNKNOWN or not (track.clear or sku_key(scan.sku) in self._skus):
            doubt = "The item could not be named for sure."
        elif scan.by_minute:  # the item's own receipt may be the next
            doubt = _SEVERAL_RECEIPTS
        else:
            doubt = self._doubt_of_track(track) or self._gap(scan.time - REACH, scan.time + REACH)
        seen = f"{_called(track)} was in view when {scan.sku} was scanned."
        return ("cannot_tell", f"{seen} {doubt}") if doubt else ("scanned_as_other", seen)

    def _of_track(self, track: Track) -> tuple[Kind, str]:
        voided = self._voided(track)
        seen = (
            f"{_called(track)} was seen, and "
            f"{'its scan was voided' if voided else 'the log has no scan for it'}."
        )
        unnamed = (
            "It matches no SKU, and may not be for sale." if self._named and track.sku == UNKNOWN else ""
        )
        doubt = unnamed or self._doubt_of_track(track)
        # Another customer's item may have been given its scan.
        if any(self._alike(track, scan) for scan in self._of_several_receipts(track)):
            doubt = doubt or _SEVERAL_RECEIPTS
        if any(self._paid_late(track, scan) for scan in self._lone_scans):
            doubt = doubt or _PAID_LATE
        return ("cannot_tell", f"{seen} {doubt}") if doubt else ("seen_not_scanned", seen)

    def _of_several_receipts(self, track: Track) -> list[Scan]:
        """The scans of an item's minute, where the log gives no more and they are several customers'."""
        scans = [s for s in self._clip.scans if s.by_minute and s.quantity and _covers(s, track, REACH)]
        return scans if len({scan.transaction for scan in scans}) > 1 else []

    def _alike(self, track: Track, scan: Scan) -> bool:
        return not self._named or sku_key(track.sku) == sku_key(scan.sku)

    def _paid_late(self, track: Track, scan: Scan) -> bool:
        """Whether an item with no scan and a receipt's line with no item may belong together."""
        return bool(scan.lead) and abs(scan.time - track.rest) < _SLOW_SALE and self._alike(track, scan)

    def _voided(self, track: Track) -> Scan | None:
        voided = (
            scan for scan in self._clip.scans if scan.voided and sku_key(scan.sku) == sku_key(track.sku)
        )
        return next((scan for scan in voided if _covers(scan, track, NEAR)), None)

    def _doubt_of_track(self, track: Track) -> str:
        if track.may_repeat:
            return f"It may be the unit of track {track.may_repeat} again."
        if not track.came:
            return "It was not seen to arrive, so it may have been scanned before, or belong to no sale."
        if not track.certain_product:
            return "Neither its name nor its arrival was seen clearly."
        for stretch in self._clip.untrusted:
            if stretch.code == "bad_timestamps" and stretch.start <= track.end and stretch.end >= track.start:
                return stretch.message
        if gap := self._gap(track.start - NEAR, track.end + NEAR):
            return gap
        if self._cut_short and track.end > self._clip.duration - NEAR:
            return "The lane was stopped before it could be scanned."
        if not track.went and track.start > self._clip.duration - NEAR:
            return "The clip ends as it arrives."
        return ""

    def _of_scan(self, scan: Scan, seen: int) -> tuple[Kind, str]:
        told = (
            f"{scan.quantity} of {scan.sku} were scanned, and {seen} seen."
            if scan.quantity > 1
            else f"{scan.sku} was scanned, and no item was seen for it."
        )
        near = [look for look in self._clip.looks if -scan.lead - NEAR / 2 < look.time - scan.time < NEAR / 2]
        if not self._start - NEAR / 2 <= scan.time <= self._clip.duration + NEAR / 2:
            doubt = "The scan lies outside the clip."
        elif scan.lead and scan.time - scan.lead < self._start:
            doubt = "The log times only its receipt, and that sale may have begun before the clip."
        elif any(self._paid_late(track, scan) for track in self._lone_tracks):
            doubt = _PAID_LATE
        elif scan.by_minute and any(
            self._alike(track, scan) and scan in self._of_several_receipts(track)
            for track in self._clip.tracks
        ):
            doubt = _SEVERAL_RECEIPTS
        elif (self._joined_late and scan.time < self._start + NEAR) or (
            self._cut_short and scan.time > self._clip.duration - NEAR
        ):
            doubt = "The lane was starting or stopping."
        elif scan.doubt:
            doubt = scan.doubt
        elif scan.unresolved or (self._skus and sku_key(scan.sku) not in self._skus):
            doubt = "It is not in the catalog, and may be a fee or a service."
        elif poor := self._poor(scan.time - scan.lead - NEAR, scan.time + NEAR):
            doubt = poor
        elif gap := self._gap(scan.time - scan.lead - REACH, scan.time + REACH):
            doubt = gap
        elif any(look.reasons for look in near):
            doubt = "Something was in view that could not be made out."
        elif not all(look.settled for look in near):
            doubt = "Something moved at that time, and may have hidden the item."
        else:
            return "scanned_not_seen", told
        return "cannot_tell", f"{told} {doubt}"

    def _poor(self, start: float, end: float) -> str:
        return next((s.message for s in self._clip.untrusted if s.start <= end and s.end >= start), "")

    def _gap(self, start: float, end: float) -> str:
        return next((s.message for s in self._gaps if s.start <= end and s.end >= start), "")

    def _finding(self, kind: Kind, message: str, track: Track | None, scan: Scan | None) -> Finding:
        scan = scan or (self._voided(track) if track else None)
        frames = [track.best.model_copy()] if track else []
        if scan and (kind in ALERTS or not track):
            # The frames' own numbers and times are filled in from the clip.
            around = (0,) if track else (-1, 0, 1)
            times = dict.fromkeys(
                min(max(self._start, scan.time + step), self._clip.duration) for step in around
            )
            frames += [Moment(index=0, time=time) for time in times]
        return Finding(
            kind=kind,
            time=track.rest if track else scan.time if scan else 0,
            track=track.id if track else None,
            scan=scan.id if scan else None,
            seen=track.sku if track else None,
            scanned=scan.sku if scan else None,
            transaction=scan.transaction if scan else self._transaction_of(track),
            sale_number=next(each.sale_number for each in (scan, track) if each),
            message=message + _BYPASSED * bool(track and track.bypassed),
            frames=frames,
        )

    def _transaction_of(self, track: Track | None) -> str | None:
        """That of its receipt, or of its sale."""
        assert track is not None
        own = [
            scan
            for scan in self._clip.scans
            if (
                scan.time - scan.lead < track.rest <= scan.time
                if scan.lead
                else scan.sale_number == track.sale_number
            )
        ]
        nearest = min(own, key=lambda scan: abs(scan.time - track.rest), default=None)
        if self._of_several_receipts(track):
            return None
        return nearest.transaction if nearest else None


def _covers(scan: Scan, track: Track, slack: float) -> bool:
    """Whether it can have been made while the item was in view."""
    return track.start - slack <= scan.time <= track.end + slack + scan.lead


def _is_gap(stretch: Stretch) -> bool:
    """Whether a whole product, or a whole scan, could have gone by unnoticed."""
    long_drop = stretch.code == "dropped" and stretch.end - stretch.start >= NEAR
    return long_drop or stretch.code in ("source_lost", "overloaded", "scans_lost")


def _called(track: Track) -> str:
    return "An item" if track.sku == UNKNOWN else track.sku
