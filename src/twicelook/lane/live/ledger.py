"""A lane's last minutes: which tracks are counted, in which sale, and what that makes of the bill."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from math import inf

from twicelook.checkout.prices import Bill, Prices
from twicelook.core.arrays import Floats
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.lane.findings.scan_match import NEAR
from twicelook.lane.records import Box, Moment, Track
from twicelook.lane.tracking.tracks import Tracklet
from twicelook.lane.tracking.units import Sale, Unit, units_of


class Ledger:
    def __init__(self) -> None:
        self.sale, self.units, self.sales = Sale(1, 0), list[Unit](), dict[Tracklet, Sale]()
        self.previous = Sale(0, 0, ended_at=-inf)
        self._glimpses = dict[Tracklet, Sale]()

    def enter(self, track: Tracklet) -> None:
        """One that is counted only after its sale has ended is not the next customer's."""
        late = track.came and not track.given_name and track.trail[0].time < self.previous.ended_at
        for book, belongs in (self.sales, track.counted), (self._glimpses, track.glimpsed):
            if belongs:
                book.setdefault(track, self.previous if late else self.sale)
            else:
                book.pop(track, None)

    def _missed(self) -> list[str]:
        """The open sale's glimpses, but for those that may be of a unit that was about at the time."""
        return [
            f"Something like {track.sku} was seen too briefly to be counted."
            for track, sale in self._glimpses.items()
            if sale is self.sale and not any(unit.may_explain(track) for unit in self.units)
        ]

    def claim(self, key: str) -> None:
        """A scan takes over a product that lay in view, and had no scan, when the sale before ended."""
        own, spare = (
            [u for u in self.units if u.sale is sale and sku_key(u.sku) == key]
            for sale in (self.sale, self.previous)
        )
        for unit in spare[self.previous.scanned[key] :][: max(0, self.sale.scanned[key] - len(own))]:
            if not unit.gone or unit.tracks[-1].seen.time > self.previous.ended_at:
                self.sales |= dict.fromkeys(unit.tracks, self.sale)

    def regroup(self, told: Collection[int]) -> None:
        self.units = units_of(self.sales, told)

    def unit_of(self, track: Tracklet) -> Unit | None:
        return next((unit for unit in self.units if track in unit.tracks), None)

    @property
    def sold(self) -> list[Unit]:
        return [unit for unit in self.units if unit.sale is self.sale]

    @property
    def in_sale(self) -> bool:
        begun = self.sale.transaction or self.sale.past or self.sale.scanned_at is not None
        return bool(begun or self.sold or self._missed())

    def on_counter(self, prices: Prices, doubts: Iterable[str]) -> Bill:
        units = [unit for unit in self.units if not unit.gone]
        return prices.bill((unit.sku for unit in units), [*_unsure(units), *doubts])

    def bill(self, prices: Prices, doubts: Iterable[str]) -> Bill:
        sale, units = self.sale, self.sold
        again = [
            f"{unit.sku} seems to have been put back, and is counted once."
            for unit in units
            if unit.returns and not sale.scanned[sku_key(unit.sku)]
        ]
        skus = sale.past + Counter(unit.sku for unit in units)
        return prices.bill(skus.elements(), [*doubts, *sale.doubts, *_unsure(units), *again, *self._missed()])

    def hand_over(self, following: Sale, time: float) -> None:
        """Where only a new id ends a sale, what came after its last scan is the next one's."""
        last = self.sale.ended_at = self.sale.scanned_at if self.sale.scanned_at is not None else time
        for track, sale in self.sales.items():
            later = self.sale.scanned_at is None or _rest(track) > last + NEAR or track.trail[0].time > time
            if sale is self.sale and later and (not track.ended or track.trail[-1].time > time - NEAR):
                self.sales[track] = following

    def let_go(self, before: float) -> list[Unit]:
        """Gives the units that left before then, which now remain only in their sale's bill."""
        if glimpses := [track for track in self._glimpses if track.ended and track.seen.time < before]:
            self.sale.doubts |= dict.fromkeys(self._missed())
            self._glimpses = {track: sale for track, sale in self._glimpses.items() if track not in glimpses}
        old = [u for u in self.units if u.gone and max(t.trail[-1].time for t in u.tracks) < before]
        for unit in old:
            self.units.remove(unit)
            unit.sale.past[unit.sku] += 1
            unit.sale.doubts |= dict.fromkeys(_unsure([unit]))
            for track in unit.tracks:
                del self.sales[track]
        return old


def record_of(unit: Unit, placed: Callable[[Floats], Box], only: Tracklet | None = None) -> Track:
    """The whole unit as one track, or else one of its tracks with its path."""
    tracks = [only] if only else unit.tracks
    first, last = tracks[0].trail[0], max((each.trail[-1] for each in tracks), key=lambda step: step.shot)
    _, best, _ = max((each.best for each in tracks if each.best), key=lambda best: best[0])
    return Track(
        id=tracks[0].id,
        sku=unit.sku,
        start=first.time,
        end=last.time,
        first=first.shot,
        last=last.shot,
        rest=_rest(tracks[0]),
        best=Moment(index=best.shot, time=best.time, bbox=placed(best.box)),
        votes=unit.votes,
        sure=unit.sure,
        certain_product=any(each.sure or each.carried for each in tracks),
        clear=any(each.clear for each in tracks),
        came=tracks[0].came,
        went=all(each.ended for each in tracks),
        unit=unit.id,
        may_repeat=unit.id if only in unit.returns else None,
        bypassed=any(each.bypassed for each in tracks),
        sale_number=unit.sale.number,
        path=[(step.shot, *placed(step.box)) for step in only.trail] if only else [],
    )


def _rest(track: Tracklet) -> float:
    """When it first lay still, or else the middle of its way."""
    return track.rest if track.rest is not None else round((track.trail[0].time + track.seen.time) / 2, 3)


def _unsure(units: Iterable[Unit]) -> list[str]:
    return [f"{unit.sku} is in doubt." for unit in units if not unit.sure and unit.sku != UNKNOWN]
