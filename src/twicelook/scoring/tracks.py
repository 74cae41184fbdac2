"""MOTA, IDF1 and HOTA of trackers on one sequence."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

import motrics
import numpy as np
from pydantic import BaseModel

from twicelook.boxes import Integers
from twicelook.datasets.mot import Tracks, read_mot
from twicelook.errors import InputError
from twicelook.files import PathLike, as_paths
from twicelook.scoring.gates import check_floors, floor_gates
from twicelook.scoring.record import Gate


class TrackerScores(BaseModel):
    name: str
    mota: float
    idf1: float
    hota: float
    motp: float
    """The mean overlap of the matched boxes."""
    switches: int
    tp: int
    fp: int
    fn: int


class TrackScores(BaseModel):
    format: Literal[1] = 1
    methods: list[TrackerScores]
    gates: list[Gate]

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)


def evaluate_tracks(
    truth: PathLike,
    predictions: PathLike | Iterable[PathLike],
    *,
    iou: float = 0.5,
    fail_under: Mapping[str, float] | None = None,
) -> TrackScores:
    """Score MOT files. HOTA is the mean over its own thresholds, whatever ``iou`` is."""
    check_floors(fail_under or {}, ("mota", "idf1", "hota"))
    if not 0 < iou <= 1:
        raise InputError("--iou must be above 0, and at most 1.")
    if not len((labels := read_mot(Path(truth), is_truth=True)).id):
        raise InputError(f"{truth} holds no tracks to score against.")
    paths, methods = as_paths(predictions), []
    for path in paths:
        tracks = read_mot(path)
        frames = np.union1d(labels.frame, tracks.frame)
        scores = motrics.evaluate(
            _by_frame(labels, frames), _by_frame(tracks, frames), iou_threshold=iou, box_format="xywh"
        )
        methods.append(
            TrackerScores(
                name=path.stem if [each.stem for each in paths].count(path.stem) == 1 else str(path),
                mota=scores.clear.mota,
                idf1=scores.identity.idf1,
                hota=scores.hota.hota,
                motp=scores.clear.motp,
                switches=scores.clear.num_switches,
                tp=scores.clear.num_matches,
                fp=scores.clear.num_false_positives,
                fn=scores.clear.num_misses,
            )
        )
    return TrackScores(methods=methods, gates=list(floor_gates(methods, fail_under or {})))


def _by_frame(tracks: Tracks, frames: Integers) -> motrics.Frames:
    cuts = np.searchsorted(tracks.frame, frames[1:])
    return motrics.Frames(
        ids=[each.tolist() for each in np.split(tracks.id, cuts)], boxes=np.split(tracks.xywh, cuts)
    )
