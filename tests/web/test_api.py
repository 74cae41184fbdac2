import csv
import hashlib
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from twicelook import verify_report
from twicelook.demo.photos import table
from twicelook.media import encode_jpeg


@pytest.fixture(scope="module")
def api(serving, tmp_path_factory, models):
    with serving(tmp_path_factory.mktemp("home")) as api:
        yield api


@pytest.fixture(scope="module")
def dataset(api, shop, files_of):
    return api.finished(api.upload("datasets", files_of(shop / "baskets")))


def batch(api, run):
    with zipfile.ZipFile(io.BytesIO(api.get(f"/api/runs/{run['id']}/ready.zip").content)) as archive:
        rows = list(
            csv.DictReader(
                io.StringIO(api.get(f"/api/runs/{run['id']}/report.csv").content.decode("utf-8-sig"))
            )
        )
        return sorted(archive.namelist()), {row["file"]: row["verdict"] for row in rows}


def test_decisions_update_the_ready_files_and_the_spreadsheet_and_can_be_undone(api, packshot):
    good = encode_jpeg(packshot())
    files = [("files", each) for each in {"=1+1.jpg": good, "b.jpg": good, "c.jpg": b"text"}.items()]
    manifest = ("manifest", ("list.csv", b"File;SKU\r\nb.jpg;B7\r\n"))
    run = api.finished(api.post("/api/photos", files=[*files, manifest], data={"market": "amazon"}))
    before = (
        ["=1+1.jpg", "B7.MAIN.jpg"],
        {"b.jpg": "pass", "'=1+1.jpg": "pass", "c.jpg": "error"},
    )
    assert batch(api, run) == before
    ids = [item["id"] for item in api.items(run, verdict="pass")]
    changes = api.post("/api/review", json={"items": ids, "decision": "reject"}).json()
    assert batch(api, run) == ([], before[1] | {"b.jpg": "reshoot", "'=1+1.jpg": "reshoot"})
    assert api.post("/api/undo", json=changes).status_code == 200 and batch(api, run) == before
    assert api.post("/api/undo", json=changes).status_code == 409
    history = api.get("/api/history", params={"item": ids[0]}).json()
    assert [(e["action"], e["before"]["verdict"], e["after"]["verdict"], e["undone"]) for e in history] == [
        ("undo", "reshoot", "pass", False),
        ("reject", "pass", "reshoot", True),
    ]


def test_clicks_mend_an_outline_and_the_gates_run_again(api):
    import cv2
    import numpy as np

    from twicelook.demo.photos import bottle, stand

    photo = encode_jpeg(stand(table(), bottle((32, 104, 160), "SALT"), height=760))
    (item,) = api.items(api.finished(api.upload("photos", {"a.jpg": photo}, market="amazon")))

    def mask(*clicks):
        answer = api.post(f"/api/items/{item['id']}/outline", json={"clicks": clicks})
        return cv2.imdecode(np.frombuffer(answer.content, np.uint8), 0) > 127

    whole = mask()
    rows, columns = np.nonzero(whole)
    cap = {"x": columns.mean() / whole.shape[1], "y": (rows.min() + 20) / len(whole)}
    assert 0.8 < mask(cap | {"add": False}).sum() / whole.sum() < 0.99
    assert mask(cap | {"add": False}, cap).sum() / whole.sum() == pytest.approx(1, abs=0.01)
    assert (
        api.post(f"/api/items/{item['id']}/recheck", json={"clicks": [cap | {"add": False}]}).status_code
        == 200
    )
    again = api.get(f"/api/items/{item['id']}").json()["content"]
    step = again["photo"]["steps"][0]
    assert step["method"] == "person" and {"outline_reviewed", "colour_kept"} <= {
        gate["name"] for gate in step["gates"]
    }
    assert again["pictures"]["ready"] != item["content"]["pictures"]["ready"]


def test_a_correction_makes_a_version_and_old_results_keep_theirs(api, dataset, shop, tmp_path):
    address = f"/api/datasets/{dataset['id']}"
    ours = api.finished(
        api.upload(
            f"datasets/{dataset['id']}/predictions", {"same.json": (shop / "baskets/truth.json").read_bytes()}
        )
    )

    def compared():
        return api.finished(api.post(f"{address}/comparisons", json={"predictions": [ours["id"]]}))

    def misnamed(run):
        return api.get(f"/api/runs/{run['id']}/summary").json()["record"]["methods"][0]["errors"]["wrong_sku"]

    old, image = compared(), api.items(dataset)[2]
    was = image["content"]["labels"]
    change = {"labels": [was[0] | {"sku": "Fudge"}, *was[1:]], "was": was}
    assert api.put(f"/api/items/{image['id']}/labels", json=change).status_code == 200
    assert api.put(f"/api/items/{image['id']}/labels", json=change).status_code == 409
    new = compared()
    assert [(run["version"], misnamed(run)) for run in (old, new)] == [(1, 0), (2, 1)]
    (behind,) = api.items(new, tag="0:wrong_sku")
    assert (
        behind["name"] == image["name"]
        and api.get(f"/api/items/{behind['id']}/marks").json()[0]["labels"][0] == "wrong_sku"
    )
    exports = [
        api.get(f"/api/runs/{dataset['id']}/coco.json?{query}").json()
        for query in ("version=1", "corrected=true")
    ]
    assert [(len(each["images"]), "Fudge" in json.dumps(each)) for each in exports] == [(4, False), (1, True)]
    (tmp_path / "report.json").write_bytes(api.get(f"/api/runs/{old['id']}/files/report.json").content)
    assert verify_report(tmp_path / "report.json").passed


def test_a_dataset_that_cannot_be_read_fails_with_the_senders_own_file_name(api):
    run = api.finished(api.upload("datasets", {"set/truth.json": b"{", "set/a.jpg": b"x"}), "failed")
    assert run["error"].startswith("set/truth.json is not valid JSON")


def test_deleting_really_deletes(api, packshot):
    photos = {"keep.jpg": encode_jpeg(packshot()), "private-name.jpg": encode_jpeg(packshot((90, 20, 20)))}
    run = api.finished(api.upload("photos", photos))

    def traces(name):
        middle = photos[name][len(photos[name]) // 2 :][:999]  # the white end of a JPEG is like any other's
        needles = name.encode(), middle, hashlib.sha256(photos[name]).hexdigest().encode()
        stored = [file.read_bytes() for file in api.home.rglob("*") if file.is_file()]
        return [any(needle in data for data in stored) for needle in needles]

    assert all(traces("private-name.jpg"))
    api.delete(f"/api/items/{api.items(run)[1]['id']}")
    assert not any(traces("private-name.jpg")) and all(traces("keep.jpg"))
    api.delete(f"/api/runs/{run['id']}")
    assert not traces("keep.jpg")[0] and not (api.home / "blobs" / run["id"]).exists()


def test_other_sites_and_hosts_are_refused(api):
    body = {"sample": "clean"}
    assert api.get("/api/runs", headers={"host": "shop.example"}).status_code == 403
    for headers in ({"origin": "http://shop.example"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}):
        assert api.post("/api/samples", json=body, headers=headers).status_code == 403
    assert api.post("/api/undo", content=b" " * 3_000_000).status_code == 413


@pytest.mark.parametrize("header", [{"X-Forwarded-For": "203.0.113.9"}, {"Forwarded": "for=203.0.113.9"}])
def test_a_request_that_a_proxy_has_relayed_needs_a_token(api, header):
    assert [api.get("/api/runs", headers=each).status_code for each in ({}, header)] == [200, 401]


def test_a_request_cannot_choose_code_or_a_file_of_the_server(api, dataset):
    assert (
        api.post(f"/api/datasets/{dataset['id']}/methods", json={"methods": ["os:getcwd"]}).status_code == 400
    )
    assert api.post("/api/samples", json={"sample": "clean", "market": __file__}).status_code == 400


def test_beyond_loopback_tokens_are_needed_and_name_who_acted(serving, tmp_path, twicelook):
    env = {"TWICELOOK_HOME": str(tmp_path)}
    assert "token add" in twicelook("serve", "--host", "0.0.0.0", env=env).stderr
    token = twicelook("token", "add", "kim", env=env).stdout.strip()
    with serving(tmp_path, "--tokens") as api:
        assert api.get("/api/runs").status_code == 401 and api.get("/").headers["location"] == "/login"
        assert api.post("/api/session", json={"token": "guess"}).status_code == 401
        made = api.post(
            "/api/samples", json={"sample": "clean"}, headers={"authorization": f"Bearer {token}"}
        )
        assert made.json()["created_by"] == "kim"
        api.post("/api/session", json={"token": token})
        assert api.get("/api/runs").status_code == 200
        twicelook("token", "remove", "kim", env=env)
        assert api.get("/api/runs").status_code == 401


@pytest.mark.parametrize(
    ("examples", "phases"),
    [(6, "examples,fuzzing"), pytest.param(12, "examples,coverage,fuzzing", marks=pytest.mark.slow)],
)
def test_schemathesis_finds_no_server_error(api, dataset, tmp_path, examples, phases):
    options = f"--checks not_a_server_error --max-examples {examples} --seed 1 --request-timeout 60"
    options += f" --phases {phases}"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{api.address}/openapi.json",
        *options.split(),
    ]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert finished.returncode == 0, finished.stdout[-4000:]
