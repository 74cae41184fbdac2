"""`twicelook serve --lanes` as a process, with a webhook and Mosquitto on loopback."""

import json
import shutil
from itertools import islice

import numpy as np

from twicelook.checkout.catalog import FILE, Catalog
from twicelook.media import encode_jpeg
from twicelook.workspace.checkout.catalog_edits import copy_of, save
from twicelook.workspace.checkout.label_reading import add_labelled
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.jobs.worker import wait_for
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.tokens import add_token, remove_token

STREAM = {"accept": "text/event-stream"}


def scan(api, lane, sku):
    return api.post(f"/api/lanes/{lane}/scans", json={"sku": sku}).json()["events"][0]


def told(stream, count):
    data = (line.removeprefix("data: ") for line in stream if line.startswith("data: "))
    return [json.loads(each) for each in islice(data, count)]


def test_events_reach_every_receiver_although_they_were_down_and_the_server_was_killed(
    serving, tmp_path, hook, broker, eventually, twicelook
):
    (shop := tmp_path / "shop.toml").write_text(
        "method = 'watershed'\n[[lane]]\nname = 'a'\n[[lane]]\nname = 'b'\n"
        f"[[webhook]]\nurl = '{hook.url}'\ntoken = '${{TOKEN}}'\n[[mqtt]]\nurl = '{broker.url}'\n"
    )
    home, env, hook.status = tmp_path / "home", {"TOKEN": "t0"}, 503
    with broker.running(), broker.listening():
        pass
    with serving(home, "--lanes", shop, env=env) as api:
        with api.stream("GET", "/api/events?lane=b&event=scan", headers=STREAM) as stream:
            assert stream.headers["content-type"].startswith("text/event-stream")
            scans = [scan(api, lane, sku) for lane, sku in ("a1", "b2", "b3")]
            assert told(stream.iter_lines(), 2) == scans[1:]
        second = twicelook("serve", "--port", 0, "--lanes", shop, env=env | {"TWICELOOK_HOME": str(home)})
        assert second.returncode == 2 and "Another server" in second.stderr
    hook.status = 200
    with broker.running(), broker.listening() as heard, serving(home, "--lanes", shop, env=env) as api:
        scans.append(scan(api, "a", "4"))
        missed = STREAM | {"last-event-id": str(scans[1]["id"])}
        with api.stream("GET", "/api/events?event=scan", headers=missed) as stream:
            assert told(lines := stream.iter_lines(), 2) == scans[2:]
            stored = api.get("/api/events").json()
            api.process.terminate()
            assert told(lines, 1) == []
        api.process.wait()
        eventually(lambda: heard and heard[-1][1].get("ended"))
    assert [each for each in stored if each["event"] == "scan"] == scans
    assert hook.events == [event for _, event in heard] and hook.events[: len(stored)] == stored
    assert heard[0][0] == "twicelook/a/scan" and hook.requests[0].headers["authorization"] == "Bearer t0"


def test_a_stream_ends_when_its_token_is_withdrawn(serving, tmp_path):
    workspace = Workspace.open(tmp_path)
    bearer = {"authorization": f"Bearer {add_token(workspace, 'kim')}"}
    with serving(tmp_path, "--tokens") as api:
        assert api.get("/api/events", headers=STREAM).status_code == 401
        with api.stream("GET", "/api/events", headers=STREAM | bearer) as stream:
            remove_token(workspace, "kim")
            assert list(stream.iter_lines()) == ["retry: 1000", "id: 0", ""]


def test_running_lanes_take_up_changes_to_a_folder_and_to_a_catalog_of_the_workspace(
    serving, tmp_path, shop, eventually
):
    def known(lane):
        api.upload(f"lanes/{lane}/frames", {"a.jpg": frame})
        return scan(api, lane, "Mint")["known"]

    shutil.copytree(shop / "catalog", tmp_path / "products")
    frame, workspace = encode_jpeg(np.full((90, 160, 3), 170, np.uint8)), Workspace.open(tmp_path / "home")
    with (tmp_path / "products" / FILE).open("rb") as file:
        id = add_labelled(workspace, "catalog", Submission("kim", [(FILE, file)], "Our products"))
    wait_for(workspace, [id], lambda *_: None)
    (lanes := tmp_path / "shop.toml").write_text(
        "method = 'watershed'\n[[lane]]\nname = 'a'\ncatalog = 'products'\n"
        "[[lane]]\nname = 'b'\ncatalog = 'our products'\n"
    )
    with serving(workspace.home, "--lanes", lanes) as api:
        assert known("a") and known("b")
        assert api.put("/api/lanes/a/catalog", json={"catalog": id}).status_code == 409
        with copy_of(workspace, id) as copy:
            for folder in tmp_path / "products", copy.folder:
                Catalog(folder).remove(["Mint"])
            save(workspace, copy)
        eventually(lambda: not known("a") and not known("b"))
        assert [each["basket"]["sale_number"] for each in api.get("/api/shop").json()["lanes"]] == [1, 1]
