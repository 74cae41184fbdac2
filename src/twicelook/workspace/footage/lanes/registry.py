"""All lanes of a server: those of the shop's file, the server's camera, and those that clients open."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from twicelook.api.checkout.enrol import local_folder
from twicelook.api.footage.lane import Lane
from twicelook.api.footage.shop_file import CAMERA, Shop, ShopLane
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.methods import AGENT
from twicelook.checkout.prices import PricedCount, Prices
from twicelook.core.errors import ConflictError, InputError, NotFoundError, TwicelookError
from twicelook.core.hardware import threads_each
from twicelook.lane.outputs.delivery import Delivery
from twicelook.lane.tracking.teaching import Tap
from twicelook.lane.zones import Zone, read_zones
from twicelook.media.cameras import ask_permission
from twicelook.workspace.checkout.predictions import check_methods
from twicelook.workspace.footage.lanes.backlogs import enlist, undelivered
from twicelook.workspace.footage.lanes.catalogs import catalog_folder, catalog_named, teach_catalog
from twicelook.workspace.footage.lanes.days import Origin
from twicelook.workspace.footage.lanes.drawn_zones import keep_zones, zones_for
from twicelook.workspace.footage.lanes.journal import Journal, StoredBacklog
from twicelook.workspace.footage.lanes.open_lane import LaneState, OpenLane, Plan
from twicelook.workspace.footage.lanes.stored_events import ending_of_cut_sale, last_sale
from twicelook.workspace.store.folder import Workspace

SOURCE = "TWICELOOK_SOURCE"
_log = logging.getLogger("twicelook.lanes")
_OF_THE_CAMERA = Origin("The server's camera")
_MOST_LANES = 8  # that clients have opened
_UNUSED = 30  # seconds after which a client's lane may give way to a new one, if it is between sales
_ABANDONED = 3600  # seconds after which its sale is given up, and a closed lane is forgotten
_MOST_CLOSED = 8  # a closed lane can still be viewed, and holds its last frames in memory


class ReceiverState(BaseModel):
    name: str
    waiting: int
    """How many events it has yet to get."""
    failure: str | None


class ShopState(BaseModel):
    lanes: list[LaneState]
    receivers: list[ReceiverState]
    failure: str | None
    """Why events cannot be stored."""


class Lanes:
    def __init__(self, workspace: Workspace, shop: Shop | None = None) -> None:
        """A lane of the shop's that cannot be made is an error. One whose camera is down is not."""
        self.journal = Journal(workspace)
        self._workspace, self._shop, self._lock = workspace, shop, threading.RLock()
        self._open: dict[str, OpenLane] = {}
        self._deliveries: list[Delivery] = []
        self._stop = threading.Event()
        listed = shop.lanes if shop else []
        for source in (os.environ.get(SOURCE), *(each.source for each in listed)):
            ask_permission(source or "")  # now, since lanes run on other threads
        for each in listed:
            try:
                self._add(self._plan_of(each, threads_each(len(listed))))
            except InputError as error:
                raise InputError(f"The lane {each.name}:", error.message) from error
        origins = {CAMERA: _OF_THE_CAMERA} | {each.plan.id: each.plan.origin for each in self.all()}
        with workspace.reading() as db:
            for lane, origin in origins.items():
                for event in ending_of_cut_sale(db, lane):
                    self.journal.add(origin, event)

    def _plan_of(self, listed: ShopLane, threads: int) -> Plan:
        plan = Plan(listed.name, Origin(listed.name, outgoing=True), True, listed.source)
        plan.options = {"threads": threads, "live": True, **listed.options}
        plan.own_catalog = bool(listed.catalog_name or "catalog" in listed.options)
        if listed.catalog_name:
            plan.catalog = catalog_named(self._workspace, listed.catalog_name)
        return plan

    @contextmanager
    def running(self) -> Iterator[None]:
        """It stops in the order in which events flow, so that the last sales are stored and sent."""
        with ExitStack() as stack:
            if self._shop:
                with self._workspace.writing() as db:
                    enlist(db, self._shop.receivers)
                for each in self._shop.receivers:
                    self._deliveries.append(delivery := Delivery(each, StoredBacklog(self.journal, each)))
                    stack.enter_context(delivery.running())
            stack.enter_context(self.journal.running())
            stack.callback(self._close_all)
            for opened in self.all():
                opened.start()
            threading.Thread(target=self._tend, name="twicelook-lanes", daemon=True).start()
            yield

    def _close_all(self) -> None:
        self._stop.set()
        for opened in self.all():
            opened.closed.set()
        for opened in self.all():
            opened.close()

    def all(self) -> list[OpenLane]:
        return list(self._open.values())

    def get(self, id: str) -> OpenLane:
        if (lane := self._open.get(id)) is None:
            raise NotFoundError("There is no such lane. The server may have been restarted.")
        return lane

    def state(self) -> ShopState:
        with self._workspace.reading() as db:
            waiting = undelivered(db)
        return ShopState(
            lanes=[each.state() for each in self.all() if each.plan.named or not each.closed.is_set()],
            receivers=[
                ReceiverState(name=(name := each.receiver.name), waiting=waiting[name], failure=each.failure)
                for each in self._deliveries
            ],
            failure=self.journal.failure,
        )

    def open(
        self, catalog: str | None, method: str, region: str | None, zones: Sequence[Zone], live: bool
    ) -> OpenLane:
        """For a client that sends the frames."""
        check_methods(self._workspace, [method], catalog)
        options = {"method": method, "region": region, "zones": list(zones), "live": live}
        with self._lock:
            self._make_room()
            return self._add(
                Plan(secrets.token_hex(6), Origin("Lane page"), catalog=catalog, options=options)
            )

    def open_camera(self, catalog: str | None, method: str, region: str | None) -> OpenLane:
        """The server's camera has one lane, which everyone shares. It takes the catalog last asked for."""
        if not (source := os.environ.get(SOURCE)):
            raise InputError(f"The server has no camera. Name one in {SOURCE} when you start it.")
        check_methods(self._workspace, [method], catalog)
        options = {"method": method, "region": region, "live": True}
        with self._lock:
            if (opened := self._open.get(CAMERA)) is None or opened.closed.is_set():
                opened = self._add(Plan(CAMERA, _OF_THE_CAMERA, True, source, catalog, options))
                opened.start()
            elif (method != AGENT or region) and options != opened.plan.options:
                raise ConflictError("The server's camera runs with another method or region. Close its lane.")
        opened.await_source()
        if opened.failure and not opened.lane.size:
            opened.close()
            raise InputError(opened.failure)
        if catalog:
            self.set_catalog(opened, catalog)
        return opened

    def reopen(self, id: str) -> OpenLane:
        """A named lane, which is left as it is if it is open."""
        with self._lock:
            if (opened := self.get(id)).closed.is_set():
                if not opened.plan.named:
                    raise ConflictError("The lane has been closed. Open a new one.")
                opened.close()
                self.journal.catch_up(_UNUSED)
                (opened := self._add(opened.plan)).start()
        return opened

    def _add(self, plan: Plan) -> OpenLane:
        self._open[plan.id] = opened = OpenLane(plan, self._make, self.journal)
        return opened

    def _make(self, plan: Plan) -> Lane:
        options = plan.options | ({"catalog": self._folder(plan.catalog)} if plan.catalog else {})
        lane = Lane(**options, name=plan.id)
        if plan.named:
            plan.given_zones = list(lane.zones)
            with self._workspace.reading() as db:
                lane.zones, lane.sale_number = zones_for(db, plan.id, lane.zones), last_sale(db, plan.id) + 1
        return lane

    def _make_room(self) -> None:
        """No sale is ended for the sake of another lane."""
        running = [each for each in self.all() if not (each.plan.named or each.closed.is_set())]
        if len(running) >= _MOST_LANES:
            idle = [
                each for each in running if not each.lane.in_sale and each.used < time.monotonic() - _UNUSED
            ]
            if not idle:
                raise ConflictError(f"{_MOST_LANES} lanes are in use, which is the limit. Close one.")
            min(idle, key=lambda each: each.used).close()

    def _tend(self) -> None:
        told: dict[str, str] = {}
        while not self._stop.wait(1):
            for opened in self.all():
                try:
                    opened.notice_silence()
                    if opened.plan.catalog:
                        self.refresh(opened)
                    told.pop(opened.plan.id, None)
                except Exception as error:
                    if told.get(opened.plan.id) != str(error):
                        bug = None if isinstance(error, TwicelookError) else error
                        title = opened.plan.origin.title
                        _log.error("%s keeps the catalog that it has. %s", title, error, exc_info=bug)
                    told[opened.plan.id] = str(error)
            self._let_go()

    def _let_go(self) -> None:
        with self._lock:
            clients = sorted((each for each in self.all() if not each.plan.named), key=lambda each: each.used)
            closed = [each for each in clients if each.closed.is_set()]
            for each in clients:
                abandoned = each.used < time.monotonic() - _ABANDONED and (
                    each.lane.in_sale or each in closed
                )
                if abandoned or each in closed[:-_MOST_CLOSED]:
                    self._open.pop(each.plan.id).close()

    def _folder(self, catalog: str | None) -> Path | None:
        in_use = [held.folder for each in self.all() if (held := each.lane.counter.catalog)]
        return catalog_folder(self._workspace, catalog, in_use) if catalog else None

    def count(self, picture: bytes, name: str, catalog: str | None, method: str) -> PricedCount:
        check_methods(self._workspace, [method], catalog)
        counter, prices = _counter(self._folder(catalog), method)
        return prices.priced(counter.count(picture, name))

    def set_zones(self, opened: OpenLane, zones: Sequence[Zone]) -> None:
        zones = read_zones(list(zones))
        if opened.plan.named:
            with self._workspace.writing() as db:
                keep_zones(db, opened.plan.id, zones, opened.plan.given_zones)
        opened.lane.zones = zones

    def set_catalog(self, opened: OpenLane, catalog: str | None) -> None:
        """The sale goes on."""
        with opened.changing:
            if opened.plan.own_catalog:
                raise ConflictError("The shop's file names this lane's catalog.")
            if catalog != opened.plan.catalog:
                check_methods(self._workspace, [AGENT], catalog)
                opened.lane.reload(self._folder(catalog))
                opened.plan.catalog = catalog

    def refresh(self, opened: OpenLane, named: dict[int, str] | None = None) -> None:
        """Take up a change to the workspace's catalog. A lane notices one to a folder by itself."""
        with opened.changing:
            if opened.closed.is_set():
                return
            held = catalog.folder if (catalog := opened.lane.counter.catalog) else None
            folder = self._folder(opened.plan.catalog) or held
            if named or folder != held:
                opened.lane.reload(folder, named)

    def enrol(self, opened: OpenLane, who: str, track: int, tap: Tap, sku: str, price: str | None) -> str:
        """Says what came of it. The lane goes on taking frames meanwhile."""
        plan = opened.plan
        with opened.changing:
            if folder := plan.options.get("catalog"):
                taught = tap.teach(local_folder(folder), sku, price)
            else:
                plan.catalog, taught = teach_catalog(self._workspace, who, plan.catalog, tap, sku, price)
            self.refresh(opened, {track: taught.sku})
        return taught.message


@lru_cache(maxsize=2)
def _counter(folder: Path | None, method: str) -> tuple[ProductCounter, Prices]:
    counter = ProductCounter(folder, method=method)
    return counter, Prices.of(counter.catalog)
