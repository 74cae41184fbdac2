"""Seeded properties of every reader of users' text: a clean file reads back, and a spoilt one is no crash."""

import csv
import io
import json
import math
import re
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twicelook import TwicelookError, evaluate, evaluate_tracks
from twicelook.api.photos.naming.entries import Entry, with_distinct_stems
from twicelook.api.photos.naming.manifest import apply_manifest
from twicelook.core.tables import read_table
from twicelook.photos.markets import PROFILES, load_market
from twicelook.photos.tips import how_to_shoot

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)

LABELS = {
    "images": [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 1, "name": "tea"}],
    "annotations": [{"id": 0, "image_id": 7, "category_id": 1, "bbox": [20, 10, 40, 30], "score": 0.9}],
}


def scored(path):
    for sides in ((LABELS, path), (path, path)):
        (method,) = evaluate(sides[0], {"m": sides[1]}, resamples=0).methods
        assert method.ap is None or 0 <= method.ap <= 1 + 1e-9


def scored_with_names(path):
    path.with_name("a.txt").write_text("0 0.2 0.25 0.2 0.3\n")
    scored(path.parent)


def scored_with_boxes(path):
    path.with_name("classes.txt").write_text("tea\n")
    scored(path.parent)


def tracked(path):
    assert evaluate_tracks(path, [path]).model_dump_json()


def priced(path):
    assert evaluate(LABELS, {"m": LABELS}, prices=path, resamples=0).methods[0].tp == 1


def listed(path):
    entries = [Entry(Path("shoot", f"{stem}.jpg"), PurePosixPath(stem)) for stem in "ab"]
    named = with_distinct_stems(apply_manifest(path, entries, load_market("amazon")))
    assert len({entry.stem for entry in named}) == len(named)
    assert all(len(entry.stem.parts) == 1 for entry in named if not entry.missing)


def profiled(path):
    assert all(how_to_shoot(load_market(path)))


FILES = {
    "whole.json": (scored, json.dumps(LABELS)),
    "results.json": (lambda path: evaluate(LABELS, path, resamples=0), json.dumps(LABELS["annotations"])),
    "a.txt": (scored_with_boxes, "0 0.2 0.25 0.2 0.3 0.9\n0 .1 .1 .3 .2 .2 .4 .8\n"),
    "data.yaml": (scored_with_names, "nc: 1\nnames:\n  0: tea\n"),
    "a.xml": (
        scored,
        "<annotation><size><width>200</width><height>100</height></size><object><name>tea</name><bndbox>"
        "<xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>40</ymax></bndbox></object></annotation>",
    ),
    "cvat.xml": (
        scored,
        '<annotations><image id="0" name="a.jpg" width="200" height="100">'
        '<box label="tea" xtl="20" ytl="10" xbr="60" ybr="40" rotation="0"/>'
        '<polygon label="tea" points="100,50;160,70;120,90"/></image></annotations>',
    ),
    "boxes.csv": (scored, "image,sku,x,y,width,height,score\na.jpg,tea,20,10,40,30,0.9\n"),
    "tracks.txt": (tracked, "1,1,10,10,20,20,1\n2,1,12,10,20,20,1\n"),
    "prices.csv": (priced, "sku,price\ntea,1.50\nrice,2\n"),
    "manifest.csv": (listed, "file,sku,role\na.jpg,7,main\nb.jpg,7,secondary\n"),
    "market.toml": (profiled, re.sub(r"(?m)^(#|source).*\n", "", (PROFILES / "amazon.toml").read_text())),
}
ODD = ["", "0", "-1", "0.5", "1e308", "1e999", "9" * 30, "NaN", "null", "true", "[]", "{}", '""', "..", "é"]
ODD += [*",;\t\n\"'/\\<>[]{}:=&*!\0"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
@seeded
@given(st.data())
def test_a_spoilt_file_is_read_or_refused_in_a_few_words(tmp_path_factory, name, data):
    read, text = FILES[name]
    words = re.findall(r"[\w.]+|\W", text)
    values = [at for at, word in enumerate(words) if word[-1].isdigit() or word == "tea"]
    places = st.integers(0, len(words) - 1)
    for at in data.draw(st.lists(st.sampled_from(values) | places, max_size=3)):
        words[at] = data.draw(st.sampled_from(ODD))
    path, spoilt = tmp_path_factory.mktemp("spoilt") / name, "".join(words[: data.draw(st.none() | places)])
    path.write_text(spoilt)
    try:
        read(path)
    except TwicelookError as error:
        assert spoilt != text and 0 < len(str(error).replace(str(path.parent), "")) < 400


@seeded
@given(
    st.lists(
        st.tuples(st.text("aZé7 ,;|\"'=", min_size=1).map(str.strip).filter(bool), st.integers(0, 10**9))
    ),
    st.sampled_from([(",", ".", ","), (";", ",", "."), (";", ",", " "), ("\t", ".", ""), ("|", ".", "'")]),
    st.sampled_from(["", "\ufeff", "Prices of May\r\n\r\n"]),
    st.sampled_from([str.lower, str.upper]),
)
def test_a_table_gives_back_what_a_spreadsheet_saved(tmp_path_factory, rows, locale, title, case):
    separator, mark, grouping = locale
    spelling, text = str.maketrans({".": mark, ",": grouping}), io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [
            (case("sku"), case("price")),
            *((sku, f"{cents / 100:,.2f}".translate(spelling)) for sku, cents in rows),
        ]
    )
    path = tmp_path_factory.mktemp("saved") / "prices.csv"
    path.write_bytes((title + text.getvalue()).encode())
    table = read_table(path, {"sku": [], "price": []}, ["sku", "price"])
    assert [row["sku"] for row in table.rows] == [sku for sku, _ in rows]
    assert all(
        math.isclose(table.number(row, "price"), cents / 100)
        for row, (_, cents) in zip(table.rows, rows, strict=True)
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("deep.json", "[" * 200_000),
        ("deep.xml", "<annotation>" + "<a>" * 200_000),
        ("wide.xml", "<annotation>" + "<a/>" * 5_000_000 + "</annotation>"),
        ("deep.yaml", "names: " + "[" * 5_000),
        ("numbers.json", "[" + "0," * 6_000_000 + "0]"),
    ],
    ids=lambda value: value[:12],
)
def test_a_deep_or_enormous_file_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(TwicelookError, match=name):
        evaluate(LABELS, tmp_path / name)


@pytest.mark.parametrize(("name", "size"), [("a.xml", 201), ("a.csv", 201), ("a.json", 1001)])
def test_a_file_past_its_limit_is_refused_unread(tmp_path, name, size):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size * 10**6)
    with pytest.raises(TwicelookError, match=f"limit of {size - 1:,} MB"):
        evaluate(LABELS, tmp_path / name)
