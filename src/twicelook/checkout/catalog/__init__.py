"""A catalog on disk: a folder with one SQLite file."""

from twicelook.checkout.catalog.codes import codes_of
from twicelook.checkout.catalog.products import Catalog, Reference, opened_catalog
from twicelook.checkout.catalog.store import FILE, JOURNAL, Index, NoCatalogError

__all__ = ["FILE", "JOURNAL", "Catalog", "Index", "NoCatalogError", "Reference", "codes_of", "opened_catalog"]
