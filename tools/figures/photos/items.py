"""Two whole shops, each by one command, and the studio shots. About four minutes on two cores.

Run: python -m tools.figures.photos.items PHOTOS LISTINGS OUT. The listings are left in OUT, to be looked at.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

from twicelook import check
from twicelook.bench.trials import Share

TRAINING = Path(__file__).parents[2] / "training"


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def shops(listings, out):
    labels = {Path(row["file"]): row for row in rows_of(TRAINING / "photos/mains.csv")}
    listable = {file.parent for file, row in labels.items() if row["listable"] == "yes"}
    results = [
        check(shop, items="folders", market=["ebay", "amazon"], out=out / shop.name)
        for shop in sorted((listings / "items").iterdir())
    ]
    for market in ("ebay", "amazon"):
        photos = [photo for result in results for photo in result.photos if photo.market == market]
        mains = {Path(p.file).relative_to(listings / "items"): p for p in photos if p.role == "main"}
        print(f"`{market}`, items ready:", Share.among(photo.usable for photo in mains.values()))
        print(
            "  of those with a listable photo:",
            Share.among(p.usable for f, p in mains.items() if f.parent in listable),
        )
        print(
            "  main photos that are a good choice:",
            Share.among(labels[f]["as main"] != "poor" for f in mains),
        )
        print("  photos ready:", Share.among(photo.usable for photo in photos))
        print("  fixes:", dict(Counter(tool for photo in photos for tool in photo.fixes)), flush=True)


def studio(photos):
    rows = rows_of(TRAINING / "cutout/sellers.csv")
    shots = [
        *(photos / row["file"] for row in rows if row["kind"] == "studio"),
        photos / "clean",
        photos / "transparent",
    ]
    for files, market in (shots, "amazon"), ([*shots, photos / "styled"], "ebay"):
        large = [
            photo
            for photo in check(files, market=market).photos
            if photo.usable
            or not {"low_resolution", "image_too_small"} & {each.code for each in photo.reasons}
        ]
        print(
            f"Studio shots that are large enough, ready for `{market}`:", Share.among(p.usable for p in large)
        )
        print("  stopped:", *(f"{p.name} ({p.reasons[0].code})" for p in large if not p.usable), flush=True)


if __name__ == "__main__":
    photos, listings, out = map(Path, sys.argv[1:4])
    shops(listings, out)
    studio(photos)
