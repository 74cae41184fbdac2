"""Motion JPEG. Cameras get its parts' boundaries and lengths wrong, so only the JPEGs' markers count."""

import re
from collections.abc import Iterable, Iterator

import av

from twicelook.media.cameras.decoding import Decoder
from twicelook.media.streams import Frames, SourceError

MOST_BYTES = 50 * 10**6
"""Of one picture."""
START, _END = b"\xff\xd8", b"\xff\xd9"
_NEXT_START = re.compile(START)
_NEXT_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # the others lie within the coded pixels


def mjpeg_frames(chunks: Iterable[bytes]) -> Frames:
    # Without this option, a picture that was cut short is filled up and passed on.
    decoder = Decoder(av.CodecContext.create("mjpeg", "r"), err_detect="explode")
    for picture in _jpegs(chunks):
        try:
            frames = decoder.decode(av.Packet(picture))
        except av.FFmpegError:
            frames = [None]
        yield from frames


def _jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each as soon as its end has come. Segments are skipped whole, since one may hold a thumbnail."""
    data, at, within = bytearray(), 0, False
    for chunk in chunks:
        data += chunk
        while found := (_NEXT_MARKER if within else _NEXT_START).search(data, at):
            marker, (start, end) = found[0], found.span()
            if marker in (START, _END):
                if within:  # some cameras leave the end out
                    yield bytes(data[:start]) + _END
                del data[:start]
                at, within = len(marker), marker == START
            elif len(data) >= end + 2:
                at = end + int.from_bytes(data[end : end + 2])
            else:
                break
        else:
            at = max(at, len(data) - 1)
        if len(data) > MOST_BYTES:
            raise SourceError(f"it has sent {MOST_BYTES // 10**6} MB without a whole JPEG picture")
    if within:
        yield bytes(data) + _END
