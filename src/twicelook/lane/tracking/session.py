"""A lane's camera, one frame at a time: each is diagnosed and followed, and a few a second are looked at."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.empty_counter import is_fixture
from twicelook.checkout.region import region_window
from twicelook.core.arrays import Floats, Mask, Pixels, resize, shrink
from twicelook.core.errors import InputError, TwicelookError
from twicelook.lane.records import FULL_SIZE, Box, Keyframe, LazyFrame, Stretch
from twicelook.lane.tracking.diagnostics import Diagnostics
from twicelook.lane.tracking.looks import Shot, Sighting, look
from twicelook.lane.tracking.tracker import MISSES, Tracker
from twicelook.lane.tracking.tracks import Tracklet
from twicelook.lane.zones import Zone, ZoneMap
from twicelook.vision.flow import grown, part_of, scene_motion
from twicelook.vision.masks import area, grow
from twicelook.vision.motion import changed, share

_VIEW, _TINY = 640, 320  # px: the region's length for diagnostics, and for tracking
_EVERY = 0.25  # seconds between looks
_STILL = 0.003  # of the picture: a burnt-in clock is less, and the smallest product more
_SLOW, _GIVEN_UP = 3.0, 30.0  # seconds: a look in which a product could pass, and the last one's wait
_IDLE = 10.0  # seconds without a product, after which the scene is taken for the empty counter


@dataclass(frozen=True)
class Look:
    keyframe: Keyframe
    frame: LazyFrame
    ended: list[Tracklet]


class LaneSession:
    """Without a counter there are only diagnostics. ``live`` looks on a thread, so that nothing waits."""

    def __init__(
        self, size: tuple[int, int], counter: ProductCounter | None, region: Box | None, live: bool
    ) -> None:
        self.size, self.counter, self.window = size, counter, region_window(size, region)
        self.diagnostics, self.tracker = Diagnostics(), Tracker()
        self.shot: Shot | None = None
        self.zone_map: ZoneMap | None = None
        self._empty: Pixels | None = None
        self._thread = ThreadPoolExecutor(1, "twicelook-lane") if live else None
        self._pending: tuple[Shot, Mask, LazyFrame, Future[list[Sighting]]] | None = None
        self._looked: Shot | None = None
        self._owed, self._idle_since = 0, 0.0
        self._backdrops: deque[Pixels] = deque(maxlen=3)

    def set_empty(self, picture: Pixels) -> None:
        if abs(np.log(picture.shape[1] / len(picture) * self.size[1] / self.size[0])) > 0.02:
            raise InputError("The picture of the empty counter has other proportions than the frames.")
        self._empty = self._views(lambda side: shrink(resize(picture, *self.size), side))[1]
        self.zone_map = None  # so that what is in view is checked again

    def look_again(self) -> None:
        """Look a few more times, even if nothing moves."""
        self._owed = MISSES + 1

    @property
    def looked_until(self) -> float:
        assert self.shot is not None
        return self._pending[0].time if self._pending and not self.overload else self.shot.time

    @property
    def overload(self) -> Stretch | None:
        if not (self._pending and self.shot and self.shot.time > (since := self._pending[0].time) + _SLOW):
            return None
        return Stretch(code="overloaded", start=since, end=self.shot.time, message="The method fell behind.")

    def update(self, frame: LazyFrame, time: float, zones: list[Zone]) -> Look | None:
        (view, tiny), last = self._views(frame), self.shot
        grey, motion = cv2.cvtColor(tiny, cv2.COLOR_RGB2GRAY), share(changed(last.tiny, tiny)) if last else 0
        scene = scene_motion(last.grey, grey) if last and motion > (_STILL if self.counter else 0.3) else None
        to_world = last.to_world if last else np.eye(3)
        if scene is not None:
            to_world = to_world @ np.linalg.inv(np.vstack([scene, [0, 0, 1]]))
        self.shot = shot = Shot(last.index + 1 if last else 0, time, tiny, grey, motion > 0, to_world)
        fault = self.diagnostics.add(shot.index, time, view, tiny, motion, followed=scene is not None)
        if self.zone_map is None:
            self.zone_map = ZoneMap(zones, self.size, self.window, grey)
            for track in self.tracker.tracks:
                track.withdrawn = not self._is_heeded(track.sighting, shot)
            self.look_again()
        if self.counter is None or fault in ("too_dark", "blocked"):
            return None
        self.tracker.follow(shot)
        done = self.take_look()
        if not self._pending:
            self._look_if_due(self.counter, shot, frame)
        return done or self.take_look()

    def _views(self, frame: LazyFrame) -> tuple[Pixels, Pixels]:
        view = self._cropped(frame, round(_VIEW * max(self.size) / self.window.extent))
        return view, cv2.GaussianBlur(shrink(view, _TINY), (3, 3), 0)

    def _cropped(self, frame: LazyFrame, long_side: int) -> Pixels:
        pixels = frame(long_side)
        left, top, right, bottom = (round(edge * len(pixels) / self.size[1]) for edge in self.window)
        return np.ascontiguousarray(pixels[top : max(top + 1, bottom), left : max(left + 1, right)])

    def _look_if_due(self, counter: ProductCounter, shot: Shot, frame: LazyFrame) -> None:
        assert self.zone_map
        last, heeded = self._looked or shot, ~self.zone_map.ignore
        if self._looked and int(shot.time / _EVERY + 1e-6) == int(last.time / _EVERY + 1e-6):
            return
        if share(changed(last.tiny, shot.tiny) & heeded) > _STILL:
            self.look_again()
        if any(track.counted for track in self.tracker.tracks):
            self._idle_since = shot.time
        elif last is shot or shot.time > self._idle_since + _IDLE:
            self._backdrops.append(last.tiny)
            self._idle_since = shot.time
        if self._owed <= 0 and not any(track.misses for track in self.tracker.tracks):
            return self.tracker.hold(shot)
        self._owed, self._looked, future = self._owed - 1, shot, Future[list[Sighting]]()
        job = partial(look, counter, self._cropped(frame, FULL_SIZE), shot.tiny, list(self._backdrops))
        try:
            if self._thread:
                future = self._thread.submit(job)
            else:
                future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        scene = (np.linalg.inv(shot.to_world) @ last.to_world)[:2]
        steadied = cv2.warpAffine(last.tiny, scene, shot.grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        self._pending = shot, changed(steadied, shot.tiny) & heeded, frame, future

    def take_look(self, last: bool = False) -> Look | None:
        """The one that has come in. The ``last`` is waited for."""
        if last and self._thread:
            wait([self._pending[3]] if self._pending else [], _GIVEN_UP)
            self._thread.shutdown(wait=False)
        if not (self._pending and self._pending[3].done() and self.zone_map):
            return None
        if overload := self.overload:
            self.diagnostics.news.append(overload)
        (shot, stirred, frame, future), self._pending = self._pending, None
        if isinstance(error := future.exception(), TwicelookError):
            raise error
        # A user's model may raise anything, and the lane must go on.
        seen = [] if error else [each for each in future.result() if self._is_heeded(each, shot)]
        ended = [] if error else self.tracker.see(shot, seen, stirred, self._backdrops[-1], frame)
        counted, unexplained = [t.seen.box for t in self.tracker.tracks if t.counted], stirred.copy()
        for box in counted:
            part_of(unexplained, grown(box, 0.5))[:] = 0
        vague = any(t.came and not t.counted for t in self.tracker.tracks)
        keyframe = Keyframe(
            index=shot.index,
            time=shot.time,
            settled=share(grow(unexplained, -1)) < _STILL,
            products=len(counted),
            reasons=["tool_failed"] if error else ["maybe_product"] * vague,
        )
        return Look(keyframe, frame, ended)

    def _is_heeded(self, seen: Sighting, shot: Shot) -> bool:
        assert self.zone_map
        fixture = self._empty is not None and is_fixture(shot.tiny, self._empty, seen.mask)
        return not fixture and area(seen.mask & self.zone_map.ignore) < area(seen.mask) / 2

    def placed(self, box: Floats) -> Box:
        """From the tracker's picture to the frame."""
        assert self.shot is not None
        left, top, right, bottom = box * self.window.width / self.shot.grey.shape[1]
        sides = np.round([left + self.window.left, top + self.window.top, right - left, bottom - top], 1)
        return tuple(sides.tolist())
