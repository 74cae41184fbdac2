"""Plant errors of every kind in real labels, and count how many come up among the labels to check.

Run: python -m tools.figures.scoring.labels DATA OUT
The predictions are real too. Those that are in OUT already are not made again.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import twicelook
from twicelook.core.boxes import Boxes, best_overlaps
from twicelook.scoring.label_suspects import label_suspects
from twicelook.scoring.record import Settings
from twicelook.scoring.table import build_table

ERRORS = {
    "wrong SKU": "wrong_label",
    "label left out": "missing_label",
    "spurious box": "nothing_there",
    "duplicate": "duplicate_label",
    "shifted box": "misplaced_label",
    "box of the wrong size": "misplaced_label",
}
JURIES = ("agent",), ("agent", "neural"), ("agent", "sift"), ("agent", "neural", "sift")
TRIALS = 40


def datasets(data, out):
    """Each shop's labels, joined to the predictions of each set of methods."""
    checkout = data / "checkout"
    for shop in "glass", "drinks", "fridge":
        folder = checkout / shop if shop == "glass" else checkout / "shops" / shop
        if not (out / shop).exists():
            twicelook.enrol(out / shop, (checkout if shop == "glass" else folder) / "references", jobs=1)
        files = {method: out / f"{shop}-{method}.json" for method in JURIES[-1]}
        for method, file in files.items():
            if not file.exists():
                twicelook.detect(folder / "images", method=method, catalog=out / shop, out=file, jobs=1)
        for jury in JURIES:
            truth = folder if shop == "glass" else folder / "truth.json"
            yield ", ".join(jury), joined(truth, [files[method] for method in jury])
    two = data / "scoring/two-products"
    yield "Faster R-CNN", joined(two / "truth.json", two / "faster-rcnn.json")


def joined(truth, predictions):
    return twicelook.evaluate(truth, predictions, resamples=0).evidence.joined


def planted(data, random):
    """The labels with one error of each kind, each in another image; and the boxes that each touches."""
    truth = data.truth
    images = random.choice(np.unique(truth.image), len(ERRORS), replace=False)
    wrong, lost, model, copied, shifted, resized = (
        random.choice(np.flatnonzero(truth.image == image)) for image in images
    )
    labels = truth[np.r_[: len(truth), model, copied]]
    spurious, duplicate, xywh = len(truth), len(truth) + 1, labels.xywh
    labels.sku[wrong] = random.choice(np.setdiff1d(truth.sku, truth.sku[wrong]))
    image = data.images[labels.image[spurious]]
    # Anywhere that it is not a product's box, so it may well overlap one.
    while best_overlaps(labels[np.array([spurious])], truth)[0] > 0.3:
        xywh[spurious, 2:] = np.minimum(xywh[model, 2:] * random.uniform(0.5, 1), (image.width, image.height))
        xywh[spurious, :2] = random.random(2) * ((image.width, image.height) - xywh[spurious, 2:])
    xywh[duplicate] += random.uniform(-0.08, 0.08, 4) * np.tile(xywh[duplicate, 2:], 2)
    angle = random.uniform(0, 2 * np.pi)
    xywh[shifted, :2] += (
        random.uniform(0.2, 0.6) * np.array([np.cos(angle), np.sin(angle)]) * xywh[shifted, 2:]
    )
    growth = random.uniform(1.3, 1.8) ** random.choice([-1, 1]) - 1
    xywh[resized] += growth * np.tile(xywh[resized, 2:], 2) * (-0.5, -0.5, 1, 1)
    places = [
        Boxes.of([xywh[row], truth.xywh[was]] if was < len(truth) else xywh[row], image=labels.image[row])
        for row, was in zip(
            (wrong, lost, spurious, duplicate, shifted, resized),
            (wrong, lost, spurious, copied, shifted, resized),
            strict=True,
        )
    ]
    return replace(data, truth=labels[np.arange(len(labels)) != lost]), places


def suspects(data):
    sizes = len(data.images), len(data.skus)
    return label_suspects([build_table(data.truth, m.boxes, *sizes, Settings()) for m in data.methods], data)


def main(data, out):
    out.mkdir(parents=True, exist_ok=True)
    tallies = {}
    for title, each in datasets(data, out):
        tally, random = tallies.setdefault(title, Counter()), np.random.default_rng(0)
        tally.update(labels=len(each.truth), false=len(suspects(each)), trials=TRIALS)
        for _ in range(TRIALS):
            spoilt, places = planted(each, random)
            raised = suspects(spoilt)
            boxes = Boxes.of([one.bbox for one in raised], image=[one.index for one in raised])
            for (error, kind), place in zip(ERRORS.items(), places, strict=True):
                kinds = {raised[at].kind for at in np.flatnonzero(best_overlaps(boxes, place) >= 0.5)}
                tally.update({error: bool(kinds), "found": bool(kinds), "named": kind in kinds})
    print(f"| methods | {' | '.join(ERRORS)} | named as that kind | doubts on untouched labels |")
    for title, tally in tallies.items():
        shares = " | ".join(f"{tally[error] / tally['trials']:.0%}" for error in ERRORS)
        false = f"{tally['false']} in {tally['labels']}"
        print(f"| {title} | {shares} | {tally['named'] / tally['found']:.0%} | {false} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
