"""``sift``: a reference's keypoints that turn up together in one pose are a unit, if it then looks right."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
import scipy

from twicelook.checkout.catalog import Catalog
from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import detections_of, name_detections
from twicelook.checkout.marks import Keypoints, find_keypoints
from twicelook.core.arrays import Floats, Mask, Pixels, shrink
from twicelook.vision.masks import area, binary_mask, grow, iou

MOST_REFERENCES = 1000
"""Every reference is searched for, so the time grows with their number."""
_SIDE, _FEWEST = 1100, 6


def sift(frame: Frame) -> list[Detection]:
    """Flavours share a logo, and keypoints are blind to colour: so they find a unit, and do not name it."""
    catalog = frame.catalog
    assert catalog is not None
    view = shrink(frame.pixels, _SIDE)
    here, poses = find_keypoints(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), None, 4000), []
    for id in catalog.index.ids:
        cutout, known = _reference(catalog, id)
        for move, support in _moves(known, here, len(cutout)):
            mask = cv2.warpAffine(
                cutout[..., 3], move * len(frame.small) / len(view), frame.small.shape[1::-1]
            )
            if area(mask := binary_mask(mask)) > 60:
                poses.append((mask, support))
    places: list[tuple[Mask, float]] = []
    for mask, support in sorted(poses, key=lambda pose: -pose[1]):
        if all(iou(mask, other) < 0.4 for other, _ in places):
            places.append((mask, float(scipy.special.expit(3 * np.log(support / 9)))))
    kept: list[Detection] = []
    for each in sorted(detections_of(frame, places), key=lambda each: -each.likeness):
        if all(each.share_within(other) < 0.5 for other in kept):
            # A few points can agree by chance, or lie on a part that another product has too.
            odds = scipy.special.logit(each.presence) + np.clip(each.odds + 1, -6, 3)
            kept.append(replace(each, presence=float(scipy.special.expit(odds))))
    return name_detections(frame, kept)


@lru_cache(maxsize=MOST_REFERENCES)
def _reference(catalog: Catalog, id: str) -> tuple[Pixels, Keypoints]:
    cutout = catalog.cutout(id)
    return cutout, find_keypoints(
        cv2.cvtColor(cutout, cv2.COLOR_RGBA2GRAY), grow(binary_mask(cutout[..., 3]), -3), 400
    )


def _moves(known: Keypoints, here: Keypoints, length: int) -> Iterator[tuple[Floats, int]]:
    """The picture's points seek the reference's: the other way round, two units would cancel out."""
    if min(len(known.places), len(here.places)) < _FEWEST:
        return
    alike = here.descriptors @ known.descriptors.T
    rows, best = np.arange(len(alike)), alike.argmax(axis=1)
    first = alike[rows, best]
    alike[rows, best] = 0
    clear = 1 - first < 0.8**2 * (1 - alike.max(axis=1))
    pairs = np.unique(np.c_[known.places[best[clear]], here.places[clear]].view(np.float32), axis=0)
    while len(pairs) >= _FEWEST:
        source, target = np.ascontiguousarray(pairs[:, :2]), np.ascontiguousarray(pairs[:, 2:])
        move, fitting = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=9)
        agree = fitting.ravel() > 0
        if move is None or agree.sum() < _FEWEST:
            return
        pairs = pairs[~agree]
        zoom, points = np.hypot(*move[:, 0]), np.unique(source[agree], axis=0)
        if len(points) < _FEWEST or not 40 < zoom * length < 1.5 * _SIDE:
            continue
        # A soft pack stretches one way. Points from all over it can tell by how much.
        if len(points) >= 12 and np.linalg.eigvalsh(np.cov(points.T))[0] > (length / 14) ** 2:
            move = np.linalg.lstsq(np.c_[source[agree], np.ones(agree.sum())], target[agree])[0].T
        yield move.astype(float), len(points)
