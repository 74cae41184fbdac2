"""The output folder of ``watch``: its events, and the frames behind its findings. Each run adds to it."""

import re
from datetime import datetime
from itertools import count
from pathlib import Path

from twicelook.core.errors import OutputError
from twicelook.core.files import write_atomically
from twicelook.core.s3 import S3Path
from twicelook.lane.live.events import FindingEvent, LaneEvent
from twicelook.lane.live.lane import LiveLane
from twicelook.lane.records import FULL_SIZE
from twicelook.lane.tracking.session import Look
from twicelook.media import encode_jpeg

EVENTS = "events.jsonl"
_ID, _TAIL = re.compile(rb',"id":(\d+),"lane":'), 2**20  # bytes


class LaneLog:
    def __init__(self, folder: Path) -> None:
        if isinstance(folder, S3Path):
            raise OutputError("A lane's events are written as they happen, so --out must be a local folder.")
        self._folder, self._pictures = folder, count(1)
        self._run = f"{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]
        self._file = (folder / EVENTS).open("a+b", buffering=0)
        self._file.seek(0)
        if not b'{"event":'.startswith(self._file.read(9)):
            self._file.close()
            raise OutputError(f"{folder / EVENTS} is not from `twicelook watch`. Name another folder.")
        if self._file.seek(max(0, self._file.seek(0, 2) - 1)) and self._file.read(1) != b"\n":
            self._file.write(b"\n")  # a run that was killed may have left half a line

    def listen(self, lane: LiveLane, keep_frames: bool) -> None:
        """The lane's events take their ids on from the file's."""
        self._file.seek(max(0, self._file.seek(0, 2) - _TAIL))
        lane.next_id = 1 + max(map(int, _ID.findall(self._file.read())), default=0)
        lane.listeners.append(self.add)
        lane.on_look += [self.add_frame] * keep_frames

    def add(self, event: LaneEvent) -> None:
        """Also fills in the ``file`` of a finding's frames."""
        if isinstance(event, FindingEvent):
            for moment, picture in zip(event.frames, event.pictures, strict=True):
                moment.file = f"evidence/{self._run}/{next(self._pictures)}.jpg"
                write_atomically(self._folder / moment.file, picture)
        self._file.write(f"{event.model_dump_json()}\n".encode())

    def add_frame(self, look: Look) -> None:
        path = self._folder / "frames" / self._run / f"{look.keyframe.index:07}.jpg"
        write_atomically(path, encode_jpeg(look.frame(FULL_SIZE), 88))

    def close(self) -> None:
        self._file.close()
