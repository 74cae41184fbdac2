"""A batch's zip has the names that the command would give, or the SKU is refused."""

import io
import zipfile

from twicelook.media import encode_jpeg


def test_long_names_unpack_and_skus_that_differ_in_case_are_refused(serving, tmp_path, packshot):
    photo, long = encode_jpeg(packshot(height=1060)), "X" * 300

    def sent(rows):
        files = [("files", (f"{name}.jpg", photo)) for name in "ab"]
        files.append(("manifest", ("m.csv", f"file,sku\n{rows}".encode())))
        return api.post("/api/photos", files=files, data={"market": "amazon"})

    with serving(tmp_path / "home", "--jobs", 1) as api:
        assert "line 3: the SKUs mug and MUG differ only in" in sent("a,mug\nb,MUG").json()["detail"]
        run = api.finished(sent(f"a,{long}\nb,mug"))
        first = api.items(run)[0]["id"]
        refusal = api.put(f"/api/items/{first}/listing", json={"sku": "MUG"})
        assert refusal.status_code == 409 and "mug and MUG differ only in" in refusal.json()["detail"]
        archive = zipfile.ZipFile(io.BytesIO(api.get(f"/api/runs/{run['id']}/ready.zip").content))
    archive.extractall(tmp_path / "unpacked")
    shortened, other = sorted(path.name for path in (tmp_path / "unpacked").iterdir())
    assert other == "mug.MAIN.jpg" and shortened.startswith("XXX") and shortened.endswith("X.MAIN.jpg")


def test_a_photo_that_is_given_a_sku_and_a_role_is_checked_and_named_for_them(serving, tmp_path, packshot):
    sent = {"front": packshot(height=1060), "top": packshot(height=1060)[:700], "side": packshot(height=1050)}

    def listed(name, **body):
        return api.put(f"/api/items/{ids[name]}/listing", json=body)

    def zipped():
        packed = api.get(f"/api/runs/{run['id']}/ready.zip").content
        return sorted(zipfile.ZipFile(io.BytesIO(packed)).namelist())

    with serving(tmp_path / "home", "--jobs", 1) as api:
        files = [("files", (f"{name}.jpg", encode_jpeg(pixels))) for name, pixels in sent.items()]
        run = api.finished(api.post("/api/photos", files=files, data={"market": "amazon"}))
        ids = {each["name"][:-4]: each["id"] for each in api.items(run)}
        assert zipped() == ["front.jpg", "side.jpg"]  # a main photo must show the whole product
        assert listed("front", sku=" MUG ", role="main").json()["events"]
        assert listed("front", sku="MUG", role="main").json()["events"] == []
        refusal = listed("side", sku="MUG", role="main")
        assert refusal.status_code == 409 and "front.jpg is the main image" in refusal.json()["detail"]
        assert all(listed(name, sku="MUG", role="secondary").is_success for name in ("top", "side"))
        assert zipped() == ["MUG.MAIN.jpg", "MUG.PT01.jpg", "MUG.PT02.jpg"]
        assert listed("side", sku="", role="main").is_success
        assert zipped() == ["MUG.MAIN.jpg", "MUG.PT01.jpg", "side.jpg"]
