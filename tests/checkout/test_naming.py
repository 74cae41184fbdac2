"""A name needs more than a likeness, and a barcode needs nothing else."""

import json

import cv2
import numpy as np
import pytest

from twicelook import ProductCounter, add_barcodes, train
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.marks import agreeing, marks_of
from twicelook.media import encode_png

CODE = "4006381333931"


def cutout(shop, sku):
    catalog = Catalog(shop / "catalog")
    return catalog.cutout(catalog.index.ids[catalog.index.of_sku(catalog.index.skus.index(sku)).start])


def test_keypoints_agree_at_any_turn_and_not_when_the_print_is_shuffled(shop):
    pack = cutout(shop, "Mint")
    shuffled = np.vstack(np.array_split(pack, 6)[::-1])
    ours, turned, other = (
        marks_of(np.ascontiguousarray(each)).keypoints for each in (pack, np.rot90(pack, 2), shuffled)
    )
    assert agreeing(ours, turned) > 2 * agreeing(ours, other)


def test_a_bare_skin_is_plain_and_agrees_with_nothing(shop):
    ball = cv2.circle(np.zeros((120, 120, 4), np.uint8), (60, 60), 59, (230, 130, 30, 255), cv2.FILLED)
    plain, printed = marks_of(ball), marks_of(cutout(shop, "Mint"))
    assert printed.plainness < 0.5 < plain.plainness
    assert agreeing(plain.keypoints, printed.keypoints) <= 1


@pytest.mark.parametrize("kept", ["Sea salt", "Chilli", "Mint"])
def test_a_catalog_of_one_sku_names_that_one_alone(catalog, counter, kept):
    others = [sku for sku in Catalog(catalog).index.skus if sku != kept]
    Catalog(catalog).remove(others)
    engine = ProductCounter(catalog)
    baskets = {sku: engine.count(counter((sku, 450, 320))).basket for sku in [kept, *others]}
    assert baskets == {kept: {kept: 1}} | {sku: {"unknown": 1} for sku in others}


def test_a_barcode_settles_a_name_and_leaves_its_neighbour_alone(catalog, counter, with_barcode):
    picture = with_barcode(counter(("Mint", 280, 320, 520), ("Mango", 740, 320)), CODE, 280, 430)
    assert "Chilli" not in ProductCounter(catalog).count(picture).basket
    add_barcodes(catalog, {CODE: "Chilli"})
    assert ProductCounter(catalog).count(picture).basket == {"Chilli": 1, "Mango": 1}


def test_training_learns_that_a_thing_with_no_label_is_no_product(catalog, counter, tmp_path):
    Catalog(catalog).remove(["Mango"])
    images, labels = [], []
    for id in range(8):
        x, y = 170 + 25 * id, 220 + 30 * id
        (tmp_path / f"{id}.png").write_bytes(encode_png(counter(("Mint", x, y), ("Mango", 720, 300))))
        images.append({"id": id, "file_name": f"{id}.png", "width": 900, "height": 640})
        labels.append({"id": id + 1, "image_id": id, "category_id": 1, "bbox": [x - 85, y - 120, 170, 240]})
    truth = {"images": images, "annotations": labels, "categories": [{"id": 1, "name": "Mint"}]}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    later, skus = counter(("Mint", 300, 400, 240, 30), ("Mango", 720, 300)), Catalog(catalog).index.skus
    assert ProductCounter(catalog).count(later).review

    assert train(catalog, dataset=tmp_path / "truth.json", images=tmp_path, steps=8, jobs=1).kept
    engine = ProductCounter(catalog)
    count = engine.count(later)
    assert (count.basket, count.review, engine.catalog.index.skus) == ({"Mint": 1}, False, skus)
    Catalog(catalog).forget_training()
    assert ProductCounter(catalog).count(later).basket == {"Mint": 1, "unknown": 1}
