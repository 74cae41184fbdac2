"""The one set of options that ``video``, ``watch`` and ``Lane`` take."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from twicelook.checkout.catalog import Catalog
from twicelook.checkout.counter import ProductCounter, read_empty
from twicelook.checkout.methods import AGENT
from twicelook.checkout.methods.own_model import Detector
from twicelook.core.arrays import Pixels
from twicelook.core.errors import Advice, InputError
from twicelook.core.files import PathLike, as_path, to_path
from twicelook.core.privacy import named
from twicelook.lane.records import Box
from twicelook.lane.till_logs.layout import LogLayout, parse_layout
from twicelook.lane.till_logs.reader import TillLog, known_codes, read_log
from twicelook.media.images import ImageLike

STANDARD_INPUT = "-"


@dataclass(frozen=True, kw_only=True)
class LaneOptions:
    """Each is the flag of that name.

    Attributes:
        name: What the events call the lane.
        catalog: As for ``ProductCounter``, and so are ``method``, ``names``, ``region`` and ``empty``.
        prices: A table of SKU and price, which overrules the catalog's prices.
        barcodes: A table of barcode and SKU, which overrules the catalog's barcodes.
        zones: A JSON file of zones, or a list of them.
        scans: The till's log. The options from ``offset`` to ``void_codes`` say how to read it.
        live: For frames that come in real time, so that nothing waits for the method.
        device: What runs the networks.
        threads: For the networks. The default is all cores, up to eight.
    """

    PATHS: ClassVar = "catalog", "names", "prices", "barcodes", "zones", "empty", "scans", "certificate"

    name: str = "lane"
    catalog: PathLike | None = None
    method: str | Detector = AGENT
    names: PathLike | None = None
    prices: PathLike | None = None
    barcodes: PathLike | None = None
    region: str | Box | None = None
    zones: PathLike | Sequence[Any] | None = None
    empty: ImageLike | None = None
    scans: PathLike | None = None
    offset: str | float | None = None
    columns: str | Mapping[str, str] | None = None
    item_list: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    void_codes: str | None = None
    live: bool = False
    certificate: PathLike | None = None
    device: str | None = None
    threads: int | None = None

    def layout(self) -> LogLayout:
        given = self.columns, self.item_list, self.date_order, self.time_format, self.void_codes
        if self.scans is None and any(given):
            raise InputError("The options about a till's log need one.", Advice("Add {scans} FILE."))
        return parse_layout(*given, self.offset)

    def counter(self, catalog: PathLike | None) -> ProductCounter:
        return ProductCounter(
            catalog, method=self.method, names=self.names, device=self.device, threads=self.threads
        )

    def empty_counter(self) -> Pixels | None:
        return None if self.empty is None else read_empty(self.empty)

    def codes(self, catalog: Catalog | None) -> dict[str, str]:
        """The SKU for the ``code_key`` of each name and barcode that a till may send."""
        skus, held = _products(catalog)
        return known_codes(skus, as_path(self.barcodes), held)

    def finished_log(self, catalog: Catalog | None) -> TillLog | None:
        layout, barcodes, (skus, held) = self.layout(), as_path(self.barcodes), _products(catalog)
        if self.scans is None:
            return None
        if str(self.scans) != STANDARD_INPUT:
            return read_log(named(to_path(self.scans)), barcodes, skus, layout, held)
        with TemporaryDirectory(prefix="twicelook-") as folder:
            with (path := Path(folder, "input")).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
            return read_log(path, barcodes, skus, layout, held)


def _products(catalog: Catalog | None) -> tuple[list[str], dict[str, str]]:
    return (catalog.index.skus, catalog.barcodes) if catalog else ([], {})
