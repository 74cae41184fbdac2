"""One entry of a batch: check it, write its files, and remember it so that a rerun can skip it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from twicelook import __version__
from twicelook.agent import Planner, first_permitted
from twicelook.batch import Journal
from twicelook.errors import ImageError
from twicelook.files import STATE, as_text, write_atomically
from twicelook.media import encode_jpeg, encode_png, read_bytes, shrink
from twicelook.photos.checking import Checked, check_photo, unreadable
from twicelook.photos.inputs import Entry
from twicelook.photos.markets import Market
from twicelook.photos.records import PhotoResult
from twicelook.vision.fingerprints import fingerprint
from twicelook.vision.masks import like

READY, MASKS = "ready", "masks"
_SUFFIXES = {"JPEG": (".jpg", ".jpeg"), "HEIF": (".heic", ".heif"), "TIFF": (".tif", ".tiff")}
_PREVIEW = 400


class Delivery(BaseModel):
    """A photo's result, with what the batch as a whole needs of its pixels."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    result: PhotoResult
    fingerprint: bytes = b""
    before: bytes = b""
    after: bytes = b""
    """JPEG previews."""
    signature: str = ""
    """Of all that the result depends on: content, profile, options and version."""
    written: dict[str, str] = {}
    """The SHA-256 of each file written, by its path within the output folder."""
    resumed: bool = False

    @property
    def lacked_models(self) -> bool:
        return any(note.code == "models_unavailable" for note in self.result.notes)


@dataclass(frozen=True)
class Deliver:
    """The picklable function that the batch runner fans out."""

    market: Market
    out: Path | None
    masks: bool
    verify: bool
    planner: Planner = first_permitted

    def __call__(self, entry: Entry) -> Delivery:
        name = as_text(entry.path)
        try:
            data = read_bytes(entry.path)
        except ImageError as error:
            return self.failed(entry, error.code, error.message)
        market = self.market if entry.role == "main" else self.market.for_secondary()
        deciding = [rule.decides for rule in market.rules]
        settings = __version__, market.model_dump_json(), deciding, self.masks, self.verify, str(entry.stem)
        chooser = "" if self.planner is first_permitted else self.planner
        signature = _sha256(ascii((*settings, chooser)).encode() + hashlib.sha256(data).digest())
        earlier = self._earlier(entry)
        if earlier and earlier.signature == signature and not earlier.lacked_models and self._intact(earlier):
            earlier.resumed, earlier.result.file = True, name
            return earlier
        self._withdraw(earlier)
        checked = check_photo(data, name, market, self.verify, planner=self.planner)
        delivery = Delivery(result=checked.result, signature=signature)
        if checked.original is not None:
            delivery.fingerprint = fingerprint(checked.original)
        if self.out:
            self._write(self.out, entry, checked, delivery)
        return delivery

    def failed(self, entry: Entry, code: str, message: str) -> Delivery:
        self._withdraw(self._earlier(entry))
        return Delivery(result=unreadable(as_text(entry.path), code, message))

    def _write(self, out: Path, entry: Entry, checked: Checked, delivery: Delivery) -> None:
        files = {}
        stem = as_text(entry.stem).replace("?", "_")
        if checked.ready:
            suffixes = suffixes_of(checked.format)
            own = entry.path.suffix.lower() in suffixes and checked.fixed is None and entry.sku is None
            delivery.result.output = f"{READY}/{stem}{entry.path.suffix if own else suffixes[0]}"
            files[delivery.result.output] = checked.ready
        if checked.original is not None:
            delivery.before = encode_jpeg(shrink(checked.original, _PREVIEW), 80)
            if self.masks and checked.mask is not None:
                delivery.result.mask = f"{MASKS}/{stem}.png"
                files[delivery.result.mask] = encode_png(like(checked.mask, checked.original))
        if checked.fixed is not None:
            delivery.after = encode_jpeg(shrink(checked.fixed, _PREVIEW), 80)
        delivery.written = {name: _sha256(data) for name, data in files.items()}
        # The entry goes first: after a kill it names files to redo, where a file without one would go stale.
        Journal(out / STATE).put(_identity(entry), delivery.model_dump_json().encode())
        for name, data in files.items():
            write_atomically(out / name, data)

    def _earlier(self, entry: Entry) -> Delivery | None:
        if self.out and (stored := Journal(self.out / STATE).get(_identity(entry))):
            with suppress(ValidationError):
                return Delivery.model_validate_json(stored)
        return None

    def _untouched(self, delivery: Delivery) -> list[Path]:
        """Its files that are still as they were written."""
        paths = {self.out / name: digest for name, digest in delivery.written.items() if self.out}
        return [
            path for path, digest in paths.items() if path.is_file() and _sha256(path.read_bytes()) == digest
        ]

    def _intact(self, delivery: Delivery) -> bool:
        return len(self._untouched(delivery)) == len(delivery.written)

    def _withdraw(self, earlier: Delivery | None) -> None:
        """What was ready under an older file or profile must not stay in the folder to be uploaded."""
        for path in self._untouched(earlier) if earlier else []:
            path.unlink(missing_ok=True)


def suffixes_of(format: str) -> tuple[str, ...]:
    return _SUFFIXES.get(format, (f".{format.lower()}",))


def _identity(entry: Entry) -> str:
    return f"{entry.path.parent.resolve()}/{entry.path.name}#{entry.copy}"


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
