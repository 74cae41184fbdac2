"""TIFF and BigTIFF: directories of fields that point to strips or tiles."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import numpy as np
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_MOST_PAGES = 16
_STRIPS, _TILES = (Base.StripOffsets, Base.StripByteCounts), (Base.TileOffsets, Base.TileByteCounts)
_SPACES = {0: "grey", 1: "grey", 2: "RGB", 3: "palette colour", 5: "CMYK", 6: "YCbCr", 8: "Lab", 9: "Lab"}


def pages(start: bytes, file: IO[bytes]) -> Iterator[Directory]:
    """With those that lie below another. A damaged directory ends them, and is left to the decoder."""
    header = start[: 16 if b"+" in start[2:4] else 8]
    with suppress(SyntaxError, OSError, ValueError, TypeError, OverflowError, struct.error):
        waiting = [Directory(header).next]
        for _ in range(_MOST_PAGES):
            if not (waiting := [place for place in waiting if place]):
                return
            file.seek(waiting.pop(0))
            (page := Directory(header)).load(file)
            yield page
            below = page.get(Base.SubIFDs, ())
            waiting += [*(below if isinstance(below, tuple) else [below])[:_MOST_PAGES], page.next]


def unread_kind(data: bytes) -> str | None:
    """What a TIFF is that no decoder took, if its directory is sound and all its strips are there."""
    with suppress(TypeError):  # a field that holds text
        page = next(pages(data, io.BytesIO(data)), Directory())
        starts, lengths = (page[tag] for tag in (_TILES if Base.TileOffsets in page else _STRIPS))
        if np.add(starts, lengths).max() <= len(data) and page[Base.ImageWidth] and page[Base.ImageLength]:
            space = _SPACES.get(page[Base.PhotometricInterpretation], "camera raw or special colour")
            extra = " with transparency or another extra channel" if Base.ExtraSamples in page else ""
            bits, compression = page[Base.BitsPerSample][0], page[Base.Compression]
            return f"a TIFF in {space}{extra} ({bits} bits a channel, compression {compression})"
    return None
