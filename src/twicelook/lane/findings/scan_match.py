"""Which scan belongs to which item, and so how far the till's clock is from the clip's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import scipy

from twicelook.core.arrays import Floats
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.lane.records import Scan, Track

REACH = 15.0
"""Seconds outside an item's time in view within which a scan of its SKU is still its own."""
NEAR = 3.0
"""The same for a scan of another SKU."""
BEFORE_CLIP = 60.0  # for an item that was there at the first frame, or still at the last
_TRIED = 24
_ZONES = range(-14 * 3600, 14 * 3600 + 1, 1800)  # seconds
_LONGEST_PAYING = 30  # seconds
_MOST_UNITS = 24  # of one scan: more cannot be told apart on a counter


@dataclass(frozen=True)
class Pair:
    track: Track
    scan: Scan
    same: bool
    worth: float


def pair_up(tracks: Sequence[Track], scans: Sequence[Scan], offset: float) -> list[Pair]:
    """Scans of the item's own SKU are paired first, in all doubt, and only then what is left by time."""
    if not tracks:
        return []
    first, last = min(t.start for t in tracks) - BEFORE_CLIP, max(t.end for t in tracks) + BEFORE_CLIP
    units = [
        scan
        for scan in scans
        if first <= scan.time - offset <= last + scan.lead
        for _ in range(min(scan.quantity, _MOST_UNITS))
    ]
    if not units:
        return []
    times = np.array([scan.time for scan in units]) - offset
    start, end, rest = np.array([(t.start, t.end, t.rest) for t in tracks]).T[..., None]
    came, went = np.array([(t.came, t.went) for t in tracks]).T[..., None]
    early, late = (start - times).clip(0), (times - [scan.lead for scan in units] - end).clip(0)
    outside = early * np.where(came, 1, REACH / BEFORE_CLIP) + late * np.where(went, 1, REACH / BEFORE_CLIP)
    closeness = 0.6 * np.exp(-outside / 3) + 0.4 * np.exp(-np.abs(times - rest) / 3)
    keys = np.array([sku_key(scan.sku) for scan in units])
    named = np.array([keys == sku_key(track.sku) for track in tracks])
    same = named | np.array([np.isin(keys, [sku_key(sku) for sku in track.votes]) for track in tracks])
    worth = np.where(
        same & (outside < REACH), 1 + 0.2 * named + closeness, 0.4 * closeness * (early + late < NEAR)
    )
    return [
        Pair(tracks[row], units[column], bool(worth[row, column] > 1), float(worth[row, column]))
        for row, column in zip(*scipy.optimize.linear_sum_assignment(worth, maximize=True), strict=True)
        if worth[row, column] > 0
    ]


def is_clips_own(scans: Sequence[Scan], duration: float) -> bool:
    """Whether a log, whose scans are in order, is too short to hold more than the clip's sales."""
    return not scans or scans[-1].time - scans[0].time <= duration + REACH


def estimate_offset(
    tracks: Sequence[Track], scans: Sequence[Scan], duration: float, from_start: bool
) -> tuple[float, bool]:
    """The log's time at the first frame, and whether no other fits as well.

    It includes the usual delay between an item coming to rest and its scan. ``from_start`` says that the
    log's times may count from the clip's own start.
    """
    times = np.array([scan.time for scan in scans])
    own = is_clips_own(scans, duration)
    if not tracks or not scans:
        if not scans or (from_start and times.min() <= duration):
            return 0.0, own
        return float((times.min() + times.max() - duration) / 2 if own else times[0]), own
    pairs_at = cache(partial(pair_up, tracks, scans))

    def pairing(offset: float) -> set[tuple[int, int]]:
        return {(pair.track.id, pair.scan.id) for pair in pairs_at(offset)}

    def fit(offset: float) -> float:
        pairs = pairs_at(offset)
        inside = [scan for scan in scans if 0 <= scan.time - offset <= duration]
        # Scans that are left over speak against an offset, and so do those of the clip's own log outside it.
        spare = sum(scan.quantity > 0 for scan in inside) - len({pair.scan.id for pair in pairs})
        return (
            sum(pair.worth for pair in pairs) - 0.3 * max(0, spare) - 0.35 * own * (len(scans) - len(inside))
        )

    fits = {offset: fit(offset) for offset in _candidates(tracks, scans, times)}
    if by_receipt := any(scan.lead for scan in scans):  # a receipt comes some time after its last item
        best = max(fits, key=lambda offset: fits[offset])
        fits |= {best + step: fit(best + step) for step in range(-_LONGEST_PAYING, _LONGEST_PAYING, 2)}
    best = max(fits, key=lambda offset: fits[offset])
    lags = [p.scan.time - p.track.rest for p in pairs_at(best) if p.same and p.track.came]
    if lags and fit(middle := float(np.median(lags))) >= fits[best] - 0.05:
        best, fits[middle] = middle, fit(middle)
    if from_start and fit(0) > fits[best] - 0.2 * len(tracks) and pairing(0) == pairing(best):
        return round(best, 2) if lags else 0.0, True
    apart = 2 * REACH + max((pair.scan.lead for pair in pairs_at(best)), default=0)
    rival = max((value for offset, value in fits.items() if abs(offset - best) > apart), default=-np.inf)
    named = sum(pair.same for pair in pairs_at(best))
    # In a long log, a few products turn up in the right order by chance, and more do within a receipt's time.
    enough = max(3, (0.8 if by_receipt else 0.5) * len(tracks))
    return round(best, 2), bool(own or (fits[best] > rival + 1.2 and named >= enough))


def fits_in_another_zone(tracks: Sequence[Track], scans: Sequence[Scan], offset: float) -> bool:
    """Whether the items are missing from the log, and are there if the offset is in another time zone."""

    def named(shift: int) -> int:
        return sum(pair.same for pair in pair_up(tracks, scans, offset + shift))

    enough = max(3, 0.8 * len(tracks))
    return 2 * named(0) < len(tracks) and any(named(shift) >= enough for shift in _ZONES)


def _candidates(tracks: Sequence[Track], scans: Sequence[Scan], times: Floats) -> list[float]:
    """Each item votes for every offset that puts a scan at its arrival, and most for its own SKU."""
    keys, step = np.array([sku_key(scan.sku) for scan in scans]), max(0.25, np.ptp(times) / 2e6)
    spread = float(np.median([scan.lead for scan in scans])) / 6  # of a receipt's scans, in seconds
    times = times - 1.5 * spread
    lowest = times.min() - max(track.rest for track in tracks) - 1
    votes = np.zeros(int((times.max() - lowest) / step) + 8)
    for track in tracks:
        weights = np.where((keys == sku_key(track.sku)) | (track.sku == UNKNOWN), 1, 0.15)
        np.add.at(votes, np.rint((times - track.rest - lowest) / step).astype(int), weights)
    votes = scipy.ndimage.gaussian_filter1d(votes, max(2, spread / step))
    peaks = np.flatnonzero((votes == scipy.ndimage.maximum_filter1d(votes, 5)) & (votes > 0))
    return [float(lowest + step * at) for at in peaks[np.argsort(-votes[peaks], kind="stable")[:_TRIED]]]
