"""Tracking by detection: looks start, confirm and end tracks, and optical flow only bridges between them."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import count, pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from twicelook.checkout.limits import LIMITS
from twicelook.checkout.records import COUNTED
from twicelook.core.arrays import Floats, Mask, Pixels
from twicelook.core.keys import UNKNOWN
from twicelook.lane.records import LazyFrame
from twicelook.lane.tracking.looks import Shot, Sighting, colours_in
from twicelook.lane.tracking.tracks import Step, Tracklet, edge_ahead
from twicelook.vision.flow import (
    distance,
    grown,
    median_flow,
    moved_by,
    overlap,
    part_of,
    share_within,
    size_of,
)
from twicelook.vision.motion import changed, share

MISSES = 4
"""Looks in which a track is not seen, before it ends."""
_BARE = 2  # looks, if its place is as it was before it came
_COVERED_FOR, _UNCHANGED_FOR = 3.0, 20.0  # seconds unseen: under something else, and in plain view
_REMEMBERED, _FOLLOWED_BACK = 100, 1.5  # frames, and seconds
ALIKE = 0.7
"""The likeness of colours below which two sightings are of different things."""
_HAND_SPEED, _FURTHEST = 0.8, 0.5  # pictures a second, and pictures: how far a lost product may have gone
_WITHIN = 0.7  # of a part's box


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Tracklet] = []
        self._shots: deque[Shot] = deque(maxlen=_REMEMBERED)
        self._serials = count()

    def follow(self, shot: Shot) -> None:
        if self._shots:
            for track in self.tracks:
                self._carry(track, [self._shots[-1], shot])
        self._shots.append(shot)

    def hold(self, shot: Shot) -> None:
        """Nothing has changed since the last look, so what that saw is still there."""
        for track in self.tracks:
            track.seen = Step.of(shot, track.seen.box)

    def _carry(self, track: Tracklet, shots: Iterable[Shot]) -> None:
        for before, after in pairwise(shots):
            if track.lost:
                return
            box = self._followed(track.trail[-1].box, track.sighting, before, after)
            track.lost = box is None
            if box is not None:
                track.go(Step.of(after, box))

    def _followed(self, box: Floats, like: Sighting, before: Shot, after: Shot) -> Floats | None:
        """None once the box has left the picture, or no longer holds the colours that were seen in it."""
        if not max(before, after, key=lambda shot: shot.index).moved:
            return box
        there = median_flow(before.grey, after.grey, box)
        if there is None or share_within(there, np.r_[0, 0, after.grey.shape[::-1]]) < 0.3:
            return None
        return there if colours_in(after.tiny, there) @ like.colours > ALIKE else None

    def see(
        self, shot: Shot, sightings: list[Sighting], stirred: Mask, bare: Pixels, frame: LazyFrame
    ) -> list[Tracklet]:
        """Take in a look, which may come some frames late. Gives the tracks that it has ended.

        ``stirred`` is where something has moved since the look before, and ``bare`` is the empty counter.
        """
        size, since = np.array(shot.grey.shape[::-1]), [s for s in self._shots if s.index > shot.index]
        places = {track: _place(track, shot) for track in self.tracks}
        worth = np.array([[_affinity(t, places[t], s, shot) for s in sightings] for t in self.tracks])
        pairs = zip(*linear_sum_assignment(worth.reshape(len(places), len(sightings)), True), strict=True)
        matched = {self.tracks[row]: sightings[column] for row, column in pairs if worth[row, column] > 0}
        whole = dict[Tracklet, Sighting]()
        for sighting in sorted(sightings, key=lambda each: -each.fit):
            track = next((t for t in matched if matched[t] is sighting), None)
            owner = next((t for t, box in places.items() if _is_part(sighting, t, box)), None)
            if owner and (track in (None, owner) or not track.counted):  # it keeps its box
                # A lone part may be the product seen end on, so the reading of the whole gives way in time.
                alone, known = sum(_is_part(s, owner, places[owner]) for s in sightings) == 1, owner.sighting
                kept = replace(
                    sighting, box=places[owner], colours=known.colours, fit=known.fit - 0.3 * alone
                )
                whole.setdefault(owner, kept)
            elif track or sighting.presence >= COUNTED:
                whole[track or self._started(shot, sighting, size)] = sighting
        for track, sighting in whole.items():
            track.take(shot, sighting, frame)
            self._carry(track, [shot, *since])
            track.beside.update(
                other.serial
                for other, its in whole.items()
                if other.serial < track.serial and overlap(its.box, sighting.box) < 0.5
            )
        for track in (each for each in places if each not in whole):
            track.withdrawn |= not track.given_name and any(
                _swallows(s, track, places[track]) for s in whole.values()
            )
            changes = stirred | changed(bare, shot.tiny, 30) if track.came else stirred
            self._miss(track, shot, places[track], changes, size)
        ended = [track for track in self.tracks if track.ended]
        self.tracks = [track for track in self.tracks if not track.ended]
        return ended

    def _started(self, shot: Shot, sighting: Sighting, size: Floats) -> Tracklet:
        """It is followed back, to learn where it came from."""
        steps = [Step.of(shot, sighting.box)]
        earlier = [s for s in self._shots if shot.time - _FOLLOWED_BACK < s.time <= shot.time]
        for after, before in pairwise(earlier[::-1]):
            if (box := self._followed(steps[-1].box, sighting, after, before)) is None:
                break
            steps.append(Step.of(before, box))
        stood = sighting.stood or (steps[-1].shot == 0 and distance(steps[0].world, steps[-1].world) < 1)
        self.tracks.append(Tracklet(next(self._serials), steps[::-1], edge_ahead(steps, size), stood))
        return self.tracks[-1]

    def _miss(self, track: Tracklet, shot: Shot, box: Floats, changes: Mask, size: Floats) -> None:
        track.misses += 1
        unseen, leaving = shot.time - track.seen.time, edge_ahead(track.trail, size)
        unchanged = (
            np.abs(track.patch_in(shot, box) - track.patch).mean() < 0.35 * track.patch.std((0, 1)).mean()
        )
        if unchanged and track.real and not track.withdrawn and unseen < _UNCHANGED_FOR:
            track.misses, track.lost = 0, False
            return
        busy = track.real and leaving is None and share(part_of(changes, box)) > 0.3
        patience = _BARE if track.real and track.came and not busy else MISSES
        gone = track.misses >= patience and (not busy or unseen > _COVERED_FOR)
        if gone or track.withdrawn or (track.lost and leaving is not None):
            track.ended, track.exit, track.covered = True, leaving, busy or bool(unchanged)
            if leaving is None:  # what following did since is not to be trusted
                track.trail = [step for step in track.trail if step.shot < track.seen.shot] + [track.seen]


def _place(track: Tracklet, shot: Shot) -> Floats:
    """Where it was in that frame. One that is lost has gone with the scene."""
    step = next((each for each in reversed(track.trail) if each.shot <= shot.index), track.trail[0])
    return moved_by(np.linalg.inv(shot.to_world), step.world) if track.lost else step.box


def _affinity(track: Tracklet, box: Floats, seen: Sighting, shot: Shot) -> float:
    """By place, motion and appearance. 0 if the sighting cannot be of this track."""
    shared, alike = overlap(box, seen.box), float(track.sighting.colours @ seen.colours)
    named = seen.sku != UNKNOWN and (seen.sku == track.given_name or track.share_of(seen.sku) > 0.2)
    if named and track.rest is not None and seen.clarity > 0.5 > track.sighting.clarity:
        # A hand hid most of it, or following went off with that hand, while it still lies where it lay.
        shared = max(shared, share_within(track.seen.world, moved_by(shot.to_world, seen.box)))
    if seen.stood and track.came and not (named and seen.clarity > 0.5):
        return 0  # a product must not hand its track to the fixture that it passes
    if seen.clarity > 0.5 and not named and track.weight > 1.5 and (shared < 0.6 or alike < 0.85):
        return 0
    worth = shared + 0.5 * named + 0.5 * alike + 0.2 * track.real
    if shared > 0.3 or (track.sighting.at_edge and share_within(box, seen.box) > _WITHIN):
        return worth if alike > ALIKE or (named and seen.clarity > 0.2) or shared > 0.6 else 0
    # A quick hand outruns following, so a product that was lost or moving may turn up further on.
    if seen.stood or not (track.lost or distance(track.seen.box, box) > 0.3):
        return 0
    apart = distance(box, seen.box) * max(size_of(box), size_of(seen.box)) / max(shot.grey.shape)
    reach = min(_FURTHEST, _HAND_SPEED * (shot.time - track.seen.time) + 0.05)
    same = (named and alike > 0.5) or (seen.sku == track.sku and alike > 0.9)
    return (
        worth * (1 - apart) / 2
        if same and apart < reach and 0.4 < size_of(box) / size_of(seen.box) < 2.5
        else 0
    )


def _is_part(seen: Sighting, track: Tracklet, box: Floats) -> bool:
    """Whether it is a poorer reading of some of a product that has been seen whole."""
    smaller = size_of(seen.box) < 0.8 * size_of(box) and share_within(seen.box, grown(box, 0.1)) > _WITHIN
    own = seen.sku == track.sku or seen.clarity < 0.5
    return smaller and own and not seen.at_edge and track.sighting.fit > max(seen.fit + 1, LIMITS.clear_match)


def _swallows(seen: Sighting, track: Tracklet, box: Floats) -> bool:
    """Whether it is a better reading of a product of which the track has only ever shown a part."""
    assert track.best is not None
    own = seen.sku == track.sku or not track.sure
    larger = size_of(box) < 0.8 * size_of(seen.box) and share_within(box, seen.box) > _WITHIN
    return own and larger and not track.lost and seen.clarity > 0.5 and seen.fit > track.best[0] + 1
