"""What is left to be looked at: the frames behind findings, and a clip's tracks in MOT format."""

from bisect import bisect_right
from collections import deque
from collections.abc import Collection, Iterator

import cv2
import numpy as np

from twicelook.core.arrays import Pixels
from twicelook.lane.live.events import FindingEvent
from twicelook.lane.records import Box, ClipResult, LazyFrame, Moment
from twicelook.lane.tracking.session import LaneSession
from twicelook.lane.tracking.tracks import Tracklet
from twicelook.media import encode_jpeg
from twicelook.media.clips import Clip

SIDE = 960
_ORANGE, _QUALITY = (255, 140, 0), 80
_EVERY, _RECENT = 0.5, 280  # seconds between frames, and frames: enough for a finding's longest wait


class LiveEvidence:
    """The few frames that a running lane keeps in memory, in case a finding needs them."""

    def __init__(self) -> None:
        self._recent: deque[tuple[Moment, bytes]] = deque(maxlen=_RECENT)
        self._bests: dict[Tracklet, tuple[tuple[int, Box | None], bytes]] = {}

    def add_frame(self, frame: LazyFrame, index: int, time: float) -> None:
        if not self._recent or time >= self._recent[-1][0].time + _EVERY:
            self._recent.append((Moment(index=index, time=time), encode_jpeg(frame(SIDE), _QUALITY)))

    def add_best(self, track: Tracklet, session: LaneSession) -> None:
        if track.best and (frame := track.best[2]):
            picture = with_box(frame(SIDE), box := session.placed(track.best[1].box), session.size[1])
            self._bests[track] = (track.best[1].shot, box), encode_jpeg(picture, _QUALITY)

    def forget(self, but: Collection[Tracklet]) -> None:
        self._bests = {track: best for track, best in self._bests.items() if track in but}

    def attach(self, finding: FindingEvent, session: LaneSession) -> None:
        """Its frames become those that there is a picture of. A match needs none."""
        found: dict[int, tuple[Moment, bytes]] = {}
        for moment in finding.frames if finding.kind != "matched" else []:
            for track in (t for t in session.tracker.tracks if t.best and t.best[1].shot == moment.index):
                self.add_best(track, session)
            if picture := dict(self._bests.values()).get((moment.index, moment.bbox)):
                found[-1] = moment, picture
            elif not moment.bbox and self._recent:
                nearest, picture = min(self._recent, key=lambda each: abs(each[0].time - moment.time))
                if abs(nearest.time - moment.time) <= 2 * _EVERY:
                    found[nearest.index] = nearest.model_copy(), picture
        finding.frames, finding.pictures = [m for m, _ in found.values()], [p for _, p in found.values()]


def settle_moments(result: ClipResult, clip: Clip) -> None:
    """Move each moment that only a scan's time has chosen to the frame on show then."""
    if moments := [each for finding in result.findings for each in finding.frames if each.bbox is None]:
        times = [frame.time for frame in result.frames] or clip.times()
        for moment in moments:
            moment.index = max(0, bisect_right(times, moment.time) - 1)
            moment.time = times[moment.index]


def picture_of(moment: Moment, clip: Clip) -> Pixels:
    return with_box(clip.still_at(moment.time).pixels(SIDE), moment.bbox, clip.height)


def with_box(pixels: Pixels, bbox: Box | None, height: int) -> Pixels:
    """A copy. The box is in a frame of that height."""
    pixels = pixels.copy()
    if bbox:
        box = np.rint(np.multiply(bbox, len(pixels) / height)).astype(int).tolist()
        cv2.rectangle(pixels, box, _ORANGE, 3)
    return pixels


def mot_lines(result: ClipResult) -> Iterator[str]:
    """Frames count from 1, as MOTChallenge has them. A hidden item keeps the box in which it last showed."""
    waiting, present = result.tracks[::-1], []
    for index in range(result.frame_count):
        while waiting and waiting[-1].first <= index:
            present.append(waiting.pop())
        present = [track for track in present if track.last >= index]
        for track in present:
            x, y, width, height = track.box_at(index)
            left, top = max(0, x), max(0, y)
            width, height = min(result.width, x + width) - left, min(result.height, y + height) - top
            if min(width, height) > 0:
                yield f"{index + 1},{track.id},{left:.1f},{top:.1f},{width:.1f},{height:.1f},1,-1,-1,-1\n"
