"""``twicelook.Lane``: a live lane from a catalog, a price list and a table of barcodes."""

import logging
import os
import time
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from twicelook.api.checkout.enrol import local_folder, refuse_other_folder
from twicelook.api.footage.options import LaneOptions
from twicelook.checkout.catalog import FILE
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.prices import Prices
from twicelook.checkout.region import parse_region
from twicelook.core.arrays import Pixels
from twicelook.core.errors import InputError, NotFoundError, TwicelookError
from twicelook.core.files import PathLike, to_path
from twicelook.core.hardware import Hardware
from twicelook.lane.live.events import LaneEvent
from twicelook.lane.live.lane import LiveLane
from twicelook.lane.outputs.annotated_clip import Annotation
from twicelook.lane.records import FULL_SIZE
from twicelook.lane.tracking.albums import Album
from twicelook.lane.tracking.looks import look
from twicelook.lane.tracking.session import Look
from twicelook.lane.tracking.teaching import Tap
from twicelook.lane.tracking.tracks import Tracklet
from twicelook.lane.zones import read_zones
from twicelook.synthesis.packs import drawn_pack

_log = logging.getLogger("twicelook.lanes")
_CHECKED_EVERY = 2.0  # seconds
_rehearsed: set[tuple[Hardware, bool]] = set()


class Lane(LiveLane):
    """A checkout lane: give it frames and scans as they happen, and it gives events.

    The keywords are those of ``LaneOptions``. It takes up changes to its catalog, prices and barcodes.

    Example:
        >>> lane = Lane(catalog="shop", live=True)
        >>> for event in lane.update(frame, time.monotonic()) + lane.scan("Cola"):
        ...     print(event.model_dump_json())
        >>> lane.basket.total
        Decimal('1.80')
    """

    counter: ProductCounter

    def __init__(self, catalog: PathLike | None = None, **options: Any) -> None:
        self.options = given = LaneOptions(catalog=catalog, **options)
        region, zones, empty = parse_region(given.region), read_zones(given.zones), given.empty_counter()
        self._versions, self._checked = self._file_versions(catalog), time.monotonic()
        super().__init__(*self._load(catalog), region, given.live, given.name)
        self.zones = zones
        if empty is not None:
            self.set_empty(empty)
        self._albums: dict[Tracklet, Album] = {}
        self.on_look.append(self._fill_albums)
        self.on_frame.append(self._take_up_changes)
        kind = self.counter.hardware, not catalog
        if given.live and not self.counter.tool and kind not in _rehearsed:
            _rehearsed.add(kind)
            picture = _rehearsal()  # or the first customer would wait for the networks to load
            look(self.counter, picture, picture, [])

    def _load(self, catalog: PathLike | None) -> tuple[ProductCounter, Prices, dict[str, str]]:
        given = self.options
        counter = given.counter(catalog)
        return counter, Prices.of(counter.catalog, given.prices), given.codes(counter.catalog)

    @property
    def _folder(self) -> Path | None:
        return self.counter.catalog.folder if self.counter.catalog else None

    def _file_versions(self, catalog: PathLike | None) -> list[object]:
        files = [catalog and Path(catalog, FILE), self.options.prices, self.options.barcodes]
        stats = (os.stat(file) for file in files if file and os.path.isfile(file))  # noqa: PTH113, PTH116
        return [(stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in stats]

    def _take_up_changes(self) -> None:
        """A file that cannot be read, perhaps since it is half written, leaves the lane as it was."""
        if time.monotonic() > self._checked + _CHECKED_EVERY:
            self._checked = time.monotonic()
            if self._file_versions(self._folder) != self._versions:
                try:
                    self.reload(self._folder)
                except TwicelookError as error:
                    _log.warning("Lane %s keeps its catalog and prices. %s", self.name, error)

    def enrol(
        self, track: int, sku: str, price: Decimal | str | None = None, catalog: PathLike | None = None
    ) -> list[LaneEvent]:
        """Name an item on the counter, and add pictures of it to the catalog. It takes a few seconds.

        It raises ``InputError`` if the item would not be recognised by them. Naming it anew takes back
        the first name. A lane that has no catalog needs ``catalog``, a folder to make one in.
        """
        if (folder := catalog or self._folder) is None:
            raise InputError("This lane has no catalog. Name a folder for one.")
        refuse_other_folder(folder := local_folder(folder))
        with self.counter.hardware.in_use():
            return self.reload(folder, {track: self.tap(track).teach(folder, sku, price).sku})

    def tap(self, track: int) -> Tap:
        with self.lock:
            album = next((album for each, album in self._albums.items() if each.id == track > 0), None)
            if not (album and album.views):
                raise NotFoundError(f"Item {track} is not on the counter.")
            return Tap(album, album.views[0])

    def _fill_albums(self, look: Look) -> None:
        assert self.session is not None
        self._albums = {track: self._albums.get(track) or Album() for track in self._in_view()}
        if seen := [track for track in self._albums if track.seen.shot == look.keyframe.index]:
            pixels = look.frame(FULL_SIZE)[self.session.window.slices]
            for track in seen:
                self._albums[track].add(track, self._albums, pixels)

    def reload(self, catalog: PathLike | None, named: dict[int, str] | None = None) -> list[LaneEvent]:
        """Go on with a catalog that has changed. ``named`` are the SKUs that a person gave to tracks."""
        self._versions = self._file_versions(catalog)
        return self.adopt(*self._load(catalog), named or {})


def annotated(lane: LiveLane, file: PathLike | None, stack: ExitStack, live: bool = False) -> None:
    """Have the lane's frames written to that clip, if there is one, until the stack closes."""
    if file is None:
        return
    film = stack.enter_context(Annotation(to_path(file), live))

    def add() -> None:
        assert lane.frame and lane.size
        film.add(lane.frame, lane.size, lane.time, lane.items, lane.basket, lane.zones)

    lane.listeners.append(film.tell)
    lane.on_frame.append(add)


def _rehearsal() -> Pixels:
    """A made-up pack on a busy counter, for the spotter to find and the catalog to describe."""
    rng = np.random.default_rng(0)
    pack = drawn_pack(rng, [], [])
    picture = rng.integers(130, 170, (len(pack) + 160, pack.shape[1] + 160, 3), np.uint8)
    np.copyto(picture[80:-80, 80:-80], pack[..., :3], where=pack[..., 3:] > 127)
    return picture
