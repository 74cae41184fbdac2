import hashlib
import io
import json
import sqlite3

import av
import pytest
from PIL import Image

from twicelook.bench.photo_limits import LimitsMap
from twicelook.core.arrays import shrink
from twicelook.core.errors import InputError
from twicelook.media import encode_jpeg
from twicelook.workspace.publishing.publish import publish
from twicelook.workspace.store.folder import Workspace

TRANSACTION, FOLDER = "TX-90817", "/home/kim-lee/shop"


@pytest.fixture(scope="module")
def filled(serving, tmp_path_factory, packshot, shop, sale):
    """A served workspace with a run of every kind, and the files that were sent. Two runs lack consent."""
    exif = Image.Exif()
    exif[315] = "Kim the Artist"
    Image.fromarray(packshot()).save(photo := io.BytesIO(), "JPEG", quality=95, exif=exif)
    picture = {"id": 1, "file_name": f"{FOLDER}/a.jpg", "width": 200, "height": 200}
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [5, 5, 50, 50]}
    truth = {
        "images": [picture | {"transaction_id": TRANSACTION}],
        "categories": [{"id": 1, "name": "Mint"}],
        "annotations": [box],
    }
    limits = LimitsMap(photos=1, rows=[], warnings=[f"{FOLDER}/b.jpg was left out."])
    sent = {
        "photos": {"a.jpg": photo.getvalue()},
        "datasets": {"a.jpg": encode_jpeg(shrink(packshot(), 200)), "truth.json": json.dumps(truth).encode()},
        "catalogs": {"catalog.sqlite": (shop / "catalog/catalog.sqlite").read_bytes()},
        "benchmarks": {"limits.json": limits.model_dump_json().encode(), "proof.jpg": photo.getvalue()},
    }
    clip = (sale / "sale.mp4").read_bytes()
    with serving(tmp_path_factory.mktemp("home"), "--jobs", 1) as api:
        runs = {
            kind: api.finished(api.upload(kind, files, name=kind, consent=kind == "datasets"))
            for kind, files in sent.items()
        }
        methods = {"methods": ["spotter"], "catalog": runs["catalogs"]["id"], "compare": True}
        runs["comparison"] = api.finished(
            api.post(f"/api/datasets/{runs['datasets']['id']}/methods", json=methods)
        )
        log = f"time,sku,transaction\n1.0,Mint,{TRANSACTION}\n"
        files = [("files", (f"lane_{TRANSACTION}.mp4", clip)), ("scans", ("till.csv", log))]
        runs["footage"] = api.finished(
            api.post(
                "/api/footage", files=files, data={"method": "watershed", "offset": "0", "consent": "on"}
            )
        )
        yield api, runs, [clip, *(data for files in sent.values() for data in files.values())]


def consent(api, run, given):
    assert api.put(f"/api/runs/{run['id']}/provenance", json={"consent": given}).status_code == 200


def test_photos_and_catalogs_are_not_published_without_consent(filled, tmp_path):
    api, runs, _ = filled
    workspace = Workspace.open(api.home)
    for name in ("photos", "catalogs"):
        consent(api, runs[name], False)
        with pytest.raises(InputError, match="not marked as consented"):
            publish(workspace, tmp_path / "site", [name])
    publication = publish(workspace, tmp_path / "site", None)
    assert {run.kind for run in publication.withheld} == {"photos", "catalog"}
    kinds = {run.kind for run in publication.runs}
    assert kinds == {"dataset", "predictions", "comparison", "footage", "benchmark"}
    references = {item["content"]["pictures"]["thumb"] for item in api.items(runs["catalogs"])}
    assert references & set(api.items(runs["comparison"])[0]["content"]["pictures"].values())
    assert not references & {file.name for file in (tmp_path / "site").rglob("*")}


def test_a_snapshot_holds_only_derived_pictures_and_no_identifier(filled, serving, tmp_path):
    api, runs, sent = filled
    for name in ("photos", "catalogs"):
        consent(api, runs[name], True)
    assert api.items(runs["photos"])[0]["verdict"] == "pass"
    assert TRANSACTION in api.get(f"/api/runs/{runs['footage']['id']}/report.csv").text
    assert len(publish(Workspace.open(api.home), tmp_path / "site", None).runs) == 7
    held = {file: file.read_bytes() for file in (tmp_path / "site").rglob("*") if file.is_file()}
    assert not set(sent) & set(held.values())
    assert [file.name for file, data in held.items() if data.startswith(b"SQLite")] == ["workspace.sqlite"]
    with av.open(io.BytesIO(sent[0])) as clip:
        packet = max((bytes(each) for each in clip.demux()), key=len)[-500:]
    for secret in (TRANSACTION, "kim-lee", "Kim the Artist", str(api.home), packet):
        needle = secret.encode() if isinstance(secret, str) else secret
        assert [file for file, data in held.items() if needle in data] == [], secret
    with serving(tmp_path / "unused", "--public", tmp_path / "site") as site:
        for run in runs.values():
            for path in (f"/runs/{run['id']}", *(f"/items/{item['id']}" for item in site.items(run))):
                assert site.get(path, follow_redirects=True).status_code == 200, path
        alerts = f"/api/runs/{runs['footage']['id']}/alerts"
        assert site.get(alerts).json() == api.get(alerts).json()
        assert site.items(runs["footage"])[0]["name"] == "lane_sale-1.mp4"


def test_publishing_again_changes_a_running_site_at_once(filled, serving, tmp_path):
    api, runs, _ = filled
    workspace, folder = Workspace.open(api.home), tmp_path / "site"
    consent(api, runs["photos"], True)
    publish(workspace, folder, ["photos"])
    thumbs = [api.items(runs[name])[0]["thumb"] for name in ("photos", "datasets")]
    with serving(tmp_path / "unused", "--public", folder) as site:
        assert [site.get(thumb).status_code for thumb in thumbs] == [200, 404]
        publish(workspace, folder, ["datasets"])
        assert [run["name"] for run in site.get("/api/runs").json()] == ["datasets"]
        assert [site.get(thumb).status_code for thumb in thumbs] == [404, 200]
        assert [path.name for path in folder.glob("blobs/*")] == [runs["datasets"]["id"]]
        folder.rename(tmp_path / "withdrawn")
        assert site.get("/api/runs").json() == {"detail": "Nothing is published here."}


def test_a_snapshot_that_holds_originals_is_served_without_them(filled, serving, tmp_path):
    """Such a snapshot has the rows and files of its workspace, and a marker with no `derived_only`."""
    api, runs, _ = filled
    (folder := tmp_path / "site").mkdir()
    (folder / "blobs").symlink_to(api.home / "blobs")
    (folder / "snapshot.json").write_text('{"format": 1}')
    sqlite3.connect(api.home / "workspace.sqlite").execute(
        "vacuum into ?", [str(folder / "workspace.sqlite")]
    )
    before = hashlib.sha256((folder / "workspace.sqlite").read_bytes()).digest()
    with serving(tmp_path / "unused", "--public", folder, env={"TMPDIR": str(tmp_path)}) as site:
        photo = f"/api/items/{site.items(runs['photos'])[0]['id']}/pictures"
        assert site.get(f"{photo}/view").status_code == 200
        for path in (
            f"{photo}/original",
            f"{photo}/ready",
            f"/api/runs/{runs['photos']['id']}/ready.zip",
            f"/api/runs/{runs['catalogs']['id']}/files/catalog.sqlite",
        ):
            assert (api.get(path).status_code, site.get(path).status_code) == (200, 404), path
        assert TRANSACTION not in json.dumps(site.items(runs["footage"]))
        site.process.terminate()
        site.process.wait()
    assert not list(tmp_path.glob("twicelook-site-*"))
    assert hashlib.sha256((folder / "workspace.sqlite").read_bytes()).digest() == before


def test_no_download_names_a_folder_of_the_user(filled):
    api, _, _ = filled
    downloads = []
    for run in api.get("/api/runs").json():
        address = f"/api/runs/{run['id']}"
        names = [f"files/{name}" for name in api.get(f"{address}/summary").json()["files"]]
        downloads += [api.get(f"{address}/{name}") for name in ("coco.json", "report.csv", *names)]
    given = [each for each in downloads if each.status_code == 200]
    assert len(given) >= 10
    assert [each.url for each in given if "kim-lee" in each.text or str(api.home) in each.text] == []
