"""Verifying a saved evaluation: its seal, its scores, and the inputs that it names."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from twicelook.core.errors import InputError
from twicelook.core.files import PathLike, read_bytes
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.reports.evaluation.input_checks import (
    check_inputs,
)
from twicelook.reports.evaluation.inputs import (
    seal,
    sha256,
)
from twicelook.reports.evaluation.record import (
    FORMAT,
    KIND,
    PAGE_SEAL,
    REVISION,
    TRACKS_KIND,
    Check,
    SavedEvaluation,
    SavedTracks,
)

_EMBEDDED = re.compile(rb'<script type="application/json" id="evaluation">(.*?)</script>', re.DOTALL)
# Our pages close each of these, and hold no "<" that is not markup.
_PAIRED_TAG = re.compile(rb"<(/?)(td|th|tr|table|div|p|span|section)[ >]")
_OWN_PAGE = re.compile(rb"<footer[^>]*>[^<]*Twicelook|id=\"evaluation\"")
# Wording may change between releases. The seal still covers it.
_PROSE = {"warnings", "note", "summary", "reasons"}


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
    if sealed := record.get("seal") == seal(record):
        _refuse_newer(path, record)
    checks = [Check.of(sealed, "The record matches its seal.", "The record was edited.")]
    page = path if embedded else path.with_suffix(".html")
    # A page beside a JSON report is its view only if it shows the same seal.
    if embedded or (page.is_file() and str(record.get("seal")).encode() in (content := read_bytes(page))):
        length = len(PAGE_SEAL % sha256(b"").encode())
        intact = content[-length:] == PAGE_SEAL % sha256(content[:-length]).encode()
        checks.append(Check.of(intact, f"{page.name} matches its seal.", f"{page.name} was edited."))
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
            Check.of(not wrong, "The scores follow from the recorded boxes.", "".join(wrong[:1]) + more)
        )
        if report.revision == 1 and not wrong and UNKNOWN in map(sku_key, record.get("skus", ())):
            message = (
                "This report counts `unknown` as a SKU, and was checked by that rule. "
                "Run eval again for the right cAcc, ACD, mCCD and mCIoU."
            )
            checks.append(Check(outcome="ok", message=message))
        checks += check_inputs(report, path.parent)
    return Verification(passed=all(check.outcome != "FAILED" for check in checks), checks=checks)


def embedded_record(content: bytes) -> bytes | None:
    """The JSON within a report's page."""
    found = _EMBEDDED.search(content) if content.lstrip()[:1] != b"{" else None
    return found[1] if found else None


def is_damaged(page: bytes) -> bool:
    """Whether it is one of our pages with tags missing, as the workspace of 0.2.0 gave them out."""
    tags = Counter(_PAIRED_TAG.findall(page)) if _OWN_PAGE.search(page) else Counter()
    return any(tags[b"", name] != tags[b"/", name] for _, name in tags)


def _parsed(path: Path, text: bytes) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or (
        record.get("kind") not in (KIND, TRACKS_KIND) and "seal" not in record
    ):
        raise InputError(f"{path} is not a report from `twicelook eval --report`, or it is damaged.")
    return record


def _refuse_newer(path: Path, record: dict[str, Any]) -> None:
    if record.get("format") != FORMAT:
        raise InputError(f"{path} is in report format {record.get('format')}. It needs a newer Twicelook.")
    if isinstance(revision := record.get("revision"), int) and revision > REVISION:
        raise InputError(f"{path} follows the rules of revision {revision}. It needs a newer Twicelook.")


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
