"""`ProductCounter` as a Python caller meets it."""

import shutil
import sqlite3
from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image

from twicelook import ProductCounter, TwicelookError
from twicelook.checkout.catalog import Catalog
from twicelook.media import encode_png
from twicelook.models.networks import Networks
from twicelook.models.print_encoder import ProjectedDinov2

BASKET = ("Mint", 200, 300), ("Mango", 650, 300)


@dataclass(frozen=True)
class Narrower(ProjectedDinov2):
    name: str = "narrower"

    def features(self, square):
        return super().features(square)[:, :16:-1]


def test_a_path_bytes_a_pil_image_and_an_array_give_the_same_count(shop, counter, tmp_path):
    pixels, engine = counter(*BASKET), ProductCounter(catalog=shop / "catalog", threads=2)
    (path := tmp_path / "a.png").write_bytes(encode_png(pixels))
    first, *others = map(engine.count, (path, path.read_bytes(), Image.fromarray(pixels), pixels))
    assert (first.basket, first.review, first.reasons) == ({"Mango": 1, "Mint": 1}, False, [])
    assert all(each.products == first.products for each in others)
    alone = ProductCounter(catalog=shop / "catalog", threads=1).count(pixels)
    assert (alone.products, alone.measured) == (first.products, first.measured)


@pytest.mark.parametrize("image", [None, b"", np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3))])
def test_a_wrong_type_or_shape_is_a_twicelook_error(image):
    with pytest.raises(TwicelookError):
        ProductCounter(method="foreground").count(image)


@pytest.mark.parametrize("writable", [True, False])
def test_a_catalog_makes_its_features_again_for_another_encoder(
    shop, counter, tmp_path, monkeypatch, writable
):
    folder = shutil.copytree(shop / "catalog", tmp_path / "catalog")
    with sqlite3.connect(folder / "catalog.sqlite") as db:
        db.execute("drop table encoder")  # as the first release wrote it
    before, default = Catalog(folder).index.gists, Networks.default()
    with monkeypatch.context() as patch:
        patch.setattr("os.access", lambda *_: writable)
        other = ProductCounter(folder, networks=replace(default, prints=Narrower(default.encoder)))
    assert other.count(counter(*BASKET)).basket == {"Mango": 1, "Mint": 1}
    assert (Catalog(folder).index.gists.shape != before.shape) == writable
    assert np.array_equal(ProductCounter(folder).catalog.index.gists, before)
