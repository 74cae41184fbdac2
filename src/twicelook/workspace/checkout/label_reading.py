"""Taking in an upload of labels or predictions, with what a person has said about how to read it."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from twicelook.core.errors import Advice, ConflictError, InputError, some
from twicelook.core.files import folded
from twicelook.datasets.formats.folders import is_label_file
from twicelook.workspace.intake.uploads import (
    Submission,
    keep_list,
    kept_list,
    take_in,
    top_folder,
    within_folder,
)
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Kind, Reading, Run
from twicelook.workspace.store.runs import change_run, get_run, get_summary, new_run

_SPLIT_WORD = re.compile(
    r"(?<![a-z])(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval)(?![a-z])", re.IGNORECASE
)


def _label_sets(files: Collection[str]) -> list[str]:
    """Among a folder's files, each COCO or CSV file and each folder of labels."""
    found = set()
    for file in map(Path, files):
        if (suffix := file.suffix.lower()) in (".json", ".csv", ".tsv"):
            found.add(file.as_posix())
        elif suffix in (".txt", ".xml") and is_label_file(file):
            found.add(file.parent.as_posix())
    return sorted(found)


def splits_among(sets: Collection[str]) -> list[str]:
    """Those that are named as splits. Once an upload has been read, its other files are no choice."""
    return [each for each in sets if _SPLIT_WORD.search(each)]


def chosen_part(folder: Path, files: Collection[str], split: str | None) -> Path:
    """The labels that ``split`` names, or else the whole folder. ``files`` are named from within it."""
    if not split:
        return folder
    sets = _label_sets(files)
    wanted = folded(PurePosixPath(split.replace("\\", "/")).as_posix())
    begins_a_word = re.compile(rf"(?<![^\W_]){re.escape(wanted)}")
    fitting = [each for each in sets if folded(each) == wanted] or [
        each for each in sets if begins_a_word.search(folded(each))
    ]
    if len(fitting) != 1:
        raise InputError(
            f"{split!r} names {'more than one' if fitting else 'no'} set of labels.",
            f"The upload has {some(sets, 6) or 'none'}.",
            Advice("Choose one with {split}."),
        )
    return folder / fitting[0]


def read_split(workspace: Workspace, who: str, id: str, split: str) -> str:
    """Gives the run that reads this set of an upload's labels. It is a new one, unless the first failed."""
    with workspace.writing() as db:
        run, splits = get_run(db, id), get_summary(db, id).splits
        if run.active or len(splits) < 2:
            raise ConflictError(f"{run.name} has no other set of labels to choose, or is still being read.")
        name = run.name.removesuffix(f", {run.settings.reading.split}")
        run.settings.reading.split = split
        if run.state == "failed" and not run.total:
            change_run(db, id, state="queued", error=None, settings=run.settings)
            return id
    with new_run(workspace, run.kind, who, run.uploaded) as draft:
        draft.name, draft.dataset, draft.settings = f"{name}, {split}", run.dataset, run.settings
        draft.summary.splits = splits
        _copy_upload(run, workspace.blobs(id), draft.blobs)
    return draft.id


def _copy_upload(run: Run, source: Blobs, target: Blobs) -> None:
    for listed in filter(None, (run.settings.upload, run.settings.reading.names)):
        for sha in (listed, *kept_list(listed, source).values()):
            target.put(source.get(sha))


def add_labelled(workspace: Workspace, kind: Kind, sent: Submission, dataset: str | None = None) -> str:
    """Queues the reading of a dataset, a catalog, or predictions on ``dataset``."""
    if dataset:
        workspace.read(get_run, dataset, "dataset")
    with sent.new_run(workspace, kind) as draft:
        files = take_in(sent.files, draft.blobs)
        if names := list(sent.beside.get("names", ()))[:1]:
            draft.settings.reading.names = keep_list(take_in(names, draft.blobs), draft.blobs)
        draft.settings.upload, draft.dataset = keep_list(files, draft.blobs), dataset
        draft.name = sent.name or top_folder(files) or (Path(next(iter(files))).stem if dataset else "")
        draft.summary.splits = _label_sets(within_folder(files))
    return draft.id


def names_file(reading: Reading, blobs: Blobs) -> Path | None:
    if reading.names is None:
        return None
    files = kept_list(reading.names, blobs)
    return blobs.lay_out(files, "names") / next(iter(files))
