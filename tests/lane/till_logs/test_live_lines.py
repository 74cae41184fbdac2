from pathlib import Path

import pytest

from twicelook.lane.till_logs.layout import LogLayout
from twicelook.lane.till_logs.live_lines import LineReader
from twicelook.lane.till_logs.reader import known_codes, read_log


def live(text, skus=(), at_once=False):
    reader, lines = LineReader(Path("till"), known_codes(skus, None, {}), LogLayout()), text.splitlines()
    return [
        each for batch in ([lines] if at_once else [[line] for line in lines]) for each in reader.read(batch)
    ]


@pytest.mark.parametrize("skus", [[], ["Mint", "Tea"]])
@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "time,type,sku,txn\n2027-01-02T09:45:03,item,Mint,T1\n2027-01-02T09:45:04,item,Tea,T1\n",
        "type,sku,time\nitem,Mint,09:45:03 AM\nproduct,Tea,09:45:04 AM\n",
        "# till 3, sku first\nsku,time\n# Ann, Bo, and Cy\nMint,1\n// break\n-----\n#Mint,2\nTea,3\n",
        "sep=;\ntime;sku\n#09:45:03;Mint\n1;Mint\ntime;sku\n;\n2;Tea\n",
        "receipt,time,sku\n#UK-A,1,Mint\n# Ann, 2, Tea\n#UK-B,3,Tea\n",
        "time,sku,item\n1,Mint,\n2,,Tea\n3,,Subtotal\n",
        "time,sku,name,type\n1,Mint,Ann,sale\n2,,Ann,login\n3,Tea,Ann,price check\n4,Tea,Ann,sale\n",
        "time,sku,cancelled_at\n1,Mint,\n2,Mint,2027-01-02 10:00\n3,Tea,NULL\n",
        '# till 3\n{"t": 1, "sku": "Mint"}\n// break\n{"t": 2, "sku": "", "item": "Tea"}\n',
        "Date,Time,Item,Qty,Price Point Name,SKU,Event Type\n2027-01-02,09:45:03,Mint,1.0,Regular,,Payment\n"
        "2027-01-02,09:45:04,Mint,-1.0,Regular,,Refund\n2027-01-02,09:45:05,Tea,1.0,Regular,,Payment\n",
    ],
)
def test_live_lines_and_a_finished_log_give_the_same_scans(tmp_path, text, skus, at_once):
    (tmp_path / "log").write_text(text)
    finished = [scan for scan in read_log(tmp_path / "log", None, skus).scans if scan.quantity]
    for scans in (finished, live(text, skus, at_once)):
        assert [(scan.sku, scan.quantity) for scan in scans] == [("Mint", 1), ("Tea", 1)]


def test_bare_lines_are_codes_or_the_tills_words():
    text = '# lane 3\n\x02501234\x03\n"Mint"\nSubtotal\nVOID\n#2 pencil\nSalt, sea\nend\ntime,sku\nmint\n'
    assert [(each.kind, each.sku, each.quantity) for each in live(text, ["Mint", "Salt, sea"])] == [
        ("scan", "501234", 1),
        ("scan", "Mint", 1),
        ("scan", "", -1),
        ("scan", "#2 pencil", 1),
        ("scan", "Salt, sea", 1),
        ("end", "", 1),
        ("scan", "Mint", 1),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-02T09:45:03,item,Mint,T1",
        "item,Mint,T1",
        "09:45:03 Mint",
        "5.01235E+12",
        "M\0i\0n\0t\0",
        "Caf\ufffd",
        "sku,qty\nMint;2",
        "time,sku,qty\n1,,2",
        "time,sku,qty\nMint,2",
        "time,sku\nPrinter out of paper",
    ],
)
def test_a_line_that_cannot_be_read_is_told_and_never_guessed(text):
    assert [each.kind for each in live(text)] == ["unreadable"]


def test_a_line_whose_time_is_a_spreadsheets_error_is_told_as_unreadable():
    assert [line.kind for line in live("time,sku\n#VALUE!,Mint\n2,Tea\n")] == ["unreadable", "scan"]
