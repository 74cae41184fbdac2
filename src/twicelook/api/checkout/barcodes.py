"""``catalog barcodes``: the codes by which a till knows a catalog's products."""

import re
from collections.abc import Mapping

from twicelook.api.checkout.enrol import local_folder
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.records import CatalogListing
from twicelook.core.errors import InputError, some
from twicelook.core.files import PathLike, to_path
from twicelook.core.gtin import is_gtin, is_rounded
from twicelook.core.keys import code_key
from twicelook.datasets.barcode_lists import rounded
from twicelook.lane.till_logs.barcode_tables import read_barcodes


def add_barcodes(catalog: PathLike, barcodes: PathLike | Mapping[str, str]) -> CatalogListing:
    """Keep barcodes in a catalog: those of a list, or a mapping from barcode to SKU. All are kept, or none.

    A SKU keeps the barcodes that it has. One that another SKU had moves to the new one.
    """
    opened = Catalog(local_folder(catalog))
    if isinstance(barcodes, Mapping):
        found = {_typed(sku, str(code).strip()): _enrolled(opened, sku) for code, sku in barcodes.items()}
    elif not (found := read_barcodes(path := to_path(barcodes), opened.index.skus)):
        raise InputError(
            f"{path} has a barcode for none of the catalog's SKUs, such as {some(opened.index.skus)}."
        )
    opened.add_barcodes(found)
    return opened.listing()


def _enrolled(catalog: Catalog, name: str) -> str:
    if (sku := catalog.sku_called(name)) is None:
        raise InputError(f"The catalog has no SKU {name!r}. Enrol the product first.")
    return sku


def _typed(sku: str, code: str) -> str:
    """A list says what the till sends, right or wrong. What a person types may have a slip."""
    if is_rounded(code):
        raise InputError(rounded(sku, code))
    if not (key := code_key(code)):
        raise InputError(f"The barcode of {sku} is empty.")
    if re.fullmatch(r"\d{12,14}", re.sub("[ -]", "", code)) and not is_gtin(key):
        raise InputError(f"{code} is mistyped: its last digit is not the check digit of the others.")
    return key
