"""The allow-list of metadata: what is read from a photo, and written anew into its delivered file."""

import html
import re
import struct
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image, TiffTags
from PIL.ExifTags import IFD, Base

SYNTHETIC_PERFORMER = "contains-synthetic-performer"
MAX_NOTICE_BYTES = 60_000
"""A JPEG segment holds 65,533 bytes, and the packet around the notice needs some of them."""

_ADOBE_RGB_INDEX, _UNCALIBRATED = "R03", 65535
_IPTC_CHARSET, _IPTC_KEYWORD, _IPTC_COPYRIGHT = b"\x1c\1\x5a", b"\x1c\2\x19", b"\x1c\2\x74"
_JPEG_XMP, _JPEG_MORE_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
# Patterns, not an XML parser: one stray "&" in a caption must not cost a photo its disclosure.
_SOURCE_TYPE = re.compile(r"DigitalSourceType[^<>]{0,200}?(?:resource\s*=\s*[\"']|>)\s*([\w:/.#-]{1,200})")
_SOURCE_TYPE_ATTRIBUTE = re.compile(r"DigitalSourceType\s*=\s*[\"']\s*([\w:/.#-]{1,200})")
_IPTC_SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"
_SYNTHETIC = re.compile("(?:trainedAlgorithmicMedia|compositeSynthetic)$", re.IGNORECASE)
_COMPUTED = re.compile("algorithmicMedia$", re.IGNORECASE)
# The key and its value, in CBOR or in JSON. C2PA has a term of its own for generated data.
_C2PA_SOURCE_TYPE = re.compile(
    rb"igitalSourceType.{2,8}?https?:[\w./\\]{1,60}digitalsourcetype\\?/"
    rb"(trainedAlgorithmic(?:Media|Data)|compositeWithTrainedAlgorithmicMedia|compositeSynthetic|algorithmicMedia)",
    re.DOTALL,
)
_C2PA_PART_HEADER = 16  # bytes that each JPEG segment of a manifest repeats
_LIST_ITEM = re.compile(r"<\w+:li\b([^<>]*)>([^<]*)")
_LANGUAGE = re.compile(r"xml:lang\s*=\s*[\"']([A-Za-z0-9-]{1,35})[\"']")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Tags:
    """All that a delivered file may say, apart from the colour profile that its container holds."""

    orientation: int = 1
    adobe_rgb: bool = False
    """Whether EXIF says so, as a camera does in place of a profile."""
    copyright: bytes = b""
    """The notice in EXIF, which names no encoding. It is carried as it is."""
    iptc: bytes = b""
    """The notice as IPTC records, with the one that names their encoding."""
    rights: tuple[tuple[str, str], ...] = ()
    """The notice in XMP: each language with its text."""
    source_type: str = ""
    synthetic_performer: bool = False

    def notices(self) -> "Tags":
        """What stays true of the picture once it is upright sRGB."""
        return replace(self, orientation=1, adobe_rgb=False)

    def exif(self) -> bytes:
        """A TIFF structure with no prefix, or nothing if there is nothing to say."""
        exif = Image.Exif()
        if self.orientation != 1:
            exif[Base.Orientation] = self.orientation
        if self.copyright:
            exif[Base.Copyright] = self.copyright
        if self.adobe_rgb:
            exif[IFD.Exif] = {Base.ColorSpace: _UNCALIBRATED, IFD.Interop: {1: _ADOBE_RGB_INDEX}}
        return exif.tobytes().removeprefix(b"Exif\0\0") if exif else b""

    def xmp(self) -> bytes:
        """A packet, or nothing if there is nothing to say."""
        body = ""
        for language, text in self.rights:
            item = f'<rdf:li xml:lang="{language}">{html.escape(_NOT_IN_XML.sub("", text), False)}</rdf:li>'
            body += item if len((body + item).encode()) <= MAX_NOTICE_BYTES else ""
        body = body and f"<dc:rights><rdf:Alt>{body}</rdf:Alt></dc:rights>"
        if self.synthetic_performer:
            body += f"<dc:subject><rdf:Bag><rdf:li>{SYNTHETIC_PERFORMER}</rdf:li></rdf:Bag></dc:subject>"
        if self.source_type:
            body += f"<Iptc4xmpExt:DigitalSourceType>{self.source_type}</Iptc4xmpExt:DigitalSourceType>"
        packet = (
            '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
            '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
            '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" '
            f'xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/">{body}</rdf:Description>'
            '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
        )
        return packet.encode() if body else b""


def read_tags(image: Image.Image, data: bytes, exif: Image.Exif, orientation: int) -> Tags:
    """``image`` is opened from ``data``. A PNG is loaded too, because its text may follow its pixels."""
    xmp, iptc = _xmp(image, data).decode(errors="replace"), _iptc(image)
    notice = b"".join(_iptc_values(iptc, _IPTC_COPYRIGHT)[:1])
    records = [(_IPTC_CHARSET, charset) for charset in _iptc_values(iptc, _IPTC_CHARSET)[:1]]
    records += [(b"\x1c\2\0", b"\0\4"), (_IPTC_COPYRIGHT, notice)]
    rights = _xmp_values(xmp, "rights")
    if not rights and (text := image.info.get("Copyright")):
        rights = [("x-default", str(text))]
    keywords = [text for _, text in _xmp_values(xmp, "subject")]
    keywords += [word.decode("latin-1") for word in _iptc_values(iptc, _IPTC_KEYWORD)]
    return Tags(
        orientation=orientation,
        adobe_rgb=_says_adobe_rgb(exif),
        copyright=(_exif_copyright(exif) or notice)[:MAX_NOTICE_BYTES],
        iptc=b"".join(mark + len(value).to_bytes(2) + value for mark, value in records) if notice else b"",
        rights=tuple(rights),
        source_type=_source_type(xmp, image, data),
        synthetic_performer=any(SYNTHETIC_PERFORMER in word.lower() for word in keywords),
    )


def _says_adobe_rgb(exif: Image.Exif) -> bool:
    with suppress(KeyError, OSError, ValueError, TypeError, struct.error):  # broken EXIF says nothing
        space = exif.get_ifd(IFD.Exif).get(Base.ColorSpace)
        # 1 is sRGB. 2 is not in the standard, but some cameras write it for Adobe RGB.
        return space == 2 or (space != 1 and exif.get_ifd(IFD.Interop).get(1) == _ADOBE_RGB_INDEX)
    return False


def _exif_copyright(exif: Image.Exif) -> bytes:
    notice = exif.get(Base.Copyright)
    stored = notice.encode("latin-1", "replace") if isinstance(notice, str) else notice  # as Pillow read it
    return stored.rstrip(b"\0 ") if isinstance(stored, bytes) else b""


def _source_type(xmp: str, image: Image.Image, data: bytes) -> str:
    """Content Credentials sign the whole file and cannot be kept, so what they disclose moves to XMP.

    A word of AI outweighs any other, since a camera's ``digitalCapture`` outlives a later edit.
    """
    stated = [*_SOURCE_TYPE_ATTRIBUTE.findall(xmp), *_SOURCE_TYPE.findall(xmp)]
    parts = [body for marker, body in getattr(image, "applist", []) if marker == "APP11"]
    for block in (data, b"".join(part[_C2PA_PART_HEADER:] for part in parts)):
        terms = _C2PA_SOURCE_TYPE.findall(block)
        stated += [_IPTC_SOURCE_TYPES + term.decode().replace("Data", "Media") for term in terms]
    return min(stated, key=lambda term: (not _SYNTHETIC.search(term), not _COMPUTED.search(term)), default="")


def _xmp(image: Image.Image, data: bytes) -> bytes:
    if image.format == "GIF":
        return data.partition(b"\x21\xff\x0bXMP DataXMP")[2].partition(b"\x01\xff\xfe")[0]
    if segments := [body for _, body in getattr(image, "applist", [])]:
        more = (body[len(_JPEG_MORE_XMP) + 40 :] for body in segments if body.startswith(_JPEG_MORE_XMP))
        return b"".join([*(body for body in segments if body.startswith(_JPEG_XMP)), *more])
    packet = image.info.get("xmp") or image.info.get("XML:com.adobe.xmp") or _raw_profile(image, "xmp")
    return packet if isinstance(packet, bytes) else str(packet).encode()


def _xmp_values(xmp: str, name: str) -> list[tuple[str, str]]:
    """The language and text of each item of a Dublin Core property, however it is written."""
    if opened := re.search(rf"<(\w+):{name}(?:\s[^<>]*)?(?<!/)>", xmp):
        inner = xmp[opened.end() :].partition(f"</{opened[1]}:{name}")[0]
        inner = re.sub(r"<!\[CDATA\[(.{0,4000}?)\]\]>", lambda text: html.escape(text[1]), inner, flags=re.S)
        items = _LIST_ITEM.findall(inner) or [("", inner.partition("<")[0])]
    else:
        attribute = re.search(rf"\s\w+:{name}\s*=\s*([\"'])([^<]*?)\1", xmp)
        items = [("", attribute[2])] if attribute else []
    return [
        (
            language[1] if (language := _LANGUAGE.search(attributes)) else "x-default",
            html.unescape(text.strip()),
        )
        for attributes, text in items
        if text.strip()
    ]


def _iptc(image: Image.Image) -> bytes:
    directory: Any = getattr(image, "tag_v2", {})
    if Base.IPTCNAA in directory:
        directory.tagtype[Base.IPTCNAA] = TiffTags.UNDEFINED  # most writers call the bytes numbers
        return records if isinstance(records := directory.get(Base.IPTCNAA), bytes) else b""
    resources = image.info.get("photoshop")
    if isinstance(resources, dict):
        return bytes(resources.get(0x0404, b""))
    return _raw_profile(image, "iptc") or _raw_profile(image, "8bim").partition(b"8BIM\4\4")[2]


def _iptc_values(records: bytes, mark: bytes) -> list[bytes]:
    values = []
    at = min((start for record in (b"\x1c\1", b"\x1c\2") if (start := records.find(record)) >= 0), default=0)
    while records[at : at + 1] == b"\x1c" and (length := int.from_bytes(records[at + 3 : at + 5])) < 0x8000:
        if records.startswith(mark, at):
            values.append(records[at + 5 : at + 5 + length])
        at += 5 + length
    return values


def _raw_profile(image: Image.Image, kind: str) -> bytes:
    """ImageMagick's way with PNG: a name, a length and then hexadecimal, in a text chunk."""
    with suppress(ValueError):
        return bytes.fromhex("".join(str(image.info.get(f"Raw profile type {kind}", "")).split()[2:]))
    return b""
