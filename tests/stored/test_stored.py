"""What each release stored must open whole."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

RELEASES = sorted(path.stem for path in Path(__file__).parent.glob("*.zip"))
since_the_second = pytest.mark.parametrize("stored", RELEASES[1:], indirect=True)


@pytest.fixture(scope="module", params=RELEASES)
def stored(request, tmp_path_factory):
    shutil.unpack_archive(
        Path(__file__).with_name(f"{request.param}.zip"), folder := tmp_path_factory.mktemp("stored")
    )
    return folder


def holds(now, then):
    """Fields may have been added since."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def test_a_workspace_opens_with_every_run_item_picture_and_decision(stored, serving):
    with serving(stored / "workspace") as api:
        for address, then in json.loads((stored / "held.json").read_text()).items():
            assert holds(api.get(address).json(), then), address
            pictures = [f"{address}/pictures/{role}" for role in then.get("content", {}).get("pictures", {})]
            for each in (address.removeprefix("/api"), *pictures):
                assert api.get(each, follow_redirects=True).status_code == 200, each
        events = api.get("/api/history").json()
        assert [event["action"] for event in events] == ["reject", "labels"]
        assert api.post("/api/undo", json={"events": [event["id"] for event in events]}).status_code == 200


def test_a_stored_batch_takes_other_markets_and_a_look(stored, serving, models):
    with serving(shutil.copytree(stored / "workspace", stored / "restyled")) as api:
        (run,) = api.get("/api/runs", params={"kind": "photos"}).json()
        (was,) = api.items(run)
        api.finished(
            api.put(f"/api/runs/{run['id']}/look", json={"market": ["ebay", "shopify"], "fill": 0.8})
        )
        (now,) = api.items(run)
    assert list(now["content"]["outputs"]) == ["ebay", "shopify"]
    assert now["content"]["pictures"]["original"] == was["content"]["pictures"]["original"]
    assert now["content"]["rejected"] == (was["verdict"] != was["content"]["photo"]["verdict"])


def test_a_snapshot_is_served_with_whole_reports(stored, serving, tmp_path):
    from twicelook import verify_report

    with serving(stored / "unused", "--public", stored / "snapshot") as api:
        runs = api.get("/api/runs").json()
        published = json.loads((stored / "snapshot/snapshot.json").read_text())["runs"]
        assert {run["id"] for run in runs} == set(published)
        for run in runs:
            assert api.get(f"/runs/{run['id']}").status_code == 200
            for name in api.get(f"/api/runs/{run['id']}/summary").json()["files"]:
                (tmp_path / name).write_bytes(api.get(f"/api/runs/{run['id']}/files/{name}").content)
                assert verify_report(tmp_path / name).passed
                assert name != "report.html" or "data:image/jpeg" in (tmp_path / name).read_text()
        (run,) = [run for run in runs if run["kind"] == "footage"]
        assert [api.get(f"/items/{item['id']}").status_code for item in api.items(run)] == [200, 200]
        assert api.get(f"/api/items/{api.items(run)[0]['id']}/pictures/playable").status_code == 200


def test_a_catalog_still_names_its_product(stored, models):
    import twicelook

    (clip,) = twicelook.video(stored / "sale.mp4", catalog=stored / "catalog").clips
    assert [track.sku for track in clip.tracks] == ["Mint"]


def test_a_catalog_takes_barcodes_and_keeps_its_references(stored, tmp_path):
    import twicelook
    from twicelook.checkout.catalog import Catalog

    before = Catalog(copy := shutil.copytree(stored / "catalog", tmp_path / "catalog")).listing().skus
    after = twicelook.add_barcodes(copy, {"4006381333931": "Mint"}).skus
    assert [each.references for each in after] == [each.references for each in before]
    assert {each.name: each.barcodes for each in after}["Mint"] == ["4006381333931"]


def test_reports_verify_and_results_import(stored, twicelook):
    assert [twicelook("verify", name, cwd=stored).returncode for name in ("report.json", "report.html")] == [
        0,
        0,
    ]
    env = {"TWICELOOK_HOME": str(stored / "new")}
    assert twicelook("import", "baskets", "agent.json", "sale", cwd=stored, env=env).returncode == 0


@since_the_second
def test_a_rerun_knows_the_files_of_an_output_folder_as_its_own(stored, models, monkeypatch):
    import twicelook

    listing = stored / "listing"
    monkeypatch.chdir(stored)
    result = twicelook.check(
        "photos", manifest="manifest.csv", out="listing", zip="listing/ready.zip", jobs=1
    )
    assert [(photo.sku, photo.role) for photo in result.photos] == [
        ("MINT-1", "main"),
        ("MINT-1", "secondary"),
    ]
    ready = {file.name: file.read_bytes() for file in (listing / "ready").iterdir()}
    assert sorted(ready) == ["MINT-1.jpg", "MINT-1_1.jpg"]
    with zipfile.ZipFile(listing / "ready.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == ready


@since_the_second
def test_a_lane_adds_to_its_earlier_events_which_still_parse(stored, models):
    from pydantic import TypeAdapter

    import twicelook
    from twicelook.lane.live.events import LaneEvent

    log = stored / "lane/events.jsonl"
    then = log.read_text().splitlines()
    added = list(twicelook.watch(stored / "sale.mp4", catalog=stored / "catalog", out=log.parent))
    now = log.read_text().splitlines()
    assert added and now[: len(then)] == then and len(now) == len(then) + len(added)
    events = list(map(TypeAdapter(LaneEvent).validate_json, then))
    assert all(
        holds(json.loads(now.model_dump_json()), json.loads(line))
        for now, line in zip(events, then, strict=True)
    )
    (finding,) = [event for event in events if event.event == "finding"]
    assert finding.seen == "Mint" and (log.parent / finding.frames[0].file).is_file()
