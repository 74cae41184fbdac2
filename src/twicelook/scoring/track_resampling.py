"""Parts of a sequence to leave out in turn, for the jackknife.

A tracker that loses an object loses it for many frames, and a bad moment spoils many objects at once. So
neither boxes nor frames are independent. Whole objects are left out, and then whole runs of frames, and the
two variances are added. Each remainder is scored afresh, since IDF1 and HOTA are no sums over frames.
"""

from collections.abc import Callable, Sequence

import numpy as np

from twicelook.core.boxes import Boxes, Floats, Integers, overlaps
from twicelook.datasets.formats.mot import Tracks
from twicelook.scoring.groups import MIN_GROUPS
from twicelook.scoring.matcher import NEAR_IOU

MOST_PARTS, RUNS = 24, MIN_GROUPS


def nearest_labels(labels: Tracks, tracks: Tracks) -> tuple[Integers, Floats]:
    """For each of a tracker's boxes, the row of the label that it overlaps most, or -1; and that IoU."""
    frames = np.union1d(labels.frame, tracks.frame)  # their own numbers may be huge
    mine, theirs, iou = overlaps(
        *(Boxes.of(each.xywh, image=np.searchsorted(frames, each.frame)) for each in (tracks, labels))
    )
    order = np.lexsort((theirs, -iou, mine))
    best = order[np.unique(mine[order], return_index=True)[1]]
    row, fit = np.full(len(tracks.id), -1), np.zeros(len(tracks.id))
    row[mine[best]], fit[mine[best]] = theirs[best], iou[best]
    return row, fit


def left_out(labels: Tracks, tracks: Tracks, score: Callable[[Tracks, Tracks], Sequence[float]]) -> Floats:
    """A row of scores for each part that is left out: of the objects, and then the ``RUNS`` of frames."""
    _, objects = np.unique(labels.id, return_inverse=True)
    parts = min(int(objects.max()) + 1, MOST_PARTS)
    row, fit = nearest_labels(labels, tracks)
    # A box on no object goes with the rest of such boxes of its track.
    owners = np.where(fit >= NEAR_IOU, objects[row], np.unique(tracks.id, return_inverse=True)[1])
    # Runs hold as many labels each, so that a quiet stretch is no run of its own.
    cuts = labels.frame[np.arange(1, RUNS) * len(labels.frame) // RUNS]
    label_runs, box_runs = (np.searchsorted(cuts, each.frame, "right") for each in (labels, tracks))
    return np.array(
        [
            score(labels[theirs != part], tracks[mine != part])
            for theirs, mine, count in (
                (objects % parts, owners % parts, parts),
                (label_runs, box_runs, RUNS),
            )
            for part in range(count)
        ]
    )


def variance(values: Floats) -> tuple[float, int]:
    """From one column of ``left_out``; and the number of groups that it is as sure as (Satterthwaite)."""
    ways = np.split(values, [-RUNS])
    spreads = [float(way.var()) * (len(way) - 1) for way in ways]
    doubt = sum(spread**2 / (len(way) - 1) for spread, way in zip(spreads, ways, strict=True))
    return sum(spreads), 1 + round(sum(spreads) ** 2 / doubt) if doubt > 1e-24 else RUNS
