"""One look for four markets: how many photos are ready, whether each file passes afresh, and what it costs.

Usage: python -m tools.figures.photos.styles DATA OUT [COUNT]
It leaves a contact sheet for each market in OUT.
"""

import csv
import resource
import sys
from collections import Counter
from pathlib import Path

from PIL import Image

from twicelook import PhotoChecker, check

MARKETS = "amazon", "ebay", "etsy", "shopify"
TILE, COLUMNS = 300, 6


def timed(photos, markets, out):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = check(photos, market=markets, size=1600, out=out, jobs=1, timeout=900)
    return result, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def contact_sheet(files, path):
    sheet = Image.new("RGB", (COLUMNS * TILE, max(1, -(-len(files) // COLUMNS)) * TILE), "grey")
    for at, file in enumerate(files):
        sheet.paste(
            Image.open(file).resize((TILE - 4, TILE - 4)), (at % COLUMNS * TILE, at // COLUMNS * TILE)
        )
    sheet.save(path)


def main(data, out, count=30):
    with (Path(__file__).parents[2] / "training/cutout/sellers.csv").open() as file:
        names = [row["file"] for row in csv.DictReader(file) if row["kind"] == "listable"]
    listable = [name for name in names if name.startswith("second-hand")]
    photos = [data / "photos" / listable[at * len(listable) // count] for at in range(count)]
    (_, one), (result, four) = timed(photos, MARKETS[0], out / "one"), timed(photos, MARKETS, out / "four")
    print(f"One market takes {one:.0f} CPU seconds, and four take {four:.0f}, or {four / one:.2f} times.")
    for market in MARKETS:
        rows, checker = [each for each in result.photos if each.market == market], PhotoChecker(market)
        files = [each.output for each in rows if each.output]
        afresh = {Path(file).name: checker.check(file) for file in files}
        stopped = Counter(each.reasons[0].code for each in rows if not each.output)
        failed = {
            name: each.record.measured["defects"] for name, each in afresh.items() if each.verdict != "pass"
        }
        print(f"`{market}`: {len(files)} are ready, and {len(files) - len(failed)} pass afresh.")
        print(f"Stopped for {dict(stopped)}. Not passing afresh: {failed}", file=sys.stderr)
        contact_sheet(files, out / f"{market}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
