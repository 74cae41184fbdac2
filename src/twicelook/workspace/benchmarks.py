"""A benchmark's result, or a saved evaluation, kept with its evidence."""

import json
from collections.abc import Container
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from twicelook.bench.defects import DefectBench
from twicelook.bench.labelled import LabelledBench
from twicelook.bench.photo_limits import LimitsMap
from twicelook.bench.runtime.record import RuntimeBench
from twicelook.core.errors import InputError
from twicelook.core.privacy import FILES, PROSE, quoted_fields
from twicelook.reports.evaluation.check import embedded_record, is_damaged
from twicelook.scoring.record import Scores, TrackRecord
from twicelook.workspace.intake.uploads import Files, Submission, take_in, top_folder, within_folder
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Summary

RESULTS: dict[type[BaseModel], str] = {
    DefectBench: "Defects in clean photos",
    LabelledBench: "Labelled photos",
    LimitsMap: "Limits",
    RuntimeBench: "Runtime",
    Scores: "Evaluation",
    TrackRecord: "Tracks",
}


def as_result(document: Any) -> BaseModel | None:
    """A report holds its scores among its other fields."""
    for kind in RESULTS if isinstance(document, dict) else ():
        with suppress(ValidationError):
            return kind.model_validate(document.get("scores", document))
    return None


def result_in(name: str, data: bytes) -> BaseModel | None:
    """Of a JSON file, or of a report's page."""
    with suppress(ValueError, RecursionError):
        return as_result(json.loads((embedded_record(data) or b"") if is_page(name) else data))
    return None


def is_page(name: str) -> bool:
    return name.lower().endswith((".html", ".htm"))


def is_document(name: str) -> bool:
    return is_page(name) or name.lower().endswith(".json")


def sound_evidence(files: Files, blobs: Blobs, resealed: Container[str] = ()) -> tuple[Files, list[str]]:
    """The evidence to offer, and a warning for each file that is left out. Nothing sealed is changed."""
    kept, warnings = {}, []
    for name, sha in files.items():
        data = blobs.get(sha) if is_document(name) else b""
        if name in resealed or (is_page(name) and is_damaged(data)):
            warnings.append(
                f"{name} was damaged by Twicelook 0.2.0, so it is not offered here. "
                "Add the benchmark again from its original files. The figures on this page are not affected."
            )
        else:
            kept[name] = sha if is_page(name) else _with_public_names(name, data, blobs) or sha
    return kept, warnings


def _with_public_names(name: str, data: bytes, blobs: Blobs) -> str | None:
    """The hash of a copy, for an unsealed result that has full paths, as those of the first release had."""
    if not result_in(name, data) or "seal" in (document := json.loads(data)):
        return None
    public = quoted_fields(document, PROSE | FILES)
    return None if public == document else blobs.put(json.dumps(public).encode())


def add_benchmark(workspace: Workspace, sent: Submission) -> str:
    with sent.new_run(workspace, "benchmark") as draft:
        files = take_in(sent.files, draft.blobs)
        documents = sorted(filter(is_document, files), key=is_page)
        result = next(
            filter(None, (result_in(each, draft.blobs.get(files[each])) for each in documents)), None
        )
        if result is None:
            raise InputError("No file is the JSON of `twicelook bench`, or a report of `twicelook eval`.")
        record = quoted_fields(result.model_dump(mode="json"), PROSE | FILES)
        if isinstance(result, DefectBench):  # its thousands of trials stay in the evidence
            record["trials"] = []
        if isinstance(result, RuntimeBench):
            record["samples"] = []
        draft.name, draft.items = sent.name or top_folder(files) or RESULTS[type(result)], []
        files, warnings = sound_evidence(within_folder(files), draft.blobs)
        draft.summary = Summary(record=record, files=files, warnings=warnings)
    return draft.id
