"""What a person has said about how to read an upload of labels or predictions."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from twicelook.core.errors import Advice, ConflictError, InputError
from twicelook.core.files import folded
from twicelook.datasets.dataset import some
from twicelook.datasets.folders import is_label_file
from twicelook.workspace.blobs import Blobs
from twicelook.workspace.records import Reading
from twicelook.workspace.runs import change_run, get_run, get_summary
from twicelook.workspace.store import Workspace
from twicelook.workspace.uploads import Upload, keep_list, kept_list, take_in


def label_sets(files: Collection[str]) -> list[str]:
    """Among a folder's files, each COCO or CSV file and each folder of labels."""
    found = set()
    for file in map(Path, files):
        if (suffix := file.suffix.lower()) in (".json", ".csv", ".tsv"):
            found.add(file.as_posix())
        elif suffix in (".txt", ".xml") and is_label_file(file):
            found.add(file.parent.as_posix())
    return sorted(found)


def chosen_part(folder: Path, files: Collection[str], split: str | None) -> Path:
    """The labels that ``split`` names, or else the whole folder. ``files`` are named from within it."""
    if not split:
        return folder
    sets = label_sets(files)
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


def read_split(workspace: Workspace, id: str, split: str) -> None:
    """Tries an upload that could not be read again, with one of its sets of labels."""
    with workspace.writing() as db:
        if (run := get_run(db, id)).state != "failed" or len(get_summary(db, id).splits) < 2:
            raise ConflictError(f"{run.name} is not waiting for one of its sets of labels to be chosen.")
        run.settings.reading.split = split
        change_run(db, id, state="queued", error=None, settings=run.settings.model_dump(mode="json"))


def with_names(reading: Reading | None, names: Upload, blobs: Blobs) -> Reading:
    """Stores the list of class names, if one was sent."""
    sent = list(names)[:1]
    stored = keep_list(take_in(sent, blobs), blobs) if sent else None
    return (reading or Reading()).model_copy(update={"names": stored})


def names_file(reading: Reading, blobs: Blobs) -> Path | None:
    if reading.names is None:
        return None
    files = kept_list(reading.names, blobs)
    return blobs.lay_out(files, "names") / next(iter(files))
