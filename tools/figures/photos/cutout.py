"""The cut-out and its check on pictures that nothing was fitted to. About 20 minutes of one core.

Run: PYTHONPATH=tools/training python -m tools.figures.photos.cutout PHOTOS LISTINGS DUTS PEER OUT
Results are kept in OUT with the cut-outs. Judge those into training/cutout/sellers.csv, and run it again.
It also draws docs/images/damage.svg.
"""

import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import duts
import numpy as np
from cutout import cases

from tools.figures.photos.damage_chart import draw_chart
from tools.figures.photos.speed import peer_file
from twicelook import PhotoChecker
from twicelook.bench.trials import Share
from twicelook.cutout.location import locate
from twicelook.cutout.methods import cut_by_networks
from twicelook.media import encode_jpeg
from twicelook.models.networks import Networks
from twicelook.models.rembg import RembgModel
from twicelook.photos.judging.limits import LIMITS
from twicelook.vision.alpha import composite
from twicelook.vision.masks import iou, resize_like

LEAST_IOU, WHITE = 0.9, (255, 255, 255)


def kept(out, measure, named):
    """What ``measure`` gives for each thing, by its name. It is also given a path for a picture."""

    def one(name):
        if not (path := out / f"{name}.json").exists():
            path.write_text(json.dumps(measure(named[name], path.with_suffix(".jpg"))))
        return json.loads(path.read_text())

    out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(named, pool.map(one, named), strict=True))


def on_duts(case, _):
    pixels, truth, networks = case.pixels, case.truth, Networks.default()
    where = locate(pixels, networks)
    if where.product is None:
        return {"iou": 0, "chance": 1, "damaged": True}
    cut = cut_by_networks(pixels, where.product, networks, where.hands)
    damaged = case.faults(cut.alpha).damaged
    return {"iou": iou(truth, cut.alpha), "chance": cut.damage.chance, "damaged": damaged}


def on_listing(checker, row, picture):
    checked = checker.check(row["path"])
    shown = checked.proposal.on_white if checked.proposal else checked.image
    if shown is not None:
        picture.write_bytes(encode_jpeg(shown, 92))
    chances = [gate.value for step in checked.steps for gate in step.gates if gate.name == "cut_out_sound"]
    reason = checked.reasons[0].code if checked.reasons else ""
    return {"ready": checked.record.usable, "reason": reason, "chance": min(chances, default=None)}


def by_peer(peer, row, picture):
    pixels = cases.seller_photo(row)
    picture.write_bytes(encode_jpeg(composite(pixels, resize_like(peer.mask(pixels), pixels), WHITE), 92))


def duts_figures(photos, folder, out):
    """Prints them, and returns each picture's chance with whether it is damaged."""
    goods = {case.name: case for case in cases.duts_photos(folder, duts.split(photos).figures)}
    rows = kept(out / "duts", on_duts, goods).values()
    passed = [row for row in rows if row["chance"] <= LIMITS.damage]
    print(f"DUTS goods ({len(rows)}): mean IoU {np.mean([row['iou'] for row in rows]):.3f}")
    print("  pass the check:", Share.among(row["chance"] <= LIMITS.damage for row in rows))
    print(f"  of those, mean IoU {np.mean([row['iou'] for row in passed]):.3f}")
    print("  under 0.90:", Share.among(row["iou"] < LEAST_IOU for row in passed))
    print("  with a fault by the yardstick:", Share.among(row["damaged"] for row in passed), flush=True)
    return [(row["chance"], row["iou"] < LEAST_IOU) for row in rows]


def listing_figures(title, results, sellers, column):
    print(f"{title}, ready under `amazon`:")
    for kind in sorted({sellers[name]["kind"] for name in results}):
        group = [row for name, row in results.items() if sellers[name]["kind"] == kind]
        held = Counter(row["reason"] for row in group if not row["ready"]).most_common()
        reasons = ", ".join(f"{count} {code}" for code, count in held) or "nothing"
        print(f"  {kind}: {Share.among(row['ready'] for row in group)}. Held back for: {reasons}.")
    ready = [sellers[name] for name, row in results.items() if row["ready"]]
    damaged = Share.among(row[column] == "damaged" for row in ready if row["kind"] == "listable")
    print("  listable and ready, damaged:", damaged, flush=True)


def main(photos, listings, folder, archive, out):
    cv2.setNumThreads(1)
    sellers = {row["path"].stem: row for row in cases.sellers(photos, listings, "held-out")}
    listable = {name: row for name, row in sellers.items() if row["kind"] == "listable"}
    ours = kept(out / "judged", partial(on_listing, PhotoChecker("amazon")), sellers)
    listing_figures("Held-out sellers", ours, sellers, "judged")
    goods, peer = duts_figures(photos, folder, out), peer_file(archive, out)
    advised = kept(out / "advised", partial(on_listing, PhotoChecker("amazon", cut_out_model=peer)), listable)
    listing_figures("With the peer plugged in", advised, sellers, "advised")
    kept(out / "peer", partial(by_peer, RembgModel.open(peer)), listable)
    theirs = Share.among(row["peer"] == "damaged" for row in listable.values())
    print("The peer's masks with no check, damaged:", theirs)

    def chance(row):
        """A photo that something else stops is not ready at any limit."""
        return (row["chance"] or 0) if row["ready"] or (row["chance"] or 0) > LIMITS.damage else None

    judged = [(chance(ours[name]), row["judged"] == "damaged") for name, row in listable.items()]
    series = {"Held-out sellers, model-judged": judged, "DUTS goods, IoU under 0.90": goods}
    chart = draw_chart(series, LIMITS.damage, theirs.count / theirs.of)
    (Path(__file__).parents[3] / "docs/images/damage.svg").write_text(chart)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:6]))
