"""The README's pictures of the workspace, from ``twicelook demo`` once its jobs have ended.

Give that demo an empty ``TWICELOOK_HOME``, so that the pictures show only drawn samples.

Run: python -m tools.release.screenshots [ADDRESS]
"""

import io
import shutil
import sys
from pathlib import Path

import httpx
from PIL import Image
from playwright.sync_api import sync_playwright

QUIET = (
    "--disable-quic --disable-background-networking --disable-component-update --disable-sync --no-first-run"
)


def item(api, kind, **filters):
    run = api.get("/runs", params={"kind": kind}).json()[0]
    return api.get(f"/runs/{run['id']}/items", params=filters).json()["items"][0]


def main(address="http://127.0.0.1:8765"):
    api = httpx.Client(base_url=f"{address}/api", trust_env=False)
    missed = item(api, "comparison", tag="0:fn")
    pages = {
        "photo": f"/items/{item(api, 'photos', search='table')['id']}",
        "comparison": f"/runs/{missed['run']}",
        "inspector": f"/items/{missed['id']}?tag=0:fn",
        "footage": f"/items/{item(api, 'footage', verdict='seen_not_scanned')['id']}",
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        for name, path in pages.items():
            page.goto(address + path)
            page.wait_for_timeout(2000)
            Image.open(io.BytesIO(page.screenshot())).save(
                Path(__file__).parents[2] / f"docs/images/{name}.webp", quality=85
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
