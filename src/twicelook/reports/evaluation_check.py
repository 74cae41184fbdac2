"""Verifying a saved evaluation: its seal, its scores, and the inputs that it names."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from twicelook.datasets.dataset import some
from twicelook.datasets.formats import read_dataset
from twicelook.errors import InputError
from twicelook.files import PathLike
from twicelook.reports.evaluation_record import (
    FORMAT,
    KIND,
    PAGE_SEAL,
    SavedEvaluation,
    SavedInput,
    file_hashes,
    seal,
    sha256,
)
from twicelook.scoring.scorecard import score
from twicelook.tables import read_bytes

_EMBEDDED = re.compile(rb'<script type="application/json" id="evaluation">(.*?)</script>', re.DOTALL)
# Wording may change between releases. The seal still covers it.
_PROSE = {"warnings", "note", "summary", "reasons"}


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
    embedded = _EMBEDDED.search(content) if content.lstrip()[:1] != b"{" else None
    record = _parsed(path, embedded[1] if embedded else content)
    checks = [
        _check(record.get("seal") == seal(record), "The record matches its seal.", "The record was edited.")
    ]
    page = path if embedded else path.with_suffix(".html")
    # A page beside a JSON report is its view only if it shows the same seal.
    if embedded or (page.is_file() and str(record.get("seal")).encode() in (content := read_bytes(page))):
        length = len(PAGE_SEAL % sha256(b"").encode())
        intact = content[-length:] == PAGE_SEAL % sha256(content[:-length]).encode()
        checks.append(_check(intact, f"{page.name} matches its seal.", f"{page.name} was edited."))
    try:
        report = SavedEvaluation.model_validate(record)
        again = score(report.restored(), report.configuration)[0].model_dump(mode="json")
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
        checks += [_check_input(each, path.parent) for each in report.inputs]
    return Verification(passed=all(check.outcome != "FAILED" for check in checks), checks=checks)


def _check(passed: bool, good: str, bad: str) -> Check:
    return Check(outcome="ok" if passed else "FAILED", message=good if passed else bad)


def _parsed(path: Path, text: bytes) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or (record.get("kind") != KIND and "seal" not in record):
        raise InputError(f"{path} is not a report from `twicelook eval --report`, or it is damaged.")
    if record.get("format") != FORMAT and record.get("seal") == seal(record):
        raise InputError(f"{path} is in report format {record.get('format')}. It needs a newer Twicelook.")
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


def _check_input(saved: SavedInput, folder: Path) -> Check:
    name = f"{saved.path} ({saved.role})"
    places = (folder / saved.path_from_report, Path(saved.path))
    if (path := next((place for place in places if place.exists()), None)) is None:
        return Check(outcome="skipped", message=f"{name} is not here, so its hash was not checked.")
    try:
        if not saved.files:
            return _check(
                sha256(read_bytes(path)) == saved.sha256, f"{name} is unchanged.", f"{name} has changed."
            )
        # Reading it again also finds files that were added.
        now = file_hashes(path, read_dataset(path, [saved.format] if saved.format else []).files)
    except InputError as error:
        return Check(outcome="FAILED", message=f"{name} has changed: {error}")
    changed = sorted(file for file in now | saved.files if now.get(file) != saved.files.get(file))
    return _check(not changed, f"{name} is unchanged.", f"{name} has changed: {some(changed)}.")
