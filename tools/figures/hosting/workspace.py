"""How fast the workspace's pages answer with 10,000 images stored, and how fast a job stops. Linux only.

The peer is the same server's smallest static file. Run: python -m tools.figures.hosting.workspace
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np

from twicelook.demo.checkout import write_shop
from twicelook.demo.photos import write_photos
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem, add_items, all_items
from twicelook.workspace.store.runs import change_run

IMAGES = 10_000


def finished(api, response):
    while (run := api.get(f"/api/runs/{response.json()['id']}").json())["state"] in ("queued", "running"):
        time.sleep(0.2)
    assert run["state"] == "done", run
    return run["id"]


def multiply(workspace, run, sources=None):
    """Real results, repeated under other names."""
    with workspace.writing() as db:
        made = list(all_items(db, run))
        more = [
            NewItem(f"{at}.jpg", made[at % len(made)].state, False, sources and sources[at])
            for at in range(len(made), IMAGES)
        ]
        for at, each in enumerate(more, len(made)):
            content = each.state.content
            counts = [count.model_copy(update={"file_name": f"{at}.jpg"}) for count in content.counts]
            each.state.content = content.model_copy(update={"counts": counts, "image_id": str(IMAGES + at)})
        add_items(db, run, more)
        change_run(db, run, done=IMAGES, total=IMAGES)
        return [item.id for item in all_items(db, run)]


def fill(api, workspace, folder):
    def upload(path, files, **fields):
        return finished(
            api,
            api.post(
                f"/api/{path}",
                files=[("files", (str(f.relative_to(folder)), f.read_bytes())) for f in files],
                data=fields,
            ),
        )

    write_photos(folder / "photos")
    write_shop(folder, 8)
    photos = upload("photos", folder.glob("photos/*"), market="amazon")
    dataset, catalog = (
        upload("datasets", folder.glob("baskets/*")),
        upload("catalogs", folder.glob("references/*/*")),
    )
    methods = [
        finished(
            api, api.post(f"/api/datasets/{dataset}/methods", json={"methods": [name], "catalog": catalog})
        )
        for name in ("watershed", "agent")
    ]
    photo, images = multiply(workspace, photos)[-2], multiply(workspace, dataset)
    for run in methods:
        multiply(workspace, run, images)
    scores = finished(api, api.post(f"/api/datasets/{dataset}/comparisons", json={"predictions": methods}))
    inspected = api.get(f"/api/runs/{scores}/items?page=150").json()["items"][0]["id"]
    kinds = {photos: "PHOTOS", dataset: "DATASET", methods[1]: "PREDICTIONS", scores: "COMPARISON"}
    runs = (
        photos,
        f"{photos}?verdict=fixed&page=90",
        f"{photos}?search=99",
        dataset,
        methods[1],
        scores,
        f"{scores}?tag=0:fn&page=99",
    )
    others = (
        "/",
        "/checkout",
        "/jobs",
        "/review",
        "/review?reason=scene&page=20",
        f"/items/{photo}",
        f"/items/{inspected}?tag=0:fn",
    )
    named = {f"/runs/{each}": f"/runs/{kinds[each[:12]]}{each[12:]}" for each in runs}
    return {path: path for path in ("/static/icon.svg", *others)} | named


def percentiles(api, paths):
    times = [[api.get(path).raise_for_status().elapsed.total_seconds() for path in paths] for _ in range(31)]
    return np.percentile(times[1:], 95, axis=0) * 1000


def children(pid):
    return "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()


def main(folder):
    command = [Path(sys.executable).with_name("twicelook"), "serve", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TWICELOOK_HOME": str(folder / "home")}
    ) as server:
        try:
            api = httpx.Client(base_url=server.stdout.readline().split()[-1], timeout=120, trust_env=False)
            paths = fill(api, Workspace(folder / "home"), folder)
            idle = percentiles(api, paths)
            time.sleep(35)  # until the earlier jobs' processes have ended
            photo = (folder / "photos/on-a-table.jpg").read_bytes()
            job = api.post(
                "/api/photos",
                files=[("files", (f"{n}.jpg", photo)) for n in range(400)],
                data={"market": "amazon"},
            ).json()["id"]
            busy = percentiles(api, paths)
            working = set(children(server.pid))
            assert working
            asked = time.perf_counter()
            api.post(f"/api/runs/{job}/cancel")
            while working.intersection(children(server.pid)):  # an idle server then starts another
                time.sleep(0.01)
            print(f"A cancelled job stops in {time.perf_counter() - asked:.2f} s.")
        finally:
            server.kill()
    for path, quiet, loaded in zip(paths.values(), idle, busy, strict=True):
        print(f"{path}: {quiet:.0f} ms idle, {loaded:.0f} ms during a job", file=sys.stderr)
    print(
        f"The slowest page takes {idle.max():.0f} ms, or {busy.max():.0f} ms during a job: "
        f"{busy.max() / busy[0]:.1f} times the peer."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
