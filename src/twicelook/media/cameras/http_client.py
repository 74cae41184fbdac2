"""Asking a camera over HTTP, with its login. The usual clients log the address, which may hold a password."""

import hashlib
import re
import secrets
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPResponse, responses

from twicelook.core.errors import InputError
from twicelook.media.cameras.address import CONNECTING, WAITING, Address
from twicelook.media.cameras.certificates import Trust
from twicelook.media.streams import SourceError

_REDIRECTS = 301, 302, 303, 307, 308
_MOST_REQUESTS = 8
_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}
_REPEATED: tuple[str, ...] = "realm", "nonce", "opaque"
_PARAMETER = re.compile(r'(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]*))')


class StatusError(SourceError):
    def __init__(self, status: int) -> None:
        super().__init__(f"it answered {status} {responses.get(status, '')}".strip())
        self.status = status


@dataclass
class _Challenge:
    """A server's request for a login: Digest (RFC 7616) with its parameters, or Basic without any."""

    digest: dict[str, str]
    _answers: int = 0

    @classmethod
    def of(cls, response: HTTPResponse) -> "_Challenge | None":
        offers = response.headers.get_all("WWW-Authenticate", [])
        for offer in offers:
            for part in re.split(r"(?i)(?:^|,)\s*(?=(?:basic|digest)\s)", offer):
                fields = {key.lower(): quoted or bare for key, quoted, bare in _PARAMETER.findall(part)}
                if part.lower().startswith("digest") and (challenge := cls(fields))._hash in _HASHES:
                    return challenge
        return cls({}) if any(re.search(r"(?i)\bbasic\b", offer) for offer in offers) else None

    @property
    def _hash(self) -> str:
        return self.digest.get("algorithm", "MD5").upper().removesuffix("-SESS")

    def answer(self, login: bytes, target: str) -> str:
        def hashed(*parts: str) -> str:
            return hashlib.new(_HASHES[self._hash], ":".join(parts).encode("latin-1")).hexdigest()

        name, _, password = login.decode("latin-1").partition(":")
        if not self.digest:
            return f"Basic {b64encode(f'{name}:{password}'.encode('latin-1')).decode()}"
        self._answers += 1
        nonce, own_nonce, count = self.digest.get("nonce", ""), secrets.token_hex(8), f"{self._answers:08x}"
        secret = hashed(name, self.digest.get("realm", ""), password)
        if self.digest.get("algorithm", "").upper().endswith("-SESS"):
            secret = hashed(secret, nonce, own_nonce)
        quoted = {key: value for key, value in self.digest.items() if key in _REPEATED}
        bare = {"algorithm": self.digest["algorithm"]} if "algorithm" in self.digest else {}
        proof = [nonce]
        if "qop" in self.digest:
            proof += count, own_nonce, "auth"
            quoted["cnonce"], bare["nc"], bare["qop"] = own_nonce, count, "auth"
        quoted |= {"username": name, "uri": target, "response": hashed(secret, *proof, hashed("GET", target))}
        pairs = [f'{key}="{value}"' for key, value in quoted.items()] + [f"{k}={v}" for k, v in bare.items()]
        return f"Digest {', '.join(pairs)}"


class HttpClient:
    """It sends the login only once it has been asked for it, and not again after it was refused."""

    def __init__(self, address: Address, trust: Trust) -> None:
        self._address, self._trust = address, trust
        self._challenges: dict[tuple[str, str], _Challenge] = {}

    def get(self, start: int = 0) -> HTTPResponse:
        """The answer from that byte on, if the server can skip. The caller closes it."""
        address, answered = self._address, set()
        for _ in range(_MOST_REQUESTS):
            earlier = self._challenges.get(server := (address.scheme, address.authority))
            response = self._ask(address, earlier, start)
            if response.status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                return response
            response.close()
            if response.status in _REDIRECTS and (location := response.getheader("Location")):
                address = _moved(address, location)
                continue
            asked = _Challenge.of(response) if response.status == HTTPStatus.UNAUTHORIZED else None
            # A Digest's nonce wears out, so a new one gets one answer.
            if not (asked and address.login) or server in answered or (earlier and not asked.digest):
                raise StatusError(response.status)
            self._challenges[server] = asked
            answered.add(server)
        raise SourceError("it redirects without end")

    def _ask(self, address: Address, challenge: _Challenge | None, start: int) -> HTTPResponse:
        headers = {"Host": address.authority, "User-Agent": "Twicelook", "Accept": "*/*"}
        headers |= {"Range": f"bytes={start}-", "Cache-Control": "no-cache", "Connection": "close"}
        if challenge and address.login:
            headers["Authorization"] = challenge.answer(address.login, address.target)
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
