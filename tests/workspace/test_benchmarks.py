import pytest
from fastapi.testclient import TestClient

from twicelook import evaluate_tracks, write_report
from twicelook.web.app import create_app


@pytest.mark.parametrize("name", ["tracks.json", "tracks.html"])
def test_a_report_on_tracks_is_shown_and_kept(site, tmp_path, name):
    for file, swap in (("gt.txt", 99), ("swapper.txt", 6)):
        rows = (
            f"{frame},{id if frame < swap else 3 - id},{10 * frame},{100 * id},50,60\n"
            for frame in range(1, 11)
            for id in (1, 2)
        )
        (tmp_path / file).write_text("".join(rows))
    write_report(evaluate_tracks(tmp_path / "gt.txt", tmp_path / "swapper.txt"), tmp_path / "tracks.json")
    api, sent = TestClient(create_app(site.workspace, "kim", ["testserver"])), (tmp_path / name).read_bytes()
    run = api.post("/api/benchmarks", files=[("files", (name, sent))]).json()
    page = api.get(f"/runs/{run['id']}").text
    assert run["name"] == "Tracks"
    assert all(each in page for each in ("10 frames, 2 objects", "IDF1", "0.5000", "Objects followed worst"))
    assert api.get(f"/api/runs/{run['id']}/files/{name}").content == sent
