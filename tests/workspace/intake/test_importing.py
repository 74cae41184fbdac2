import io
import json
import shutil
import sqlite3
import zipfile

import pytest

from twicelook import check, detect
from twicelook.demo.photos import SAMPLES
from twicelook.media import decode_image, encode_jpeg


@pytest.fixture(scope="module")
def imported(tmp_path_factory, shop, packshot, twicelook):
    folder = tmp_path_factory.mktemp("imported")
    (folder / "shots").mkdir()
    (folder / "shots/dark secret.jpg").write_bytes(encode_jpeg(packshot() // 2))
    check(folder / "shots", out=folder / "listing", jobs=1)
    detect(shop / "baskets", method="spotter", catalog=shop / "catalog", out=folder / "ours.json", jobs=1)
    (folder / "theirs.json").write_text(
        json.dumps([{"image_id": 2, "category_id": 1, "bbox": [5, 5, 50, 50], "score": 0.9}])
    )

    def run(*arguments):
        return twicelook(*arguments, env={"TWICELOOK_HOME": str(folder / "home")})

    paths = (
        folder / "ours.json",
        folder / "theirs.json",
        folder / "listing",
        shop / "baskets",
        shop / "catalog",
    )
    finished = run("import", *paths, "--json")
    assert finished.returncode == 0, finished.stderr
    return folder, run, {each["name"]: each for each in json.loads(finished.stdout)["runs"]}


def test_each_output_of_the_command_line_comes_in_as_what_it_is(imported, serving):
    folder, _, runs = imported
    assert {name: run["kind"] for name, run in runs.items()} == {
        "listing": "photos",
        "baskets": "dataset",
        "catalog": "catalog",
        "ours": "predictions",
        "theirs": "predictions",
        "ours against theirs": "comparison",
    }
    with serving(folder / "home") as api:
        (photo,) = api.items(runs["listing"])
        assert (
            api.get(f"/api/items/{photo['id']}/pictures/ready").content
            == (folder / "listing/ready/dark secret.jpg").read_bytes()
        )
        content = api.items(runs["ours"])[0]["content"]
        assert f"reference {content['counts'][0]['products'][0]['reference']}" in content["pictures"]
        boxes = {item["name"]: item["content"]["counts"][0]["products"] for item in api.items(runs["theirs"])}
        second = api.items(runs["baskets"])[1]["name"]
        assert [(name, each["sku"]) for name, found in boxes.items() for each in found] == [
            (second, "Sea salt")
        ]


def test_publishing_needs_consent_and_takes_only_what_was_chosen(imported, serving):
    folder, run, runs = imported
    site = folder / "site"
    refused = run("publish", site, "ours against theirs")
    assert refused.returncode == 2 and "not marked as consented" in refused.stderr and not site.exists()
    with serving(folder / "home") as api:
        api.put(f"/api/runs/{runs['baskets']['id']}/provenance", json={"consent": True})
    assert (
        run("publish", site, "--all").returncode
        == run("publish", site, "ours against theirs").returncode
        == 0
    )
    assert {path.name for path in (site / "blobs").iterdir()} == {
        runs[name]["id"] for name in ("baskets", "ours against theirs")
    }
    everything = b"".join(file.read_bytes() for file in site.rglob("*") if file.is_file())
    assert b"dark secret" not in everything and str(folder).encode() not in everything
    with sqlite3.connect(site / "workspace.sqlite") as db:
        assert db.execute("select distinct created_by from runs").fetchall() == [("",)]
    with serving(folder / "nowhere", "--public", site) as api:
        assert {method for path in api.get("/openapi.json").json()["paths"].values() for method in path} == {
            "get"
        }
        assert api.delete(f"/api/runs/{runs['baskets']['id']}").status_code == 405
        assert api.get(f"/api/runs/{runs['listing']['id']}").status_code == 404
    assert run("publish", folder / "shots", "listing").returncode == 2


@pytest.mark.parametrize("with_ledger", [True, False])
def test_a_rescued_photo_keeps_its_sku_name_and_its_runs_look(
    tmp_path, twicelook, serving, models, with_ledger
):
    (tmp_path / "IMG_7.jpg").write_bytes(encode_jpeg(SAMPLES["motion-blur"]()))
    (manifest := tmp_path / "skus.csv").write_text("file,sku\nIMG_7.jpg,MUG\n")
    check(
        tmp_path / "IMG_7.jpg", market=["amazon", "ebay"], manifest=manifest, size=1100, out=tmp_path / "out"
    )
    if not with_ledger:
        shutil.rmtree(tmp_path / "out/.twicelook")
    assert (
        twicelook("import", tmp_path / "out", env={"TWICELOOK_HOME": str(tmp_path / "home")}).returncode == 0
    )
    with serving(tmp_path / "home") as api:
        (run,) = api.get("/api/runs").json()
        (item,) = api.items(run)
        assert api.post("/api/review", json={"items": [item["id"]], "decision": "cut_out"}).status_code == 200
        archive = zipfile.ZipFile(io.BytesIO(api.get(f"/api/runs/{run['id']}/ready.zip").content))
        assert "bulk upload will not take 1" in api.get(f"/runs/{run['id']}?all").text
    assert archive.namelist() == ["amazon/MUG.MAIN.jpg", "ebay/MUG.jpg"]
    assert decode_image(archive.read("ebay/MUG.jpg")).pixels.shape == (1100, 1100, 3)
