"""A running lane's sales: scans, voids and transactions in, and their events and the basket out."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import wraps
from math import inf, isfinite
from typing import Any, Concatenate, ParamSpec

from twicelook.checkout.prices import Prices
from twicelook.core.errors import ConflictError, InputError, NotFoundError
from twicelook.core.gtin import is_rounded
from twicelook.core.keys import code_key, sku_key
from twicelook.datasets.barcode_lists import rounded
from twicelook.lane.live import events as told
from twicelook.lane.live.events import LaneEvent
from twicelook.lane.live.findings import LiveFindings
from twicelook.lane.live.ledger import Ledger
from twicelook.lane.records import Scan, Stretch
from twicelook.lane.tracking.units import Sale

P = ParamSpec("P")
_MOST_UNITS = 1000


def telling(method: Callable[Concatenate[Any, P], None]) -> Callable[Concatenate[Any, P], list[LaneEvent]]:
    """A lane's method that takes its lock, and gives the events that it has caused."""

    @wraps(method)
    def locked(lane: "LiveSales", /, *args: P.args, **kwargs: P.kwargs) -> list[LaneEvent]:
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


class LiveSales(ABC):
    """The till's half of a ``LiveLane``, which enters what its camera sees in the same ledger."""

    def __init__(self, prices: Prices, codes: Mapping[str, str], findings: LiveFindings, name: str) -> None:
        self.prices, self.codes, self.findings, self.name = prices, dict(codes), findings, name
        self.lock, self.closed, self.next_id = threading.RLock(), False, 1
        self.listeners: list[Callable[[LaneEvent], None]] = []
        """Each is called with every event."""
        self.time, self.frames, self.dropped, self.till = 0.0, 0, 0, False
        """``time`` is the latest frame's. Until a ``till`` is expected, there are no findings."""
        self._ledger, self._scans, self._till_knows_skus = Ledger(), 0, False
        self._last_basket = _content(self.basket)

    @abstractmethod
    def _faults(self) -> list[Stretch]:
        """What puts the basket in doubt at this moment."""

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
    def basket(self) -> told.BasketEvent:
        with self.lock:
            doubts = [fault.message for fault in self._faults()]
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

    def _time(self, time: float | None) -> float:
        if time is not None and not isfinite(time):
            raise InputError(f"{time} is not a time.")
        return time if time is not None else self.time if self.frames else -inf

    def _tell(self, event: LaneEvent) -> None:
        event.id, event.lane, self.next_id = self.next_id, self.name, self.next_id + 1
        for listener in list(self.listeners):
            listener(event)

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

    def _end_sale(self, time: float, hand_over: bool = False, always: bool = False) -> None:
        """Its last basket is told if anything was sold, or ``always``."""
        ledger, following = self._ledger, Sale(self.sale_number + self.in_sale, self.time)
        ledger.sale.ended_at = time
        if hand_over:
            ledger.hand_over(following, time)
            ledger.regroup(self.findings.told)
        if self.in_sale or always:
            self._tell(self.basket.model_copy(update={"ended": True}))
        ledger.previous, ledger.sale = ledger.sale, following
        self._last_basket = _content(self.basket)


def _content(basket: told.BasketEvent) -> dict[str, Any]:
    return basket.model_dump(exclude={"time", "frames", "dropped", "sale_number"})
