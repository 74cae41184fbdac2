"""One thing while it stays in sight, and what all its looks say about it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from twicelook.core.arrays import Floats, Pixels, resize
from twicelook.core.keys import UNKNOWN
from twicelook.lane.records import LazyFrame
from twicelook.lane.tracking.looks import Shot, Sighting
from twicelook.vision.flow import distance, middle_of, moved_by, part_of

_CLEAR, _FAIR = 1.5, 2.0  # the sums of two clear looks, and of three fair ones
_SOLID, _SOLID_LOOKS = 0.85, 4  # the presence and the looks that make a product of a thing with no clear name
_LONGEST_TRAIL = 20_000  # steps; beyond that, the older half is thinned out
_RECENT, _AHEAD = 0.35, 0.5  # seconds: over which a speed is measured, and for which it is taken to last


class Step(NamedTuple):
    shot: int
    time: float
    box: Floats
    world: Floats
    """The box with the scene's motion taken out."""

    @classmethod
    def of(cls, shot: Shot, box: Floats) -> "Step":
        return cls(shot.index, shot.time, box, moved_by(shot.to_world, box))


@dataclass(eq=False)
class Tracklet:
    serial: int
    trail: list[Step]
    """Where it was seen or followed. Steps that repeat the one before are left out, but for the last."""
    entry: int | None
    """The edge that it came in by, clockwise from 0 for the left."""
    stood_first: bool
    sighting: Sighting = field(init=False)
    """The latest that showed the whole of it."""
    seen: Step = field(init=False)
    patch: Pixels = field(init=False)
    best: tuple[float, Step, LazyFrame | None] | None = None
    still: bool = False
    """Whether it was last seen where it had been seen before."""
    rest: float | None = None
    votes: dict[str, float] = field(default_factory=dict)
    given_name: str | None = None
    weight: float = 0
    clarity: float = 0
    fairness: float = 0
    solid: int = 0
    large: int = 0
    stood: int = 0
    misses: int = 0
    beside: Counter[int] = field(default_factory=Counter)
    """How often it was seen together with each older track."""
    lost: bool = False
    """Whether following has lost hold of it since it was last seen."""
    travelled: bool = False
    exit: int | None = None
    ended: bool = False
    covered: bool = False
    """Whether it ended before its place was seen to be bare."""
    bagged: bool = False
    bypassed: bool = False
    withdrawn: bool = False
    """Whether it has turned out to be a part of another, or is to be ignored."""
    id: int = 0
    """Given once it is shown to the user."""

    def take(self, shot: Shot, sighting: Sighting, frame: LazyFrame) -> None:
        step = Step.of(shot, sighting.box)
        self.still = bool(self.weight) and distance(self.seen.world, step.world) < 0.15
        if self.still and self.rest is None:
            self.rest = self.seen.time
        self.sighting, self.seen, self.patch = sighting, step, self.patch_in(shot, sighting.box)
        self.weight += sighting.weight
        self.clarity += sighting.weight * sighting.clarity
        self.fairness += sighting.weight * sighting.fairness
        self.stood += sighting.stood
        self.solid += sighting.presence > _SOLID and not sighting.at_edge
        self.large += sighting.presence > _SOLID and sighting.fills_view
        self.travelled |= distance(self.trail[0].world, step.world) > 1
        for sku, share in sighting.names.items():
            vote = sighting.weight * sighting.presence * (0.1 + sighting.fairness) * share
            self.votes[sku] = self.votes.get(sku, 0) + vote
        merit = sighting.fit - sighting.at_edge - 0.5 * (not self.still)
        if self.best is None or merit > self.best[0]:
            self.best = merit, step, frame
        while self.trail and self.trail[-1].shot >= shot.index:
            self.trail.pop()
        self.misses, self.lost, self.withdrawn = 0, False, False
        self.go(step)

    def go(self, step: Step) -> None:
        if len(self.trail) > 2 and np.abs(self.trail[-2].box - step.box).max() < 0.3:
            self.trail.pop()
        elif len(self.trail) > _LONGEST_TRAIL:
            del self.trail[1 : _LONGEST_TRAIL // 2 : 2]
        self.trail.append(step)

    @staticmethod
    def patch_in(shot: Shot, box: Floats) -> Pixels:
        return resize(part_of(shot.tiny, box), 12, 12).astype(np.int16)

    @property
    def sku(self) -> str:
        return self.given_name or max(self.votes, key=self.votes.__getitem__)

    def share_of(self, sku: str) -> float:
        return self.votes.get(sku, 0) / sum(self.votes.values())

    @property
    def came(self) -> bool:
        """Whether it arrived, and did not lie there from the start."""
        return not self.stood_first and (self.travelled or not self.stood)

    @property
    def carried(self) -> bool:
        """Whether it was surely seen to arrive."""
        return self.came and (self.travelled or self.entry is not None)

    @property
    def clear(self) -> bool:
        """What was not seen to arrive may be a fixture, so more of its looks must be clear."""
        return self.clarity >= max(_CLEAR, self.weight * (0 if self.carried else 0.2 if self.came else 0.5))

    @property
    def known(self) -> bool:
        return self.clear or (self.carried and self.fairness >= max(_FAIR, 0.4 * self.weight))

    @property
    def sure(self) -> bool:
        return bool(self.given_name) or (self.known and self.share_of(self.sku) >= 2 / 3)

    @property
    def real(self) -> bool:
        """Whether it is a thing, and no slip of the method's."""
        return not self.withdrawn and (self.known or self.solid >= max(_SOLID_LOOKS, self.weight / 2))

    @property
    def counted(self) -> bool:
        handled = self.came or (self.travelled and self.sku != UNKNOWN)
        return bool(self.given_name) or (self.real and (self.clear or handled))

    @property
    def shown(self) -> bool:
        """Whether it has a box to tap. A stranger that fills the view is never whole enough to be real."""
        return self.counted or self.real or (self.large > 1 and not self.withdrawn)

    @property
    def glimpsed(self) -> bool:
        """Whether it came with a clear name, and has had its time without the looks that a unit needs."""
        over = self.ended or self.weight >= _SOLID_LOOKS
        named = self.clarity >= _CLEAR / 3 and self.sku != UNKNOWN
        return over and named and self.came and not (self.withdrawn or self.counted)


def edge_ahead(steps: list[Step], size: Floats) -> int | None:
    """The edge of a picture of that size that the last of the steps is about to cross."""
    last = steps[-1]
    before = next((each for each in reversed(steps) if abs(last.time - each.time) >= _RECENT), steps[0])
    took = np.clip(abs(last.time - before.time), 0.1, 2 * _RECENT)
    way = (middle_of(last.box) - middle_of(before.box)) * _AHEAD / took
    outward = np.r_[-way, way]
    beyond = np.r_[-last.box[:2], last.box[2:] - size] + outward
    beyond[outward < 0.02 * size.max()] = -1
    return int(beyond.argmax()) if beyond.max() > 0 else None
