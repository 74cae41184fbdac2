"""What is billed, and what raises an alert, as products move and the method errs."""

import json

import cv2
import numpy as np
import pytest

from twicelook import Lane, TwicelookError, video, watch
from twicelook.lane.zones import read_zones
from twicelook.media import encode_png
from twicelook.media.clip_writer import write_clip

COLOURS = {"Red": (190, 30, 30), "Green": (30, 150, 40)}
GROUND = cv2.resize(np.random.default_rng(0).integers(130, 200, (20, 120), np.uint8), (960, 160))
WORLD = np.pad(np.dstack([GROUND] * 3), [(60, 60), (60, 60), (0, 0)])
ZONES = [
    {"name": "plate", "kind": "scan", "points": [[0.4, 0], [0.6, 0], [0.6, 0.3], [0.4, 0.3]]},
    {"name": "bags", "kind": "bag", "points": [[250, 0], [320, 0], [320, 160], [250, 160]]},
]


def scene(ways, time, pan=0):
    """Each way is a SKU and its steps of time, left and top. It is there from the first to the last."""
    world = WORLD.copy()
    for sku, *steps in ways:
        times, *places = np.array(steps).T
        if times[0] <= time < times[-1]:
            x, y = (60 + round(np.interp(time, times, each)) for each in places)
            world[y : y + 44, x : x + 50] = COLOURS[sku]
            world[y + 14 : y + 24, x + 10 : x + 40] = 240, 220, 40
    return np.ascontiguousarray(world[60:-60, 60 + round(pan) :][:, :320])


def play(lane, ways, seconds, doing=None, pan=lambda time: 0):
    events = []
    for step in range(round(20 * seconds)):
        events += lane.update(scene(ways, step / 20, pan(step / 20)), step / 20)
        events += (doing or {}).get(step / 20, list)()
    return events + lane.close()


def bills(events):
    return [{n.sku: n.quantity for n in e.sale.lines} for e in events if e.event == "basket" and e.ended]


def kinds(events):
    return [each.kind for each in events if each.event == "finding"]


def crossing(start, top=60):
    return "Red", (start, -55, top), (start + 2, 325, top)


def visit(start, left=130):
    return (
        "Red",
        (start, left, -50),
        (start + 0.7, left, 70),
        (start + 1.7, left, 70),
        (start + 2.4, left, -50),
    )


@pytest.fixture
def lane(toy):
    return Lane(**toy.options)


def test_twins_that_pass_the_same_way_are_two_units_and_need_two_scans(lane):
    events = play(lane, [crossing(0.5), crossing(3)], 6, {1.5: lambda: lane.scan("Red")})
    assert bills(events) == [{"Red": 2}] and kinds(events) == ["matched", "seen_not_scanned"]


def test_a_stream_of_twins_that_starts_within_the_picture_is_counted_one_by_one(lane):
    stream = [("Red", (start, 40, 60), (start + 2, 325, 60)) for start in (0.5, 1.7, 2.9, 4.1)]
    assert bills(play(lane, stream, 7)) == [{"Red": 4}]


def test_a_product_that_is_put_back_twice_and_elsewhere_is_one_unit(lane):
    events = play(lane, [visit(0.5), visit(4, 30), visit(7.5, 240)], 11, {1.5: lambda: lane.scan("Red")})
    assert bills(events) == [{"Red": 1}] and kinds(events) == ["matched", "cannot_tell", "cannot_tell"]
    assert {(e.unit, e.may_repeat) for e in events if e.event == "item_added"} == {(1, None), (1, 1)}


def test_a_double_scan_that_is_voided_makes_no_second_unit(lane):
    doing = dict.fromkeys([1.5, 5], lambda: lane.scan("Red")) | {9: lambda: lane.scan("Red", quantity=-1)}
    events = play(lane, [visit(0.5), visit(4)], 10, doing)
    assert bills(events) == [{"Red": 1}] and "seen_not_scanned" not in kinds(events)


def test_nothing_carries_over_the_end_of_a_transaction(lane):
    events = play(lane, [visit(0.5), visit(4)], 8, {1.5: lambda: lane.scan("Red"), 3.5: lane.end})
    assert bills(events) == [{"Red": 1}, {"Red": 1}]
    assert [(e.kind, e.sale_number) for e in events if e.event == "finding"] == [
        ("matched", 1),
        ("seen_not_scanned", 2),
    ]


def test_a_paid_product_that_a_hand_hides_and_moves_is_not_the_next_customers(lane):
    ways = [("Red", (0.5, 30, -50), (1.2, 30, 70), (4, 30, 70)), ("Red", (6, 200, 70), (8, 200, 70))]
    events = play(lane, ways, 10, {1.5: lambda: lane.scan("Red"), 3: lane.end})
    assert bills(events) == [{"Red": 1}] and kinds(events) == ["matched"]


def test_a_product_that_waits_on_the_belt_goes_to_the_sale_that_scans_it(lane):
    waiting = "Green", (0.5, 30, -50), (1.2, 30, 110), (9, 30, 110)
    doing = {1.5: lambda: lane.scan("Red"), 4: lane.end, 6: lambda: lane.scan("Green")}
    events = play(lane, [crossing(0.5, 20), waiting], 8, doing)
    assert bills(events)[-1] == {"Green": 1} and kinds(events) == ["matched", "matched"]


def test_a_zone_that_is_drawn_on_a_running_lane_takes_a_display_off_the_bill(lane):
    stand = {"kind": "ignore", "points": [[0.3, 0.6], [0.7, 0.6], [0.7, 1], [0.3, 1]]}
    doing = {3: lambda: setattr(lane, "zones", [stand]) or []}
    events = play(lane, [("Green", (0, 130, 110), (9, 130, 110))], 4, doing)
    assert [(e.event, e.sku) for e in events if e.event.startswith("item")] == [
        ("item_added", "Green"),
        ("item_removed", "Green"),
    ]
    assert bills(events) == []


@pytest.mark.parametrize(("turns_back", "reds"), [(True, 1), (False, 2)])
def test_a_camera_that_pans_along_a_row_counts_each_product_once(lane, turns_back, reds):
    row = [(sku, (0, x, 60), (99, x, 60)) for sku, x in [("Red", 60), ("Green", 420), ("Red", 800)]]
    events = play(
        lane, row, 8, pan=lambda time: np.interp(time, [0.5, 4, 7], [0, 300, 0 if turns_back else 630])
    )
    assert bills(events) == [{"Green": 1, "Red": reds}]
    assert not [e for e in events if e.event == "untrusted"] and events[-1].sale.complete


@pytest.mark.parametrize("way", [((1, 130, 60), (1.2, 130, 60)), ((1, -35, 60), (1.7, -35, 60))])
def test_one_look_or_a_short_stay_at_the_edge_makes_no_unit(lane, way):
    assert not [e for e in play(lane, [("Red", *way)], 4) if e.event.startswith("item")]


def test_pieces_of_a_product_that_was_seen_whole_are_that_product(toy):
    looks = []

    def splitting(pixels):
        looks.extend(found := toy.options["method"](pixels))
        if len(looks) < 5 or not found:
            return found
        x, y, width, height = found[0]["bbox"]
        return [
            {"bbox": [x + at, y, width / 2, height], "score": 0.65, "label": "Red"} for at in (0, width / 2)
        ]

    assert bills(play(Lane(method=splitting), [("Red", (0, 20, 60), (4, 200, 60))], 4)) == [{"Red": 1}]


@pytest.mark.parametrize(("score", "billed", "told"), [(0.9, {"Green": 1}, ["cannot_tell"]), (0.4, {}, [])])
def test_what_never_arrived_raises_no_alert_and_is_billed_only_under_a_sure_name(toy, score, billed, told):
    def method(pixels):
        return [
            each | {"score": score} if each["label"] == "Green" else each
            for each in toy.options["method"](pixels)
        ]

    lane, ways = Lane(method=method), [("Green", (0, 130, 110), (5, 130, 110)), crossing(0.5, 20)]
    events = play(lane, ways, 8, {1.5: lambda: lane.scan("Red")})
    assert bills(events) == [{"Red": 1} | billed] and kinds(events) == ["matched", *told]


def test_a_scan_with_no_item_is_no_alert_while_something_moves(lane):
    events = []
    for step in range(80):
        frame = scene([], 0)
        frame[60:, 3 * step :][:, :40] = 200, 150, 120
        events += lane.update(frame, step / 20) + (lane.scan("Red") if step == 40 else [])
    assert kinds(events + lane.close()) == ["cannot_tell"]


@pytest.mark.parametrize(("top", "bypassed"), [(10, False), (105, True)])
def test_an_item_that_goes_round_the_scan_zone_is_said_to(toy, top, bypassed):
    lane = Lane(zones=ZONES, **toy.options)
    events = play(lane, [crossing(0.5, top)], 4, {0: lane.start})
    assert [e.sku for e in events if e.event == "item_bypassed"] == ["Red"] * bypassed
    assert ["without passing" in e.message for e in events if e.event == "finding"] == [bypassed]


@pytest.mark.parametrize("option", ["zones", "empty"])
def test_an_ignore_zone_or_the_empty_counter_hides_a_display_in_clips_and_lanes(toy, tmp_path, option):
    ways = [("Green", (0, 130, 110), (9, 130, 110)), crossing(0.5, 20)]
    write_clip(clip := tmp_path / "a.mp4", ((step / 20, scene(ways, step / 20)) for step in range(70)), 15)
    stand = {"kind": "Ignore", "points": [[0.3, 0.6], [0.7, 0.6], [0.7, 1], [0.3, 1]]}
    (tmp_path / "zones").write_text(json.dumps({"zones": [stand]}), "utf-8-sig")
    (tmp_path / "empty").write_bytes(encode_png(scene(ways, 0)))
    options = {"method": toy.address, option: tmp_path / option}
    assert bills(watch(clip, **options)) == [{"Red": 1}]
    (result,) = video(clip, out=tmp_path / "out", annotate=tmp_path / "b.mp4", **options).clips
    assert [line.sku for line in result.bills[0].lines] == ["Red"]
    assert (tmp_path / "out/tracks.csv").read_text().splitlines()[1].startswith("a.mp4,1,Red,")
    assert video(tmp_path / "b.mp4").clips[0].frame_count >= 70


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind,points", "zones.json is not JSON"),
        ('{"polygons": []}', "valid list"),
        ('[{"kind": "exit", "points": [[0, 0], [1, 0], [1, 1]]}]', "zone 1, kind"),
        ('[{"kind": "bag", "points": [[0, 0], [1, 0]]}]', "at least 3"),
        ('[{"kind": "bag", "points": [[0, 0], [1, 0], [NaN, 1]]}]', "zone 1, points"),
    ],
)
def test_a_bad_file_of_zones_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "zones.json").write_text(text)
    with pytest.raises(TwicelookError, match=cause):
        read_zones(tmp_path / "zones.json")


@pytest.mark.parametrize(("sku", "complete"), [("Green", False), ("Red", True)])
def test_a_bill_is_incomplete_after_a_glimpse_that_none_of_its_units_explains(lane, sku, complete):
    events = play(lane, [visit(0.5, 30), (sku, (1.7, 200, 60), (1.9, 200, 60))], 5)
    assert bills(events) == [{"Red": 1}]
    doubt = "Something like Green was seen too briefly to be counted."
    assert events[-1].sale.incomplete == [doubt] * (not complete)
