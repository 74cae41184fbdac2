"""Writing footage that a browser plays, with every frame at its own time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from twicelook.core.arrays import Pixels, resize
from twicelook.core.errors import OutputError
from twicelook.media.clips import ANY_METADATA, Clip
from twicelook.media.frame_colour import browser_shows

_TICK = Fraction(1, 90_000)
_INDEX_FIRST = {"movflags": "+faststart"}
_FRAGMENTS = {"movflags": "+frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}


def write_clip(
    path: Path,
    frames: Iterable[tuple[float, Pixels]],
    quality: int = 21,
    comment: str = "",
    in_fragments: bool = False,
) -> None:
    """H.264 in MP4, from times and RGB frames. One ``in_fragments`` plays even if its writer is killed."""
    layout = _FRAGMENTS if in_fragments else {}
    with _writing(path), path.open("w+b") as file, av.open(file, "w", "mp4", options=layout) as container:
        if comment:
            container.metadata["comment"] = comment
        options = {"crf": str(quality), "preset": "veryfast", "bf": "0", "g": "30"}
        stream: Any = container.add_stream("libx264", 30, options)
        codec = stream.codec_context
        stream.time_base = codec.time_base = _TICK
        codec.colorspace = 6  # BT.601, as PyAV converts; a browser would guess otherwise

        def add(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = 3000  # the last frame has no next one to end it
                container.mux(packet)

        for index, (time, pixels) in enumerate(frames):
            if not index:
                codec.height, codec.width = (max(2, side // 2 * 2) for side in pixels.shape[:2])
            frame = av.VideoFrame.from_ndarray(resize(pixels, codec.width, codec.height), "rgb24")
            frame.pts, frame.time_base = round(time / _TICK), _TICK
            add(frame)
        add(None)


def comment_of(path: Path) -> str:
    """What ``write_clip`` was given. Any other file has none, or another."""
    try:
        with path.open("rb") as file, av.open(file, "r", "mp4", **ANY_METADATA) as container:
            return str(container.metadata.get("comment", ""))
    except (OSError, av.FFmpegError):
        return ""


def write_playable(source: Path, path: Path, damaged: bool) -> None:
    """A copy without sound or metadata. It is encoded again only if a browser would not show it as it is."""
    with Clip(source) as clip:
        codec = clip.stream.codec_context
        plays = (codec.name, codec.pix_fmt) == ("h264", "yuv420p") and "mp4" in clip.container.format.name
        in_colour = browser_shows(codec.colorspace) and not clip.space.wide
        if damaged or not (plays and in_colour and clip.as_stored and clip.origin == 0):
            write_clip(path, ((still.time, still.pixels(1280)) for still in clip.stills()))
            return
        with _writing(path), av.open(str(path), "w", "mp4", options=_INDEX_FIRST) as copy:
            stream = copy.add_stream_from_template(clip.stream)
            for packet in clip.packets():
                packet.stream = stream
                copy.mux(packet)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
