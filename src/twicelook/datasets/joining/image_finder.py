"""When two sources mean the same image."""

from collections.abc import Sequence
from functools import cached_property

from twicelook.core.errors import InputError, some
from twicelook.core.keys import caseless
from twicelook.datasets.dataset import Image
from twicelook.datasets.formats.folders import without_suffix


class ImageFinder:
    """Finds an image among the truth's: by file name where both sides have one, otherwise by id."""

    def __init__(self, images: Sequence[Image]) -> None:
        self._images = images
        self._by_id = {image.id: at for at, image in enumerate(images) if image.id is not None}
        self._has_names = any(image.name for image in images)

    def find(self, image: Image, place: str) -> int | None:
        if image.name and self._has_names:
            found = self.by_name(image.name, place)
            if found is None and "filename" in image.attributes:
                found = self.by_name(str(image.attributes["filename"]), place)
            # A table's one image column may hold ids. A source with both is held to its names.
            return self._by_id.get(image.name) if found is None and image.id is None else found
        key = image.id or without_suffix(image.label)
        return self._by_id[key] if key in self._by_id else self.by_name(key, place)

    def by_name(self, name: str, place: str) -> int | None:
        for key in [name] if name in self._names else _keys(name):
            if len(found := self._names.get(key, [])) == 1:
                return found[0]
            if found:
                rivals = some([self._images[at].label for at in found])
                raise InputError(f"{place}: {name!r} could be any of the truth's images {rivals}.")
        return None

    @cached_property
    def _names(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for at, image in enumerate(self._images):
            for key in _keys(image.name or ""):
                index.setdefault(key, []).append(at)
        # The name inside a VOC file counts only where no file goes by it.
        for at, image in enumerate(self._images):
            for key in _keys(str(image.attributes["filename"])) if "filename" in image.attributes else ():
                index.setdefault(key, [at])
        return index


def _keys(name: str) -> list[str]:
    """Ways to refer to a file, most exact first: ever fewer folders, with and without its extension."""
    tail, keys = caseless(name).replace("\\", "/"), {name: None}
    while tail:
        keys[tail] = keys[stem := without_suffix(tail)] = None
        if stem.isdecimal():
            keys[stem.lstrip("0") or "0"] = None
        tail = tail.partition("/")[2]
    keys.pop("", None)
    return list(keys)
