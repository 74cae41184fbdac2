"""A workspace's catalog as a lane uses it: opened on disk, and given new products and prices."""

import os
import shutil
import threading
import time
from collections.abc import Collection
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from twicelook.checkout.catalog import FILE, Catalog
from twicelook.checkout.prices import keep_price_list
from twicelook.core.errors import InputError
from twicelook.core.files import folded, write_atomically
from twicelook.core.privacy import named, public_name
from twicelook.lane.tracking.teaching import Tap, Taught
from twicelook.workspace.checkout.catalog_edits import copy_of, save
from twicelook.workspace.checkout.catalog_use import stored_catalog
from twicelook.workspace.checkout.catalogs import keep_catalog, reference_items
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.runs import change_run, finished_run, get_summary, list_runs, new_run

_WITHDRAWN = (
    "Consent to publish the catalog is withdrawn, since it did not cover these pictures. "
    "You can give it again on the catalog's page."
)
_OPENING = threading.Lock()
_LONGEST_COUNT = 600  # seconds for which a copy is kept after its last use, since a count may still read it


def catalog_folder(workspace: Workspace, id: str, in_use: Collection[Path]) -> Path:
    """A copy of the catalog as it is now. It lies among the catalog's own files, and is deleted with them."""
    copies = named(workspace.blobs(id).local / "opened", id)
    with _OPENING:
        with workspace.reading() as db:
            folder = copies / get_summary(db, finished_run(db, id, "catalog").id).files[FILE]
        if not (folder / FILE).exists():
            summary, data = stored_catalog(workspace, id)
            write_atomically((folder := copies / summary.files[FILE]) / FILE, data)
        for copy in copies.iterdir():
            if copy == folder or copy in in_use:
                os.utime(copy)
            elif copy.stat().st_mtime < time.time() - _LONGEST_COUNT:
                shutil.rmtree(copy, ignore_errors=True)
    return folder


def catalog_named(workspace: Workspace, name: str) -> str:
    """The id of the one catalog with that id or name."""
    with workspace.reading() as db:
        catalogs = list_runs(db, "catalog")
    found = [run.id for run in catalogs if name == run.id or folded(name) == folded(run.name)]
    if not found:
        raise InputError(f"{public_name(name)} is neither a folder nor a catalog of the workspace.")
    if len(found) > 1:
        raise InputError(f"Several catalogs are called {name}. Give the id of one: {', '.join(found)}.")
    return found[0]


def teach_catalog(
    workspace: Workspace, who: str, id: str | None, tap: Tap, sku: str, price: str | None
) -> tuple[str, Taught]:
    """Gives the catalog's id, which is new if there was none."""
    if id is None:
        with (
            TemporaryDirectory(prefix="twicelook-") as made,
            new_run(workspace, "catalog", who, False) as draft,
        ):
            folder = named(Path(made), draft.id)
            taught, catalog = tap.teach(folder, sku, price), Catalog(folder)
            draft.name, draft.items = f"Lane, {date.today()}", reference_items(draft.blobs, catalog, {})
            draft.summary = keep_catalog(draft.blobs, catalog, draft.summary)
        with workspace.writing() as db:
            change_run(db, draft.id, state="done")
        return draft.id, taught
    with copy_of(workspace, id) as copy:
        taught = tap.teach(copy.folder, sku, price)
        if save(workspace, copy):
            taught = replace(taught, message=f"{taught.message} {_WITHDRAWN}")
    return id, taught


def set_prices(workspace: Workspace, id: str, name: str, table: bytes) -> tuple[int, list[str]]:
    """Gives the number of SKUs that the table has priced, and warnings."""
    with copy_of(workspace, id) as copy:
        (path := named(copy.folder / "prices", name)).write_bytes(table)
        prices, warnings = keep_price_list(Catalog(copy.folder), path)
        save(workspace, copy)
    return len(prices), warnings
