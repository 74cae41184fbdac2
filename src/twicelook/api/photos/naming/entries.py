"""Which files a batch holds, what they are called, and what their outputs will be called."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath, PurePosixPath

from twicelook.core.files import as_text, folded
from twicelook.core.privacy import steps_below_home
from twicelook.core.s3 import S3Path
from twicelook.media import IMAGE_SUFFIXES, list_pictures
from twicelook.photos.markets import Market
from twicelook.photos.records import Role

_LONGEST_STEM = 200  # bytes; file systems take 255 with the suffix
_LONGEST_PRODUCT = 190  # which leaves room for a market's ending, such as .PT01
_KEPT_END = 24  # bytes at the end of a name that is shortened
_DEVICE = re.compile(
    r"^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))", re.IGNORECASE
)  # no file's name on Windows


@dataclass(frozen=True)
class Entry:
    path: Path
    stem: PurePosixPath
    """Where its outputs go within their folders, without a suffix."""
    sku: str | None = None
    role: Role = "main"
    missing: bool = False
    """Listed in the manifest, and not found."""
    label: str = ""
    """Its path as a report may show it: from the folder that was named, and none above that."""
    number: int = 0
    """Its place among its SKU's secondary images, from 1."""
    identifier: str | None = None
    role_chosen: bool = False
    """Whether its role and place are Twicelook's to choose."""
    keeps_colours: bool = False
    """Whether its SKU's photos share no cast, so that none is corrected."""
    merit: float | None = field(default=None, compare=False)


def gather(paths: Sequence[Path], leave_out: Sequence[Path], warnings: list[str]) -> list[Entry]:
    """Every file named, and every picture under the folders named, once each."""
    pictures = list_pictures(paths, warnings, leave_out)
    return [Entry(file, stem_of(name), label=_label(file, name)) for file, name in pictures.items()]


def _label(file: Path, name: Path) -> str:
    """An absolute path would tell whoever gets the report the user's name."""
    if isinstance(file, S3Path) or not file.is_absolute():
        return as_text(file)
    return as_text("/".join(steps_below_home(str(file))[-len(name.parts) - 1 :]))


def stem_of(name: PurePath) -> PurePosixPath:
    """Only a picture's suffix is taken off: the rest of ``box v1.2`` is part of its name."""
    return PurePosixPath(name.with_suffix("") if name.suffix.lower() in IMAGE_SUFFIXES else name)


def listed_name(market: Market, sku: str, number: int, identifier: str | None) -> str:
    """What a market wants a SKU's photo to be called. ``number`` is 0 for the main one."""
    named_by_sku = not (identifier and market.named_by == "identifier")
    product = _shortened(as_file_name(sku), _LONGEST_PRODUCT) if named_by_sku else identifier
    pattern = market.secondary_name if number else market.main_name
    return pattern.format(sku=product, n=number, nn=f"{number:02}")


def in_place_of(entry: Entry, market: Market, number: int) -> Entry:
    """The entry as its SKU's main photo, for 0, or as that secondary one."""
    name = listed_name(market, entry.sku or "", number, entry.identifier)
    return replace(
        entry, stem=entry.stem.with_name(name), role="secondary" if number else "main", number=number
    )


def number_in(stem: str) -> int:
    """A secondary image's place, where only its name tells it."""
    digits = re.search(r"\d{1,2}$", stem)
    return max(1, int(digits[0]) if digits else 1)


def as_file_name(text: str) -> str:
    return _DEVICE.sub("_", re.sub(r'^[. ]|[<>:"/\\|?*\x00-\x1f]', "_", text))


def fitting_stem(stem: str) -> str:
    """With no step in it that is too long for a file system."""
    return "/".join(_shortened(part, _LONGEST_STEM) for part in stem.split("/"))


def _shortened(name: str, most: int) -> str:
    """A digest takes the place of its middle, so that names which differ anywhere stay apart."""
    if len(whole := name.encode()) <= most:
        return name
    digest = f"~{hashlib.sha256(whole).hexdigest()[:8]}~".encode()
    return (whole[: most - len(digest) - _KEPT_END] + digest + whole[-_KEPT_END:]).decode(errors="ignore")


def with_distinct_stems(entries: Sequence[Entry], reserved: Iterable[str] = ()) -> list[Entry]:
    """``a.png`` and ``a.jpg`` may both be saved as JPEG, so each gets its old suffix into its name.

    A stem that still clashes, with another or with one of ``reserved``, is numbered.
    """
    counts = Counter(folded(str(entry.stem)) for entry in entries)
    taken = set(map(folded, reserved))
    distinct = []
    for entry in entries:
        name = _writable(entry.stem.name)
        if counts[folded(str(entry.stem))] > 1 and entry.sku is None:
            name += entry.path.suffix.lower().replace(".", "-")
        folder = PurePosixPath(_writable(str(entry.stem.parent)))
        stem, number = folder / name, 1
        while not entry.missing and folded(str(stem)) in taken:
            number += 1
            stem = folder / f"{name}-{number}"
        if not entry.missing:
            taken.add(folded(str(stem)))
        distinct.append(replace(entry, stem=stem))
    return distinct


def _writable(name: str) -> str:
    return fitting_stem(re.sub(r"[\x00-\x1f\\?]", "_", as_text(name)))
