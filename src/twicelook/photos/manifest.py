"""A seller's list of which file shows which SKU, and in what role."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from twicelook.errors import InputError
from twicelook.photos.inputs import Entry, folded
from twicelook.photos.markets import Market
from twicelook.photos.records import Role
from twicelook.tables import read_table

NOT_FOUND = "missing_file", "The manifest lists it, but it is not among the photos."
FILE_HEADINGS = "file name", "image", "image file", "image name", "photo", "picture", "path"
_FIELDS = {
    "file": FILE_HEADINGS,
    "sku": ("seller sku", "item sku", "product id", "asin", "id", "product"),
    "role": ("image role", "image type", "type"),
}
_ROLES: dict[str, Role] = {
    "main": "main",
    "primary": "main",
    "secondary": "secondary",
    "additional": "secondary",
}


def apply_manifest(path: Path, entries: Sequence[Entry], market: Market) -> list[Entry]:
    """The entries with their SKU, role and market name. A listed file that is not there becomes one too."""
    table = read_table(path, _FIELDS, ("file", "sku"))
    if not table.rows:
        raise InputError(f"{path} has a header and lists no file.")
    index = FileIndex(entries)
    listed: list[Entry] = []
    main_lines: dict[str, int] = {}
    secondaries: Counter[str] = Counter()
    skus_of: defaultdict[Path, list[str]] = defaultdict(list)
    marked_main = {row["sku"] for row in table.rows if _ROLES.get(row["role"].lower()) == "main"}
    for row in table.rows:
        entry, sku = index.find(row["file"], table.where(row)), row["sku"]
        if not sku:
            raise InputError(f"{table.where(row)}: the SKU is empty.")
        if row["role"] and row["role"].lower() not in _ROLES:
            raise InputError(f"{table.where(row)}: the role is {row['role']!r}, not main or secondary.")
        if sku in skus_of[entry.path]:
            continue
        entry = replace(entry, copy=len(skus_of[entry.path]))
        skus_of[entry.path].append(sku)
        # With no role given, a SKU's first photo is its main one.
        role = _ROLES.get(
            row["role"].lower(), "secondary" if sku in main_lines or sku in marked_main else "main"
        )
        if role == "main" and main_lines.setdefault(sku, row.line) != row.line:
            raise InputError(
                f"{table.where(row)}: {sku} has a main image already, on line {main_lines[sku]}."
            )
        secondaries[sku] += role == "secondary"
        pattern = market.main_name if role == "main" else market.secondary_name
        name = pattern.format(sku=_as_file_name(sku), n=secondaries[sku], nn=f"{secondaries[sku]:02}")
        listed.append(replace(entry, stem=entry.stem.with_name(name), sku=sku, role=role))
    return listed + [entry for entry in entries if entry.path not in skus_of]


class FileIndex:
    """Finds the entry that a cell means: by any tail of its path, in any letter case, suffix or not."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_tail = defaultdict(list)
        for entry in entries:
            path = entry.path.absolute()
            for parts in {tuple(map(folded, variant.parts)) for variant in (path, path.with_suffix(""))}:
                for start in range(len(parts)):
                    self._by_tail[parts[start:]].append(entry)

    def find(self, cell: str, where: str) -> Entry:
        """A path from another computer is matched by its longest tail; a relative one must fit whole."""
        file = PurePosixPath(cell.replace("\\", "/"))
        if file.name in ("", ".."):
            raise InputError(f"{where}: no file is named.")
        parts = tuple(folded(part) for part in file.parts if part != "..")
        foreign = file.is_absolute() or file.parts[0].endswith(":")
        tails = (parts[start:] for start in range(len(parts) if foreign else 1))
        found = next((self._by_tail[tail] for tail in tails if tail in self._by_tail), [])
        found = [entry for entry in found if entry.stem.with_name(entry.path.name) == file] or found
        if len(found) > 1:
            raise InputError(
                f"{where}: {cell} could be {found[0].path} or {found[1].path}. Write it in full."
            )
        return found[0] if found else Entry(Path(file), PurePosixPath(file.name), missing=True)


def _as_file_name(sku: str) -> str:
    return re.sub(r'^[. ]|[<>:"/\\|?*\x00-\x1f]', "_", sku)
