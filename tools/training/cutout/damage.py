"""Fit the chance that a cut-out is damaged, on its real failures at the size that is delivered.

The yardstick finds them in the fitted sellers' photos, in garments and DUTS goods that no network has seen,
and in MureCom. A few faults are planted too, of the kinds that a colour key makes, and loose scraps.
Run: python -m cutout.damage PHOTOS LISTINGS CLONES CACHE
"""

import json
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import cv2
import duts
import numpy as np
from caches import cached
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import mannwhitneyu
from sources import folder_of

from cutout import cases
from twicelook.cutout.damage import WEIGHTS, Evidence, regressors, weigh
from twicelook.cutout.location import locate
from twicelook.cutout.matte import full_alpha, tidied
from twicelook.cutout.methods import believed
from twicelook.models.networks import Networks
from twicelook.vision.masks import binary_mask, bounding_box, iou, resize_like

WEIGHT = {"duts": 0.15, "murecom": 0.15, "planted": 0.05}
"""Beside a seller's photo, which is what the chance is for. More ranks left-out sellers' photos worse."""
PENALTY = 8.0
SAME_SUBJECT = 0.7  # the overlap from which the finder has chosen the object that MureCom's mask is of
NETWORKS = Networks.default()
GRAPHS_RUN = "dino", "sam", "finder", "subject", "glass", "decoder", "edges"


def measured(case):
    """The evidence against the cut-out and against two spoilt copies, and the yardstick's count of faults."""
    pixels, where = case.pixels, locate(case.pixels, NETWORKS)
    if where.product is None or where.white:
        return None
    if case.group == "murecom" and iou(case.truth, where.product) < SAME_SUBJECT:
        return None
    belief = believed(pixels, where.product, NETWORKS, where.hands)
    whole, window = np.zeros(pixels.shape[:2], np.uint8), belief.window.slices
    whole[window] = alpha = full_alpha(pixels[window], tidied(belief.logits), NETWORKS.edges)
    rng = np.random.default_rng(zlib.crc32(case.name.encode()))
    return {
        "evidence": weigh(alpha, belief)[0],
        "planted": [weigh(spoilt(rng, alpha), belief)[0], weigh(*with_a_scrap(rng, alpha, belief))[0]],
        "faults": case.faults(whole),
    }


def spoilt(rng, alpha):
    """With a bite taken out or a piece of ground added."""
    outline = np.concatenate([*cv2.findContours(binary_mask(alpha), cv2.RETR_EXTERNAL, 1)[0], [[[0, 0]]]])[
        :, 0
    ]
    axes = np.int32(rng.uniform(0.04, 0.14, 2) * bounding_box(alpha).extent).tolist()
    centre = outline[rng.integers(len(outline))].tolist()
    return cv2.ellipse(
        alpha.copy(), centre, axes, rng.uniform(0, 180), 0, 360, 255 * int(rng.integers(2)), -1
    )


def with_a_scrap(rng, alpha, belief):
    """With a loose sliver of something behind, which the networks have taken for product, and not firmly."""
    extent, away = bounding_box(alpha).extent, cv2.distanceTransform(~binary_mask(alpha), cv2.DIST_L2, 3)
    clear = np.argwhere(away >= min(0.08 * extent, away.max()))
    axes = np.maximum(2, rng.uniform([0.03, 0.008], [0.1, 0.02]) * extent).astype(int).tolist()
    centre = clear[rng.integers(len(clear))][::-1].tolist()
    scrap = cv2.ellipse(np.zeros_like(alpha), centre, axes, rng.uniform(0, 180), 0, 360, 255, -1)
    odds = np.full_like(belief.logits, rng.uniform(0.2, 2))
    return alpha | scrap, belief.overruled(binary_mask(resize_like(scrap, odds)), odds)


def rows(photos, listings, clones, cache):
    """Each case's group, evidence, and whether it is damaged. The group of a seller's photo is the seller."""

    def kept(case):
        return case.group, cached(cache, measured, case, networks=GRAPHS_RUN)

    labelled = chain(
        cases.masked_photos(photos, listings, folder_of("clothing", clones, cache)),
        cases.duts_photos(folder_of("duts", clones, cache), duts.split(photos).calibration),
        cases.murecom_photos(folder_of("murecom", clones, cache)),
    )
    with ThreadPoolExecutor(2) as pool:
        for group, found in pool.map(kept, labelled):
            if found:
                yield group, found["evidence"], any(found["faults"])
                yield from (
                    [] if any(found["faults"]) else [("planted", each, True) for each in found["planted"]]
                )


def fit(inputs, damaged, weight):
    """The bias and the weights. None is negative, so more evidence never makes a cut-out look safer."""
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-9
    scaled = np.c_[np.ones(len(inputs)), (inputs - mean) / spread]

    def loss(values):
        logits, slopes = scaled @ values, np.r_[0, values[1:]]
        total = weight @ (np.logaddexp(0, logits) - damaged * logits) + PENALTY * slopes @ slopes
        return total, scaled.T @ (weight * (expit(logits) - damaged)) + 2 * PENALTY * slopes

    bounds = [(None, None), *[(0, None)] * len(mean)]
    bias, *slopes = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return bias - slopes @ (mean / spread), slopes / spread


def main(*folders):
    cv2.setNumThreads(1)
    groups, evidence, damaged = map(np.array, zip(*rows(*folders), strict=True))
    inputs, weight = (
        np.array([regressors(each) for each in evidence]),
        np.array([WEIGHT.get(each, 1) for each in groups]),
    )
    # Against people's masks the yardstick also counts their slips, so each such source has a bias of its own.
    inputs = np.c_[inputs, groups == "duts", groups == "murecom"]
    for group in sorted(set(groups) - {"planted"}):
        own = groups == group
        bias, slopes = fit(inputs[~own], damaged[~own], weight[~own])
        chances, wrong = expit(bias + inputs[own] @ slopes), damaged[own]
        ranked = mannwhitneyu(chances[wrong], chances[~wrong]).statistic / max(
            1, wrong.sum() * (~wrong).sum()
        )
        counts = f"{wrong.sum()} of {own.sum()} damaged, {chances.sum():.1f} expected"
        print(f"{group}, left out: {counts}, AUC {ranked:.2f}")
    bias, slopes = fit(inputs, damaged, weight)
    named = {"bias": bias, **dict(zip(Evidence._fields, slopes[:-2], strict=True))}
    WEIGHTS.write_text(json.dumps({name: round(value, 4) for name, value in named.items()}, indent=2) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:5]))
