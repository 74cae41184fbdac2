"""A checkout lane as it runs: frames and scans in, events out. It advises, and never acts on a sale."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial, wraps
from math import inf, isfinite
from typing import Any, Concatenate, ParamSpec

from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.prices import Prices
from twicelook.core.arrays import Pixels, shrink
from twicelook.core.errors import ConflictError, InputError, NotFoundError
from twicelook.core.gtin import is_rounded
from twicelook.datasets.barcode_lists import rounded
from twicelook.datasets.join import UNKNOWN
from twicelook.datasets.name_matching import code_key, sku_key
from twicelook.lane import live_events as told
from twicelook.lane.diagnostics import mistimed
from twicelook.lane.evidence import LiveEvidence
from twicelook.lane.ledger import Ledger, record_of
from twicelook.lane.live_events import LaneEvent
from twicelook.lane.live_findings import KEPT, LiveFindings
from twicelook.lane.records import FULL_SIZE, Box, LazyFrame, Scan, Stretch, Track
from twicelook.lane.session import LaneSession, Look
from twicelook.lane.tracks import Tracklet
from twicelook.lane.units import Sale, Unit
from twicelook.lane.zones import Zone, read_zones
from twicelook.media.images import as_pixels

P = ParamSpec("P")
_JUDGED_EVERY = 0.25  # seconds
_EMPTY_FOR, _ABANDONED = 30.0, 600.0  # seconds that end a sale: with no id and an empty counter, and any
_MOST_UNITS = 1000
_LOST = "The camera's picture was lost."
_UNCLEAR = "An unknown thing has lain there from the start, and is not counted."


def telling(method: Callable[Concatenate[Any, P], None]) -> Callable[Concatenate[Any, P], list[LaneEvent]]:
    """A lane's method that takes its lock, and gives the events that it has caused."""

    @wraps(method)
    def locked(lane: "LiveLane", /, *args: P.args, **kwargs: P.kwargs) -> list[LaneEvent]:
        with lane.lock:
            if lane.closed:
                raise ConflictError("The lane has been closed.")
            lane.listeners.append((events := list[LaneEvent]()).append)
            try:
                method(lane, *args, **kwargs)
            finally:
                lane.listeners.remove(events.append)
        return events

    return locked


class LiveLane:
    """``twicelook.Lane`` makes one from files. Any thread may call it."""

    def __init__(
        self,
        counter: ProductCounter | None,
        prices: Prices,
        codes: Mapping[str, str],
        region: Box | None = None,
        live: bool = False,
        name: str = "",
    ) -> None:
        """``codes`` gives the SKU for the ``code_key`` of each name and barcode that a till may send."""
        self.counter, self.prices, self.codes, self.name = counter, prices, dict(codes), name
        self.lock, self.closed, self.next_id = threading.RLock(), False, 1
        self.listeners: list[Callable[[LaneEvent], None]] = []
        self.on_frame: list[Callable[[], None]] = []
        self.on_look: list[Callable[[Look], None]] = []
        self.on_track: list[Callable[[Track], None]] = []
        """Each is called with every event, after every frame, with every look, and with every final track."""
        self.time, self.frames, self.dropped, self.till = 0.0, 0, 0, False
        """``time`` is the latest frame's. Until a ``till`` is expected, there are no findings."""
        self.frame: LazyFrame | None = None
        self.session: LaneSession | None = None
        self.evidence: LiveEvidence | None = LiveEvidence()
        self.findings, self._ledger = LiveFindings(_skus(counter), joined_late=live), Ledger()
        self._region, self._live, self._zones = region, live, list[Zone]()
        self._empty: Pixels | None = None
        self._judged_at, self._scans, self._tracks = -inf, 0, 0
        self._till_knows_skus = self._something_came = self._finished = False
        self._names: dict[Tracklet, str] = {}
        self._gap: Stretch | None = None
        self._fault: Stretch | None = None
        self._last_basket = _content(self.basket)

    @property
    def size(self) -> tuple[int, int] | None:
        return self.session.size if self.session else None

    @property
    def sale_number(self) -> int:
        return self._ledger.sale.number

    @sale_number.setter
    def sale_number(self, number: int) -> None:
        self._ledger.sale.number = number

    @property
    def in_sale(self) -> bool:
        return self._ledger.in_sale

    @property
    def scans(self) -> list[Scan]:
        return [scan for scan in self.findings.scans if scan.sale_number == self.sale_number]

    @property
    def zones(self) -> list[Zone]:
        return self._zones

    @zones.setter
    def zones(self, zones: Iterable[Zone]) -> None:
        with self.lock:
            self._zones = read_zones(zones)
            if self.session:
                self.session.zone_map = None

    def set_empty(self, picture: Pixels | None = None) -> None:
        """What this picture of the counter shows is not counted. The default is the latest frame."""
        with self.lock:
            if picture is None and self.frame is None:
                raise ConflictError("The lane has had no frame yet.")
            self._empty = self.frame(FULL_SIZE) if picture is None and self.frame else picture
            if self.session and self._empty is not None:
                self.session.set_empty(self._empty)

    @property
    def items(self) -> list[told.LaneItem]:
        """What is in view, with its boxes in the latest frame."""
        with self.lock:
            return [self._item(track) for track in self._in_view() if track.shown]

    @property
    def basket(self) -> told.BasketEvent:
        with self.lock:
            doubts = [fault.message for fault in (self._gap, self._fault, self._unclear()) if fault]
            return told.BasketEvent(
                time=self.time,
                **dict(self._ledger.on_counter(self.prices, doubts)),
                sale=self._ledger.bill(self.prices, doubts),
                transaction=self._ledger.sale.transaction,
                sale_number=self.sale_number,
                ended=False,
                frames=self.frames,
                dropped=self.dropped,
            )

    def units(self) -> list[Track]:
        """Those of the last minutes, each as one track."""
        with self.lock:
            return [record_of(unit, self.session.placed) for unit in self._ledger.units if self.session]

    @telling
    def update(self, frame: Pixels | LazyFrame, time: float, size: tuple[int, int] | None = None) -> None:
        """Take the next frame: an RGB array, with its time in seconds on any clock that runs forwards.

        A function that gives the frame at a wanted length needs the frame's ``size`` too.
        """
        if not isfinite(time) or (self.session and time <= self.time):
            raise InputError(f"Each frame needs a later time than the last, and {time} follows {self.time}.")
        if not callable(frame):
            size = as_pixels(frame).shape[1::-1]
            frame = partial(shrink, frame.copy())  # a camera reuses its buffer
        session = self.session or self._open(size, time)
        if size != session.size:
            raise InputError(f"The lane's frames are {session.size}, and this one is {size}.")
        self.time, self.frame = time, frame
        if gap := self._gap:
            self._gap, self.findings.stretches[gap.code, gap.start] = (
                None,
                gap.model_copy(update={"end": time}),
            )
            self._tell(told.SourceEvent(event="source_back", time=time, message="The picture is back."))
            self._tell_basket()
            session.look_again()
        if self.till and self.evidence:
            self.evidence.add_frame(frame, self.frames, time)
        look, self.frames = session.update(frame, time, self._zones), self.frames + 1
        self._take(session, look)
        if time >= self._judged_at + _JUDGED_EVERY and not self.findings.held:
            self._judge()
            ledger, sale = self._ledger, self._ledger.sale
            busy = sale.transaction or not all(unit.gone for unit in ledger.sold)
            if ledger.in_sale and time > sale.active_at + (_ABANDONED if busy else _EMPTY_FOR):
                self._end_sale(time)
        for hook in self.on_frame:
            hook()

    @telling
    def scan(
        self, sku: str, time: float | None = None, *, quantity: int = 1, transaction: str | None = None
    ) -> None:
        """Take a scan of a SKU or a barcode, by default at the time of the latest frame.

        A negative ``quantity`` is a void. Another ``transaction`` than the last ends that one.
        """
        time, sku = self._time(time), str(sku).strip()
        if not isinstance(quantity, int) or abs(quantity) > _MOST_UNITS or not (sku or quantity < 0):
            raise InputError(
                f"A scan needs a SKU or a barcode, and a whole quantity of at most {_MOST_UNITS}."
            )
        if not (known := self.codes.get(code_key(sku))) and is_rounded(sku):
            raise InputError(rounded("This scan", sku))
        if transaction is not None and str(transaction) != self._ledger.sale.transaction:
            self.start(transaction, time)
        if quantity < 0:
            own = [scan for scan in self.scans if not sku or sku_key(scan.sku) == sku_key(known or sku)]
            return self._void(own, -quantity, known or sku)
        # Where a till has names of its own, each of them would look like a swap.
        self._till_knows_skus |= bool(known) or not self.codes
        scan = Scan(id=self._scans + 1, time=time, sku=known or sku, quantity=quantity)
        scan.unresolved = not known and (code_key(sku).isdecimal() or not self._till_knows_skus)
        scan.transaction = self._ledger.sale.transaction
        self.take_scan(scan)

    @telling
    def take_scan(self, scan: Scan) -> None:
        """One that is resolved already, as a finished log's are."""
        if scan.transaction != self._ledger.sale.transaction:
            self.start(scan.transaction, scan.time - scan.lead)
        sale, self.till, self._scans = self._ledger.sale, True, max(self._scans, scan.id)
        scan.sale_number, sale.scanned_at, sale.active_at = sale.number, scan.time, max(self.time, scan.time)
        self.findings.scans.append(scan)
        self._acknowledge(scan.id, scan.sku, scan.quantity + scan.voided)
        if scan.voided:
            self._acknowledge(scan.id, scan.sku, -scan.voided)
        self._tell_basket()

    @telling
    def void(self, scan: int) -> None:
        """Take back a scan of the open sale, by its id."""
        if not (own := [each for each in self.scans if each.id == scan and each.quantity]):
            raise NotFoundError(f"Scan {scan} does not stand in this sale.")
        self._void(own, own[0].quantity, own[0].sku)

    @telling
    def start(self, transaction: str | None = None, time: float | None = None) -> None:
        """Start a transaction. Products that were laid out since the last one belong to it."""
        if self._ledger.sale.transaction or self._ledger.sale.scanned_at is not None:
            self._end_sale(self._time(time), hand_over=True)
        self.till, self._ledger.sale.active_at = True, self.time
        self._ledger.sale.transaction = None if transaction is None else str(transaction)
        self._tell_basket()

    @telling
    def end(self, time: float | None = None) -> None:
        """End the transaction. No more scans are waited for, so its findings come sooner."""
        self.findings.transaction_ends.append(self._time(time))
        self._judge()
        self._end_sale(self._time(time))

    @telling
    def lost(self, message: str = _LOST) -> None:
        """Say that no frames are coming. Nothing near the gap raises an alert. The next frame ends it."""
        if not self._gap:
            self._gap = Stretch(code="source_lost", start=self.time, end=inf, message=_LOST)
            self._ledger.sale.doubts |= {_LOST: None} if self.in_sale else {}
            self._tell(told.SourceEvent(event="source_lost", time=self.time, message=message))
            self._tell_basket()

    @telling
    def distrust(self, stretch: Stretch) -> None:
        """Tell the lane of a fault that its frames do not show. An endless one lasts until it is closed."""
        self.findings.stretches[stretch.code, stretch.start] = stretch
        if self.in_sale and stretch.end - stretch.start > 1 and stretch.code != "scans_lost":
            self._ledger.sale.doubts[stretch.message] = None  # a product could have passed
        end = stretch.end if isfinite(stretch.end) else None
        self._tell(told.UntrustedEvent(time=self.time, **dict(stretch) | {"end": end}))

    @telling
    def finish_looks(self) -> None:
        """After the last frame: wait for the look that is under way."""
        if self.session and not self._finished:
            self._finished = True
            self.session.diagnostics.close()
            self._take(self.session, self.session.take_look(last=True))

    def close(self, cut_short: bool = False) -> list[LaneEvent]:
        """Give the last findings and the last basket. ``cut_short`` says that a sale may be going on."""
        with self.lock:
            return [] if self.closed else self._close(cut_short)

    @telling
    def _close(self, cut_short: bool) -> None:
        self.finish_looks()
        self.closed, self.findings.cut_short = True, cut_short
        self._judge()
        self._end_sale(self.time)
        for unit in self._ledger.units:
            self._release(unit)

    @telling
    def adopt(
        self, counter: ProductCounter, prices: Prices, codes: Mapping[str, str], named: Mapping[int, str]
    ) -> None:
        """Go on with another catalog. ``named`` are the SKUs that a person gave to tracks."""
        self.counter, self.prices, self.codes, self.findings.skus = (
            counter,
            prices,
            dict(codes),
            _skus(counter),
        )
        for track in [*self._ledger.sales, *self._in_view()]:
            track.given_name = named.get(track.id, track.given_name)
        for track in (each for each in self._in_view() if not each.known):  # its next looks decide anew
            track.votes = {sku: vote / 1000 for sku, vote in track.votes.items()}
            track.weight, track.clarity, track.fairness = min(track.weight, 1), 0, 0
        if self.session:
            self.session.counter = counter
            self.session.look_again()
            self._count([])

    def _open(self, size: tuple[int, int] | None, time: float) -> LaneSession:
        if size is None:
            raise InputError("A frame that is a function needs its size.")
        session = LaneSession(size, self.counter, self._region, self._live)
        if self._empty is not None:
            session.set_empty(self._empty)
        self.session, self.findings.start, self._ledger.sale.active_at = session, time, time
        for scan in self.findings.scans:
            scan.time = time if scan.time == -inf else scan.time
        return session

    def _time(self, time: float | None) -> float:
        if time is not None and not isfinite(time):
            raise InputError(f"{time} is not a time.")
        return time if time is not None else self.time if self.session else -inf

    def _tell(self, event: LaneEvent) -> None:
        event.id, event.lane, self.next_id = self.next_id, self.name, self.next_id + 1
        for listener in list(self.listeners):
            listener(event)

    def _in_view(self) -> list[Tracklet]:
        return self.session.tracker.tracks if self.session else []

    def _unclear(self) -> Stretch | None:
        """A thing that stays put while others come is a fixture. Until then, it may be a product."""
        if self._something_came or not any(track.real and not track.counted for track in self._in_view()):
            return None
        return Stretch(code="blocked", start=self.findings.start, end=inf, message=_UNCLEAR)

    def _take(self, session: LaneSession, look: Look | None) -> None:
        news, session.diagnostics.news = session.diagnostics.news, []
        for stretch in news:
            if not (stretch.code == "dropped" and mistimed(stretch.end, self.findings.stretches.values())):
                self.distrust(stretch)
        if look:
            self.findings.looks.append(look.keyframe)
            self._count(look.ended)
            for hook in self.on_look:
                hook(look)
        before, fault = self._fault, session.diagnostics.ongoing() or session.overload
        self._fault = fault
        if (before and before.code) != (fault and fault.code):
            if fault:
                self._tell(told.UntrustedEvent(time=self.time, **dict(fault) | {"end": None}))
            self._tell_basket()

    def _count(self, ended: list[Tracklet]) -> None:
        """Bring the ledger up to date with the tracks, and tell what has changed."""
        assert self.session is not None
        session, ledger, tracks = self.session, self._ledger, [*ended, *self._in_view()]
        for track in tracks:
            if track.shown and not track.id:
                track.id = self._tracks = self._tracks + 1
            ledger.enter(track)
            self._something_came |= track.counted and track.came
            if track.glimpsed:
                ledger.sale.active_at = max(ledger.sale.active_at, track.seen.time)
        ledger.regroup(self.findings.told)
        for track in tracks:
            unit, was = ledger.unit_of(track), self._names.pop(track, None)
            if unit and was != unit.sku:
                self._tell_item("item_renamed" if was else "item_added", track, was=was)
            if unit and session.zone_map and session.zone_map.has_bypassed(unit.tracks, track):
                self._tell_item("item_bypassed", track)
            if unit and not track.ended:
                self._names[track] = unit.sku
            elif unit or was:
                self._tell_item("item_removed", track, sku=unit.sku if unit else was)
            if track.ended and track.best:
                if unit and self.evidence:
                    self.evidence.add_best(track, session)
                track.best = (*track.best[:2], None)
        self._tell_basket()

    def _item(self, track: Tracklet) -> told.LaneItem:
        assert self.session is not None
        unit, box = self._ledger.unit_of(track), self.session.placed(track.trail[-1].box)
        return told.LaneItem(
            track=track.id,
            sku=unit.sku if unit else UNKNOWN,
            sure=bool(unit and unit.sure),
            bbox=None if track.lost and track.misses and not track.ended else box,
            may_repeat=unit.id if unit and track in unit.returns else None,
            unit=unit.id if unit else None,
            counted=bool(unit),
        )

    def _tell_item(self, event: str, track: Tracklet, **fields: object) -> None:
        self._ledger.sale.active_at = max(self._ledger.sale.active_at, self.time)
        fields |= {"event": event, "time": self.time}
        self._tell(told.ItemEvent.model_validate(dict(self._item(track)) | fields))

    def _acknowledge(self, id: int | None, sku: str, quantity: int) -> None:
        sale = self._ledger.sale
        sale.scanned[sku_key(sku)] += quantity
        self._ledger.claim(sku_key(sku))
        self._ledger.regroup(self.findings.told)
        about = {"scan": id, "sku": sku, "quantity": quantity, "known": sku_key(sku) in self.findings.skus}
        when = {"time": self.time, "transaction": sale.transaction, "sale_number": sale.number}
        self._tell(told.ScanEvent.model_validate(about | when))

    def _void(self, scans: list[Scan], quantity: int, sku: str) -> None:
        """The latest go first."""
        if not any(scan.quantity for scan in scans):
            self._acknowledge(None, sku, 0)
        for scan in reversed(scans):
            if units := min(scan.quantity, quantity):
                self.findings.void(scan, units)
                self._acknowledge(scan.id, scan.sku, -units)
                quantity -= units
        self._tell_basket()

    def _tell_basket(self) -> None:
        before, self._last_basket = self._last_basket, _content(basket := self.basket)
        if before != self._last_basket:
            self._tell(basket)

    def _end_sale(self, time: float, hand_over: bool = False) -> None:
        ledger, following = self._ledger, Sale(self.sale_number + self.in_sale, self.time)
        ledger.sale.ended_at = time
        if hand_over:
            ledger.hand_over(following, time)
            ledger.regroup(self.findings.told)
        if self.in_sale or (self.closed and self._unclear()):
            self._tell(self.basket.model_copy(update={"ended": True}))
        ledger.previous, ledger.sale = ledger.sale, following
        self._last_basket = _content(self.basket)

    def _release(self, unit: Unit) -> None:
        for hook, track in ((hook, track) for hook in self.on_track for track in unit.tracks):
            assert self.session is not None
            hook(record_of(unit, self.session.placed, track))

    def _judge(self) -> None:
        self._judged_at, session, findings, ledger = self.time, self.session, self.findings, self._ledger
        if session is None or findings.held:
            return
        now = self.time if self.closed else session.looked_until
        units, done = ledger.units * self.till, findings.told
        untold = [record_of(u, session.placed) for u in units if done.isdisjoint(t.id for t in u.tracks)]
        untold += [record_of(u, session.placed, t) for u in units for t in u.returns if -t.id not in done]
        faults = [f for f in (self._gap, self._fault, self._unclear(), session.diagnostics.stalled()) if f]
        for finding in findings.due(now, untold, faults, self.closed):
            event = told.FindingEvent(**dict(finding) | {"time": self.time, "occurred": finding.time})
            sale = next((each for each in ledger.sales.values() if each.number == finding.sale_number), None)
            if sale and sale.scanned_at is None:
                event.transaction = sale.transaction
            if self.evidence:
                self.evidence.attach(event, session)
            self._tell(event)
        for unit in ledger.let_go(now - KEPT):
            self._release(unit)
        findings.forget(now, {track.id for track in ledger.sales})
        if self.evidence:
            self.evidence.forget(but=ledger.sales)


def _content(basket: told.BasketEvent) -> dict[str, Any]:
    return basket.model_dump(exclude={"time", "frames", "dropped", "sale_number"})


def _skus(counter: ProductCounter | None) -> set[str]:
    return {sku_key(sku) for sku in counter.catalog.index.skus} if counter and counter.catalog else set()
