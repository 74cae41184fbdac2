"""Which photos show one item: by their folders, by their names, or by their order, time and look."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import PurePath
from statistics import median
from typing import Literal, get_args

from twicelook.api.photos.naming.entries import Entry, as_file_name, in_place_of, stem_of
from twicelook.api.photos.naming.identifiers import as_identifier
from twicelook.core.errors import InputError
from twicelook.core.files import as_text, folded
from twicelook.core.keys import natural_key
from twicelook.photos.items.scores import evidence_of_breaks, fitted, score
from twicelook.photos.items.views import View
from twicelook.photos.markets import Market

Grouping = Literal["folders", "names", "auto"]
Items = dict[str, list[PurePath]]
"""Each SKU's photos, in order."""
_WORDS = r"main|front|back|side|left|right|top|bottom|inside|detail|label|tag|close-?up|pt\d\d"
_VIEW = re.compile(
    rf"(?P<sku>.+?)(?:(?P<mark>[_. -]+)(?:\d{{1,2}}|[a-h]|(?:{_WORDS})[_ -]?\d?)"
    r"|\s*\(\d{1,2}\)|(?<=\d)[a-h])",
    re.IGNORECASE,
)
_INNER_MARK = re.compile(r".*?([_. -]+)\d+")
_MOST_VIEWS = 24


def read_grouping(how: str | None) -> Grouping | None:
    known: dict[str, Grouping] = {each: each for each in get_args(Grouping)}
    if how and how.strip().lower() not in known:
        raise InputError(f"Items go by folders, names or auto, not by {how!r}.")
    return known[how.strip().lower()] if how else None


def group(how: Grouping, files: Sequence[PurePath], views: Mapping[PurePath, View | None]) -> Items:
    """``views`` are only for ``auto``."""
    files = sorted(files, key=_natural)
    found = _by_look(files, views) if how == "auto" else _BY_PATHS[how](files)
    return _with_distinct_skus(found)


def suggested_grouping(files: Sequence[PurePath]) -> Grouping | None:
    """If the batch plainly is a set of items."""
    for how in ("folders", "names") if len({file.parent for file in files}) > 1 else ("names",):
        sizes = [len(own) for _, own in _BY_PATHS[how](files)]
        if len(sizes) > 1 and 1 < median(sizes) <= _MOST_VIEWS:
            return read_grouping(how)
    return None


def _natural(file: PurePath) -> list[str]:
    """So that 2 comes before 10, and `MUG` before `MUG-2`."""
    return [natural_key(folded(step)) for step in stem_of(file).parts]


def _by_folders(files: Sequence[PurePath]) -> list[tuple[str, list[PurePath]]]:
    """A photo that lies loose beside the items' folders is an item of its own."""
    folders = defaultdict[PurePath, list[PurePath]](list)
    for file in files:
        folders[file.parent].append(file)
    above = {parent for folder in folders for parent in folder.parents}
    names = [folded(folder.name) for folder in folders]
    found = []
    for folder, own in folders.items():
        if folder in above and all(folder in (other, *other.parents) for other in folders):
            found += [(stem_of(file).name, [file]) for file in own]
        else:
            shared = names.count(folded(folder.name)) > 1
            found.append(("-".join(folder.parts[-1 - shared :]) or "item", own))
    return found


def _by_names(files: Sequence[PurePath]) -> list[tuple[str, list[PurePath]]]:
    """`MUG-01_2` shows that the shop's SKUs end in a dash and a number, so `MUG-02` is no view of `MUG`."""
    split = {file: _VIEW.fullmatch(stem_of(file).name) for file in files}
    ends = {found: _INNER_MARK.fullmatch(found["sku"]) for found in split.values() if found}
    inner = {
        (end[1], len(end[0]) - end.end(1)) for found, end in ends.items() if end and end[1] != found["mark"]
    }
    bases = {folded(found["sku"]) for found in ends}
    families = {folded(end[0][: end.start(1)]) for end in ends.values() if end}
    items: dict[str, tuple[str, list[PurePath]]] = {}
    for file, found in split.items():
        sku = stem_of(file).name
        if found and folded(sku) not in bases:
            ending = found["mark"], len(sku) - found.end("mark")
            numbered = sku[-1].isdigit() and (ending in inner or folded(found["sku"]) in families)
            sku = sku if numbered else found["sku"]
        items.setdefault(folded(sku), (sku, []))[1].append(file)
    return list(items.values())


_BY_PATHS = {"folders": _by_folders, "names": _by_names}


def _by_look(
    files: Sequence[PurePath], views: Mapping[PurePath, View | None]
) -> list[tuple[str, list[PurePath]]]:
    """A file that cannot be read stays with the photo before it."""
    times = {file: view.taken for file in files if (view := views.get(file)) and view.taken}
    if len(times) == len(files) and len({re.sub(r"\d+", "", stem_of(file).name) for file in files}) > 1:
        files = sorted(files, key=times.__getitem__)  # only one camera's names tell the order
    seen = {file: view for file in files if (view := views.get(file)) and view.features}
    breaks = (score(each, fitted("breaks")) > 0 for each in evidence_of_breaks(list(seen.values())))
    starts = {file for file, is_break in zip(list(seen)[1:], breaks, strict=True) if is_break}
    found: list[tuple[str, list[PurePath]]] = []
    for file in files:
        if file in starts or not found:
            found.append((f"item-{stem_of(file).name}", []))
        found[-1][1].append(file)
    return found


def _with_distinct_skus(found: Sequence[tuple[str, list[PurePath]]]) -> Items:
    """No two may have files of one name, as `chair_2` and the second view of `chair` would."""
    items, taken, names = Items(), set[str](), {folded(sku) for sku, _ in found}
    for sku, own in found:
        sku, number = re.sub(r"[\x00-\x1f]", "_", as_text(sku)).strip() or "item", 1
        if (view := re.fullmatch(r"(.+)_(\d+)", sku)) and folded(view[1]) in names:
            sku = f"{view[1]}-{view[2]}"
        name = sku
        while folded(as_file_name(name)) in taken:
            name = f"{sku} ({(number := number + 1)})"
        taken.add(folded(as_file_name(name)))
        items[name] = own
    return items


def apply_items(items: Items, entries: Sequence[Entry], market: Market) -> list[Entry]:
    """Give a SKU and an open role to each entry that has none. It joins any of its item that have one."""
    listed = [entry for entry in entries if entry.sku]
    known: dict[PurePath, Entry] = {entry.path.absolute(): entry for entry in reversed(listed)}
    loose: dict[PurePath, Entry] = {entry.path.absolute(): entry for entry in entries if not entry.sku}
    by_sku = {folded(entry.sku or ""): entry for entry in listed}
    taken = {(entry.sku, entry.number) for entry in listed}
    for sku, files in items.items():
        kin = next((known[file] for file in files if file in known), by_sku.get(folded(sku)))
        name, identifier = (kin.sku, kin.identifier) if kin else (sku, as_identifier(sku))
        for file in filter(loose.__contains__, files):
            taken.add((name, number := next(n for n in count() if (name, n) not in taken)))
            entry = replace(loose[file], sku=name, identifier=identifier, role_chosen=True)
            listed.append(in_place_of(entry, market, number))
    return listed
