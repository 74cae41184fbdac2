"""Telling a camera's RAW file. Most are TIFF inside, and a decoder would take the preview for the photo."""

import re
from typing import IO

from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

from twicelook.media.containers import tiff

RAW = "a camera's RAW file"
_MARKS = {
    # ORF, RW2, RAF, MRW and X3F
    0: (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILMCCD-RAW", b"\0MRM", b"FOVb"),
    4: (b"ftypcrx ",),  # CR3
    6: (b"HEAPCCDR",),  # CRW
}
_AFTER_TIFF_HEADER = re.compile(rb"CR\x02\0|IIII.waR|MMMMRaw", re.DOTALL)  # CR2 and IIQ
_SENSOR_DATA = 32803, 34892  # photometric interpretations: a colour filter array, and linear raw
_MAKERS_CODINGS = 32767, 32769, 32770, 34713, 65000, 65535  # Sony, Epson, Samsung, Nikon, Kodak, Pentax


def hidden_picture(file: IO[bytes]) -> str | None:
    """What a file is, if its first picture is not the real one. The file is left at its start."""
    try:
        return _kind(file.read(24), file)
    finally:
        file.seek(0)


def _kind(start: bytes, file: IO[bytes]) -> str | None:
    if any(start.startswith(marks, at) for at, marks in _MARKS.items()):
        return RAW
    if not start.startswith(tiff.SIGNATURES):
        return None
    pages = list(tiff.pages(start, file))
    if _AFTER_TIFF_HEADER.match(start, 8) or any(map(_is_raw, pages)):
        return RAW
    widths = [width if isinstance(width := page.get(Base.ImageWidth), int) else 0 for page in pages]
    is_preview = pages and pages[0].get(Base.NewSubfileType) == 1 and widths[0] < max(widths)
    return "a TIFF or RAW file whose first page is only a preview" if is_preview else None


def _is_raw(page: Directory) -> bool:
    return (
        Base.DNGVersion in page
        or page.get(Base.PhotometricInterpretation) in _SENSOR_DATA
        or page.get(Base.Compression) in _MAKERS_CODINGS
    )
