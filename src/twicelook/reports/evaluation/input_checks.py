"""Finding a report's inputs again, and telling whether they have changed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from twicelook.core.errors import InputError, some
from twicelook.core.files import read_bytes
from twicelook.datasets.dataset import Dataset
from twicelook.datasets.formats.folders import is_label_file
from twicelook.datasets.formats.registry import FORMATS, read_dataset
from twicelook.datasets.formats.yolo_splits import SplitError
from twicelook.reports.evaluation.inputs import (
    SavedInput,
    file_hashes,
    follow,
    sha256,
    with_short_names,
)
from twicelook.reports.evaluation.record import (
    Check,
    SavedReport,
)

# What the workspace of 0.1.0 called the copies that it scored. A user's truth.json is not one of them.
_INSPECTOR_COPY = re.compile(r"truth\.json|method-\d+\.json")


def check_inputs(report: SavedReport, folder: Path) -> Iterator[Check]:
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
            yield Check.of(not candidate.change, f"{name} is unchanged.", f"{name} {candidate.change}")
        elif not saved.sha256:
            yield Check(outcome="skipped", message=f"{name} is in a workspace, and has no hash to check.")
        else:
            other = f" {candidates[0].path} is another file." if candidates else ""
            yield Check(outcome="skipped", message=f"{name} is not here, so its hash was not checked.{other}")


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
