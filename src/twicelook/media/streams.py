"""Live sources: a camera, an RTSP or HTTP stream, or a clip that is played at its own speed."""

import re
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
from av.video.reformatter import VideoReformatter

from twicelook.core.arrays import Pixels, resize
from twicelook.core.errors import InputError
from twicelook.media.clips import MOST_PIXELS, Clip
from twicelook.media.frame_colour import to_rgb
from twicelook.media.wide_colour import ColourSpace

_SCHEMES = "rtsp", "rtsps", "http", "https"
# No playlists, and no local files: a server must not be able to name what is opened next.
_OPTIONS = {
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tcp,tls",
    "format_whitelist": "rtsp,mpjpeg,mjpeg,mpegts,flv,matroska,mov,avi,asf,h264,hevc",
    "rtsp_transport": "tcp",
    "analyzeduration": "500000",
}
_TIMEOUTS = 10.0, 5.0  # seconds to connect, and to wait for data
_BEHIND = 1.0  # seconds by which decoding may lag before it skips to the next key frame
_WAITED = 0.02  # seconds for a packet, which show that no backlog is left
_CAMERA_SIZE = 1280, 720


class SourceError(InputError):
    """A source cannot be read, for now. The message holds no password."""


class SourceEnded(Exception):
    """A recording has been played to its end."""


@dataclass(frozen=True)
class RawFrame:
    size: tuple[int, int]
    scaled: Callable[[int, int], Pixels]
    """RGB at that width and height."""


Reader = Callable[[], Generator[RawFrame | None, None, None]]
"""Opens the source, and gives its frames as they come. None stands for one that was not decoded."""


def is_address(source: str) -> bool:
    return bool(re.match(r"\s*[a-z]\w+:/", source, re.IGNORECASE))


def shown_address(address: str) -> str:
    """Only its scheme and host. Cameras also take passwords in the path and the query."""
    plain = re.fullmatch(r"(\w+://)(?:[^/?#]*@)?([\w.-]+|\[[\w:]+\])(:\d+)?(?:[/?#][^@]*)?", address.strip())
    return "".join(plain.groups("")) if plain else "the stream"


def stream_reader(address: str) -> Reader:
    scheme, _, rest = address.strip().partition("://")
    if scheme.lower() not in _SCHEMES:
        raise InputError("The address of a stream starts with rtsp://, rtsps://, http:// or https://.")
    return partial(_stream_frames, f"{scheme.lower()}://{rest}")


def _stream_frames(address: str) -> Generator[RawFrame | None, None, None]:
    try:
        with av.open(address, container_options=_OPTIONS, timeout=_TIMEOUTS) as container:
            if (stream := container.streams.best("video")) is None or stream.codec_context is None:
                raise SourceError(f"Cannot read {shown_address(address)}: it has no video.")
            stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
            yield from _decoded(container.demux(stream), recorded := bool(container.duration))
        if recorded:
            raise SourceEnded
        cause = "it has ended"
    except (av.FFmpegError, OSError) as error:
        cause = (
            "it does not answer" if isinstance(error, av.error.ExitError) else error.strerror or "it failed"
        )
    except (ValueError, IndexError):
        cause = "it is not a stream that can be decoded"
    # Raised out here, since FFmpeg's own error has the whole address, and a traceback would show it.
    raise SourceError(f"Cannot read {shown_address(address)}: {cause}.")


def _decoded(packets: Iterator[Any], recorded: bool) -> Iterator[RawFrame | None]:
    scalers: dict[int, VideoReformatter] = {}
    origin, asked, needs_key, started = None, time.monotonic(), True, False

    def scaled(frame: av.VideoFrame, space: ColourSpace, width: int, height: int) -> Pixels:
        return to_rgb(frame, space, width, height, scalers.setdefault(width, VideoReformatter()))

    for packet in packets:
        now = time.monotonic()
        if packet.dts is not None:
            stamp = float(packet.dts * packet.time_base)
            if origin is None or (not recorded and (now > asked + _WAITED or now < origin + stamp)):
                origin = now - stamp
            time.sleep(min(max(0, origin + stamp - now), 1))
            if now > origin + stamp + _BEHIND and not packet.is_keyframe:
                needs_key = True
            elif now > origin + stamp + 10 * _BEHIND:  # its clock has jumped
                origin = None
        needs_key &= not packet.is_keyframe
        try:
            frames = [] if needs_key else packet.decode()
        except av.FFmpegError:
            frames, needs_key = [], True
        if needs_key and started:
            yield None
        for frame in frames:
            started = True
            pixels = partial(scaled, frame, ColourSpace.of(packet.stream.codec_context))
            yield None if frame.is_corrupt else RawFrame((frame.width, frame.height), pixels)
        asked = time.monotonic()


def camera_reader(number: int) -> Reader:
    return partial(_camera_frames, number)


def _camera_frames(number: int) -> Generator[RawFrame | None, None, None]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # or it warns at every try
    camera = cv2.VideoCapture(number)
    try:
        # Over USB, most cameras reach their full rate at this size only as JPEG.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, _CAMERA_SIZE[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, _CAMERA_SIZE[1])
        while (read := camera.read())[0]:
            pixels = cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)
            yield RawFrame((pixels.shape[1], len(pixels)), partial(resize, pixels))
    finally:
        camera.release()
    raise SourceError(f"Camera {number} gives no picture. Is it connected, and free of other programs?")


def clip_reader(path: Path) -> Reader:
    return partial(_clip_frames, path)


def _clip_frames(path: Path) -> Generator[RawFrame | None, None, None]:
    def scaled(still: Any, width: int, height: int) -> Pixels:
        return resize(still.pixels(max(width, height)), width, height)

    with Clip(path) as clip:
        origin = None
        for still in clip.stills():
            origin = origin or time.monotonic()
            time.sleep(max(0, (ahead := origin + still.time - time.monotonic())))
            yield RawFrame((clip.width, clip.height), partial(scaled, still)) if ahead > -_BEHIND else None
    raise SourceEnded
