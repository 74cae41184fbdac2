"""What an item's photos decide together: which leads in each market, and whether a cast is corrected."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

from twicelook import __version__
from twicelook.api.photos.batch import Batch, Shelf
from twicelook.api.photos.delivery import Order, signature_of
from twicelook.api.photos.inputs import Entry, in_place_of
from twicelook.api.photos.ledger import sha256_of
from twicelook.batch import Failure
from twicelook.core.errors import ImageError
from twicelook.core.files import STATE, write_atomically
from twicelook.models.weights import retry_with_models
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.items.choice import choose_main, merits_of
from twicelook.photos.items.views import View, share_a_cast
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
    _known: dict[Path, _Known] = field(default_factory=dict)
    _asked: set[tuple[Path, bool]] = field(default_factory=set)
    _trials: set[tuple[PhotoChecker, Path, str | None]] = field(default_factory=set)

    def views(self, paths: Sequence[Path], in_full: bool) -> dict[Path, View | None]:
        """None for a file that cannot be read. Only ``in_full`` do photos on white go through a network."""
        fresh = [path for path in dict.fromkeys(paths) if (path, in_full) not in self._asked]
        self._asked |= {(path, in_full) for path in fresh}
        self._known |= {path: self._stored(path) for path in fresh if path not in self._known}

        def lacking() -> list[Path]:
            views = ((path, self._known[path].view) for path in fresh if self._known[path].sha256)
            return [
                path
                for path, view in views
                if not (view and (view.features or (view.on_white and not in_full)))
            ]

        def attempt(_: bool) -> bool:
            for path, view in self.batch.each(partial(_view_of, self.checker, in_full), lacking()):
                self._known[path].view = None if isinstance(view, Failure) else view
                self._store(self._known[path])
            return any(self._known[path].view for path in lacking())

        retry_with_models(attempt, bool, self.batch.warnings)
        return {path: self._known[path].view for path in paths}

    def arrange(self, checker: PhotoChecker, entries: Sequence[Entry]) -> list[Entry]:
        """The same entries in the same order, with the roles that were left open filled in."""
        items = defaultdict[str, list[Entry]](list)
        for entry in entries:
            if entry.sku and not entry.missing:
                items[entry.sku].append(entry)
        several = [own for own in items.values() if len(own) > 1]
        views = self.views([entry.path for own in several for entry in own], in_full=False)
        # Photos on white are ranked by their flaws alone, unless they compete with one that is not.
        mixed = [own for own in several if any((view := views[e.path]) and not view.on_white for e in own)]
        views |= self.views([entry.path for own in mixed for entry in own], in_full=True)
        cast = dict[Entry, Entry]()
        for own in several:
            seen = [views[entry.path] for entry in own]
            as_shot = not share_a_cast([view for view in seen if view])
            judged = [
                replace(entry, merit=merit, keeps_colours=as_shot)
                for entry, merit in zip(own, merits_of(seen), strict=True)
            ]
            cast |= dict(zip(own, self._with_main(checker, judged), strict=True))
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

    def _with_main(self, checker: PhotoChecker, own: list[Entry]) -> list[Entry]:
        free = [entry for entry in own if entry.role_chosen]
        if len(free) < 2 or all(entry.number for entry in free):
            return own
        verdicts = [self._known[e.path].as_main.get(self._signature(checker, e)) for e in free]
        main = free[at := choose_main([entry.merit or 0 for entry in free], verdicts)]
        if verdicts[at] is None:
            self._trials.add((checker, main.path, main.sku))
        order = [main, *(entry for entry in free if entry is not main)]
        numbers = dict(zip(order, sorted(entry.number for entry in free), strict=True))
        return [in_place_of(e, checker.market, numbers[e]) if e in numbers else e for e in own]

    def _signature(self, checker: PhotoChecker, entry: Entry) -> str:
        order = Order(replace(entry, role="main"), checker, None)
        return signature_of(order, self._known[entry.path].sha256.encode())

    def _place(self, sha256: str) -> Iterable[Path]:
        return [self.folder / STATE / "views" / f"{sha256}.json"] if self.folder and sha256 else []

    def _stored(self, path: Path) -> _Known:
        sha256 = ""
        with suppress(OSError):  # the photo's own check tells of that
            sha256 = sha256_of(path) or ""
        for place in self._place(sha256):
            with suppress(FileNotFoundError, ValidationError):
                if (known := _Known.model_validate_json(place.read_bytes())).version == __version__:
                    return known
        return _Known(sha256=sha256)

    def _store(self, known: _Known) -> None:
        for place in self._place(known.sha256):
            write_atomically(place, known.model_dump_json().encode())


def _view_of(checker: PhotoChecker, in_full: bool, path: Path) -> View | None:
    try:
        return View.of(checker.analyse(path), in_full)
    except ImageError:
        return None
