"""`train` needs no PyTorch, holds a part out, and keeps only what counts better."""

import json
from collections import Counter

import numpy as np
import pytest

from twicelook import ProductCounter, TwicelookError, train
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.records import HeldOutScore
from twicelook.checkout.spotting import spot
from twicelook.checkout.training.head import fit_head, lesson_of
from twicelook.checkout.training.samples import Pasted, Sample, sample_of
from twicelook.models.networks import Networks

BASKET = ("Mint", 200, 300), ("Mango", 650, 300)


def test_it_runs_without_pytorch_and_trained_is_a_method_afterwards(catalog, counter, tmp_path, twicelook):
    (tmp_path / "torch.py").write_text("raise ImportError")
    arguments = "train", "--catalog", catalog, "--steps", 6, "--json"
    record = json.loads(twicelook(*arguments, env={"PYTHONPATH": str(tmp_path)}).stdout)
    before, after = (HeldOutScore(**record[key]) for key in ("before", "after"))
    assert before.pictures == after.pictures == 2 and record["held_out"] == "simulated"
    assert record["kept"] == (after.rank > before.rank) == (Catalog(catalog).shop_head is not None)
    assert ProductCounter(catalog, method="trained").count(counter(*BASKET)).basket == {"Mango": 1, "Mint": 1}


def test_a_simulated_basket_follows_from_its_seed(shop):
    first, again, other = (sample_of(Pasted(shop / "catalog", 1, seed, 0)) for seed in (1, 1, 2))
    assert np.array_equal(first.pixels, again.pixels) and not np.array_equal(first.pixels, other.pixels)


def test_a_head_learns_what_the_labels_leave_out_and_cannot_hide_it(counter):
    pixels, spotter = counter(*BASKET), Networks.default().spotter
    labelled = np.float32(np.ptp(counter(BASKET[1]), axis=2) > 12)
    head, _ = fit_head([lesson_of(Sample(pixels, Counter(), labelled))], 30)
    before, after = (
        min(spot(spotter, pixels, each).spots, key=lambda it: np.nonzero(it.mask)[1].mean()).presence
        for each in (None, head)
    )
    assert 0.5 < after < before


def test_a_dataset_of_other_skus_is_refused(shop, catalog, tmp_path):
    truth = json.loads((shop / "baskets/truth.json").read_text())
    for category in truth["categories"]:
        category["name"] += " soap"
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    with pytest.raises(TwicelookError, match="no SKU of the catalog"):
        train(catalog, dataset=tmp_path / "truth.json", images=shop / "baskets")
