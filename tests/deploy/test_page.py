import io
import os
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from playwright.sync_api import expect, sync_playwright

import deploy
from deploy.loopback import server_for
from deploy.site_files import least_sides
from twicelook.media import decode_image, encode_jpeg, encode_png
from twicelook.media.containers import REWRITERS
from twicelook.media.tags import Tags
from twicelook.photos.markets import load_market

QUIET = (
    "--disable-quic --disable-background-networking --disable-component-update --disable-sync --no-first-run"
)
MARKUP = "<img src=x onerror=alert(1)>.jpg"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture(scope="module")
def address(handler):
    with server_for(handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def page(browser, address):
    """At a phone's width. It fails its test on a script error, a dialog, or scrolling sideways."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 844}), []
    page.requested = []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.goto(address)
    yield page
    assert faults == [] and page.evaluate("document.documentElement.scrollWidth") <= 390
    page.close()


@pytest.fixture
def choose(page, tmp_path):
    def pick(data, name="photo.jpg"):
        (tmp_path / name).write_bytes(data)
        page.set_input_files("#file", tmp_path / name)

    return pick


def grain(width, height, spread):
    return np.random.default_rng(0).integers(128 - spread, 128 + spread, (height, width, 3), np.uint8)


def test_one_request_loads_the_page_and_a_sample_is_fixed_compared_and_downloaded(page, address):
    assert page.requested == [address] and page.locator("[data-sample]").count() == 6
    page.click("[data-sample=dark]")
    expect(page.locator(".verdict-line")).to_have_text("Fixed, and ready to upload")
    expect(page.locator(".timeline")).to_contain_text("Looked twice")
    page.fill("#wipe", "20")
    assert "--wipe: 20%" in page.get_attribute(".viewer", "style")
    with page.expect_download() as download:
        page.click("text=Download the ready photo")
    assert download.value.suggested_filename == "dark-ready.jpg"
    assert decode_image(download.value.path().read_bytes()).pixels[0, 0].min() == 255


def test_a_name_stays_text_and_another_market_checks_the_photo_again(page, choose, packshot):
    choose(encode_jpeg(packshot()), MARKUP)
    expect(page.locator(".verdict-line")).to_have_text("Ready as it is")
    expect(page.locator("#name")).to_have_text(MARKUP)
    expect(page.locator("#wipe")).to_be_hidden()
    page.select_option("#market", "ebay")
    expect(page.locator("#verdict")).to_contain_text("For eBay.")


def test_an_oversize_photo_is_not_sent_and_its_copy_keeps_every_pixel_if_it_can(
    page, choose, address, packshot
):
    choose(encode_jpeg(packshot()).ljust(5_000_000, b"\0"))
    expect(page.locator("#status")).to_contain_text("it keeps every pixel")
    assert "is 5 MB, and this page takes 4.6 MB" in page.inner_text("#status") and page.requested == [address]
    page.click("text=Check the copy")
    expect(page.locator("#verdict")).to_contain_text("A copy of 1200 \u00d7 1200 px was checked")


SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"
NOTICE = "© Müller & Søn".encode()
TAGS = Tags(
    copyright=NOTICE,
    rights=(("de", "© Müller <Co>"),),
    source_type=f"{SOURCE_TYPES}trainedAlgorithmicMedia",
    synthetic_performer=True,
)


def saved(pixels, kind, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_a_copy_keeps_the_copyright_notice_and_the_ai_disclosure(page, choose, packshot):
    choose(REWRITERS["JPEG"](encode_jpeg(packshot()), TAGS).ljust(5_000_000, b"\0"))
    page.click("text=Check the copy")
    with page.expect_download() as download:
        page.click("text=Download the ready photo")
    assert decode_image(download.value.path().read_bytes()).tags == TAGS


def test_a_copy_has_the_notices_wherever_its_original_kept_them(page):
    pixels, packed, plain = grain(32, 32, 9), PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
    packed.add_itxt("XML:com.adobe.xmp", TAGS.xmp().decode(), zip=True)
    plain.add_text("Copyright", NOTICE.decode(), zip=True)
    iptc = Tags(copyright=NOTICE, iptc=b"\x1c\2\0\0\2\0\4\x1c\2\x74" + len(NOTICE).to_bytes(2) + NOTICE)
    captured = saved(pixels, "JPEG", xmp=Tags(source_type=f"{SOURCE_TYPES}digitalCapture").xmp())
    signed = Tags(source_type=f"{SOURCE_TYPES}compositeSynthetic")
    cases = [
        *((REWRITERS[kind](saved(pixels, kind, xmp=b"old"), TAGS), TAGS) for kind in ("PNG", "WEBP")),
        (saved(pixels, "AVIF", xmp=TAGS.xmp()), replace(TAGS, copyright=b"")),
        (REWRITERS["JPEG"](saved(pixels, "JPEG"), replace(TAGS, orientation=6)), TAGS),
        (REWRITERS["JPEG"](saved(pixels, "JPEG"), replace(iptc, copyright=b"")), iptc),
        (saved(pixels, "PNG", pnginfo=packed), replace(TAGS, copyright=b"")),
        (saved(pixels, "PNG", pnginfo=plain), Tags(copyright=NOTICE)),
        (captured + b"qdigitalSourceType\x78\x41" + signed.source_type.encode(), signed),
        (saved(pixels, "JPEG"), Tags()),
    ]
    source = (Path(deploy.__file__).parent / "browser/notices.js").read_text("utf-8").replace("export ", "")
    script = (
        f"async (bytes) => {{ {source}; return [...await noticesOf(new Blob([Uint8Array.from(bytes)]))] }}"
    )
    for original, tags in cases:
        notices, bare = bytes(page.evaluate(script, list(original))), saved(pixels, "JPEG")
        assert decode_image(bare[:2] + notices + bare[2:]).tags == tags


def test_a_copy_is_never_smaller_than_the_market_needs(page, choose, address):
    assert least_sides(load_market("zalando")) == {"shortest": 2200, "width": 762, "height": 2600}
    page.select_option("#market", "zalando")
    choose(encode_jpeg(grain(2900, 2600, 127), 90))
    expect(page.locator("#status")).to_contain_text("fewer pixels than Zalando needs")
    page.select_option("#market", "amazon")
    expect(page.locator("#status")).to_contain_text("above every size that Amazon asks for")
    height = int(page.inner_text("#status").split(" px")[0].split()[-1])
    assert least_sides(load_market("amazon"))["shortest"] <= height < 2600 and page.requested == [address]
    # Should the product be too small in the copy all the same, the original is not blamed.
    reshoot = {"photo": {"verdict": "reshoot", "reasons": [{"code": "low_resolution"}]}}
    page.evaluate("answer => { window.fetch = async () => Response.json(answer) }", reshoot)
    page.click("text=Check the copy")
    expect(page.locator("#status")).to_contain_text("no verdict on your original")


def test_bad_files_and_a_paused_function_are_explained(page, choose):
    choose(encode_png(grain(64, 64, 9))[:200])
    expect(page.locator("#verdict")).to_contain_text("cut short or damaged")
    choose(bytes(5_000_000))
    expect(page.locator("#status")).to_contain_text("This browser cannot open it")
    page.route("**/api/check?*", lambda route: route.fulfill(status=429, json={"Message": "Rate Exceeded."}))
    page.click("[data-sample=clean]")
    expect(page.locator("#status")).to_contain_text("paused itself")
