"""`Lane`: frames and scans in, events out."""

import pickle
import shutil
import threading
import time
from decimal import Decimal

import numpy as np
import pytest

from twicelook import Lane, TwicelookError, enrol
from twicelook.demo.checkout import drawn_products
from twicelook.synthesis.transactions import at_length


def run(lane, toy, stays, seconds, doing=None, start=0, clock=0):
    """``doing`` gives what happens at whole seconds."""
    events = []
    for step in range(10 * start, 10 * seconds):
        events += lane.update(toy.draw(stays, step / 10), clock + step / 10)
        if step % 10 == 0 and (action := (doing or {}).get(step // 10)):
            events += action()
    return events


def of(events, name):
    return [each for each in events if each.event == name]


def findings(events):
    return [(each.kind, each.seen or each.scanned) for each in of(events, "finding")]


def test_the_basket_follows_the_counter_and_is_priced_exactly(toy):
    lane = Lane(**toy.options)
    events = run(lane, toy, [("Red", 0, 1, 5), ("Green", 1, 2, 9), ("Blue", 2, 3, 4)], 7, clock=1.7e9)
    told = [(each.event[5:], each.sku) for each in events if each.event.startswith("item")]
    assert told == [
        *(("added", sku) for sku in ("Red", "Green", "Blue")),
        ("removed", "Blue"),
        ("removed", "Red"),
    ]
    assert [each.time - 1.7e9 for each in of(events, "item_added")] == pytest.approx(
        [1.25, 2.25, 3.25], abs=0.1
    )
    baskets = [(str(each.total), each.incomplete) for each in of(events, "basket")]
    assert baskets == [
        ("0.10", []),
        ("0.30", []),
        ("0.30", ["Blue has no price."]),
        ("0.30", []),
        ("0.20", []),
    ]
    assert [(item.sku, item.bbox) for item in lane.items] == [
        ("Green", pytest.approx((95, 40, 50, 44), abs=2))
    ]
    (last,) = lane.close()
    assert last.ended and last.sale.total == Decimal("0.30") and not last.sale.complete


@pytest.mark.parametrize("scans", [1, 2])
def test_a_product_that_is_put_back_is_billed_once_unless_the_till_says_otherwise(toy, scans):
    lane = Lane(**toy.options)
    doing = dict.fromkeys([1, 5][:scans], lambda: lane.scan("Red"))
    events = run(lane, toy, [("Red", 0, 1, 2), ("Red", 0, 5, 7)], 9, doing) + lane.close()
    assert max(each.total for each in of(events, "basket")) == Decimal("0.10")
    assert events[-1].sale.total == scans * Decimal("0.10")
    assert [kind for kind, _ in findings(events)] == ["matched", "matched" if scans == 2 else "cannot_tell"]


def test_each_finding_comes_once_its_wait_is_over_and_alerts_have_evidence(toy):
    lane = Lane(**toy.options)
    doing = {1: lambda: lane.scan("red", transaction="7"), 10: lambda: lane.scan("Blue")}
    told = of(run(lane, toy, [("Red", 0, 1, 2), ("Green", 1, 3, 4)], 30, doing), "finding")
    assert [(each.kind, round(each.time), each.transaction, len(each.pictures)) for each in told] == [
        ("matched", 4, "7", 0),
        ("seen_not_scanned", 19, "7", 1),
        ("scanned_not_seen", 28, "7", 3),
    ]
    assert [each.time for each in told[2].frames] == pytest.approx([9, 10, 11], abs=0.3)
    assert findings(lane.close()) == []


def test_the_end_of_a_transaction_ends_the_wait_but_not_for_the_next_customers_product(toy):
    lane, stays = Lane(**toy.options), [("Red", 0, 1, 2), ("Green", 1, 3, 12)]
    doing = {0: lambda: lane.start("1"), 4: lane.end, 11: lambda: lane.scan("Green", transaction="2")}
    events = run(lane, toy, stays, 15, doing)
    assert findings(events) == [("seen_not_scanned", "Red"), ("matched", "Green")]
    assert next((each.time, each.transaction) for each in of(events, "finding")) == (4, "1")
    assert [each.transaction for each in of(events, "basket") if each.ended] == ["1"]


def test_a_late_void_replaces_a_match(toy):
    lane = Lane(**toy.options)
    doing = {1: lambda: lane.scan("Red"), 6: lambda: lane.scan("Red", quantity=-1), 7: lane.end}
    told = of(run(lane, toy, [("Red", 0, 1, 2)], 8, doing), "finding")
    assert [(each.kind, each.track) for each in told] == [("matched", 1), ("seen_not_scanned", 1)]
    assert "voided" in told[1].message


def test_a_pack_whose_label_alone_lay_still_is_counted_once_the_hand_has_gone(toy):
    def grey_pack(pixels):
        return [{"bbox": [20, 20, 50, 80], "score": 0.9, "label": "Red"}] * int(pixels[30, 40, 0] < 50)

    lane = Lane(method=grey_pack)
    for step in range(25):
        frame = toy.draw([], step / 10)
        frame[25:45, 30:60] = 20 if step >= 5 else frame[25:45, 30:60]
        frame[70:, 4 * step :][:, :30] = 90 if 5 <= step < 14 else frame[70:, 4 * step :][:, :30]
        lane.update(frame, step / 10)
    assert [item.sku for item in lane.items] == ["Red"]


def test_darkness_is_told_as_it_begins_and_hides_no_scan(toy):
    lane = Lane(**toy.options)
    events = run(lane, toy, [], 1)
    for step in range(10, 30):
        events += lane.update(np.full((120, 240, 3), 8, np.uint8), step / 10)
    events += lane.scan("Red")
    assert [(e.code, e.start, e.end) for e in of(events, "untrusted")] == [("too_dark", 1, None)]
    assert not lane.basket.complete and findings(lane.close()) == [("cannot_tell", "Red")]


def test_live_boxes_follow_the_frames_while_the_method_works(toy):
    allowed = threading.Semaphore(2)

    def slow(pixels):
        assert allowed.acquire(timeout=60)
        return toy.options["method"](pixels)

    lane, frame = Lane(method=slow, live=True), toy.draw([("Red", 0, -1, 9)], 0)
    while not lane.items:
        lane.update(frame, lane.time + 0.05)
        time.sleep(0.01)
    for step in range(20):
        lane.update(np.roll(frame, 4 * step, axis=1), lane.time + 0.05)
    assert [(item.sku, item.bbox[0]) for item in lane.items] == [("Red", pytest.approx(20 + 76, abs=3))]
    allowed.release(10)
    assert [line.sku for line in lane.close()[-1].sale.lines] == ["Red"]


def test_a_method_that_hangs_raises_no_alert(toy):
    never = threading.Event()
    lane = Lane(method=lambda pixels: never.wait(60) and [], live=True)
    events = run(lane, toy, [("Red", 0, 5, 7)], 33, {5: lambda: lane.scan("Red")})
    never.set()
    events += lane.close()
    assert "overloaded" in {each.code for each in of(events, "untrusted")}
    assert findings(events) == [("cannot_tell", "Red")]


def test_what_a_lane_holds_stops_growing(toy, monkeypatch):
    for name in "live.findings.KEPT", "live.lane.KEPT", "findings.evidence._RECENT":
        monkeypatch.setattr(f"twicelook.lane.{name}", 6)
    lane, sizes = Lane(**toy.options), []
    for number in range(20):
        run(lane, toy, [("Red", 0, 1, 2)], 3, {1: lambda: lane.scan("Red"), 2: lane.end}, clock=3 * number)
        sizes.append(len(pickle.dumps([lane.findings, lane.evidence, lane._ledger, lane.session.tracker])))
    assert sizes[-1] < 1.01 * sizes[-7]


def test_scans_are_acknowledged_listed_and_voided(toy):
    lane, heard = Lane(**toy.options), []
    lane.listeners.append(heard.append)
    events = lane.scan("Red", quantity=2) + lane.scan("Green") + lane.void(1) + lane.scan("Blue", quantity=-1)
    assert [(e.scan, e.sku, e.quantity) for e in of(events, "scan")] == [
        (1, "Red", 2),
        (2, "Green", 1),
        (1, "Red", -2),
        (None, "Blue", 0),
    ]
    assert heard == events and [(scan.quantity, scan.voided) for scan in lane.scans] == [(0, 2), (1, 0)]
    lane.end()
    assert (lane.scans, lane.sale_number, lane.in_sale) == ([], 2, False)
    with pytest.raises(TwicelookError, match="does not stand"):
        lane.void(2)


def test_a_still_counter_is_not_frozen_even_if_its_frames_repeat_exactly(toy):
    lane, stays = Lane(**toy.options), [("Red", 0, 0.5, 99)]
    events = run(lane, toy, stays, 3)
    for step in range(30, 90):  # a codec has stopped sending the noise, and then a second product is there
        events += lane.update(toy.draw(stays + [("Green", 1, 1, 99)] * (step >= 60), 3), step / 10)
    events += lane.close()
    assert of(events, "untrusted") == [] and (events[-1].sale.total, events[-1].complete) == (
        Decimal("0.30"),
        True,
    )


def test_a_running_lane_takes_up_new_prices_and_keeps_them_over_a_bad_file(toy, monkeypatch, caplog):
    monkeypatch.setattr("twicelook.api.footage.lane._CHECKED_EVERY", 0)
    lane, stays = Lane(**toy.options), [("Red", 0, 0.5, 99)]
    run(lane, toy, stays, 2)
    for second, text in enumerate(["sku,price\nRed,7.50\n", "sku,pr"], 2):
        toy.options["prices"].write_text(text)
        run(lane, toy, stays, second + 1, start=second)
        assert lane.basket.total == Decimal("7.50")
    assert len(caplog.records) == 1 and "keeps its catalog" in caplog.text


def test_a_running_lane_names_a_product_that_is_enrolled_meanwhile(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("twicelook.api.footage.lane._CHECKED_EVERY", 0)
    enrol(tmp_path / "catalog", shutil.copytree(shop / "references/Mint", tmp_path / "a/Mint").parent, jobs=1)
    lane, frame = Lane(tmp_path / "catalog", threads=1), np.full((360, 640, 3), 168, np.uint8)
    pack = at_length(drawn_products()[0][4].rgba, 200)
    np.copyto(frame[80:280, 200:][:, : pack.shape[1]], pack[..., :3], where=pack[..., 3:] > 127)
    for second in range(6):
        lane.update(frame, second)
    assert [item.counted for item in lane.items] == [False] and not lane.basket.complete
    enrol(
        tmp_path / "catalog", shutil.copytree(shop / "references/Cocoa", tmp_path / "b/Cocoa").parent, jobs=1
    )
    for second in range(6, 11):
        lane.update(frame, second)
    assert [line.sku for line in lane.basket.lines] == ["Cocoa"]


def test_bad_calls_are_refused(toy):
    lane = Lane(**toy.options)
    lane.update(frame := toy.draw([], 0), 5)
    for call in (
        lambda: lane.update(frame, 5),
        lambda: lane.update(frame[:50], 6),
        lambda: lane.update(frame / 2, 6),
        lambda: lane.scan(" "),
        lambda: lane.scan("Red", float("nan")),
        lambda: lane.enrol(1, "Red"),
        lambda: (lane.close(), lane.update(frame, 7)),
    ):
        with pytest.raises(TwicelookError):
            call()
