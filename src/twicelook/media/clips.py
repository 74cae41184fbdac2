"""Footage to upright frames, each at its true time. PyAV is imported only within ``media``."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from twicelook.core.arrays import Pixels, fitted
from twicelook.core.errors import ImageError, InputError
from twicelook.core.files import PathLike
from twicelook.media.frame_colour import to_rgb
from twicelook.media.opening import unreadable_file
from twicelook.media.timestamps import Break, Bunches
from twicelook.media.wide_colour import ColourSpace

CLIP_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".asf", ".wmv", ".flv"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg"),
    # Bare streams are listed so that a folder's are told how to be wrapped.
    *(".h264", ".264", ".h265", ".265", ".hevc"),
)
CLIP_KINDS = "MP4, MOV, WebM, AVI, MPEG, ASF or FLV"
MOST_PIXELS = 36 * 10**6  # of a frame: 8K
# FFmpeg also reads playlists, which would make it open whatever they name.
# Pass this as container_options: PyAV 16 crashes on plain options where streams are found late.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf,flv,h264,hevc"}
_BARE_STREAMS = "h264", "hevc"
_UNINDEXED = "mpeg", "mpegts"
# Recorders write titles in any encoding. PyAV takes that in its stride from 19 on, and has no such argument.
ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_MOST_BREAKS = 100


@dataclass(frozen=True)
class Still:
    """One decoded frame. It becomes pixels only when they are asked for."""

    index: int
    time: float
    """In seconds from the first frame."""
    _frame: av.VideoFrame
    _clip: "Clip"

    def pixels(self, side: int = 10**5) -> Pixels:
        """Upright RGB, at most ``side`` long."""
        clip = self._clip
        scaler = clip.scalers.setdefault(side, VideoReformatter())
        pixels = to_rgb(self._frame, clip.space, *fitted(clip.stored_size, side), scaler)
        if clip.transposed:
            pixels = cv2.transpose(pixels)
        return np.ascontiguousarray(pixels) if clip.flip is None else cv2.flip(pixels, clip.flip)


class Clip:
    """An open clip. Raises ``ImageError`` if not even one frame can be read."""

    def __init__(self, path: Path) -> None:
        self.path, self.breaks = path, list[Break]()
        self.scalers: dict[int, VideoReformatter] = {}
        with ExitStack() as stack:
            with unreadable_file():
                self._file = stack.enter_context(path.open("rb"))
                if not path.stat().st_size:
                    raise ImageError("empty_file", "The file is empty.")
            stack.callback(self._shut)
            self._open()
            first = next(self._decoded(), None)
            if first is None:
                raise ImageError("damaged_file", "No frame of it can be decoded.")
            self._read_geometry(first[1])
            self.space = ColourSpace.of(self.stream.codec_context)
            self.origin: float = first[0]
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def _shut(self) -> None:
        if hasattr(self, "container"):
            self.container.close()

    def _open(self) -> None:
        self._shut()
        self._file.seek(0)
        try:
            self.container: Any = av.open(self._file, container_options=_CONTAINERS, **ANY_METADATA)
        except (av.FFmpegError, OSError) as error:
            self._file.seek(4)
            if self._file.read(4) == b"ftyp":
                cause = "Its index is missing, as when a recording or a copy is cut short."
                raise ImageError("damaged_file", cause) from error
            raise ImageError("not_a_clip", f"It is not an {CLIP_KINDS} file.") from error
        if (kind := self.container.format.name) in _BARE_STREAMS:
            raise ImageError(
                "not_a_clip",
                "It is a bare video stream, which has no times. Wrap it at the camera's frame rate, "
                f"such as 25: ffmpeg -r 25 -f {kind} -i FILE -c copy clip.mp4",
            )
        stream: Any = self.container.streams.best("video")
        self.stream = stream
        if stream is None or (codec := stream.codec_context) is None:
            raise ImageError("not_a_clip", "It holds no video that can be decoded.")
        if codec.width * codec.height > MOST_PIXELS:
            raise ImageError(
                "too_large", f"Its frames are past the limit of {MOST_PIXELS // 10**6} megapixels."
            )
        codec.thread_type = "AUTO"
        codec.options = {"max_pixels": str(MOST_PIXELS)}

    def _read_geometry(self, frame: av.VideoFrame) -> None:
        stretch = min(4.0, float(self.stream.sample_aspect_ratio or 1))
        self.stored_size = max(1, round(frame.width * stretch)), frame.height
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self.transposed = abs(b) > abs(a)
        mirrored = (c < 0, b < 0) if self.transposed else (a < 0, d < 0)
        self.flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get(mirrored)
        self.width, self.height = self.stored_size[::-1] if self.transposed else self.stored_size
        self.as_stored = not self.transposed and self.flip is None and stretch == 1

    def packets(self) -> Iterator[Any]:
        """The video as it is stored, from the start."""
        self._open()
        return self._packets()

    def _packets(self) -> Iterator[Any]:
        try:
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)
        except (av.FFmpegError, IndexError, OSError):
            return  # what is missing is told from the stated length

    def _decoded(self, sought: bool = False) -> Iterator[tuple[float, av.VideoFrame, bool]]:
        """Each frame with its time in the file, and whether something was lost before it or in it."""
        # AVI has only the order of decoding, so its frames take the packets' times in turn.
        in_turn, stamps, lost = self.container.format.name == "avi", list[int](), False
        # A program stream stamps only some frames, and the others follow on. So does one that lies across
        # two packs, which may be given its neighbour's stamp.
        packed, last_stated = self.container.format.name == "mpeg", None
        following = None if sought else self.stream.start_time
        # Without an index, a seek lands between key frames.
        needs_key = sought and self.container.format.name in _UNINDEXED
        packets = self._packets()
        while True:
            packet = next(packets, None)
            try:
                frames = self.stream.codec_context.decode(packet)
                if in_turn and packet:
                    heapq.heappush(stamps, packet.dts or 0)
            except av.FFmpegError:
                frames, lost = [], True
            for frame in frames:
                stamp = heapq.heappop(stamps) if stamps else frame.pts
                if stamp is None or (packed and stamp == last_stated):
                    stamp = following
                else:
                    last_stated = stamp
                following = stamp + frame.duration if stamp is not None and frame.duration else None
                needs_key = needs_key and not frame.key_frame
                if stamp is not None and not needs_key:
                    yield float(stamp * self.stream.time_base), frame, lost or frame.is_corrupt
                    lost = False
            if packet is None:
                return

    def stills(self) -> Iterator[Still]:
        """Every frame that can be read, in order. ``breaks`` is complete once they have all been taken."""
        self._open()
        self.breaks, index, last, pace = [], 0, -1e-6, 0.0
        bunches = Bunches()
        for stamp, frame, lost in self._decoded():
            bunches.add(time := round(stamp - self.origin, 6))
            if time <= last:
                continue
            if lost:
                self._broke(max(0, last), time, "Frames here are damaged.")
            yield Still(index, time, frame, self)
            shown = float((frame.duration or 0) * self.stream.time_base)
            index, last, pace = index + 1, time, max(shown, time - last)
        stated = self._stated_end() - self.origin
        if (
            self.container.format.name == "avi"
            and self.breaks
            and self.breaks[0].start + 3 * pace < last < stated - 2.5 * pace
        ):
            # AVI counts its frames, so those that are lost shift all the rest.
            self.breaks = [
                Break(self.breaks[0].start, stated, "Frames were lost here, so later times are wrong.")
            ]
        elif stated > last + 2 * pace + 0.25:
            self._broke(last, stated, f"It breaks off at {last:.2f} s, and should last {stated:.2f} s.")
        self.breaks += bunches.breaks()

    def _broke(self, start: float, end: float, message: str) -> None:
        earlier = self.breaks[-1] if self.breaks else None
        if (
            earlier
            and earlier.message == message
            and (start < earlier.end + 1 or len(self.breaks) > _MOST_BREAKS)
        ):
            start = self.breaks.pop().start
        self.breaks.append(Break(start, end, message))

    def _stated_end(self) -> float:
        stream = self.stream
        if self.container.format.name == "avi":  # its duration is scaled to the bytes that are there
            return float(stream.frames * stream.time_base)
        if stream.duration:
            return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
        # Sound may outlast the picture.
        return float(self.container.duration or 0) / av.time_base - 2.0 * bool(self.container.streams.audio)

    def times(self) -> list[float]:
        """Of every frame, from the container if it has them all. Only a damaged clip decodes to fewer."""
        in_turn = self.container.format.name == "avi"
        stamps = {p.dts if in_turn else p.pts for p in self.packets() if not p.is_discard}
        if None in stamps:
            return [still.time for still in self.stills()]
        times = (round(float(stamp * self.stream.time_base) - self.origin, 6) for stamp in stamps)
        return sorted(time for time in times if time >= 0)

    def still_at(self, time: float) -> Still:
        """The frame that is on show at that time. Its ``index`` is not known, and is -1."""
        # A seek may land after its aim. In a program stream, the first frames after it may get wrong times.
        margins = (5, 30, np.inf) if self.container.format.name == "mpeg" else (0, 1, 5, 30, np.inf)
        for margin in margins:
            if margin > time:
                self._open()
            else:
                try:
                    aim = int((self.origin + time - margin) / self.stream.time_base)
                    self.container.seek(aim, stream=self.stream)
                except av.FFmpegError:
                    continue
            found = None
            for stamp, frame, _ in self._decoded(sought=margin <= time):
                if stamp - self.origin > time + 2e-6:
                    break
                found = Still(-1, round(stamp - self.origin, 6), frame, self)
            if found:
                return found
        raise InputError(f"{self.path.name} has no frame at {time:g} s.")


def read_frame(clip: PathLike, *, index: int | None = None, time: float | None = None) -> Pixels:
    """One upright RGB frame of a clip: by its number from 0, or the one on show so many seconds in."""
    if (index is None) == (time is None):
        raise InputError("Give either the frame's index or its time.")
    with Clip(Path(clip)) as opened:
        times = opened.times()
        at = bisect_right(times, (time or 0) + 2e-6) - 1 if index is None else index
        if not 0 <= at < len(times) or (time or 0) > times[-1] + 1:
            raise InputError(f"The clip has {len(times):,} frames, from 0 to {times[-1]:.3f} s.")
        return opened.still_at(times[at]).pixels()
