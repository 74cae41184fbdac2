"""A page says what went wrong in its own terms, and offers a way on."""

import csv
import io
import json
import re
import time
import unicodedata

import pytest
from playwright.sync_api import expect

from twicelook.core.arrays import shrink
from twicelook.lane.records import ClipResult, Finding
from twicelook.media import encode_jpeg
from twicelook.workspace.footage.clips import watched
from twicelook.workspace.jobs.worker import Worker
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, add_items
from twicelook.workspace.store.records import Content, State, Summary
from twicelook.workspace.store.runs import change_run, get_run, new_run, prune

expect.set_options(timeout=60_000)
BOX = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [20, 20, 100, 100]}


@pytest.fixture(scope="module")
def api(serving, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), "--jobs", 1) as api:
        yield api


@pytest.fixture(scope="module")
def dataset(api, packshot):
    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 200}],
        "categories": [{"id": 1, "name": "Quince"}, {"id": 2, "name": "Medlar"}],
        "annotations": [BOX],
    }
    files = {"a.jpg": encode_jpeg(shrink(packshot(), 200)), "truth.json": json.dumps(truth)}
    return api.finished(api.upload("datasets", files))


@pytest.fixture(scope="module")
def held_server(serving, tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("held"))
    turn = workspace.database.turn
    with turn("photos"), turn("checkout"), serving(workspace.home) as api:
        api.workspace = workspace
        yield api


@pytest.fixture
def held(held_server):
    """An empty workspace whose jobs never start, since the test has the worker's turn."""
    for run in held_server.get("/api/runs").json():
        held_server.delete(f"/api/runs/{run['id']}")
    return held_server


@pytest.fixture
def refused(browser):
    """A page that may get refusals, and that says yes to every question."""
    with browser.new_page() as page:
        page.on("dialog", lambda dialog: dialog.accept())
        yield page


def made(held, kind, name, skus=(), state="done"):
    with new_run(held.workspace, kind, "kim", uploaded=True) as draft:
        draft.name, draft.summary, draft.items = name, Summary(skus=list(skus), labelled=True), []
    with held.workspace.writing() as db:
        change_run(db, draft.id, state=state)
    return draft.id


def test_the_catalog_with_the_datasets_skus_is_preselected_and_no_other(held, page):
    dataset, chosen = (
        made(held, "dataset", "Aisle", ["Mint", "Lime"]),
        page.locator("[name=catalog] :checked"),
    )
    made(held, "catalog", "Cakes", ["Scone"])
    page.goto(f"{held.address}/runs/{dataset}")
    expect(chosen).to_have_text("Choose a catalog")
    page.get_by_role("button", name="Run and compare").click()
    expect(page.locator("[name=catalog]:invalid")).to_be_focused()
    made(held, "catalog", "Drinks", ["mint", "Cola"])
    made(held, "catalog", "Tools", ["Saw"])
    page.reload()
    expect(chosen).to_have_text("Drinks (1 of the 2 SKUs)")
    page.goto(f"{held.address}/footage")
    expect(chosen).to_have_text("Choose a catalog")


def test_a_result_of_zero_names_the_catalog_that_lacks_the_skus(api, page, dataset, shop):
    file = {"catalog.sqlite": (shop / "catalog/catalog.sqlite").read_bytes()}
    api.finished(api.upload("catalogs", file, name="Another shop"))
    page.goto(f"{api.address}/runs/{dataset['id']}")
    page.locator("[name=catalog]").select_option(label="Another shop (0 of the 2 SKUs)")
    page.get_by_label("agent").uncheck()
    page.get_by_label("foreground").check()
    page.get_by_role("button", name="Run and compare").click()
    expect(page.locator("#scores")).to_be_visible()
    said = "foreground used the catalog Another shop, which has none of the dataset's 2 SKUs."
    expect(page.locator(".catalog.note")).to_contain_text(said)
    assert "--" not in page.locator("main").inner_text()


def test_trained_is_refused_at_once_with_an_untrained_catalog(held, refused, tmp_path):
    made(held, "catalog", "Drinks", ["Mint"])
    (tmp_path / "a.mp4").write_bytes(b"never read")
    refused.goto(f"{held.address}/footage")
    refused.get_by_label("Choose files").set_input_files(tmp_path / "a.mp4")
    refused.locator("[name=method]").select_option("trained")
    refused.get_by_role("button", name="Add the footage").click()
    expect(refused.locator("#toast.failed")).to_contain_text("The catalog Drinks has no trained detector.")


def test_trained_fails_by_name_if_its_catalog_was_still_being_made(api, dataset, shop):
    file = {"catalog.sqlite": (shop / "catalog/catalog.sqlite").read_bytes()}
    catalog = api.upload("catalogs", file, name="Fresh").json()["id"]
    asked = api.post(
        f"/api/datasets/{dataset['id']}/methods", json={"methods": ["trained"], "catalog": catalog}
    )
    said = asked.json()["detail"] if asked.is_error else api.finished(asked, "failed")["error"]
    assert said.startswith("The catalog Fresh has no trained detector.")


def test_a_catalog_stays_while_a_queued_job_needs_it(held, refused):
    dataset, catalog = made(held, "dataset", "Aisle", ["Mint"]), made(held, "catalog", "Drinks", ["Mint"])
    job = held.post(f"/api/datasets/{dataset}/methods", json={"methods": ["sift"], "catalog": catalog}).json()
    refused.goto(f"{held.address}/runs/{catalog}")
    refused.get_by_role("button", name="Delete").click()
    expect(refused.locator("#toast.failed")).to_contain_text("The job sift still needs Drinks.")
    with held.workspace.writing() as db:
        change_run(db, catalog, created=time.time() - 2 * 86400)
    prune(held.workspace, keep_days=1)
    assert held.get(f"/api/runs/{catalog}").status_code == 200
    held.post(f"/api/runs/{job['id']}/cancel")
    prune(held.workspace, keep_days=1)
    assert held.get(f"/api/runs/{catalog}").status_code == 404


def test_a_message_names_a_field_of_the_form_and_that_field_helps(api, page, dataset, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/a.txt").write_text("0 0.9 20 20 120 120\n")
    (tmp_path / "names.txt").write_text("Quince\nMedlar\n")

    def upload(format=None):
        page.goto(f"{api.address}/runs/{dataset['id']}")
        page.get_by_text("Add another model's predictions", exact=True).click()
        if format:
            page.get_by_text("More", exact=True).click()
            page.get_by_label("Format").select_option(format)
            page.get_by_label("Class names").set_input_files(tmp_path / "names.txt")
        page.get_by_label("Choose a folder").set_input_files(tmp_path / "theirs")

    upload()
    expect(page.locator(".job p.bad")).to_contain_text("“Format” txt-xyxy")
    assert "--" not in page.locator("main").inner_text()
    upload("txt-xyxy")
    expect(page.locator(".shot")).to_contain_text("1 product")
    (item,) = api.items({"id": page.url.rpartition("/")[2]})
    (product,) = item["content"]["counts"][0]["products"]
    assert (product["sku"], product["bbox"]) == ("Quince", BOX["bbox"])


def test_a_tills_message_names_a_field_of_the_form(held, refused, tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"never read")
    (tmp_path / "till.csv").write_text("time,thing\n1,Mint\n")
    refused.goto(f"{held.address}/footage")
    refused.get_by_label("Choose files").set_input_files(tmp_path / "a.mp4")
    refused.get_by_label("The till's log").set_input_files(tmp_path / "till.csv")
    refused.get_by_role("button", name="Add the footage").click()
    expect(refused.locator("#toast.failed")).to_contain_text("“Columns” sku=HEADING. Look under “More”")
    refused.get_by_text("More", exact=True).click()
    refused.get_by_label("Columns").fill("sku=thing")
    refused.get_by_role("button", name="Add the footage").click()
    expect(refused.locator("h1")).to_have_text("a.mp4")


def test_a_finished_clips_findings_show_while_the_next_clip_waits(held, page, packshot):
    id, waiting = made(held, "footage", "Lane 4", state="running"), State()
    blank = dict.fromkeys(("track", "scan", "seen", "scanned"))
    finding = Finding(kind="seen_not_scanned", time=2, transaction="T1", message="Not scanned.", **blank)
    with held.workspace.writing() as db:
        add_items(db, id, [NewItem("a.mp4", waiting), NewItem("b.mp4", waiting)])
        run = get_run(db, id)
    result = ClipResult(file="a.mp4", width=64, height=48, findings=[finding])
    content = Content(pictures={"thumb": held.workspace.blobs(id).put(encode_jpeg(shrink(packshot(), 64)))})
    Worker(held.workspace)._record(run, held.items({"id": id})[0]["id"], watched(content, result))
    page.goto(f"{held.address}/review")
    expect(page.locator(".queue a")).to_have_text(["a.mp4 at 2.0 s"])
    assert held.get(f"/api/runs/{id}").json()["done"] == 1


def test_a_cancelled_batch_lists_its_waiting_photos_and_jobs_resumes_and_deletes_it(held, refused):
    files = {"a.jpg": b"never read", "b.jpg": b"nor this"}
    id = held.upload("photos", files, market=["amazon", "ebay"]).json()["id"]
    refused.goto(f"{held.address}/jobs")
    refused.get_by_role("button", name="Cancel").click()
    expect(refused.locator(".rows .badge")).to_have_text("cancelled")
    table = io.StringIO(held.get(f"/api/runs/{id}/report.csv").content.decode("utf-8-sig"))
    assert [
        (row["file"], row["market"], row["verdict"], row["what to do"]) for row in csv.DictReader(table)
    ] == [(file, market, "waiting", "Resume the batch.") for file in files for market in ("amazon", "ebay")]
    refused.get_by_role("button", name="Resume").click()
    expect(refused.locator(".rows .badge")).to_have_text("queued")
    refused.get_by_role("button", name="Delete").click()
    expect(refused.get_by_text("No jobs yet")).to_be_visible()


def test_search_ignores_letter_case_and_unicode_form_in_any_alphabet(held, page):
    names = ["MÜSLI.jpg", unicodedata.normalize("NFD", "Müsli 2.jpg"), "musli.jpg", "ЧАЙ.jpg"]
    id = held.upload("photos", dict.fromkeys(names, b"never read")).json()["id"]
    page.goto(f"{held.address}/runs/{id}")
    for sought, count in (("müsli", 2), ("чай", 1)):
        page.get_by_label("Find by name").fill(sought)
        page.keyboard.press("Enter")
        expect(page.locator(".shot")).to_have_count(count)
    page.goto("about:blank")


@pytest.mark.parametrize(("status", "told"), [(413, "Send it in parts"), (502, "502"), (200, "Try again")])
def test_a_proxys_own_page_gives_a_message(held, refused, tmp_path, status, told):
    (tmp_path / "a.jpg").write_bytes(b"never read")
    refused.route("**/api/photos", lambda route: route.fulfill(status=status, body="<h1>Proxy</h1>"))
    refused.goto(held.address)
    refused.get_by_label("Choose files").set_input_files(tmp_path / "a.jpg")
    expect(refused.locator("#toast.failed")).to_contain_text(told)


@pytest.mark.parametrize("elsewhere", ["//shop.invalid", "/\\shop.invalid", "/\t/shop.invalid", "data:,"])
def test_login_leads_only_to_the_workspaces_own_pages(held, elsewhere):
    assert re.findall('data-then="(.*?)"', held.get("/login", params={"next": elsewhere}).text) == ["/"]
