"""What earlier releases held under full paths, damaged or only implied is put right once."""

import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from fastapi.testclient import TestClient
from PIL import Image

from twicelook import verify_report
from twicelook.reports.evaluation.inputs import seal
from twicelook.web.app import create_app
from twicelook.workspace.intake.importer import Importer
from twicelook.workspace.store import migrations
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Provenance
from twicelook.workspace.store.schema import REVISION


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("0.2.0.zip"), tmp_path)
    return tmp_path


def opened(home):
    """A client, and the address of a run of each kind."""
    api = TestClient(create_app(Workspace.open(home), "kim", ["testserver"]))
    return api, {run["kind"]: f"/api/runs/{run['id']}" for run in api.get("/api/runs").json()}


def stored_file(home, kind, name):
    with closing(sqlite3.connect(home / "workspace.sqlite")) as db:
        ((id, summary),) = db.execute("select id, summary from runs where kind = ?", [kind])
    sha = json.loads(summary)["files"][name]
    return home / "blobs" / id / sha[:2] / sha


def test_the_schema_names_the_last_migration():
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_current_head() == REVISION


def test_full_paths_give_way_to_public_names(stored):
    api, runs = opened(stored / "rooted")
    for address in runs.values():
        items = api.get(f"{address}/items")
        assert [item["name"] for item in items.json()["items"]] == ["mon/1.jpg", "tue/1.jpg"]
        assert "kim/" not in items.text + api.get(f"{address}/summary").text
    for address in (f"{runs['dataset']}/coco.json", f"{runs['dataset']}/files/truth.json"):
        labels = api.get(address).json()
        assert [(each["file_name"], each["path"]) for each in labels["images"]] == [
            ("mon/1.jpg",) * 2,
            ("tue/1.jpg",) * 2,
        ]
        assert (labels["categories"], len(labels["annotations"])) == ([{"id": 1, "name": "Mint 1/2 l"}], 2)


def test_a_comparisons_report_leaves_as_it_was_written(stored):
    written = stored_file(stored / "workspace", "comparison", "report.html").read_bytes()
    api, runs = opened(stored / "workspace")
    assert api.get(f"{runs['comparison']}/files/report.html").content == written


def test_a_lost_file_does_not_keep_the_workspace_shut(stored):
    stored_file(stored / "rooted", "comparison", "report.json").unlink()
    assert len(opened(stored / "rooted")[1]) == 3


def test_a_damaged_benchmark_says_so_and_is_whole_when_it_is_added_again(stored):
    damaged = shutil.copy(
        stored_file(stored / "workspace", "benchmark", "report.html"), stored / "damaged.html"
    )
    (failure,) = [check.message for check in verify_report(damaged).checks if check.outcome == "FAILED"]
    assert failure.startswith("damaged.html lost some of its cells")
    api, runs = opened(stored / "workspace")
    assert "Add the benchmark again" in api.get(runs["benchmark"].removeprefix("/api")).text
    assert api.get(f"{runs['benchmark']}/files/report.html").status_code == 404
    page = (stored / "report.html").read_bytes()
    again = api.post("/api/benchmarks", files=[("files", ("report.html", page))]).json()["id"]
    assert api.get(f"/api/runs/{again}/files/report.html").content == page
    assert api.get(f"/api/runs/{again}/summary").json()["warnings"] == []


@pytest.mark.parametrize("edited", [False, True])
def test_a_benchmarks_record_is_offered_unless_it_was_edited_and_sealed_again(stored, edited):
    home, written = stored / "workspace", (stored / "report.json").read_bytes()
    record = json.loads(written) | {"skus": ["01g317"]}
    data = json.dumps(record | {"seal": seal(record)}, separators=(",", ":")).encode() if edited else written
    with closing(sqlite3.connect(home / "workspace.sqlite")) as db, db:
        ((id, summary),) = db.execute("select id, summary from runs where kind = 'benchmark'")
        files = {"report.json": Workspace(home).blobs(id).put(data)}
        db.execute(
            "update runs set summary = ? where id = ?",
            (json.dumps(json.loads(summary) | {"files": files}), id),
        )
    api, runs = opened(home)
    assert api.get(f"{runs['benchmark']}/files/report.json").status_code == (404 if edited else 200)
    assert ("report.json was damaged" in api.get(runs["benchmark"].removeprefix("/api")).text) == edited


@pytest.mark.parametrize("misleading", [False, True])
def test_an_old_comparison_gets_its_times_and_says_if_it_may_mislead(stored, misleading):
    home, exif = stored / "rooted", Image.Exif()
    exif[274] = 6 if misleading else 1
    Image.new("RGB", (48, 64)).save(picture := io.BytesIO(), "JPEG", exif=exif)
    with closing(sqlite3.connect(home / "workspace.sqlite")) as db, db:
        ((first, dataset),) = db.execute("select id, dataset from runs where kind = 'predictions'")
        sha = Workspace(home).blobs(dataset).put(picture.getvalue())
        db.execute(
            "update items set content = json_set(content, '$.pictures.original', ?) where run = ?",
            (sha, dataset),
        )
        db.execute("create temp table twin as select * from runs where id = ?", [first])
        db.execute("update twin set id = 'twin', created = created + ?", [-60 if misleading else 60])
        db.execute("insert into runs select * from twin")
        listed = "json_set(settings, '$.predictions', json_array(?, 'twin'))"
        db.execute(f"update runs set settings = {listed} where kind = 'comparison'", [first])
    api, runs = opened(home)
    times = [api.get(f"/api/runs/{id}").json()["created"] for id in (first, "twin")]
    assert api.get(f"{runs['comparison']}/summary").json()["added"] == times
    page = api.get(runs["comparison"].removeprefix("/api")).text
    assert ("EXIF rotation" in page, "not numbered from the oldest" in page) == (misleading,) * 2
    assert ("Add these predictions again" in api.get(f"/runs/{first}").text) == misleading


def test_a_reports_page_is_imported_alone(stored):
    workspace = Workspace.open(stored / "new")
    Importer(workspace, "kim", Provenance()).bring(page := stored / "report.html")
    api, runs = opened(stored / "new")
    assert api.get(f"{runs['benchmark']}/files/report.html").content == page.read_bytes()


@pytest.fixture
def first(tmp_path):
    """The workspace of 0.1.0. Its one photo passed, and was then rejected."""
    shutil.unpack_archive(Path(__file__).with_name("0.1.0.zip"), tmp_path)
    return tmp_path / "workspace"


def edited(home, *statements):
    with closing(sqlite3.connect(home / "workspace.sqlite")) as db, db:
        for statement in statements:
            db.execute(statement)


def zipped(api, run):
    return zipfile.ZipFile(io.BytesIO(api.get(f"{run}/ready.zip").content)).namelist()


def test_a_rejected_photo_stays_out_of_the_zip_until_that_is_undone(first):
    api, runs = opened(first)
    (photo,) = api.get(f"{runs['photos']}/items").json()["items"]
    assert photo["content"]["rejected"] and list(photo["content"]["outputs"]) == ["general"]
    assert zipped(api, runs["photos"]) == []
    assert api.post("/api/undo", json={"events": [photo["version"]]}).status_code == 200
    assert zipped(api, runs["photos"]) == ["a.jpg"]


def test_a_photo_that_was_used_anyway_stays_in_use(first):
    stopped = "json_set(content, '$.photo.verdict', 'review')"
    edited(first, f"update items set verdict = 'pass', content = {stopped} where name = 'a.jpg'")
    api, runs = opened(first)
    assert api.get(f"{runs['photos']}/items").json()["items"][0]["content"]["overrule"] == "as_is"
    assert zipped(api, runs["photos"]) == ["a.jpg"]
    assert "A person overruled the verdict review." in api.get(f"{runs['photos']}/report.csv").text


def test_a_persons_outline_is_kept_until_it_is_undone(first):
    edited(first, "update events set action = 'outline' where action = 'reject'")
    api, runs = opened(first)
    (photo,) = api.get(f"{runs['photos']}/items").json()["items"]
    assert photo["content"]["pictures"]["outline"] == photo["content"]["pictures"]["mask"]
    assert api.post("/api/undo", json={"events": [photo["version"]]}).status_code == 200
    assert "outline" not in api.get(f"/api/items/{photo['id']}").json()["content"]["pictures"]


@pytest.mark.parametrize("listed", [False, True])
def test_unfinished_footage_has_each_finding_of_its_watched_clips_once(first, listed):
    finding = {"kind": "seen_not_scanned", "time": 2, "transaction": "T1", "message": "Not scanned."}
    finding |= dict.fromkeys(("track", "scan", "seen", "scanned"))
    found = f"json_set(content, '$.clip.findings', json('{json.dumps([finding])}'))"
    edited(
        first,
        "update runs set state = 'cancelled' where kind = 'footage'",
        f"update items set content = {found} where verdict = 'watched'",
        *["delete from items where json_extract(content, '$.finding') is not null"] * (not listed),
    )
    api, runs = opened(first)
    _clip, own = api.get(f"{runs['footage']}/items").json()["items"]
    assert listed or (own["name"], own["open"]) == ("sale.mp4 at 2.0 s", True)


def test_classes_that_came_with_no_id_are_numbered(first):
    ids = "json_set(summary, '$.category_ids[1]', 'named Mint')"
    edited(first, f"update runs set summary = {ids} where kind = 'dataset'")
    api, runs = opened(first)
    categories = api.get(f"{runs['dataset']}/coco.json").json()["categories"]
    assert [each["id"] for each in categories] == [1, 7, 3, 4, 5, 6]


def test_labels_from_before_the_exif_rotation_are_known_by_their_file(stored):
    size = "'$.width', json_extract(content, '$.height'), '$.height', json_extract(content, '$.width')"
    edited(stored / "rooted", f"update items set content = json_set(content, {size}) where id = 1")
    api, runs = opened(stored / "rooted")
    images = api.get(f"{runs['dataset']}/items").json()["items"]
    assert [each["content"]["sideways"] for each in images] == [True, False]


def test_a_damaged_row_does_not_keep_the_workspace_shut(first):
    edited(first, "update items set content = json_set(content, '$.width', 'wide') where name = 'a.jpg'")
    api, runs = opened(first)
    assert api.get(f"{runs['dataset']}/items").json()["total"] > 0
