"""Exact and closed-form statistics on counts."""

from math import sqrt

import scipy

CONFIDENCE = 0.95
TAIL = (1 + CONFIDENCE) / 2


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """Wilson's score interval for a share of independent trials. With no trials it is all of 0 to 1."""
    if trials == 0:
        return 0.0, 1.0
    z = float(scipy.special.ndtri(TAIL))
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return 0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half


def mcnemar_p(only_a: int, only_b: int) -> float:
    """Two-sided exact McNemar p-value, from the items that only A, and only B, got right."""
    if only_a == only_b:
        return 1.0
    return min(1.0, 2 * float(scipy.special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)))
