"""Which frames are worth a method's time: those where the scene has changed, and has settled."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from twicelook.checkout.footage.records import Fault
from twicelook.media import Pixels
from twicelook.vision.motion import changed, share

_SETTLING = 0.2  # seconds
_STILL, _NEW = 0.003, 0.004  # of the picture: a burnt-in clock is less, and the smallest product more
_PATIENCE = 2.0  # seconds of motion after which a product may be passing that will never lie still
_UNSEEN = "too_dark", "blocked"


@dataclass(eq=False)
class Beat:
    """A frame as the tracker gets it."""

    index: int
    time: float
    tiny: Pixels
    fault: Fault | None
    pixels: Callable[[], Pixels] | None
    """The whole frame. It is let go unless the method is to be run on it."""
    settled: bool = False


def with_looks(beats: Iterable[Beat]) -> Iterator[Beat]:
    """The same frames, a little later, with ``pixels`` only on those to look at.

    Where something passed and left the scene as it was, or nothing settles, the frame that shows the
    most of it is looked at instead.
    """
    held: list[Beat] = []
    looked: Beat | None = None
    anchor: Beat | None = None
    fullest: tuple[float, Beat] | None = None
    weighed = False

    def release(look: Beat | None) -> Iterator[Beat]:
        nonlocal fullest
        if fullest and fullest[1] is not look:
            fullest[1].pixels = None
        fullest = None
        yield from held
        held.clear()

    for beat in beats:
        if beat.fault in _UNSEEN:
            continue
        held.append(beat)
        if anchor is None or share(changed(anchor.tiny, beat.tiny)) > _STILL or beat.fault != anchor.fault:
            anchor, weighed = beat, False
        if weighed:
            beat.pixels = None
            yield from release(None)
            continue
        news = 1.0 if looked is None else share(changed(looked.tiny, beat.tiny, 24))
        if beat.time - anchor.time >= _SETTLING:
            weighed = True
            if looked is None or news > _NEW or (looked.fault and not beat.fault):
                looked, beat.settled = beat, True
                yield from release(beat)
            else:
                beat.pixels = None
                yield from release(fullest and fullest[1])
            continue
        if news > (fullest[0] if fullest else 2 * _NEW):
            if fullest:
                fullest[1].pixels = None
            fullest = news, beat
        else:
            beat.pixels = None
        if beat.time - held[0].time > _PATIENCE:
            yield from release(fullest and fullest[1])
    yield from release(fullest and fullest[1])
