"""`watch`: clips, real streams on loopback, and scans as they arrive."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
import traceback
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import av
import cv2
import pytest

from twicelook import Lane, TwicelookError, video, watch
from twicelook.api.footage.live_scans import LiveScans
from twicelook.lane.till_logs.layout import LogLayout
from twicelook.lane.till_logs.live_lines import LineReader
from twicelook.media import encode_jpeg
from twicelook.media.clip_writer import write_clip
from twicelook.media.feed import Feed
from twicelook.media.streams import RawFrame, shown_address

PASSWORD = "hunter2secret"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_the_command_prices_the_drawn_sale_and_finds_its_skip(twicelook, shop, sale, tmp_path):
    options = "--catalog", shop / "catalog", "--prices", shop / "prices.csv", "--scans", sale / "till.csv"
    done = twicelook("watch", sale / "sale.mp4", *options, "--out", tmp_path, "--json")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    found = [each for each in events if each["event"] == "finding"]
    assert done.returncode == 1 and [(each["kind"], each["seen"]) for each in found] == [
        ("matched", "Sea salt"),
        ("seen_not_scanned", "Mint"),
        ("matched", "Chilli"),
    ]
    assert max(each["total"] for each in events if each["event"] == "basket") == "4.50"
    assert (events[-1]["sale"]["total"], events[-1]["sale"]["complete"]) == ("4.50", True)
    assert [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()] == events
    assert list(tmp_path.rglob("*.jpg")) == [tmp_path / found[1]["frames"][0]["file"]]


@pytest.mark.parametrize("clock", [0, 5000])
def test_watch_gives_the_findings_and_the_bill_of_video(toy, tmp_path, clock):
    stays = [
        ("Red", 0, 1, 2),
        ("Green", 1, 3, 4),
        ("Blue", 2, 8, 9),
        ("Red", 1, 10, 11),
        ("Green", 0, 12, 13),
    ]
    write_clip(clip := tmp_path / "a.mp4", ((step / 10, toy.draw(stays, step / 10)) for step in range(150)))
    scans = [(1, "Red", 1), (1.5, "Red", 1), (2, "Red", -1), (3, "Green", 1), (3.5, "Green", -1)]
    scans += [(8, "Gum", 1), (10, "Red", 1), (12, "Green", 1)]
    rows = "".join(f"{clock + at},{sku},{quantity}\n" for at, sku, quantity in scans)
    (log := tmp_path / "till.csv").write_text(f"time (s),sku,qty\n{rows}")
    (whole,) = video(clip, scans=log, **toy.options | {"method": toy.address}).clips
    events = list(watch(clip, scans=log, **toy.options))
    told = sorted((e for e in events if e.event == "finding"), key=lambda each: each.occurred)
    assert [(e.kind, e.occurred, e.message) for e in told] == [
        (f.kind, f.time, f.message) for f in whole.findings
    ]
    assert {"matched", "scanned_as_other"} < {each.kind for each in told}
    assert events[-1].sale.lines == whole.bills[0].lines
    assert (told[0].time < 8) == (clock == 0)


def test_a_second_run_numbers_its_events_on_from_the_first(toy, tmp_path):
    write_clip(
        clip := tmp_path / "a.mp4", ((at / 10, toy.draw([("Red", 0, 1, 2)], at / 10)) for at in range(30))
    )
    events = [e for _ in range(2) for e in watch(clip, name="3", out=tmp_path / "out", **toy.options)]
    assert [(e.id, e.lane) for e in events] == [(id + 1, "3") for id in range(len(events))] and events


@pytest.fixture
def mediamtx(tmp_path):
    """Runs an RTSP server on loopback for the length of a block, with a camera that shows ``picture()``."""
    if not shutil.which("mediamtx"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("MediaMTX is not on the PATH")
    port = free_port()
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "logLevel": "error",
        "authInternalUsers": [
            {"user": "kim", "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        ],
        "paths": {"lane": {}},
    }
    (tmp_path / "mediamtx.yml").write_text(json.dumps(settings))
    env = os.environ | {"MTX_MOQ": "no"}  # a protocol that only its later versions have
    address = f"rtsp://kim:{PASSWORD}@127.0.0.1:{port}/lane"

    def publish(picture, sending):
        options = {"rtsp_transport": "tcp"}
        with suppress(av.FFmpegError), av.open(address, "w", "rtsp", container_options=options) as output:
            stream = output.add_stream("libx264", 20, {"tune": "zerolatency", "g": "5", "crf": "18"})
            stream.codec_context.width, stream.codec_context.height, start = 240, 120, time.monotonic()
            for index in count():
                frame = av.VideoFrame.from_ndarray(picture(), "rgb24")
                frame.pts = index
                output.mux(stream.encode(frame))
                sending.set()
                time.sleep(max(0, start + index / 20 - time.monotonic()))

    @contextmanager
    def serving(picture):
        with subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=tmp_path, env=env) as server:
            try:
                for _ in range(600):
                    with socket.socket() as probe:
                        if server.poll() is not None or not probe.connect_ex(("127.0.0.1", port)):
                            break
                    time.sleep(0.05)
                threading.Thread(
                    target=publish, args=(picture, sending := threading.Event()), daemon=True
                ).start()
                assert sending.wait(20)
                yield address
            finally:
                server.kill()

    return serving


def test_a_stream_that_is_killed_comes_back_with_no_alert_and_no_password(mediamtx, toy, tmp_path, capfd):
    stays, told, stop = [], [], threading.Event()
    (till := tmp_path / "till.csv").write_text("sku,receipt\nAn old scan,0\n")

    def picture():
        return toy.draw(stays, time.monotonic())

    def until(name):
        for event in events:
            told.append(event)
            if event.event == name:
                return
        raise AssertionError(f"no {name} in {told}")

    def put(sku, place, scanned):
        stays.append((sku, place, time.monotonic() + 0.8, 1e12))
        with till.open("a") as file:
            file.write(f"{scanned},1\n" if scanned else "")

    (limit := threading.Timer(90, stop.set)).start()
    try:
        with mediamtx(picture) as address:
            with pytest.raises(TwicelookError, match="Unauthorized") as refused:
                next(watch(address.replace("kim", "kit"), **toy.options))
            events = watch(address, scans=till, out=tmp_path / "out", stop=stop, **toy.options)
            put("Red", 0, None)
            until("item_added")
            put("Green", 1, "Green")
            until("item_added")
        until("source_lost")
        stays.pop(0)  # meanwhile one product goes, one comes, and one is scanned that is never seen
        put("Blue", 2, "Gum")
        with mediamtx(picture):
            until("source_back")
            until("item_added")
            if not any(each.event == "item_removed" for each in told):
                until("item_removed")
            stop.set()
            told += events
    finally:
        limit.cancel()
    kinds = {e.seen: e.kind for e in told if e.event == "finding"}
    assert kinds.pop("Green") == "matched" and set(kinds.values()) == {"cannot_tell"}
    assert [line.sku for line in told[-1].lines] == ["Blue", "Green"] and not told[-1].sale.complete
    written = (tmp_path / "out/events.jsonl").read_text() + "".join(capfd.readouterr())
    assert "source_lost" in written and "An old scan" not in written
    assert PASSWORD not in written + "".join(traceback.format_exception(refused.value)) + repr(told)


@pytest.mark.parametrize(
    "address",
    [
        f"rtsp://kim:{PASSWORD}@HOST/a",
        f"http://HOST/video?user=kim&pwd={PASSWORD}",
        f"http://HOST/video?pwd=a@{PASSWORD}",
        f"rtsp://HOST/user=kim_password={PASSWORD}",
        f"rtps://kim:{PASSWORD}@HOST/a",
        f"kim:{PASSWORD}@HOST/a",
    ],
)
def test_a_source_that_cannot_be_opened_is_named_without_its_password(address, toy):
    with pytest.raises(TwicelookError) as error:
        next(watch(address.replace("HOST", f"127.0.0.1:{free_port()}"), **toy.options))
    assert PASSWORD not in "".join(traceback.format_exception(error.value))
    with pytest.raises(TwicelookError, match="twicelook watch"):
        video(f"rtsp://kim:{PASSWORD}@127.0.0.1/a")
    assert PASSWORD not in shown_address(f"rtsp://kim:{PASSWORD}/x#y@camera/a")


def test_motion_jpeg_is_read_over_http(toy):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for step in count():
                    picture = encode_jpeg(toy.draw([("Red", 0, -1, 1e9)], step / 10))
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
                    self.wfile.write(head.encode() + picture + b"\r\n")
                    time.sleep(0.05)

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with closing(watch(f"http://127.0.0.1:{server.server_port}/video", **toy.options)) as events:
            assert next(each for each in events if each.event != "untrusted").sku == "Red"


def test_a_camera_is_read_by_its_number(toy, monkeypatch):
    """OpenCV's capture is a mock here, which is unplugged after two seconds."""
    opened, stop = [], threading.Event()

    class Camera:
        def __init__(self, number):
            opened.append(number)
            self.steps, self.set, self.release = iter(range(40)), lambda *_: None, lambda: None

        def read(self):
            time.sleep(0.05)
            step = next(self.steps, None)
            return step is not None, toy.draw([("Red", 0, -1, 9)], (step or 0) / 10)[..., ::-1]

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    told = []
    for event in watch("3", stop=stop, **toy.options):
        told.append(getattr(event, "sku", event.event))
        if event.event == "source_back":
            stop.set()
    assert opened[:2] == [3, 3] and {"Red", "source_lost"} <= set(told)


def test_frames_that_come_too_late_are_dropped_and_counted():
    done = threading.Event()

    def frames():
        yield from (RawFrame((2, 2), lambda *_, number=number: number) for number in range(50))
        done.wait(10)

    with Feed(frames) as feed:
        time.sleep(0.4)
        assert (feed.take().pixels(2), feed.dropped, feed.take(0)) == (49, 49, None)
        done.set()


@pytest.mark.parametrize(
    "lines",
    [
        [
            "Till 3",
            "Time;Item;Qty;Type",
            "9:00:01;Mint;2;sale",
            ";;;",
            "9:00:02;Mint;1;VOID",
            "9:00:03;;;payment",
        ],
        ['{"sku": "Mint", "qty": 2}', '{"sku": "Mint", "void": true}', '{"event": "end"}'],
        ["sku,qty,status", "Mint,2,S", "VAT 20%,,S", "Mint,-1,S", "Total,,S"],
    ],
)
def test_a_tills_lines_are_read_in_any_layout(lines):
    reader = LineReader(Path("till"), {"mint": "Mint"}, LogLayout())
    read = reader.read(lines[:2]) + [each for line in lines[2:] for each in reader.read([line])]
    assert [(each.kind, each.sku, each.quantity) for each in read] == [
        ("scan", "Mint", 2),
        ("scan", "Mint", -1),
        ("end", "", 1),
    ]


def test_a_growing_file_gives_each_scan_once(toy, tmp_path):
    (till := tmp_path / "till.csv").write_text("sku,qty\nOld,1\nRe")
    lane = Lane(**toy.options)
    scans, told = LiveScans(lane, till, LogLayout()), []
    lane.listeners.append(told.append)

    def after(text, *times):
        till.write_text(text)
        for now in times:
            scans.due(now)

    after("sku,qty\nOld,1\nRed,1\nGre", 1)
    after("", 2)  # a program writes the same file anew
    after("sku,qty\nOld,1\nRed,1\nGreen,1\n", 2.1)
    after("qty;sku\nmany;Red\n1;Blue\n", 3, 5, 6)  # the next day's file
    assert [each.sku for each in told if each.event == "scan"] == ["Red", "Green", "Blue"]
    (fault,) = (each for each in told if each.event == "untrusted")
    assert fault.code == "scans_lost" and "'many'" in fault.message


def test_a_till_that_sends_rows_and_no_scans_raises_no_alert(toy, tmp_path):
    (till := tmp_path / "till.csv").write_text("sku,type\n")
    lane = Lane(**toy.options)
    scans = LiveScans(lane, till, LogLayout())
    till.write_text("sku,type\n,start\nRed,payment\nRed,void\n")
    scans.due(1)
    assert "No scan has arrived" in lane.findings.doubt
    till.write_text(till.read_text() + "Red,sale\n")
    scans.due(2)
    assert not lane.findings.doubt
