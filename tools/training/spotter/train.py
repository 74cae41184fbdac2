"""Train the spotter that ships: it finds any products in a picture, each apart, and knows no SKU.

Needs the [torch] extra; one to two hours on one core, and 14 GB of memory.
Run: python -m spotter.train DATA WORK
"""

import json
from functools import partial

import cv2
import numpy as np
import piles
from caches import HERE, cached
from fitting import start
from material import load

from spotter import shop_goods, shop_scenes
from spotter.examples import SHAPES, make_example, unsure_of_the_ground
from spotter.network import Spotter, teach, to_onnx
from twicelook.core.arrays import shrink
from twicelook.models.runtime import GRAPHS
from twicelook.synthesis.baskets import Unit, lay_basket
from twicelook.synthesis.brushes import pick
from twicelook.synthesis.grounds import counter
from twicelook.synthesis.packs import drawn_pack

PACKS = 2500
BASKETS, SCENES, WINDOWS = 1500, 4500, 3
"""How many pictures are drawn, how many are made of real goods, and how many are cut from each real pile."""
STEPS = 14_000


def basket(rng, material):
    def product():
        return pick(rng, material.packs if rng.random() < 0.62 else material.cutouts)

    height, width = SHAPES[rng.integers(3)]
    ground = counter(rng, max(height, width), [product() for _ in range(8)], material.grounds)
    typical = np.exp(rng.uniform(np.log(55), np.log(200)))
    units = []
    for _ in range(0 if rng.random() < 0.05 else rng.integers(1, 2 + round(1000 / typical))):
        fresh = Unit(product(), min(260, typical * np.exp(rng.normal(0, 0.25))))
        units.append(units[-1] if units and rng.random() < 0.35 else fresh)
    piled = rng.choice([0.02, 0.08, 0.25], p=[0.4, 0.35, 0.25])
    ground = np.ascontiguousarray(ground[:height, :width])
    return lay_basket(rng, ground, units, piled, hand=rng.random() < 0.15)


def in_a_shop(rng, goods):
    return shop_scenes.scene(rng, goods, *SHAPES[rng.choice(3, p=[0.5, 0.25, 0.25])])


def in_a_pile(rng, pile):
    upright = len(pile.pixels) > pile.pixels.shape[1]
    return shop_scenes.real_pile(rng, pile, *SHAPES[0 if rng.random() < 0.5 else 1 if upright else 2])


def example(draw, seed, cache):
    cv2.setRNGSeed(seed)
    laid = draw(np.random.default_rng(seed))
    return cached(cache, make_example, laid.pixels, laid.owners, networks=["dino"])


def drawn_examples(job):
    material = load(job.photos, json.loads((HERE / "prompts.json").read_text()), job.cache)
    # Wiry things, such as a rake, teach nothing about goods on a counter.
    material.cutouts = [shrink(rgba, 240) for rgba in material.cutouts if rgba[..., 3].mean() > 100]
    rng = np.random.default_rng(0)
    material.packs = [drawn_pack(rng, material.cutouts, material.photos) for _ in range(PACKS)]
    yield from (example(partial(basket, material=material), seed, job.cache) for seed in range(BASKETS))


def real_examples(job):
    goods = shop_goods.load(job.data, job.source("duts"), job.source("grocery"))
    groceries = list(shop_goods.whole_products(piles.load(job.source("piles"))))
    goods.containers += groceries[::2]
    goods.packs += groceries[1::2]
    yield from (example(partial(in_a_shop, goods=goods), seed, job.cache) for seed in range(SCENES))

    for pile in piles.load(job.source("piles")):
        for window in range(WINDOWS + (len(pile.products) > 1) - pile.partly):
            made = example(partial(in_a_pile, pile=pile), 10 * int(pile.name) + window, job.cache)
            yield unsure_of_the_ground(made) if pile.partly else made


def main():
    job, network = start("spotter", __doc__), Spotter()
    teach(network, [*drawn_examples(job), *real_examples(job)], STEPS, 4e-3, 0, job.folder() / "spotter.pt")
    (GRAPHS / "spotter.onnx").write_bytes(to_onnx(network))


if __name__ == "__main__":
    main()
