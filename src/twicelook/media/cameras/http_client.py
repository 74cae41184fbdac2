"""Asking a camera over HTTP.

The clients of httpx and requests log each address, whose query may hold a password. They cannot trust a
server for its very certificate, and httpx refuses a malformed header. So ``http.client`` sends the requests,
and httpx only signs them.
"""

from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPResponse, responses

from twicelook.core.errors import InputError
from twicelook.media.cameras.address import CONNECTING, WAITING, Address
from twicelook.media.cameras.certificates import Trust
from twicelook.media.cameras.http_login import Login
from twicelook.media.streams import SourceError

_REDIRECTS = 301, 302, 303, 307, 308
_MOST_REQUESTS = 8


class StatusError(SourceError):
    def __init__(self, status: int) -> None:
        super().__init__(f"it answered {status} {responses.get(status, '')}".strip())
        self.status = status


class HttpClient:
    """It sends the login only once it has been asked for it, and not again after it was refused."""

    def __init__(self, address: Address, trust: Trust) -> None:
        self._address, self._trust = address, trust
        self._logins: dict[tuple[str, str], Login] = {}

    def get(self, start: int = 0) -> HTTPResponse:
        """The answer from that byte on, if the server can skip. The caller closes it."""
        address, answered = self._address, set()
        for _ in range(_MOST_REQUESTS):
            earlier = self._logins.get(server := (address.scheme, address.authority))
            response = self._ask(address, earlier, start)
            if response.status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                return response
            response.close()
            if response.status in _REDIRECTS and (location := response.getheader("Location")):
                address = _moved(address, location)
                continue
            offers = response.headers.get_all("WWW-Authenticate", [])
            asked = Login.among(offers, address) if response.status == HTTPStatus.UNAUTHORIZED else None
            # A Digest's nonce wears out, so a new one gets one answer.
            if not asked or server in answered or (earlier and not asked.is_digest):
                raise StatusError(response.status)
            self._logins[server] = asked
            answered.add(server)
        raise SourceError("it redirects without end")

    def _ask(self, address: Address, login: Login | None, start: int) -> HTTPResponse:
        headers = {"Host": address.authority, "User-Agent": "Twicelook", "Accept": "*/*"}
        headers |= {"Range": f"bytes={start}-", "Cache-Control": "no-cache", "Connection": "close"}
        if login:
            headers["Authorization"] = login.header(address)
        with closing(HTTPConnection(address.host, address.port, CONNECTING)) as connection:
            if address.scheme == "https":
                connection.sock = self._trust.connect(address)
            connection.request("GET", address.target, headers=headers)
            # The connection's own getresponse() would tie the answer's life to the connection's.
            response = HTTPResponse(connection.sock, method="GET")
            try:
                response.begin()
            except BaseException:
                response.close()
                raise
            connection.sock.settimeout(WAITING)
            return response


def _moved(address: Address, location: str) -> Address:
    try:
        if (new := address.moved_to(location)).scheme in ("http", "https"):
            return new
    except (InputError, ValueError):
        pass
    raise SourceError("it redirects to something that is not an HTTP address")
