import json
import re

import pytest

from twicelook import TwicelookError
from twicelook.datasets.tills.exports import Export, Sold, Till
from twicelook.lane.till_logs import limits
from twicelook.lane.till_logs.layout import parse_layout
from twicelook.lane.till_logs.reader import read_log

SKUS = ["Mint", "Cola large", "Tea"]


@pytest.fixture
def read(tmp_path):
    def reader(log, skus=SKUS, **options):
        (tmp_path / "log").write_text(log if isinstance(log, str) else json.dumps(log), encoding="utf-8")
        return read_log(tmp_path / "log", None, skus, parse_layout(**options))

    return reader


def at(second):
    return f"2026-11-14T14:03:{second:02}"


# Each sells a mint and two large colas, has a tea in a cancelled sale, and has rows that sell nothing.
SQUARE = """\
Date,Time,Item,Qty,Price Point Name,SKU,Gross Sales,Transaction ID,Event Type,Unit,Count,Itemization Type
2026-11-14,14:03:40,Mint,-1.0,Regular,M-1,-£1.20,A,Refund,ea,-1,Physical Good
2026-11-14,14:03:30,Tea,1.0,Regular,Tea,£0.00,B,Void,ea,1,Physical Good
2026-11-14,14:03:20,Mint,1.0,Regular,M-1,£1.20,A,Payment,ea,1,Physical Good
2026-11-14,14:03:20,Cola,2.0,Large,,£4.00,A,Payment,ea,2,Physical Good
2026-11-14,14:03:20,Gift wrap,1.0,Regular,,£1.00,A,Payment,ea,1,Service
"""
SHOPIFY = """\
Name,Financial Status,Total,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Notes,Cancelled at,Source
C,paid,9,2026-11-14 14:03:40 +0100,1,Mint,Mint,"By post,
# 12 High St",,web
C,,,2026-11-14 14:03:40 +0100,1,Tea,Tea,,,
B,,,,1,Tea,,,,
B,refunded,3,2026-11-14 14:03:30 +0100,0,Mint,Mint,,2026-11-14 14:09:00 +0100,pos
A,paid,5,2026-11-14 14:03:20 +0100,1,Peppermints,Mint,,,pos
A,,,2026-11-14 14:03:20 +0100,2,Cola - Large,,,,
"""
WOOCOMMERCE = """Date,Order #,Status,Customer,Product(s),Items sold,Net Sales
2026-11-14 14:03:40,A,completed,Al,1\u00d7 Mint,-1,-1.2
2026-11-14 14:03:30,B,cancelled,Bo,1\u00d7 Tea,1,3
2026-11-14 14:03:20,A,completed,Al,"1\u00d7 Mint, 2\u00d7 Cola - Large",3,5
"""
LOYVERSE = """Date,Receipt number,Receipt type,SKU,Item,Variant,Quantity,Gross sales,POS,Status
14/11/2026 14:03:40,C,Refund,10001,Mint,,1.000,1.20,POS 1,Closed
14/11/2026 14:03:30,B,Sale,10003,Tea,,1.000,3.00,POS 1,Cancelled
14/11/2026 14:03:20,A,Sale,10001,Mint,,1.000,1.20,POS 1,Closed
14/11/2026 14:03:20,A,Sale,10002,Cola,Large,2.000,4.00,POS 1,Closed
"""
LOYVERSE_RECEIPTS = """Date,Receipt number,Receipt type,Gross sales,Description,POS,Status
14/11/2026 14:03:40,C,Refund,1.20,1 x Mint,POS 1,Closed
14/11/2026 14:03:30,B,Sale,3.00,1 x Tea,POS 1,Cancelled
14/11/2026 14:03:20,A,Sale,5.20,"1 x Mint, 2 x Cola (Large)",POS 1,Closed
"""


def square_order(id, second, state, *items):
    lines = [
        {"uid": name, "name": name, "variation_name": kind, "quantity": str(n)} for name, kind, n in items
    ]
    sold = {"line_items": lines} if items else {"returns": [{"return_line_items": [{"name": "Mint"}]}]}
    return {"id": id, "location_id": "L", "state": state, "created_at": at(second), **sold}


def shopify_order(id, second, cancelled, *items):
    lines = [{"title": name, "variant_title": kind, "sku": "", "quantity": n} for name, kind, n in items]
    order = {"id": 5, "name": id, "financial_status": "paid", "created_at": at(second), "line_items": lines}
    return order | {"cancelled_at": cancelled, "fulfillments": [{"line_items": lines}], "refunds": []}


def woocommerce_order(id, second, status, *items):
    lines = [{"name": name, "product_id": 9, "sku": "", "quantity": n, "taxes": []} for name, n in items]
    order = {"id": 5, "parent_id": 0, "number": id, "transaction_id": "ch_1", "date_created": at(second)}
    return order | {"status": status, "line_items": lines, "shipping_lines": [{"method_title": "Post"}]}


def loyverse_receipt(id, second, kind, cancelled, *items):
    lines = [
        {"item_name": name, "variant_name": kind, "sku": "10001", "quantity": n} for name, kind, n in items
    ]
    receipt = {"receipt_number": id, "receipt_type": kind, "created_at": at(59), "receipt_date": at(second)}
    return receipt | {"cancelled_at": cancelled, "line_items": lines, "payments": [{"name": "Cash"}]}


EXPORTS = {
    "square": SQUARE,
    "shopify": SHOPIFY,
    "woocommerce": WOOCOMMERCE,
    "loyverse": LOYVERSE,
    "loyverse receipts": LOYVERSE_RECEIPTS,
    "square api": {
        "orders": [
            square_order("C", 40, "COMPLETED"),
            square_order("B", 30, "CANCELED", ("Tea", "Regular", 1)),
            square_order("A", 20, "COMPLETED", ("Mint", "Regular", 1), ("Cola", "Large", 2)),
        ]
    },
    "shopify api": {
        "orders": [
            shopify_order("B", 30, at(50), ("Tea", None, 1)),
            shopify_order("A", 20, None, ("Mint", None, 1), ("Cola", "Large", 2)),
        ]
    },
    "woocommerce api": [
        woocommerce_order("B", 30, "failed", ("Tea", 1)),
        woocommerce_order("A", 20, "refunded", ("Mint", 1), ("Cola - Large", 2)),
    ],
    "loyverse api": {
        "receipts": [
            loyverse_receipt("C", 40, "REFUND", None, ("Mint", None, 1)),
            loyverse_receipt("B", 30, "SALE", at(50), ("Tea", None, 1)),
            loyverse_receipt("A", 20, "SALE", None, ("Mint", None, 1), ("Cola", "Large", 2)),
        ]
    },
}


@pytest.mark.parametrize("till", EXPORTS)
def test_a_tills_export_gives_what_was_sold_at_the_counter(read, till):
    log = read(EXPORTS[till])
    assert [
        (log.clock.written(scan.time)[11:19], scan.transaction, scan.sku, scan.quantity, scan.voided)
        for scan in log.scans
        if scan.quantity or scan.voided
    ] == [
        ("14:03:20", "A", "Mint", 1, 0),
        ("14:03:20", "A", "Cola large", 2, 0),
        ("14:03:30", "B", "Tea", 0, 1),
    ]


def test_an_order_number_is_no_comment_and_named_columns_overrule_an_export(read):
    text = (
        "Name,Created at,Lineitem name,Lineitem sku\n#1001,2026-11-14 14:03:20,Mint,M-1\n# checked, by, Ann\n"
    )
    assert [(scan.transaction, scan.sku) for scan in read(text, []).scans] == [("#1001", "M-1")]
    assert [scan.sku for scan in read(text, [], columns="sku=Lineitem name").scans] == ["Mint"]


def test_a_receipts_items_were_scanned_since_the_receipt_before(read):
    assert [scan.lead for scan in read(LOYVERSE).scans] == [75, 75, 10]
    assert {scan.lead for scan in read("time,sku,txn\n5,Mint,1\n9,Tea,1\n").scans} == {0}


def test_the_scans_of_several_tills_are_in_doubt(read):
    log = read(LOYVERSE.replace("3.00,POS 1", "3.00,POS 2"))
    assert all(scan.doubt for scan in log.scans) and "'POS 1', 'POS 2'" in log.warnings[-1]


@pytest.mark.parametrize("minute", ["14/11/2026 14:03", "11/14/26 2:03 PM", "2026-11-14 14:03"])
def test_a_receipt_in_whole_minutes_may_be_from_any_second_of_its_minute(read, minute):
    log = read(re.sub(r"14/11/2026 14:03:\d\d", minute, LOYVERSE))
    assert {log.clock.written(scan.time) for scan in log.scans} == {"2026-11-14 14:03:59.0"}
    assert all(scan.by_minute and scan.lead >= 59 + 55 for scan in log.scans)


def test_seconds_that_a_spreadsheet_has_made_zeros_are_no_seconds(read):
    text = "time,sku\n14:03:00,Mint\n14:04:00,Tea\n14:09:00,Tea\n"
    assert [scan.by_minute for scan in read(text).scans] == [True] * 3
    assert [scan.by_minute for scan in read(text.replace("09:00", "09:01")).scans] == [False] * 3


def sold(log):
    return [(scan.sku, scan.quantity, bool(scan.doubt)) for scan in log.scans]


def test_squares_orders_tell_weights_gift_cards_and_parcels_from_items(read):
    order = square_order("A", 20, "COMPLETED", ("Mint", "Regular", 3), ("Tea", "Regular", 3), ("Gift", "", 1))
    order["line_items"][1]["quantity_unit"] = {"measurement_unit": {"weight_unit": "METRIC_KILOGRAM"}}
    order["line_items"][2]["item_type"] = "GIFT_CARD"
    parcel = square_order("B", 30, "COMPLETED", ("Tea", "", 1)) | {"fulfillments": [{"type": "SHIPMENT"}]}
    fee = square_order("C", 40, "COMPLETED") | {"service_charges": [{"uid": "1", "name": "Corkage"}]}
    log = read({"orders": [order, parcel, fee]})
    assert sold(log) == [("Mint", 3, False), ("Tea", 1, False), ("Gift", 1, True)]


def test_a_tip_is_no_item_and_a_card_in_an_export_is_no_payment(read):
    rows = (f"#UK-A,{at(20)},1,{name}\n" for name in ("Mint", "Tip", "Card", "Custom sale", "Open"))
    log = read("Name,Created at,Lineitem quantity,Lineitem name\n" + "".join(rows))
    assert sold(log) == [("Mint", 1, False), ("Card", 1, True), ("Custom sale", 1, True), ("Open", 1, False)]


def test_squares_list_of_transactions_names_the_export_to_take(read):
    with pytest.raises(TwicelookError, match="detail CSV of item sales"):
        read("Time,Total Collected,Transaction ID,Description,Event Type\n14:03:20,£1,A,Mint,Payment\n")


@pytest.mark.parametrize(
    "log",
    [
        [{"id": "#A-UK", "createdAt": at(20), "lineItems": [{"sku": "Mint", "quantity": 2}]}],
        f"Order Number,Order Date,SKU,Quantity\n#A-UK,{at(20)},Mint,2\n",
    ],
)
def test_an_item_that_has_only_its_orders_time_was_scanned_before_it(read, log):
    assert [(scan.transaction, scan.quantity, scan.lead) for scan in read(log).scans] == [("#A-UK", 2, 65)]


@pytest.mark.parametrize(
    "log",
    [
        "time,item,type\n1,Mint,payment\n2,Tea,payment\n",
        "time,sku\n1,Total\n2,Cash\n",
        "time,sku,qty\n1,Mint,-1\n",
        "time,sku,qty\n1,Mint,0\n",
        "time,sku,transaction type\n1,Mint,Return\n",
        [{"time": 1, "items": []}],
        {"receipts": [loyverse_receipt("C", 40, "REFUND", None, ("Mint", None, 1))]},
    ],
)
def test_a_log_with_rows_and_no_scans_is_refused(read, log):
    with pytest.raises(TwicelookError, match=r"no scans|no column for the product"):
        read(log)


@pytest.mark.parametrize(
    "text",
    [
        "time,sku\n" + "1,Mint\n" * 40 + "a,row,too,wide\n",
        '{"time": 1, "sku": "Mint"}\n' * 40 + "{broken\n",
        "[" + '{"time": 1, "sku": "Mint"},' * 40 + "broken",
        '[{"time": 1, "items": [' + ",".join(['{"sku": "Mint"}'] * 11) + "]}]",
    ],
)
def test_reading_stops_at_the_limit_before_it_meets_a_later_fault(read, monkeypatch, text):
    monkeypatch.setattr(limits, "MOST_ROWS", 10)
    with pytest.raises(TwicelookError, match="limit of 10 scans"):
        read(text)
    assert len(read("time,sku\n" + "1,Mint\n" * 10).scans) == 10


@pytest.mark.parametrize(
    "text",
    [
        "time,sku,qty\n1,Mint,1\n2,,1\n",
        "Time,Item,Qty,Price Point Name\n14:03:20,Mint,1,Regular\n14:03:25,Custom Amount,1,\n",
    ],
)
def test_a_sale_that_names_no_product_is_a_scan_in_doubt(read, text):
    assert [(scan.quantity, bool(scan.doubt)) for scan in read(text).scans] == [(1, False), (1, True)]


def test_a_new_till_is_read_though_none_of_its_headings_is_a_usual_one(tmp_path, monkeypatch):
    def rows(records):
        for row in records:
            yield Sold(row, time=row["Wann"], transaction=row["Bon"], names=[row["Ding"]], quantity="1")

    monkeypatch.setattr("twicelook.datasets.tills.TILLS", [Till([Export(["Wann", "Ding", "Bon"], rows)])])
    (path := tmp_path / "kasse.csv").write_text("Tagesbericht\nWann;Ding;Bon\n2027-01-04 10:00:05;Mint;7\n")
    (entry,) = read_log(path, None, ["Mint"]).scans
    assert (entry.sku, entry.transaction) == ("Mint", "7")
