"""Which TLS servers may be sent a camera's password."""

import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import certifi

from twicelook.core.errors import InputError
from twicelook.media.cameras.address import CONNECTING, Address

_PEM = re.compile(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", re.DOTALL)
_MOST_BYTES = 10**6  # several times the bundle of all public authorities


class Trust:
    """The public authorities and this system's, or else only the certificates in a file.

    A server that shows one of the file's certificates itself may go by any name, since a camera makes its own
    before it has an address. Every other certificate must be for the host that was asked for.
    """

    def __init__(self, file: Path | None = None) -> None:
        try:
            self._own = _certificates(file) if file else []
            self._by_name, self._by_itself = _context(self._own), _context(self._own) if file else None
        except OSError as error:
            cause = "It is not in PEM or DER." if isinstance(error, ssl.SSLError) else f"{error.strerror}."
            raise InputError(f"The camera's certificate cannot be read. {cause}") from None
        except ValueError:
            raise InputError("The camera's certificate cannot be read. It is not in PEM or DER.") from None
        if self._by_itself:
            self._by_itself.check_hostname = False

    def connect(self, address: Address) -> ssl.SSLSocket:
        """Raises ``ssl.SSLCertVerificationError`` for a server that is not trusted."""
        if self._by_itself:
            connection = _connect(self._by_itself, address)
            if connection.getpeercert(binary_form=True) in self._own:
                return connection
            connection.close()
        return _connect(self._by_name, address)

    @contextmanager
    def ffmpeg_options(self, address: Address) -> Iterator[dict[str, str]]:
        """Judge the server here, and hold FFmpeg's own connection to the certificate that passed.

        FFmpeg cannot judge it alone: it knows neither this system's authorities nor a certificate's own name,
        and it gives no cause.
        """
        with self.connect(address) as connection:
            certificate, fields = connection.getpeercert(binary_form=True) or b"", connection.getpeercert()
        with TemporaryDirectory(prefix="twicelook-") as folder:
            (file := Path(folder, "camera.pem")).write_text(ssl.DER_cert_to_PEM_cert(certificate), "ascii")
            name = _name_in(fields) if certificate in self._own else None
            yield {"tls_verify": "1", "ca_file": str(file), "verifyhost": name or address.host}


def _certificates(file: Path) -> list[bytes]:
    with file.open("rb") as opened:
        data = opened.read(_MOST_BYTES)
    return [ssl.PEM_cert_to_DER_cert(each) for each in _PEM.findall(data.decode("latin-1"))] or [data]


def _context(certificates: list[bytes]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if certificates:
        context.load_verify_locations(cadata=b"".join(certificates))
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # its maker may have signed a camera's own
        context.set_ciphers("HIGH:!aNULL:@SECLEVEL=1")  # many cameras have none of Python's choice
    else:
        context.load_default_certs()
        context.load_verify_locations(certifi.where())  # on macOS, Python finds none of the system's
    return context


def _connect(context: ssl.SSLContext, address: Address) -> ssl.SSLSocket:
    with socket.create_connection((address.host, address.port), CONNECTING) as plain:
        return context.wrap_socket(plain, server_hostname=address.host)


def _name_in(fields: Any) -> str | None:
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
    return names[0].replace("*", "any") if names else None
