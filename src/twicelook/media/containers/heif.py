"""HEIF and AVIF (ISO/IEC 23008-12): boxes that list items, their properties and their references."""

from collections.abc import Iterator
from dataclasses import dataclass, field

_IN_FILE, _IN_IDAT = 0, 1

_Box = tuple[bytes, bytes]


@dataclass
class _Item:
    type: bytes
    properties: list[_Box] = field(default_factory=list)
    references: dict[bytes, list[int]] = field(default_factory=dict)


class _Reader:
    """Big-endian numbers in turn, from a box that starts with a version and flags."""

    def __init__(self, body: bytes, at: int = 4) -> None:
        self.body, self.at = body, at
        self.version, self.flags = body[0], int.from_bytes(body[1:4])

    def number(self, size: int) -> int:
        self.at += size
        if self.at > len(self.body):
            raise ValueError("a box is cut short")
        return int.from_bytes(self.body[self.at - size : self.at])


def code_points(data: bytes) -> tuple[int, int] | None:
    """The H.273 numbers of the primaries and the transfer curve, if the picture or its tiles state them."""
    primary, items = _items(_meta(data))
    for number in (primary, *items[primary].references.get(b"dimg", [])[:1]):
        for kind, body in items[number].properties:
            if kind == b"colr" and body.startswith(b"nclx"):
                return int.from_bytes(body[4:6]), int.from_bytes(body[6:8])
    return None


def stored_exif(data: bytes) -> bytes:
    """The primary picture's EXIF as a TIFF structure, or nothing."""
    meta = _meta(data)
    primary, items = _items(meta)
    for number, item in items.items():
        if item.type == b"Exif" and primary in item.references.get(b"cdsc", []):
            content = _content(number, meta, data)
            return content[4 + int.from_bytes(content[:4]) :]
    return b""


def _boxes(data: bytes, at: int = 0) -> Iterator[_Box]:
    while at + 8 <= len(data):
        size, header = int.from_bytes(data[at : at + 4]) or len(data) - at, 8
        if size == 1:
            size, header = int.from_bytes(data[at + 8 : at + 16]), 16
        if size < header:
            return
        yield data[at + 4 : at + 8], data[at + header : at + size]
        at += size


def _meta(data: bytes) -> dict[bytes, bytes]:
    return dict(_boxes(next((body for kind, body in _boxes(data) if kind == b"meta"), b""), 4))


def _items(meta: dict[bytes, bytes]) -> tuple[int, dict[int, _Item]]:
    """The primary item's number, and every item."""
    items = {}
    for _, body in _boxes(meta[b"iinf"], 8 if meta[b"iinf"][0] else 6):
        entry = _Reader(body)
        number, _protection = entry.number(4 if entry.version > 2 else 2), entry.number(2)
        items[number] = _Item(entry.number(4).to_bytes(4))
    for kind, body in _boxes(meta.get(b"iref", b""), 4):
        link, size = _Reader(body, 0), 4 if meta[b"iref"][0] else 2
        targets = items.get(link.number(size), _Item(b"")).references.setdefault(kind, [])
        targets += [link.number(size) for _ in range(link.number(2))]
    properties = list(_boxes(dict(_boxes(meta[b"iprp"]))[b"ipco"]))
    for table in (_Reader(body) for kind, body in _boxes(meta[b"iprp"]) if kind == b"ipma"):
        size = 2 if table.flags & 1 else 1
        for _ in range(table.number(4)):
            item = items.get(table.number(4 if table.version else 2), _Item(b""))
            for _ in range(table.number(1)):
                if index := table.number(size) % (1 << (8 * size - 1)):  # the top bit marks it as essential
                    item.properties.append(properties[index - 1])
    return int.from_bytes(meta[b"pitm"][4:]), items


def _content(item: int, meta: dict[bytes, bytes], data: bytes) -> bytes:
    table, content = _Reader(meta[b"iloc"]), b""
    (offset_size, length_size), (base_size, index_size) = (divmod(table.number(1), 16) for _ in range(2))
    size = 4 if table.version > 1 else 2
    for _ in range(table.number(size)):
        number = table.number(size)
        stored = table.number(2) & 15 if table.version else _IN_FILE
        _other_file, base = table.number(2), table.number(base_size)
        for _ in range(table.number(2)):
            table.number(index_size if table.version else 0)
            start, length = base + table.number(offset_size), table.number(length_size)
            if number == item:
                if not 0 < length <= len(data) - len(content):
                    raise ValueError("an item has no bounds, or overlaps itself")
                content += {_IN_FILE: data, _IN_IDAT: meta.get(b"idat", b"")}[stored][start : start + length]
    return content
