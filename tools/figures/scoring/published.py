"""Scores on data whose answers are published, and on one label set as several tools exported it.

Run: python -m tools.figures.scoring.published DATA
"""

import sys
from pathlib import Path

from twicelook import evaluate, evaluate_tracks

PUBLISHED = {
    "100 COCO images and COCO's demo results": (
        "coco-100/instances_val2014_100.json",
        "coco-100/instances_val2014_fakebbox100_results.json",
    ),
    'Faster R-CNN on Roboflow\'s "ProductCounting"': (
        "two-products/truth.json",
        "two-products/faster-rcnn.json",
    ),
    "the toy example of Padilla et al., from COCO": ("toy/gts_coco_format", "toy/dets_coco_format"),
    "the same from VOC": ("toy/gts_vocpascal_format", "toy/dets_coco_format"),
}
READINGS = {
    "`--ignore-difficult`": {"ignore_difficult": True},
    "`--format voc-1based`": {"format": "voc-1based"},
}


def main(data):
    scoring, exports = data / "scoring", data / "formats/annotations"
    print("| data | AP | AP50 |")
    for title, (truth, found) in PUBLISHED.items():
        (method,) = evaluate(scoring / truth, scoring / found, resamples=0).methods
        print(f"| {title} | {method.ap:.6f} | {method.ap50:.6f} |")
    print("\n| MOTChallenge | MOTA | IDF1 |")
    for folder in sorted((scoring / "mot").iterdir()):
        (method,) = evaluate_tracks(folder / "gt.txt", folder / "test.txt").methods
        print(f"| {folder.name} | {method.mota:.6f} | {method.idf1:.6f} |")
    print("\n| export | AP |")
    rows = [(f"`{path.name}`", path, {}) for path in sorted((exports / "gts").iterdir())]
    rows += [
        (f"`pascalvoc_format` with {flag}", exports / "gts/pascalvoc_format", how)
        for flag, how in READINGS.items()
    ]
    for title, truth, options in rows:
        (method,) = evaluate(truth, exports / "dets/coco_format", resamples=0, **options).methods
        print(f"| {title} | {method.ap:.6f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
