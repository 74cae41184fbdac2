"""``bench limits --method``: where a detection method breaks, and whether it says so when it does."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from twicelook.batch import Progress
from twicelook.bench.conditions import CONDITIONS
from twicelook.bench.photo_limits import Cell, LimitsMap, Row
from twicelook.bench.trials import run_trials, seeded, some_readable
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.records import Count, Detections, Product
from twicelook.datasets.labelled import LabelledPicture, read_labelled
from twicelook.media import read_image
from twicelook.scoring.evaluation import evaluate

_BROKEN = 0.15  # the fall in F1, from the untouched pictures
Trial = tuple[LabelledPicture, str, float]


def bench_checkout_limits(
    dataset: Path, method: str, catalog: Path | None, most: int, jobs: int | None, progress: Progress
) -> LimitsMap:
    warnings: list[str] = []
    labelled = {each.path: each for each in read_labelled(dataset, None, warnings) if each.products}
    names = {path: each.name for path, each in labelled.items()}
    pictures = [labelled[path] for path in some_readable(names, most, dataset, warnings)]
    counter = ProductCounter(catalog, method=method)
    settings = [("", 0.0), *((name, level) for name, each in CONDITIONS.items() for level in each.severities)]
    trials = [(picture, *setting) for setting in settings for picture in pictures]
    counts = dict(zip(trials, run_trials(partial(run_trial, counter), trials, jobs, progress), strict=True))

    def cell(name: str, level: float) -> Cell:
        return _scored(level, [counts[picture, name, level] for picture in pictures])

    untouched, rows = cell("", 0), []
    for name, condition in CONDITIONS.items():
        cells = [cell(name, level) for level in condition.severities]
        broken = (each.severity for each in cells if (each.f1 or 0) < (untouched.f1 or 0) - _BROKEN)
        rows.append(
            Row(defect=name, unit=condition.unit, cells=[untouched, *cells], breaks_at=next(broken, None))
        )
    return LimitsMap(photos=len(pictures), method=counter.name, rows=rows, warnings=warnings)


def run_trial(counter: ProductCounter, trial: Trial) -> tuple[Count, Count]:
    """The truth, moved with the picture, and the method's count."""
    picture, name, severity = trial
    pixels = read_image(picture.path).pixels
    boxes = np.array([box for _, box in picture.products]) * (pixels.shape[1::-1] * 2)
    if name:
        pixels, boxes = CONDITIONS[name].make(pixels, boxes, severity, seeded(picture.name, name))
    products = [
        Product(sku=sku, score=1, bbox=(left, top, right - left, bottom - top))
        for (sku, _), (left, top, right, bottom) in zip(picture.products, boxes.tolist(), strict=True)
    ]
    return Count(file_name=picture.name, products=products), counter.count(pixels, picture.name)


def _scored(severity: float, pairs: list[tuple[Count, Count]]) -> Cell:
    truth, found = (
        Detections(method="", catalog_revision=None, skus=[], images=list(side)).coco()
        for side in zip(*pairs, strict=True)
    )
    scores = evaluate(truth, {"method": found}, resamples=0).methods[0]
    outcomes = Counter(
        "review" if ours.review else "exact" if ours.basket == true.basket else "wrong"
        for true, ours in pairs
    )
    return Cell(severity=severity, outcomes=dict(outcomes.most_common()), f1=scores.f1)
