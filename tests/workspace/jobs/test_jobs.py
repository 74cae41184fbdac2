import io
import os
import random
import sys
import time

import pytest

from twicelook.core.arrays import shrink
from twicelook.media import encode_jpeg
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.photos.batches import add_photos
from twicelook.workspace.store.records import Settings


@pytest.fixture
def slow_method(tmp_path):
    """An installed method that hangs on a dark picture, and leaves a file for each process that loads it."""
    (tmp_path / "slow.py").write_text(
        "import os, time\nopen(f'{__file__}.{os.getpid()}', 'w').close()\n"
        "def find(pixels):\n    time.sleep(600 * (pixels.mean() < 100))\n    return []\n"
    )
    (tmp_path / "slow-1.dist-info").mkdir()
    (tmp_path / "slow-1.dist-info/METADATA").write_text("Name: slow\nVersion: 1\n")
    (tmp_path / "slow-1.dist-info/entry_points.txt").write_text("[twicelook.methods]\nslow = slow:find\n")
    return {"PYTHONPATH": str(tmp_path)}


@pytest.mark.parametrize("kills", [2, pytest.param(10, marks=pytest.mark.slow)])
def test_a_job_killed_again_and_again_finishes_with_nothing_lost_or_doubled(
    serving, workspace, packshot, kills
):
    photo, rng = encode_jpeg(packshot()), random.Random(0)
    count = 48 + 4 * kills
    names = [f"{number:03}.jpg" for number in range(count)]
    id = add_photos(
        workspace,
        Submission("kim", [(name, io.BytesIO(photo)) for name in names], settings=Settings(market="general")),
    )
    done = 0
    for _ in range(kills):
        with serving(workspace.home, "--jobs", 1) as api:
            done = api.until(id, lambda run, before=done: run["done"] > before)["done"]
            time.sleep(rng.uniform(0, 0.1))
    assert done < len(names)
    with serving(workspace.home) as api:
        run = api.until(id, lambda run: run["state"] == "done")
        items = api.items(run) + api.items(run, page=2)
    assert (run["done"], run["verdicts"]) == (count, {"pass": count}) and [
        item["name"] for item in items
    ] == names
    assert [
        [note["code"] for note in item["content"]["photo"]["notes"]].count("duplicate") for item in items
    ] == [0] + [1] * (count - 1)


def test_a_job_hands_its_process_on_to_the_next(serving, packshot, slow_method, tmp_path):
    with serving(tmp_path / "home", "--jobs", 1, env=slow_method) as api:
        dataset = api.finished(api.upload("datasets", {"a.jpg": encode_jpeg(shrink(packshot(), 200))}))
        for _ in range(2):
            run = api.finished(api.post(f"/api/datasets/{dataset['id']}/methods", json={"methods": ["slow"]}))
            assert run["verdicts"] == {"counted": 1}
    assert len(list(tmp_path.glob("slow.py.*"))) == 1


def test_a_hung_item_can_be_cancelled_and_on_resuming_costs_only_itself(
    serving, workspace, packshot, slow_method
):
    pictures = {
        name: encode_jpeg(shrink(packshot(ground=level), 200))
        for name, level in (("a.jpg", 255), ("b.jpg", 0), ("c.jpg", 255))
    }
    with serving(workspace.home, "--jobs", 2, env=slow_method) as api:
        dataset = api.finished(api.upload("datasets", pictures))
        id = api.post(f"/api/datasets/{dataset['id']}/methods", json={"methods": ["slow"]}).json()["id"]
        api.until(id, lambda run: run["done"] == 2)
        assert api.post(f"/api/runs/{id}/cancel").json()["state"] == "cancelled"
        api.finished(api.upload("datasets", pictures))  # which it could not, were the lane still held
    with serving(workspace.home, "--timeout", 1, env=slow_method) as api:
        api.post(f"/api/runs/{id}/resume")
        run = api.until(id, lambda run: run["state"] == "done")
        assert [item["reasons"] for item in api.items(run)] == [[], ["timed_out"], []]


def test_a_server_has_started_the_process_for_a_photo_before_it_comes(
    serving, packshot, tmp_path, eventually
):
    (started := tmp_path / "started").mkdir()
    (tmp_path / "sitecustomize.py").write_text(
        f"import os, sys\nif '-P' in sys.orig_argv:\n    os.mkdir(f'{started}/{{os.getpid()}}')\n"
    )
    with serving(tmp_path / "home", env={"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}) as api:
        eventually(lambda: any(started.iterdir()))
        run = api.finished(api.upload("photos", {"a.jpg": encode_jpeg(packshot())}))
    assert run["verdicts"] == {"pass": 1} and len(list(started.iterdir())) == 1
