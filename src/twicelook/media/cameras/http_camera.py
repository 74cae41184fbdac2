"""What an HTTP address gives: Motion JPEG, one picture for each request, or video in a container."""

import re
import time
from contextlib import closing
from functools import partial
from typing import Any

import av

from twicelook.core.errors import ImageError
from twicelook.media.cameras.address import Address
from twicelook.media.cameras.certificates import Trust
from twicelook.media.cameras.decoding import QUICK_START, Pace, video_frames
from twicelook.media.cameras.http_body import Body
from twicelook.media.cameras.http_client import HttpClient
from twicelook.media.cameras.mjpeg import MOST_BYTES, START, mjpeg_frames
from twicelook.media.clips import ANY_METADATA
from twicelook.media.decode import decode_image
from twicelook.media.streams import Frames, RawFrame, SourceEnded, SourceError

# No playlists: a server must not be able to name what is opened next.
_OPTIONS = QUICK_START | {"format_whitelist": "mpegts,flv,matroska,mov,avi,asf,h264,hevc"}
_PART = re.compile(rb"\s*(--|content-)", re.IGNORECASE)
_SNAPSHOT_GAP = 0.1  # seconds, at least, from one request to the next
_ENDLESS = 86_400  # seconds: some containers must state a duration, and give a live stream a huge one
_CHUNK = 2**16


def http_frames(address: Address, trust: Trust) -> Frames:
    """An answer that holds one picture is a snapshot, and is asked for again."""
    client, count = HttpClient(address, trust), 1
    while count == 1:
        asked, count, frame = time.monotonic(), 0, None
        with closing(Body(client)) as body:
            try:
                for frame in _frames(body):
                    count += 1
                    yield frame
            except (av.FFmpegError, SourceError, SourceEnded):
                body.check()  # a connection that broke is the true cause
                raise
            body.check()
        if count == 1 and frame is None:
            raise SourceError("its picture is damaged")
        time.sleep(max(0, asked + _SNAPSHOT_GAP - time.monotonic()))


def _frames(body: Body) -> Frames:
    chunks = iter(partial(body.read, _CHUNK), b"")
    picture, jpeg = body.content_type.startswith("image/"), body.opening.startswith(START)
    parts = body.content_type.startswith("multipart/") or _PART.match(body.opening)
    if parts or (jpeg and not (picture and body.length)):
        yield from mjpeg_frames(chunks)
    elif picture:
        data = bytearray()
        while len(data) <= MOST_BYTES and (chunk := next(chunks, None)):
            data += chunk
        try:
            yield RawFrame.of(decode_image(bytes(data)).pixels)
        except ImageError as error:
            raise SourceError(f"its picture cannot be read. {error.message.rstrip('.')}") from error
    elif body.opening.lstrip().startswith(b"<"):
        raise SourceError(
            "it gives a web page. Use the address of the stream or the snapshot that the page shows"
        )
    else:
        file: Any = body
        with av.open(file, "r", container_options=_OPTIONS, **ANY_METADATA) as container:
            yield from video_frames(container, pace := _pace(container, body))
        raise SourceEnded if pace == "recording" else SourceError("it has ended")


def _pace(container: Any, body: Body) -> Pace:
    """A duration does not prove a recording: a fragmented MP4 has that of its first fragments."""
    if body.length is not None:
        return "recording"
    if "mp4" in container.format.name and b"mvex" in body.opening:  # the box that announces fragments
        return "fragments"
    if 0 < (container.duration or 0) < _ENDLESS * av.time_base:
        return "recording"
    return "fragments" if "matroska" in container.format.name else "live"
