"""Giving a run's photos their SKUs and roles, by a manifest, by a grouping, and by trying main photos."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePath

from pydantic import BaseModel, ValidationError

from twicelook import __version__
from twicelook.api.photos.batch import Batch, Shelf
from twicelook.api.photos.delivery import Order, Sighting
from twicelook.api.photos.naming.entries import Entry, in_place_of
from twicelook.api.photos.naming.grouping import Grouping, Items, apply_items, group
from twicelook.api.photos.naming.manifest import apply_manifest
from twicelook.batch import Failure
from twicelook.core.errors import ImageError, InputError
from twicelook.core.files import STATE, write_atomically
from twicelook.models.weights import retry_with_models
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.items.choice import Member, keeps_colours, merits_of, numbers_of
from twicelook.photos.items.views import View
from twicelook.photos.records import Verdict


class _Known(BaseModel):
    """Of one picture. The output folder keeps it under the picture's SHA-256."""

    version: str = __version__
    sha256: str = ""
    view: View | None = None
    as_main: dict[str, Verdict] = {}
    """By the signature of the check."""


@dataclass
class Casting:
    batch: Batch
    checker: PhotoChecker
    """Any of the run's: a view does not depend on the market."""
    folder: Path | None
    named: Sequence[Entry]
    manifest: Path | None
    grouping: Grouping | None
    _known: dict[Path, _Known] = field(default_factory=dict)
    _asked: set[tuple[Path, bool]] = field(default_factory=set)
    _trials: set[tuple[PhotoChecker, Path, str | None]] = field(default_factory=set)

    def entries(
        self, checker: PhotoChecker, named: Sequence[Entry], earlier: Sequence[Entry] = ()
    ) -> list[Entry]:
        """``earlier`` are those of other runs, which a manifest may mean too."""
        entries = apply_manifest(self.manifest, named, checker.market, earlier) if self.manifest else named
        if self.grouping:
            entries = apply_items(self._items, entries, checker.market)
        return self._arranged(checker, entries)

    @cached_property
    def _items(self) -> Items:
        assert self.grouping is not None
        paths = [entry.path for entry in self.named]
        views = self._views(paths, in_full=True) if self.grouping == "auto" else {}
        if any(view and not view.features for view in views.values()):
            raise InputError("Grouping by look needs the models. Run `twicelook models` with a connection.")
        absolute: dict[PurePath, View | None] = {each.absolute(): views.get(each) for each in paths}
        return group(self.grouping, list(absolute), absolute)

    def _views(self, paths: Sequence[Path], in_full: bool) -> dict[Path, View | None]:
        """None for a file that cannot be read. Only ``in_full`` do photos on white go through a network."""
        fresh = [path for path in dict.fromkeys(paths) if (path, in_full) not in self._asked]
        self._asked |= {(path, in_full) for path in fresh}
        digests = self.batch.digests(fresh)
        self._known |= {path: self._stored(digests[path]) for path in fresh if path not in self._known}

        def lacking() -> list[Path]:
            views = ((path, self._known[path].view) for path in fresh if self._known[path].sha256)
            return [
                path
                for path, view in views
                if not (view and (view.features or (view.on_white and not in_full)))
            ]

        def attempt(_: bool) -> bool:
            for path, seen in self.batch.each(partial(_view_of, self.checker, in_full), lacking()):
                view, self.batch.sightings[path] = (None, None) if isinstance(seen, Failure) else seen
                self._known[path].view = view
                self._store(self._known[path])
            return any(self._known[path].view for path in lacking())

        retry_with_models(attempt, bool, self.batch.warnings)
        return {path: self._known[path].view for path in paths}

    def _arranged(self, checker: PhotoChecker, entries: Sequence[Entry]) -> list[Entry]:
        """The same entries in the same order, with the roles that were left open filled in."""
        items = defaultdict[str | None, list[Entry]](list)
        for entry in entries:
            items[entry.sku].append(entry)
        several = [own for sku, own in items.items() if sku and len(own) > 1]
        views = self._views([e.path for own in several for e in own if not e.missing], in_full=False)
        # Photos on white are ranked by their flaws alone, unless they compete with one that is not.
        mixed = [
            own for own in several if any((view := views.get(e.path)) and not view.on_white for e in own)
        ]
        views |= self._views([e.path for own in mixed for e in own if not e.missing], in_full=True)
        cast = dict[Entry, Entry]()
        for own in several:
            seen = [views.get(entry.path) for entry in own]
            as_shot, merits = keeps_colours(seen), zip(own, merits_of(seen), strict=True)
            judged = {each: replace(each, merit=merit, keeps_colours=as_shot) for each, merit in merits}
            in_order = sorted(own, key=lambda each: each.number)
            cast |= dict(zip(in_order, self._placed(checker, [judged[e] for e in in_order]), strict=True))
        return [cast.get(entry, entry) for entry in entries]

    def settle(self, plan: Callable[[], list[Shelf]]) -> list[Shelf]:
        """Plan the run and try its main photos, until each item has one or has none left to try."""
        while True:
            self._trials.clear()
            shelves = plan()
            if not self._trials:
                return shelves
            tried = {
                shelf: [e for e in shelf.plan.entries if (shelf.checker, e.path, e.sku) in self._trials]
                for shelf in shelves
            }
            for shelf, deliveries in self.batch.try_out(tried).items():
                for entry, delivery in deliveries.items():
                    result, known = delivery.record.result, self._known[entry.path]
                    known.as_main[self._signature(shelf.checker, entry)] = result.verdict
                    if result.verdict != "error" and not result.lacked_models:
                        self._store(known)

    def _placed(self, checker: PhotoChecker, own: list[Entry]) -> Iterator[Entry]:
        """Each in its place. A main photo that has won its place untried is put down for a trial."""
        members = [
            Member(None if each.role_chosen else each.number, each.merit or 0, self._as_main(checker, each))
            for each in own
        ]
        rivals = sum(each.role_chosen for each in own)
        for entry, member, number in zip(own, members, numbers_of(members), strict=True):
            if entry.role_chosen and rivals > 1 and not (number or member.as_main):
                self._trials.add((checker, entry.path, entry.sku))
            yield in_place_of(entry, checker.market, number) if entry.role_chosen else entry

    def _as_main(self, checker: PhotoChecker, entry: Entry) -> Verdict | None:
        return (
            "error" if entry.missing else self._known[entry.path].as_main.get(self._signature(checker, entry))
        )

    def _signature(self, checker: PhotoChecker, entry: Entry) -> str:
        return Order(replace(entry, role="main"), checker, None).signature(self._known[entry.path].sha256)

    def _place(self, sha256: str) -> Iterable[Path]:
        return [self.folder / STATE / "views" / f"{sha256}.json"] if self.folder and sha256 else []

    def _stored(self, sha256: str) -> _Known:
        for place in self._place(sha256):
            with suppress(FileNotFoundError, ValidationError):
                if (known := _Known.model_validate_json(place.read_bytes())).version == __version__:
                    return known
        return _Known(sha256=sha256)

    def _store(self, known: _Known) -> None:
        for place in self._place(known.sha256):
            write_atomically(place, known.model_dump_json().encode())


def _view_of(checker: PhotoChecker, in_full: bool, path: Path) -> tuple[View | None, Sighting | None]:
    try:
        return View.of(photo := checker.analyse(path), in_full), Sighting.of(photo)
    except ImageError:
        return None, None
