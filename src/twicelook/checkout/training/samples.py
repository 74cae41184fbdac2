"""What is learnt from: labelled pictures, and baskets of pasted references. Both become lessons."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from twicelook.checkout.catalog import Catalog, opened_catalog
from twicelook.core.arrays import Floats, Mask, Pixels, resize, shrink
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.datasets.labelled import LabelledPicture
from twicelook.media import read_image
from twicelook.synthesis.baskets import UNDECIDED, Unit, lay_basket
from twicelook.synthesis.grounds import counter
from twicelook.synthesis.packs import drawn_pack

_SIDE = 420
_STRANGERS = 0.25  # of the units; without them it would learn to overlook what is not in the catalog


@dataclass(frozen=True)
class Pasted:
    """A simulated basket, by what it is made from."""

    folder: Path
    revision: int
    seed: int
    number: int


Source = Pasted | LabelledPicture


@dataclass(frozen=True)
class Sample:
    pixels: Pixels
    basket: Counter[str]
    """By the keys of the SKUs' names."""
    products: Floats
    """At any size: 1 on a product, 0 off it, and NaN where that is not known."""


def sample_of(source: Source) -> Sample:
    return _pasted(source) if isinstance(source, Pasted) else _labelled(source)


def _pasted(source: Pasted) -> Sample:
    catalog = opened_catalog(source.folder, source.revision)
    rng = np.random.default_rng([source.seed, source.number])
    cv2.setRNGSeed(int(rng.integers(2**31)))
    typical = np.exp(rng.uniform(np.log(55), np.log(200)))
    chosen = [_unit(rng, catalog, typical) for _ in range(rng.integers(1, 2 + round(700 / typical)))]
    ground = counter(rng, _SIDE, [drawn_pack(rng, [], []) for _ in range(5)], [])
    units = [unit for _, unit in chosen]
    basket = lay_basket(rng, ground, units, rng.choice([0.02, 0.08]), hand=rng.random() < 0.2)
    shown = [sku for number, (sku, _) in enumerate(chosen, 1) if (basket.owners == number).any()]
    products = np.where(basket.owners == UNDECIDED, np.nan, basket.owners > 0).astype(np.float32)
    return Sample(basket.pixels, Counter(sku_key(sku) for sku in shown if sku != UNKNOWN), products)


def _unit(rng: np.random.Generator, catalog: Catalog, typical: float) -> tuple[str, Unit]:
    length, index = typical * rng.uniform(0.8, 1.25), catalog.index
    if rng.random() < _STRANGERS:
        return UNKNOWN, Unit(drawn_pack(rng, [], []), length)
    rows = index.of_sku(sku := int(rng.integers(len(index.skus))))
    cutout = catalog.cutout(index.ids[int(rng.integers(rows.start, rows.stop))])
    return index.skus[sku], Unit(shrink(cutout, 240), length)


def _labelled(picture: LabelledPicture) -> Sample:
    """The middle of a box shows its product. Its corners may or may not."""
    pixels = read_image(picture.path).pixels
    boxed: Mask = np.zeros(resize(pixels, _SIDE, _SIDE).shape[:2], np.uint8)
    middles = boxed.copy()
    for _, corners in picture.products:
        left, top, right, bottom = np.multiply(corners, _SIDE)
        cv2.rectangle(boxed, (round(left), round(top)), (round(right), round(bottom)), 1, cv2.FILLED)
        axes = 0.85 * (right - left), 0.9 * (bottom - top)
        cv2.ellipse(middles, (((left + right) / 2, (top + bottom) / 2), axes, 0), 1, cv2.FILLED)
    products = np.where(boxed > middles, np.nan, middles).astype(np.float32)
    return Sample(pixels, Counter(sku_key(sku) for sku, _ in picture.products if sku != UNKNOWN), products)
