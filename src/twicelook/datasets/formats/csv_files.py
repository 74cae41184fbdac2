"""Tables: boxes (Open Images, TensorFlow and Roboflow exports, or one's own), and image attributes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from twicelook.core.errors import InputError, some
from twicelook.core.tables import Row, Table, heading_key, read_table
from twicelook.datasets.dataset import Category, Collector, Dataset, Image, is_yes
from twicelook.datasets.joining.image_finder import ImageFinder

_IMAGE = ["file name", "image name", "file", "image path", "image file", "path", "photo", "image id", "frame"]
_SKU = ["class name", "label name", "category name", "product name", "label", "class", "category", "product"]
_BOX_FIELDS = {
    "image": _IMAGE,
    "sku": [*_SKU, "name", "category id", "class id", "label id"],
    "name": [],
    "bbox": ["box"],
    "score": ["confidence", "conf", "probability", "prob", "confidence score"],
    "xmax": ["x2", "right", "xbr", "max x"],
    "ymax": ["y2", "bottom", "ybr", "max y"],
    "xmin": ["x1", "left", "xtl", "min x", "bbox x", "bbox left", "x"],
    "ymin": ["y1", "top", "ytl", "min y", "bbox y", "bbox top", "y"],
    "cx": ["x center", "x centre", "center x", "centre x", "xc"],
    "cy": ["y center", "y centre", "center y", "centre y", "yc"],
    "bbox width": ["box width", "bbox w", "w", "width"],
    "bbox height": ["box height", "bbox h", "h", "height"],
    "image width": ["img width", "img w", "width"],
    "image height": ["img height", "img h", "height"],
    "iscrowd": ["crowd", "is group of"],
    "difficult": [],
}
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_LAYOUTS = (
    _CORNERS,
    ("cx", "cy", "bbox width", "bbox height"),
    ("xmin", "ymin", "bbox width", "bbox height"),
    ("bbox",),
)


def read_box_table(path: Path) -> Dataset:
    table = read_table(path, _BOX_FIELDS, ["image", "sku"])
    layout = next((names for names in _LAYOUTS if _has(table, names)), None)
    if layout is None:
        raise InputError(f"{path} needs columns xmin, ymin, xmax, ymax; x, y, w, h; cx, cy, w, h; or bbox.")
    # Beside corners, a plain width and height are the image's in TensorFlow's layout and the box's in others.
    size = ("image width", "image height")
    if not _has(table, size) and (layout == ("bbox",) or (layout == _CORNERS and _holds_image_sizes(table))):
        size = ("bbox width", "bbox height")
    # A detector's own table often gives each class by number and by name, and only the name can be joined.
    by_name = heading_key(table.header[table.columns["sku"]]) == "class" and "name" in table.columns
    sku = "name" if by_name and all(row["sku"].isdecimal() for row in table.rows) else "sku"

    rows_by_image: dict[str, list[Row]] = {}
    for row in table.rows:
        if not row["image"]:
            raise InputError(f"{table.where(row)}: the row names no image.")
        rows_by_image.setdefault(row["image"], []).append(row)
    spare = _constant_columns(table, list(rows_by_image.values()))

    found, reach = Collector(), 0.0
    for name, rows in rows_by_image.items():
        width, height = (table.number(rows[0], side) if rows[0][side] else 0 for side in size)
        image = found.add_image(Image(name, None, width, height, _attributes(table, rows[0], spare)))
        for row in rows:
            if not any(row[field] for field in layout):
                continue
            x, y, a, b = _listed(table, row) if len(layout) == 1 else (table.number(row, f) for f in layout)
            reach = max(reach, x, y, a, b)
            if layout == _CORNERS:
                a, b = a - x, b - y
            elif layout[0] == "cx":
                x, y = x - a / 2, y - b / 2
            score = table.number(row, "score") if row["score"] else None
            flags = {"crowd": is_yes(row["iscrowd"]), "difficult": is_yes(row["difficult"])}
            found.add_box(table.where(row), image, Category.written(row[sku]), (x, y, a, b), score, **flags)
    return found.dataset(path, "csv", [path], relative=0 < reach <= 1.5)


def _listed(table: Table, row: Row) -> tuple[float, float, float, float]:
    """A COCO box in one cell, as pandas saves it."""
    try:
        x, y, width, height = map(float, row["bbox"].strip("[]()").replace(",", " ").split())
    except ValueError:
        raise InputError(f"{table.where(row)}: {row['bbox']!r} is not [x, y, width, height].") from None
    return x, y, width, height


def _has(table: Table, fields: Sequence[str]) -> bool:
    return all(field in table.columns for field in fields)


def _holds_image_sizes(table: Table) -> bool:
    if "bbox width" not in table.columns or heading_key(table.header[table.columns["bbox width"]]) != "width":
        return False
    return any(
        abs(table.number(row, "xmax") - table.number(row, "xmin") - table.number(row, "bbox width")) > 1.5
        for row in table.rows
        if row["xmax"] and row["bbox width"]
    )


def _constant_columns(table: Table, images: Sequence[Sequence[Row]]) -> list[int]:
    """The other columns that describe the image, not the box: they never change within one image."""
    return [
        at
        for at, heading in enumerate(table.header)
        if heading
        and at not in table.columns.values()
        and all(row.cells[at] == rows[0].cells[at] for rows in images for row in rows)
    ]


def _attributes(table: Table, row: Row, columns: Sequence[int]) -> dict[str, object]:
    found = {table.header[at].lower(): _typed(table, row, at) for at in columns if row.cells[at]}
    return found | {"review": is_yes(found["review"])} if "review" in found else found


def _typed(table: Table, row: Row, column: int) -> object:
    """A measurement as a number. Words stay text, and so do bare digits, which may be a code like 007."""
    text = row.cells[column]
    try:
        return text if text.isalnum() or text[0].isalpha() else table.number_at(row, column)
    except InputError:
        return text


def with_attributes(truth: Dataset, path: Path) -> Dataset:
    """The truth with the further columns of a table that has a row for each image."""
    table = read_table(path, {"image": _IMAGE}, ["image"])
    columns = [at for at, heading in enumerate(table.header) if heading and at != table.columns["image"]]
    finder, images, lacking = ImageFinder(truth.images), list(truth.images), dict(enumerate(truth.images))
    for row in table.rows:
        if (at := finder.find(Image(row["image"]), table.where(row))) is not None:
            attributes = {**images[at].attributes, **_attributes(table, row, columns)}
            if lacking.pop(at, None) is None and attributes != images[at].attributes:
                raise InputError(f"{table.where(row)}: {row['image']!r} already has a different row.")
            images[at] = replace(images[at], attributes=attributes)
    note = f"{path} has no row for {some([image.label for image in lacking.values()])}."
    if lacking and len(lacking) == len(images):
        raise InputError(note)
    return replace(truth, images=images, notes=[*truth.notes, note] if lacking else truth.notes)
