"""Fit naming, presence and the basket's chance: once without each shop, and once to ship.

``glass`` is only ever left out. About ten minutes on one core. Run: python -m counting.fit DATA WORK
"""

import json
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from recipes import Job, arguments
from shops import LEFT_OUT, SHOPS, Shop, crowd, refitted

from counting import baskets, names
from counting.remembering import Remembering
from counting.truth import grocery_boxes, skus_of
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.descriptors import upright
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import LENGTH
from twicelook.checkout.methods import TOOLS
from twicelook.checkout.methods.neural import WORTH_A_LOOK
from twicelook.checkout.policy import run_agent
from twicelook.checkout.weighing import presence_evidence, spot_evidence
from twicelook.datasets.labelled import spread_out
from twicelook.media import read_image
from twicelook.models.networks import Networks
from twicelook.models.runtime import GRAPHS

SHIPPED = "glass"
"""The shop whose left-out scores ship, since it is the only one that they then lack."""
SAME_PRINT = 0.6
_MOST_PICTURES = 40
_WITH_STRANGERS = 0.25  # such baskets to each one whose products are all enrolled
_UNFITTED = {
    "presence": {"spot": 1, "match": 1, "mismatch": 0.3, "scrap": -3},
    "basket": dict.fromkeys([*baskets.DOUBTS, "unknown_product"], 0) | {"slope": 1},
}
"""What the agent runs with, until its runs have given better."""


@dataclass
class Cases:
    """One shop's."""

    spots: list = field(default_factory=list)
    trials: list = field(default_factory=list)
    rivals: list = field(default_factory=list)
    runs: list = field(default_factory=list)


def pictures(job, shop):
    paths = list(shop.baskets)
    for path in (paths[at] for at in spread_out(len(paths), _MOST_PICTURES)):
        boxes = grocery_boxes(job.source("piles"), path) if shop.name == "groceries" else shop.boxes.get(path)
        yield read_image(path).pixels, shop.baskets[path], boxes


def first_looks(job, shop, networks, drawn):
    cases, rng = Cases(), np.random.default_rng(0)
    catalog = Catalog(shop.catalog, encoder=networks.prints)
    for pixels, basket, boxes in pictures(job, shop):
        frame = Frame(pixels, catalog, networks)
        spots = [
            it for it in frame.spotting.spots if it.presence > WORTH_A_LOOK and frame.fitted(it.mask).any()
        ]
        masks, clutter = [frame.fitted(spot.mask) for spot in spots], frame.ground_clutter(frame.spotting)
        for spot, mask, sku in zip(spots, masks, skus_of(frame, masks, basket, boxes), strict=True):
            cases.spots.append((spot_evidence(spot, clutter), sku is not None))
            if sku in shop.skus:
                trials, rivals = names.trials(
                    rng, shop, catalog, drawn, upright(frame.lit, mask, LENGTH), sku
                )
                cases.trials += trials
                cases.rivals.append(rivals)
    return cases


def agent_runs(job, shop, networks):
    """Each picture with the whole catalog, and with one that lacks a third or has a single SKU."""
    fewer = [*shop.thirds, shop.skus[:1]]
    folders = [shop.catalog, *(shop.copy(f"fewer-{at}", skus) for at, skus in enumerate(fewer))]
    whole, *others = (Catalog(folder, encoder=networks.prints) for folder in folders)
    for at, (pixels, basket, boxes) in enumerate(pictures(job, shop)):
        for catalog, weight in (whole, 1), (others[at % len(others)], _WITH_STRANGERS):
            held = run_agent(Frame(pixels, catalog, networks), TOOLS).held
            skus = skus_of(Frame(pixels, whole, networks), [each.mask for each in held], basket, boxes)
            enrolled = basket & type(basket)(dict.fromkeys(catalog.index.skus, basket.total()))
            yield baskets.Run(catalog.folder, held, [sku is not None for sku in skus], enrolled, weight)


def fit_first_looks(others):
    tests = names.fit([each.trials for each in others])
    choice = names.fit_choice([found for each in others for found in each.rivals])
    spot = baskets.fit_logistic(*zip(*(spot for each in others for spot in each.spots), strict=True))
    return {"same_print": SAME_PRINT, "naming": tests, "choice": choice, "spot": spot} | _UNFITTED


def fit_baskets(scores, others, networks):
    runs = [run for each in others for run in each.runs]
    found = [each for run in runs for each in presence_evidence(run.held)]
    presence = baskets.fit_logistic(found, [each for run in runs for each in run.products], {"spot": 1})
    networks, blank = refitted(networks, scores | {"presence": presence}), np.zeros((16, 16, 3), np.uint8)
    frames = {folder: Frame(blank, Catalog(folder), networks) for folder in {run.catalog for run in runs}}
    basket = baskets.fit_doubts([baskets.doubts(frames[run.catalog], run) for run in runs])
    return scores | {"presence": presence, "basket": basket}


def without(cases, name):
    return [own for other, own in cases.items() if other not in (name, SHIPPED)]


def prepared(job):
    networks = replace(Networks.default(), encoder=Remembering(cache=job.cache))
    drawn = Catalog(job.folder() / "crowd", create=True, encoder=networks.prints)
    drawn.update_descriptors()
    if len(drawn.index.skus) < 10_000:
        crowd(drawn)
    shops = [Shop(name, job.data / "checkout", job.folder()) for name in SHOPS]
    return shops, networks, drawn


def write(scores):
    LEFT_OUT.write_text(json.dumps(scores, indent=1) + "\n")
    (GRAPHS / "counting.json").write_text(json.dumps(scores[SHIPPED], indent=1) + "\n")


def main():
    options = arguments(__doc__).parse_args()
    cv2.setNumThreads(1)
    shops, networks, drawn = prepared(job := Job("counting", options.data, options.work))
    fitted_on = [shop for shop in shops if shop.name != SHIPPED]
    cases = {shop.name: first_looks(job, shop, networks, drawn) for shop in fitted_on}
    scores = {name: fit_first_looks(without(cases, name)) for name in SHOPS}
    for shop in fitted_on:
        cases[shop.name].runs = list(agent_runs(job, shop, refitted(networks, scores[shop.name])))
    write({name: fit_baskets(scores[name], without(cases, name), networks) for name in SHOPS})


if __name__ == "__main__":
    main()
