"""An HTTP answer as a file for FFmpeg."""

import os
from http import HTTPStatus
from http.client import HTTPException, IncompleteRead

from twicelook.media.cameras.http_client import HttpClient
from twicelook.media.streams import SourceError

_FIRST_BYTES = 16  # which tell the kind of content
_OPENING = 2**16


class Body:
    """It seeks if the server can, as for a recording whose index comes last."""

    def __init__(self, client: HttpClient) -> None:
        self._client, self._response = client, client.get()
        self.content_type = self._response.headers.get_content_type()
        self.length = self._response.length
        self.opening = b""
        """The first of the bytes that have come."""
        self._failure: Exception | None = None
        self._position = self._arrived = 0
        while len(self.opening) < _FIRST_BYTES and self.read(_FIRST_BYTES):
            pass
        self._position = 0

    def read(self, size: int) -> bytes:
        """It waits only for the first byte. An error is kept for ``check``, since PyAV would print it."""
        try:
            data = b"" if self._failure else self.opening[self._position :][:size] or self._receive(size)
        except (OSError, HTTPException, SourceError) as error:
            data, self._failure = b"", error
        self._position += len(data)
        return data

    def _receive(self, size: int) -> bytes:
        if self.length is not None and self._position >= self.length:
            return b""
        if self._position != self._arrived:
            self._response.close()
            self._response = self._client.get(self._position)
            if self._response.status != HTTPStatus.PARTIAL_CONTENT:
                raise SourceError("it does not give the part of the recording that was asked for")
        data = self._response.read1(size)
        if not data and self.length is not None:
            raise IncompleteRead(b"")
        if self._position == len(self.opening) < _OPENING:
            self.opening += data
        self._arrived = self._position + len(data)
        return data

    def check(self) -> None:
        """Raise the error that ended the reading, if one did."""
        if self._failure:
            raise self._failure

    def seekable(self) -> bool:
        ranges = self._response.getheader("Accept-Ranges") == "bytes"
        return bool(self.length) and (ranges or self._response.status == HTTPStatus.PARTIAL_CONTENT)

    def seek(self, offset: int, whence: int) -> int:
        self._position = offset + {os.SEEK_CUR: self._position, os.SEEK_END: self.length or 0}.get(whence, 0)
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._response.close()
