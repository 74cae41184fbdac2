"""A sample of each real shop, counted with the scores that were fitted without it.

Two or three SKUs of each are enrolled, so its other products are strangers. The figures are of whole shops.
"""

import importlib
from collections import Counter
from pathlib import Path

import pytest

from twicelook import ProductCounter, enrol
from twicelook.datasets.labelled import spread_out

SAMPLES = {
    "drinks": (["Coca-Cola can", "Summit water"], 0.85),
    "sweets": (["Mazelo", "Orbit", "Pulse"], 0.85),
    "fridge": (["ketchup", "mushroom", "water"], 0.85),
    "glass": (["Cheetoz ketchup chips", "Maz Maz salty chips"], 0.85),
    "produce": (["apple", "carrot", "garlic"], 0.8),
    "groceries": (["condensed_milk", "soap"], 0.5),
}
"""What is enrolled, and the least share of those products that must be named."""
PICTURES = 6


@pytest.fixture(scope="module")
def tallies(data, models, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "tools/training")
        shops = importlib.import_module("shops")
    out, found = tmp_path_factory.mktemp("shops"), {}
    for name, (skus, _) in SAMPLES.items():
        shop, tally = shops.Shop(name, data / "checkout", out), Counter()
        for sku in skus:
            enrol(out / name, shop.references / sku, sku=sku, jobs=1)
        counter = ProductCounter(out / name, networks=shop.unseen_by())
        paths = [path for path, basket in shop.baskets.items() if any(basket[sku] for sku in skus)]
        for path in (paths[at] for at in spread_out(len(paths), PICTURES)):
            count, basket = counter.count(path), shop.baskets[path]
            said, enrolled = shops.named(count), Counter({sku: basket[sku] for sku in skus})
            tally.update(
                enrolled=enrolled.total(),
                named=(said & enrolled).total(),
                strangers=(basket - enrolled).total(),
                misnamed=(said - enrolled).total(),
                silent=said != +enrolled and not count.review,
            )
        found[name] = tally
    return found


@pytest.mark.parametrize("name", SAMPLES)
def test_enrolled_products_are_named(tallies, name):
    assert tallies[name]["named"] >= SAMPLES[name][1] * tallies[name]["enrolled"] > 0


def test_at_most_one_stranger_in_ten_gets_a_name(tallies):
    total = sum(tallies.values(), Counter())
    assert total["misnamed"] <= 0.1 * total["strangers"] and total["strangers"] > 60


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "groceries"])
def test_no_wrong_basket_goes_unflagged_outside_the_piles(tallies, name):
    assert tallies[name]["silent"] == 0
