"""Cameras as they really answer. All are servers on loopback, or mocks of OpenCV's capture."""

import hashlib
import re
import ssl
import threading
import traceback
from base64 import b64encode
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from twicelook import TwicelookError, watch
from twicelook.api.footage.watch import open_source
from twicelook.media import encode_jpeg, encode_png
from twicelook.media.cameras import devices, stream_reader
from twicelook.media.feed import Feed
from twicelook.media.streams import (
    ForbiddenError,
    LoginError,
    RawFrame,
    SourceEnded,
    SourceError,
    UnreachableError,
)

PASSWORD = "hunter2secret"
LOGIN = f"kim:{PASSWORD}"
BASIC = b64encode(LOGIN.encode()).decode()
GREYS = [40, 90, 140, 190]
PARTS = "Content-Type: multipart/x-mixed-replace;boundary=frame"
JPEG_TYPE = b"Content-Type: image/jpeg\r\n"


def picture(grey):
    noise = np.random.default_rng(grey).integers(-30, 31, (64, 96, 1))
    return (np.full((64, 96, 3), grey) + noise).astype(np.uint8)


def jpeg(grey):
    return encode_jpeg(picture(grey))


def answer(body, *headers, status=200, length=False):
    lines = [f"HTTP/1.1 {status} -", *headers, *[f"Content-Length: {len(body)}"] * length]
    return "".join(f"{line}\r\n" for line in lines).encode() + b"\r\n" + body


def snapshot(grey=90):
    return answer(jpeg(grey), "Content-Type: image/jpeg", length=True)


def behind_login(request):
    if request.headers["Authorization"] == f"Basic {BASIC}":
        return snapshot()
    return answer(b"", 'WWW-Authenticate: Basic realm="camera"', status=401)


def read(address, most=None, certificate=None):
    """The mean colours of its frames, and what ended them."""
    colours = []
    try:
        with closing(stream_reader(address, certificate)()) as frames:
            for frame in islice(frames, most):
                colours.append(frame and frame.scaled(*frame.size).mean((0, 1)))
    except (SourceError, SourceEnded) as error:
        assert PASSWORD not in "".join(traceback.format_exception(error))
        return colours, error
    return colours, None


def greys(colours):
    return [None if each is None else round(each.mean(), -1) for each in colours]


def with_thumbnail(data):
    return data[:2] + b"\xff\xe1" + (2 + len(small := b"Exif\0\0" + jpeg(220))).to_bytes(2) + small + data[2:]


@pytest.mark.parametrize(
    "part",
    [
        lambda data: b"--frame\r\n%sContent-Length: %d\r\n\r\n%s\r\n" % (JPEG_TYPE, len(data), data),
        lambda data: b"%sContent-Length: %d\r\n\r\n%s\r\n--frame\r\n" % (JPEG_TYPE, len(data), data),
        lambda data: b"%s\r\n%s\r\n--frame\r\n" % (JPEG_TYPE, data),
        lambda data: b"another\nContent-type: image/jpg\nContent-Length: 7\n\n%s" % with_thumbnail(data),
        lambda data: b"--frame\r\n%s\r\n%s\r\n" % (JPEG_TYPE, data[:-2]),
        lambda data: data,
    ],
    ids=["by the book", "late boundary", "late, no length", "all wrong", "no end marker", "bare"],
)
@pytest.mark.parametrize("chunk", [0, 7])
def test_motion_jpeg_gives_every_picture_however_it_is_wrapped(http_camera, part, chunk):
    body, headers = b"".join(part(jpeg(grey)) for grey in GREYS), [PARTS]
    if chunk:
        pieces = [body[at : at + chunk] for at in range(0, len(body), chunk)]
        body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
        headers.append("Transfer-Encoding: chunked")
    colours, end = read(http_camera(lambda _: answer(body, *headers)).address())
    assert greys(colours) == GREYS and "it has ended" in str(end)


def test_a_picture_comes_before_the_next_begins_and_one_that_is_cut_short_is_dropped(http_camera):
    def pieces(_):
        yield answer(b"\r\n--frame\r\n\r\n".join([jpeg(40), jpeg(90)[:-900], jpeg(140)]), PARTS)
        done.wait(10)

    done = threading.Event()
    colours, end = read(http_camera(pieces).address(), 3)
    done.set()
    assert (greys(colours), end) == ([40, None, 140], None)


@pytest.mark.parametrize(
    ("encode", "kind", "length"),
    [
        (encode_jpeg, "image/jpeg", True),
        (encode_jpeg, "image/jpeg", False),
        (encode_jpeg, "application/octet-stream", True),
        (encode_png, "image/png", False),
    ],
)
def test_a_snapshot_is_asked_for_again_for_each_frame(http_camera, encode, kind, length):
    shown = iter(GREYS)
    camera = http_camera(
        lambda _: answer(encode(picture(next(shown))), f"Content-Type: {kind}", length=length)
    )
    assert greys(read(camera.address(), 3)[0]) == GREYS[:3] and len(camera.asked) == 3


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (answer(b"<!doctype html><img src=/stream>", "Content-Type: text/html"), "a web page"),
        (answer(b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n"), "not a stream"),
        (answer(b""), "not a stream"),
        (answer(jpeg(90)[:900], "Content-Type: image/jpeg", length=True), "picture cannot be read"),
        (answer(jpeg(90)[:900], "Content-Type: image/jpeg"), "picture is damaged"),
        (snapshot()[:900], "broke off"),
        (answer(b"", status=404), "404 Not Found"),
        (answer(b"", "Location: /a", status=302), "redirects without end"),
        (answer(b"", "Location: file:///a.mp4", status=302), "not an HTTP address"),
        (b"SSH-2.0\r\n", "not HTTP"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_no_stream_is_refused_with_its_cause(http_camera, given, cause):
    colours, end = read(f"{http_camera(lambda _: given).address(LOGIN)}?pwd={PASSWORD}")
    assert not any(each is not None for each in colours) and cause in str(end)


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("mp4", "frag_every_frame+empty_moov+default_base_moof"),  # as go2rtc sends it
        ("mp4", "frag_keyframe+empty_moov"),
        ("mp4", "frag_keyframe"),
        *((kind, "") for kind in ("matroska", "flv", "mpegts", "avi", "asf", "h264")),
    ],
)
def test_a_live_stream_that_ends_is_lost_whatever_its_container_and_title(http_camera, filmed, kind, flags):
    body = filmed(kind, {"movflags": flags} if flags else {}, title="Kasse é".encode("latin-1"))
    colours, end = read(http_camera(lambda _: answer(body)).address())
    assert len(colours) == 12 and colours[-1] == pytest.approx(filmed.colour, abs=4)
    assert isinstance(end, SourceError) and "it has ended" in str(end)


@pytest.mark.parametrize(
    ("kind", "flags", "length"),
    [
        ("mp4", "", True),
        ("mp4", "frag_keyframe+empty_moov", True),
        ("mpegts", "", True),
        ("matroska", "", False),
    ],
)
def test_a_recording_is_played_once(http_camera, filmed, kind, flags, length):
    body = filmed(kind, {"movflags": flags} if flags else {}, piped=False)
    if (kind, flags) == ("mp4", ""):  # its index is put far enough from its frames to need a seek
        at = body.index(b"moov") - 4
        body = body[:at] + (10**6).to_bytes(4) + b"free".ljust(10**6 - 4) + body[at:]

    def part(request):
        start = int(re.search(r"\d+", request.headers["Range"])[0]) if length else 0
        return answer(body[start:], status=206 if length else 200, length=length)

    colours, end = read(http_camera(part).address())
    assert len(colours) == 12 and isinstance(end, SourceEnded)


@pytest.mark.parametrize("status", [None, 461, 400, 500])
def test_rtsp_goes_over_tcp_or_else_over_udp_whatever_its_title(rtsp_camera, filmed, status):
    camera = rtsp_camera(refusals={"RTP/AVP/TCP": status} if status else {}, title="Kassé".encode("latin-1"))
    colours, end = read(camera.address(), 3)
    assert end is None and colours[-1] == pytest.approx(filmed.colour, abs=4)
    assert any("client_port" in request for request in camera.asked) == bool(status)


def test_encrypted_rtsp_never_falls_back_to_udp(rtsp_camera, certificate):
    camera = rtsp_camera(own := certificate("camera"), refusals={"RTP/AVP/TCP": 461})
    assert isinstance(read(camera.address(), 1, own.file)[1], SourceError)
    assert [("client_port" in each) for each in camera.asked if each.startswith("SETUP")] == [False]


@pytest.fixture(params=["https", "rtsps"])
def encrypted(request, http_camera, rtsp_camera):
    if request.param == "https":
        return lambda *shown: http_camera(behind_login, *shown)
    return lambda *shown: rtsp_camera(*shown, login=BASIC)


def test_a_server_that_is_not_trusted_is_sent_nothing(encrypted, certificate, monkeypatch):
    authority, own = certificate("authority"), certificate("127.0.0.1")
    elsewhere, expired = certificate("other.example", authority), certificate("127.0.0.1", days=-1)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))  # as one of the system's
    for shown, trusted, cause in [
        (own, None, "self.signed"),
        (elsewhere, None, "mismatch"),
        (elsewhere, authority, "mismatch"),
        (certificate("127.0.0.1"), own, "self.signed"),
        (certificate("127.0.0.1", authority), own, "issuer"),
        (expired, expired, "expired"),
    ]:
        camera = encrypted(shown)
        end = read(camera.address(LOGIN), 1, trusted and trusted.file)[1]
        assert (
            re.search(f"not trusted .*{cause}.*TWICELOOK_CAMERA_CERTIFICATE", str(end)) and not camera.asked
        )


def test_a_server_is_trusted_by_its_signer_or_by_its_own_certificate(encrypted, certificate, monkeypatch):
    authority = certificate("authority")
    signed, by_its_maker = certificate("127.0.0.1", authority), certificate("*.cameras.example", authority)
    own, old = certificate("camera.local"), certificate("IP Camera", alt_name=False)
    (der := own.file.with_suffix(".cer")).write_bytes(ssl.PEM_cert_to_DER_cert(own.file.read_text()))
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    for shown, file in [
        (signed, None),
        (signed, authority.file),
        (by_its_maker, by_its_maker.file),
        (own, der),
        (old, old.with_key),
    ]:
        colours, end = read(encrypted(shown).address(LOGIN), 1, file)
        assert (len(colours), end) == (1, None)


def test_every_connection_is_checked_not_only_the_first(encrypted, certificate):
    camera = encrypted(own := certificate("camera"), certificate("camera"))
    assert isinstance(read(camera.address(LOGIN), 1, own.file)[1], SourceError)
    assert BASIC not in "".join(map(str, camera.asked))


@pytest.mark.parametrize(
    "content", [None, b"", b"words", f"{ssl.PEM_HEADER}\nAAAAA\n{ssl.PEM_FOOTER}".encode()]
)
def test_a_file_that_is_no_certificate_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "a.pem").write_bytes(content)
    with pytest.raises(TwicelookError, match="certificate cannot be read") as refused:
        stream_reader("https://127.0.0.1:9/a", tmp_path / "a.pem")
    assert str(tmp_path) not in str(refused.value)


def test_a_redirect_does_not_take_the_password_to_another_server(http_camera):
    def moved(request):
        return behind_login(request) if request.path == "/b" else answer(b"", f"Location: {to}", status=302)

    camera, other, to = http_camera(moved), http_camera(behind_login), "/b"
    assert greys(read(camera.address(LOGIN), 1)[0]) == [90]
    to = other.address()
    assert isinstance(read(camera.address(LOGIN), 1)[1], LoginError)
    assert [each["Authorization"] for each in other.asked] == [None]


@pytest.mark.parametrize("offer", ['qop="auth,auth-int"', 'algorithm=SHA-256, qop="auth"', 'opaque="x"'])
def test_a_digest_login_outlasts_its_nonce_and_is_in_no_log(http_camera, offer, caplog):
    caplog.set_level("DEBUG")

    def hashed(*parts):
        return hashlib.new("sha256" if "SHA" in offer else "md5", ":".join(parts).encode()).hexdigest()

    def digest(request):
        sent = dict(re.findall(r'(\w+)="?([^",]*)', request.headers["Authorization"] or ""))
        nonce = f"n{len(given) // 2}"
        proof = [sent.get(key, "") for key in ("nc", "cnonce", "qop")] * ("qop" in offer)
        right = hashed(hashed("kim", "a, b", "p@ss/[é]"), nonce, *proof, hashed("GET", request.path))
        if sent.get("response") == right:
            given.append(sent.get("nc"))
            return snapshot()
        others = 'Basic realm="a", Digest realm="a", nonce="0", algorithm=MD6'
        asks = others, f'Digest realm="a, b", nonce="{nonce}", {offer}'
        return answer(b"", *(f"WWW-Authenticate: {each}" for each in asks), status=401)

    camera, given = http_camera(digest), []
    assert (
        greys(read(camera.address("kim:p@ss%2F[é]") + f'/{{a}}?size="1 2"&pwd={PASSWORD}', 3)[0]) == [90] * 3
    )
    assert len(camera.asked) == 5 and ("qop" not in offer or given == ["00000001", "00000002", "00000001"])
    camera.asked.clear()
    assert isinstance(read(camera.address(LOGIN))[1], LoginError) and len(camera.asked) == 2
    assert PASSWORD not in caplog.text


def test_a_wrong_password_is_sent_once(encrypted, certificate):
    camera = encrypted(own := certificate("camera"))
    assert isinstance(read(camera.address("kim:wrong"), 1, own.file)[1], LoginError)
    assert "".join(map(str, camera.asked)).count("Authorization: Basic") == 1


def test_a_camera_that_forbids_is_told_from_one_that_is_away(http_camera, rtsp_camera):
    cameras = [http_camera(lambda _, status=status: answer(b"", status=status)) for status in (403, 429)]
    for camera in [*cameras, rtsp_camera(refusals={"OPTIONS": 403})]:
        assert isinstance(read(camera.address(LOGIN))[1], ForbiddenError) and len(camera.asked) == 1
        camera.shutdown()
        camera.server_close()
        assert isinstance(read(camera.address(LOGIN))[1], UnreachableError)


def test_tries_slow_down_until_a_frame_comes_and_stop_at_a_refused_login():
    frame, waits = RawFrame.of(picture(90)), []
    errors = [*[SourceError] * 7, *[ForbiddenError] * 7, UnreachableError, frame, SourceError, LoginError]
    script = iter([frame, *errors, frame])

    def frames():
        while (step := next(script)) is frame:
            yield frame
        raise step("No.")

    feed = Feed(frames)
    feed._stop.wait = waits.append
    with feed, pytest.raises(LoginError):
        while True:
            feed.take()
    assert waits == [0, 0.5, 1, 2, 4, 8, 15, 15, 30, 60, 120, 240, 480, 900, 900, 1, 0.5]
    assert next(script) is frame


def test_the_command_trusts_the_certificate_and_stops_at_a_refused_login(twicelook, changing_password):
    command = "watch", changing_password.address, "--method", "foreground", "--json"
    done = twicelook(*command, "--certificate", changing_password.file)
    assert done.returncode == 2 and "401 Unauthorized" in done.stderr and len(changing_password.asked) == 7
    assert '"source_lost"' in done.stdout and changing_password.password not in done.stdout + done.stderr


def test_a_sale_gets_its_bill_before_a_refused_login_ends_the_watch(changing_password):
    with pytest.raises(TwicelookError, match="not trusted"):
        next(watch(changing_password.address, method="foreground"))
    options, told = {"certificate": changing_password.file, "started": lambda lane: lane.scan("Mint")}, []
    with pytest.raises(TwicelookError, match="401 Unauthorized"):
        for event in watch(changing_password.address, method="foreground", **options):
            told.append(event)
    assert [each.kind for each in told if each.event == "finding"] == ["cannot_tell"] and told[-1].ended


@pytest.mark.parametrize("device", ["/dev/video0", "/dev/video120", "/dev/v4l/by-id/usb-cam-video-index0"])
def test_a_camera_is_read_by_its_device(capture, device):
    with Feed(open_source(device)) as feed:
        assert feed.take(5).size == (96, 64)
    assert capture.opened == [(device, cv2.CAP_V4L2)]


def test_on_macos_the_main_thread_asks_for_the_camera(capture, monkeypatch):
    monkeypatch.setattr(devices, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(devices, "_ANSWER_GAP", 0)
    capture.asks = 3  # the person takes a while to answer
    with Feed(open_source(0)) as feed:
        assert feed.take(5).size == (96, 64)
