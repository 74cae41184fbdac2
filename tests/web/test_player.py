import numpy as np
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
SHOWN = """async () => {
  const video = document.querySelector("video");
  while (video.seeking || video.readyState < 2) await new Promise(requestAnimationFrame);
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  const pen = new OffscreenCanvas(256, 96).getContext("2d");
  pen.drawImage(video, 0, 0, 256, 96);
  const lit = (bit) => pen.getImageData(16 + 32 * bit, 20, 1, 1).data[1] > 128;
  return [0, 1, 2, 3, 4, 5, 6, 7].reduce((sum, bit) => sum + (lit(bit) << bit), 0);
}"""


@pytest.fixture(scope="module")
def api(serving, tmp_path_factory, models):
    with serving(tmp_path_factory.mktemp("home")) as api:
        yield api


@pytest.mark.parametrize(("codec", "rotation"), [("libx265", 90), ("libx264", 0)])
def test_thirty_random_seeks_show_the_right_frame_of_a_variable_rate_clip(
    api, page, numbered, tmp_path, codec, rotation
):
    times = numbered(tmp_path / "a.mov", codec, rotation)
    (clip,) = api.items(api.finished(api.upload("footage", {"a.mov": (tmp_path / "a.mov").read_bytes()})))
    page.goto(f"{api.address}/items/{clip['id']}")
    expect(page.locator("#clock")).to_have_text("0.000 s")
    for index in [149, *np.random.default_rng(2).integers(149, size=30).tolist()]:
        page.locator("#frame").fill(str(index))
        page.locator("#frame").blur()
        assert (page.evaluate(SHOWN), page.locator("#clock").text_content()) == (
            index,
            f"{times[index]:.3f} s",
        )
    page.keyboard.press(".")
    assert page.evaluate(SHOWN) == index + 1
    page.locator("[data-lane=motion]").click()
    assert abs(times[page.evaluate(SHOWN)] - times[-1] / 2) < 0.15


def test_from_a_clip_and_its_log_to_a_decided_finding(api, page, shop, sale, twicelook, tmp_path):
    api.finished(api.upload("catalogs", {"catalog.sqlite": (shop / "catalog/catalog.sqlite").read_bytes()}))
    page.goto(f"{api.address}/footage")
    page.locator("[data-drop] input").first.set_input_files(sale / "sale.mp4")
    page.get_by_label("The till's log").set_input_files(sale / "till.csv")
    page.get_by_role("button", name="Add the footage").click()
    page.wait_for_url("**/runs/*")
    api.until(run := page.url.rpartition("/")[2], lambda run: run["state"] == "done")
    expect(page.locator(".job[data-active]")).to_have_count(0)  # the page reloads itself as its job ends
    page.wait_for_load_state()
    page.goto(f"{api.address}/review?kind=footage")
    page.locator(".queue .grow a").click()
    expect(page.get_by_role("heading", name="Seen but not scanned")).to_be_visible()
    expect(page.locator(".player text").filter(has_text="Mint")).to_be_visible()
    titled = page.locator("h1").text_content().rpartition(" at ")[2]
    expect(page.get_by_text("where the item shows best")).to_be_visible()
    assert abs(float(page.locator("#clock").text_content()[:-2]) - float(titled[:-2])) > 0.1
    page.get_by_role("link", name=f"Go to {titled}").click()
    assert abs(float(page.locator("#clock").text_content()[:-2]) - float(titled[:-2])) <= 0.1
    page.keyboard.press("r")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert api.get(f"/api/runs/{run}/alerts").json()["precision"] == 1
    assert api.get(f"/api/runs/{run}/report.csv").text.count(",fault") == 1
    refused = twicelook("publish", tmp_path / "site", run, env={"TWICELOOK_HOME": str(api.home)})
    assert refused.returncode == 2 and "consented" in refused.stderr


def test_a_log_that_cannot_be_read_is_refused_at_once(api):
    sent = [("files", ("a.mp4", b"x")), ("scans", ("till.csv", b"time,sku\nnoon,Mint\n"))]
    answer = api.post("/api/footage", files=sent, data={"method": "agent"})
    assert answer.status_code == 400 and answer.json()["detail"].startswith("till.csv, line 2")
