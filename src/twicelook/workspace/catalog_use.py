"""Which catalog suits a dataset, and which one a run has used."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from twicelook.checkout.catalog import FILE
from twicelook.core.errors import ImageError, InputError
from twicelook.datasets.name_matching import sku_key
from twicelook.workspace.records import Run, Summary
from twicelook.workspace.runs import find_run, finished_run, get_run, get_summary, list_runs
from twicelook.workspace.store import Workspace


@dataclass(frozen=True)
class CatalogFit:
    catalog: Run | None
    """None if it has been deleted, or no catalog was used."""
    shared: int
    wanted: int
    """The dataset has ``wanted`` SKUs, and the catalog has ``shared`` of them."""


def _fit(catalog: Run | None, held: Sequence[str], wanted: Sequence[str]) -> CatalogFit:
    keys = set(map(sku_key, wanted))
    return CatalogFit(catalog, len(keys & set(map(sku_key, held))), len(keys))


def catalogs_for(db: Connection, skus: Sequence[str] = ()) -> list[CatalogFit]:
    """Those that can be used: the one with most of these SKUs first, and among equals the newest."""
    usable = (run for run in list_runs(db, "catalog", size=200) if run.active or run.state == "done")
    fits = [_fit(run, get_summary(db, run.id).skus, skus) for run in usable]
    return sorted(fits, key=lambda fit: -fit.shared)


def catalogs_used(db: Connection, run: Run) -> list[tuple[list[Run], CatalogFit]]:
    """Each catalog that the run or a comparison's methods have counted with, and the runs that did."""
    users = defaultdict[str, list[Run]](list)
    for id in run.settings.predictions or [run.id]:
        if (each := find_run(db, id)) and each.settings.method and each.done:
            users[each.settings.catalog or ""].append(each)
    wanted = get_summary(db, run.dataset).skus if run.dataset else []
    return [
        (runs, _fit(find_run(db, id), get_summary(db, runs[0].id).skus, wanted)) for id, runs in users.items()
    ]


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
