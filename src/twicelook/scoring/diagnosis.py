"""Telling a poor model from a misread file: when scores are very low, name the likely cause."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from twicelook.core.boxes import Floats, best_overlaps
from twicelook.core.errors import Advice, Message
from twicelook.core.keys import UNKNOWN
from twicelook.datasets.dataset import Image
from twicelook.datasets.joining.frames import sizes_of
from twicelook.datasets.joining.join import Joined
from twicelook.scoring.record import Settings
from twicelook.scoring.table import Kind, MatchTable

_PRODUCTS_PROBED = 1000
_LEAST_SHIFTED = 0.5  # of the products found


def diagnose(name: str, table: MatchTable, joined: Joined, settings: Settings) -> list[str]:
    if not len(table.predictions) or not len(table.truth):
        return []
    findings = (
        *_scores(table, settings),
        *_classes(table, joined.skus),
        *_geometry(table, joined),
        *_origin(table),
    )
    return [Message(f"{name}:", finding) for finding in findings]


def _scores(table: MatchTable, settings: Settings) -> Iterator[str]:
    low, high = table.predictions.score.min(), table.predictions.score.max()
    if high < settings.conf:
        yield Message(
            f"no score reaches {settings.conf:g} (the best is {high:.3g}): every basket is empty.",
            Advice("Lower {conf}."),
        )
    elif (low < 0 or high > 1) and 0 < settings.conf <= 1:
        yield Message(
            f"scores run from {low:.3g} to {high:.3g}, not from 0 to 1.", Advice("Set {conf} on that scale.")
        )


def _classes(table: MatchTable, skus: Sequence[str]) -> Iterator[str]:
    """Boxes in the right places under consistently wrong names mean the wrong list of names."""
    pairs = table.matches.pairs
    close = pairs[(pairs.iou >= 0.5) & ~table.truth.crowd[pairs.truth]]
    # Each product's best-scored box, whatever the confidence threshold.
    first = np.full(len(table.truth), len(table.predictions))
    np.minimum.at(first, close.truth, close.prediction)
    seen = first < len(table.predictions)
    said, true = table.predictions.sku[first[seen]], table.truth.sku[seen]
    named = np.array([sku != UNKNOWN for sku in skus])[said]
    said, true = said[named], true[named]
    if not len(said):
        return
    right = (said == true).mean()
    for step, direction in ((1, "high"), (-1, "low")):
        if (shifted := (said - true == step).mean()) > max(right, _LEAST_SHIFTED):
            yield Message(
                f"only {right:.0%} of the products it finds are named right. The class ids look shifted by "
                f"one (one too {direction}): without that, {shifted:.0%} would be.",
                Advice("Check {names}."),
            )
            return
    if right > 0.3:
        return
    cells, counts = np.unique(said * table.skus + true, return_counts=True)
    usual = np.zeros(table.skus)
    np.maximum.at(usual, cells // table.skus, counts)
    top = cells[counts.argmax()]
    evidence = (
        f"only {right:.0%} of the products it finds are named right: "
        f"{skus[top % table.skus]!r} is usually called {skus[top // table.skus]!r}"
    )
    if usual.sum() >= 0.6 * len(said) and counts.max() >= 3:
        yield Message(
            f"{evidence}. The class ids probably follow another list.",
            Advice("Give the model's own with {names}."),
        )


def _geometry(table: MatchTable, joined: Joined) -> Iterator[str]:
    found = np.isin(table.truth_kind, (Kind.RIGHT, Kind.WRONG_SKU)).sum()
    if found >= 0.5 * min(len(table.truth), (table.kind != Kind.UNCOUNTED).sum()) and found:
        return
    last = table.truth.image[:_PRODUCTS_PROBED][-1]
    truth, boxes = (each[each.image <= last] for each in (table.truth[~table.truth.crowd], table.predictions))
    if not len(truth) or not len(boxes):
        return

    def share_found(xywh: Floats) -> float:
        return float((best_overlaps(truth, replace(boxes, xywh=np.abs(xywh))) >= 0.5).mean())

    as_given = share_found(boxes.xywh)
    readings = _other_readings(boxes.xywh, [joined.images[at] for at in boxes.image])
    best, cause = max((share_found(xywh), cause) for cause, xywh in readings)
    if best >= max(0.4, 1.5 * as_given):
        yield f"the boxes fit {as_given:.0%} of the products, but would fit {best:.0%} if {cause}."
    elif as_given < 0.02:
        yield "almost no box overlaps a product. Check the boxes' units, and that these are the same images."


def _other_readings(xywh: Floats, images: Sequence[Image]) -> Iterator[tuple[str, Floats]]:
    corner, size, frame = xywh[:, :2], xywh[:, 2:], sizes_of(images)
    yield "they were corners (x1, y1, x2, y2), not x, y, width, height", np.hstack([corner, size - corner])
    yield "their width and height were read as corners by mistake", np.hstack([corner, size + corner])
    yield "x and y were the centre, not the top left corner", np.hstack([corner - size / 2, size])
    yield "x and y were the top left corner, not the centre", np.hstack([corner + size / 2, size])
    yield "x and y were swapped", xywh[:, [1, 0, 3, 2]]
    if frame.all():
        far, (x, y, width, height) = frame - corner - size, xywh.T
        rotated = "they were made before or after an EXIF rotation that the labels do not share"
        yield rotated, np.column_stack([frame[:, 0] - y - height, x, height, width])
        yield rotated, np.column_stack([y, frame[:, 1] - x - width, height, width])
        yield rotated, np.hstack([far, size])
        for side in (320, 416, 512, 640, 1024, 1280):
            scaled = f"they were scaled back from a network's input of {side} pixels"
            yield scaled, xywh * np.tile(frame, 2) / side
            yield scaled, xywh * frame.max(axis=1, keepdims=True) / side


def _origin(table: MatchTable) -> Iterator[str]:
    """VOC's devkit counts pixels from 1 and most tools that write VOC from 0; the files do not say which."""
    rows = np.flatnonzero(table.partner >= 0)[:_PRODUCTS_PROBED]
    mine, theirs = table.predictions.xywh[rows], table.truth.xywh[table.partner[rows]]
    if len(rows) and (np.abs(np.abs(mine - theirs) - 1) < 0.01).all(axis=1).mean() > 0.5:
        yield Message(
            "its boxes start exactly one pixel from the truth's, as when one side counts pixels from 1. "
            "Pascal VOC files are read as written.",
            Advice("{format} voc-1based reads them as the VOC devkit does."),
        )
