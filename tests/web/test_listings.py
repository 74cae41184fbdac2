"""A seller uploads her items' folders, and arranges them by touch."""

import io
import zipfile

import numpy as np
from playwright.sync_api import expect

from twicelook import check
from twicelook.demo.photos import table
from twicelook.media import decode_image, encode_jpeg

expect.set_options(timeout=90_000)


def test_items_get_main_photos_and_can_be_moved_split_joined_and_reordered(
    serving, browser, packshot, tmp_path, models
):
    red = (170, 40, 40)
    sent = {
        "mug_1": packshot()[:700],
        "mug_2": packshot(),
        "vase_1": packshot(red)[:700],
        "vase_2": packshot(red)[500:],
    }
    page, faults = browser.new_page(viewport={"width": 390, "height": 664}, has_touch=True), []
    page.on("pageerror", faults.append)

    def board():
        expect(page.locator(".job")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return {
            item.get_attribute("data-sku"): " ".join(
                e.get_attribute("data-name")[:-4] for e in item.locator(".shot").all()
            )
            for item in page.locator("[data-sku]").all()
        }

    def tap(photo, button):
        if photo:
            page.get_by_role("button", name=photo).tap()
        with page.expect_navigation():
            page.get_by_role("button", name=button).first.tap()
        return board()

    with serving(tmp_path, "--jobs", 1) as api:
        page.goto(api.address)
        expect(page.get_by_text("Choose files")).to_be_in_viewport(ratio=1)
        page.get_by_label("eBay").check()
        page.get_by_label("One listing for").select_option("names")
        files = [
            {"name": f"{n}.jpg", "mimeType": "image/jpeg", "buffer": encode_jpeg(p)} for n, p in sent.items()
        ]
        page.get_by_label("Choose files").set_input_files(files)
        expect(page.locator(".headline")).to_have_text(
            ["1 of 2 listings are ready for Amazon", "2 of 2 listings are ready for eBay"]
        )
        expect(page.locator(".lead")).to_contain_text("checked for Amazon, eBay.")
        expect(page.locator(".needs")).to_contain_text("Step back")
        run = page.url.rsplit("/", 1)[1]
        page.get_by_role("link", name="See and arrange").tap()
        page.wait_for_url("**/listings")
        assert board()["mug"] == "mug_2 mug_1"
        assert tap("vase_1", "Move it here") == {"mug": "mug_2 mug_1 vase_1", "vase": "vase_2"}
        assert tap("vase_1", "Earlier")["mug"] == "mug_2 vase_1 mug_1"
        assert tap("mug_1", "New item from here on") == {
            "item-mug_1": "mug_1",
            "mug": "mug_2 vase_1",
            "vase": "vase_2",
        }
        assert tap("", "Join to the one above") == {"item-mug_1": "mug_2 mug_1 vase_1", "vase": "vase_2"}
        with page.expect_navigation():
            page.get_by_label("SKU").first.fill("<b>CUP")
            page.keyboard.press("Enter")
        board()
        assert tap("mug_1", "Make it the main photo")["<b>CUP"] == "mug_1 mug_2 vase_1"
        expect(page.locator(".board")).to_contain_text("mug_2.jpg looks like a better main photo")
        page.close()

        packed = zipfile.ZipFile(io.BytesIO(api.get(f"/api/runs/{run}/ready.zip?market=ebay").content))
        assert packed.namelist() == ["_b_CUP.jpg", "_b_CUP_1.jpg", "_b_CUP_2.jpg", "vase.jpg", "listings.csv"]
        assert [len(decode_image(packed.read(name)).pixels) for name in packed.namelist()[:2]] == [700, 1200]
        assert "<b>CUP,ebay,yes,,_b_CUP.jpg,_b_CUP_1.jpg,_b_CUP_2.jpg" in packed.read("listings.csv").decode()
        assert api.get(f"/api/runs/{run}/items", params={"search": "cup"}).json()["total"] == 3
        clash = api.put(f"/api/runs/{run}/listings", json={"items": [{"sku": "VASE", "photos": [1]}]})
        assert clash.status_code == 409 and "letter case" in clash.text and faults == []


def test_a_chosen_main_photo_that_is_deleted_gets_a_successor(
    serving, packshot, tmp_path, models, eventually
):
    files = {
        "shop/mug/a.jpg": packshot(),
        "shop/mug/b.jpg": packshot(height=1000),
        "shop/jug/a.jpg": packshot(height=900),
    }
    with serving(tmp_path, "--jobs", 1) as api:
        run = api.upload(
            "photos", {n: encode_jpeg(p) for n, p in files.items()}, market="ebay", items="folders"
        ).json()["id"]

        def mug():
            eventually(lambda: api.get(f"/api/runs/{run}").json()["state"] == "done")
            return next(each for each in api.get(f"/api/runs/{run}/listings").json() if each["sku"] == "mug")

        first = mug()["main"]
        (item,) = api.get(f"/api/runs/{run}/items", params={"search": first}).json()["items"]
        api.delete(f"/api/items/{item['id']}")
        assert mug()["ready"] and mug()["main"] != first and mug()["files"] == ["mug/mug.jpg"]


def test_arranging_an_imported_item_never_renames_an_uncut_photo_to_a_main_one(
    serving, twicelook, packshot, tmp_path, models, eventually
):
    (folder := tmp_path / "in/mug").mkdir(parents=True)
    (folder / "a.jpg").write_bytes(encode_jpeg(packshot(ground=table(), height=400)[350:850, 350:850]))
    (folder / "b.jpg").write_bytes(encode_jpeg(np.pad(packshot(), [(0, 0), (0, 1500), (0, 0)], "edge")))
    result = check(folder.parent, items="folders", market=["ebay", "amazon"], out=tmp_path / "out", jobs=1)
    assert [each.main[-5:] for each in result.listings] == ["a.jpg", "b.jpg"]
    assert (
        twicelook("import", tmp_path / "out", env={"TWICELOOK_HOME": str(tmp_path / "home")}).returncode == 0
    )
    with serving(tmp_path / "home", "--jobs", 1) as api:
        run = api.get("/api/runs").json()[0]["id"]
        assert [each["ready"] for each in api.get(f"/api/runs/{run}/listings").json()] == [True, True]
        api.put(f"/api/runs/{run}/listings", json={"items": [{"sku": "mug", "photos": [1, 2], "main": 1}]})
        eventually(lambda: api.get(f"/api/runs/{run}").json()["state"] == "done")
        packed = zipfile.ZipFile(io.BytesIO(api.get(f"/api/runs/{run}/ready.zip?market=amazon").content))
        assert packed.namelist() == ["mug.PT01.jpg"]
