"""How often does eval name a winner between equal models, and how often does it find a real gap?

Everything is simulated. Each trial draws new baskets and two detectors, and calls ``twicelook.evaluate``.
"""

import argparse
import math
from functools import cache
from itertools import product

import numpy as np

from tools.figures.scoring.simulated import baskets, detector
from twicelook import evaluate

METRICS = ("ap", "precision", "recall", "cacc")
SKUS, PRODUCTS, STRAYS, FAULT_RATE = 10, 4, 1.0, 0.05
CALIBRATION_TRIALS = 150
STRAYS_A_FAULT = 60


def trial(seed, images, handicap=0.0, by_strays=False, frames=1, skus=SKUS, **options):
    """Method a is worse than b by ``handicap``: in its fault rate, or in its stray boxes."""
    random = np.random.default_rng(seed)
    truth = baskets(random, images, skus, PRODUCTS, frames)
    worse = (FAULT_RATE, STRAYS + STRAYS_A_FAULT * handicap) if by_strays else (FAULT_RATE + handicap, STRAYS)
    methods = {"a": detector(random, truth, *worse), "b": detector(random, truth, FAULT_RATE, STRAYS)}
    return evaluate(truth, methods, **options)


@cache
def winners(trials, seed, *arguments, **options):
    """For each trial and metric: the winner's name. For each metric: the mean gap, in standard errors."""
    runs = [trial((seed, number), *arguments, **options).comparisons for number in range(trials)]
    differences = np.array([[each.difference for each in run] for run in runs], float)
    names = np.array([[str(each.winner) for each in run] for run in runs])
    return names, differences.mean(axis=0) / differences.std(axis=0, ddof=1)


def show_false_winners(title, names):
    shares = [*(names != "None").mean(axis=0), (names == "a").any(axis=1).mean()]
    print(f"| {title} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)


def power(trials, images, metric):
    """Other trials first find the handicap at which the true gap is three standard errors."""
    # A higher fault rate mostly loses products, which hardly moves precision.
    column, by_strays = METRICS.index(metric), metric == "precision"
    handicaps = np.array([0.5, 1, 1.5, 2.5, 5]) / math.sqrt(images)
    gaps = [
        winners(CALIBRATION_TRIALS, 1, images, each, by_strays, resamples=0)[1][column] for each in handicaps
    ]
    names, gap = winners(trials, 2, images, np.interp(3, np.maximum.accumulate(gaps), handicaps), by_strays)
    wins = (names[:, column] == "b").mean()
    return f"{wins:.1%} ({gap[column]:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--equal", type=int, nargs=2, metavar=("IMAGES", "SKUS"), help="only this case")
    parser.add_argument("--better", choices=METRICS, help="only the power for this metric")
    options = parser.parse_args()
    if not options.better:
        print("| a winner between equal models |", " | ".join(METRICS), "| the regression gate failed |")
        for images, skus in [options.equal] if options.equal else product((24, 100), (SKUS, 200)):
            show_false_winners(
                f"{images} images, {skus} SKUs", winners(options.trials, 0, images, skus=skus)[0]
            )
    if not (options.better or options.equal):
        for how in ("basket", None):
            names = winners(options.trials, 0, 120, frames=6, group_by=how)[0]
            show_false_winners(
                f"20 baskets of 6 frames, {'grouped by basket' if how else 'runs found unprompted'}", names
            )
    if not options.equal:
        metrics = [options.better] if options.better else METRICS
        print("\n| the better model won |", " | ".join(metrics), "|")
        for images in (24, 100):
            print(
                f"| {images} images |",
                " | ".join(power(options.trials, images, each) for each in metrics),
                "|",
            )


if __name__ == "__main__":
    main()
