"""Every download of the workspace and of the public site, held against what the commands write."""

import csv
import io
import json
import re
import shutil
import zipfile
from html import unescape
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest

import twicelook
from twicelook.bench.photo_limits import LimitsMap
from twicelook.demo.checkout import drawn_products
from twicelook.media import encode_jpeg
from twicelook.media.clip_writer import write_clip
from twicelook.reports.pages import render_page
from twicelook.synthesis.baskets import Unit
from twicelook.synthesis.transactions import stage_sale
from twicelook.workspace.publishing.publish import publish
from twicelook.workspace.store.folder import Workspace

USER = "kim-lee"
SKUS = "Cola 1/2 l", "/m/01g317", "</td>Mint"
"""Each has looked like a path to some pattern."""


def write_labels(folder):
    """Ten pictures of three squares, named by full paths, and the boxes of a worse and a better method."""
    images, boxes, rng = [], [], np.random.default_rng(0)
    for id in range(1, 11):
        picture = np.full((120, 200, 3), 200, np.uint8)
        for sku in range(3):
            x, y = 10 + 60 * sku + int(rng.integers(10)), int(rng.integers(10, 70))
            picture[y : y + 36, x : x + 36] = 30 + 40 * sku
            box = {"image_id": id, "category_id": sku + 1, "bbox": [x, y, 36, 36], "area": 1296, "iscrowd": 0}
            boxes.append({"id": len(boxes) + 1} | box)
        (folder / "baskets").mkdir(exist_ok=True)
        (folder / f"baskets/{id:02}.jpg").write_bytes(encode_jpeg(picture))
        name = f"/home/{USER}/shop/{id:02}.jpg"
        images.append({"id": id, "file_name": name, "width": 200, "height": 120, "till": id % 2})
    categories = [{"id": id, "name": sku} for id, sku in enumerate(SKUS, 1)]
    truth = {"images": images, "categories": categories, "annotations": boxes}
    (folder / "baskets/truth.json").write_text(json.dumps(truth))
    for name, found in (("old", boxes[::2]), ("new", boxes)):
        scored = [box | {"score": round(float(rng.uniform(0.4, 1)), 2)} for box in found]
        (folder / f"{name}.json").write_text(json.dumps(scored))


@pytest.fixture(scope="module")
def written(tmp_path_factory, packshot, shop):
    """A folder with inputs of every kind, and with what the commands make of them."""
    (folder := tmp_path_factory.mktemp("downloads") / USER).mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("a.jpg").write_bytes(encode_jpeg(packshot(), 90))
        twicelook.check("a.jpg", out="listing", zip="ready.zip", jobs=1)
        write_labels(folder)
        scores = twicelook.evaluate(folder / "baskets/truth.json", [folder / "old.json", folder / "new.json"])
        twicelook.write_report(scores, "report.json")
        twicelook.detect("baskets", method="foreground", out="foreground.json", jobs=1)
        limits = LimitsMap(photos=1, rows=[], warnings=[])
        Path("limits.json").write_text(limits.model_dump_json())
        Path("limits.html").write_text(render_page("bench_limits.html", limits=limits))
        rng, counter = np.random.default_rng(0), np.full((180, 320, 3), 165, np.uint8)
        sale = stage_sale(rng, counter, [Unit(drawn_products()[0][1].rgba, 90)], False)
        write_clip(Path("sale.mp4"), sale.frames(rng, 10), 30)
        Path("till.csv").write_text("time,sku\n1,Mint\n2,Plum\n")
        twicelook.video("sale.mp4", method="foreground", scans="till.csv", offset=0, out="sale", jobs=1)
        shutil.copy(shop / "catalog/catalog.sqlite", folder)
    return folder


@pytest.fixture(scope="module")
def served(written, serving, files_of):
    """A workspace that was given the same inputs, and its public site."""

    def send(path, *names, **fields):
        return api.finished(
            api.upload(path, {name: (written / name).read_bytes() for name in names}, **fields)
        )

    with serving(written / "home", "--jobs", 1) as api:
        send("photos", "a.jpg", market="general", consent=True)
        dataset = api.finished(api.upload("datasets", files_of(written / "baskets"), consent=True))
        address = f"datasets/{dataset['id']}"
        ids = [send(f"{address}/predictions", name)["id"] for name in ("old.json", "new.json")]
        api.finished(api.post(f"/api/{address}/comparisons", json={"predictions": ids}))
        api.finished(api.post(f"/api/{address}/methods", json={"methods": ["foreground"]}))
        send("catalogs", "catalog.sqlite", consent=True)
        send("benchmarks", "report.json", "report.html")
        send("benchmarks", "report.html")
        send("benchmarks", "limits.json", "limits.html")
        files = [
            (field, (name, (written / name).read_bytes()))
            for field, name in (("files", "sale.mp4"), ("scans", "till.csv"))
        ]
        fields = {"method": "foreground", "offset": "0", "consent": "on"}
        api.finished(api.post("/api/footage", files=files, data=fields))
        publish(Workspace.open(api.home), written / "site", None)
        with serving(written / "unused", "--public", written / "site") as site:
            yield SimpleNamespace(workspace=api, site=site)


def pages_of(api, run):
    addresses = f"/runs/{run['id']}", *(f"/items/{item['id']}" for item in api.items(run)[:2])
    return [api.get(address, follow_redirects=True).raise_for_status().text for address in addresses]


def downloads_of(api, run):
    """What its pages link to, and what only the API offers."""
    base = f"/api/runs/{run['id']}"
    linked = {
        unescape(link)
        for page in pages_of(api, run)
        for link in re.findall('<a [^>]*href="(/api/.*?)"', page)
    }
    listed = {f"{base}/files/{name}" for name in api.get(f"{base}/summary").json()["files"]}
    if run["kind"] in ("photos", "footage"):
        listed.add(f"{base}/report.csv")
    if run["kind"] == "photos" and api.get(f"{base}/ready.zip").status_code != 404:
        listed.add(f"{base}/ready.zip")
    return sorted(linked | listed)


def boxes_in(document, truth):
    """Of a COCO file or a result list, by the names of pictures and SKUs."""
    document = document if isinstance(document, dict) else truth | {"annotations": document}
    images = {each["id"]: each["file_name"].rpartition("/")[2] for each in document["images"]}
    skus = {each["id"]: each["name"] for each in document["categories"]}
    boxes = document["annotations"]
    assert boxes
    return sorted((images[b["image_id"]], skus[b["category_id"]], b["bbox"], b.get("score")) for b in boxes)


def tables_in(page):
    """Each table's cells, row by row."""
    return [
        [
            re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row, re.S)
            for row in re.findall("<tr.*?</tr>", table, re.S)
        ]
        for table in re.findall("<table.*?</table>", page.decode(), re.S)
    ]


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows_in(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def check_download(run, name, data, written, scratch, public):
    def own(path):
        return (written / path).read_bytes()

    truth = json.loads(own("baskets/truth.json"))
    match run["kind"], name:
        case "photos", "ready.zip":
            assert members(data) == members(own("ready.zip")) != {}
        case "photos", "ready":
            assert data == own("listing/ready/a.jpg")
        case "photos", "original":
            assert data == own("a.jpg")
        case "photos", "report.csv":
            (row,), (wanted,) = rows_in(data), rows_in(own("listing/report.csv"))
            assert row == wanted | {"output": "" if public else wanted["output"].removeprefix("listing/")}
        case ("dataset", "coco.json" | "truth.json") | ("comparison", "coco.json"):
            labels = json.loads(data)
            images = [each | {"file_name": Path(each["file_name"]).name} for each in truth["images"]]
            assert {key: labels[key] for key in truth} == truth | {"images": images}
        case "dataset" | "predictions" | "comparison", "original":
            assert data in [file.read_bytes() for file in written.glob("baskets/*.jpg")]
        case "predictions", "coco.json":
            assert boxes_in(json.loads(data), truth) == boxes_in(
                json.loads(own(f"{run['name']}.json")), truth
            )
        case "comparison", "report.json" | "report.html":
            (scratch / name).write_bytes(data)
            assert twicelook.verify_report(scratch / name).passed
            if name == "report.json":
                ours, theirs = json.loads(data), json.loads(own(name))
                for part in ("scores", "configuration", "images", "skus", "truth", "predictions"):
                    assert ours[part] == theirs[part], part
                assert [each["sha256"] for each in ours["inputs"]] == [
                    each["sha256"] for each in theirs["inputs"]
                ]
            else:
                assert re.findall(rb"</\w+>", data) == re.findall(rb"</\w+>", own(name))
                assert tables_in(data) == tables_in(own(name)) and len(tables_in(data)) > 5
        case "benchmark" | "catalog", _:
            assert data == own(name)
        case "footage", "report.csv":
            assert rows_in(data) == rows_in(own("sale/findings.csv")) != []
        case "footage", "tracks.csv":
            assert rows_in(data) == rows_in(own("sale/tracks.csv")) != []
        case "footage", "tracks.txt":
            assert data == own("sale/tracks/sale.txt") != b""
        case _:
            pytest.fail(f"Nothing checks the content of {name} of a {run['kind']} run.")


EVERYWHERE = {
    "photos": {"report.csv"},
    "dataset": {"coco.json"},
    "predictions": {"coco.json"},
    "comparison": {"coco.json", "report.json", "report.html"},
    "benchmark": {"report.json", "limits.json", "limits.html"},
    "footage": {"report.csv", "tracks.txt", "tracks.csv"},
    "catalog": set(),
}
NEVER_PUBLISHED = {
    "photos": {"ready.zip", "ready", "original"},
    "dataset": {"truth.json", "original"},
    "predictions": {"original"},
    "comparison": {"original"},
    "benchmark": {"report.html"},  # it has pictures, and no consent is recorded for a benchmark
    "catalog": {"catalog.sqlite"},
}


@pytest.mark.parametrize("where", ["workspace", "site"])
def test_every_download_holds_what_the_commands_write(served, written, tmp_path, where):
    api, checked = getattr(served, where), {}
    for run in api.get("/api/runs").json():
        names = checked.setdefault(run["kind"], set())
        for address in downloads_of(api, run):
            data, name = api.get(address).raise_for_status().content, Path(urlsplit(address).path).name
            assert USER.encode() not in data, address
            check_download(run, name, data, written, tmp_path, where == "site")
            names.add(name)
    private = NEVER_PUBLISHED if where == "workspace" else {}
    assert checked == {kind: names | private.get(kind, set()) for kind, names in EVERYWHERE.items()}


def test_the_public_site_offers_nothing_that_would_change_it(served):
    runs = served.site.get("/api/runs").json()
    pages = [served.site.get("/").text, *(page for run in runs for page in pages_of(served.site, run))]
    assert [
        found
        for page in pages
        for found in re.findall("<button[^>]*data-send.*?>|data-upload|>Delete<", page)
    ] == []
    assert 'data-send="DELETE' in served.workspace.get("/jobs").text
