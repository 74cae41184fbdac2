"""A catalog records the picture that each reference came from."""

import json
import shutil

import numpy as np
import pytest

from twicelook import ProductCounter, enrol
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.training.fit import _parted
from twicelook.datasets.labelled import read_labelled
from twicelook.media import encode_jpeg, encode_png, read_image


@pytest.fixture(scope="module")
def labelled(shop, counter, tmp_path_factory):
    """Twelve pictures from a fixed camera, and a catalog with a box from each of the last two."""
    folder = tmp_path_factory.mktemp("labelled")
    for at in range(12):
        (folder / f"{at}.jpg").write_bytes(encode_jpeg(counter(("Mint", 300 + 20 * at, 320, 240, 25 * at))))
    for name, ids in (("truth", range(12)), ("chosen", (10, 11))):
        document = {
            "images": [{"id": at, "file_name": f"{at}.jpg"} for at in ids],
            "categories": [{"id": 1, "name": "Mint"}],
            "annotations": [
                {"image_id": at, "category_id": 1, "bbox": [160 + 20 * at, 180, 280, 280]} for at in ids
            ],
        }
        (folder / f"{name}.json").write_text(json.dumps(document))
    enrol(shutil.copytree(shop / "catalog", folder / "catalog"), folder / "chosen.json", jobs=1)
    return folder


def test_a_source_is_known_in_any_form_and_whatever_the_method_finds(labelled, tmp_path):
    counter = ProductCounter(labelled / "catalog", method=lambda pixels: [])
    pixels = read_image(file := labelled / "11.jpg").pixels
    for form in (file, file.read_bytes(), pixels, encode_png(pixels)):
        assert counter.count(form).overlaps == ["reference 11.jpg#1"]
    assert counter.count(labelled / "9.jpg").overlaps == counter.count(np.flipud(pixels)).overlaps == []
    Catalog(copy := shutil.copytree(labelled / "catalog", tmp_path / "copy")).remove(["11.jpg#1"])
    assert ProductCounter(copy, method=lambda pixels: []).count(file).overlaps == []


def test_training_holds_out_no_source(labelled):
    catalog, pictures = Catalog(labelled / "catalog"), read_labelled(labelled / "truth.json", None, [])
    learnt, held = _parted(catalog, pictures, 0, 8, [])
    assert [each.name for each in held] == ["7.jpg", "8.jpg", "9.jpg"] and set(pictures) <= {*learnt, *held}
    _, held = _parted(catalog, pictures[-2:] * 4, 0, 8, warnings := [])
    assert not set(held) & set(pictures) and "Simulated baskets were held out" in warnings[0]
