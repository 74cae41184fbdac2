"""An address to its reader, and whatever goes wrong there to an error that holds no password."""

import os
import socket
import ssl
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path

import av

from twicelook.core.errors import InputError
from twicelook.core.files import as_path
from twicelook.media.cameras.address import Address
from twicelook.media.cameras.certificates import Trust
from twicelook.media.cameras.http_camera import http_frames
from twicelook.media.cameras.http_client import StatusError
from twicelook.media.cameras.rtsp_camera import rtsp_frames
from twicelook.media.streams import (
    ForbiddenError,
    Frames,
    LoginError,
    Reader,
    SourceError,
    UnreachableError,
    shown_address,
)

_CERTIFICATE = "TWICELOOK_CAMERA_CERTIFICATE"
_SCHEMES = {"rtsp": rtsp_frames, "rtsps": rtsp_frames, "http": http_frames, "https": http_frames}
_FORBIDDING = HTTPStatus.FORBIDDEN, HTTPStatus.LOCKED, HTTPStatus.TOO_MANY_REQUESTS


def stream_reader(address: str, certificate: Path | None = None) -> Reader:
    """``certificate`` holds the camera's own, or that of the authority which signed it."""
    scheme, _, rest = address.strip().partition("://")
    if (scheme := scheme.lower()) not in _SCHEMES:
        raise InputError("The address of a stream starts with rtsp://, rtsps://, http:// or https://.")
    trust = Trust(certificate or as_path(os.environ.get(_CERTIFICATE) or None))
    return partial(_frames, Address.parse(f"{scheme}://{rest}"), trust)


def _frames(address: Address, trust: Trust) -> Frames:
    try:
        yield from _SCHEMES[address.scheme](address, trust)
        kind, cause = SourceError, "it has ended"
    except (av.FFmpegError, OSError, HTTPException, SourceError, ValueError, IndexError) as error:
        kind, cause = _cause(error)
    # Raised out here, since a library's own error may have the whole address, and a traceback would show it.
    raise kind(f"Cannot read {shown_address(address.text)}: {cause}.")


def _cause(error: Exception) -> tuple[type[SourceError], str]:
    match error:
        case StatusError(status=HTTPStatus.UNAUTHORIZED) | av.error.HTTPUnauthorizedError():
            return LoginError, (
                "it refused the name or the password (401 Unauthorized). "
                "They are not tried again, since cameras lock out an address that keeps trying"
            )
        case StatusError(status=status):
            return ForbiddenError if status in _FORBIDDING else SourceError, str(error)
        case av.error.HTTPForbiddenError():
            return ForbiddenError, str(StatusError(HTTPStatus.FORBIDDEN))
        case ssl.SSLCertVerificationError():
            why = error.verify_message.rstrip(".")
            return SourceError, (
                f"its certificate is not trusted ({why}), so no password was sent. "
                f"To trust a camera's own certificate, name its file in {_CERTIFICATE}"
            )
        case ssl.SSLError():
            return SourceError, f"its encrypted connection failed ({error.reason or 'it was closed'})"
        case SourceError():
            return SourceError, str(error)
        case av.error.ExitError() | TimeoutError():
            return UnreachableError, "it does not answer"
        case ConnectionRefusedError() | socket.gaierror():
            return UnreachableError, error.strerror or "it does not answer"
        case HTTPException():
            return SourceError, "its answer broke off, or is not HTTP"
        case av.error.InvalidDataError():
            pass
        case av.FFmpegError() | OSError():
            return SourceError, error.strerror or "it failed"
    return SourceError, "it is not a stream that can be decoded"
