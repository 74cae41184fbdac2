"""``evaluate_tracks``: read one sequence's labels and trackers by MOTChallenge's rules, and score them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import motrics
import numpy as np
from pydantic import Field, InstanceOf

from twicelook.core.boxes import Flags
from twicelook.core.errors import InputError
from twicelook.core.files import PathLike, as_paths, read_text
from twicelook.core.privacy import named, public_names
from twicelook.datasets.formats.mot import Tracks, read_mot
from twicelook.scoring.evaluation import Source, checked_settings, named_methods
from twicelook.scoring.gates import check_floors
from twicelook.scoring.record import TRACK_TITLES, TrackMetric, TrackRecord, TrackSettings
from twicelook.scoring.track_scorecard import measured, score_tracks

# MOTChallenge's classes. Those that look like a pedestrian are distractors: to track one is no error.
_PEDESTRIAN, _LAST_CLASS = 1, 13
_DISTRACTORS, _MOT20_DISTRACTORS = (2, 7, 8, 12), (2, 6, 7, 8, 12)
_DISTRACTOR_IOU = 0.5


@dataclass(frozen=True, eq=False)
class TrackEvidence:
    """The inputs, and those of their rows that were scored."""

    sources: Sequence[Source]
    labels: Tracks
    trackers: Mapping[str, Tracks]


class TrackScores(TrackRecord):
    """The scores, with the evidence that a report needs."""

    evidence: InstanceOf[TrackEvidence] = Field(exclude=True, repr=False)


def evaluate_tracks(
    truth: PathLike,
    predictions: PathLike | Iterable[PathLike],
    *,
    iou: float = 0.5,
    resamples: int | None = None,
    decide_by: TrackMetric = "hota",
    fail_under: Mapping[str, float] | None = None,
    fail_on_regression: bool = False,
) -> TrackScores:
    """Score MOT files, and compare them. HOTA is the mean over its own thresholds, whatever ``iou`` is."""
    settings = checked_settings(
        TrackSettings,
        iou=iou,
        resamples=resamples,
        decide_by=decide_by,
        fail_under=fail_under or {},
        fail_on_regression=fail_on_regression,
    )
    check_floors(settings.fail_under, list(TRACK_TITLES))
    given = [Path(truth), *as_paths(predictions)]
    names, public = named_methods(given[1:], fail_on_regression), public_names(given)
    file, *paths = (named(path, public[path]) for path in given)
    everything, warnings = read_mot(file, is_truth=True), []
    scored, distractors = everything.wanted, np.zeros_like(everything.wanted)
    if _has_challenge_classes(everything, file):
        scored = scored & (everything.category == _PEDESTRIAN)
        distractors = np.isin(
            everything.category, _MOT20_DISTRACTORS if "MOT20" in str(truth) else _DISTRACTORS
        )
        if others := int((everything.wanted & ~scored).sum()):
            warnings.append(
                f"{file}: only class 1 is scored, as in MOTChallenge, so {others:,} boxes were left out. "
                "If the classes are your own, name them in a labels.txt beside it."
            )
    if not len((labels := everything[scored]).id):
        raise InputError(f"{file} holds no tracks to score against.")
    trackers = {}
    for name, path in zip(names, paths, strict=True):
        tracks = read_mot(path)
        _refuse_other_numbering(everything, tracks, path, iou)
        trackers[name] = tracks[~_on_distractors(tracks, everything, distractors)]
    sources = [
        Source("truth", file, [file], "mot"),
        *(Source("predictions", each, [each], "mot") for each in paths),
    ]
    record = vars(score_tracks(labels, trackers, settings)) | {"warnings": warnings}
    return TrackScores(**record, evidence=TrackEvidence(sources, labels, trackers))


def _has_challenge_classes(labels: Tracks, path: Path) -> bool:
    """CVAT writes the same columns for any classes, such as products, and names them in labels.txt."""
    names = path.with_name("labels.txt")
    if names != path and names.is_file() and read_text(names).casefold().split()[:1] != ["pedestrian"]:
        return False
    known = (labels.category >= _PEDESTRIAN) & (labels.category <= _LAST_CLASS)
    return bool(known.all()) and _PEDESTRIAN in labels.category


def _on_distractors(tracks: Tracks, labels: Tracks, distractors: Flags) -> Flags:
    """A box is matched against every label, so that one on a pedestrian beside a distractor is kept."""
    dropped = np.zeros(len(tracks.id), bool)
    for frame in np.intersect1d(labels.frame[distractors], tracks.frame):
        theirs, mine = (np.flatnonzero(each.frame == frame) for each in (labels, tracks))
        matching = motrics.match_boxes(
            labels.xywh[theirs], tracks.xywh[mine], _DISTRACTOR_IOU, "hungarian", box_format="xywh"
        )
        for label, box in matching.matches:
            dropped[mine[box]] = distractors[theirs[label]]
    return dropped


def _refuse_other_numbering(labels: Tracks, tracks: Tracks, path: Path, iou: float) -> None:
    if not len(tracks.id):
        return
    from_zero = f"{path} counts frames from 0, but the truth counts from 1. Add 1 to its frame numbers."
    if tracks.frame[0] == 0 < labels.frame[0]:
        raise InputError(from_zero)
    if labels.frame[0] == 0 < tracks.frame[0] and tracks.frame[-1] == labels.frame[-1] + 1:
        raise InputError(
            f"{path} counts frames from 1, but the truth counts from 0. Add 1 to the truth's frame numbers."
        )
    # A tracker that reports nothing on its first frame shows its numbering only by how its boxes fit.
    half = len(tracks.id) / 2
    if labels.frame[0] > 0 and (as_given := measured(labels, tracks, iou).clear.num_matches) < half:
        later = measured(labels, replace(tracks, frame=tracks.frame + 1), iou).clear.num_matches
        if later > max(half, 2 * as_given):
            raise InputError(f"{from_zero} Then {later:,} of its boxes fit, and not {as_given:,}.")
