"""A checkout lane as it runs: frames and scans in, events out. It advises, and never acts on a sale."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import inf, isfinite

from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.prices import Prices
from twicelook.core.arrays import Pixels, shrink
from twicelook.core.errors import ConflictError, InputError
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.lane.findings.evidence import LiveEvidence
from twicelook.lane.live import events as told
from twicelook.lane.live.events import LaneEvent
from twicelook.lane.live.findings import KEPT, LiveFindings
from twicelook.lane.live.ledger import record_of
from twicelook.lane.live.sales import LiveSales, telling
from twicelook.lane.records import FULL_SIZE, Box, LazyFrame, Stretch, Track
from twicelook.lane.tracking.diagnostics import mistimed
from twicelook.lane.tracking.session import LaneSession, Look
from twicelook.lane.tracking.tracks import Tracklet
from twicelook.lane.tracking.units import Unit
from twicelook.lane.zones import Zone, read_zones
from twicelook.media.images import as_pixels

_JUDGED_EVERY = 0.25  # seconds
_EMPTY_FOR, _ABANDONED = 30.0, 600.0  # seconds that end a sale: with no id and an empty counter, and any
_LOST = "The camera's picture was lost."
_UNCLEAR = "An unknown thing has lain there from the start, and is not counted."


class LiveLane(LiveSales):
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
        self.counter = counter
        self.on_frame: list[Callable[[], None]] = []
        self.on_look: list[Callable[[Look], None]] = []
        self.on_track: list[Callable[[Track], None]] = []
        """Each is called after every frame, with every look, and with every final track."""
        self.frame: LazyFrame | None = None
        self.session: LaneSession | None = None
        self.evidence: LiveEvidence | None = LiveEvidence()
        self._region, self._live, self._zones = region, live, list[Zone]()
        self._empty: Pixels | None = None
        self._judged_at, self._tracks = -inf, 0
        self._something_came = self._finished = False
        self._names: dict[Tracklet, str] = {}
        self._gap: Stretch | None = None
        self._fault: Stretch | None = None
        super().__init__(prices, codes, LiveFindings(_skus(counter), joined_late=live), name)

    @property
    def size(self) -> tuple[int, int] | None:
        return self.session.size if self.session else None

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
        self._end_sale(self.time, always=bool(self._unclear()))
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

    def _in_view(self) -> list[Tracklet]:
        return self.session.tracker.tracks if self.session else []

    def _faults(self) -> list[Stretch]:
        return [fault for fault in (self._gap, self._fault, self._unclear()) if fault]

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
        faults = [*self._faults(), *filter(None, [session.diagnostics.stalled()])]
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


def _skus(counter: ProductCounter | None) -> set[str]:
    return {sku_key(sku) for sku in counter.catalog.index.skus} if counter and counter.catalog else set()
