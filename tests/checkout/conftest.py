import shutil

import numpy as np
import pytest

from twicelook.checkout.catalog import Catalog
from twicelook.synthesis.brushes import flat, lay, mix


@pytest.fixture
def catalog(shop, tmp_path):
    return shutil.copytree(shop / "catalog", tmp_path / "catalog")


@pytest.fixture(scope="session")
def counter(shop):
    """Draws products on a grey counter, each given as SKU, x, y, and optionally length and angle."""
    catalog = Catalog(shop / "catalog")

    def place(canvas, sku, x, y, length=240, angle=0):
        index = catalog.index
        rgba = catalog.cutout(index.ids[index.of_sku(index.skus.index(sku)).start])
        return mix(canvas, *lay(canvas, rgba, np.array([x, y]), length, angle))

    def draw(*products):
        canvas = flat(900, np.full(3, 0.62))[:640]
        for product in products:
            canvas = place(canvas, *product)
        return (canvas * 255).astype(np.uint8)

    return draw
