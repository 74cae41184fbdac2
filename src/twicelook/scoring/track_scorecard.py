"""MOTA, IDF1 and HOTA with their intervals. Nothing here touches a file, so a report can be scored again."""

import math
from collections.abc import Mapping
from itertools import combinations

import motrics
import numpy as np

from twicelook.core.boxes import Floats, Integers
from twicelook.datasets.formats.mot import Tracks
from twicelook.scoring.comparison import decide, own_interval, verdict
from twicelook.scoring.gates import gates_of
from twicelook.scoring.groups import MIN_GROUPS
from twicelook.scoring.record import (
    TRACK_TITLES,
    BadTrack,
    Comparison,
    Interval,
    Resampling,
    TrackerScores,
    TrackMetric,
    TrackRecord,
    TrackSettings,
)
from twicelook.scoring.track_resampling import MOST_PARTS, RUNS, left_out, nearest_labels, variance

_WORST_TRACKS = 12


def score_tracks(labels: Tracks, trackers: Mapping[str, Tracks], settings: TrackSettings) -> TrackRecord:
    def figures(labels: Tracks, tracks: Tracks) -> list[float]:
        scores = _tracker_scores("", labels, tracks, settings.iou)
        return [getattr(scores, metric) for metric in TRACK_TITLES]

    objects, frames = (len(np.unique(column)) for column in (labels.id, labels.frame))
    resampling = _resampling(objects, frames, settings.resamples != 0)
    methods, remainders = [], {}
    for name, tracks in trackers.items():
        methods.append(scores := _tracker_scores(name, labels, tracks, settings.iou))
        scores.worst_tracks = _worst_tracks(labels, tracks, settings.iou)
        if resampling.resamples:
            remainders[name] = dict(zip(TRACK_TITLES, left_out(labels, tracks, figures).T, strict=True))
            for metric, values in remainders[name].items():
                scores.intervals[metric] = _interval(metric, getattr(scores, metric), values, objects)
    comparisons, verdicts = [], []
    for a, b in combinations(methods, 2):
        for metric in TRACK_TITLES:
            difference = getattr(b, metric) - getattr(a, metric)
            comparisons.append(result := Comparison(a=a.name, b=b.name, metric=metric, difference=difference))
            if remainders:
                spread, groups = variance(remainders[b.name][metric] - remainders[a.name][metric])
                decide(result, spread, groups, math.inf if metric == "mota" else 1.0)
            else:
                result.note = resampling.note
        verdicts.append(verdict(comparisons[-len(TRACK_TITLES) :], settings.decide_by))
    return TrackRecord(
        settings=settings,
        frames=frames,
        objects=objects,
        methods=methods,
        comparisons=comparisons,
        verdicts=verdicts,
        resampling=resampling,
        gates=gates_of(methods, comparisons, settings),
    )


def measured(labels: Tracks, tracks: Tracks, iou: float) -> motrics.EvaluationResult:
    frames = np.union1d(labels.frame, tracks.frame)
    return motrics.evaluate(
        _by_frame(labels, frames), _by_frame(tracks, frames), iou_threshold=iou, box_format="xywh"
    )


def _by_frame(tracks: Tracks, frames: Integers) -> motrics.Frames:
    cuts = np.searchsorted(tracks.frame, frames[1:])
    return motrics.Frames(
        ids=[each.tolist() for each in np.split(tracks.id, cuts)], boxes=np.split(tracks.xywh, cuts)
    )


def _tracker_scores(name: str, labels: Tracks, tracks: Tracks, iou: float) -> TrackerScores:
    scores = measured(labels, tracks, iou)
    return TrackerScores(
        name=name,
        mota=scores.clear.mota,
        idf1=scores.identity.idf1,
        hota=scores.hota.hota,
        motp=scores.clear.motp,
        switches=scores.clear.num_switches,
        tp=scores.clear.num_matches,
        fp=scores.clear.num_false_positives,
        fn=scores.clear.num_misses,
    )


def _resampling(objects: int, frames: int, wanted: bool) -> Resampling:
    parts, note = 0, "No intervals were computed, because of --resamples 0."
    if wanted and min(objects, frames) < MIN_GROUPS:
        note = f"An interval takes {MIN_GROUPS} objects and frames, and there are {objects:,} and {frames:,}."
    elif wanted:
        parts = min(objects, MOST_PARTS) + RUNS
        note = (
            f"Intervals are 95%, from leaving out each of {objects:,} objects and {RUNS} runs of frames. "
            "They hold for more footage of this scene, and not for another camera."
        )
    return Resampling(unit="objects", count=objects, resamples=parts, note=note)


def _interval(metric: TrackMetric, value: float, remainders: Floats, objects: int) -> Interval:
    if metric != "mota":
        return own_interval(value, *variance(remainders), objects)
    # MOTA has no floor, but labels / (labels + errors) is a share.
    share = own_interval(1 / (2 - value), *variance(1 / (2 - remainders)), objects)
    return Interval(low=2 - 1 / max(share.low, 1e-6), high=2 - 1 / share.high)


def _worst_tracks(labels: Tracks, tracks: Tracks, iou: float) -> list[BadTrack]:
    """The objects with the most frames that their main track does not cover."""
    row, fit = nearest_labels(labels, tracks)
    on = np.flatnonzero(fit >= iou)
    on = on[np.lexsort((-fit[on], row[on]))]
    on = on[np.unique(row[on], return_index=True)[1]]
    said = np.full(len(labels.id), -1)
    said[row[on]] = tracks.id[on]
    order, found = np.argsort(labels.id, kind="stable"), []
    for rows in np.split(order, np.flatnonzero(np.diff(labels.id[order])) + 1):
        ids = said[rows][said[rows] >= 0]
        if lost := len(rows) - np.unique(ids, return_counts=True)[1].max(initial=0):
            first, last = labels.frame[rows[[0, -1]]]
            track = BadTrack(
                id=labels.id[rows[0]],
                first_frame=first,
                last_frame=last,
                followed=len(ids) / len(rows),
                track_ids=list(dict.fromkeys(ids.tolist())),
            )
            found.append((lost, track))
    return [track for _, track in sorted(found, key=lambda each: -each[0])[:_WORST_TRACKS]]
