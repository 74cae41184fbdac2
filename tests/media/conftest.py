"""Cameras on loopback. Each films a plain colour, and notes what it was asked."""

import io
import re
import socket
import struct
import time
from itertools import count
from socketserver import StreamRequestHandler
from types import SimpleNamespace

import av
import numpy as np
import pytest

COLOUR = 200, 60, 40


@pytest.fixture(scope="session")
def filmed():
    """Gives the bytes of a short H.264 video. One that is ``piped`` is written as a live stream is."""

    def film(kind, options=None, frames=12, piped=True, title=b"Kasse _"):
        file = io.BytesIO()
        output = SimpleNamespace(write=file.write) if piped else file
        with av.open(output, "w", kind, options=options or {}) as container:
            stream = container.add_stream("libx264", 100, {"tune": "zerolatency", "g": "4"})
            stream.codec_context.width, stream.codec_context.height = 96, 64
            container.metadata["title"] = container.metadata["service_name"] = "Kasse _"
            for _ in range(frames):
                frame = av.VideoFrame.from_ndarray(np.full((64, 96, 3), COLOUR, np.uint8), "rgb24")
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return file.getvalue().replace(b"Kasse _", title)

    film.colour = COLOUR
    return film


@pytest.fixture
def rtsp_camera(listening, filmed):
    """``refusals`` maps a text in a request to the status that the request gets."""
    units = [unit.rstrip(b"\0") for unit in filmed("h264").split(b"\0\0\1")[1:]]

    def rtp_packets():
        stamp = 0
        for number in count():
            picture = (unit := units[number % len(units)])[0] & 31 in (1, 5)
            yield struct.pack(">BBHII", 0x80, 96 | picture << 7, number % 2**16, stamp, 1) + unit
            stamp += 900 * picture
            time.sleep(0.01 * picture)

    def start(*certificates, refusals=None, title=b"Lane", login=None):
        class Camera(StreamRequestHandler):
            def handle(self):
                port = None
                while request := b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n") + b"\n", b"\n")):
                    self.server.asked.append(text := request.decode())
                    status = next((code for part, code in (refusals or {}).items() if part in text), 200)
                    status = 401 if login and f"Basic {login}" not in text else status
                    head = f"RTSP/1.0 {status} -\r\n{re.search('CSeq: .*', text)[0]}\r\n"
                    head, body = head + 'WWW-Authenticate: Basic realm="a"\r\n' * (status == 401), b""
                    if status == 200 and text.startswith("DESCRIBE"):
                        body = b"v=0\r\ns=%s\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n" % title
                    elif status == 200 and text.startswith("SETUP"):
                        head += f"Session: 1\r\n{re.search('Transport: .*', text)[0]}\r\n"
                        port = re.search(r"client_port=(\d+)", text)
                    self.wfile.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
                    if status == 200 and text.startswith("PLAY"):
                        return self.play(port and int(port[1]))

            def play(self, port):
                with socket.socket(type=socket.SOCK_DGRAM) as udp:
                    if port:
                        udp.connect(("127.0.0.1", port))
                    for packet in rtp_packets():
                        if port:
                            udp.send(packet)
                        else:
                            self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

        return listening(Camera, "rtsp", certificates)

    return start
