"""Verifying a saved evaluation: its seal, its scores, and the inputs that it names."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from twicelook.core.errors import InputError, some
from twicelook.core.files import PathLike, read_bytes
from twicelook.core.keys import sku_key
from twicelook.datasets.dataset import Dataset
from twicelook.datasets.formats.folders import is_label_file
from twicelook.datasets.formats.registry import FORMATS, read_dataset
from twicelook.datasets.formats.yolo_splits import SplitError
from twicelook.datasets.joining.join import UNKNOWN
from twicelook.reports.evaluation.inputs import (
    SavedInput,
    file_hashes,
    follow,
    seal,
    sha256,
    with_short_names,
)
from twicelook.reports.evaluation.record import (
    FORMAT,
    KIND,
    PAGE_SEAL,
    REVISION,
    TRACKS_KIND,
    SavedEvaluation,
    SavedReport,
    SavedTracks,
)

_EMBEDDED = re.compile(rb'<script type="application/json" id="evaluation">(.*?)</script>', re.DOTALL)
# Our pages close each of these, and hold no "<" that is not markup.
_PAIRED_TAG = re.compile(rb"<(/?)(td|th|tr|table|div|p|span|section)[ >]")
_OWN_PAGE = re.compile(rb"<footer[^>]*>[^<]*Twicelook|id=\"evaluation\"")
# Wording may change between releases. The seal still covers it.
_PROSE = {"warnings", "note", "summary", "reasons"}
# What the workspace of 0.1.0 called the copies that it scored. A user's truth.json is not one of them.
_INSPECTOR_COPY = re.compile(r"truth\.json|method-\d+\.json")


class Check(BaseModel):
    outcome: Literal["ok", "FAILED", "skipped"]
    message: str


class Verification(BaseModel):
    format: Literal[1] = 1
    passed: bool
    checks: list[Check]


def verify_report(path: PathLike) -> Verification:
    """Check a report written by ``write_report``. An input that is no longer there is noted as skipped."""
    path = Path(path)
    content = read_bytes(path)
    embedded = embedded_record(content)
    record = _parsed(path, embedded or content)
    checks = [
        _check(record.get("seal") == seal(record), "The record matches its seal.", "The record was edited.")
    ]
    page = path if embedded else path.with_suffix(".html")
    # A page beside a JSON report is its view only if it shows the same seal.
    if embedded or (page.is_file() and str(record.get("seal")).encode() in (content := read_bytes(page))):
        length = len(PAGE_SEAL % sha256(b"").encode())
        intact = content[-length:] == PAGE_SEAL % sha256(content[:-length]).encode()
        checks.append(_check(intact, f"{page.name} matches its seal.", f"{page.name} was edited."))
        if intact and is_damaged(content):
            cause = f"{page.name} lost some of its cells in a workspace of Twicelook 0.2.0. Get it again."
            checks.append(Check(outcome="FAILED", message=cause))
    try:
        report = (SavedTracks if record.get("kind") == TRACKS_KIND else SavedEvaluation).model_validate(
            record
        )
        again = report.scored_again()
    except (ValueError, IndexError, OverflowError, InputError) as error:
        checks.append(
            Check(outcome="FAILED", message=f"The record cannot be scored: {str(error).splitlines()[0]}")
        )
    else:
        wrong = list(_differences(report.scores, again, "scores"))
        more = f" {len(wrong) - 1:,} more differ." if len(wrong) > 1 else ""
        checks.append(
            _check(not wrong, "The scores follow from the recorded boxes.", "".join(wrong[:1]) + more)
        )
        if report.revision == 1 and not wrong and UNKNOWN in map(sku_key, record.get("skus", ())):
            message = (
                "This report counts `unknown` as a SKU, and was checked by that rule. "
                "Run eval again for the right cAcc, ACD, mCCD and mCIoU."
            )
            checks.append(Check(outcome="ok", message=message))
        checks += _check_inputs(report, path.parent)
    return Verification(passed=all(check.outcome != "FAILED" for check in checks), checks=checks)


def embedded_record(content: bytes) -> bytes | None:
    """The JSON within a report's page."""
    found = _EMBEDDED.search(content) if content.lstrip()[:1] != b"{" else None
    return found[1] if found else None


def is_damaged(page: bytes) -> bool:
    """Whether it is one of our pages with tags missing, as the workspace of 0.2.0 gave them out."""
    tags = Counter(_PAIRED_TAG.findall(page)) if _OWN_PAGE.search(page) else Counter()
    return any(tags[b"", name] != tags[b"/", name] for _, name in tags)


def _check(passed: bool, good: str, bad: str) -> Check:
    return Check(outcome="ok" if passed else "FAILED", message=good if passed else bad)


def _parsed(path: Path, text: bytes) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or (
        record.get("kind") not in (KIND, TRACKS_KIND) and "seal" not in record
    ):
        raise InputError(f"{path} is not a report from `twicelook eval --report`, or it is damaged.")
    if record.get("format") != FORMAT and record.get("seal") == seal(record):
        raise InputError(f"{path} is in report format {record.get('format')}. It needs a newer Twicelook.")
    if (
        isinstance(revision := record.get("revision"), int)
        and revision > REVISION
        and record.get("seal") == seal(record)
    ):
        raise InputError(f"{path} follows the rules of revision {revision}. It needs a newer Twicelook.")
    return record


def _differences(stated: Any, computed: Any, where: str) -> Iterator[str]:
    if isinstance(stated, dict) and isinstance(computed, dict):
        for key in (key for key in stated if key not in _PROSE):
            yield from _differences(stated[key], computed.get(key), f"{where}.{key}")
    elif isinstance(stated, list) and isinstance(computed, list) and len(stated) == len(computed):
        for at, pair in enumerate(zip(stated, computed, strict=True)):
            yield from _differences(*pair, f"{where}[{at}]")
    elif stated != computed:
        # Resampling sums in single precision, which other processors may round differently.
        tolerance = 1e-6 if where.endswith((".low", ".high")) else 1e-12
        numbers = isinstance(stated, float) and isinstance(computed, float)
        if not (numbers and math.isclose(stated, computed, rel_tol=tolerance, abs_tol=tolerance)):
            yield f"{where} is {stated!s:.60}, but the boxes give {computed!s:.60}."


def _check_inputs(report: SavedReport, folder: Path) -> Iterator[Check]:
    """A file that differs from an input of its name is a failure only if something shows it to be that input.

    That is its place; another input intact, or all of them present, by the same route; or the boxes in it.
    """
    found = [_candidates(saved, folder, report.revision) for saved in report.inputs]
    homes = {
        each.route
        for saved, candidates in zip(report.inputs, found, strict=True)
        for each in candidates
        if not each.change and saved.role in ("truth", "predictions")
    }
    paths = [saved.path for saved in report.inputs]
    are_copies = len(paths) > 1 and all(map(_INSPECTOR_COPY.fullmatch, paths))
    if len(found) > 1 and not are_copies:
        homes |= set.intersection(*({each.route for each in candidates} for candidates in found))
    for saved, candidates in zip(report.inputs, found, strict=True):
        name = f"{saved.path} ({saved.role})"
        own = (
            each
            for each in candidates
            if not each.change
            or (
                not saved.uploaded
                and (
                    saved.was_at(each.path)
                    or each.route in homes
                    or (not are_copies and _is_version_of(each.path, saved, report))
                )
            )
        )
        if candidate := next(own, None):
            yield _check(not candidate.change, f"{name} is unchanged.", f"{name} {candidate.change}")
        elif not saved.sha256:
            yield Check(outcome="skipped", message=f"{name} is in a workspace, and has no hash to check.")
        elif candidates:
            message = (
                f"{name} is not here, so its hash was not checked. {candidates[0].path} is another file."
            )
            yield Check(outcome="skipped", message=message)
        else:
            yield Check(outcome="skipped", message=f"{name} is not here, so its hash was not checked.")


@dataclass(frozen=True)
class _Candidate:
    """A file with an input's name. ``change`` is empty if it equals the input."""

    route: str
    path: Path
    change: str


def _candidates(saved: SavedInput, folder: Path, revision: int) -> list[_Candidate]:
    # A masked route may also lead to a neighbouring folder with a file of the same name.
    nearby = list(follow(folder, saved.path_from_report))
    places = [("report", place) for place in list(filter(saved.was_at, nearby)) or nearby]
    places += [("typed", place) for place in follow(Path(), saved.path)]
    if saved.path_from_root:
        # The original place comes before a copy in the current folder, which must not vouch for it.
        original = [("root", place) for place in follow(Path(), saved.path_from_root) if saved.was_at(place)]
        places = sorted(places + original, key=lambda each: each[0] == "typed")
    changes: dict[Path, str] = {}
    candidates = []
    for route, path in places:
        is_named = (
            path.resolve().name == (name := Path(saved.path).name) or path.name == name or name in ("", "..")
        )
        if is_named or saved.was_at(path):
            if (real := path.resolve()) not in changes:
                changes[real] = _change(path, saved, revision)
            candidates.append(_Candidate(route, path, changes[real]))
    return candidates


def _read(path: Path, saved: SavedInput) -> Dataset:
    return read_dataset(path, [saved.format] if saved.format in FORMATS else [])


def _change(path: Path, saved: SavedInput, revision: int) -> str:
    try:
        if not saved.files:
            return "" if sha256(read_bytes(path)) == saved.sha256 else "has changed."
        # Reading it again also finds files that were added.
        now = {}
        try:
            now = file_hashes(path, _read(path, saved).files)
        except SplitError:
            if revision > 1:
                raise
        if revision > 1:
            now = with_short_names(now)
        elif saved.files.keys() - now.keys():
            now = _first_revision_hashes(path, saved)
    except InputError as error:
        return f"has changed: {error}"
    changed = sorted(file for file in now | saved.files if now.get(file) != saved.files.get(file))
    return f"has changed: {some(changed)}." if changed else ""


def _first_revision_hashes(path: Path, saved: SavedInput) -> dict[str, str]:
    """Revision 1 may have read another split of a YOLO dataset, so this goes by the folders that it lists."""
    home = path if path.is_dir() else path.parent
    files = {home / name for name in saved.files}
    folders = {file.parent for file in files if file.suffix == ".txt" and is_label_file(file)}
    files |= {file for folder in folders for file in folder.glob("[!.]*.txt") if is_label_file(file)}
    return file_hashes(path, sorted(file for file in files if file.is_file()))


def _is_version_of(path: Path, saved: SavedInput, report: SavedReport) -> bool:
    """Whether most of the boxes in it are in the report, or some of a folder's files are as they were."""
    try:
        dataset = _read(path, saved)
        if (set(file_hashes(path, dataset.files).values()) - {sha256(b"")}) & set(saved.files.values()):
            return True
    except InputError:
        return False
    sides = [report.truth] if saved.role == "truth" else [each.boxes for each in report.predictions]
    recorded = {box for side in sides for box in side.bbox}
    shared = sum(tuple(box) in recorded for box in dataset.boxes.xywh.tolist())
    return shared > 0 and 2 * shared >= len(dataset.boxes)
