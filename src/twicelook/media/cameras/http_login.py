"""A camera's login, in the best way that it offers. Basic and Digest are httpx's."""

import re
from collections.abc import Sequence
from contextlib import suppress

import httpx2

from twicelook.media.cameras.address import ANY_SERVER, Address

_NEXT_OFFER = re.compile(r"(?:^|,)\s*(?=(?:basic|digest)\b(?!\s*=))", re.IGNORECASE)


class Login:
    def __init__(self, login: bytes, address: Address, digest: str = "") -> None:
        """``digest`` is the server's challenge. Without one, it is Basic."""
        name, _, password = login.partition(b":")
        self.is_digest, self._answer = bool(digest), ""
        self._auth = (httpx2.DigestAuth if digest else httpx2.BasicAuth)(name, password)
        if digest:
            flow = self._auth.sync_auth_flow(_request(address))
            refusal = httpx2.Response(401, headers={"WWW-Authenticate": digest}, request=next(flow))
            self._answer = flow.send(refusal).headers["Authorization"]

    @classmethod
    def among(cls, headers: Sequence[str], address: Address) -> "Login | None":
        """Digest comes first, since it does not send the password itself."""
        if not address.login:
            return None
        offers = [offer for header in headers for offer in _NEXT_OFFER.split(header)]
        for offer in (each for each in offers if each.lower().startswith("digest ")):
            # It may want an algorithm that httpx lacks, and then offers another beside it.
            with suppress(httpx2.ProtocolError, NotImplementedError, KeyError, ValueError):
                return cls(address.login, address, offer)
        basic = any(each.lower().startswith("basic") for each in offers)
        return cls(address.login, address) if basic else None

    def header(self, address: Address) -> str:
        """For the next request. The first is the one that was turned down."""
        answer, self._answer = self._answer, ""
        return answer or next(self._auth.sync_auth_flow(_request(address))).headers["Authorization"]


def _request(address: Address) -> httpx2.Request:
    """It is never sent, and only its target is signed."""
    return httpx2.Request("GET", ANY_SERVER + address.target)
