"""Waiting for photos to arrive in a folder."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from twicelook.api.photos.check import photos_in
from twicelook.core.errors import InputError
from twicelook.core.s3 import S3Path

_EVERY = 1.0  # seconds


def arrivals(paths: Sequence[Path], out: Path, also: Sequence[Path] = ()) -> Iterator[None]:
    """Yields whenever the photos, or the files ``also``, have changed and then lain still for a moment."""
    if any(isinstance(path, S3Path) or not path.is_dir() for path in paths):
        raise InputError("Only folders on this computer can be watched.")
    checked, before = dict[Path, object](), None
    while True:
        now = dict[Path, object]()
        with suppress(InputError, FileNotFoundError):  # there are none yet, or one is being moved
            files = [*(entry.path for entry in photos_in(paths, out, [])), *also]
            now = {file: ((stat := file.stat()).st_size, stat.st_mtime_ns) for file in files}
        if now and now == before and now != checked:
            checked = now
            yield
        before = now
        time.sleep(_EVERY)
