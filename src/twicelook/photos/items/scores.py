"""The two fitted scores of items: which photo should lead, and where the next item begins."""

import json
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from twicelook.models.runtime import GRAPHS
from twicelook.photos.items.views import View

WEIGHTS = GRAPHS / "items.json"
Evidence = dict[str, float]
_REACH, _FAR = 2, 8  # photos: on each side of a break, and the distance from which one is of another item
_STRANGERS = 6  # the most alike of those far photos, which show how alike different items look in this shop
_USUAL = np.array([0.3, 0.45, 0.6, 0.8])  # what they give in a household, and so the least that is assumed
_SECONDS_APART = 10, 300
_OF_THE_VIEWPOINT = "uneven_face", "from_above"  # which need the features
_KINDS = "picture", "product", "ground", "colour"


@cache
def fitted(name: str) -> Mapping[str, float]:
    weights: Mapping[str, float] = json.loads(WEIGHTS.read_text())[name]
    return weights


def score(evidence: Evidence, weights: Mapping[str, float]) -> float:
    return sum(weights[name] * value for name, value in evidence.items())


def evidence_to_lead(views: Sequence[View]) -> list[Evidence]:
    """For each of an item's photos, in the seller's order."""
    products = np.array([view.directions[1] for view in views])
    typical = (products @ products.T).mean(axis=1)
    found = [view.traits | {"later": at > 0} for at, view in enumerate(views)]
    if all(view.features for view in views) and not all(view.on_white for view in views):
        return [each | {"odd": 1 - float(like)} for each, like in zip(found, typical, strict=True)]
    return [{name: value for name, value in each.items() if name not in _OF_THE_VIEWPOINT} for each in found]


def evidence_of_breaks(views: Sequence[View]) -> list[Evidence]:
    """For each photo of a roll but the first: what speaks for a new item beginning with it."""
    rows, places, found = np.array([view.directions for view in views]), np.arange(len(views)), []
    for at in range(1, len(views)):
        near = places[max(0, at - _REACH) : at + _REACH]
        alike = np.einsum("akf,bkf->abk", rows[near[near < at]], rows[near[near >= at]])
        far = rows[(np.abs(places - at) > _FAR) & (np.abs(places - at) < 10 * _FAR)]
        usual = _USUAL
        if len(far) >= 2 * _STRANGERS:
            to_far = np.sort(np.einsum("akf,bkf->abk", rows[at - 1 : at + 1], far), axis=1)
            usual = np.maximum(usual, to_far[:, -_STRANGERS:].mean(axis=(0, 1)))
        evidence = {"start": 1.0, "soon": _soon(*views[at - 1 : at + 1])}
        evidence |= dict(zip(_KINDS, (alike[-1, 0] - usual).tolist(), strict=True))
        # A close-up is unlike its neighbour, while the photos on its two sides are alike.
        around = (alike.max(axis=(0, 1)) - usual).tolist()
        found.append(evidence | {f"{kind} around": each for kind, each in zip(_KINDS, around, strict=True)})
    return found


def _soon(before: View, after: View) -> float:
    """From 1 for seconds apart to -1 for minutes apart. It is 0 where the files do not say."""
    if not (before.taken and after.taken and (gap := abs((after.taken - before.taken).total_seconds()))):
        return 0
    return float(np.interp(np.log(gap), np.log(_SECONDS_APART), [1, -1]))
