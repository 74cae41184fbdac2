"""The Lane page in Chromium, with a fake camera, and the routes behind it."""

import re
import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from twicelook.demo.checkout import drawn_products
from twicelook.media import encode_jpeg
from twicelook.media.clip_writer import write_clip

MARKUP = "<b>Cocoa</b> & co"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def counter():
    """Mint, which is enrolled, and Cocoa, which is not."""
    picture, units = np.full((360, 640, 3), 168, np.uint8), drawn_products()[0]
    for unit, left in ((units[1], 80), (units[4], 380)):
        pack = cv2.resize(unit.rgba, None, None, *[220 / len(unit.rgba)] * 2, cv2.INTER_AREA)
        np.copyto(picture[70:290, left : left + pack.shape[1]], pack[..., :3], where=pack[..., 3:] > 127)
    return picture


@pytest.fixture(scope="module")
def api(serving, tmp_path_factory, models, counter):
    write_clip(clip := tmp_path_factory.mktemp("camera") / "a.mp4", ((at / 2, counter) for at in range(240)))
    with serving(tmp_path_factory.mktemp("home"), env={"TWICELOOK_SOURCE": str(clip)}) as api:
        yield api


@pytest.fixture(scope="module")
def catalog(api, shop, files_of):
    files = {f"shop/{name}": data for name, data in files_of(shop / "references/Mint").items()}
    return api.finished(api.upload("catalogs", files | {"shop/prices.csv": b"sku,price\nMint,0.9\n"}))["id"]


@pytest.fixture(scope="module")
def browser(browser, counter, tmp_path_factory):
    (film := tmp_path_factory.mktemp("film") / "camera.y4m").write_bytes(
        b"YUV4MPEG2 W640 H360 F10:1 Ip A1:1 C420jpeg\nFRAME\n"
        + cv2.cvtColor(counter, cv2.COLOR_RGB2YUV_I420).tobytes()
    )
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags += [f"--use-file-for-fake-video-capture={film}", "--disable-background-networking"]
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    return browser.browser_type.launch(executable_path=path, args=flags)


def test_one_posted_frame_is_counted_and_priced(api, catalog, counter):
    answer = api.upload("count", {"a.jpg": encode_jpeg(counter[:, :330])}, catalog=catalog).json()
    assert [each["sku"] for each in answer["products"]] == ["Mint"] and answer["bill"]["total"] == "0.90"
    assert api.upload("count", {"a.jpg": b"text"}).status_code == 400
    assert api.upload("count", {"a.jpg": encode_jpeg(counter)}, method="os:getcwd").status_code == 400


def test_a_client_sends_frames_and_scans_and_cannot_name_a_source(api, catalog, counter):
    assert api.post("/api/lanes", json={"source": api.address}).status_code == 422
    lane = "lanes/" + api.post("/api/lanes", json={"catalog": catalog, "live": False}).json()["id"]
    empty, mint = np.full_like(counter[:, :330], 168), counter[:, :330]
    for at, picture in enumerate([empty] * 3 + [mint] * 3 + [empty] * 3):
        api.upload(f"{lane}/frames", {"a.jpg": encode_jpeg(picture)}, time=at / 2)
    api.post(f"/api/{lane}/scans", json={"sku": "Mint", "time": 2, "transaction": "7"})
    api.post(f"/api/{lane}/scans", json={"sku": "Mint", "quantity": -1})
    finding, basket = api.post(f"/api/{lane}/end").json()["events"]
    assert (finding["kind"], basket["transaction"], basket["sale"]["total"]) == (
        "seen_not_scanned",
        "7",
        "0.90",
    )
    assert api.get(finding["frames"][0]["file"]).content.startswith(b"\xff\xd8")
    assert api.upload(f"{lane}/frames", {"a.jpg": encode_jpeg(counter)}, time=9).status_code == 400
    assert api.post(f"/api/{lane}/close").json()["closed"] and api.get("/api/lanes").json() == []


def test_a_tapped_product_is_enrolled_and_counted(api, catalog, page):
    page.goto(f"{api.address}/lane")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#total")).to_have_text("0.90")
    expect(page.locator("#incomplete")).to_contain_text("unknown")
    mint, video = page.get_by_role("button", name="Mint").bounding_box(), page.locator("video").bounding_box()
    assert (mint["y"] - video["y"]) / video["height"] == pytest.approx(70 / 360, abs=0.06)
    page.get_by_role("button", name="Tap to name").click()
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Price", exact=True).fill("3,10")
    page.get_by_role("button", name="Add to the catalog").click()
    expect(page.locator("#total")).to_have_text("4.00")
    expect(page.locator("#basket tbody tr")).to_have_text([re.compile(MARKUP), re.compile("Mint")])
    prices = {"name": "new.csv", "mimeType": "text/csv", "buffer": b"Name;Price\nmint;1,00 EUR\n"}
    page.get_by_label("Add a price list").set_input_files(prices)
    expect(page.locator("#total")).to_have_text("4.10 EUR")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#told")).to_contain_text("Total 4.10 EUR")

    # Another lane, on the server's own camera, knows the product from the catalog alone.
    page.reload()
    page.get_by_label("Source").select_option("server")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#total")).to_have_text("4.10 EUR")
    expect(page.locator("#incomplete")).to_be_hidden()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Start")).to_be_visible()
    api.post(f"/api/lanes/{api.get('/api/lanes').json()[0]}/close")
    assert len(api.items({"id": catalog})) == 3
