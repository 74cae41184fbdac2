"""Training a copy of a catalog on a dataset's labels, and comparing it fairly with the untrained agent."""

from collections.abc import Sequence

from sqlalchemy import Connection

from twicelook.checkout.catalog import FILE, Catalog
from twicelook.checkout.methods import AGENT
from twicelook.core.errors import InputError
from twicelook.workspace.checkout.catalog_edits import copy_of
from twicelook.workspace.checkout.comparisons import MOST_METHODS, compare
from twicelook.workspace.checkout.predictions import run_methods, to_count, with_catalog
from twicelook.workspace.checkout.training_images import origin_of, references_from, training_images
from twicelook.workspace.intake.uploads import keep_list
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Item, Run, Settings, Summary
from twicelook.workspace.store.runs import finished_run, get_run, get_summary, new_run


def train_and_compare(
    workspace: Workspace, who: str, dataset: str, catalog: str, predictions: Sequence[str], train_on: str
) -> str:
    """Queues a trained copy of the catalog, the agent without and with training, and their comparison.

    The untrained agent is the baseline. Earlier ``predictions`` are scored beside them. Gives the comparison.
    """
    with workspace.reading() as db:
        base, labelled = finished_run(db, catalog, "catalog"), finished_run(db, train_on, "dataset")
        images = list(all_items(db, finished_run(db, dataset, "dataset").id))
        earlier = [get_run(db, id, "predictions") for id in dict.fromkeys(predictions)]
    if any(each.dataset != dataset for each in earlier):
        raise InputError("Those predictions were made on another dataset.")
    with copy_of(workspace, catalog) as copy:
        enrolled, opened, data = copy.summary, Catalog(copy.folder), (copy.folder / FILE).read_bytes()
        seen = {
            *enrolled.trained_on,
            *(each.id for each in images if references_from(workspace, opened, each)),
        }
        with workspace.reading() as db:
            taught = training_images(db, labelled, seen, hold_out=train_on == dataset)
            earlier = [each for each in earlier if not _is_repeated(db, each, enrolled)]
        baselines = _queue_baselines(workspace, who, dataset, images, catalog, enrolled, opened)
    # One picture may be in both datasets, or twice in one.
    pictures = {origin_of(workspace, each).pixels for each in taught}
    seen |= {each.id for each in (*taught, *images) if origin_of(workspace, each).pixels in pictures}
    with new_run(workspace, "catalog", who, base.uploaded or labelled.uploaded) as draft:
        draft.name = (
            f"{base.name.partition(', trained on ')[0]}, trained on {labelled.name} v{labelled.version}"
        )
        draft.version, draft.summary = labelled.version, Summary(trained_on=sorted(seen))
        draft.settings = Settings(
            credit=base.settings.credit,
            licence=base.settings.licence,
            # Training takes further references from the dataset's pictures.
            consent=base.settings.consent and labelled.settings.consent,
            train=True,
            train_on=train_on,
            upload=keep_list({FILE: draft.blobs.put(data)}, draft.blobs),
        )
    after = run_methods(workspace, who, dataset, [AGENT], draft.id, f"{AGENT} after training")
    others = [each.id for each in earlier][len(baselines) + 1 - MOST_METHODS :]
    return compare(workspace, who, dataset, [*baselines, *others, *after])


def _is_repeated(db: Connection, run: Run, enrolled: Summary) -> bool:
    """Whether it is the agent with this very catalog, and so would equal a baseline."""
    return run.settings.method == AGENT and get_summary(db, run.id).files.get(FILE) == enrolled.files[FILE]


def _queue_baselines(
    workspace: Workspace,
    who: str,
    dataset: str,
    images: Sequence[Item],
    id: str,
    enrolled: Summary,
    copy: Catalog,
) -> list[str]:
    """The untrained agent and, if the catalog has been trained before, the agent with that training.

    Each gets its catalog now, as the training does, so that a box which is added meanwhile reaches neither.
    """

    def queue(name: str, untrained: bool) -> str:
        with new_run(workspace, "predictions", who, uploaded=False) as draft:
            draft.name, draft.dataset, draft.items = name, dataset, to_count(images)
            draft.settings = Settings(method=AGENT, catalog=id, untrained=untrained)
            draft.summary = with_catalog(enrolled, draft.blobs.put(copy.file.read_bytes()))
            draft.summary.warnings = []
        return draft.id

    if not (copy.training and copy.training.kept):
        return [queue(f"untrained {AGENT}", untrained=False)]
    before = queue(f"{AGENT} before this training", untrained=False)
    copy.forget_training()
    return [queue(f"untrained {AGENT}", untrained=True), before]
