"""Methods scored against one version of a dataset. It keeps what it was scored on, and never changes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from twicelook.checkout.records import Detections
from twicelook.core.errors import InputError
from twicelook.core.files import numbered
from twicelook.datasets.formats.coco import coco_in_memory
from twicelook.reports.evaluation.report import write_report
from twicelook.reports.evaluation.tables import suspicion
from twicelook.scoring.evaluation import Evaluation, Source, evaluate
from twicelook.workspace.checkout.catalogs import NO_GAIN
from twicelook.workspace.checkout.coco_export import CocoExport
from twicelook.workspace.checkout.comparison_tags import tags_of
from twicelook.workspace.checkout.label_doubts import LABEL_SUSPECT, is_new_doubt
from twicelook.workspace.jobs.job import Job, Prepared
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, all_items
from twicelook.workspace.store.records import Content, Item, Run, SentFile, State, Summary
from twicelook.workspace.store.runs import finished_run, get_run, get_summary, new_run

MOST_METHODS = 8


class _Method(NamedTuple):
    name: str
    run: Run
    summary: Summary
    answers: list[Item]
    """One for each image that is scored."""


def compare(workspace: Workspace, who: str, dataset: str, predictions: Sequence[str]) -> str:
    with workspace.reading() as db:
        labelled = get_run(db, dataset, "dataset")
        methods = [get_run(db, id, "predictions") for id in dict.fromkeys(predictions)]
    if not 1 <= len(methods) <= MOST_METHODS or any(each.dataset != dataset for each in methods):
        raise InputError(f"Choose 1 to {MOST_METHODS} sets of predictions that were made on this dataset.")
    oldest_first = {
        name: iter(sorted((each for each in methods if each.name == name), key=lambda each: each.created))
        for name in {each.name for each in methods}
    }
    methods = [next(oldest_first[each.name]) for each in methods]
    with new_run(workspace, "comparison", who, uploaded=False) as draft:
        names = _distinct_names(methods)
        draft.name = " against ".join(names) if len(names) < 3 else f"{len(names)} methods"
        draft.dataset, draft.version = dataset, labelled.version
        draft.settings.predictions = [each.id for each in methods]
    return draft.id


def _distinct_names(methods: Sequence[Run]) -> list[str]:
    """Of runs that share a name, each after the first gets a number."""
    given, names = {each.name for each in methods}, list[str]()
    for name in (each.name for each in methods):
        names.append(next(n for n in numbered(name) if n not in {*given, *names}) if name in names else name)
    return names


def prepare(workspace: Workspace, run: Run) -> Prepared:
    blobs = workspace.blobs(run.id)
    with workspace.reading() as db:
        dataset = finished_run(db, run.dataset or "", "dataset")
        labels = CocoExport(workspace, db, dataset.id, run.version)
        chosen = [finished_run(db, id, "predictions") for id in run.settings.predictions]
        summaries = [get_summary(db, each.id) for each in chosen]
        images, notes = _scored_images(labels, {id for summary in summaries for id in summary.trained_on})
        methods = []
        for name, each, summary in zip(_distinct_names(chosen), chosen, summaries, strict=True):
            by_image = {item.source: item for item in all_items(db, each.id)}
            methods.append(_Method(name, each, summary, [by_image[image.id] for image in images]))
            notes += [f"{name}: {note}" if note == NO_GAIN else note for note in summary.warnings]
    scores = _evaluated(labels, images, methods, notes)
    write_report(scores, blobs.scratch / "report.json", _pictures(workspace, images))
    kept = {path.name: blobs.put(path.read_bytes()) for path in sorted(blobs.scratch.glob("[!.]*"))}
    contents = [_content(image, [each.answers[at] for each in methods]) for at, image in enumerate(images)]
    for method in methods:
        for sha in {sha for item in method.answers for sha in item.content.pictures.values()}:
            blobs.put(workspace.blobs(method.run.id).get(sha))
    for suspect in scores.label_suspects:
        contents[suspect.index].notes.append(f"Check the label: {suspicion(suspect)}.")
    with workspace.reading() as db:
        states = [_state(db, image, content) for image, content in zip(images, contents, strict=True)]
    found_items = [
        NewItem(image.name, state, pending=False, source=image.id, tags=sorted(tags))
        for image, state, tags in zip(images, states, tags_of(scores, contents), strict=True)
    ]
    record, added = scores.model_dump(mode="json"), [each.created for each in chosen]
    return found_items, Summary(files=kept, record=record, warnings=scores.warnings, added=added)


def _scored_images(labels: CocoExport, trained_on: set[int]) -> tuple[list[Item], list[str]]:
    """With a warning for those that are left out."""
    images, notes = labels.labelled, []
    if not any(image.content.labels for image in images):
        raise InputError(f"{labels.run.name} has no labels to score against. Open its images to add some.")
    if unlabelled := len(labels.images) - len(images):
        notes.append(
            f"{unlabelled:,} of the {len(labels.images):,} images are not labelled, and were not scored."
        )
    unseen = [image for image in images if image.id not in trained_on]
    if not any(image.content.labels for image in unseen):
        return images, [*notes, "A method has learnt from these very images, so its scores flatter it."]
    if seen := len(images) - len(unseen):
        notes.append(
            f"A method has learnt from {seen:,} of the images, so only the other {len(unseen):,} were scored."
        )
    return unseen, notes


def _evaluated(
    labels: CocoExport, images: Sequence[Item], methods: Sequence[_Method], notes: Sequence[str]
) -> Evaluation:
    """Its warnings and its report name the files that the user sent."""
    sent = labels.summary.source if labels.version == 1 else None
    sent = sent or SentFile(name=f"{labels.name}, version {labels.version}")
    sources = [Source("truth", Path(sent.name), [], uploaded=sent.sha256)]
    documents = {}
    for name, method, summary, own in methods:
        counts = [item.content.counts[0] for item in own]
        found = Detections(method=name, catalog_revision=None, skus=[], images=counts)
        documents[name] = summary.source.name if summary.source else name, _as_scored(found, method)
        if summary.source:
            sources.append(
                Source("predictions", Path(summary.source.name), [], uploaded=summary.source.sha256)
            )
    truth = labels.boxes_of(images)
    # Scoring goes in the order of the ids, and its tables must be in the order of ``images``.
    places = {image["id"]: at for at, image in enumerate(truth["images"])}
    for records, field in ((truth["images"], "id"), (truth["annotations"], "image_id")):
        for record in records:
            record[field] = places[record[field]]
    scores = evaluate(
        replace(coco_in_memory(sent.name, truth), notes=notes),
        {name: coco_in_memory(*each) for name, each in documents.items()},
    )
    scores.warnings = list(dict.fromkeys(scores.warnings))  # some were given when the predictions were read
    scores.evidence = replace(scores.evidence, sources=sources)
    return scores


def _as_scored(found: Detections, method: Run) -> dict[str, object]:
    """An outside model with no steps has no conduct to report, and with no flags has asked for no review."""
    document = found.coco()
    for image in document["images"] if not any(each.steps for each in found.images) else []:
        for key in ("steps", "cpu_seconds", *["review"] * (not method.verdicts.get("review"))):
            del image[key]
    return document


def _pictures(workspace: Workspace, images: Sequence[Item]) -> list[Path | None]:
    views = ((image.run, image.content.pictures.get("view")) for image in images)
    return [workspace.blobs(run).path(sha) if sha else None for run, sha in views]


def _content(image: Item, answers: Sequence[Item]) -> Content:
    counts, own = [item.content.counts[0] for item in answers], image.content
    pictures = {role: sha for item in answers for role, sha in item.content.pictures.items()}
    return Content(labels=own.labels, counts=counts, pictures=pictures, width=own.width, height=own.height)


def _state(db: Connection, image: Item, content: Content) -> State:
    """One method alone is too often the one at fault for its word to go to the queue."""
    suspect = bool(content.notes) and len(content.counts) > 1
    return State(
        open=suspect and is_new_doubt(db, image.id, content),
        reasons=[LABEL_SUSPECT] * suspect,
        content=content,
    )


COMPARISON = Job(prepare)
