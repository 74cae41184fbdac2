"""Giving a workspace's catalog its barcodes, and taking one away."""

from collections.abc import Mapping

from twicelook.api.checkout.barcodes import add_barcodes
from twicelook.checkout.catalog import Catalog
from twicelook.core.errors import NotFoundError
from twicelook.core.privacy import named
from twicelook.workspace.checkout.learning import copy_of, save
from twicelook.workspace.store.folder import Workspace


def set_barcodes(workspace: Workspace, id: str, given: Mapping[str, str] | tuple[str, bytes]) -> None:
    """``given`` maps barcodes to SKUs, or is the name and the content of a list."""
    with copy_of(workspace, id) as copy:
        if isinstance(given, tuple):
            (path := named(copy.folder / "barcodes", given[0])).write_bytes(given[1])
        add_barcodes(copy.folder, path if isinstance(given, tuple) else given)
        save(workspace, copy)


def remove_barcode(workspace: Workspace, id: str, code: str) -> None:
    with copy_of(workspace, id) as copy:
        if code not in (catalog := Catalog(copy.folder)).barcodes:
            raise NotFoundError(f"The catalog has no barcode {code}.")
        catalog.remove_barcodes([code])
        save(workspace, copy)
