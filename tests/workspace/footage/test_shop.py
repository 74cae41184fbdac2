"""Several lanes in one server: their stored events, their receivers, and their findings in Review."""

import io
import json
import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from twicelook.api.footage.shop_file import Shop, ShopLane
from twicelook.core.errors import InputError, OutputError
from twicelook.lane.outputs.webhook import Webhook
from twicelook.media import decode_image, encode_png
from twicelook.media.clip_writer import write_clip
from twicelook.web.app import create_app
from twicelook.workspace.footage.clips import add_footage
from twicelook.workspace.footage.lanes import open_lane
from twicelook.workspace.footage.lanes.journal import Journal
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.publishing.publish import publish
from twicelook.workspace.publishing.site import Site
from twicelook.workspace.store.records import Settings
from twicelook.workspace.store.runs import prune
from twicelook.workspace.store.schema import runs

RED = 190, 30, 30
ZONE = {"name": "plate", "kind": "scan", "points": [[0, 0], [0.5, 0], [0.5, 0.5]]}


def red_packs(pixels):
    rows, columns = np.nonzero(np.abs(pixels.astype(int) - RED).max(2) < 30)
    if len(rows) < 400:
        return []
    box = [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
    return [{"bbox": [int(each) for each in box], "score": 0.9, "label": "Red"}]


def counter(time, comes=1, goes=3):
    frame = np.full((200, 240, 3), 170, np.uint8)
    top = round(np.interp(time, [comes - 0.4, comes, goes, goes + 0.4], [0, 120, 120, 0]))
    frame[top : top + 44, 20:70], frame[top + 14 : top + 24, 30:60] = RED, (240, 220, 40)
    return frame[80:]


def lane(name, source=None, **options):
    """Without a source, it waits for each look."""
    return ShopLane(name, source, {"method": red_packs, "live": bool(source), **options}, None)


@contextmanager
def served(workspace, *lanes, receivers=()):
    with TestClient(create_app(workspace, "kim", ["testserver"], Shop(list(lanes), list(receivers)))) as api:
        api.lanes = api.app.state.lanes
        yield api


def scan(api, lane, sku, **more):
    answer = api.post(f"/api/lanes/{lane}/scans", json={"sku": sku, **more})
    assert answer.status_code == 200, answer.text
    return answer.json()


def play(api, id, start, end):
    for at in np.arange(start, end, 0.1):
        picture = encode_png(counter(at))
        api.post(f"/api/lanes/{id}/frames", files={"files": ("a.png", picture)}, data={"time": str(at)})


def test_a_finding_reaches_review_with_its_evidence_and_its_sale_and_outlasts_the_server(workspace):
    with served(workspace, lane("till 1")) as api:
        scan(api, "till 1", "Gum", transaction="<i>7</i>")
        scan(api, "till 1", "Gum", quantity=-1)
        play(api, "till 1", 0, 5)
        (finding,) = [e for e in api.post("/api/lanes/till 1/end").json()["events"] if "kind" in e]
    assert (finding["kind"], finding["lane"], finding["sale_number"]) == ("seen_not_scanned", "till 1", 1)
    with served(workspace, lane("till 1")) as api:
        (item,) = api.get("/api/review").json()["items"]
        assert item["name"].startswith("till 1, sale 1 at ") and item["reasons"] == ["seen_not_scanned"]
        evidence = decode_image(api.get(finding["frames"][0]["file"]).content).pixels
        assert red_packs(evidence)
        page = api.get(f"/findings/{finding['id']}").text
        assert "transaction &lt;i&gt;7" in page and "1 × Red" in page and "Void of 1 × Gum" in page
        assert scan(api, "till 1", "Gum")["basket"]["sale_number"] == 2
        api.post("/api/lanes/till 1/end")
        api.post("/api/review", json={"items": [item["id"]], "decision": "approve"})
        day = f"/runs/{item['run']}"
        assert api.get(f"/api{day}/alerts").json()["false_alerts_per_100"] == 50
        assert "2 sales, and 1 finding" in api.get(day).text
        assert ",seen_not_scanned," in (sheet := api.get(f"/api{day}/report.csv").text) and "honest" in sheet
        lines = [json.loads(each) for each in api.get(f"/api{day}/events.jsonl").text.splitlines()]
        assert lines == api.get("/api/events").json() and finding in lines
        assert [each["id"] for each in lines] == sorted({each["id"] for each in lines})


def test_a_sale_that_a_killed_server_left_open_is_ended_once_and_put_to_a_person(workspace, monkeypatch):
    with monkeypatch.context() as killed, served(workspace, lane("till"), lane("idle")) as api:
        scan(api, "till", "Gum", transaction="7")
        play(api, "till", 0, 2.5)
        api.lanes.journal.catch_up(10)
        killed.setattr(Journal, "_store", lambda journal, batch: journal.latest)
        last = api.get("/api/events").json()[-1]["id"]
    for _ in range(2):
        with served(workspace, lane("till"), lane("idle")) as api:
            api.lanes.journal.catch_up(10)
            finding, basket = api.get(f"/api/events?last_id={last}").json()
            assert (finding["kind"], finding["transaction"], finding["lane"]) == ("cannot_tell", "7", "till")
            assert basket["ended"] and [line["sku"] for line in basket["sale"]["lines"]] == ["Red"]
            assert finding["message"] in basket["sale"]["incomplete"]
            page = api.get(f"/findings/{finding['id']}").text
            assert "stopped suddenly" in page and "1 × Red" in page


def test_a_receiver_that_is_down_loses_nothing_across_a_restart_and_holds_up_no_other(
    workspace, hook, eventually
):
    lanes = lane("a"), lane("b")
    with socket.socket() as silent:  # it takes connections, and never answers
        silent.bind(("127.0.0.1", 0))
        silent.listen()
        down = Webhook(name="office", url=f"http://127.0.0.1:{silent.getsockname()[1]}", events=["scan"])
        with served(workspace, *lanes, receivers=[down, Webhook(name="b", url=hook.url, lanes=["b"])]) as api:
            trial = api.post("/api/lanes", json={"method": "watershed"}).json()["id"]
            for id, sku in (("a", "1"), ("b", "2"), (trial, "no sale of the shop's"), ("a", "3")):
                scan(api, id, sku)
            assert eventually(lambda: hook.events)[0]["sku"] == "2"
            assert api.get("/api/shop").json()["receivers"][0]["waiting"] == 3
            day = next(run["id"] for run in api.get("/api/runs").json() if run["settings"]["lane"] == "a")
            assert "office has not had all" in api.delete(f"/api/runs/{day}").json()["detail"]
            silent.close()
    assert {each["lane"] for each in hook.events} == {"b"} and hook.events[-1]["ended"]
    with workspace.writing() as db:
        db.execute(update(runs).values(created=0))
    prune(workspace, keep_days=1)
    mended, late = Webhook(name="office", url=hook.url, events=["scan"]), Webhook(name="new", url=hook.url)
    for expected in (["1", "2", "3"], []):
        hook.events.clear()
        with served(workspace, *lanes, receivers=[mended, late]) as api:
            eventually(lambda: not api.get("/api/shop").json()["receivers"][0]["waiting"])
        assert [each["sku"] for each in hook.events] == expected
    prune(workspace, keep_days=1)
    with served(workspace, *lanes) as api:
        assert api.get("/api/events").json() == api.get("/api/runs").json() == []
        assert scan(api, "a", "4")["events"][0]["id"] > 4  # an id is never given twice


def test_events_wait_in_memory_while_the_database_cannot_be_written(site, monkeypatch, eventually):
    def full(*_):
        raise OutputError("The disk is full.")

    with served(site.workspace, lane("a")) as api:
        monkeypatch.setattr(Journal, "_store", full)
        api.lanes.get("a").lane.scan("Gum")
        assert eventually(lambda: api.get("/api/shop").json()["failure"]) == "The disk is full."
        monkeypatch.undo()
        assert eventually(lambda: api.get("/api/events?event=scan").json())[0]["sku"] == "Gum"


def test_a_lane_that_is_down_or_crashes_stops_no_other_and_comes_back(
    site, tmp_path, monkeypatch, eventually, caplog
):
    def status(id):
        return next(each for each in api.get("/api/shop").json()["lanes"] if each["id"] == id)

    def crash():
        raise RuntimeError

    monkeypatch.setattr(open_lane, "_AFTER_A_CRASH", 0.01)
    write_clip(clip := tmp_path / "a.mp4", ((at / 5, counter(0)) for at in range(300)))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        camera = f"http://kim:s3cret@127.0.0.1:{closed.getsockname()[1]}/video?key=s3cret"
        lanes = lane("up", str(clip)), lane("down", camera), lane("late", str(clip), scans=tmp_path / "till")
        with served(site.workspace, *lanes) as api:
            eventually(lambda: status("up")["status"] == "running")
            eventually(lambda: status("down")["status"] == status("late")["status"] == "lost")
            (tmp_path / "till").touch()
            eventually(lambda: status("late")["status"] == "running")
            scan(api, "up", "Gum")
            api.lanes.get("up").lane.on_frame.append(crash)
            eventually(lambda: status("up")["basket"]["sale_number"] == 2 and not status("up")["failure"])
            shown = [api.get(each).text for each in ("/api/shop", "/api/events", "/lane", "/api/lanes/down")]
            events = api.get("/api/events", params={"lane": ["down", "up"]}).json()
    assert "source_lost" in {each["event"] for each in events if each["lane"] == "down"}
    assert any(each.get("ended") for each in events)
    assert "s3cret" not in "".join(shown) + caplog.text


def test_no_sale_is_ended_to_make_room_for_a_ninth_lane(site):
    def another():
        return api.post("/api/lanes", json={"method": "watershed"})

    with served(site.workspace, lane("a")) as api:
        ids = [another().json()["id"] for _ in range(8)]
        for id in ids:
            scan(api, id, "Gum")
            api.lanes.get(id).used = time.monotonic() - 600
        assert another().status_code == 409
        api.post(f"/api/lanes/{ids[5]}/end")
        assert another().status_code == 409  # its page is still there
        api.lanes.get(ids[5]).used -= 60
        assert another().status_code == 201
        assert [id for id in ids if id not in api.get("/api/lanes").json()] == [ids[5]]


def test_drawn_zones_outlast_a_restart_until_the_file_gives_others(site):
    def zones(given):
        with served(site.workspace, lane("a", zones=given)) as api:
            return [zone["name"] for zone in api.get("/api/lanes/a").json()["zones"]]

    with served(site.workspace, lane("a", zones=[ZONE])) as api:
        assert api.put("/api/lanes/a/zones", json={"zones": [ZONE | {"points": []}]}).status_code == 422
        api.put("/api/lanes/a/zones", json={"zones": [ZONE | {"name": "drawn"}]})
    assert (zones([ZONE]), zones([ZONE | {"name": "newer"}])) == (["drawn"], ["newer"])


def test_a_closed_lane_is_opened_again_under_its_name(site):
    with served(site.workspace, lane("a")) as api:
        scan(api, "a", "Gum")
        assert api.post("/api/lanes/a/close").json()["events"][-1]["ended"]
        assert api.post("/api/lanes/a/scans", json={"sku": "Gum"}).status_code == 409
        assert api.post("/api/lanes/a/open").json()["basket"]["sale_number"] == 2


@pytest.mark.parametrize("decided", [False, True])
def test_a_later_finding_takes_the_earlier_off_the_queue_unless_a_person_has_decided(site, decided):
    with served(site.workspace, lane("a")) as api:
        scan(api, "a", "Gum", transaction="7")
        api.delete("/api/lanes/a/scans/1")
        play(api, "a", 0, 5)
        api.post("/api/lanes/a/end")
        (item,) = api.get("/api/review").json()["items"]
        if decided:
            api.post("/api/review", json={"items": [item["id"]], "decision": "reject"})
        opened = api.lanes.get("a")
        finding = next(each for each in opened.view(0).events if each.event == "finding")
        api.lanes.journal.add(opened.plan.origin, finding.model_copy(update={"kind": "matched"}))
        api.lanes.journal.catch_up(30)
        assert api.get("/api/review").json()["items"] == []
        assert api.get(f"/api/items/{item['id']}").json()["verdict"] == ("fault" if decided else "replaced")


def test_a_day_is_published_only_with_consent_and_without_its_transactions(site, tmp_path):
    with served(site.workspace, lane("a")) as api:
        scan(api, "a", "Gum", transaction="T-90210")
        play(api, "a", 0, 5)
        api.post("/api/lanes/a/close")
        (day,) = api.get("/api/runs").json()
        with pytest.raises(InputError, match="not marked as consented"):
            publish(site.workspace, tmp_path / "site", None)
        api.put(f"/api/runs/{day['id']}/provenance", json={"consent": True})
    publish(site.workspace, tmp_path / "site", None)
    with TestClient(create_app(Site(tmp_path / "site"))) as public:
        (item,) = public.get(f"/api/runs/{day['id']}/items").json()["items"]
        assert "Red" in public.get(f"/items/{item['id']}").text
        assert item["name"] in public.get(f"/runs/{day['id']}").text
        assert public.get("/api/events").status_code == 404
    assert b"T-90210" not in (tmp_path / "site/workspace.sqlite").read_bytes()


def test_footage_takes_zones(site, tmp_path):
    def tracks(**beside):
        clips, settings = [("a.mp4", io.BytesIO(clip.read_bytes()))], Settings(method="watershed")
        files = {role: [("z.json", io.BytesIO(json.dumps(each).encode()))] for role, each in beside.items()}
        run = site.done(add_footage(site.workspace, Submission("kim", clips, "", settings, files)))
        return site.items(run)[0].content.clip.tracks

    write_clip(clip := tmp_path / "a.mp4", ((at / 10, counter(at / 10)) for at in range(30)))
    assert tracks() and not tracks(zones=[{"kind": "ignore", "points": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}])
    with pytest.raises(InputError, match="zone 1, kind"):
        tracks(zones=[ZONE | {"kind": "till"}])
