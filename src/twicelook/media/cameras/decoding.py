"""A stream's packets to frames, at the pace at which they were filmed."""

import time
from functools import partial
from typing import Any, Literal

import av
from av.video.reformatter import VideoReformatter

from twicelook.core.arrays import Pixels
from twicelook.media.clips import MOST_PIXELS
from twicelook.media.frame_colour import to_rgb
from twicelook.media.streams import BEHIND, Frames, RawFrame, SourceError
from twicelook.media.wide_colour import ColourSpace

QUICK_START = {"analyzeduration": "500000"}
Pace = Literal["live", "fragments", "recording"]
"""Frames come as they are filmed, in bursts of up to a few seconds, or as fast as they are asked for."""
_CATCHING_UP = 1.05  # a burst is played a little fast, so that no backlog can grow
_WAITED = 0.02  # seconds for a packet, which show that no backlog is left


class Decoder:
    def __init__(self, codec: Any, **options: str) -> None:
        codec.options = {"max_pixels": str(MOST_PIXELS), **options}
        self._codec, self._scalers = codec, dict[int, VideoReformatter]()

    def decode(self, packet: Any) -> list[RawFrame | None]:
        frames, space = self._codec.decode(packet), ColourSpace.of(self._codec)
        return [
            None
            if each.is_corrupt
            else RawFrame((each.width, each.height), partial(self._scaled, each, space))
            for each in frames
        ]

    def _scaled(self, frame: av.VideoFrame, space: ColourSpace, width: int, height: int) -> Pixels:
        return to_rgb(frame, space, width, height, self._scalers.setdefault(width, VideoReformatter()))


def video_frames(container: Any, pace: Pace) -> Frames:
    """Where decoding falls behind, it skips to the next key frame."""
    if (stream := container.streams.best("video")) is None or stream.codec_context is None:
        raise SourceError("it has no video")
    decoder = Decoder(stream.codec_context)
    speed, most_ahead = (_CATCHING_UP, BEHIND) if pace == "fragments" else (1, 0)
    origin, asked, needs_key, started = None, time.monotonic(), True, False
    for packet in container.demux(stream):
        now = time.monotonic()
        if packet.dts is not None:
            stamp = float(packet.dts * packet.time_base) / speed
            if origin is None or (
                pace != "recording" and (now > asked + _WAITED or now + most_ahead < origin + stamp)
            ):
                origin = now - stamp
            time.sleep(min(max(0, origin + stamp - now), 1))
            if now > origin + stamp + BEHIND and not packet.is_keyframe:
                needs_key = True
            elif now > origin + stamp + 10 * BEHIND:  # its clock has jumped
                origin = None
        needs_key &= not packet.is_keyframe
        try:
            frames = [] if needs_key else decoder.decode(packet)
        except av.FFmpegError:
            frames, needs_key = [], True
        if needs_key and started:
            yield None
        started |= bool(frames)
        yield from frames
        asked = time.monotonic()
