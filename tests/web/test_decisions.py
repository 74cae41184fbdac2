"""A decision lands on what the person saw."""

import json
import re

import pytest
from playwright.sync_api import expect

from twicelook.core.arrays import shrink
from twicelook.lane.records import Finding
from twicelook.media import encode_jpeg
from twicelook.workspace import review
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, insert_items
from twicelook.workspace.store.records import Content, State
from twicelook.workspace.store.runs import change_run

expect.set_options(timeout=60_000)
ROWS = 20


@pytest.fixture(scope="module")
def server(serving, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), "--jobs", 1) as api:
        api.workspace = Workspace.open(api.home)
        yield api


@pytest.fixture
def api(server):
    for run in server.get("/api/runs").json():
        server.delete(f"/api/runs/{run['id']}")
    return server


@pytest.fixture
def findings(api, numbered, tmp_path):
    """The ids of a queue that is longer than the screen. Its rows are named "row 1" and so on."""
    numbered(clip := tmp_path / "a.mp4", count=5)
    run = api.finished(api.upload("footage", {"a.mp4": clip.read_bytes()}, name="Lane 4"))
    rows, source, kind = [], api.items(run)[0]["id"], "seen_not_scanned"
    for number in range(1, ROWS + 1):
        blank = dict.fromkeys(("track", "scan", "seen", "scanned"))
        finding = Finding(kind=kind, time=number, transaction=f"T{number}", message="", **blank)
        state = State(verdict=kind, open=True, reasons=[kind], content=Content(finding=finding))
        rows.append(NewItem(f"row {number}", state, pending=False, source=source))
    with api.workspace.writing() as db:
        insert_items(db, run["id"], rows)
    return [item["id"] for item in api.items(run)[1:]]


def decided(api, ids):
    verdicts = [api.get(f"/api/items/{id}").json()["verdict"] for id in ids]
    return {row: verdict for row, verdict in enumerate(verdicts, 1) if verdict != "seen_not_scanned"}


def expect_cursor(page, name):
    link = page.locator(".queue .current a")
    expect(link).to_have_text(name)
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()


def test_the_cursor_stays_with_its_item_through_a_decision_and_its_undo(api, page, findings):
    page.goto(f"{api.address}/review")
    expect(page.locator(".origin").first).to_have_text(re.compile(r"^Lane 4 · .* · Transaction T1$"))
    page.keyboard.type("jjjjr")
    expect(page.locator("#toast span")).to_have_text("row 5: rejected")
    expect_cursor(page, "row 6")
    page.keyboard.press("u")
    expect(page.locator("#toast span")).to_have_text("Undone: row 5: rejected")
    expect_cursor(page, "row 5")
    page.keyboard.press("a")
    expect(page.locator("#toast span")).to_have_text("row 5: approved")
    assert decided(api, findings) == {5: "honest"}


def test_the_cursor_follows_tab_and_is_found_again_after_back(api, page, findings):
    page.goto(f"{api.address}/review")
    page.keyboard.type("j" * 13)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect_cursor(page, "row 15")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("row 15")
    review.decide(api.workspace, "lee", findings[:2], "reject")
    page.evaluate("history.back()")
    expect(page.locator(".queue li")).to_have_count(ROWS - 2)
    expect_cursor(page, "row 15")


def test_a_row_that_is_out_of_view_is_shown_and_not_decided(api, page, findings):
    page.goto(f"{api.address}/review")
    page.locator(".queue li").last.scroll_into_view_if_needed()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#toast")).to_contain_text("row 1 was out of view")
    expect_cursor(page, "row 1")
    assert decided(api, findings) == {}


@pytest.mark.parametrize(("path", "keys"), [("/review", "*a"), ("/items/{}", "a")])
def test_a_stale_decision_is_refused_with_who_changed_it(api, browser, findings, path, keys):
    with browser.new_page() as page:  # the fixture would take the refusal for a fault
        page.goto(api.address + path.format(findings[2]))
        review.decide(api.workspace, "lee", [findings[2]], "reject")
        page.keyboard.type(keys)
        expect(page.locator("#toast.failed")).to_contain_text("row 3 has been rejected by lee")
        assert page.locator(f"[data-item='{findings[2]}'], .queue :checked").count() == 0
    assert decided(api, findings) == {3: "fault"}


def test_a_program_may_decide_without_a_version(api, findings):
    review.decide(api.workspace, "lee", findings[:1], "reject")
    assert api.post("/api/review", json={"items": findings[:1], "decision": "approve"}).status_code == 200
    assert (
        api.post(f"/api/items/{findings[0]}/recheck", json={"version": 0})
        .json()["detail"]
        .startswith("row 1 has been approved by")
    )


def test_a_batch_and_the_home_page_are_current_after_back(api, page, packshot):
    run = api.finished(api.upload("photos", {"a.jpg": encode_jpeg(packshot()), "b.jpg": b""}))
    page.goto(api.address)
    page.get_by_role("link", name="2 photos").click()
    page.locator(".shot", has_text="a.jpg").click()
    page.wait_for_url("**/items/*")
    page.get_by_role("button", name="Reshoot").click()
    expect(page.locator("#toast")).to_contain_text("a.jpg: reshoot")
    page.evaluate("history.back()")
    expect(page.locator(".shot .badge")).to_have_text(["reshoot", "error"])
    assert page.url.endswith(run["id"])
    page.evaluate("history.back()")
    expect(page.locator("[data-live=runs] .badge")).to_have_text(["1 reshoot", "1 error"])


def test_a_label_doubt_is_queued_once_and_closed_by_a_correction(api, page, packshot):
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [5, 5, 90, 90]}
    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 200}],
        "categories": [{"id": 1, "name": "Mint"}, {"id": 2, "name": "Lime"}],
        "annotations": [box],
    }
    files = {"a.jpg": encode_jpeg(shrink(packshot(), 200)), "truth.json": json.dumps(truth)}
    dataset = api.finished(api.upload("datasets", files))
    said = {"said.json": json.dumps([box | {"category_id": 2, "score": 0.95}])}
    methods = [api.finished(api.upload(f"datasets/{dataset['id']}/predictions", said))["id"] for _ in "ab"]

    def queued_after_comparing():
        api.finished(api.post(f"/api/datasets/{dataset['id']}/comparisons", json={"predictions": methods}))
        return api.get("/api/review").json()["items"]

    (doubt,) = queued_after_comparing()
    assert queued_after_comparing() == [doubt]
    label = {"sku": "Lime", "bbox": box["bbox"]}
    changes = api.put(f"/api/items/{doubt['source']}/labels", json={"labels": [label]}).json()
    assert api.get("/api/review").json()["total"] == 0
    assert "closed the doubt" in api.get("/history").text
    api.post("/api/undo", json=changes)
    page.goto(f"{api.address}/review")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="The label is wrong")).to_be_visible()
    page.wait_for_load_state()
    page.get_by_role("button", name="The label is right").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert queued_after_comparing() == []
    other = {"sku": "Mint", "bbox": [100, 100, 50, 50], "crowd": True}
    api.put(f"/api/items/{doubt['source']}/labels", json={"labels": [*doubt["content"]["labels"], other]})
    assert queued_after_comparing() == []


def open_as_if_running(api, page, run):
    """Shows a finished run as one under way, until the page's route is taken off."""
    with api.workspace.writing() as db:
        change_run(db, run, state="cancelled")
    running = api.get(f"/runs/{run}").text.replace('class="card job"', 'class="card job" data-active')
    with api.workspace.writing() as db:
        change_run(db, run, state="done")
    page.route(
        f"{api.address}/runs/{run}", lambda route: route.fulfill(body=running, content_type="text/html")
    )
    page.goto(f"{api.address}/runs/{run}")


def test_the_end_of_a_job_swallows_no_click_and_no_typing(api, page, findings):
    open_as_if_running(api, page, run := api.get(f"/api/items/{findings[0]}").json()["run"])
    page.get_by_text("Credit, licence and consent").click()
    page.get_by_label("Credit").fill("Kim")
    page.get_by_role("link", name="Findings as a spreadsheet").hover()
    page.mouse.down()
    page.unroute_all()
    for _ in range(2):  # the first answer has been dealt with by the time of the second
        page.wait_for_event("requestfinished", lambda request: request.url.endswith(run))
    with page.expect_download():
        page.mouse.up()
    expect(page.locator(".job")).to_have_count(0)
    expect(page.get_by_label("Credit")).to_have_value("Kim")


def test_the_forms_that_come_with_the_end_of_a_job_work(api, page, packshot, tmp_path):
    dataset = api.finished(api.upload("datasets", {"a.jpg": encode_jpeg(shrink(packshot(), 200))}))
    open_as_if_running(api, page, dataset["id"])
    page.unroute_all()
    page.get_by_text("Add another model's predictions", exact=True).click()
    (tmp_path / "theirs.json").write_text("[]")
    page.get_by_label("Choose files").set_input_files(tmp_path / "theirs.json")
    expect(page.locator("h1")).to_have_text("theirs")
    page.goto("about:blank")


def test_a_single_photo_opens_when_its_job_ends(api, page, packshot):
    run = api.finished(api.upload("photos", {"a.jpg": encode_jpeg(packshot())}))
    open_as_if_running(api, page, run["id"])
    page.unroute_all()
    expect(page.locator(".verdict-line")).to_have_text("Ready as it is")
    page.goto("about:blank")
