"""Pascal VOC and CVAT, the two XML formats."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from twicelook.core.boxes import box_around
from twicelook.core.errors import InputError, some
from twicelook.core.files import MAX_TEXT_BYTES, read_bytes
from twicelook.datasets.dataset import Category, Collector, Dataset, Image, around_rotated, is_yes
from twicelook.datasets.formats.folders import files_under, without_suffix
from twicelook.datasets.formats.yolo_splits import training_notes

_MOST_TAGS = 5_000_000  # each takes some hundred bytes of memory, however short it is
_SCORE_NAMES = ("score", "confidence", "conf")


def read_xml(path: Path, *, one_based: bool = False) -> Dataset:
    """One file or a folder of them. Each file's root element says which of the two formats it is."""
    files = files_under(path, {".xml"})
    found, formats, skipped = Collector(), set(), set[str]()
    for file in files:
        root = _parse(file)
        if root.tag == "annotation":
            name = file.relative_to(path).as_posix() if path.is_dir() else file.name
            _add_voc(found, file, name.rpartition(".")[0] or name, root, one_based)
            formats.add("voc-1based" if one_based else "voc")
        elif root.tag == "annotations":
            _add_cvat(found, file, root, skipped)
            formats.add("cvat")
        else:
            raise InputError(f"{file} is neither Pascal VOC nor CVAT: its root element is <{root.tag}>.")
    if len(formats) > 1:
        raise InputError(f"{path} mixes Pascal VOC and CVAT files. Name one file, or a folder of one kind.")
    notes = [f"{path}: shapes that enclose nothing were left out: {some(sorted(skipped))}."] * bool(skipped)
    if "cvat" not in formats:
        notes += training_notes(path, [file.relative_to(path).as_posix() for file in files])
    return found.dataset(path, formats.pop() if formats else "voc", files, notes=notes)


def _parse(file: Path) -> Element:
    if (data := read_bytes(file, MAX_TEXT_BYTES)).count(b"<") > _MOST_TAGS:
        raise InputError(f"{file} is past the limit of {_MOST_TAGS:,} tags. Export it as COCO.")
    # ElementTree fetches no outside entity, and its parser bounds the expansion of inner ones.
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file} is not valid XML ({error}).") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {key.rpartition("}")[2].lower(): value for key, value in element.attrib.items()}
    return root


def _text(element: Element, path: str) -> str:
    return " ".join(element.findtext(path, "").split())


def _number(place: str, name: str, text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        raise InputError(f"{place}: {name} is {f'{text!r}, not a number' if text else 'missing'}.") from None


def _score(place: str, values: dict[str, str]) -> float | None:
    return next((_number(place, name, values[name]) for name in _SCORE_NAMES if values.get(name)), None)


def _add_voc(found: Collector, file: Path, stem: str, root: Element, one_based: bool) -> None:
    # Renaming a picture and its XML file leaves <filename> behind, so the XML file's own name decides.
    stated = _text(root, "filename").replace("\\", "/").rpartition("/")[2]
    agrees = without_suffix(stated) == stem.rpartition("/")[2]
    name = stem + stated.removeprefix(without_suffix(stated)) if agrees else stem
    width, height = (
        _number(f"{file}", side, _text(root, f"size/{side}") or "0") for side in ("width", "height")
    )
    aliases = {} if agrees or not stated else {"filename": stated}
    image = found.add_image(Image(name, None, width, height, aliases))
    for number, item in enumerate(root.iterfind("object"), 1):
        place = f"{file}, object {number}"
        left, top, right, bottom = (
            _number(place, edge, _text(item, f"bndbox/{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax")
        )
        if one_based:
            left, top = left - 1, top - 1
        found.add_box(
            place,
            image,
            Category(name=_text(item, "name")),
            (left, top, right - left, bottom - top),
            _score(place, {name: _text(item, name) for name in _SCORE_NAMES}),
            difficult=is_yes(_text(item, "difficult")),
        )


def _add_cvat(found: Collector, file: Path, root: Element, skipped: set[str]) -> None:
    for label in root.iterfind("meta//labels/label"):
        if _text(label, "type") != "tag" and _text(label, "name"):
            found.add_category(Category(name=_text(label, "name")))

    def add(place: str, image: int, label: str, shape: Element) -> None:
        if is_yes(shape.get("outside")):
            return
        if (box := _cvat_box(place, shape)) is None:
            skipped.add(shape.tag)
            return
        values = shape.attrib | _attributes(shape)
        crowd = is_yes(values.get("iscrowd") or values.get("is_crowd"))
        category, difficult = Category(name=label.strip()), is_yes(values.get("difficult"))
        found.add_box(place, image, category, box, _score(place, values), crowd=crowd, difficult=difficult)

    for element in root.iterfind("image"):
        place = f"{file}, image {element.get('name') or element.get('id')}"
        width, height = (_number(place, side, element.get(side) or "0") for side in ("width", "height"))
        attributes = {key: value for key in ("subset", "task_id") if (value := element.get(key))}
        for tag in element.iterfind("tag"):
            attributes |= _attributes(tag) or {tag.get("label", "tag"): "yes"}
        image = found.add_image(Image(element.get("name"), element.get("id"), width, height, attributes))
        for number, shape in enumerate((shape for shape in element if shape.tag != "tag"), 1):
            add(f"{place}, shape {number}", image, shape.get("label", ""), shape)

    if root.find("track") is not None and root.find("image") is None:
        frames = {image.id: found.add_image(image) for image in _cvat_frames(file, root)}
        for track in root.iterfind("track"):
            for shape in track:
                place = f"{file}, track {track.get('id')}, frame {shape.get('frame')}"
                if shape.get("frame") in frames:
                    add(place, frames[shape.get("frame")], track.get("label", ""), shape)
                elif not is_yes(shape.get("outside")):
                    raise InputError(f"{place}: the frame is outside those that the file's <meta> declares.")


def _cvat_frames(file: Path, root: Element) -> Sequence[Image]:
    """The frames of a video task, named as CVAT names them when it exports them."""
    if len(root.findall("meta//task")) > 1:
        raise InputError(f"{file} holds tracks from several videos. Export it as 'CVAT for images'.")
    first, last, width, height = (
        _number(f"{file}", name, _text(root, f"meta//{name}"))
        for name in ("start_frame", "stop_frame", "original_size/width", "original_size/height")
    )
    if not 0 <= last - first < 10**6:
        raise InputError(f"{file}: frames {first:g} to {last:g} are not a range of under a million.")
    step = _text(root, "meta//frame_filter").removeprefix("step=")
    frame = Image(width=width, height=height)
    numbers = range(int(first), int(last) + 1, max(1, int(step)) if step.isdecimal() else 1)
    return [replace(frame, name=f"frame_{number:06d}", id=str(number)) for number in numbers]


def _attributes(element: Element) -> dict[str, str]:
    return {item.get("name", "").lower(): (item.text or "").strip() for item in element.iterfind("attribute")}


def _cvat_box(place: str, shape: Element) -> tuple[float, float, float, float] | None:
    def numbers(*names: str) -> list[float]:
        return [_number(place, name, shape.get(name)) for name in names]

    if shape.tag == "polygon":
        values = shape.get("points", "").replace(";", ",").split(",")
        if len(values) % 2:
            raise InputError(f"{place}: the polygon's points are not x,y pairs.")
        return box_around([_number(place, "a point", value) for value in values])
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return left, top, width, height
    degrees = _number(place, "rotation", shape.get("rotation") or "0")
    angle = math.radians(degrees)
    cos, sin = (abs(math.cos(angle)), abs(math.sin(angle))) if math.isfinite(angle) else (math.nan, math.nan)
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
        return x - across, y - down, 2 * across, 2 * down
    if shape.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        return around_rotated(left, top, right - left, bottom - top, degrees)
    return None
