import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twicelook import TwicelookError
from twicelook.checkout.footage.tills import read_log

SKUS = ["Mint", "Sea salt"]


def read(tmp_path, text, name="log.csv", barcodes=None):
    (tmp_path / name).write_text(text)
    if barcodes:
        (tmp_path / "codes.csv").write_text(barcodes)
    return read_log(tmp_path / name, barcodes and tmp_path / "codes.csv", SKUS)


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
            "Date,Time,Item,Qty,Receipt No\n4/3/26,14:03:27,Sea "
            "salt,2,7\n4/3/26,14:03:20,Mint,,7\n,,Total,3,\n",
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
        ("time,sku\n01/02/2026 14:03:00,Mint\n03/04/2026 14:03:00,Mint\n", "day first or month first"),
        ("time,sku\n14:03:20,Mint\n25:61:61,Mint\n", "line 3"),
        ("time,sku\n1.5,Mint\n3,Mint\n4.5x,Mint\n", "line 4"),
        ("time,price\n1,2\n", "no column for the product"),
        ("time,sku,void\n1,Mint,maybe\n", "yes or no"),
        ("{" + '"a": [{' * 9000, "not valid JSON"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(TwicelookError, match=cause):
        read(tmp_path, text)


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
