"""A Function URL on this machine: HTTP to events and back, with Lambda's payload limit each way."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any

from deploy.photo_page.events import Response, as_json, fits

_TEXT = "text/", "application/json", "application/xml", "application/javascript"


def event_of(method: str, target: str, body: bytes = b"", headers: Mapping[str, str] = {}) -> dict[str, Any]:
    path, _, query = target.partition("?")
    lowered = {name.lower(): value for name, value in headers.items()}
    binary = bool(body) and not lowered.get("content-type", "").startswith(_TEXT)
    event = {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": lowered,
        "requestContext": {"http": {"method": method, "path": path, "protocol": "HTTP/1.1"}},
        "isBase64Encoded": binary,
    }
    text = b64encode(body).decode() if binary else body.decode(errors="replace")
    return event | {"body": text} if body else event


def server_for(handler: Callable[[object], Response], port: int = 0) -> ThreadingHTTPServer:
    one_at_a_time = Lock()  # as in one execution environment

    class Adapter(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            sent = self.rfile.read(int(self.headers.get("content-length", 0)))
            event = event_of(self.command, self.path, sent, dict(self.headers))
            with one_at_a_time:
                response = handler(event) if fits(event) else as_json({"Message": "Request too long"}, 413)
            if not fits(response):
                response = as_json({"Message": "Internal Server Error"}, 502)
            body = response["body"].encode()
            self.send_response(response["statusCode"])
            for name, value in (response["headers"] | {"content-length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_POST = do_GET

        def log_message(self, format: str, *args: Any) -> None:
            """Silent, because an address holds a photo's name."""

    return ThreadingHTTPServer(("127.0.0.1", port), Adapter)
