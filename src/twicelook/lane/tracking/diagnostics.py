"""Each frame's health, and the stretches of a clip that cannot be trusted."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from twicelook.checkout.limits import LIMITS
from twicelook.core.arrays import Mask, Pixels
from twicelook.lane.records import Fault, FrameHealth, Stretch
from twicelook.media.timestamps import SHORTEST_GAP
from twicelook.vision.motion import difference, share, steepness

_BURNT = 0.2  # of the picture
_BLURRED = 0.3  # steepness
_EVERYWHERE = 0.5  # of the picture: a hand with a product covers less
_BLANKED = (
    45  # levels by which a picture without edges differs from the counter, if something covers the lens
)
_STIRRED = 10  # levels: compression changes a repeated frame by less
# A recorder's clock is a line of text near the top or the bottom. These are shares of the picture.
_CLOCK_MARGIN, _CLOCK_HEIGHT, _CLOCK_AREA = 0.25, 0.12, 0.02
# Each with the seconds that it must last: a product in motion is blurred for a moment.
_FAULTS: dict[Fault, tuple[float, str]] = {
    "too_dark": (0.25, "The picture is too dark."),
    "glare": (0.25, "Glare burns out much of the picture."),
    "blur": (0.8, "The picture is blurred."),
    "blocked": (0.25, "Something covers the view."),
    "camera_moving": (0.8, "The whole picture is moving."),
    "frozen": (0.4, "The picture is frozen."),
    "dropped": (0.3, "Frames are missing."),
}


@dataclass
class Diagnostics:
    """Takes the frames in order, and remembers only the last few."""

    _stretches: deque[Stretch] = field(default_factory=lambda: deque(maxlen=8))
    news: list[Stretch] = field(default_factory=list)
    """The stretches that have been found or have grown, for the caller to take."""
    _recent: deque[FrameHealth] = field(default_factory=lambda: deque(maxlen=24))
    _flickers: deque[bool] = field(default_factory=lambda: deque(maxlen=12))
    _tiny: Pixels | None = None
    _usual_light: float | None = None
    _fault: Fault | None = None
    _fault_since: float = 0
    _frozen_since: float | None = None
    _was_live: bool = False
    _was_moving: bool = False
    _thaw: tuple[float, FrameHealth] | None = None

    def add(
        self, index: int, time: float, view: Pixels, tiny: Pixels, motion: float, followed: bool
    ) -> Fault | None:
        """``followed`` says that the scene moves as one, which tracking allows for."""
        grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
        below = np.cumsum(cv2.calcHist([grey[::2, ::2]], [0], None, [256], [0, 256]).ravel())
        below = below / below[-1]
        apart = None if self._tiny is None else difference(self._tiny, tiny)
        frame = FrameHealth(
            index=index,
            time=time,
            sharpness=round(steepness(grey), 4),
            exposure=round(cv2.mean(grey)[0] / 255, 4),
            glare=round(float(1 - below[249]), 4),
            motion=round(motion, 4),
            frozen=apart is not None and _repeats(apart),
            dropped=self._dropped(time),
        )
        fault = self._picture_fault(frame, dark=below[LIMITS.dark] > 0.98)
        self._note(None if followed and fault == "camera_moving" else fault, time)
        self._watch_for_freeze(frame)
        # A sensor's noise stirs nearly every pixel, unless compression has smoothed it away.
        self._flickers.append(apart is not None and share(apart) > 0.6 and motion < 0.05)
        self._recent.append(frame)
        self._tiny = tiny
        return self._fault

    @property
    def latest(self) -> FrameHealth:
        """Its ``dropped`` is corrected if the next frame shows that the rate has changed."""
        return self._recent[-1]

    def _picture_fault(self, frame: FrameHealth, dark: bool) -> Fault | None:
        light = frame.exposure * 255
        if dark:
            return "too_dark"
        if frame.glare > _BURNT:
            return "glare"
        if 0 < frame.sharpness < _BLURRED:
            return "blur"
        if not frame.sharpness and self._usual_light and abs(light - self._usual_light) > _BLANKED:
            return "blocked"
        self._usual_light = light
        return "camera_moving" if frame.motion > _EVERYWHERE else None

    def _note(self, fault: Fault | None, time: float) -> None:
        if fault != self._fault:
            if self._fault:
                self._keep(self._fault, self._fault_since, time)
            self._fault, self._fault_since = fault, time

    def _keep(self, fault: Fault, start: float, end: float) -> None:
        """A fault that flickers is one stretch. Short ones are let go once nothing can extend them."""
        last = next((each for each in reversed(self._stretches) if each.code == fault), None)
        if last and start <= last.end + 0.2:
            last.end = end
        else:
            if last and not _lasts(last):
                self._stretches.remove(last)
            self._stretches.append(
                last := Stretch(code=fault, start=start, end=end, message=_FAULTS[fault][1])
            )
        if _lasts(last):
            self.news.append(last.model_copy())

    def stalled(self) -> Stretch | None:
        """A still picture whose noise has stopped. A codec may be the cause, so it only holds alerts back."""
        if self._frozen_since is None or not self._was_live:
            return None
        message = "The picture did not change at all, so it may have been frozen."
        return Stretch(code="frozen", start=self._frozen_since, end=self.latest.time, message=message)

    def ongoing(self) -> Stretch | None:
        """A fault that has lasted long enough to count, and has not ended. Its ``end`` is the last frame."""
        fault, since = self._fault, self._fault_since
        if not fault and self._was_live and self._was_moving and self._frozen_since is not None:
            fault, since = "frozen", self._frozen_since
        if not fault:
            return None
        stretch = Stretch(code=fault, start=since, end=self._recent[-1].time, message=_FAULTS[fault][1])
        return stretch if _lasts(stretch) else None

    def _dropped(self, time: float) -> int:
        """A gap that the clip's own changes of rate do not explain."""
        if len(self._recent) < 4:
            return 0
        last, gaps = self._recent[-1], np.diff([each.time for each in self._recent])
        gap = time - last.time
        if last.dropped and 0.6 < gap / gaps[-1] < 1.6 and gap < 0.5:  # the rate has fallen
            last.dropped = 0
        elif last.dropped:
            self._keep("dropped", last.time - gaps[-1], last.time)
        whole = gaps[[not each.dropped for each in self._recent][1:]]
        usual = max(whole[whole >= SHORTEST_GAP], default=gap)
        return round(gap / usual) - 1 if gap > 1.7 * usual else 0

    def _watch_for_freeze(self, frame: FrameHealth) -> None:
        """A still scene repeats frames too. A freeze halts a motion, and has no noise or ends in a jump."""
        if self._thaw:
            since, first = self._thaw
            if first.motion > max(0.004, 2 * frame.motion):
                self._keep("frozen", since, first.time)
            self._thaw = None
        if self._fault:
            self._frozen_since = None
        elif frame.frozen and self._frozen_since is None:
            # An encoder goes on refining a repeated frame for a moment after the last motion.
            stopped = [each for each in list(self._recent)[-10:] if each.motion] or self._recent
            self._frozen_since, self._was_live = stopped[-1].time, sum(self._flickers) >= 11
            moving = [each.motion for each in self._recent if each.time <= self._frozen_since][-3:]
            self._was_moving = len(moving) == 3 and min(moving) > max(moving) / 2
        elif not frame.frozen and self._frozen_since is not None:
            if self._was_moving and frame.time - self._frozen_since >= _FAULTS["frozen"][0]:
                if self._was_live:
                    self._keep("frozen", self._frozen_since, frame.time)
                elif not frame.dropped:
                    self._thaw = self._frozen_since, frame
            self._frozen_since = None

    def close(self) -> None:
        """Call it after the last frame."""
        last = self._recent[-1]
        self._note(None, last.time)
        if self._frozen_since is not None and self._was_live and self._was_moving:
            self._keep("frozen", self._frozen_since, last.time)
        if last.dropped:
            self._keep("dropped", self._recent[-2].time, last.time)


def mistimed(time: float, breaks: Iterable[Stretch]) -> bool:
    """Whether a gap that ends at this time comes from wrong timestamps, and so not from missing frames."""
    return any(each.code == "bad_timestamps" and each.start < time <= each.end for each in breaks)


def _repeats(apart: Mask) -> bool:
    """Whether two frames with this difference are the same, but for a clock that is drawn over them."""
    stirred, height = np.count_nonzero(apart >= _STIRRED, axis=1), len(apart)
    if stirred.sum() > _CLOCK_AREA * apart.size:
        return False
    scene, margin = np.ones(height, bool), round(_CLOCK_MARGIN * height)
    for top in (0, height - margin):
        rows = top + np.flatnonzero(stirred[top : top + margin])
        if len(rows) and rows[-1] - rows[0] < _CLOCK_HEIGHT * height:
            scene[max(0, rows[0] - 2) : rows[-1] + 3] = False
    return bool(scene.any() and not stirred[scene].any() and apart[scene].mean() < 0.15)


def _lasts(stretch: Stretch) -> bool:
    return stretch.end - stretch.start >= _FAULTS[stretch.code][0]
