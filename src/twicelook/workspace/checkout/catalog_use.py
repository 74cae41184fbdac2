"""Which catalog suits a dataset, and which one a run has used."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from twicelook.checkout.catalog import FILE
from twicelook.core.errors import ImageError, InputError
from twicelook.core.keys import sku_key
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Run, Summary
from twicelook.workspace.store.runs import find_run, finished_run, get_run, get_summary, list_runs


@dataclass(frozen=True)
class CatalogFit:
    catalog: Run | None
    """None if it has been deleted, or no catalog was used."""
    shared: int
    wanted: int
    """The dataset has ``wanted`` SKUs, and the catalog has ``shared`` of them."""
    untrained: bool = False
    changed: bool = False
    """Whether a run used it without its training, and whether it has been changed since that run."""


def _fit(catalog: Run | None, held: Sequence[str], wanted: Sequence[str]) -> CatalogFit:
    keys = set(map(sku_key, wanted))
    return CatalogFit(catalog, len(keys & set(map(sku_key, held))), len(keys))


def catalogs_for(db: Connection, skus: Sequence[str] = ()) -> list[CatalogFit]:
    """Those that can be used: the one with most of these SKUs first, and among equals the newest."""
    usable = (run for run in list_runs(db, "catalog") if run.active or run.state == "done")
    fits = [_fit(run, get_summary(db, run.id).skus, skus) for run in usable]
    return sorted(fits, key=lambda fit: -fit.shared)


def catalogs_used(db: Connection, run: Run) -> list[tuple[list[Run], CatalogFit]]:
    """Each state of a catalog that the run or a comparison's methods counted with, and the runs that did.

    The runs are named as the scores name them, and footage by its method.
    """
    scored = [method["name"] for method in get_summary(db, run.id).record.get("methods", [])]
    names = dict(zip(run.settings.predictions, scored, strict=False))
    wanted = get_summary(db, run.dataset).skus if run.dataset else []
    uses: dict[object, tuple[list[Run], CatalogFit]] = {}
    for id in run.settings.predictions or [run.id]:
        if not ((each := find_run(db, id)) and each.settings.method and each.done):
            continue
        own, catalog = get_summary(db, id), each.settings.catalog or ""
        fit = replace(
            _fit(find_run(db, catalog), own.skus, wanted),
            untrained=each.settings.untrained,
            changed=get_summary(db, catalog).catalog_revision not in (None, own.catalog_revision),
        )
        each.name = names.get(id, each.name) if each.kind == "predictions" else each.settings.method
        uses.setdefault((catalog, own.catalog_revision, fit.untrained), ([], fit))[0].append(each)
    return list(uses.values())


def stored_catalog(workspace: Workspace, id: str) -> tuple[Summary, bytes]:
    """A catalog's summary and file, both of one moment. A change deletes the file that it replaces."""
    missed = None
    while True:
        with workspace.reading() as db:
            summary = get_summary(db, finished_run(db, id, "catalog").id)
        try:
            return summary, workspace.blobs(id).get(summary.files[FILE])
        except ImageError:
            if missed == summary.files[FILE]:
                raise
            missed = summary.files[FILE]


def check_catalog(db: Connection, methods: Collection[str | None], id: str | None) -> None:
    """Refuses methods that cannot run with it. A catalog that is still being made is asked again later."""
    if not id:
        if {"sift", "trained"} & set(methods):
            raise InputError("The methods sift and trained need a catalog.")
        return
    catalog = get_run(db, id, "catalog")
    if catalog.state in ("failed", "cancelled"):
        raise InputError(f"The catalog {catalog.name} is not ready: its job is {catalog.state}.")
    if "trained" in methods and catalog.state == "done" and not get_summary(db, id).trained:
        raise InputError(
            f"The catalog {catalog.name} has no trained detector. Choose another method, "
            "or add the catalog again with training."
        )
