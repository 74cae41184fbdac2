"""A seller finishes a batch on a phone."""

import io
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from twicelook import PhotoChecker
from twicelook.demo.photos import SAMPLES, bottle, stand
from twicelook.media import decode_image, encode_jpeg
from twicelook.media.encode import encode_webp
from twicelook.vision.colour import scale_light
from twicelook.workspace.intake.uploads import Submission

expect.set_options(timeout=90_000)


@pytest.fixture
def phone(browser):
    """Its ``answers`` are given to the questions that it is asked, in turn."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 844}, has_touch=True), []
    page.set_default_timeout(90_000)
    page.answers = []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: dialog.accept() if page.answers.pop(0) else dialog.dismiss())
    yield page
    page.close()
    assert faults == [] and page.answers == []


def files(**photos):
    return [
        {"name": name.replace("_", "."), "mimeType": "image/jpeg", "buffer": data}
        for name, data in photos.items()
    ]


def settled(page):
    page.wait_for_load_state()
    expect(page.locator(".job")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tell(page, button, told):
    page.get_by_role("button", name=button).tap()
    expect(page.locator("#toast")).to_contain_text(told)
    settled(page)


def zipped(api, run, market):
    archive = zipfile.ZipFile(
        io.BytesIO(api.get(f"/api/runs/{run}/ready.zip", params={"market": market}).content)
    )
    return {name: archive.read(name) for name in archive.namelist()}


def test_from_choosing_a_look_to_a_zip_for_each_market(serving, phone, packshot, tmp_path, models):
    blurred, room = encode_jpeg(SAMPLES["motion-blur"]()), encode_webp(SAMPLES["scene"]())
    with serving(tmp_path, "--jobs", 1) as api:
        phone.goto(api.address)
        phone.get_by_label("eBay").check()
        phone.get_by_text("One look for all photos").tap()
        phone.get_by_label("Background").select_option("transparent")
        expect(phone.get_by_role("alert")).to_contain_text("Amazon")
        phone.get_by_label("Background").select_option("")
        phone.get_by_label("Size in pixels").fill("1200x1500")
        phone.get_by_label("Size in pixels").press("Enter")
        expect(phone.get_by_alt_text("A drawn product in this look")).to_have_js_property("naturalWidth", 288)
        phone.reload()
        expect(phone.get_by_label("eBay")).to_be_checked()
        expect(phone.get_by_label("Size in pixels")).to_have_value("1200x1500")
        phone.get_by_label("Choose files").set_input_files(files(a_jpg=blurred, b_jpg=blurred, c_webp=room))
        expect(phone.locator(".shot .badge")).to_have_text(["reshoot", "reshoot", "review"])
        settled(phone)
        batch = phone.url

        phone.get_by_text("Rename", exact=True).tap()
        phone.get_by_label("Name of the batch").fill("Spring")
        tell(phone, "Save the name", "Renamed")
        phone.get_by_text("Add photos", exact=True).tap()
        phone.get_by_label("Choose files").set_input_files(files(a_jpg=encode_jpeg(packshot((40, 120, 60)))))
        expect(phone.locator(".shot .badge")).to_have_text(["reshoot", "reshoot", "review", "fixed"])
        settled(phone)

        phone.locator(".shot").first.tap()
        phone.wait_for_load_state()
        phone.get_by_label("SKU").fill("MUG")
        tell(phone, "Save SKU and role", "saved")
        phone.get_by_label("Replace the photo").set_input_files(files(new_jpg=encode_jpeg(packshot())))
        expect(phone.locator(".verdict-line")).to_contain_text("Fixed")
        expect(phone.locator("h1")).to_have_text("a.jpg")
        phone.get_by_role("link", name="Next").tap()
        expect(phone.locator("h1")).to_have_text("b.jpg")
        phone.wait_for_load_state()
        tell(phone, "Cut it out anyway", "b.jpg")
        expect(phone.locator("aside")).to_contain_text("Overruled: The picture is smeared")
        phone.get_by_role("link", name="Next").tap()
        expect(phone.locator("h1")).to_have_text("c.webp")
        phone.wait_for_load_state()
        tell(phone, "Use it as it is", "c.webp")

        phone.goto(batch)
        phone.get_by_text("Markets and look").tap()
        phone.get_by_label("eBay").uncheck()
        phone.get_by_label("Shopify").check()
        phone.get_by_label("Size in pixels").fill("1300")
        tell(phone, "Apply to all photos", "Your decisions stay")
        with phone.expect_download() as download:
            phone.get_by_role("link", name="Download 4 ready photos for Shopify").tap()
        assert download.value.suggested_filename == "Spring-shopify.zip"
    with serving(tmp_path) as api:
        run = batch.rpartition("/")[2]
        amazon, shopify = zipped(api, run, "amazon"), zipped(api, run, "shopify")
        assert sorted(amazon) == ["MUG.MAIN.jpg", "a.jpg", "b.jpg", "c.jpg"] and len(shopify) == 4
        assert decode_image(amazon.pop("c.jpg")).format == "JPEG"
        assert {decode_image(each).pixels.shape for each in amazon.values()} == {(1300, 1300, 3)}
        assert PhotoChecker("amazon").check(amazon["MUG.MAIN.jpg"]).verdict == "pass"
        assert api.get(f"/api/runs/{run}/ready.zip", params={"market": "ebay"}).status_code == 404
        assert "Overruled" in api.get(f"/api/runs/{run}/report.csv").text


@pytest.fixture
def in_doubt(tmp_path, monkeypatch, models):
    """A workspace with a photo whose every cut-out was turned down, and that photo's run."""
    from twicelook.agent import Gate
    from twicelook.photos.fixes import policy
    from twicelook.workspace.photos.batches import add_photos
    from twicelook.workspace.photos.job import check_item
    from twicelook.workspace.store.folder import Workspace
    from twicelook.workspace.store.items import all_items, recount, set_state
    from twicelook.workspace.store.records import Settings
    from twicelook.workspace.store.runs import change_run, get_run

    monkeypatch.setattr(policy, "judge", lambda *_: [Gate.at_most("undamaged", 1, 0, "It may be damaged.")])
    workspace, upload = (
        Workspace.open(tmp_path),
        [("plum.jpg", io.BytesIO(encode_jpeg(SAMPLES["on-a-table"]())))],
    )
    id = add_photos(workspace, Submission("ann", upload, settings=Settings(market="amazon")))
    with workspace.reading() as db:
        run, (item,) = get_run(db, id), all_items(db, id)
    state = check_item(workspace, run, item)
    with workspace.writing() as db:
        set_state(db, item.id, state, pending=False)
        recount(db, id)
        change_run(db, id, state="done")
    return id


def test_one_tap_accepts_the_cut_out_that_is_shown(serving, phone, in_doubt, tmp_path):
    with serving(tmp_path) as api:
        phone.goto(f"{api.address}/runs/{in_doubt}")
        assert phone.get_by_alt_text("The best cut-out").bounding_box()["width"] > 340
        tell(phone, "Use this cut-out", "plum.jpg")
        expect(phone.locator(".verdict-line")).to_contain_text("Fixed")
    with serving(tmp_path) as api:
        assert PhotoChecker("amazon").check(zipped(api, in_doubt, "amazon")["plum.jpg"]).verdict == "pass"


def test_the_outline_is_brushed_close_up_and_never_dropped_unasked(serving, phone, in_doubt, tmp_path):
    with serving(tmp_path) as api:
        phone.goto(f"{api.address}/runs/{in_doubt}")
        phone.get_by_role("button", name="Mend the outline").tap()
        canvas = phone.locator("canvas")
        expect(canvas).to_be_visible()
        phone.get_by_label("By brush").check()
        phone.get_by_label("Remove").check()
        phone.get_by_label("Brush size").fill("40")
        fitted = canvas.bounding_box()["width"]
        phone.get_by_label("Magnify").fill("1.5")
        phone.locator(".easel").scroll_into_view_if_needed()
        box = canvas.bounding_box()
        assert box["width"] == pytest.approx(1.5 * fitted, abs=1)
        cap = box["y"] + 0.2 * box["height"]
        phone.mouse.move(box["x"] + 0.4 * box["width"], cap)
        phone.mouse.down()
        phone.mouse.move(box["x"] + 0.6 * box["width"], cap, steps=4)
        phone.mouse.up()
        expect(phone.get_by_role("button", name="Take back")).to_be_enabled()
        phone.answers += [False] * 3
        for role, name in (("button", "Dismiss"), ("link", "Its batch"), ("button", "Cancel")):
            phone.get_by_role(role, name=name).tap()
        expect(canvas).to_be_visible()
        tell(phone, "Fix it from this outline", "Checked again")
    with serving(tmp_path) as api:
        (item,) = api.items({"id": in_doubt})
        outline = decode_image(api.get(f"/api/items/{item['id']}/pictures/outline").content).pixels[..., 0]
        assert [outline[int(y * len(outline)), outline.shape[1] // 2] for y in (0.2, 0.6)] == [0, 255]
        assert list(zipped(api, in_doubt, "amazon")) == ["plum.jpg"]


def test_a_rejection_outlasts_a_new_look_and_views_are_matched(serving, tmp_path, models):
    product, white = bottle((92, 60, 150), "PLUM"), np.full((1200, 1200, 3), 255, np.uint8)
    dim = np.dstack([scale_light(np.ascontiguousarray(product[..., :3]), np.full(3, 0.75)), product[..., 3]])
    sent = [
        ("files", (f"{name}.jpg", encode_jpeg(stand(white, each))))
        for name, each in zip("abc", (dim, product, product), strict=True)
    ]
    sent.append(("manifest", ("m.csv", b"file,sku,role\na,MUG,secondary\nb,MUG,main\nc,CUP,main")))
    with serving(tmp_path, "--jobs", 1) as api:
        run = api.finished(api.post("/api/photos", files=sent, data={"market": "ebay"}))
        ids = {item["name"]: item["id"] for item in api.items(run)}
        events = api.post("/api/review", json={"items": [ids["c.jpg"]], "decision": "reject"}).json()
        assert api.put(f"/api/items/{ids['c.jpg']}/listing", json={"sku": "MUG"}).status_code == 409
        seen = {"versions": {ids["c.jpg"]: api.get(f"/api/items/{ids['c.jpg']}").json()["version"]}}
        api.finished(api.put(f"/api/runs/{run['id']}/look", json={"market": ["ebay"], "size": 1000}))
        stale = api.post("/api/review", json={"items": [ids["c.jpg"]], "decision": "approve"} | seen)
        assert stale.status_code == 409 and "another look" in stale.json()["detail"]
        assert sorted(zipped(api, run["id"], "ebay")) == ["MUG.jpg", "MUG_1.jpg"]
        assert "views_differ" in api.get(f"/api/items/{ids['a.jpg']}").json()["reasons"]
        assert api.post("/api/undo", json=events).status_code == 409
        assert (
            api.post("/api/review", json={"items": [ids["c.jpg"]], "decision": "approve"}).status_code == 200
        )
        assert decode_image(zipped(api, run["id"], "ebay")["CUP.jpg"]).pixels.shape == (1000, 1000, 3)
