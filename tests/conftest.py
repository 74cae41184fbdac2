import os
import shutil
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from types import SimpleNamespace

import pytest

# The tests run side by side, where threads that spin would only take time from each other.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",  # nothing listens here: the fixture `s3` starts a server
}

DATA = Path(os.environ.get("TWICELOOK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of real photos and labels, which is not part of the repository."""
    if not DATA.is_dir():
        missing = "the real test data is absent: name its folder in TWICELOOK_TEST_DATA"
        if os.environ.get("CI"):
            pytest.fail(missing)
        pytest.skip(missing)
    return DATA


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no core is left waiting at the end."""
    items.sort(
        key=lambda item: item.path.parent.name not in ("demo", "workspace", "web", "bench", "checkout")
    )


@pytest.fixture(autouse=True)
def _fresh_aws_clients():
    """A client remembers its endpoint, and tests change that."""
    from twicelook.core.s3 import aws_client

    aws_client.cache_clear()


@pytest.fixture(scope="session")
def s3():
    """A client of a moto server on loopback, which every process started from here uses for AWS."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        yield boto3.client("s3")
    server.stop()


@pytest.fixture
def bucket(s3):
    s3.create_bucket(Bucket=(name := f"test-{os.urandom(6).hex()}"))
    return name


@pytest.fixture(scope="module")
def cluster(s3):
    """Two Dask workers on loopback."""
    from distributed import LocalCluster

    where = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **where) as started:
        yield started


@pytest.fixture(scope="session")
def postgres():
    """The address of a PostgreSQL server that lasts for the session, on a socket in a folder of its own."""
    programs = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    if not programs:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's initdb is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(programs[0]).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "postgres", "-E", "UTF8", "-A", "trust", "--no-sync")
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -F", "start")
        yield f"postgresql://postgres@/{{}}?host={folder}"
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def on_postgres(postgres, monkeypatch):
    """Workspaces that are opened from the environment get an empty database there."""
    import psycopg

    with psycopg.connect(postgres.format("postgres"), autocommit=True) as db:
        db.execute(f"create database {(name := f'test_{os.urandom(6).hex()}')}")
    monkeypatch.setenv("TWICELOOK_DATABASE", postgres.format(name))


@pytest.fixture(params=["sqlite", "postgres"])
def workspace(request, tmp_path, monkeypatch):
    from twicelook.workspace.store.folder import Workspace

    if request.param == "postgres":
        request.getfixturevalue("on_postgres")
    monkeypatch.setenv("TWICELOOK_HOME", str(tmp_path / "home"))
    return Workspace.open()


@pytest.fixture(scope="session")
def twicelook():
    """Runs the installed command and returns the finished process."""

    def run(*arguments, env=None, cwd=None):
        return subprocess.run(
            [Path(sys.executable).with_name("twicelook"), *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            cwd=cwd,
        )

    return run


@pytest.fixture(scope="session")
def packshot():
    """Draws a bottle on white, or on another ground."""
    import numpy as np

    from twicelook.demo.photos import bottle, stand

    def draw(colour=(32, 104, 160), flavour="SEA SALT", ground=255, **placing):
        ground = np.full((1200, 1200, 3), ground, np.uint8)
        return stand(ground, bottle(colour, flavour), **placing)

    return draw


@pytest.fixture(scope="session")
def models():
    from twicelook.models.weights import fetch_models

    return fetch_models()


@pytest.fixture(scope="session")
def shop(tmp_path_factory, models):
    """The demo's drawn shop, with its products enrolled in ``catalog``. Copy what a test changes."""
    from twicelook import enrol
    from twicelook.demo.checkout import write_shop

    folder = tmp_path_factory.mktemp("shop")
    write_shop(folder, baskets=4)
    enrol(folder / "catalog", folder / "references", jobs=1)
    return folder


@pytest.fixture(scope="session")
def sale(tmp_path_factory):
    """The folder of the demo's drawn clip and its log."""
    from twicelook.demo.footage import write_sale

    write_sale(folder := tmp_path_factory.mktemp("sale"))
    return folder


@pytest.fixture(scope="session")
def numbered():
    """Writes a variable-rate clip whose frames show their numbers in binary. Gives the frames' times.

    The file is stored turned, with the rotation that a phone would record.
    """
    from fractions import Fraction

    import av
    import numpy as np

    def write(path, codec="libx264", rotation=0, count=150, start=0, options=None):
        stamps = np.cumsum([0, *np.random.default_rng(0).choice([20, 40, 40, 80, 120], count - 1)]).tolist()
        with av.open(str(path), "w", options=options or {}) as container:
            stream = container.add_stream(codec, 50, {"g": "25"})
            context = stream.codec_context
            context.width, context.height = (96, 256) if rotation % 180 else (256, 96)
            stream.time_base = context.time_base = Fraction(1, 50)
            context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            for index, stamp in enumerate(stamps):
                picture = np.full((96, 256, 3), 120, np.uint8)
                picture[:48] = np.repeat([40 + 170 * (index >> bit & 1) for bit in range(8)], 32)[:, None]
                frame = av.VideoFrame.from_ndarray(
                    np.ascontiguousarray(np.rot90(picture, -rotation // 90)), "rgb24"
                )
                frame.pts, frame.time_base = (start + stamp) // 20, Fraction(1, 50)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        if rotation:  # PyAV 16 cannot state one, so it goes into the track header's matrix
            cos, sin = (round(part(np.radians(rotation))) << 16 for part in (np.cos, np.sin))
            data = bytearray(path.read_bytes())
            struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, cos, -sin, 0, sin, cos)
            path.write_bytes(data)
        return [stamp / 1000 for stamp in stamps]

    return write


@pytest.fixture(scope="session")
def serving():
    """Runs `twicelook serve` on a free port for the length of a block, and gives an API client for it."""
    import httpx

    class Api(httpx.Client):
        def upload(self, path, files, **fields):
            sent = [("files", each) for each in files.items()]
            return self.post(f"/api/{path}", files=sent, data=fields)

        def until(self, run, condition):
            for _ in range(2400):
                if condition(now := self.get(f"/api/runs/{run}").json()):
                    return now
                time.sleep(0.05)
            raise AssertionError(f"it never came about: {now}")

        def finished(self, response, state="done"):
            assert response.status_code == 202, response.text
            run = self.until(response.json()["id"], lambda run: run["state"] not in ("queued", "running"))
            assert run["state"] == state, run["error"]
            return run

        def items(self, run, **filters):
            return self.get(f"/api/runs/{run['id']}/items", params=filters).json()["items"]

    @contextmanager
    def serve(home, *arguments, env=None):
        command = [Path(sys.executable).with_name("twicelook"), "serve", "--port", "0", *map(str, arguments)]
        env = os.environ | {"TWICELOOK_HOME": str(home)} | (env or {})
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
            try:
                address = process.stdout.readline().split()[-1]
                with Api(base_url=address, timeout=120, trust_env=False) as api:
                    api.process, api.address, api.home = process, address, home
                    yield api
            finally:
                process.kill()

    return serve


@pytest.fixture(scope="session")
def files_of():
    """The files under a folder as a browser would send them."""
    return lambda folder: {
        file.relative_to(folder.parent).as_posix(): file.read_bytes() for file in sorted(folder.rglob("*.*"))
    }


@pytest.fixture
def certificate(tmp_path):
    """Makes one for a name or an IP address. It signs itself, unless a ``signer`` is given."""
    from datetime import UTC, datetime, timedelta
    from ipaddress import ip_address

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def make(name, signer=None, days=1, alt_name=True):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        builder = x509.CertificateBuilder(
            signer.subject if signer else subject, subject, key.public_key(), x509.random_serial_number()
        )
        builder = builder.not_valid_before(now - timedelta(9)).not_valid_after(now + timedelta(days))
        builder = builder.add_extension(x509.BasicConstraints(not signer, None), critical=True)
        if alt_name:
            named = x509.IPAddress(ip_address(name)) if name[0].isdigit() else x509.DNSName(name)
            builder = builder.add_extension(x509.SubjectAlternativeName([named]), critical=False)
        signed, pem = builder.sign(signer.key if signer else key, hashes.SHA256()), serialization.Encoding.PEM
        (file := tmp_path / f"{signed.serial_number}.pem").write_bytes(signed.public_bytes(pem))
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (with_key := file.with_suffix(".key")).write_bytes(file.read_bytes() + secret)
        return SimpleNamespace(key=key, subject=subject, file=file, with_key=with_key)

    return make


@pytest.fixture(scope="session")
def eventually():
    """Waits for a function to give something true, and gives that."""

    def wait(condition):
        for _ in range(3000):
            if found := condition():
                return found
            time.sleep(0.02)
        raise AssertionError("it never came about")

    return wait


@pytest.fixture
def hook():
    """A webhook's server on loopback. It answers with ``status``, and keeps what it has taken."""
    import json
    import threading
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), hook.status
            hook.tries += 1
            hook.awake.wait()
            if status < 300:
                hook.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
                hook.events.append(json.loads(body))
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.send_header("Location", f"{hook.url}/elsewhere")
            self.end_headers()
            self.close_connection = hook.hangs_up

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook = SimpleNamespace(status=200, tries=0, requests=[], events=[], hangs_up=False, server=server)
        hook.url, hook.awake = f"http://127.0.0.1:{server.server_port}", threading.Event()
        hook.awake.set()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield hook
        hook.awake.set()
        server.shutdown()


@pytest.fixture
def broker(tmp_path, eventually):
    """Mosquitto on loopback. ``running`` starts it, and ``listening`` collects what it passes on."""
    import getpass
    import json
    import socket

    from paho.mqtt.client import CallbackAPIVersion, Client

    if not (program := shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Mosquitto is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def answers():
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", port)) == 0

    @contextmanager
    def running(*settings):
        own = f"user {getpass.getuser()}", "persistence true", f"persistence_location {tmp_path}/"
        lines = *own, f"listener {port} 127.0.0.1", *(settings or ["allow_anonymous true"])
        (tmp_path / "mosquitto.conf").write_text("\n".join([*lines, ""]))
        with subprocess.Popen([program, "-c", tmp_path / "mosquitto.conf"], stderr=subprocess.DEVNULL) as run:
            try:
                eventually(answers)
                yield
            finally:
                run.terminate()

    @contextmanager
    def listening():
        """The broker keeps this subscription, and its messages, while the listener is away."""
        client, heard, ready = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False), [], []
        client.on_message = lambda _, __, message: heard.append((message.topic, json.loads(message.payload)))
        client.on_subscribe = lambda *_: ready.append(True)
        client.connect("127.0.0.1", port)
        client.subscribe("#", qos=1)
        client.loop_start()
        eventually(lambda: ready)
        yield heard
        client.disconnect()
        client.loop_stop()

    return SimpleNamespace(url=f"mqtt://127.0.0.1:{port}", running=running, listening=listening)


@pytest.fixture(scope="session")
def with_barcode():
    """Gives a copy of an RGB or RGBA picture with a real EAN-13 on a white label, centred at (x, y).

    The label is 113 modules wide and 56 high, and a module is ``module`` pixels.
    """
    import numpy as np

    odd = "0001101 0011001 0010011 0111101 0100011 0110001 0101111 0111011 0110111 0001011".split()  # noqa: SIM905
    right = [each.translate(str.maketrans("01", "10")) for each in odd]
    even_places = (
        0b000000,
        0b001011,
        0b001101,
        0b001110,
        0b010011,
        0b011001,
        0b011100,
        0b010101,
        0b010110,
        0b011010,
    )

    def draw(picture, code, x, y, module=2):
        first, *digits = map(int, code.zfill(13))
        left = (
            right[d][::-1] if even_places[first] >> (5 - at) & 1 else odd[d]
            for at, d in enumerate(digits[:6])
        )
        bars = f"101{''.join(left)}01010{''.join(right[d] for d in digits[6:])}101"
        label = np.pad(
            np.tile([20 if bar == "1" else 245 for bar in bars], (48, 1)),
            ((4, 4), (9, 9)),
            constant_values=245,
        )
        label, picture = label.repeat(module, 0).repeat(module, 1), picture.copy()
        top, start = y - len(label) // 2, x - label.shape[1] // 2
        picture[top : top + len(label), start : start + label.shape[1], :3] = label[..., None]
        return picture

    return draw


@pytest.fixture
def listening():
    """Serves a handler until the test ends. With several certificates, each connection gets the next."""

    class Server(ThreadingTCPServer):
        daemon_threads = True

        def finish_request(self, request, address):
            with suppress(OSError):
                if self.shown:
                    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                    context.load_cert_chain((self.shown.pop(0) if self.shown[1:] else self.shown[0]).with_key)
                    request = context.wrap_socket(request, server_side=True)
                with request:
                    super().finish_request(request, address)

    def listen(handler, scheme, certificates):
        server = stack.enter_context(Server(("127.0.0.1", 0), handler))
        server.shown, server.asked = list(certificates), []
        host = f"127.0.0.1:{server.server_address[1]}"
        server.address = lambda login="": (
            f"{scheme}{'s' * bool(certificates)}://{login}{'@' * bool(login)}{host}/a"
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield listen


@pytest.fixture
def http_camera(listening):
    """``answer`` takes the request, and gives the bytes of the whole answer, or its pieces."""

    def start(answer, *certificates):
        class Camera(BaseHTTPRequestHandler):
            def do_GET(self):
                self.server.asked.append(self.headers)
                for piece in [given] if isinstance(given := answer(self), bytes) else given:
                    self.wfile.write(piece)

        return listening(Camera, "http", certificates)

    return start


@pytest.fixture
def changing_password(http_camera, certificate):
    """An HTTPS camera whose password is changed after it has given five pictures."""
    import cv2
    import numpy as np

    def respond(request):
        if len(camera.asked) > 6 or "Authorization" not in request.headers:
            return b'HTTP/1.1 401 -\r\nWWW-Authenticate: Basic realm="a"\r\nContent-Length: 0\r\n\r\n'
        jpeg = cv2.imencode(".jpg", np.random.default_rng(0).integers(60, 120, (64, 96), np.uint8))[
            1
        ].tobytes()
        return b"HTTP/1.1 200 -\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s" % (
            len(jpeg),
            jpeg,
        )

    camera, password = http_camera(respond, own := certificate("camera")), "hunter2secret"
    return SimpleNamespace(
        address=camera.address(f"kim:{password}"), password=password, file=own.file, asked=camera.asked
    )


@pytest.fixture
def capture(monkeypatch):
    """A mock of OpenCV's. As on macOS, it opens only after the main thread has asked ``asks`` times."""
    import cv2
    import numpy as np

    class Capture:
        opened, asks = list[tuple](), 0

        def __init__(self, *source):
            self.opened.append(source)
            self.set, self.release, self.allowed = lambda *_: None, lambda: None, Capture.asks <= 0
            Capture.asks -= threading.current_thread() is threading.main_thread()

        def isOpened(self):
            return self.allowed

        def read(self):
            time.sleep(0.01)
            return self.allowed, np.random.default_rng(0).integers(60, 120, (64, 96, 3), np.uint8)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return Capture
