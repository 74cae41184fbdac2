"""A checkout lane as it runs: frames and scans in, events out. It advises, and never acts on a sale."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from math import inf, isfinite

from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.prices import Bill, Prices
from twicelook.core.arrays import Pixels, shrink
from twicelook.core.errors import ConflictError, InputError
from twicelook.datasets.name_matching import code_key, sku_key
from twicelook.lane import events as inner
from twicelook.lane.keyframes import LazyFrame
from twicelook.lane.live_events import (
    BasketEvent,
    FindingEvent,
    ItemEvent,
    LaneEvent,
    LaneItem,
    SourceEvent,
    UntrustedEvent,
)
from twicelook.lane.live_evidence import LiveEvidence
from twicelook.lane.live_findings import LiveFindings
from twicelook.lane.records import Box, Finding, Keyframe, Scan, Stretch, Track
from twicelook.lane.sale import UNCLEAR, Sale, doubts_of
from twicelook.lane.session import LaneSession
from twicelook.lane.tracker import PUT_BACK_WITHIN
from twicelook.media.images import as_pixels

_JUDGED_EVERY = 0.25  # seconds
_ABANDONED = 600.0  # seconds without activity after which a transaction ends, whatever lies on the counter
_MOST_UNITS = 1000
_LOST = "The camera's picture was lost."


class LiveLane:
    """``twicelook.Lane`` makes one from files. Call it from one thread at a time."""

    def __init__(
        self,
        counter: ProductCounter,
        prices: Prices,
        codes: Mapping[str, str],
        region: Box | None = None,
        live: bool = False,
    ) -> None:
        """``codes`` gives the SKU for the ``code_key`` of each name and barcode that a till may send."""
        self.counter, self.prices, self.frames, self.dropped = counter, prices, 0, 0
        self.on_keyframe: Callable[[Keyframe, LazyFrame], None] | None = None
        self.codes, self._region, self._live = dict(codes), region, live
        self.till = False
        """Whether scans are expected. Until they are, there are no findings."""
        self.findings = LiveFindings(_skus(counter), joined_late=live)
        self._till_knows_skus = False
        self._session: LaneSession | None = None
        self._evidence = LiveEvidence(1)
        self._now, self._judged_at, self._scans, self._closed = 0.0, -inf, 0, False
        self._sale, self._last_basket = Sale(), dict[str, object]()
        self._tracks: dict[int, Track] = {}
        self._boxes: dict[int, Box | None] = {}
        self._gap: Stretch | None = None
        self._fault: Stretch | None = None
        self._new_basket()

    @property
    def time(self) -> float:
        """Of the latest frame."""
        return self._now

    @property
    def size(self) -> tuple[int, int] | None:
        """The frames' width and height, once the first has come."""
        return self._session.size if self._session else None

    @property
    def items(self) -> list[LaneItem]:
        """What lies on the counter, with its boxes in the latest frame."""
        return [_item(track, self._boxes.get(id)) for id, track in self._tracks.items()]

    @property
    def basket(self) -> BasketEvent:
        return self._basket(ended=False)

    def update(
        self, frame: Pixels | LazyFrame, time: float, size: tuple[int, int] | None = None
    ) -> list[LaneEvent]:
        """Take the next frame: an RGB array, with its time in seconds on any clock that runs forwards.

        A function that gives the frame at a wanted length needs the frame's ``size`` too.
        """
        self._refuse_if_closed()
        if not isfinite(time) or (self._session and time <= self._now):
            raise InputError(f"Each frame needs a later time than the last, and {time} follows {self._now}.")
        if not callable(frame):
            size = as_pixels(frame).shape[1::-1]
            frame = partial(shrink, frame.copy())  # a camera reuses its buffer
        session = self._session or self._open(size, time)
        if size != session.size:
            raise InputError(f"The lane's frames are {session.size}, and this one is {size}.")
        self._now, events = time, list[LaneEvent]()
        if self._gap:
            self._note(self._gap.model_copy(update={"end": time}))
            self._gap = None
            events.append(SourceEvent(event="source_back", time=time, message="The picture is back."))
            events += self._new_basket()
            session.keyframes.look_again()
        if self.till:
            self._evidence.add_frame(frame, self.frames, time)
        told = session.update(frame, time)
        self.frames, self._boxes = self.frames + 1, session.boxes()
        events += self._take(told) + self._new_fault(session.diagnostics.ongoing())
        if time >= self._judged_at + _JUDGED_EVERY:
            events += self._judge() + self._end_if_idle()
        return events

    def scan(
        self, sku: str, time: float | None = None, *, quantity: int = 1, transaction: str | None = None
    ) -> list[LaneEvent]:
        """Take a scan of a SKU or a barcode, by default at the time of the latest frame.

        A negative ``quantity`` is a void. Another ``transaction`` than the last ends that one.
        """
        self._refuse_if_closed()
        time, sku, events = self._time(time), str(sku).strip(), list[LaneEvent]()
        if not isinstance(quantity, int) or abs(quantity) > _MOST_UNITS or not (sku or quantity < 0):
            raise InputError(
                f"A scan needs a SKU or a barcode, and a whole quantity of at most {_MOST_UNITS}."
            )
        if transaction is not None and str(transaction) != self._sale.transaction:
            events += self.start(transaction, time)
        known = self.codes.get(code_key(sku))
        if quantity < 0:
            taken = self.findings.void(known or sku, -quantity, self._sale.transaction)
            self._sale.scanned -= Counter(scan.sku for scan in taken)
            return events + self._new_basket()
        # Where a till has names of its own, each of them would look like a swap.
        self._till_knows_skus |= bool(known) or not self.codes
        scan = Scan(
            id=self._scans + 1,
            time=time,
            sku=known or sku,
            quantity=quantity,
            transaction=self._sale.transaction,
            unresolved=not known and (code_key(sku).isdecimal() or not self._till_knows_skus),
        )
        return events + self.take_scan(scan)

    def take_scan(self, scan: Scan) -> list[LaneEvent]:
        """One that is resolved already, as a finished log's are."""
        events = self.start(scan.transaction, scan.time) if scan.transaction != self._sale.transaction else []
        self.till, self._scans = True, max(self._scans, scan.id)
        self.findings.scans.append(scan)
        self._sale.scanned[scan.sku] += scan.quantity
        self._sale.scanned_at, self._sale.active_at = scan.time, self._now
        return events + self._new_basket()

    def start(self, transaction: str | None = None, time: float | None = None) -> list[LaneEvent]:
        """Start a transaction. Products that were laid out since the last one belong to it."""
        self._refuse_if_closed()
        events = []
        if self._sale.transaction or self._sale.scanned_at is not None:
            events = self._end_sale(self._sale.hand_over(self._time(time)))
        self.till, self._sale.active_at = True, self._now
        self._sale.transaction = None if transaction is None else str(transaction)
        return events + self._new_basket()

    def end(self, time: float | None = None) -> list[LaneEvent]:
        """End the transaction. No more scans are waited for, so its findings come sooner."""
        self._refuse_if_closed()
        self.findings.transaction_ends.append(self._time(time))
        return self._judge() + self._end_sale(Sale(active_at=self._now))

    def lost(self, message: str = _LOST) -> list[LaneEvent]:
        """Say that no frames are coming. Nothing near the gap raises an alert. The next frame ends it."""
        if self._gap:
            return []
        self._gap = Stretch(code="source_lost", start=self._now, end=inf, message=_LOST)
        if self._sale:
            self._sale.doubts[_LOST] = None
        return [SourceEvent(event="source_lost", time=self._now, message=message), *self._new_basket()]

    def distrust(self, stretch: Stretch) -> list[LaneEvent]:
        """Tell the lane of a fault that its frames do not show. An endless one lasts until it is closed."""
        self._note(stretch)
        end = stretch.end if isfinite(stretch.end) else None
        return [UntrustedEvent(time=self._now, **dict(stretch) | {"end": end})]

    def finish_counts(self) -> list[LaneEvent]:
        """After the last frame: wait for the counts that are under way, and end the tracks."""
        return self._take(self._session.close()) if self._session else []

    def close(self, cut_short: bool = False) -> list[LaneEvent]:
        """Give the last findings and the last basket. ``cut_short`` says that a sale may be going on."""
        if self._closed:
            return []
        events = self.finish_counts()
        self._closed, self.findings.cut_short = True, cut_short
        return events + self._judge() + self._end_sale(Sale())

    def tracks(self) -> list[Track]:
        """Of the items on the counter, and of those that left in the last minutes."""
        return list((self._tracks | self.findings.ended).values())

    def _adopt(
        self, counter: ProductCounter, prices: Prices, codes: Mapping[str, str], named: Mapping[int, str]
    ) -> list[LaneEvent]:
        self._refuse_if_closed()
        self.counter, self.prices, self.codes = counter, prices, dict(codes)
        self.findings.skus, events = _skus(counter), list[LaneEvent]()
        if session := self._session:
            session.counter, session.tracker.named = counter, bool(counter.catalog)
            for track, sku in named.items():
                session.tracker.name(track, sku)
            session.keyframes.look_again()
            events = [event for track in session.tracker.tracks() for event in self._renamed(track)]
        return events + self._new_basket()

    def _open(self, size: tuple[int, int] | None, time: float) -> LaneSession:
        if size is None:
            raise InputError("A frame that is a function needs its size.")
        self._session = LaneSession(size, self.counter, self._region, self._live)
        self._evidence, self.findings.start, self._sale.active_at = LiveEvidence(size[1]), time, time
        for scan in self.findings.scans:
            scan.time = time if scan.time == -inf else scan.time
        return self._session

    def _time(self, time: float | None) -> float:
        if time is not None and not isfinite(time):
            raise InputError(f"{time} is not a time.")
        return time if time is not None else self._now if self._session else -inf

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise ConflictError("The lane has been closed.")

    def _note(self, stretch: Stretch) -> None:
        self.findings.stretches[stretch.code, stretch.start] = stretch

    def _take(self, told: list[inner.Event]) -> list[LaneEvent]:
        events: list[LaneEvent] = []
        counted = False
        for event in told:
            match event:
                case inner.Untrusted(stretch):
                    events += self.distrust(stretch)
                    if self._sale and stretch.end - stretch.start > 1:  # a product could have passed
                        self._sale.doubts[stretch.message] = None
                case inner.KeyframeCounted(keyframe, frame):
                    self.findings.looks.append(keyframe)
                    counted = True
                    if self.on_keyframe:
                        self.on_keyframe(keyframe, frame)
                case inner.ItemAdded(track):
                    self._tracks[track.id] = track
                    self._sale.add(track, self._now)
                    events.append(self._item_event("item_added", track))
                case inner.TrackEnded(track, frame):
                    events += self._renamed(track := track.model_copy(update={"path": []}))
                    self.findings.ended[track.id] = track
                    self._evidence.add_track(track, frame)
                    if track.went:
                        del self._tracks[track.id]
                        events.append(self._item_event("item_removed", track))
        if counted and self._session:
            events += [event for track in self._session.tracker.tracks() for event in self._renamed(track)]
        return events + (self._new_basket() if events or counted else [])

    def _renamed(self, track: Track) -> list[LaneEvent]:
        was, self._tracks[track.id] = self._tracks[track.id].sku, track
        self._sale.update(track, self._now)
        return [self._item_event("item_renamed", track, was)] if was != track.sku else []

    def _item_event(self, event: str, track: Track, was: str | None = None) -> ItemEvent:
        item = _item(track, self._boxes.get(track.id) or track.best.bbox)
        return ItemEvent.model_validate(dict(item) | {"event": event, "time": self._now, "was": was})

    def _new_fault(self, fault: Stretch | None) -> list[LaneEvent]:
        before, self._fault = self._fault, fault
        if (before and before.code) == (fault and fault.code):
            return []
        begun = [UntrustedEvent(time=self._now, **dict(fault) | {"end": None})] if fault else []
        return [*begun, *self._new_basket()]

    def _faults(self) -> list[Stretch]:
        return [each for each in (self._gap, self._fault) if each]

    def _bill(self) -> Bill:
        doubts = [doubt for track in self._tracks.values() for doubt in doubts_of(track)]
        return self.prices.bill((track.sku for track in self._tracks.values()), doubts + self._unseen())

    def _unseen(self) -> list[str]:
        unclear = [UNCLEAR] if self._session and self._session.tracker.unclear else []
        return [*unclear, *(fault.message for fault in self._faults())]

    def _basket(self, ended: bool) -> BasketEvent:
        return BasketEvent(
            time=self._now,
            **dict(self._bill()),
            sale=self._sale.bill(self.prices, self._unseen()),
            transaction=self._sale.transaction,
            ended=ended,
            frames=self.frames,
            dropped=self.dropped,
        )

    def _new_basket(self) -> list[LaneEvent]:
        basket = self.basket
        before, self._last_basket = (
            self._last_basket,
            basket.model_dump(exclude={"time", "frames", "dropped"}),
        )
        return [basket] if before != self._last_basket else []

    def _end_sale(self, following: Sale) -> list[LaneEvent]:
        events: list[LaneEvent] = [self._basket(ended=True)] if self._sale else []
        self._sale = following
        self._new_basket()
        return events

    def _end_if_idle(self) -> list[LaneEvent]:
        """A transaction that has an id is the till's to end, unless it has been left for good."""
        sale = self._sale
        patience = _ABANDONED if sale.on_counter or sale.transaction else PUT_BACK_WITHIN
        return self._end_sale(Sale(active_at=self._now)) if self._now > sale.active_at + patience else []

    def _judge(self) -> list[LaneEvent]:
        self._judged_at, session = self._now, self._session
        if session is None or self.findings.held:
            return []
        present, now = session.tracker.tracks(), self._now if self._closed else session.tracked_until
        found = self.findings.due(now, present, self._faults(), self._closed) if self.till else []
        for track in present:
            if any(each.track == track.id and each.kind != "matched" for each in found):
                self._evidence.add_track(track, session.tracker.best_frame(track.id))
        events: list[LaneEvent] = [self._finding_event(finding) for finding in found]
        self.findings.forget(now, present)
        self._evidence.forget(but=self.findings.ended)
        return events

    def _finding_event(self, finding: Finding) -> FindingEvent:
        evidence = [] if finding.kind == "matched" else self._evidence.of(finding)
        told = {
            "time": self._now,
            "occurred": finding.time,
            "transaction": finding.transaction or self._sale.transaction,
            "frames": [moment for moment, _ in evidence],
            "pictures": [picture for _, picture in evidence],
        }
        return FindingEvent.model_validate(dict(finding) | told)


def _skus(counter: ProductCounter) -> set[str]:
    return {sku_key(sku) for sku in counter.catalog.index.skus} if counter.catalog else set()


def _item(track: Track, bbox: Box | None) -> LaneItem:
    return LaneItem(track=track.id, sku=track.sku, sure=track.sure, bbox=bbox, may_repeat=track.may_repeat)
