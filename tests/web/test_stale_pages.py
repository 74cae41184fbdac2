"""A page that was opened earlier does only what it said."""

import pytest


@pytest.fixture(scope="module")
def api(serving, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), "--jobs", 1) as api:
        yield api


@pytest.mark.parametrize("added", [[], ["b.jpg", "c.jpg"]])
def test_delete_on_a_photo_spares_those_added_since(api, browser, added):
    page, run = browser.new_page(), api.finished(api.upload("photos", {"a.jpg": b"a"}))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{api.address}/runs/{run['id']}")
    if added:
        api.finished(api.upload(f"runs/{run['id']}/photos", dict.fromkeys(added, b"b")))
    page.get_by_role("button", name="Delete").click()
    page.wait_for_url(f"{api.address}/")
    page.close()
    if added:
        assert [item["name"] for item in api.items(run)] == added
    else:
        assert api.get(f"/api/runs/{run['id']}").status_code == 404
        assert not (api.home / "blobs" / run["id"]).exists()


def test_a_batch_of_one_photo_shows_what_its_upload_left_out(api):
    run = api.finished(api.upload("photos", {"a.jpg": b"a", "more.zip": b"PK"}))
    assert "more.zip cannot be unpacked" in api.get(f"/runs/{run['id']}", follow_redirects=True).text
