"""The ``watch`` job: a lane on a camera, a stream or a clip, with its events as they happen."""

import shutil
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from datetime import datetime
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from twicelook.api.lane import Lane
from twicelook.api.live_scans import STANDARD_INPUT, LiveScans
from twicelook.api.video_clip import parse_offset
from twicelook.checkout.methods import AGENT
from twicelook.checkout.methods.own_model import Detector
from twicelook.core.errors import Advice, ImageError, InputError
from twicelook.core.files import PathLike, as_path, claimed
from twicelook.core.privacy import public_name
from twicelook.lane.live_events import LaneEvent
from twicelook.lane.records import Box, Stretch
from twicelook.lane.replay import Replay
from twicelook.lane.till_logs.layout import LogLayout, parse_layout
from twicelook.lane.till_logs.reader import TillLog, read_log
from twicelook.media.cameras import device_reader, is_device, stream_reader
from twicelook.media.clips import Clip
from twicelook.media.feed import Feed, LiveFrame
from twicelook.media.streams import LoginError, Reader, clip_reader, is_address
from twicelook.reports.lane_log import LaneLog


def watch(
    source: int | PathLike,
    *,
    catalog: PathLike | None = None,
    method: str | Detector = AGENT,
    names: PathLike | None = None,
    prices: PathLike | None = None,
    region: str | Box | None = None,
    scans: PathLike | None = None,
    barcodes: PathLike | None = None,
    offset: str | float | None = None,
    columns: str | Mapping[str, str] | None = None,
    item_list: str | None = None,
    date_order: str | None = None,
    time_format: str | None = None,
    void_codes: str | None = None,
    live: bool = False,
    certificate: PathLike | None = None,
    out: PathLike | None = None,
    keep_frames: bool = False,
    stop: threading.Event | None = None,
    started: Callable[[Lane], None] | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Generator[LaneEvent, None, None]:
    """The arguments are the flags of ``twicelook watch``. It gives events until the source ends.

    Setting ``stop`` ends it in good order, with its last findings. ``started`` is called with the lane.
    """
    reader, folder, stop = open_source(source, live, certificate), as_path(out), stop or threading.Event()
    if scans is None and (barcodes or columns or item_list or date_order or time_format or void_codes):
        raise InputError("The options about a till's log need one.", Advice("Add {scans} FILE."))
    if keep_frames and not folder:
        raise InputError("Say where to keep the frames.", Advice("Add {out} DIR."))
    layout = parse_layout(columns, item_list, date_order, time_format, void_codes, offset)
    with ExitStack() as stack:
        clip = stack.enter_context(_clip(reader)) if isinstance(reader, Path) else None
        lane = Lane(
            catalog,
            method=method,
            names=names,
            prices=prices,
            barcodes=barcodes,
            region=region,
            live=not clip,
        )
        finished = scans is not None and (clip or offset is not None)
        log = _finished_log(lane, str(scans), as_path(barcodes), layout) if finished else None
        given = parse_offset(offset, log)
        for warning in log.warnings if log else []:
            warn(warning)
        replay = Replay(lane, log, given, clip.times()[-1] if clip else inf) if log else None
        arriving = LiveScans(lane, str(scans), layout) if scans is not None and not log else None
        stack.enter_context(claimed(folder))
        saved = stack.enter_context(closing(LaneLog(folder))) if folder else None
        lane.on_keyframe = saved.add_frame if saved and keep_frames else None
        if clip:
            events = _of_clip(lane, clip, replay, stop)
        else:
            assert not isinstance(reader, Path)
            events = _of_feed(lane, stack.enter_context(Feed(reader)), replay, arriving, stop)
        if started:
            started(lane)
        for event in filter(replay.concerns, events) if replay else events:
            if saved:
                saved.add(event)
            yield event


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


def _finished_log(lane: Lane, scans: str, barcodes: Path | None, layout: LogLayout) -> TillLog:
    skus = lane.counter.catalog.index.skus if lane.counter.catalog else []
    if scans != STANDARD_INPUT:
        return read_log(Path(scans), barcodes, skus, layout)
    with TemporaryDirectory(prefix="twicelook-") as folder:
        with (path := Path(folder, "input")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        return read_log(path, barcodes, skus, layout)


def _of_clip(lane: Lane, clip: Clip, replay: Replay | None, stop: threading.Event) -> Iterator[LaneEvent]:
    told = None
    for still in clip.stills():
        if stop.is_set():
            break
        if clip.breaks and clip.breaks[-1] is not told:
            yield from lane.distrust(Stretch(**vars(told := clip.breaks[-1])))
        yield from lane.update(still.pixels, still.time, (clip.width, clip.height))
        yield from replay.due() if replay else []
    for each in clip.breaks[clip.breaks.index(told) + 1 if told in clip.breaks else 0 :]:
        yield from lane.distrust(Stretch(**vars(each)))
    yield from _closing(lane, replay, cut_short=stop.is_set())


def _of_feed(
    lane: Lane, feed: Feed, replay: Replay | None, arriving: LiveScans | None, stop: threading.Event
) -> Iterator[LaneEvent]:
    def events() -> Iterator[LaneEvent]:
        try:
            while not (feed.ended or stop.is_set()):
                yield from step(lane, feed, feed.take())
                yield from replay.due() if replay else arriving.due(round(feed.now, 3)) if arriving else []
        except LoginError as error:  # the sale that was under way still gets its findings and its bill
            yield from lane.lost(str(error))
            yield from _closing(lane, replay, cut_short=True)
            raise
        yield from _closing(lane, replay, cut_short=not feed.ended)

    for event in events():
        event.at = datetime.fromtimestamp(round(feed.started + event.time, 3)).astimezone()
        yield event


def step(lane: Lane, feed: Feed, frame: LiveFrame | None) -> list[LaneEvent]:
    """Give the lane what has been taken from the feed."""
    lane.dropped = feed.dropped
    if frame:
        return lane.update(frame.pixels, frame.time, frame.size)
    return lane.lost(why) if (why := feed.lost) else []


def _closing(lane: Lane, replay: Replay | None, cut_short: bool) -> Iterator[LaneEvent]:
    yield from lane.finish_counts()
    yield from replay.due(last=True) if replay else []
    yield from lane.close(cut_short)
