import time

import numpy as np
import pytest

from twicelook.checkout.prices import Prices
from twicelook.lane.findings.outcomes import Outcome, score_alerts
from twicelook.lane.live.lane import LiveLane
from twicelook.lane.records import ClipResult, Moment, Scan, Stretch, Track
from twicelook.lane.till_logs.clocks import Clock
from twicelook.lane.till_logs.reader import TillLog, read_log
from twicelook.lane.till_logs.replay import Replay

SKUS = list("abcdefgh")
SEEN = [("a", 2), ("b", 6), ("c", 10), ("d", 14)]


def reconcile(clip, log, given, skus):
    """The clip's tracks stand in for a lane's units, and are judged at its end."""
    lane = LiveLane(None, Prices(), {})
    lane.units, lane.time, lane.findings.skus = lambda: clip.tracks, clip.duration, set(skus)
    lane.findings.stretches = dict(enumerate(clip.untrusted))
    (till := Replay(lane, log, given, clip.duration)).due(clip.duration, last=True)
    clip.offset, clip.scans = till.offset, till.scans
    clip.findings = lane.findings.due(clip.duration, clip.tracks, [], last=True)


def findings(seen, scanned, offset=5000, given=None, untrusted=(), **changes):
    tracks = [
        Track(
            **{
                "id": id,
                "sku": sku,
                "start": at - 0.5,
                "end": at + 2,
                "rest": at,
                "first": 1,
                "last": 2,
                "path": [],
            }
            | {"best": Moment(index=1, time=at), "votes": {sku: 1}, "sure": True, "certain_product": True}
            | {"came": True, "went": True, "sale_number": 1}
            | changes.get(sku, {})
        )
        for id, (sku, at) in enumerate(seen, 1)
    ]
    scans = [
        Scan(id=id, sku=sku, time=offset + at, **{"quantity": 1, "transaction": "t"} | dict(*more))
        for id, (sku, at, *more) in enumerate(sorted(scanned, key=lambda scan: scan[1]), 1)
    ]
    clip = ClipResult(
        file="c.mp4", duration=max(at for _, at in seen) + 6, tracks=tracks, untrusted=list(untrusted)
    )
    reconcile(clip, TillLog(scans, Clock(), []), given, SKUS)
    return clip, [(each.kind, each.seen or each.scanned) for each in clip.findings if each.kind != "matched"]


@pytest.mark.parametrize("offset", [0, -40, 7, 1.7e9])
def test_each_kind_of_fault_is_told_whatever_the_clock_says(offset):
    clip, told = findings(
        [*SEEN, ("e", 18)], [("a", 2.3), ("h", 10.2), ("d", 14.3), ("e", 18.3), ("g", 23.8)], offset
    )
    assert told == [("seen_not_scanned", "b"), ("scanned_as_other", "c"), ("scanned_not_seen", "g")]
    assert clip.offset.seconds == pytest.approx(offset + 0.3, abs=0.1)


def test_a_quantity_covers_its_units_and_a_void_uncovers_one():
    assert findings([("a", 2), ("a", 6)], [("a", 2, {"quantity": 2})])[1] == []
    clip, told = findings(SEEN[:2], [("a", 2), ("b", 6, {"quantity": 0, "voided": 1})])
    assert told == [("seen_not_scanned", "b")] and "voided" in clip.findings[1].message


@pytest.mark.parametrize(
    "doubt",
    [{"certain_product": False}, {"came": False, "went": False}, {"may_repeat": 1}, {"sku": "unknown"}],
)
def test_an_item_in_doubt_raises_no_alert(doubt):
    assert [kind for kind, _ in findings(SEEN, [SEEN[0], *SEEN[2:]], b=doubt)[1]] == ["cannot_tell"]


def test_a_name_in_doubt_is_no_swap_and_a_scan_in_poor_footage_is_no_alert():
    assert findings(SEEN, [*SEEN[:3], ("h", 14)], d={"sure": False})[1] == [("cannot_tell", "d")]
    dark = Stretch(code="too_dark", start=5, end=8, message="Dark.")
    assert findings([SEEN[0], *SEEN[2:]], SEEN, untrusted=[dark])[1] == [("cannot_tell", "b")]


def test_a_clip_is_found_in_a_whole_days_log_or_is_said_not_to_be():
    rng = np.random.default_rng(0)
    day = list(
        zip(rng.choice(SKUS, 2000).tolist(), np.cumsum(rng.uniform(2, 25, 2000)).tolist(), strict=True)
    )
    seen = [(sku, at - day[900][1] + 3) for sku, at in day[900:912]]
    clip, told = findings(seen, day[:905] + day[906:])
    assert told == [("seen_not_scanned", day[905][0])] and clip.offset.source == "estimated"
    clip, told = findings(seen[:2], day)
    assert clip.offset.source == "uncertain" and {kind for kind, _ in told} == {"cannot_tell"}
    assert findings(seen[:2], day, given=5000 + day[900][1] - 3)[1] == []


def test_alerts_are_scored_against_what_reviewers_found():
    clip, warnings = findings(SEEN, [SEEN[0], SEEN[3]])[0], []
    scores = score_alerts(
        [clip], [Outcome("T", True, "B"), Outcome("t", True, "d"), Outcome("x", False)], warnings
    )
    assert (scores.precision, scores.recall, scores.false_alerts_per_100, len(warnings)) == (0.5, 0.5, 100, 1)
    assert score_alerts([clip], [Outcome("c", False)], []).false_alerts == 2


def test_an_offset_that_puts_the_log_hours_away_raises_no_alert():
    assert {kind for kind, _ in findings(SEEN, SEEN, given=5000 - 12 * 3600)[1]} == {"cannot_tell"}


def test_a_receipt_that_is_timed_at_its_payment_covers_the_items_before_it():
    paid = [(sku, 80, {"lead": 85}) for sku in "abd"]
    assert findings(SEEN, paid, given=5000)[1] == [("seen_not_scanned", "c")]


def test_a_log_with_no_rows_raises_no_alert():
    assert [kind for kind, _ in findings(SEEN, [])[1]] == ["cannot_tell"] * 4


def test_a_receipts_unseen_item_is_an_alert_only_if_the_clip_holds_the_whole_sale():
    for lead, kind in (40, "cannot_tell"), (17, "scanned_not_seen"):
        assert findings(SEEN, [(sku, 18, {"lead": lead}) for sku in "abcdg"], given=5000)[1] == [(kind, "g")]


def test_a_local_offset_for_receipts_in_utc_raises_no_alert():
    others = [("h", 18, {"lead": 55}), ("h", 9000, {"lead": 55})]
    for skus, kinds in ("abcd", {"cannot_tell"}), ("ef", {"seen_not_scanned", "scanned_as_other"}):
        scans = others + [(sku, 18 - 3600, {"lead": 85}) for sku in skus]
        assert {kind for kind, _ in findings(SEEN, scans, given=5000)[1]} == kinds


def test_a_customer_who_is_slow_to_pay_raises_no_alert():
    scans = [("a", 120, {"lead": 55}), ("b", 200, {"lead": 55})]
    assert findings([("a", 2), ("b", 190)], scans, given=5000)[1] == [("cannot_tell", "a")] * 2


def test_among_receipts_in_whole_minutes_an_alert_needs_a_product_that_none_has():
    paid = [(sku, 59, {"lead": 120, "by_minute": True, "transaction": sku}) for sku in "ab"]
    clip, told = findings([("a", 2), ("b", 6), ("c", 10), ("b", 14)], paid, given=5000)
    assert sorted(told) == [("cannot_tell", "b"), ("seen_not_scanned", "c")]
    assert {each.transaction for each in clip.findings if each.kind != "matched"} == {None}


@pytest.mark.parametrize("clock", ["%H:%M:%S", "%H:%M"])
@pytest.mark.parametrize("seed", range(6))
def test_honest_receipts_raise_no_alert_wherever_the_clip_starts(tmp_path, clock, seed):
    rng, now, seen, rows = np.random.default_rng(seed), 0.0, [], []
    for receipt in range(30):
        now, basket = now + rng.uniform(3, 40), rng.choice(SKUS, rng.integers(1, 7)).tolist()
        seen += [(sku, now := now + rng.uniform(2, 6)) for sku in basket]
        paid = time.strftime(clock, time.gmtime(36000 + (now := now + rng.uniform(4, 35))))
        rows += [f"14/11/2026 {paid},{receipt},Sale,{sku},1\n" for sku in basket]
    (tmp_path / "log").write_text("Date,Receipt number,Receipt type,Item,Net sales\n" + "".join(rows[::-1]))
    log = read_log(tmp_path / "log", None, SKUS)
    for start in rng.uniform(0, now - 300, 4):
        filmed = [(sku, at - start) for sku, at in seen if 0 < at - start < 300]
        clip = findings(filmed, [])[0]
        for given in None, log.clock.offset("2026-11-14 10:00:00", 0) + start:
            reconcile(clip, log, given, SKUS)
            assert {each.kind for each in clip.findings} <= {"matched", "cannot_tell"}
        assert sum(each.kind == "matched" for each in clip.findings) == len(filmed)


def test_a_scan_in_doubt_raises_no_alert():
    scans = [*SEEN[:3], ("h", 14, {"doubt": "Another till's."}), ("g", 19.9, {"doubt": "Another till's."})]
    assert findings(SEEN, scans, given=5000)[1] == [("cannot_tell", "d"), ("cannot_tell", "g")]


def test_a_clip_is_found_in_a_days_receipts():
    rng, now, seen, scanned = np.random.default_rng(0), 0.0, [], []
    for _ in range(40):
        began, now, basket = now, now + rng.uniform(10, 60), []
        for sku in rng.choice(SKUS, rng.integers(1, 7)):
            basket.append((str(sku), now := now + rng.uniform(3, 5)))
        now += rng.uniform(5, 30)
        seen.append(basket)
        scanned += [(sku, now, {"lead": now - began}) for sku, _ in basket]
    start = seen[10][0][1] - 3
    filmed = [(sku, at - start) for basket in seen[10:18] for sku, at in basket]
    clip, told = findings(filmed, [(sku, at - start, more) for sku, at, more in scanned])
    assert told == [] and clip.offset.seconds == pytest.approx(5000, abs=30)
