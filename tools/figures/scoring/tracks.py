"""How often the intervals of tracks hold the true score, on simulated footage.

Run: python -m tools.figures.scoring.tracks [TRIALS]
Some objects are hard, a miss lasts for several frames, and a bad moment hides many objects at once. The true
score is the mean over all trials of a scene.
"""

import sys

import numpy as np

from twicelook.datasets.formats.mot import Tracks
from twicelook.scoring.record import TRACK_TITLES, TrackSettings
from twicelook.scoring.track_scorecard import score_tracks

# Objects, frames, and the longest that an object stays.
SCENES = {"8 objects that stay": (8, 80, 80), "30 objects that pass": (30, 240, 50)}


def footage(random, objects, frames, longest):
    stays = random.integers(longest // 2, longest + 1, objects)
    starts = random.integers(0, frames - stays + 1)
    return [np.arange(start, start + stay) + 1 for start, stay in zip(starts, stays, strict=True)]


def spells(random, frames, length, share):
    return np.repeat(random.random(frames // length + 2) < share, length)[random.integers(length) :][:frames]


def tracked(random, lives, frames, hardness):
    dark, rows = spells(random, frames + 1, 10, 0.08), []
    for id, life in enumerate(lives):
        missed = spells(random, len(life), 6, hardness[id] * random.uniform(0, 2))
        missed |= dark[life] & (random.random() < 0.7)
        ids = 100 * id + np.cumsum(random.random(len(life)) < 0.01)
        offsets = random.normal(0, 3, 2) + random.normal(0, 2, (len(life), 2))
        rows += [
            (f, i, x, 100 * id + y)
            for f, i, (x, y) in zip(*(c[~missed] for c in (life, ids, offsets)), strict=True)
        ]
    for ghost in range(random.poisson(len(lives) / 4)):
        start = random.integers(1, frames - 15)
        rows += [
            (frame, 10**5 + ghost, 500, 100 * ghost) for frame in range(start, start + random.integers(3, 15))
        ]
    return as_tracks(rows)


def as_tracks(rows):
    table = np.array(sorted(rows))
    return Tracks.of(table[:, 0], table[:, 1], np.c_[table[:, 2:], np.full((len(table), 2), 50)])


def main(trials=200):
    print("| scene | metric | the interval holds the true score | a winner between equal trackers |")
    for title, (objects, frames, longest) in SCENES.items():
        random, results = np.random.default_rng(0), []
        for _ in range(trials):
            lives, hardness = footage(random, objects, frames, longest), random.beta(1, 5, objects)
            labels = as_tracks([(frame, id, 0, 100 * id) for id, life in enumerate(lives) for frame in life])
            trackers = {name: tracked(random, lives, frames, hardness) for name in "ab"}
            results.append(score_tracks(labels, trackers, TrackSettings()))
        methods = [method for each in results for method in each.methods]
        for at, (metric, name) in enumerate(TRACK_TITLES.items()):
            true = np.mean([getattr(each, metric) for each in methods])
            held = np.mean(
                [each.intervals[metric].low <= true <= each.intervals[metric].high for each in methods]
            )
            won = np.mean([each.comparisons[at].winner is not None for each in results])
            print(f"| {title} | {name} | {held:.1%} | {won:.1%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
