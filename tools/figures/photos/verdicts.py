"""Verdicts on the real photos, as docs/figures.md gives them. About two minutes on two cores.

Run: python -m tools.figures.photos.verdicts PHOTOS OUT. The fixed photos are left in OUT, to be looked at.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import cv2

from twicelook import check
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
        f"  Of the {len(list(folder.iterdir()))} with model-labelled masks, {good} are fixed "
        f"at IoU 0.95 or more, and {bad} below 0.90."
    )


def against_votes(photos, path):
    votes = {row["image"]: row["flaws"] for row in json.loads(path.read_text())}
    voted = [(p, wanted) for p in photos if (wanted := [FLAWS[f] for f in FLAWS if votes[p.name][f] >= 3])]
    stopped = sum(not photo.usable for photo, _ in voted)
    told = sum(any(codes(photo) & flaw for flaw in wanted) for photo, wanted in voted)
    print(f"  Of the {len(voted)} with a voted flaw, {stopped} are stopped, {told} for such a flaw.")


def main(photos, out):
    def run(folder, market="amazon"):
        result = check(photos / folder, market=market, out=out / folder, masks=True)
        held = Counter(photo.reasons[0].code for photo in result.photos if not photo.usable)
        verdicts = ", ".join(f"{n} {word}" for word, n in result.counts().items() if n)
        reasons = ", ".join(f"{n} for `{code}`" for code, n in held.most_common())
        print(f"`{folder}` under `{market}`: {verdicts}." + f" Stopped: {reasons}." * bool(held), flush=True)
        return result.photos

    against_masks(run("phone"), photos / "phone-masks")
    run("clean", "general")
    run("scenes")
    against_votes(run("unusable"), photos / "unusable-votes.json")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
