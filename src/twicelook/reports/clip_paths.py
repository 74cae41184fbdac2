"""Where the clips of a report really are. Its folder gets passed on, so it holds no full path."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from twicelook.core.errors import OutputError
from twicelook.core.files import STATE, write_atomically
from twicelook.core.privacy import steps_below_home
from twicelook.lane.records import ClipResult

_NEARBY = f"{STATE}/clips.json"


def keep_places(folder: Path, clips: Sequence[ClipResult], paths: Sequence[Path]) -> None:
    """The full path goes to this user's cache. A clip beside the folder is also found if both are moved."""
    around, nearby = folder.resolve().parent, {}
    for clip, path in zip(clips, map(Path.resolve, paths), strict=True):
        with suppress(OutputError, OSError):  # the cache may be read-only, and the report is whole without it
            write_atomically(_in_cache(clip), os.fsencode(path))
        steps = path.parts[len(around.parts) :]
        if path.is_relative_to(around) and len(steps) <= len(steps_below_home(str(path))):
            nearby[clip.file] = ["/".join(("..", *steps))]
    write_atomically(folder / _NEARBY, json.dumps(nearby).encode())


def kept_places(folder: Path, clip: ClipResult) -> Iterator[str]:
    """Where to look for a clip of the report. Another machine may know of no place."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        yield from map(str, json.loads((folder / _NEARBY).read_bytes())[clip.file])
    with suppress(OSError):
        yield os.fsdecode(_in_cache(clip).read_bytes())


def _in_cache(clip: ClipResult) -> Path:
    name = hashlib.sha256(f"{clip.sha256}".encode()).hexdigest()  # a report's text is no part of a path
    return platformdirs.user_cache_path("twicelook") / "clips" / name
