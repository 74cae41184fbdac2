import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twicelook import TwicelookError
from twicelook.lane.till_logs.barcode_tables import read_barcodes
from twicelook.lane.till_logs.layout import parse_layout
from twicelook.lane.till_logs.reader import read_log

SKUS = ["Mint", "Sea salt"]


def read(tmp_path, text, name="log.csv", barcodes=None, **options):
    (tmp_path / name).write_text(text)
    if barcodes:
        (tmp_path / "codes.csv").write_text(barcodes)
    return read_log(tmp_path / name, barcodes and tmp_path / "codes.csv", SKUS, parse_layout(**options))


def standing(log):
    return [(round(scan.time - log.scans[0].time, 1), scan.sku, scan.quantity) for scan in log.scans]


@pytest.mark.parametrize(
    "times",
    [
        ("2.5", "9.5"),
        ("2,500", "9,500"),
        ("00:02.5", "00:09.5"),
        ("1772633000", "1772633007"),
        ("1772633000123", "1772633007123"),
        ("46085.5856481481", "46085.5857291667"),
        ("14:03:20", "14:03:27"),
        ("14.03.20", "14.03.27"),
        ("12:59:57 PM", "1:00:04 pm"),
        ("23:59:58", "00:00:05"),
        ("2026-03-04T14:03:20+01:00", "2026-03-04T13:03:27Z"),
        ("04.03.2026 23:59:58", "05.03.2026 00:00:05"),
        ("3/4/2026 11:59:58 PM", "3/5/2026 12:00:05 AM"),
        ("4 Mar 2026 14:03:20", "4 Mar 2026 14:03:27"),
        ("20260304140320", "20260304140327"),
    ],
)
def test_times_are_read_however_they_are_spelt(tmp_path, times):
    log = read(
        tmp_path, "\ufeffTill 3 report\n\nTIME;Product\r\n{};mint\r\n;\r\n{};SEA SALT\r\n".format(*times)
    )
    assert standing(log) == [(0, "Mint", 1), (7, "Sea salt", 1)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            "Date,Time,Item,Qty,Receipt No\n24/3/26,14:03:27,Sea "
            "salt,2,7\n24/3/26,14:03:20,Mint,,7\n,,Total,3,\n",
        ),
        ("a.csv", "timestamp\tEAN\tquantity\ttxn\n0\t'012345678905\t1\t7\n7\t5012345678900.0\t2.000\t7\n"),
        (
            "a.json",
            '[{"time": 0, "sku": "Mint", "transaction_id": 7}, {"time": 7, "barcode": 5012345678900, '
            '"qty": 2, "transaction_id": 7}]',
        ),
        (
            "a.json",
            '{"sales": [{"id": 7, "lines": [{"id": 1, "t": 0, "sku": "Mint"}, {"id": 2, "t": 7, '
            '"sku": "Sea salt", "qty": 2}]}]}',
        ),
        (
            "a.jsonl",
            '{"ts": 0, "sku": "Mint", "receipt": 7}\n{"ts": 7, "sku": "Sea salt", "qty": 2, "void": '
            'false, "receipt": 7}\n',
        ),
    ],
)
def test_layouts_give_the_same_scans(tmp_path, name, text):
    log = read(tmp_path, text, name, "UPC,Name\n12345678905,mint\n5012345678900,Sea salt\n")
    assert standing(log) == [(0, "Mint", 1), (7, "Sea salt", 2)]
    assert {scan.transaction for scan in log.scans} == {"7"}


@pytest.mark.parametrize(
    ("text", "quantities"),
    [
        ("time,sku,qty\n0,Mint,1\n1,Mint,1\n2,Mint,-1\n", [1, 0]),
        ("time,sku,qty,void\n0,Mint,3,\n2,Mint,1,Y\n", [2]),
        ("time,sku,void\n0,Mint,0\n2,Sea salt,1\n", [1, 0]),
        ("time,sku,voided\n0,Mint,false\n2,Mint,TRUE\n", [1, 0]),
        ("time,sku,type\n0,Mint,scan\n1,Sea salt,scan\n2,,VOID\n3,card,payment\n", [1, 0]),
        ("time,sku,qty,txn\n0,Mint,1,a\n1,Mint,-1,b\n", [1]),
        ("time,sku,qty\n0,Mint,0.35\n", [1]),
    ],
)
def test_a_void_takes_back_its_own_scan(tmp_path, text, quantities):
    assert [scan.quantity for scan in read(tmp_path, text).scans] == quantities


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,barcode\n1,5.01235E+12\n", "rounded the barcode"),
        ("time,sku\n3/4/2026 14:03,Mint\n", "no seconds"),
        ("time,sku\n14:03,Mint\n", "no seconds"),
        ("time,sku\nnoon,Mint\n", "'noon' is not a time of day"),
        ("time,sku\n01/02/2026 14:03:00,Mint\n03/04/2026 14:03:00,Mint\n", "day first or month first"),
        ("time,sku\n14:03:20,Mint\n25:61:61,Mint\n", "line 3"),
        ("time,sku\n1.5,Mint\n3,Mint\n4.5x,Mint\n", "line 4"),
        ("time,sku\n13/03/2026 14:03:00,Mint\n03/14/2026 14:03:00,Mint\n", "some dates are day first"),
        ("time,sku\n1,\n2,\n", "names no product"),
        ("time,price\n1,2\n", "no column for the product"),
        ("time,sku,void\n1,Mint,maybe\n", "yes or no"),
        ("time,sku,SKU\n1,Mint,Tea\n", "two columns"),
        ("{" + '"a": [{' * 9000, "not valid JSON"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(TwicelookError, match=cause):
        read(tmp_path, text)


MINT, SALT = {"time": 0, "sku": "Mint"}, {"time": 7, "sku": "Sea salt"}
NAMED = [{"name": "Mint", "scanned_at": 0}, {"name": "Sea salt", "scanned_at": 7}]
CASH = [{"name": "Cash", "amount": 3}]
BOTH = [(0, "Mint", 1), (7, "Sea salt", 1)]


@pytest.mark.parametrize(
    "document",
    [
        [MINT | {"discounts": []}, SALT | {"discounts": [{"amount": 1}]}],
        [each | {"taxes": [{"name": "VAT"}], "extras": [{"name": "Bag"}], "tags": ["new"]} for each in NAMED],
        [{"timestamp": 99, "payments": CASH, "taxes": CASH, "items": NAMED, "totals": CASH}],
        {"meta": {"name": "Till 3"}, "data": {"receipts": [{"tenders": CASH, "line_items": NAMED}]}},
        [
            {"name": "Ann", "time": 1, "items": []},
            {"name": "Bo", "time": 2, "payments": CASH},
            {"items": NAMED},
        ],
        {"name": "Till 3", "count": 2, "kassenbuch": [MINT, SALT]},
        [{"time": 0, "product": {"name": "Mint"}}, {"time": 7, "product": {"name": "Sea salt"}}],
        [{"time": 0, "items": [{"sku": "Mint"}]}, {"time": 1, "items": [SALT]}],
    ],
)
def test_the_items_of_a_json_log_are_found_by_name(tmp_path, document):
    assert standing(read(tmp_path, json.dumps(document), "a.json")) == BOTH


def test_a_voided_receipt_voids_its_items(tmp_path):
    receipts = [{"status": "VOIDED", "items": [MINT | {"status": "ok"}]}, {"status": "paid", "items": [SALT]}]
    assert [scan.quantity for scan in read(tmp_path, json.dumps(receipts), "a.json").scans] == [0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "time,sku\n0,Mint\n7,Sea salt\n8,Sub-total\n8,VAT 20%\n9,TOTAL\n9,Cash\n9,Change due\n",
        "time,sku,status\n0,Mint,1\n7,Sea salt,1\n",
        "time,sku,void,type\n0,Mint,,sale\n7,Sea salt,,sale\n9,Gift card,,payment\n",
        "date,time,item\n20260304,140358,Mint\n20260304,140405,Sea salt\n",
        "date,time,item\n20260304.0,140358.0,Mint\n20260304.0,140405.0,Sea salt\n",
        "date;time;item\n20.260.304;140.358;Mint\n20.260.304;140.405;Sea salt\n",
        "date,time,item\n46085,23:59:58,Mint\n46086,00:00:05,Sea salt\n",
        "time,item\n\uff11\uff0e\uff15,Mint\n8.5,Sea salt\n",
        "time,item\n090358,Mint\n090405,Sea salt\n",
        "date,time,item\n20260304,95958,Mint\n20260304,100005,Sea salt\n",
        "time,item,qty\n0,Mint,0.450 kg\n7,Sea salt,1250g\n",
        "time;item;qty\n0;Mint;1,250 KG\n7;Sea salt;1 pc\n",
        "time,item,qty,unit\n0,Mint,450,g\n7,Sea salt,1,each\n",
        "time,item,item name\n0,1,Mint\n7,2,Sea salt\n",
        "time,sku,name\n0,,Mint\n7,,Sea salt\n",
        "time,sku,name (en),name (fr)\n0,Mint,,\n7,S-1,Sea salt,Sel\n",
    ],
)
def test_a_log_gives_its_products_and_nothing_else(tmp_path, text):
    assert standing(read(tmp_path, text)) == BOTH


def test_a_product_with_a_barcode_may_be_called_total(tmp_path):
    log = read(tmp_path, "time,item,ean\n0,Total,5012345678900\n1,Total,\n")
    assert standing(log) == [(0, "Total", 1)]


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        (json.dumps({"lines": [MINT], "items": [MINT, SALT]}), "item_list", "items"),
        (
            json.dumps([{"time": t, "bar": CASH, "waren": [{"name": n}]} for t, n, _ in BOTH]),
            "item_list",
            "waren",
        ),
        ("time,product,item\n0,Sea salt,Mint\n7,Mint,Sea salt\n", "columns", "sku=Item"),
        ("Zeit,Ware\n0,Mint\n7,Sea salt\n", "columns", "time=Zeit, sku=Ware"),
        ("time,sku\n140358,Mint\n140405,Sea salt\n", "time_format", "hhmmss"),
        ("time,sku\n50301,Mint\n50308,Sea salt\n", "time_format", "seconds"),
        ("time,sku\n04/03/2026 14:03:20,Mint\n04/03/2026 14:03:27,Sea salt\n", "date_order", "dmy"),
        ("time,sku,status\n0,Mint,1\n7,Sea salt,2\n", "void_codes", "none"),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(tmp_path, text, option, value):
    with pytest.raises(TwicelookError, match="--" + option.replace("_", "-")):
        read(tmp_path, text)
    assert standing(read(tmp_path, text, **{option: value})) == BOTH


def test_void_codes_say_which_rows_were_voided(tmp_path):
    log = read(tmp_path, "time,sku,status\n0,Mint,1\n7,Sea salt,0\n", void_codes="0")
    assert [scan.quantity for scan in log.scans] == [1, 0]


@pytest.mark.parametrize(
    ("days", "options", "first"),
    [
        (["04/03/2026"], {"offset": "2026-03-04 14:03:20"}, "2026-03-04"),
        (["04/03/2026"], {"offset": "3 April 2026 14:03:20"}, "2026-04-03"),
        (["04-03-26"], {"offset": "1772633000"}, "2026-03-04"),
        (["26/03/04"], {"offset": "2026-03-04 14:03:20"}, "2026-03-04"),
        (["04/03/2026"], {"date_order": "mdy"}, "2026-04-03"),
        (["04/03/2026", "13/03/2026"], {}, "2026-03-04"),
        (["04/03/2026", "04/13/2026"], {}, "2026-04-03"),
        (["04/03/2026", "05/03/2026"], {}, "2026-03-04"),
        (["04.03.2026"], {}, "2026-03-04"),
        (["03/03/2026"], {}, "2026-03-03"),
        (["2026/03/04"], {}, "2026-03-04"),
    ],
)
def test_the_order_of_day_and_month_is_settled_by_the_offset_or_other_rows(tmp_path, days, options, first):
    log = read(tmp_path, "time,sku\n" + "".join(f"{day} 14:03:21,Mint\n" for day in days), **options)
    assert log.clock.written(log.scans[0].time) == f"{first} 14:03:21.0"


@pytest.mark.parametrize(
    ("time", "offset", "options"),
    [
        ("2026-03-04 14:03:21", "04/03/2026 14:03:20", {}),
        ("2026-04-03 14:03:21", "04/03/2026 14:03:20", {}),
        ("04/03/2026 14:03:21", "04/03/2026 14:03:20", {"date_order": "dmy"}),
        ("140321", "14:03:20", {}),
        ("140321", "140320", {"time_format": "hhmmss"}),
        ("50301", "13:58:20", {}),
        ("14.03.21", "14.03.20", {}),
        ("20260304140321", "20260304140320", {}),
        ("1251.5", "1,250.5", {}),
    ],
)
def test_the_offset_is_read_as_the_log_is(tmp_path, time, offset, options):
    log = read(tmp_path, f"time,sku\n{time},Mint\n", offset=offset, **options)
    assert log.scans[0].time - log.clock.offset(offset, log.scans[0].time) == 1


CELL = st.sampled_from(
    ["", "1", "-2", "1e999", "1.2.3", "14:03:20", "9999-12-31 23:59:59+23:00", "Mint", "void"]
) | st.text("0123456789:.,-/ TeZ", max_size=22)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.lists(
        st.dictionaries(st.sampled_from(["time", "date", "sku", "qty", "void"]), CELL, min_size=2), max_size=3
    )
)
def test_any_log_is_read_or_refused_in_words(tmp_path_factory, records):
    try:
        log = read(tmp_path_factory.getbasetemp(), json.dumps(records), "any.json")
    except TwicelookError as error:
        assert "any.json" in str(error)
    else:
        assert all(scan.quantity >= 0 and log.clock.written(scan.time) != "" for scan in log.scans)


@pytest.mark.parametrize("offset", ["1.2.3", "1,,5"])
def test_an_offset_that_is_no_number_is_refused(tmp_path, offset):
    with pytest.raises(TwicelookError, match="neither seconds nor a time"):
        read(tmp_path, "time,sku\n5,Mint\n").clock.offset(offset, 5)


@pytest.mark.parametrize("cell", ["#VALUE!", "#N/A", "#DIV/0!", "#NAME?", "########"])
def test_a_scan_whose_time_is_a_spreadsheets_error_is_not_taken_for_a_remark(tmp_path, cell):
    with pytest.raises(TwicelookError, match="line 3"):
        read(tmp_path, f"time,sku\n1,Mint\n{cell},Mint\n9,Mint\n")


def test_a_list_of_barcodes_keeps_a_sku_with_a_hash_and_passes_over_failed_lookups(tmp_path):
    (tmp_path / "codes.csv").write_text("sku,barcode\n#blue,96385074\nMint,#N/A\nTea,#N/A\n")
    assert read_barcodes(tmp_path / "codes.csv", ["#blue", "Mint", "Tea"]) == {"96385074": "#blue"}


def test_a_time_with_endless_minutes_is_refused(tmp_path):
    with pytest.raises(TwicelookError, match=r"line 3: .* is not a time"):
        read(tmp_path, f"time,sku\n14:03:20,Mint\n14:{'9' * 30}:31,Mint\n")


def test_the_padding_of_a_fixed_width_export_is_no_part_of_a_name(tmp_path):
    assert standing(read(tmp_path, "time,sku\n1,Mint\0\0\n")) == [(0, "Mint", 1)]
