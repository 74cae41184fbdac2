"""The scores that a thing is a product, and that a basket is right."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import expit

from twicelook.checkout.records import COUNTED
from twicelook.checkout.review import doubt_odds, ways_to_be_wrong
from twicelook.checkout.weighing import concluded
from twicelook.core.keys import UNKNOWN

DOUBTS = (
    "maybe_product",
    "passed_over",
    "weak_match",
    "counts_disagree",
    "odd_shape",
    "wrong_size",
    "narrow_margin",
)
"""Those with a fitted shift. A product with no name counts in full, since it is missing from the bill."""
_UNFORESEEN = 0.03  # of baskets are wrong for a reason that no doubt shows, such as a wrong label


@dataclass(frozen=True)
class Run:
    """What the agent held in the end, with one catalog."""

    catalog: object
    held: list
    products: list
    """Whether each is a labelled product."""
    basket: Counter
    """The true one, of the SKUs that the catalog has."""
    weight: float


def fit_logistic(found, truths, usual=None):
    """Every weight is drawn towards ``usual``, or 0, by as much as one example."""
    names = [*found[0], "bias"]
    inputs = np.array([[*each.values(), 1] for each in found], float)
    start = np.array([(usual or {}).get(name, 0) for name in names], float)
    spread = np.r_[inputs.std(axis=0)[:-1], 0]

    def loss(weights):
        odds, moved = inputs @ weights, (weights - start) * spread
        value = np.logaddexp(0, odds).sum() - odds @ truths + moved @ moved / 2
        return value, (expit(odds) - truths) @ inputs + moved * spread

    weights = scipy.optimize.minimize(loss, start, jac=True).x
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def doubts(frame, run):
    """Each doubt's kind and log-odds, whether the basket is right, and its weight. None with an unknown."""
    detections = concluded(frame, run.held)
    said = Counter(each.sku for each in detections if each.score >= COUNTED)
    ways = (way for each in detections for way in ways_to_be_wrong(frame, each).items())
    found = [(code, doubt_odds(chance)) for code, (chance, _) in ways]
    return None if said[UNKNOWN] or not found else (found, said == run.basket, run.weight)


def fit_doubts(cases):
    """A basket is right if no doubt comes true. The fit is drawn towards taking each at its word."""
    found, right, weights = zip(*filter(None, cases), strict=True)
    rows = [(at, DOUBTS.index(kind), odds) for at, own in enumerate(found) for kind, odds in own]
    baskets, kinds, odds = map(np.array, zip(*rows, strict=True))
    usual = np.r_[np.zeros(len(DOUBTS)), 1]

    def loss(fitted):
        hazard = np.bincount(baskets, np.logaddexp(0, fitted[-1] * odds + fitted[kinds])) + _UNFORESEEN
        losses = np.where(right, hazard, -np.log(-np.expm1(-hazard)))
        return losses @ weights + np.square(fitted - usual).sum() / 2

    fitted = scipy.optimize.minimize(loss, usual).x
    return dict(zip([*DOUBTS, "slope"], fitted.round(3).tolist(), strict=True)) | {"unknown_product": 0}
