"""The measured shops: their pictures and true baskets, their catalogs, and the scores fitted without each."""

import csv
import json
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

import twicelook
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.references import reference_from
from twicelook.datasets.labelled import read_labelled
from twicelook.models.networks import Networks
from twicelook.models.protocols import MatchCalibration
from twicelook.synthesis.packs import drawn_pack

SHOPS = "drinks", "sweets", "fridge", "glass", "produce", "groceries", "cakes"
LEFT_OUT = Path(__file__).parent / "counting" / "left-out.json"
_PACKS, _TINTS = 500, 20


@dataclass(frozen=True)
class Shop:
    name: str
    data: Path
    """The shared data's ``checkout`` folder."""
    out: Path
    """Catalogs that are here already are not made again."""

    @property
    def folder(self):
        return self.data / self.name if self.name == "glass" else self.data / "shops" / self.name

    @property
    def references(self):
        return (self.data if self.name == "glass" else self.folder) / "references"

    @cached_property
    def catalog(self):
        if not (folder := self.out / self.name).exists():
            twicelook.enrol(folder, self.references)
        Catalog(folder).update_descriptors()
        return folder

    @cached_property
    def skus(self):
        return Catalog(self.catalog).index.skus

    @property
    def thirds(self):
        """Three catalogs' SKUs. Each lacks every third one."""
        fewer = ([sku for sku in self.skus if sku not in self.skus[first::3]] for first in range(3))
        return [skus for skus in fewer if skus != self.skus]

    def copy(self, name, skus=None):
        folder = shutil.copytree(self.catalog, self.out / f"{self.name}-{name}", dirs_exist_ok=True)
        if absent := sorted(set(self.skus) - set(skus or self.skus)):
            Catalog(folder).remove(absent)
        return folder

    @cached_property
    def boxes(self):
        """Each picture's SKUs with their corners, as shares. It is empty for a shop with only counts."""
        if (self.folder / "counts.csv").exists():
            return {}
        labels = self.folder if self.name == "glass" else self.folder / "truth.json"
        return {each.path: each.products for each in read_labelled(labels, self.folder / "images", [])}

    @cached_property
    def baskets(self):
        if self.boxes:
            return {path: Counter(sku for sku, _ in products) for path, products in self.boxes.items()}
        baskets = {path: Counter() for path in sorted((self.folder / "images").iterdir())}
        for row in csv.DictReader((self.folder / "counts.csv").read_text().splitlines()):
            baskets[self.folder / "images" / row["image"]][row["sku"]] += int(row["count"])
        return baskets

    def strangers(self, skus, paths, networks):
        """With a catalog of those SKUs alone. Any surplus of a named SKU is held to be a stranger's."""
        counter, tally = ProductCounter(self.copy("fewer", skus), networks=networks), Counter()
        for path in paths:
            if held := sum(units for sku, units in self.baskets[path].items() if sku not in skus):
                count = counter.count(path)
                surplus = min(held, (named(count) - self.baskets[path]).total())
                tally.update(strangers=held, named=surplus, unflagged=surplus * (not count.review))
        return tally

    def unseen_by(self, networks=None):
        """The networks, with the scores that were fitted on the other shops."""
        return refitted(networks or Networks.default(), json.loads(LEFT_OUT.read_bytes())[self.name])


def refitted(networks, scores):
    return replace(networks, prints=replace(networks.prints, refitted=MatchCalibration(**scores)))


def named(count):
    return Counter({sku: units for sku, units in count.basket.items() if sku != "unknown"})


def tinted(rgba, degrees):
    hsv = cv2.cvtColor(rgba[..., :3] / np.float32(255), cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] + degrees) % 360
    return np.dstack([np.uint8(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).clip(0, 1) * 255), rgba[..., 3]])


def crowd(catalog):
    """Adds 10,000 SKUs: drawn packs, each with its colours turned to twenty places on the wheel."""
    rng = np.random.default_rng(0)
    for number in range(_PACKS):
        pack = drawn_pack(rng, [], [])[::2, ::2]
        one = reference_from(pack[..., :3].copy(), pack[..., 3].copy(), "", "", "", False, catalog.encoder)
        made, look = [], one.descriptor
        for tint in range(_TINTS):
            patches, hues, turn = look.patches.copy(), look.hues.copy(), tint / _TINTS
            colours = patches[..., -2:] @ (1, 1j) * np.exp(2j * np.pi * turn)
            patches[..., -2], patches[..., -1] = colours.real, colours.imag
            hues[:24] = np.roll(hues[:24], round(24 * turn))
            sku = f"drawn {number} {tint}"
            made.append(replace(one, id=sku, sku=sku, descriptor=replace(look, patches=patches, hues=hues)))
        catalog.add(made)
