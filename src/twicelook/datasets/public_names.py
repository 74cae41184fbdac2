"""Giving images their public names as they come in. Labelling tools often write full paths."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from twicelook.core.privacy import is_rooted, public_names, quoted, with_texts
from twicelook.datasets.dataset import Image


def with_public_names(images: Sequence[Image]) -> Sequence[Image]:
    if not any(is_rooted(image.label) for image in images):
        return images
    names = public_names((image.label for image in images), keep_folders=True)
    return [replace(image, public_name=names[image.label]) for image in images]


def with_public_fields(images: Sequence[Image]) -> list[Image]:
    fields = public_fields([image.attributes for image in images])
    return [
        image if own == image.attributes else replace(image, attributes=own)
        for image, own in zip(images, fields, strict=True)
    ]


def public_fields(records: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The images' own fields, with no full path among their values. Values that differed still differ."""
    texts = defaultdict(list)
    for record in records:
        for key, value in record.items():
            if isinstance(value, str):
                texts[key].append(value)
    names = {
        key: public_names(own, keep_folders=True) for key, own in texts.items() if any(map(is_rooted, own))
    }

    def public(key: str, value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        return names[key][value] if isinstance(value, str) and is_rooted(value) else with_texts(value, quoted)

    return [{key: public(key, value) for key, value in record.items()} for record in records]


def coco_with_public_names(data: bytes) -> bytes:
    """A COCO file to keep. One that has no full path in its images or its ``info`` is kept byte for byte."""
    if not isinstance(document := json.loads(data), dict) or not (images := document.get("images")):
        return data
    # Annotations refer to an id, even to one that looks like a path.
    public = [own | {"id": image["id"]} for own, image in zip(public_fields(images), images, strict=True)]
    changes = {"images": public, "info": with_texts(document.get("info"), quoted)}
    changes = {key: value for key, value in changes.items() if value != document.get(key)}
    return json.dumps(document | changes).encode() if changes else data
