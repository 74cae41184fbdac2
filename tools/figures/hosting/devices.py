"""OpenVINO's verdicts and baskets against the CPU's. It is installed under OUT, and nowhere else.

Run: python -m tools.figures.hosting.devices DATA OUT
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import twicelook

DEVICES = "cpu", "openvino"
SHOPS = "drinks", "fridge"


def answers(site, *arguments):
    """Both devices run in OpenVINO's build of ONNX Runtime."""
    program = Path(sys.executable).with_name("twicelook")
    settings = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])}
    runs = ([program, *arguments, "--json", "--device", device] for device in DEVICES)
    return [json.loads(subprocess.run(run, stdout=subprocess.PIPE, env=settings).stdout) for run in runs]


def baskets(coco):
    counted = [box for box in coco["annotations"] if box["score"] >= 0.5]
    names = {each["id"]: each["name"] for each in coco["categories"]}
    return [
        Counter(names[box["category_id"]] for box in counted if box["image_id"] == image["id"])
        for image in coco["images"]
    ]


def main(data, out):
    site, install = out / "openvino", ("-m", "pip", "install", "--quiet", "--no-deps", "--upgrade")
    subprocess.run([sys.executable, *install, "--target", site, "onnxruntime-openvino==1.24.1"], check=True)
    print("| pictures | the same on both | on `cpu` | on `openvino` |")
    checked = answers(site, "check", data / "photos/phone", "--market", "amazon")
    ours, theirs = ([photo["verdict"] for photo in each["photos"]] for each in checked)
    row("`phone`, verdicts", ours, theirs, [f"{each.count('fixed')} fixed" for each in (ours, theirs)])
    for name in SHOPS:
        shop = data / "checkout/shops" / name
        twicelook.enrol(out / name, shop / "references")
        found = answers(site, "detect", shop / "images", "--catalog", out / name)
        scores = twicelook.evaluate(shop / "truth.json", dict(zip(DEVICES, found, strict=True)), resamples=0)
        exact = [f"{round(each.cacc * each.images)} exact" for each in scores.methods]
        row(f"`{name}`, baskets", *map(baskets, found), exact)


def row(what, ours, theirs, results):
    same = sum(a == b for a, b in zip(ours, theirs, strict=True))
    print(f"| {what} | {same} of {len(ours)} | {' | '.join(results)} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
