"""A camera's address, taken apart."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

import httpx2

from twicelook.core.errors import InputError

CONNECTING, WAITING = 10.0, 5.0
"""The seconds that a camera has to answer, and then to send more."""
ANY_SERVER = "http://camera"
"""For httpx, which spells and signs a target, and sends nothing."""
_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
# The login is taken out first, since urlsplit refuses a bracket in a password.
_LOGIN = re.compile(r"(\w+://)(?:([^/?#]*)@)?(.*)", re.DOTALL)


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    authority: str
    """The host, and the port if one was given."""
    target: str = field(repr=False)
    """The path and the query."""
    login: bytes | None = field(repr=False)
    """The name, a colon and the password."""
    text: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Address":
        try:
            if parts := _LOGIN.fullmatch(text):
                url = urlsplit(parts[1] + parts[3])
                if url.scheme in _PORTS and url.hostname:
                    target = httpx2.URL(ANY_SERVER + url.path + f"?{url.query}" * bool(url.query)).raw_path
                    login = unquote_to_bytes(parts[2]) if parts[2] else None
                    port = url.port or _PORTS[url.scheme]
                    return cls(url.scheme, url.hostname, port, url.netloc, target.decode(), login, text)
        except (ValueError, httpx2.InvalidURL):
            pass  # its message may repeat the password
        raise InputError(
            "The stream's address has no host, or its port is not a number. "
            "In a password, write / as %2F, ? as %3F and # as %23."
        )

    def moved_to(self, location: str) -> "Address":
        """The login goes along only to the same server, or to that host's encrypted one."""
        new = Address.parse(urljoin(f"{self.scheme}://{self.authority}{self.target}", location))
        same = (new.scheme, new.port) == (self.scheme, self.port) or new.scheme == "https"
        return replace(new, login=new.login or self.login) if same and new.host == self.host else new
