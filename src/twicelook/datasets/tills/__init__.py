"""The exports of well-known tills. To add one, write its module and list it in ``TILLS``."""

from collections.abc import Iterable

from twicelook.core.tables import heading_key
from twicelook.datasets.tills.exports import Export, Listed, Sold
from twicelook.datasets.tills.loyverse import LOYVERSE
from twicelook.datasets.tills.shopify import SHOPIFY
from twicelook.datasets.tills.square import SQUARE
from twicelook.datasets.tills.woocommerce import WOOCOMMERCE

TILLS = SQUARE, SHOPIFY, WOOCOMMERCE, LOYVERSE


def sales_export(headings: Iterable[str]) -> Export[Sold] | None:
    keys = set(map(heading_key, headings))
    return next((export for till in TILLS for export in till.sales if export.fits(keys)), None)


def price_export(headings: Iterable[str]) -> Export[Listed] | None:
    keys = set(map(heading_key, headings))
    return next((export for till in TILLS for export in till.prices if export.fits(keys)), None)
