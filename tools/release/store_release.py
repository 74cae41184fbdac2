"""Keep what this release stores, in small, for every later release to open. Run it once for each release.

Run: python -m tools.release.store_release
"""

import io
import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np

import twicelook
from twicelook.demo.checkout import drawn_products, write_shop
from twicelook.demo.photos import bottle, stand
from twicelook.media import encode_jpeg
from twicelook.media.clip_writer import write_clip
from twicelook.synthesis.baskets import Unit
from twicelook.synthesis.transactions import stage_sale
from twicelook.workspace import review
from twicelook.workspace.checkout.labels import correct_labels
from twicelook.workspace.intake.importer import Importer
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.jobs.worker import wait_for
from twicelook.workspace.photos.batches import add_photos
from twicelook.workspace.publishing.publish import publish
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.records import Provenance, Settings
from twicelook.workspace.store.runs import list_runs


def store_outputs(scratch):
    """What the commands write."""
    write_shop(scratch, baskets=1)
    shutil.copytree(scratch / "baskets", "baskets")
    twicelook.enrol("catalog", [scratch / "references/Mint/1.jpg"], sku="Mint")
    twicelook.detect("baskets", catalog="catalog", out="agent.json")
    twicelook.write_report(twicelook.evaluate("baskets/truth.json", "agent.json"), "report.json")
    rng = np.random.default_rng(0)
    sale = stage_sale(
        rng, np.full((180, 320, 3), 165, np.uint8), [Unit(drawn_products()[0][1].rgba, 90)], False
    )
    write_clip(Path("sale.mp4"), sale.frames(rng, 10), 30)
    Path("till.csv").write_text("time,sku\n")
    twicelook.video("sale.mp4", catalog="catalog", scans="till.csv", out="sale")
    list(twicelook.watch("sale.mp4", catalog="catalog", scans="till.csv", out="lane"))

    Path("photos").mkdir()
    for name, colour, flavour in (("a.jpg", (32, 104, 160), "MINT"), ("b.jpg", (160, 60, 40), "PLUM")):
        photo = stand(np.full((1200, 1200, 3), 255, np.uint8), bottle(colour, flavour))
        Path("photos", name).write_bytes(encode_jpeg(photo, 60))
    Path("manifest.csv").write_text("file,sku,role\na.jpg,MINT-1,main\nb.jpg,MINT-1,secondary\n")
    twicelook.check("photos", manifest="manifest.csv", out="listing", zip="listing/ready.zip")


def store_workspace():
    workspace = Workspace.open(Path("workspace"))
    importer = Importer(workspace, "operator", Provenance(credit="Drawn by Twicelook", consent=True))
    photo = Path("photos/a.jpg").read_bytes()
    names = "baskets", "catalog", "agent.json", "sale", "report.json"
    ids = importer.bring_all([Path(name) for name in names])[0]
    ids.append(
        add_photos(
            workspace,
            Submission("operator", [("a.jpg", io.BytesIO(photo))], settings=Settings(market="general")),
        )
    )
    wait_for(workspace, importer.compare_new(wait_for(workspace, ids, max)), max)
    with workspace.reading() as db:
        runs = {run.kind: run.id for run in list_runs(db)}
        image, shot = (next(all_items(db, runs[kind])) for kind in ("dataset", "photos"))
    correct_labels(workspace, "operator", image.id, image.content.labels[1:], None)
    review.decide(workspace, "operator", [shot.id], "reject")
    publish(workspace, Path("snapshot"), [runs[kind] for kind in ("footage", "comparison", "benchmark")])
    with workspace.reading() as db:
        held = {
            f"/api/items/{item.id}": item.model_dump(mode="json", exclude={"thumb"})
            for run in runs.values()
            for item in all_items(db, run)
        } | {f"/api/runs/{run.id}": run.model_dump(mode="json") for run in list_runs(db)}
    Path("held.json").write_text(json.dumps(held))
    workspace.engine.dispose()


def store_rooted(scratch):
    """A workspace whose labels came from a tool that names each picture by its full path."""
    images, boxes = [], []
    for id, day in enumerate(("mon", "tue"), 1):
        (folder := scratch / "labelled" / day).mkdir(parents=True)
        (folder / "1.jpg").write_bytes(encode_jpeg(np.full((48, 64, 3), 80 * id, np.uint8), 60))
        name = f"/home/kim/labelled/{day}/1.jpg"
        images.append({"id": id, "file_name": name, "path": name, "width": 64, "height": 48})
        boxes.append({"id": id, "image_id": id, "category_id": 1, "bbox": [8, 8, 20, 20]})
    truth = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "Mint 1/2 l"}]}
    (scratch / "labelled/truth.json").write_text(json.dumps(truth))
    (scratch / "model.json").write_text(json.dumps(truth | {"annotations": [boxes[0] | {"score": 0.9}]}))
    workspace = Workspace.open(Path("rooted"))
    importer = Importer(workspace, "operator", Provenance(consent=True))
    ids = importer.bring_all([scratch / "labelled", scratch / "model.json"])[0]
    wait_for(workspace, importer.compare_new(wait_for(workspace, ids, max)), max)
    workspace.engine.dispose()


if __name__ == "__main__":
    target = Path(__file__).resolve().parents[2] / "tests/stored" / twicelook.__version__
    if Path(f"{target}.zip").exists():
        raise SystemExit(f"{target}.zip exists, and what a release has stored is never made again.")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as kept:
        os.chdir(kept)
        store_outputs(Path(scratch))
        store_workspace()
        store_rooted(Path(scratch))
        shutil.make_archive(str(target), "zip", kept)
