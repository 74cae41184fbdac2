import json

import cv2
import numpy as np
import pytest

from twicelook import Lane, TwicelookError, add_barcodes, enrol
from twicelook.api.footage.live_scans import LiveScans
from twicelook.api.footage.options import LaneOptions
from twicelook.checkout.barcodes import sku_by_barcode
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.prices import Prices, keep_price_list
from twicelook.lane.findings.outcomes import read_outcomes
from twicelook.lane.till_logs.layout import LogLayout
from twicelook.media import encode_png

MINT, MANGO, STRANGER = "4006381333931", "036000291452", "5012345678900"
BOTH = {MINT: "Mint", MANGO: "Mango"}


@pytest.fixture
def written(tmp_path):
    def write(text, name="list.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def coded(catalog):
    add_barcodes(catalog, BOTH)
    return Catalog(catalog)


@pytest.mark.parametrize(
    "text",
    [
        f"barcode,sku\n{MINT},mint\n36000291452,Mango\n{STRANGER},Tea\n",
        f'Name;EAN code;UPC\nMint;="0{MINT}";\nMango;n/a;0-36000-29145-2\nChilli;0;-\nTea;5,01235E+12;\n',
        f"SKU,Product name,Code,GTIN\nA1,Mint,7,{MINT}.0\nA2,Mango,8,00{MANGO}\n",
        f"Handle,Title,Variant Price,Variant Barcode\nm,Mint,1,'{MINT}\ng,Mango,,'{MANGO}\n",
        f"Item Name,Variation Name,Price,GTIN\nMint,Regular,1,{MINT}\nMango,Regular,1,{MANGO}\n",
        f'Name,"GTIN, UPC, EAN, or ISBN",Regular price,Published\nMint,{MINT},1,1\nMango,{MANGO},1,1\n',
        json.dumps([{"sku": sku, "barcode": int(code)} for code, sku in BOTH.items()]),
    ],
)
def test_a_list_gives_its_barcodes_however_it_spells_them(catalog, written, text):
    first, again = (add_barcodes(catalog, written(text)) for _ in range(2))
    assert Catalog(catalog).barcodes == BOTH and first.revision == again.revision == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (f"sku,ean\nMango,{MANGO}\nMint,4.00638E+12\n", "line 3: a spreadsheet has rounded"),
        ("sku,ean\nMint,4006380000000\n", "a spreadsheet has rounded"),
        (f"sku,ean\nMint,{MINT}\nMango,0{MINT}\n", "is both Mint and Mango"),
        ("sku,price\nMint,1\n", "no barcode column"),
        (f"sku,ean\nTea,{MINT}\n", "none of the catalog's SKUs"),
        ({MANGO: "Mango", "4006381333932": "Mint"}, "mistyped"),
        ({MINT: "Tea"}, "no SKU 'Tea'"),
    ],
)
def test_a_damaged_barcode_is_named_and_nothing_is_kept(catalog, written, given, cause):
    with pytest.raises(TwicelookError, match=cause):
        add_barcodes(catalog, written(given) if isinstance(given, str) else given)
    assert Catalog(catalog).barcodes == {}


def test_a_price_list_gives_its_sound_barcodes_and_may_then_go_by_them_alone(catalog, written):
    opened = Catalog(catalog)
    listed = written(f'name,price,barcode\nMint,1,"{MINT}, 96385074"\nMango,2,3.6E+10\n')
    prices, (warning,) = keep_price_list(opened, listed)
    assert len(prices) == 2 and "line 3: a spreadsheet has rounded" in warning
    assert opened.barcodes == {MINT: "Mint", "96385074": "Mint"}
    assert Prices.of(opened, written(f"GTIN,price\n0{MINT},3\n{STRANGER},4\n")).by_sku == {
        "Mint": 3,
        "Mango": 2,
    }


def test_barcodes_move_and_go_by_command(coded, twicelook):
    moved = twicelook(
        "catalog", "barcodes", coded.folder, "--add", f"mango={MINT}", "--add", "Mint=4011", "--json"
    )
    held = {sku["name"]: sku["barcodes"] for sku in json.loads(moved.stdout)["skus"]}
    assert (held["Mint"], held["Mango"]) == (["4011"], [MANGO, MINT])
    Catalog(coded.folder).remove(["Mint", f"0{MANGO}"])
    assert Catalog(coded.folder).barcodes == {MINT: "Mango"}


def test_logs_and_outcomes_take_the_catalogs_barcodes_and_a_table_overrules_them(coded, written):
    log = written(f"time,ean\n0,0{MINT}\n1,36000291452\n2,{STRANGER}\n")
    scans = LaneOptions(scans=log).finished_log(coded).scans
    assert [(each.sku, each.unresolved) for each in scans] == [
        ("Mint", False),
        ("Mango", False),
        (STRANGER, True),
    ]
    table = written(f"ean,sku\n{MINT},mango\n{STRANGER},Tea\n", "codes.csv")
    scans = LaneOptions(scans=log, barcodes=table).finished_log(coded).scans
    assert [each.sku for each in scans] == ["Mango", "Mango", "Tea"]
    outcomes = written(f"transaction,outcome,ean\n1,fault,{MINT}\n")
    assert read_outcomes(outcomes, coded.codes)[0].sku == "Mint"


def test_a_live_lane_takes_them_and_follows_their_changes(coded, written):
    lane, log = Lane(coded.folder), written("")
    live = LiveScans(lane, log, LogLayout())
    lane.scan(f"0{MANGO}", 0)
    add_barcodes(coded.folder, {MINT: "Mango"})
    lane.reload(coded.folder)
    log.write_text(f"{MINT}\n")
    live.due(1)
    assert [scan.sku for scan in lane.scans] == ["Mango", "Mango"]
    with pytest.raises(TwicelookError, match="rounded"):
        lane.scan("4.00638E+12", 2)


@pytest.mark.parametrize("angle", [0, 35, 90, 200])
def test_a_product_is_named_by_its_own_barcode_and_never_by_a_neighbours(coded, with_barcode, angle):
    """Four packs touch in a square. One has no barcode, and one has a code that the catalog lacks."""
    picture, places = np.full((900, 900, 3), 150, np.uint8), np.zeros((900, 900), np.uint8)
    for at, code in enumerate([MINT, MANGO, STRANGER, None]):
        x, y = 190 + 260 * (at % 2), 290 + 160 * (at // 2)
        picture[y : y + 160, x : x + 260], places[y : y + 160, x : x + 260] = (50 * at, 120, 190), at + 1
        picture = with_barcode(picture, code, x + 130, y + 80) if code else picture
    turn = cv2.getRotationMatrix2D((450, 450), angle, 1)
    picture = cv2.warpAffine(picture, turn, (900, 900))
    places = cv2.warpAffine(places, turn, (900, 900), flags=cv2.INTER_NEAREST)[::2, ::2]
    masks = [np.isin(places, which).astype(np.uint8) * 255 for which in (1, 2, 3, 4, (1, 2))]
    assert [sku_by_barcode(coded, picture, mask) for mask in masks] == ["Mint", "Mango", None, None, None]


def test_a_catalog_without_barcodes_does_not_look(catalog):
    assert sku_by_barcode(Catalog(catalog), None, None) is None


def test_a_barcode_on_a_reference_is_kept_for_as_long_as_that_reference(coded, tmp_path, with_barcode):
    def enrolled(name, sku, code):
        picture = np.full((600, 800, 3), 255, np.uint8)
        picture[100:500, 100:420] = 30, 140, 70
        picture = with_barcode(with_barcode(picture, code, 260, 400), MANGO, 650, 300)  # and a shelf's label
        (tmp_path / name).write_bytes(encode_png(picture))
        return enrol(coded.folder, tmp_path / name, sku=sku, jobs=1).references[0]

    own = enrolled("a.png", f"0{MINT}", STRANGER)
    assert (own.sku, own.barcodes) == ("Mint", [STRANGER])
    misfiled = enrolled("b.png", "Tea", MINT)
    assert misfiled.barcodes == [] and f"{MINT}, which Mint has" in str(misfiled.reasons)
    (opened := Catalog(coded.folder)).remove([own.source])
    assert opened.barcodes == BOTH
