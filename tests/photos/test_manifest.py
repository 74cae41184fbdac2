from pathlib import Path, PurePosixPath

import pytest

from twicelook.api.photos.naming.entries import Entry, with_distinct_stems
from twicelook.api.photos.naming.manifest import apply_manifest
from twicelook.api.photos.naming.name_checks import bulk_upload_warnings
from twicelook.core.errors import InputError
from twicelook.photos.markets import load_market


def entries(*names):
    return [Entry(Path("shoot", name), PurePosixPath(name).with_suffix("")) for name in names]


def named(tmp_path, text, *names):
    (tmp_path / "list.csv").write_text(text, "utf-8", newline="")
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
        ("x/a.jpg,mug,\ny/a.jpg,MUG,", "line 3: the SKUs mug and MUG differ only in letter case"),
        ("x/a.jpg,mug,main\ny/a.jpg,MUG,secondary", "line 3: the SKUs mug and MUG differ only"),
        ("x/a.jpg,A/B,\ny/a.jpg,A:B,", "line 3: the SKUs A/B and A:B would both have a file called A_B.MAIN"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        named(tmp_path, f"file,sku,role\n{rows}\n", "x/a.jpg", "y/a.jpg")


def test_stems_never_collide_even_where_case_is_ignored():
    distinct = with_distinct_stems(entries("a.png", "a.jpg", "A.JPG", "a-png.jpg", "b.jpg"))
    assert [str(entry.stem) for entry in distinct] == ["a-png", "a-jpg", "A-jpg-2", "a-png-2", "b"]


def test_skus_may_differ_in_case_where_their_files_go_by_other_names(tmp_path):
    listed = named(tmp_path, "file,sku,asin\na.jpg,x,B000000001\nb.jpg,X,B000000002\n", "a.jpg", "b.jpg")
    assert [stem for _, stem in listed] == ["B000000001.MAIN", "B000000002.MAIN"]


@pytest.mark.parametrize("role", ["main", "secondary"])
def test_two_skus_with_one_asin_and_other_photos_are_refused(tmp_path, role):
    text = f"file,sku,role,asin\na.jpg,MUG,main,B000000001\nb.jpg,CUP,{role},b000000001\n"
    with pytest.raises(InputError, match="line 3: the SKUs MUG and CUP share the identifier B000000001"):
        named(tmp_path, text, "a.jpg", "b.jpg")


def test_a_second_offer_with_the_same_photos_leaves_the_asin_to_the_first(tmp_path):
    text = "file,sku,asin\na.jpg,FBA,B000000001\nb.jpg,FBA,\na.jpg,FBM,B000000001\n"
    listed = named(tmp_path, text, "a.jpg", "b.jpg")
    assert [stem for _, stem in listed] == ["B000000001.MAIN", "B000000001.PT01", "FBM.MAIN"]


def test_a_sku_does_not_give_a_name_that_windows_keeps_for_a_device(tmp_path):
    listed = named(tmp_path, "file,sku\na.jpg,Con\nb.jpg,CONE\n", "a.jpg", "b.jpg")
    assert [stem for _, stem in listed] == ["_Con.MAIN", "CONE.MAIN"]


def test_a_manifest_without_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="lists no file"):
        named(tmp_path, "file,sku\n", "a.jpg")


@pytest.mark.parametrize(
    ("text", "stems"),
    [
        ("file,sku,type\na.jpg,A,Mug\nb.jpg,A,Mug\n", ["A.MAIN", "A.PT01"]),
        ("file,sku,type\na.jpg,A,secondary\nb.jpg,A,main\n", ["A.PT01", "A.MAIN"]),
        ("file,sku,role\na.jpg,A,pt03\nb.jpg,A,\n", ["A.PT03", "A.MAIN"]),
        ("file,sku,role\na.jpg,A,secondary\nb.jpg,A,PT01\n", ["A.PT02", "A.PT01"]),
        ("file,sku,type\na.jpg,A,Lifestyle\nb.jpg,A,Main\n", ["A.PT01", "A.MAIN"]),
        ("file,sku,Image Position\na.jpg,A,10\nb.jpg,A,9\n", ["A.PT01", "A.MAIN"]),
        ("file,sku,Main?\na.jpg,A,FALSE\nb.jpg,A,TRUE\n", ["A.PT01", "A.MAIN"]),
        ("file,sku\na.jpg,A\u00a01\u200b\n\u202ab.jpg,A 1\n", ["A 1.MAIN", "A 1.PT01"]),
        ('file,sku\na.jpg,\'007\nb.jpg,="007"\n', ["007.MAIN", "007.PT01"]),
    ],
)
def test_roles_are_read_as_sellers_write_them(tmp_path, text, stems):
    assert [stem for _, stem in named(tmp_path, text, "a.jpg", "b.jpg")] == stems


@pytest.mark.parametrize(
    ("heading", "cell", "identifier"),
    [
        ("UPC", "36000291452", "036000291452"),
        ("UPC", "1234567895", "001234567895"),
        ("ISBN", "306406152", "0306406152"),
        ("EAN", "4006381333931.0", "4006381333931"),
        ("Barcode", "'036000291452", "036000291452"),
    ],
)
def test_a_barcode_that_was_saved_as_a_number_is_whole_again(tmp_path, heading, cell, identifier):
    assert named(tmp_path, f"file,sku,{heading}\na.jpg,A,{cell}\n", "a.jpg")[0][1] == f"{identifier}.MAIN"


@pytest.mark.parametrize(
    "columns",
    ["sku,note\na.jpg,4.00638E+12,", "sku,EAN\na.jpg,A,4.00638e+12", "sku,EAN\na.jpg,A,4006380000000"],
)
def test_a_number_that_a_spreadsheet_rounded_is_refused(tmp_path, columns):
    with pytest.raises(InputError, match=r"line 2: .* has rounded"):
        named(tmp_path, f"file,{columns}\n", "a.jpg")


def test_amazons_files_go_by_a_product_identifier_and_the_rest_are_warned_of(tmp_path):
    rows = "a.jpg,MUG-01,b00example,\nb.jpg,MUG-01,,\nc.jpg,BOOK 2,,978-0-306-40615-7\nd.jpg,CAP-3,n/a,\n"
    (tmp_path / "list.csv").write_text(f"file,sku,ASIN,EAN\n{rows}")
    photos, amazon, ebay = (
        entries("a.jpg", "b.jpg", "c.jpg", "d.jpg"),
        load_market("amazon"),
        load_market("ebay"),
    )
    listed = apply_manifest(tmp_path / "list.csv", photos, amazon)
    assert [each.stem.name for each in listed] == [
        "B00EXAMPLE.MAIN",
        "B00EXAMPLE.PT01",
        "9780306406157.MAIN",
        "CAP-3.MAIN",
    ]
    stems = [each.stem for each in listed]
    assert "will not take 1 of these files, such as CAP-3.MAIN" in bulk_upload_warnings(stems, amazon)[0]
    assert bulk_upload_warnings(stems[:3], amazon) == bulk_upload_warnings(stems, ebay) == []
    assert apply_manifest(tmp_path / "list.csv", photos, ebay)[0].stem.name == "MUG-01"
