"""``twicelook import``: what a path holds, and bringing it in."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from twicelook.checkout.catalog import FILE
from twicelook.checkout.records import ReviewReason
from twicelook.core.errors import Advice, ImageError, InputError
from twicelook.core.files import as_text, read_text
from twicelook.core.privacy import named, public_name, quoted_fields
from twicelook.datasets.dataset import Image
from twicelook.datasets.joining.image_finder import ImageFinder
from twicelook.lane.records import ClipResult, Footage
from twicelook.media import read_bytes
from twicelook.media.clips import CLIP_SUFFIXES
from twicelook.photos.records import CheckResult
from twicelook.reports import footage
from twicelook.reports.clip_paths import kept_places
from twicelook.reports.photos import RECORD
from twicelook.workspace.benchmarks import add_benchmark, as_result, is_page
from twicelook.workspace.checkout.comparisons import MOST_METHODS, compare
from twicelook.workspace.checkout.datasets import read_images
from twicelook.workspace.checkout.label_reading import add_labelled
from twicelook.workspace.footage.clips import add_footage, watched
from twicelook.workspace.intake.uploads import Submission, Upload, from_disk, take_in
from twicelook.workspace.photos.imported import fill_draft, located
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, all_items
from twicelook.workspace.store.records import Content, Provenance, Reading, Run, Settings, State
from twicelook.workspace.store.runs import get_summary, list_runs, run_named
from twicelook.workspace.wording import for_pages

Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Importer:
    workspace: Workspace
    who: str
    provenance: Provenance
    name: str = ""
    dataset: str | None = None
    """If given, every path is predictions on this dataset."""
    images: Path | None = None

    def bring_all(self, paths: Sequence[Path]) -> tuple[list[str], list[str]]:
        """The runs made, and what went wrong. Predictions may be named before their pictures."""
        ids, problems = [], []
        for path in sorted(
            paths, key=lambda path: any(_is_predictions(each) for _, each in _documents(path))
        ):
            try:
                ids.append(self.bring(path))
            except InputError as error:
                problems.append(str(error))
        return ids, problems

    def compare_new(self, runs: Sequence[Run]) -> list[str]:
        by_dataset = defaultdict(list)
        with self.workspace.reading() as db:
            for run in runs:
                if run.dataset and run.state == "done" and get_summary(db, run.dataset).labelled:
                    by_dataset[run.dataset].append(run.id)
        return [
            compare(self.workspace, self.who, dataset, ids[:MOST_METHODS])
            for dataset, ids in by_dataset.items()
        ]

    def bring(self, path: Path) -> str:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        name = as_text(self.name or (path.resolve().name if path.is_dir() else path.stem))
        result = Submission(self.who, _files(path), name, uploaded=False)
        pictures = replace(result, settings=Settings(**self.provenance.model_dump()))
        if (catalog := path / FILE if path.is_dir() else path).suffix == ".sqlite" and catalog.is_file():
            return add_labelled(
                self.workspace, "catalog", replace(pictures, files=from_disk([(FILE, catalog)]))
            )
        if is_page(path.name) and path.is_file():
            return add_benchmark(self.workspace, result)
        for file, document in _documents(path):
            keys = set(document) if isinstance(document, dict) else set()
            of_folder = replace(pictures, name=self.name or file.resolve().parent.name)
            if {"market", "verified", "photos"} <= keys:
                return self._checked(
                    file, document, pictures if file == path and file.name != RECORD else of_folder
                )
            if {"method", "clips"} <= keys:
                return self._watched(file, document, of_folder)
            if as_result(document):
                evidence = [(each.name, each) for each in (file, file.with_suffix(".html")) if each.is_file()]
                return add_benchmark(self.workspace, replace(result, files=from_disk(evidence)))
            if file == path and _is_predictions(document):
                return add_labelled(self.workspace, "predictions", result, self._dataset_of(path, document))
        if path.suffix.lower() in CLIP_SUFFIXES:
            return add_footage(self.workspace, pictures)
        if self.dataset:
            return add_labelled(self.workspace, "predictions", result, self._dataset_of(path, None))
        return self._pictures(path, pictures)

    def _dataset_of(self, path: Path, document: Any) -> str:
        """The one named, or else the newest that has all of the pictures."""
        with self.workspace.reading() as db:
            if self.dataset:
                return run_named(db, self.dataset).id
            listed = document.get("images") or [] if isinstance(document, dict) else []
            wanted = [Image(str(each.get("file_name"))) for each in listed if isinstance(each, dict)]
            datasets = list_runs(db, "dataset")
            for run in datasets if wanted or len(datasets) == 1 else []:
                finder = ImageFinder([Image(item.name) for item in all_items(db, run.id)])
                if all(finder.find(image, str(path)) is not None for image in wanted):
                    return run.id
        raise InputError(
            f"{path} holds predictions. Import their pictures first.",
            Advice("Or name the dataset with {dataset}."),
        )

    def _pictures(self, path: Path, sent: Submission) -> str:
        with sent.new_run(self.workspace, "dataset") as draft:

            def keep(picture: Path) -> str | None:
                with suppress(ImageError):
                    return draft.blobs.put(read_bytes(picture))
                return None

            folder = self.images and named(self.images)
            found, draft.summary = read_images(named(path), draft.blobs, keep, Reading(), pictures=folder)
            draft.items = list(found)
            draft.summary.warnings = list(map(for_pages, draft.summary.warnings))
        return draft.id

    def _checked(self, file: Path, document: Any, sent: Submission) -> str:
        result = _read_as(CheckResult, document, file, "check")
        with sent.new_run(self.workspace, "photos") as draft:
            fill_draft(draft, result, file.absolute().parent)
        return draft.id

    def _watched(self, file: Path, document: Any, sent: Submission) -> str:
        result = _read_as(Footage, document, file, "video")
        with sent.new_run(self.workspace, "footage") as draft:
            draft.items, draft.settings.method = [], result.method
            out = file.absolute().parent
            for clip in result.clips:
                written = [] if clip.error else [*kept_places(out, clip), clip.file]
                path = next(filter(None, (located(each, out, clip.sha256) for each in written)), None)
                if path is None:
                    gone = ReviewReason(
                        code="missing_file", message="It was not found, or has changed since it was watched."
                    )
                    failed = ClipResult(file=public_name(clip.file), error=clip.error or gone)
                    draft.items.append(NewItem(failed.file, watched(Content(), failed), pending=False))
                    continue
                ((clip.file, sha),) = take_in(from_disk([(path.name, path)]), draft.blobs).items()
                draft.items.append(
                    NewItem(clip.file, State(content=Content(pictures={"original": sha}, clip=clip)))
                )
        return draft.id


def _read_as(kind: type[Record], document: Any, file: Path, command: str) -> Record:
    try:
        return kind.model_validate(quoted_fields(document))
    except ValidationError as error:
        raise InputError(
            f"{file} is not a result of `twicelook {command}` that this release can read."
        ) from error


def _documents(path: Path) -> Iterator[tuple[Path, Any]]:
    names = RECORD, footage.RECORD, "photos.json", "limits.json", "labelled.json", "runtime.json"
    for file in [path / name for name in names] if path.is_dir() else [path]:
        if file.suffix.lower() == ".json":
            with suppress(InputError, ValueError, RecursionError):
                yield file, json.loads(read_text(file))


def _is_predictions(document: Any) -> bool:
    if not isinstance(document, dict):
        return isinstance(document, list)
    boxes, info = document.get("annotations"), document.get("info")
    first = boxes[0] if isinstance(boxes, list) and boxes else None
    return (isinstance(info, dict) and "method" in info) or (isinstance(first, dict) and "score" in first)


def _files(path: Path) -> Upload:
    found = [file for file in sorted(path.rglob("*")) if file.is_file()] if path.is_dir() else [path]
    return from_disk(
        (file.relative_to(path.parent).as_posix() if path.name else str(file), file) for file in found
    )
