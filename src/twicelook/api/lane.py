"""``twicelook.Lane``: a live lane from a catalog, a price list and a table of barcodes."""

import json
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from twicelook.api.checkout.enrol import enrol
from twicelook.batch.runner import available_cores
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.methods import AGENT
from twicelook.checkout.methods.own_model import Detector
from twicelook.checkout.prices import Prices, as_price, store_prices
from twicelook.checkout.region import parse_region
from twicelook.core.arrays import Pixels
from twicelook.core.errors import InputError, NotFoundError
from twicelook.core.files import PathLike, as_path
from twicelook.datasets.join import UNKNOWN
from twicelook.datasets.name_matching import sku_key
from twicelook.lane.live import LiveLane
from twicelook.lane.live_events import LaneEvent
from twicelook.lane.records import Box
from twicelook.lane.session import FULL_SIZE
from twicelook.lane.till_logs.reader import known_codes
from twicelook.media import encode_png
from twicelook.synthesis.packs import drawn_pack
from twicelook.vision.masks import Window

_MOST_THREADS = 4
_rehearsed: set[tuple[int, bool]] = set()  # a process loads each network once for each number of threads


@dataclass(frozen=True)
class ItemPicture:
    """The best view of an item, with some of the counter around it."""

    pixels: Pixels
    box: Box

    def enrol(self, catalog: PathLike, sku: str, price: Decimal | str | None = None) -> str:
        """Add it to the catalog, which is made if need be. Gives the SKU as the catalog spells it."""
        if sku_key(sku) in ("", UNKNOWN):
            raise InputError("A SKU needs a name, and it cannot be `unknown`.")
        exact = None if price is None else as_price(price)
        name, (height, width) = f"lane-{datetime.now():%Y%m%d-%H%M%S-%f}.png", self.pixels.shape[:2]
        labels = {
            "images": [{"id": 1, "file_name": name, "width": width, "height": height}],
            "categories": [{"id": 1, "name": sku.strip()}],
            "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": self.box}],
        }
        with TemporaryDirectory(prefix="twicelook-") as folder:
            Path(folder, name).write_bytes(encode_png(self.pixels))
            Path(folder, "truth.json").write_text(json.dumps(labels))
            (entry,) = enrol(catalog, Path(folder, "truth.json"), jobs=1).references
        if entry.outcome == "error":
            raise InputError(f"It could not be enrolled. {entry.reasons[0].message}")
        if exact is not None:
            store_prices(Catalog(Path(catalog)), Prices({entry.sku: exact}))
        return entry.sku


class Lane(LiveLane):
    """A checkout lane: give it frames and scans as they happen, and it gives events.

    Args:
        catalog: As for ``ProductCounter``, and so are ``method`` and ``names``.
        prices: A table of SKU and price, which overrules the catalog's prices.
        barcodes: A table of barcode and SKU.
        region: The part to watch, as left, top, width and height, in pixels or in shares of the frame.
        live: For frames that come in real time. ``update`` then never waits for the method.
        threads: For the networks. The default is all cores, up to four.

    Example:
        >>> lane = Lane(catalog="shop", live=True)
        >>> for event in lane.update(frame, time.monotonic()) + lane.scan("Cola"):
        ...     print(event.model_dump_json())
        >>> lane.basket.total
        Decimal('1.80')
    """

    def __init__(
        self,
        catalog: PathLike | None = None,
        *,
        method: str | Detector = AGENT,
        names: PathLike | None = None,
        prices: PathLike | None = None,
        barcodes: PathLike | None = None,
        region: str | Box | None = None,
        live: bool = False,
        threads: int | None = None,
    ) -> None:
        self._method, self._names, self._list, self._barcodes = method, names, prices, as_path(barcodes)
        self._threads = min(available_cores(), _MOST_THREADS) if threads is None else threads
        window = parse_region(region)
        super().__init__(*self._load(catalog), window, live)
        if live and self.counter.name == AGENT and (kind := (self._threads, not catalog)) not in _rehearsed:
            _rehearsed.add(kind)
            self.counter.count(_rehearsal())  # or the first customer would wait for the networks to load

    def _load(self, catalog: PathLike | None) -> tuple[ProductCounter, Prices, dict[str, str]]:
        counter = ProductCounter(catalog, method=self._method, names=self._names, threads=self._threads)
        skus = counter.catalog.index.skus if counter.catalog else []
        return counter, Prices.of(counter.catalog, self._list), known_codes(skus, self._barcodes)

    def enrol(
        self, track: int, sku: str, price: Decimal | str | None = None, catalog: PathLike | None = None
    ) -> list[LaneEvent]:
        """Name an item on the counter, and add its picture to the catalog. It takes a few seconds.

        A lane that has no catalog needs ``catalog``, a folder to make one in.
        """
        if (folder := catalog or (self.counter.catalog.folder if self.counter.catalog else None)) is None:
            raise InputError("This lane has no catalog. Name a folder for one.")
        return self.reload(folder, {track: self.picture_of(track).enrol(folder, sku, price)})

    def picture_of(self, track: int) -> ItemPicture:
        found = next((each for each in self.tracks() if each.id == track), None)
        frame = self._session and self._session.tracker.best_frame(track)
        if not (found and found.best.bbox and frame):
            raise NotFoundError(f"Item {track} is not on the counter.")
        pixels, (x, y, width, height) = frame(FULL_SIZE), found.best.bbox
        window = Window(*map(round, (x, y, x + width, y + height))).grown(
            0.3 * max(width, height), pixels.shape
        )
        return ItemPicture(pixels[window.slices].copy(), (x - window.left, y - window.top, width, height))

    def reload(self, catalog: PathLike, named: dict[int, str] | None = None) -> list[LaneEvent]:
        """Go on with a catalog that has changed. ``named`` are the SKUs that a person gave to tracks."""
        return self._adopt(*self._load(catalog), named or {})


def _rehearsal() -> Pixels:
    """A made-up pack on a busy counter, which leaves the agent in enough doubt to use all its tools."""
    rng = np.random.default_rng(0)
    pack = drawn_pack(rng, [], [])
    picture = rng.integers(130, 170, (len(pack) + 160, pack.shape[1] + 160, 3), np.uint8)
    np.copyto(picture[80:-80, 80:-80], pack[..., :3], where=pack[..., 3:] > 127)
    return picture
