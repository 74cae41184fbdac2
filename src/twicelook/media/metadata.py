"""Taking the location out of a file without touching its picture, and keeping its IPTC source type.

Tags are blanked where they lie. No offset in the file moves, so one routine serves every container.
"""

import re
import struct
import zlib
from contextlib import suppress

_BEFORE_EXIF = re.compile(rb"(?:^|Exif\0\0|EXIF....|\0\0\0[\0\6])\Z", re.DOTALL)
_GPS_POINTER = 0x8825
_TYPE_SIZES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8}
_PLACE = rb"([\w-]{1,30}:(?:GPS\w*|Gps\w*|City|State|Country\w*|Location\w*|Sublocation|L(?:ati|ongi)tude))"
_XMP_PLACES = re.compile(
    rb"(?<=\s)" + _PLACE + rb"\s*=\s*(?:\"[^\"]*\"|'[^']*')|<" + _PLACE + rb"(?:[^<>]*/>|[\s>].*?</\2>)",
    re.DOTALL,
)
_XMP_PACKET = re.compile(rb"<rdf:RDF.*?</rdf:RDF>", re.DOTALL)
_IPTC_PLACES = {26, 27, 90, 92, 95, 100, 101}
_CLIP_PLACE = re.compile(rb"[+-]\d\d\.\d{3,}[+-]\d{3}\.\d{3,}[+\-\d.]*/")
_SOURCE_TYPE = re.compile(rb"DigitalSourceType[^<>]{0,40}?[\"'>]\s*([\w:/.#-]{1,200})")


def without_location(data: bytes) -> bytes:
    """The same file, less its EXIF, XMP and IPTC location tags and that of a motion photo's clip."""
    return _png_without_location(data) if data.startswith(b"\x89PNG") else _blanked(data)


def source_type_xmp(xmp: bytes) -> bytes:
    """An XMP packet with nothing but the IPTC DigitalSourceType of ``xmp``, or nothing if it has none."""
    found = _SOURCE_TYPE.search(xmp)
    if not found:
        return b""
    return (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        b'<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
        b'Iptc4xmpExt:DigitalSourceType="' + found[1] + b'"/></rdf:RDF></x:xmpmeta>'
    )


def _blanked(data: bytes) -> bytes:
    file = bytearray(data)
    for start in (match.start() for mark in (rb"II\*\0", rb"MM\0\*") for match in re.finditer(mark, data)):
        if _BEFORE_EXIF.search(data[max(0, start - 8) : start]):
            with suppress(struct.error):  # it only looked like the start of EXIF
                _drop_gps(file, start)
    for packet in _XMP_PACKET.finditer(data):
        file[packet.start() : packet.end()] = _XMP_PLACES.sub(lambda tag: b" " * len(tag[0]), packet[0])
    for block in re.finditer(rb"8BIM\x04\x04.{0,260}?(?=\x1c[\x01\x02])", data, re.DOTALL):
        at = block.end()
        while data[at : at + 1] == b"\x1c" and at + 5 < len(data):
            end = min(len(data), at + 5 + int.from_bytes(data[at + 3 : at + 5]))
            if data[at + 1] == 2 and data[at + 2] in _IPTC_PLACES:
                file[at + 5 : end] = b" " * (end - at - 5)
            at = end
    if (clip := data.find(b"moov")) >= 0:
        for place in _CLIP_PLACE.finditer(data, clip):
            file[place.start() : place.end()] = b" " * len(place[0])
    return bytes(file)


def _drop_gps(file: bytearray, base: int) -> None:
    order = "<" if file[base] == ord("I") else ">"

    def directory(offset: int) -> list[tuple[int, int, int, int]]:
        (count,) = struct.unpack_from(f"{order}H", file, base + offset)
        return [struct.unpack_from(f"{order}HHII", file, base + offset + 2 + 12 * n) for n in range(count)]

    def erase(offset: int, length: int) -> None:
        file[base + offset : base + offset + length] = bytes(
            len(file[base + offset : base + offset + length])
        )

    (first,) = struct.unpack_from(f"{order}I", file, base + 4)
    entries = directory(first)
    for index, (tag, _, _, gps) in enumerate(entries):
        if tag == _GPS_POINTER:
            tags = directory(gps) if gps else []
            for _, kind, count, offset in tags:
                if 4 < (length := count * _TYPE_SIZES.get(kind, 1)) < 2**16:
                    erase(offset, length)
            erase(gps, 2 + 12 * len(tags) if tags else 0)
            here, end = base + first + 2 + 12 * index, base + first + 2 + 12 * len(entries) + 4
            file[here:end] = file[here + 12 : end] + bytes(12)
            struct.pack_into(f"{order}H", file, base + first, len(entries) - 1)
            return


def _png_without_location(data: bytes) -> bytes:
    """PNG has a checksum for each chunk and may compress its text, so its chunks are written anew."""
    chunks, at = [data[:8]], 8
    while at + 12 <= len(data):
        end = at + 12 + int.from_bytes(data[at : at + 4])
        kind, body = data[at + 4 : at + 8], data[at + 8 : end - 4]
        if kind == b"iTXt" and body.startswith(b"XML:com.adobe.xmp\0\1"):
            text = zlib.decompressobj().decompress(body[20:].split(b"\0", 2)[-1], 2**24)
            body = b"XML:com.adobe.xmp\0\0\0\0\0" + text
        if kind not in (b"eXIf", b"iTXt", b"tEXt", b"zTXt"):
            chunks.append(data[at:end])
        elif not body.lower().startswith((b"raw profile type", b"exif:gps")):  # ImageMagick's copies of EXIF
            body = _blanked(body)
            chunks.append(len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4))
        at = end
    return b"".join(chunks)
