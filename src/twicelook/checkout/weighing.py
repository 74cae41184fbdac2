"""Choosing between two readings of one place, by how well the catalog explains each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from twicelook.checkout.detections import Detection
from twicelook.checkout.evidence import Evidence, weighed
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import name_detections
from twicelook.vision.masks import area

UNEXPLAINED = -3.0
"""The log-odds that a place counts for if no SKU explains it."""
_DECISIVE = 6.0  # in log-odds: a better match says no more of whether a thing is there
_CLASH = 0.35  # of the smaller of two outlines


def spot_evidence(spot: Detection, ground_clutter: float) -> Evidence:
    return {
        "presence": logit(np.clip(spot.presence, 0.01, 0.999)),
        "wholeness": spot.wholeness,
        "clutter": float(np.interp(ground_clutter, [0.01, 0.05], [0, 1])),  # a bare counter has no decoys
    }


def spot_chance(frame: Frame, spot: Detection, ground_clutter: float) -> float:
    """That it is one whole product, before the catalog is asked."""
    return float(expit(weighed(frame.calibration.spot, spot_evidence(spot, ground_clutter))))


def clash(a: Detection, b: Detection) -> bool:
    return max(a.share_within(b), b.share_within(a)) > _CLASH


def weigh(held: Sequence[Detection], rival: Sequence[Detection], lead: float) -> list[Detection]:
    """``rival`` is one reading of one place, and takes it if it is the better one, with ``lead`` added.

    If the two readings give different baskets, the winner keeps the loser's chance as its dispute.
    """
    here = [each for each in held if any(clash(each, other) for other in rival)]
    if not here:
        return [*held, *rival]
    place = area(np.bitwise_or.reduce([each.outline for each in (*here, *rival)]))
    ahead = _explained(rival, place) + lead - _explained(here, place)
    winner, loser = (rival, here) if ahead > 0 else (here, rival)
    dispute = max(each.dispute for each in here)
    if set(lost := _names(loser)) and lost != _names(winner) and min(each.fit for each in loser) > 0:
        dispute = max(dispute, float(expit(-abs(ahead))))
    return [
        *(each for each in held if each not in here),
        *(replace(each, dispute=dispute) for each in winner),
    ]


def _explained(reading: Sequence[Detection], place: int) -> float:
    """The mean log-odds over the place. Each pixel counts once, so more parts are not more evidence."""
    masks = [each.outline for each in reading]
    odds = np.average([max(UNEXPLAINED, each.fit) for each in reading], weights=list(map(area, masks)))
    covered = area(np.bitwise_or.reduce(masks)) / place
    return float(UNEXPLAINED + (odds - UNEXPLAINED) * covered**0.5)


def _names(reading: Sequence[Detection]) -> list[int]:
    return sorted(each.candidates[0].sku for each in reading if each.odds > 0)


def presence_evidence(detections: Sequence[Detection]) -> list[Evidence]:
    """A match in the catalog speaks for a product. A scrap at the edge belongs outside the picture."""
    sizes = [0 if each.mask is None else area(each.mask) for each in detections]
    typical = np.median(
        [size for size, each in zip(sizes, detections, strict=True) if each.presence > 0.5] or [0]
    )
    return [
        {
            "spot": logit(np.clip(each.presence, 1e-4, 1 - 1e-4)),
            "match": np.clip(each.odds, 0, _DECISIVE),
            "mismatch": np.clip(each.odds, UNEXPLAINED, 0),
            "scrap": each.at_edge and each.odds < 2 and size < 0.3 * typical,
        }
        for each, size in zip(detections, sizes, strict=True)
    ]


def concluded(frame: Frame, detections: Sequence[Detection]) -> list[Detection]:
    chances = (expit(weighed(frame.calibration.presence, each)) for each in presence_evidence(detections))
    return name_detections(
        frame,
        [replace(each, presence=float(chance)) for each, chance in zip(detections, chances, strict=True)],
    )
