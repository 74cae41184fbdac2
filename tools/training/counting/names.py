"""The tests that a name must pass, from real products held against catalogs that may lack them."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy
from scipy.special import expit, softmax
from shops import tinted

from twicelook.checkout.descriptors import compare, describe_product
from twicelook.checkout.evidence import CONFIRMED, evidence, naming_odds
from twicelook.checkout.marks import marks_of
from twicelook.checkout.matching import evidence_for, nearest

# Each input's sign is known, and holds the fit to sense where the shops have no example.
TESTS = {
    "likeness": {
        "patches": 1,
        "skus": -1,
        "agreeing_keypoints": 1,
        "keypoints": -1,
        "plainness": 0,
        "plain_other_shape": -1,
        "other_hues": -1,
        "other_colours": -1,
        "cast": -1,
    },
    "colour": {
        "other_hues": -1,
        "other_colours": -1,
        "other_tint": -1,
        "cast": -1,
        "plainness": 1,
    },
}
CHOICE = {
    "patches": 1,
    "other_views": 1,
    "agreeing_keypoints": 1,
    "other_hues": -1,
    "other_colours": -1,
    "cast": -1,
    "other_shape": -1,
}
NAMED_STRANGERS = 0.02
"""The most that the fit may name with a third of the SKUs left out. An unseen shop gets more."""
SHARES = {"all": 2, "thirds": 3, "few": 2, "one": 1.5, "crowded": 0.5, "relit": 1}
_RIDGE = 2e-5
_MISLABELLED = 0.02  # some labels are dealt out from counts, and some outlines hold two products


@dataclass(frozen=True)
class Trial:
    kind: str
    evidence: dict
    """For the nearest SKU."""
    right: bool
    stranger: bool


def relit(rng, rgba):
    """Simulated: under another lamp, at another exposure, and through some haze."""
    levels = (rgba[..., :3] / 255) ** np.exp(rng.normal(0, 0.15)) * np.exp(rng.normal(0, 0.1, 3))
    levels = levels * np.exp(rng.normal(0, 0.25)) + rng.exponential(0.04)
    return np.dstack([np.uint8(255 * levels.clip(0, 1)), rgba[..., 3]])


def trials(rng, shop, catalog, crowd, cutout, sku):
    """One product against catalogs of every kind. Also the evidence for its own SKU, then its rivals'."""
    index = catalog.index
    ids = {name: index.ids[index.of_sku(at)] for at, name in enumerate(index.skus)}

    def against(rgba, names):
        seen, marks = describe_product(rgba, catalog.encoder), marks_of(rgba)
        alike = {name: compare(seen, list(map(catalog.descriptor, ids[name]))) for name in names}

        @cache
        def found(name, most):
            own = sorted(list(zip(alike[name], ids[name], strict=True))[:most], reverse=True)
            known = [catalog.marks(id) for _, id in own[:CONFIRMED]]
            return evidence([each for each, _ in own], marks, known, 1)

        def ranked(names, most=None):
            names = sorted(names, key=lambda name: max(alike[name][:most]), reverse=True)[:3]
            return [(name, max(alike[name][:most]).likeness, found(name, most)) for name in names]

        return seen, marks, ranked

    def trial(kind, names, best, others=0):
        sized = best[2] | {"skus": np.log(len(names) + others)}
        return Trial(kind, sized, best[0] == sku and kind != "tinted", sku not in names or kind == "tinted")

    seen, marks, ranked = against(cutout, index.skus)
    rivals = ranked(index.skus)
    made = [trial("all", index.skus, rivals[0])]
    drawn = nearest(crowd, seen)[0]
    drawn = "drawn", drawn.likeness, evidence_for(crowd, drawn, marks)
    for names in shop.thirds:
        best = ranked(names)[0]
        made += [trial("thirds", names, best), trial("few", names, ranked(names, rng.integers(1, 3))[0])]
        made.append(
            trial("crowded", names, max(best, drawn, key=lambda each: each[1]), len(crowd.index.skus))
        )
    for name in sku, *rng.permutation([name for name in index.skus if name != sku])[:2]:
        made.append(trial("one", [name], ranked([name], rng.choice([1, 5]))[0]))
    if seen.hues[:24].sum() > 0.6 and marks.plainness < 0.2:  # simulated: another flavour, in the same livery
        other = tinted(cutout, rng.choice([-1, 1]) * np.exp(rng.uniform(np.log(40), np.log(180))))
        made.append(trial("tinted", index.skus, against(other, [sku])[2]([sku])[0]))
    made.append(trial("relit", index.skus, against(relit(rng, cutout), [sku])[2]([sku])[0]))
    ordered = sorted(rivals, key=lambda each: each[0] != sku)
    return made, [each[2] | {"skus": np.log(len(ids))} for each in ordered if ordered[0][0] == sku]


def _inputs(found, names):
    return np.array([[*(each[name] for name in names), 1] for each in found])


def odds(tests, found):
    return np.array([naming_odds(tests, each) for each in found])


def _fitted(test, shops, shares, cost):
    """A logistic regression in which each shop counts alike, and a wrong name ``cost`` times a missed one."""
    every, weights = [], []
    for own in shops:
        sizes = Counter(each.kind for each in own)
        every += (used := [each for each in own if each.kind in shares])
        weights += [shares[each.kind] / sizes[each.kind] for each in used]
    weights, right = np.divide(weights, sum(weights)), np.array([each.right for each in every])
    inputs, signs = _inputs([each.evidence for each in every], TESTS[test]), [*TESTS[test].values(), 0]
    middle, spread = np.r_[inputs.mean(axis=0)[:-1], 0], np.r_[inputs.std(axis=0)[:-1], 1]
    inputs = (inputs - middle) / spread

    def loss(w):
        said = _MISLABELLED + (1 - 2 * _MISLABELLED) * (chance := expit(inputs @ w))
        value = -weights @ np.where(right, np.log(said), cost * np.log1p(-said))
        slope = weights * np.where(right, -1 / said, cost / (1 - said)) * (said - _MISLABELLED) * (1 - chance)
        return value + _RIDGE * w @ w, slope @ inputs + 2 * _RIDGE * w

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    w = scipy.optimize.minimize(loss, np.divide(signs, 2), (), "L-BFGS-B", True, bounds=bounds).x / spread
    w[-1] -= w @ middle
    return dict(zip([*TESTS[test], "bias"], w.round(3).tolist(), strict=True))


def fit(shops):
    """``shops`` holds each one's trials. A wrong name is made to cost more until few strangers get one."""
    flavours = [[each for each in own if each.right or each.kind == "tinted"] for own in shops]
    colour = _fitted("colour", flavours, {"all": 1, "relit": 1, "tinted": 0.3}, 1)
    strangers = [each.evidence for own in shops for each in own if each.stranger and each.kind == "thirds"]
    for cost in 1.1 ** np.arange(50):
        tests = {"likeness": _fitted("likeness", shops, SHARES, cost), "colour": colour}
        if np.mean(odds(tests, strangers) > 0) <= NAMED_STRANGERS:
            break
    return tests


def fit_choice(rivals):
    """Each list of evidence starts with the true SKU's."""
    rivals = [_inputs([*own, own[-1]][:3], CHOICE)[:, :-1] for own in rivals if len(own) > 1]
    leads = np.array([own - own[0] for own in rivals])
    spread, signs = leads[:, 1:].std(axis=(0, 1)), np.array(list(CHOICE.values()))

    def loss(weights):
        chances = softmax(leads / spread @ (signs * weights), axis=1)[:, 0]
        return 0.1 * weights @ weights - np.log(_MISLABELLED + (1 - _MISLABELLED) * chances).sum()

    weights = scipy.optimize.minimize(loss, np.ones(len(signs)), bounds=[(0, None)] * len(signs)).x
    return dict(zip(CHOICE, (signs * weights / spread).round(3).tolist(), strict=True))
