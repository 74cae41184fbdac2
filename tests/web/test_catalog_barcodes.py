"""A catalog's barcodes on its page, and in the routes that take a till's codes."""

from playwright.sync_api import expect

from twicelook.media.clip_writer import write_clip

MINT, MANGO = "4006381333931", "036000291452"


def test_barcodes_are_given_on_the_page_and_reach_lanes_and_clips(serving, browser, shop, tmp_path, packshot):
    write_clip(clip := tmp_path / "Mango.mp4", [(at / 30, packshot()[::3, ::3].copy()) for at in range(3)])
    files = {"Mint.jpg": (shop / "references/Mint/1.jpg").read_bytes(), clip.name: clip.read_bytes()}
    with serving(tmp_path / "home") as api:
        listed = {"barcodes.csv": f"ean,sku\n{MINT},Mint\n".encode()}
        id = api.finished(api.upload("catalogs", files | listed))["id"]
        lane = api.post("/api/lanes", json={"catalog": id, "live": False}).json()["id"]
        page = browser.new_page()
        page.goto(f"{api.address}/runs/{id}")
        card, upload = page.locator("#barcodes"), page.locator("#barcodes [type=file]")
        upload.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"sku,ean\nMint,4E+12\n"})
        expect(page.locator("#toast")).to_contain_text("a.csv, line 2: a spreadsheet has rounded")
        card.get_by_label("SKU").fill("mango")
        card.get_by_label("Barcode").fill(MANGO)
        card.get_by_role("button", name="Add the barcode").click()
        expect(card).to_contain_text(f"Mango {MANGO}")
        card.get_by_label(f"Remove {MINT}").click()
        expect(card).not_to_contain_text(MINT)
        page.close()
        for code in (f"0{MANGO}", MINT):
            view = api.post(f"/api/lanes/{lane}/scans", json={"sku": code}).json()
        assert [scan["sku"] for scan in view["scans"]] == ["Mango", MINT]
        log = ("scans", ("till.csv", f"time,ean\n0,{MANGO}\n1,{MINT}\n".encode()))
        sent = [("files", (clip.name, files[clip.name])), log]
        run = api.finished(api.post("/api/footage", files=sent, data={"catalog": id, "method": "foreground"}))
        assert [scan["sku"] for scan in api.items(run)[0]["content"]["clip"]["scans"]] == ["Mango", MINT]
