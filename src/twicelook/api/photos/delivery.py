"""One photo of a batch: check it for each market, and write its files."""

import hashlib
import pickle
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from twicelook import __version__
from twicelook.agent import first_permitted
from twicelook.api.photos.folder.ledger import MASKS, READY, Ledger, Record
from twicelook.api.photos.naming.entries import Entry
from twicelook.core.arrays import Pixels, shrink
from twicelook.core.errors import ImageError
from twicelook.cutout.location import ProductLocation
from twicelook.media import encode_jpeg, encode_png, read_bytes
from twicelook.media.encode import suffixes_of
from twicelook.photos.checked import CheckedPhoto
from twicelook.photos.checker import PhotoChecker, check_for_all
from twicelook.photos.pipeline import AnalysedPhoto
from twicelook.photos.previews import opaque, with_doubt_marked
from twicelook.photos.records import PhotoResult, Role, unreadable
from twicelook.vision.fingerprints import fingerprint

_PREVIEW, _LARGE = 400, 1400


@dataclass(frozen=True)
class Sighting:
    """What the networks found as a photo was ranked, so that they need not look again as it is checked."""

    sha256: str
    packed: bytes
    """A run holds one for each photo, and masks shrink to a few kilobytes."""

    @classmethod
    def of(cls, photo: AnalysedPhoto) -> Self | None:
        if photo.data is None or (where := photo.analysis.location).patches is None:
            return None
        found = pickle.dumps(replace(where, key=None, patches=None))
        return cls(hashlib.sha256(photo.data).hexdigest(), zlib.compress(found, 1))

    def location_in(self, sha256: str) -> ProductLocation | None:
        """None if the file has changed since."""
        return pickle.loads(zlib.decompress(self.packed)) if sha256 == self.sha256 else None


@dataclass(frozen=True)
class Order:
    """A photo for one market."""

    entry: Entry
    checker: PhotoChecker
    ledger: Ledger | None
    masks: bool = False
    like: bytes = b""
    """The palette of its SKU's main image."""
    accepted: bool = False
    accepted_before: frozenset[str] = frozenset()
    """The SHA-256 of each picture that a person has accepted in this role and market."""
    sighting: Sighting | None = None

    def accepts(self, sha256: str) -> bool:
        return self.accepted or sha256 in self.accepted_before

    def signature(self, sha256: str) -> str:
        """Of all that the result depends on, for a file with that digest."""
        asked = self.like, self.entry.keeps_colours, self.accepts(sha256), self.masks, sha256
        return hashlib.sha256(ascii((_settings(self.checker, self.entry.role), asked)).encode()).hexdigest()

    def is_met_by(self, earlier: Record, sha256: str) -> bool:
        """A photo that was checked without the networks or the planner is checked again."""
        made_do = earlier.result.lacked_models or any(step.planner_error for step in earlier.result.steps)
        return earlier.signature == self.signature(sha256) and not made_do


@lru_cache(maxsize=32)
def _settings(checker: PhotoChecker, role: Role) -> str:
    market, planner = checker.market.for_role(role), checker.planner
    rules = market.model_dump_json(), [rule.decides for rule in market.rules]
    look = checker.style, checker.cut_out, checker.networks.cut_out, checker.keep_colours
    options = checker.verify, "" if planner is first_permitted else planner
    return hashlib.sha256(ascii((__version__, rules, look, options)).encode()).hexdigest()


@dataclass(frozen=True)
class Delivery:
    record: Record
    resumed: bool = False


def deliver(orders: Sequence[Order]) -> list[Delivery]:
    """The function that the batch runner fans out. The orders are all for one file and role."""
    entry = orders[0].entry
    try:
        data = read_bytes(entry.path)
    except ImageError as error:
        return [failed(order, error.code, error.message) for order in orders]
    sha256, deliveries = hashlib.sha256(data).hexdigest(), []
    asked = {"role": entry.role, "keep_colours": entry.keeps_colours}
    options = {each.checker: asked | {"like": each.like, "accept": each.accepts(sha256)} for each in orders}
    known = sighting.location_in(sha256) if (sighting := orders[0].sighting) else None
    for order, checked in zip(orders, check_for_all(options, data, entry.label, known), strict=True):
        record = _record(replace(order, accepted=order.accepts(sha256)), checked.record)
        record.signature = order.signature(sha256)
        record.palette = checked.palette if entry.sku and order.checker.matches_views else b""
        record.fingerprint = b"" if checked.original is None else fingerprint(checked.original)
        if order.ledger:
            order.ledger.replace(record, _files(order, order.ledger, checked, record))
        deliveries.append(Delivery(record))
    return deliveries


def failed(order: Order, code: str, message: str) -> Delivery:
    record = _record(order, unreadable(order.entry.label, code, message))
    if order.ledger and not order.entry.missing:
        order.ledger.replace(record, {})
    return Delivery(record)


def _record(order: Order, result: PhotoResult) -> Record:
    entry, checker = order.entry, order.checker
    result.sku, result.role, result.market = entry.sku, entry.role, checker.market.name
    result.role_chosen, result.merit = entry.role_chosen, entry.merit
    return Record(
        result=result,
        source=order.ledger.source_of(entry.path) if order.ledger else "",
        home=order.ledger.home if order.ledger else "",
        market=checker.market.name,
        verified=checker.verify,
        stem=str(entry.stem),
        identifier=entry.identifier,
        number=entry.number,
        keeps_colours=entry.keeps_colours,
        accepted=order.accepted,
    )


def _files(order: Order, ledger: Ledger, checked: CheckedPhoto, record: Record) -> dict[str, bytes]:
    files, result, entry = {}, record.result, order.entry
    if checked.data:
        suffixes = suffixes_of(checked.format)
        own = entry.path.suffix.lower() in suffixes and checked.fixed is None and entry.sku is None
        result.output = ledger.name(READY, f"{entry.stem}{entry.path.suffix if own else suffixes[0]}")
        result.output_sha256 = hashlib.sha256(checked.data).hexdigest()
        files[result.output] = checked.data
    if checked.original is not None:
        record.before = _preview(checked.original)
    if result.has_proposal and checked.original is not None and checked.raw_mask is not None:
        large = shrink(checked.original, _LARGE)
        marked = with_doubt_marked(large, checked.raw_mask, checked.doubt)
        record.before, record.after = _preview(large, _LARGE), _preview(marked, _LARGE)
    if order.masks and checked.mask is not None:
        result.mask = ledger.name(MASKS, f"{entry.stem}.png")
        files[result.mask] = encode_png(checked.mask)
    if checked.fixed is not None:
        record.after = _preview(checked.fixed)
    return files


def _preview(pixels: Pixels, side: int = _PREVIEW) -> bytes:
    return encode_jpeg(opaque(shrink(pixels, side)), 80)
