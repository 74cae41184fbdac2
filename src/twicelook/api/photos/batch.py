"""A seller's whole batch: every photo checked on all cores, then what only the batch can tell."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from twicelook.agent import planner_warnings
from twicelook.api.photos.delivery import Delivery, Order, Sighting, deliver, failed
from twicelook.api.photos.folder.ledger import Ledger, Record, read_each, sha256_of
from twicelook.api.photos.folder.plan import Plan
from twicelook.api.photos.naming.entries import Entry
from twicelook.api.photos.naming.manifest import NOT_FOUND
from twicelook.batch import Cluster, Failure, Progress, WorkerPool, no_progress, run_batch
from twicelook.models.weights import retry_with_models
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.duplicates import duplicate_notes
from twicelook.photos.records import Code, Reason

Done = dict[Entry, Delivery]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Shelf:
    """One market's part of a run."""

    checker: PhotoChecker
    ledger: Ledger | None
    plan: Plan


@dataclass(frozen=True)
class Batch:
    masks: bool = False
    jobs: int | None = None
    timeout: float = 120
    progress: Progress = no_progress
    warnings: list[str] = field(default_factory=list)
    cluster: Cluster | None = None
    crew: WorkerPool | None = None
    """Workers that go on from one pass over the photos to the next."""
    accepted: Collection[Path] = ()
    accepted_before: set[tuple[str, str, str]] = field(default_factory=set)
    """The market, role and SHA-256 of what earlier runs were told to accept, under whatever SKU."""
    sightings: dict[Path, Sighting | None] = field(default_factory=dict)
    _tried: dict[Order, Delivery] = field(default_factory=dict)
    _digests: dict[Path, str] = field(default_factory=dict)

    def digests(self, paths: Iterable[Path]) -> Mapping[Path, str]:
        """The SHA-256 of those files among others, each read once. It is empty if a file cannot be read."""
        fresh = [path for path in dict.fromkeys(paths) if path not in self._digests]
        self._digests.update(zip(fresh, read_each(_digest, fresh), strict=True))
        return self._digests

    def each(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result | Failure]]:
        for done, pair in enumerate(self._in_workers(function, items), 1):
            self.progress(done, len(items))
            yield pair

    def try_out(self, entries: Mapping[Shelf, Sequence[Entry]]) -> dict[Shelf, Done]:
        """Check those of these entries that are main photos. A later ``run`` does not check them again."""
        parts = {
            replace(shelf, plan=Plan(list(own), shelf.plan.earlier)): shelf for shelf, own in entries.items()
        }
        done = {part: Done() for part in parts}
        replace(self, accepted=(), accepted_before=set())._work(done, [["main"]])
        for part, deliveries in done.items():
            self._tried.update(
                {Order(e, part.checker, part.ledger, self.masks): d for e, d in deliveries.items()}
            )
        return {parts[part]: deliveries for part, deliveries in done.items()}

    def run(self, shelves: Sequence[Shelf], has_manifest: bool = False) -> list[Done]:
        """For each shelf, its entries' deliveries in their order."""
        done = {shelf: self._without_work(shelf) for shelf in shelves}
        # A secondary view takes its light from the main one, which must be finished first.
        self._work(
            done, [["main"], ["secondary"]] if shelves[0].checker.matches_views else [["main", "secondary"]]
        )
        ordered = [{entry: done[shelf][entry] for entry in shelf.plan.entries} for shelf in shelves]
        for shelf, deliveries in zip(shelves, ordered, strict=True):
            _add_notes(deliveries, shelf.plan.kept, has_manifest)
        results = (each.record.result for deliveries in ordered for each in deliveries.values())
        self.warnings.extend(planner_warnings(step for result in results for step in result.steps))
        return ordered

    def _in_workers(
        self, function: Callable[[Item], Result], items: Collection[Item]
    ) -> Iterator[tuple[Item, Result | Failure]]:
        if items:
            yield from run_batch(
                function, items, self.jobs, self.timeout, cluster=self.cluster, crew=self.crew
            )

    def _work(self, done: dict[Shelf, Done], rounds: Sequence[Sequence[str]]) -> None:
        """The weights are downloaded here and not in a worker, where a slow line would time a photo out."""

        def attempt(last: bool) -> bool:
            """Whether it stopped at a photo that lacks the networks. A cluster's workers fetch their own."""
            return not all(self._round(done, roles, patient=last or bool(self.cluster)) for roles in rounds)

        retry_with_models(attempt, bool, self.warnings)

    def _orders(self, shelf: Shelf, entries: Iterable[Entry], done: Done) -> Iterator[Order]:
        checker, accepted_before = shelf.checker, self.accepted_before
        before = {
            role: frozenset(
                sha256 for *place, sha256 in accepted_before if place == [checker.market.name, role]
            )
            for role in ("main", "secondary")
        }
        records = (*shelf.plan.kept, *(each.record for each in done.values()))
        palettes = {each.result.sku: each.palette for each in records if each.result.role == "main"}
        for entry in entries:
            like = palettes.get(entry.sku, b"") if entry.role != "main" and checker.matches_views else b""
            accepted, seen = entry.path in self.accepted, self.sightings.get(entry.path)
            yield Order(entry, checker, shelf.ledger, self.masks, like, accepted, before[entry.role], seen)

    def _without_work(self, shelf: Shelf) -> Done:
        plan, done = shelf.plan, Done()
        for order in self._orders(shelf, plan.entries, done):
            entry = order.entry
            tried = self._tried.get(Order(entry, shelf.checker, shelf.ledger, self.masks))
            overruled = tried and order.accepts(tried.record.result.sha256 or "")
            rematch = shelf.checker.matches_views and entry.role == "secondary"
            if entry.missing:
                done[entry] = failed(order, *NOT_FOUND)
            elif tried and not overruled and (entry in plan.earlier or not shelf.ledger):
                done[entry] = tried
            elif entry in plan.settled and not (rematch and entry.path.is_file()):
                done[entry] = Delivery(plan.earlier[entry], resumed=True)
        return done

    def _round(self, done: dict[Shelf, Done], roles: Sequence[str], patient: bool) -> bool:
        """Whether it came to its end. One worker does a photo for all the markets."""
        by_photo: defaultdict[object, list[Order]] = defaultdict(list)
        shelf_of = {shelf.checker: shelf for shelf in done}
        for shelf, finished in done.items():
            earlier = shelf.plan.earlier
            waiting = [each for each in shelf.plan.entries if each.role in roles and each not in finished]
            digests = self.digests(
                each.path for each in waiting if each in earlier and earlier[each].signature
            )
            for order in self._orders(shelf, waiting, finished):
                entry = order.entry
                if (was := earlier.get(entry)) and order.is_met_by(was, digests.get(entry.path, "")):
                    finished[entry] = Delivery(was, resumed=True)
                else:
                    by_photo[entry.path, entry.sku, entry.role, entry.keeps_colours].append(order)
        self._report(done)
        for orders, answer in self._in_workers(deliver, by_photo.values()):
            if isinstance(answer, Failure):
                answer = [failed(order, answer.kind, answer.message) for order in orders]
            if not patient and any(each.record.result.lacked_models for each in answer):
                return False
            for order, delivery in zip(orders, answer, strict=True):
                done[shelf_of[order.checker]][order.entry] = delivery
            self._report(done)
        return True

    def _report(self, done: dict[Shelf, Done]) -> None:
        first = next(iter(done))
        self.progress(len(done[first]), len(first.plan.entries))


def _digest(path: Path) -> str:
    with suppress(OSError):  # the photo's own check tells of that
        return sha256_of(path) or ""
    return ""


def _add_notes(deliveries: Done, kept: Sequence[Record], has_manifest: bool) -> None:
    for entry, delivery in deliveries.items():
        delivery.record.result.file = entry.label
        if entry.merit is not None:  # it depends on the item's other photos, which may have changed
            delivery.record.result.merit, delivery.record.result.role_chosen = entry.merit, entry.role_chosen
        if has_manifest and entry.sku is None:
            delivery.record.result.notes.append(
                Reason.of(Code.NOT_IN_MANIFEST, "The manifest does not list it.")
            )
    readable = [each for each in (*(each.record for each in deliveries.values()), *kept) if each.fingerprint]
    names, fingerprints = [each.result.file for each in readable], (each.fingerprint for each in readable)
    for at, note in duplicate_notes(names, fingerprints):
        readable[at].result.notes.append(note)
