"""How often does eval name a winner between equal models, and how often does it find a real gap?

Everything is simulated. Each trial draws new baskets and two detectors, and calls ``twicelook.evaluate``.
"""

import argparse
import math
from itertools import product

import numpy as np
from simulated_checkout import baskets, detector

from twicelook import evaluate

METRICS = ("ap", "precision", "recall", "cacc")
SKUS, PRODUCTS, STRAYS, FAULT_RATE = 10, 4, 1.0, 0.05
CALIBRATION_TRIALS = 150


def trial(seed, images, worse_rate, frames=1, skus=SKUS, **options):
    """Method b has the usual fault rate and a has ``worse_rate``."""
    random = np.random.default_rng(seed)
    truth = baskets(random, images, skus, PRODUCTS, frames)
    methods = {
        "a": detector(random, truth, worse_rate, STRAYS),
        "b": detector(random, truth, FAULT_RATE, STRAYS),
    }
    return evaluate(truth, methods, **options)


def winners(trials, seed, *arguments, **options):
    """For each trial and metric: the winner's name, and the difference."""
    runs = [trial((seed, number), *arguments, **options).comparisons for number in range(trials)]
    names = np.array([[str(each.winner) for each in run] for run in runs])
    return names, np.array([[each.difference for each in run] for run in runs], float)


def gap_in_errors(differences):
    return differences.mean(axis=0) / differences.std(axis=0, ddof=1)


def rates_for_three_errors(images):
    """For each metric, the fault rate at which the true gap is three standard errors, in other trials."""
    rates = FAULT_RATE + np.array([0.5, 1, 1.5, 2.5, 5]) / math.sqrt(images)
    gaps = [gap_in_errors(winners(CALIBRATION_TRIALS, 1, images, rate, resamples=0)[1]) for rate in rates]
    return [np.interp(3, np.maximum.accumulate(column), rates) for column in np.transpose(gaps)]


def show(title, cells):
    print(f"{title:58}" + "".join(f"{cell:>17}" for cell in cells), flush=True)


def show_false_winners(title, names):
    alarms = (names == "a").any(axis=1).mean()
    show(title, [*(f"{share:.1%}" for share in (names != "None").mean(axis=0)), f"{alarms:.1%}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument(
        "--equal", type=int, nargs=2, metavar=("IMAGES", "SKUS"), help="only this case of equal models"
    )
    options = parser.parse_args()
    trials = options.trials
    show("", [*METRICS, "regression gate"])
    for images, skus in [options.equal] if options.equal else product((24, 100), (SKUS, 200)):
        names = winners(trials, 0, images, FAULT_RATE, skus=skus)[0]
        show_false_winners(f"equal models, {images} images, {skus} SKUs: a winner", names)
    if options.equal:
        return
    for how in ("basket", None):
        names = winners(trials, 0, 120, FAULT_RATE, frames=6, group_by=how)[0]
        show_false_winners(f"equal models, 20 baskets of 6 frames, group_by={how}", names)
    for images in (100, 24):
        cells = []
        for column, rate in enumerate(rates_for_three_errors(images)):
            names, differences = winners(trials, 2, images, rate)
            cells.append(
                f"{(names[:, column] == 'b').mean():.1%} at {gap_in_errors(differences)[column]:.2f}"
            )
        show(f"{images} images: the better wins, at this gap in standard errors", cells)


if __name__ == "__main__":
    main()
