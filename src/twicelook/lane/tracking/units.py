"""Units: the fewest products that explain a lane's tracks, and the sales that they belong to."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf

from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.lane.tracking.tracks import Tracklet
from twicelook.vision.flow import distance

_TOGETHER = 2  # looks that must show two tracks apart
_SAME_PLACE, _ELSEWHERE = 0.6, 2.0  # sizes of a product
_HANDLING = 3.0  # seconds for which a hand may hide a product


@dataclass(eq=False)
class Sale:
    number: int
    active_at: float
    """When a product last came or went, or was scanned."""
    transaction: str | None = None
    scanned_at: float | None = None
    ended_at: float = inf
    scanned: Counter[str] = field(default_factory=Counter)
    """By ``sku_key``."""
    doubts: dict[str, None] = field(default_factory=dict)
    past: Counter[str] = field(default_factory=Counter)
    """The units whose tracks have been let go."""


@dataclass(eq=False)
class Unit:
    tracks: list[Tracklet]
    sale: Sale

    @property
    def id(self) -> int:
        return self.tracks[0].id

    @property
    def votes(self) -> dict[str, float]:
        """Each name's share of all its looks, if it has a twentieth."""
        if given := [track.given_name for track in self.tracks if track.given_name]:
            return {given[-1]: 1}
        votes = sum((Counter(track.votes) for track in self.tracks), Counter[str]())
        return {sku: round(n / votes.total(), 3) for sku, n in votes.most_common() if n > votes.total() / 20}

    @property
    def sku(self) -> str:
        return self.tracks[0].sku if len(self.tracks) == 1 else next(iter(self.votes))

    @property
    def sure(self) -> bool:
        return any(track.sure for track in self.tracks) and self.votes[self.sku] >= 2 / 3

    @property
    def gone(self) -> bool:
        return all(track.ended for track in self.tracks)

    @property
    def returns(self) -> list[Tracklet]:
        """The tracks that may as well be of another unit, since it was out of the picture before them."""
        return [later for earlier, later in pairwise(self.tracks) if _was_away(earlier, later)]

    def may_explain(self, glimpse: Tracklet) -> bool:
        """Whether that may have been a part of this unit, or this unit on its way."""
        apart = min(max(_gap(track, glimpse), _gap(glimpse, track)) for track in self.tracks)
        return self.sku == glimpse.sku and apart < _HANDLING


def units_of(sales: Mapping[Tracklet, Sale], told: Collection[int]) -> list[Unit]:
    """``sales`` has each track's, in the order in which they were found. ``told`` are tracks' ids."""
    units: list[Unit] = []
    for track, sale in sales.items():
        stream = any(_trails(unit.tracks[-1], track) for unit in units)
        if free := [
            u for u in units if (not stream or u.tracks[-1].exit is None) and _may_be(u, track, sale)
        ]:
            min(free, key=lambda unit: _leap(unit.tracks[-1], track)).tracks.append(track)
        else:
            units.append(Unit([track], sale))
    # Only the till can tell a second unit from the first one seen again. A finding that was told must stand.
    counts = Counter((unit.sale, sku_key(unit.sku)) for unit in units)
    gaps = [
        (later.id in told, _was_away(earlier, later), _gap(earlier, later), later)
        for unit in units
        for earlier, later in pairwise(unit.tracks)
        if later.came and (_was_away(earlier, later) or not _same_place(earlier, later))
    ]
    for *_, track in sorted(gaps, key=lambda gap: gap[:3], reverse=True):
        unit, sale = next(each for each in units if track in each.tracks), sales[track]
        if counts[sale, key := sku_key(unit.sku)] + sale.past[unit.sku] < sale.scanned[key]:
            counts[sale, key] += 1
            units.append(Unit(unit.tracks[(at := unit.tracks.index(track)) :], sale))
            del unit.tracks[at:]
    return units


def _may_be(unit: Unit, track: Tracklet, sale: Sale) -> bool:
    first, last = unit.tracks[0], unit.tracks[-1]
    if not _alike(last, track) or any(
        max(track.beside[each.serial], each.beside[track.serial]) >= _TOGETHER for each in unit.tracks
    ):
        return False
    if sale is not unit.sale:  # only what was still there when its sale ended, and has not left since
        handled = last.seen.time >= unit.sale.ended_at and _gap(last, track) < _HANDLING
        return (
            last.exit is None
            and track.entry is None
            and (handled or (last.covered and _same_place(last, track)))
        )
    if _same_place(last, track) or (last.exit is not None and last.exit == track.entry):
        return True
    if last.exit is None:
        return not last.bagged or track.bagged
    # It left by one edge. A second one follows it the same way, or lies further along a row.
    opposite = (last.exit + 2) % 4
    follows = track.entry in (opposite, first.entry) if track.entry is not None else first.entry == opposite
    further = not (last.travelled or track.travelled) and _leap(last, track)[1] > _ELSEWHERE
    return not (further or (follows and (track.entry is not None or track.exit == last.exit)))


def _trails(ahead: Tracklet, track: Tracklet) -> bool:
    """Whether it turned up while a twin was on its way out. In such a stream, nothing comes back unseen."""
    leaving = ahead.travelled and ahead.exit not in (None, track.entry)
    return leaving and ahead.sku == track.sku and _gap(ahead, track) < 0 and track.trail[0].shot > 0


def _alike(a: Tracklet, b: Tracklet) -> bool:
    if a.sku == b.sku != UNKNOWN or (a.sure and b.sure and a.sku != b.sku):
        return a.sku == b.sku
    names = UNKNOWN not in (a.sku, b.sku) and max(a.share_of(b.sku), b.share_of(a.sku)) > 0.1
    soon = _gap(a, b) < _HANDLING and a.exit is None and b.entry is None
    return names or float(a.sighting.colours @ b.sighting.colours) > (0.6 if soon else 0.85)


def _gap(earlier: Tracklet, later: Tracklet) -> float:
    return later.trail[0].time - earlier.seen.time


def _leap(earlier: Tracklet, later: Tracklet) -> tuple[bool, float]:
    return earlier.sku != later.sku, distance(earlier.trail[-1].world, later.trail[0].world)


def _same_place(earlier: Tracklet, later: Tracklet) -> bool:
    return _leap(earlier, later)[1] < _SAME_PLACE


def _was_away(earlier: Tracklet, later: Tracklet) -> bool:
    """A camera that pans back to a product has not seen it move."""
    stayed = _same_place(earlier, later) and not (earlier.travelled or later.travelled)
    return (earlier.exit is not None or later.entry is not None) and not stayed
