"""The ``watch`` job: a lane on a camera, a stream or a clip, with its events as they happen."""

import threading
import warnings
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from math import inf
from pathlib import Path
from typing import Any

from twicelook.api.footage.clip import parse_offset
from twicelook.api.footage.lane import Lane, annotated
from twicelook.api.footage.live_scans import LiveScans
from twicelook.core.errors import Advice, ImageError, InputError
from twicelook.core.files import PathLike, as_path, claimed
from twicelook.core.privacy import public_name
from twicelook.lane.driver import Till, run
from twicelook.lane.live.events import LaneEvent
from twicelook.lane.till_logs.replay import Replay
from twicelook.media.cameras import device_reader, is_device, stream_reader
from twicelook.media.clips import Clip
from twicelook.media.feed import Feed
from twicelook.media.streams import Reader, clip_reader, is_address
from twicelook.reports.lane_log import LaneLog


def watch(
    source: int | PathLike,
    *,
    out: PathLike | None = None,
    keep_frames: bool = False,
    annotate: PathLike | None = None,
    stop: threading.Event | None = None,
    started: Callable[[Lane], None] | None = None,
    warn: Callable[[str], None] = warnings.warn,
    **options: Any,
) -> Generator[LaneEvent, None, None]:
    """The keywords are the flags of ``twicelook watch``. It gives events until the source ends.

    Setting ``stop`` ends it in good order, with its last findings. ``started`` is called with the lane.
    """
    reader, folder = open_source(source, options.get("live", False), options.get("certificate")), as_path(out)
    if options.get("barcodes") and options.get("scans") is None:
        raise InputError("The options about a till's log need one.", Advice("Add {scans} FILE."))
    if keep_frames and not folder:
        raise InputError("Say where to keep the frames.", Advice("Add {out} DIR."))
    options["live"] = not isinstance(reader, Path)
    lane = Lane(**options)
    with claimed(folder), ExitStack() as stack:
        if folder:
            stack.enter_context(closing(LaneLog(folder))).listen(lane, keep_frames)
        annotated(lane, annotate, stack, lane.options.live)
        yield from drive(lane, reader, stop, started, warn)


def drive(
    lane: Lane,
    reader: Reader | Path,
    stop: threading.Event | None,
    started: Callable[[Lane], None] | None,
    warn: Callable[[str], None] = warnings.warn,
) -> Generator[LaneEvent, None, None]:
    """``watch`` for a lane that the caller holds. It stays usable if the source cannot be opened."""
    with ExitStack() as stack:
        clip = stack.enter_context(_clip(reader)) if isinstance(reader, Path) else None
        till = _till(lane, clip, warn)
        source = clip or stack.enter_context(Feed(reader))  # type: ignore[arg-type]
        if started:
            started(lane)
        yield from run(lane, source, till, stop or threading.Event())


def _till(lane: Lane, clip: Clip | None, warn: Callable[[str], None]) -> Till | None:
    options, catalog = lane.options, lane.counter.catalog
    if options.scans is not None and not clip and options.offset is None:
        return LiveScans(lane, str(options.scans), options.layout())
    log = options.finished_log(catalog)
    given = parse_offset(options.offset, log)
    for warning in log.warnings if log else []:
        warn(warning)
    return Replay(lane, log, given, clip.times()[-1] if clip else inf) if log else None


def open_source(
    source: int | PathLike, live: bool = True, certificate: PathLike | None = None
) -> Reader | Path:
    """How to read a live source, or the path of a clip that is to be read at full speed."""
    if is_address(text := str(source)):
        return stream_reader(text, as_path(certificate))
    if is_device(text):
        return device_reader(text)
    if not Path(text).is_file():
        # It may be an address without its scheme, so it is repeated only if it cannot hold a password.
        named = "The source" if set(text) & set("@=?") else public_name(text)
        raise InputError(
            f"{named} is not a file, a camera's number or device, or an rtsp:// or http:// address."
        )
    return clip_reader(Path(text)) if live else Path(text)


def _clip(path: Path) -> Clip:
    try:
        return Clip(path)
    except ImageError as error:
        raise InputError(f"{path}: {error.message}") from error
