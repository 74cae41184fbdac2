from pathlib import Path, PurePosixPath

import pytest

from twicelook.errors import InputError
from twicelook.photos.inputs import Entry, with_distinct_stems
from twicelook.photos.manifest import apply_manifest
from twicelook.photos.markets import load_market


def entries(*names):
    return [Entry(Path("shoot", name), PurePosixPath(name).with_suffix("")) for name in names]


def named(tmp_path, text, *names):
    (tmp_path / "list.csv").write_text(text, newline="")
    listed = apply_manifest(tmp_path / "list.csv", entries(*names), load_market("amazon"))
    return [(entry.path.name, str(entry.stem)) for entry in with_distinct_stems(listed)]


@pytest.mark.parametrize(
    "text",
    [
        "file,sku,role\nmugs/a.jpg,007,main\nmugs/b.png,007,secondary\n",
        "\ufeffSpring list\r\n\r\nSKU;Role;File Name\r\n007;MAIN;A.JPG\r\n;;\r\n007;Secondary;b\r\n",
        "file,sku\nC:\\Users\\me\\mugs\\a.jpg,007\n./mugs/b.png,007\n./mugs/b.png,007\n",
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, text):
    expected = [("a.jpg", "mugs/007.MAIN"), ("b.png", "mugs/007.PT01")]
    assert named(tmp_path, text, "mugs/a.jpg", "mugs/b.png") == expected


def test_a_sku_cannot_leave_the_output_folder(tmp_path):
    assert named(tmp_path, "file,sku\na.jpg,../../x\n", "a.jpg") == [("a.jpg", "_._.._x.MAIN")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,1,main", "line 2: a.jpg could be"),
        ("x/a.jpg,1,hero", "line 2: the role is 'hero'"),
        ("x/a.jpg,,main", "line 2: the SKU is empty"),
        ("x/a.jpg,1,main\ny/a.jpg,1,main", "line 3: 1 has a main image already"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        named(tmp_path, f"file,sku,role\n{rows}\n", "x/a.jpg", "y/a.jpg")


def test_stems_never_collide_even_where_case_is_ignored():
    distinct = with_distinct_stems(entries("a.png", "a.jpg", "A.JPG", "a-png.jpg", "b.jpg"))
    assert [str(entry.stem) for entry in distinct] == ["a-png", "a-jpg", "A-jpg-2", "a-png-2", "b"]


def test_a_manifest_without_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="lists no file"):
        named(tmp_path, "file,sku\n", "a.jpg")
