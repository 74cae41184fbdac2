"""Which sighting goes on which track."""

import numpy as np

from twicelook.lane.tracking.looks import Shot, Sighting
from twicelook.lane.tracking.tracker import Tracker
from twicelook.lane.tracking.tracks import Step

BARE = np.zeros((180, 320, 3), np.uint8)


def seen(sku, left, right, clarity):
    box = np.array([left, 90.0, right, 170])
    return Sighting(box, BARE[..., 0], np.ones(1), 1, 0, clarity, clarity, {sku: 1}, False, False)


def test_a_product_keeps_its_track_when_a_stranger_is_carried_over_it():
    tracker, salt = Tracker(), seen("Salt", 125, 180, 1)
    looks = [[salt], [salt], [seen("Salt", 90, 180, 0.2)], [salt, seen("unknown", 215, 275, 0)]]
    for index, sightings in enumerate(looks):
        shot = Shot(index, index / 4, BARE, BARE[..., 0], False, np.eye(3))
        if index == 3:  # following has gone off with the stranger
            tracker.tracks[0].go(Step.of(shot, np.array([200.0, 90, 290, 170])))
        tracker.see(shot, sightings, BARE[..., 0], BARE, lambda _: BARE)
    assert [(each.sku, each.seen.box[0]) for each in tracker.tracks] == [("Salt", 125), ("unknown", 215)]
