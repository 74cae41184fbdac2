"""Verdicts on the real photos, as docs/figures.md gives them. About 10 minutes on two cores.

Run: python -m tools.figures.photos.verdicts PHOTOS OUT. The fixed photos are left in OUT, to be looked at.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import cv2

from twicelook import check
from twicelook.bench.trials import Share
from twicelook.core.arrays import shrink
from twicelook.media import read_image
from twicelook.vision.colour import darkest_channel
from twicelook.vision.masks import iou

# VizWiz's flaws, and the reasons that name each.
FLAWS = {
    "FRM": {"cut_off", "no_product"},
    "BLR": {"blur", "motion_blur"},
    "BRT": {"overexposed"},
    "DRK": {"too_dark"},
    "OBS": {"cut_off", "no_product"},
}


def codes(photo):
    return {reason.code for reason in photo.reasons}


def against_masks(photos, folder):
    overlaps = [
        iou(*(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in (reference, photo.mask)))
        for photo in photos
        if photo.verdict == "fixed" and (reference := folder / f"{Path(photo.file).stem}.png").exists()
    ]
    good, bad = sum(value >= 0.95 for value in overlaps), sum(value < 0.9 for value in overlaps)
    print(
        f"  of {len(list(folder.iterdir()))} with masks: {good} fixed at IoU 0.95 or more, {bad} below 0.90"
    )


def against_votes(photos, path):
    votes = {row["image"]: row["flaws"] for row in json.loads(path.read_text())}
    voted = [(p, wanted) for p in photos if (wanted := [FLAWS[f] for f in FLAWS if votes[p.name][f] >= 3])]
    print("  stopped:", Share.among(not photo.usable for photo, _ in voted))
    print(
        "  a voted flaw named:", Share.among(any(codes(p) & flaw for flaw in wanted) for p, wanted in voted)
    )
    print(
        "  each voted flaw named:",
        Share.among(all(codes(p) & flaw for flaw in wanted) for p, wanted in voted),
    )


def ink(path):
    return cv2.sumElems(cv2.subtract(250, darkest_channel(shrink(read_image(Path(path)).pixels, 2000))))[0]


def main(photos, out):
    def run(folder, market="amazon", verify=True):
        name = folder if verify else f"{folder}-unverified"
        result = check(photos / folder, market=market, out=out / name, masks=True, verify=verify)
        held = Counter(photo.reasons[0].code for photo in result.photos if not photo.usable)
        verdicts, reasons = (
            ", ".join(f"{n} {word}" for word, n in each if n)
            for each in (result.counts().items(), held.most_common())
        )
        print(f"`{name}` under `{market}`: {verdicts}. Held back for: {reasons or 'nothing'}.", flush=True)
        return result.photos

    for verify in (True, False):
        against_masks(run("phone", verify=verify), photos / "phone-masks")
    run("clean", "general")
    run("scenes")
    against_votes(run("unusable"), photos / "unusable-votes.json")
    kept = [ink(photo.output) / ink(photo.file) for photo in run("small-on-white") if photo.usable]
    print(f"  least share of a product's ink that its output keeps: {min(kept):.3f}")
    trained_on = json.loads((Path(__file__).parents[2] / "training/prompts.json").read_text())
    for folder in ("styled", "clothing"):
        results = run(folder)
        unseen = [photo for photo in results if f"{folder}/{photo.name}" not in trained_on]
        print("  fixed:", Share.among(photo.verdict == "fixed" for photo in results))
        print("  fixed, without a training mask:", Share.among(photo.verdict == "fixed" for photo in unseen))
    print("  product under 425 px:", Share.among("low_resolution" in codes(photo) for photo in results))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
