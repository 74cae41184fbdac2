"""A run of ``check`` into an output folder, step by step."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from twicelook.api.photos.batch import Shelf
from twicelook.api.photos.folder.contents import Contents
from twicelook.api.photos.folder.ledger import Ledger
from twicelook.api.photos.folder.plan import Scope, plan_absent, plan_run
from twicelook.api.photos.folder.summaries import Summaries, our_report
from twicelook.api.photos.naming.manifest import apply_manifest
from twicelook.api.photos.naming.name_checks import bulk_upload_warnings
from twicelook.api.photos.results import folder_report, run_result
from twicelook.api.photos.roles import Casting
from twicelook.core.errors import OutputError
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.records import CheckResult


def check_into(
    contents: Contents, archive: Path | None, checkers: Sequence[PhotoChecker], scope: Scope, casting: Casting
) -> CheckResult:
    """Whatever can be refused is refused before the outputs change."""
    folder, batch, manifest = contents.folder, casting.batch, casting.manifest
    warnings = batch.warnings
    contents.take_over(our_report(folder), checkers[0].market.name)
    summaries = Summaries.open(contents, archive, with_manifest=bool(casting.grouping and not manifest))
    ledgers = contents.ledgers_for([each.market.name for each in checkers])
    summaries.choose_zips(ledgers)
    if manifest:
        for checker in checkers:
            apply_manifest(manifest, scope.named, checker.market)
    summaries.withdraw()
    try:
        shelves = _prepared(contents, dict(zip(checkers, ledgers, strict=True)), scope, casting)
        done = batch.run(shelves, bool(manifest))
    except BaseException:
        with suppress(OutputError, OSError):  # what was finished, in this run or before, is still reported
            contents.changed([*contents.ledgers, *ledgers])
            finished = contents.whole_records()
            report = folder_report(folder, checkers, finished, ["The last run was not finished."])
            summaries.write(report, finished)
        raise
    for shelf, deliveries in zip(shelves, done, strict=True) if scope.listed or archive else ():
        ready = (entry.stem for entry, each in deliveries.items() if each.record.result.output)
        warnings += bulk_upload_warnings(ready, shelf.checker.market)
    records = [each.record for deliveries in done for each in deliveries.values()]
    records += [record for shelf in shelves for record in shelf.plan.kept]
    contents.changed(ledgers)
    records += contents.whole_records(but=ledgers)
    result, report = run_result(shelves, done, warnings), folder_report(folder, checkers, records, warnings)
    result.ready, result.uploads = report.ready, summaries.uploads(ledgers, records)
    report.resumed = result.resumed
    summaries.write(report, records)
    return result


def _prepared(
    contents: Contents, ledgers: dict[PhotoChecker, Ledger], scope: Scope, casting: Casting
) -> list[Shelf]:
    """Each market's part of the run, with all that is stale taken out of the folder."""
    warnings, accepted = casting.batch.warnings, (each for each in contents.records() if each.accepted)
    casting.batch.accepted_before.update((e.market, e.result.role, e.result.sha256 or "") for e in accepted)
    if shelved := any(each.shelf for each in ledgers.values()):
        contents.shelve()
    elsewhere = contents.records() if shelved and not scope.listed else []

    def planned() -> list[Shelf]:
        shelves = []
        for checker, ledger in ledgers.items():
            stored, listing = contents.records([ledger]), partial(casting.entries, checker)
            plan = plan_run(ledger, stored, scope, checker.market, listing, warnings, elsewhere)
            shelves.append(Shelf(checker, ledger, plan))
        for shelf in shelves:
            shelf.plan.prepare(ledgers[shelf.checker])
        contents.changed(ledgers.values())
        return shelves

    absent = [each for each in contents.ledgers if shelved and each not in ledgers.values()]
    shelves = casting.settle(planned)
    for ledger in absent:
        plan_absent(ledger, contents.records([ledger]), scope, warnings).prepare(ledger)
    contents.changed(absent)
    return shelves
