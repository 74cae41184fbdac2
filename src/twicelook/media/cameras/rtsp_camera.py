"""RTSP, over TCP where the camera offers it, since UDP loses parts of frames."""

from contextlib import ExitStack
from typing import Any

import av

from twicelook.media.cameras.address import CONNECTING, WAITING, Address
from twicelook.media.cameras.certificates import Trust
from twicelook.media.cameras.decoding import QUICK_START, video_frames
from twicelook.media.clips import ANY_METADATA
from twicelook.media.streams import Frames, SourceEnded

_OPTIONS = QUICK_START | {
    # No playlists, and no local files: a server must not be able to name what is opened next.
    "protocol_whitelist": "rtsp,rtsps,rtp,tcp,tls,udp",
    "format_whitelist": "rtsp,asf",
    "tls_verify": "1",  # also for a plain address, which may redirect to an encrypted one
}
_TCP = {"rtsp_transport": "tcp"}
_UDP = {"rtsp_transport": "udp", "buffer_size": str(4 * 2**20)}  # room for a key frame
_NOT_THE_TRANSPORT = (
    *(av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError, av.error.HTTPNotFoundError),
    *(av.error.ExitError, ConnectionRefusedError, TimeoutError),
)


def rtsp_frames(address: Address, trust: Trust) -> Frames:
    encrypted = address.scheme == "rtsps"
    with ExitStack() as stack:
        tls = stack.enter_context(trust.ffmpeg_options(address)) if encrypted else {}
        try:
            container = _open(address, _TCP | tls)
        except av.FFmpegError as error:
            # Cameras refuse TCP in many ways, and FFmpeg's prefer_tcp knows one. UDP is not encrypted.
            if encrypted or isinstance(error, _NOT_THE_TRANSPORT):
                raise
            container = _open(address, _UDP)
    with container:
        recorded = bool(container.duration)
        yield from video_frames(container, "recording" if recorded else "live")
    if recorded:
        raise SourceEnded


def _open(address: Address, options: dict[str, str]) -> Any:
    timeout = CONNECTING, WAITING
    return av.open(address.text, container_options=_OPTIONS | options, timeout=timeout, **ANY_METADATA)
