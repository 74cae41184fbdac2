"""Fit the choice of an item's main photo, and the breaks between the items of a camera roll.

Each is measured on one of the two shops after a fit on the other, and then fitted on both. The breaks also
learn from a simulated wardrobe, whose items look alike: each garment of `clothing` in one to three crops.

Run: python -m photos.items PHOTOS LISTINGS
"""

import csv
import json
import sys
from itertools import combinations, groupby
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logsumexp

from twicelook import PhotoChecker
from twicelook.core.arrays import resize
from twicelook.media import read_image
from twicelook.photos.items.scores import WEIGHTS, evidence_of_breaks, evidence_to_lead, score
from twicelook.photos.items.views import View
from twicelook.vision.colour import scale_light

LABELS = Path(__file__).with_name("mains.csv")
SHRINKAGE, USUAL_WEIGHT, PULL = 0.1, -0.3, 10


def shops_in(listings, checker):
    """By shop, a list of items, each a list of views with their labels."""
    with LABELS.open() as file:
        rows = list(csv.DictReader(file))
    shops = {}
    for item, own in groupby(rows, lambda row: Path(row["file"]).parent):
        views = [(View.of(checker.analyse(listings / "items" / row["file"])), row["as main"]) for row in own]
        shops.setdefault(item.parts[0], []).append(views)
    return shops


def wardrobe(photos, checker):
    rng, items = np.random.default_rng(0), []
    for path in sorted((photos / "clothing").iterdir()):
        pixels = read_image(path).pixels
        height, width = pixels.shape[:2]
        shots = [pixels]
        for _ in range(rng.integers(3)):
            middle = np.array([width, height]) * rng.uniform(0.4, 0.6, 2)
            turn = cv2.getRotationMatrix2D(middle, rng.uniform(-20, 20), rng.uniform(1.1, 2.6))
            shot = cv2.warpAffine(pixels[:, ::-1], turn, (width, height), borderMode=cv2.BORDER_REFLECT)
            shots.append(
                scale_light(resize(shot, width, height), np.exp(rng.normal(rng.normal(0, 0.25), 0.06, 3)))
            )
        items.append([(View.of(checker.analyse(shot)), "") for shot in shots])
    return items


def fit(names, loss):
    """All evidence counts against, or not at all. Only the constant is free."""
    bounds = [(None, None if name == "start" else 0) for name in names]
    return dict(
        zip(names, minimize(loss, np.zeros(len(names)), bounds=bounds).x.round(3).tolist(), strict=True)
    )


def matrix(evidence):
    return np.array([list(each.values()) for each in evidence], float)


def fit_lead(items):
    """A softmax over each item's photos, which should pick a good one.

    So few items cannot tell the flaws' weights apart, so all are pulled towards one weight per spread.
    """
    cases = [
        (evidence_to_lead([view for view, _ in item]), np.array([label for _, label in item]))
        for item in items
    ]
    names = list(cases[0][0][0])
    spreads = (
        np.vstack([matrix(each) - matrix(each).mean(axis=0) for each, _ in cases]).std(axis=0).clip(0.05)
    )

    def loss(weights):
        return (
            PULL * np.square(weights * spreads - USUAL_WEIGHT).sum() / 2
            + sum(
                2 * logsumexp(odds) - logsumexp(odds[labels != "poor"]) - odds[labels == "best"].sum()
                for evidence, labels in cases
                for odds in [matrix(evidence) @ weights]
            )
            / 2
        )

    return fit(names, loss)


def roll_of(items):
    """Its evidence, and the number of each photo's item."""
    numbers = np.array([number for number, item in enumerate(items) for _ in item])
    return evidence_of_breaks([view for item in items for view, _ in item]), numbers


def fit_breaks(rolls):
    evidence = [each for found, _ in rolls for each in found]
    signs = np.concatenate([np.where(np.diff(numbers), 1, -1) for _, numbers in rolls])
    names, rows = list(evidence[0]), matrix(evidence)
    return fit(
        names, lambda weights: SHRINKAGE * weights @ weights / 2 - log_expit(signs * (rows @ weights)).sum()
    )


def pairwise_f1(roll, weights):
    evidence, numbers = roll
    found = np.cumsum([0, *(score(each, weights) > 0 for each in evidence)])
    true, told = (
        {pair for pair in combinations(range(len(n)), 2) if n[pair[0]] == n[pair[1]]}
        for n in (numbers, found)
    )
    return 2 * len(true & told) / (len(true) + len(told))


def main(photos, listings):
    checker = PhotoChecker()
    shops, garments = shops_in(listings, checker), roll_of(wardrobe(photos, checker))
    rolls = {shop: roll_of(items) for shop, items in shops.items()}
    for shop, other in zip(shops, reversed(shops), strict=True):
        weights = fit_lead(shops[other])
        picks = [
            item[np.argmax([score(each, weights) for each in evidence_to_lead([view for view, _ in item])])][
                1
            ]
            for item in shops[shop]
        ]
        f1 = pairwise_f1(rolls[shop], fit_breaks([rolls[other], garments]))
        print(
            f"{shop}, fitted on {other}: {len(picks) - picks.count('poor')} of {len(picks)} main photos are "
            f"good, and the pairwise F1 is {f1:.3f}."
        )
    lead, breaks = (
        fit_lead([item for items in shops.values() for item in items]),
        fit_breaks([*rolls.values(), garments]),
    )
    print(f"The simulated wardrobe, which was fitted on, has an F1 of {pairwise_f1(garments, breaks):.3f}.")
    WEIGHTS.write_text(json.dumps({"lead": lead, "breaks": breaks}, indent=1) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
