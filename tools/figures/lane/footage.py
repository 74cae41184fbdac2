"""The simulated transactions of docs/figures.md: real cut-outs, handled at a drawn and busy till.

Run: python -m tools.figures.lane.footage CHECKOUT CATALOG OUT [SEED [COUNT]]. Clips in OUT are used again.
Seed 0 is for development, and seed 1 for the figures. The 200 sales take about 40 CPU minutes.

Or: python -m tools.figures.lane.footage taps REAL OUT [CLIP...]. It teaches each product of the demo's
sale and of the clips in REAL by a tap, and plays each clip again. That takes about five CPU minutes.
"""

import shutil
import sys
import time
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import av
import cv2
import numpy as np
import yaml

import twicelook
from tools.figures.lane.busy_tills import HANDLINGS, stage_busy_sale
from twicelook.bench.trials import Share
from twicelook.core.errors import InputError
from twicelook.core.tables import table_bytes
from twicelook.demo.footage import write_sale
from twicelook.lane.records import ALERTS
from twicelook.media import read_image
from twicelook.media.clip_writer import write_clip
from twicelook.media.clips import Clip
from twicelook.synthesis.baskets import Unit
from twicelook.synthesis.brushes import field, flat, shade
from twicelook.synthesis.transactions import ring_up, stage_sale

SIZE, RATE = (960, 540), 20
SLIPS = "none", "skip", "none", "swap", "corrected", "void", "none", "skip", "none", "swap"
EXPECTED = {"skip": "seen_not_scanned", "void": "seen_not_scanned", "swap": "scanned_as_other"}
# Model-labelled: when each product is tapped, and where, in shares of the frame.
TAPS = {
    "sale": [("Sea salt", 3, 0.48, 0.73), ("Mint", 6, 0.81, 0.74), ("Chilli", 8.5, 0.83, 0.28)],
    "bottles": [("water_bottle", 3, 0.5, 0.65)],
    "till": [("beer_bottle", 5, 0.3, 0.23), ("snack_bar", 6.5, 0.344, 0.22), ("white_tube", 9, 0.362, 0.2)],
    "test": [("pepsi_can", 2, 0.27, 0.45), ("condensed_milk", 3, 0.49, 0.48)],
    "test3": [
        ("pocky_matcha", 3, 0.52, 0.48),
        ("pocky_cookies", 8, 0.48, 0.52),
        ("pocky_strawberry", 20, 0.42, 0.52),
    ],
    "test5": [("colgate", 1.4, 0.22, 0.45), ("pepsi_can", 3.4, 0.25, 0.45), ("coconut_tin", 5.2, 0.4, 0.45)],
    "test13": [
        ("coffee_can", 1.5, 0.62, 0.48),
        ("malai_taro", 3.6, 0.55, 0.6),
        ("cozy_tea", 5.5, 0.52, 0.72),
        ("pho_noodles", 8, 0.52, 0.45),
        ("potato_tube", 10.8, 0.5, 0.6),
    ],
}
_PATIENCE = 1.0  # seconds for which a finger waits for a box


def cutouts(cardboard, scale):
    """By the polygons of the dataset's own labellers: every product that lies clear of the picture's edge."""
    names, found = yaml.safe_load((cardboard / "data.yaml").read_text())["names"], defaultdict(list)
    for path in sorted((cardboard / "images").iterdir()):
        pixels = read_image(path).pixels
        for line in (cardboard / "labels" / f"{path.stem}.txt").read_text().splitlines():
            sku, *numbers = line.split()
            if (
                len(points := np.array(numbers, float).reshape(-1, 2)) > 2
                and 0.01 < points.min() < points.max() < 0.99
            ):
                outline = np.rint(points * pixels.shape[1::-1]).astype(np.int32)
                alpha = cv2.blur(cv2.fillPoly(np.zeros(pixels.shape[:2], np.uint8), [outline], 255), (3, 3))
                x, y, width, height = cv2.boundingRect(outline)
                rgba = np.dstack(
                    [pixels[y : y + height, x : x + width], alpha[y : y + height, x : x + width]]
                )
                found[names[int(sku)]].append(Unit(rgba, scale * max(width, height)))
    return found


def drawn_counter(rng, size):
    colour = rng.choice([[0.66, 0.66, 0.64], [0.6, 0.48, 0.36], [0.3, 0.31, 0.33]])
    ground = shade(flat(size[0], colour), 1 + 0.04 * field(rng, size[0], 3) + 0.01 * field(rng, size[0], 200))
    return (ground[: size[1]] * 255).astype(np.uint8)


def busy_sale(products, seed, number, size=SIZE):
    """The sale, its SKUs, and the generator that goes on to ring it up."""
    rng = np.random.default_rng([seed, number])
    skus = rng.choice(sorted(products), rng.integers(2, 6)).tolist()
    units = [products[sku][rng.integers(len(products[sku]))] for sku in skus]
    return stage_busy_sale(rng, drawn_counter(rng, size), units, HANDLINGS[number % 3]), skus, rng


def staged(products, seed, number, out):
    """Writes the clip and its log. Gives the clip, its SKUs, and the product and time of its slip."""
    (sale, skus, rng), clip = busy_sale(products, seed, number), out / f"{seed}-{number}.mp4"
    if not clip.exists():
        write_clip(clip.with_suffix(".part"), sale.frames(np.random.default_rng(0), RATE), 23)
        clip.with_suffix(".part").rename(clip)
    at, other = rng.integers(len(skus)), rng.choice(sorted(set(products) - set(skus)))
    clock = datetime(2026, 3, 4, 9) + timedelta(seconds=rng.uniform(0, 30000))
    rows = [
        (f"{clock + timedelta(seconds=time):%d.%m.%Y %H:%M:%S}", sku, quantity, number)
        for time, sku, quantity in ring_up(rng, sale, skus, SLIPS[number % 10], at, other)
    ]
    clip.with_suffix(".csv").write_bytes(table_bytes(("Time", "Product", "Qty", "Receipt"), rows))
    return clip, skus, skus[at], sale.rests[at]


def transactions(products, catalog, out, seed, count):
    tally = Counter()
    for number in range(count):
        slip, (clip, skus, sku, time) = SLIPS[number % 10], staged(products, seed, number, out)
        events = list(twicelook.watch(clip, catalog=catalog, scans=clip.with_suffix(".csv"), threads=1))
        findings = [each for each in events if each.event == "finding"]
        alerts = [each for each in findings if each.kind in ALERTS]
        found = any(
            each.kind == EXPECTED.get(slip) and (each.seen == sku or abs(each.occurred - time) < 1.5)
            for each in alerts
        )
        lines = (line for e in events if e.event == "basket" and e.ended for line in e.sale.lines)
        billed = Counter(line.sku for line in lines for _ in range(line.quantity))
        group, false = "faulty" if slip in EXPECTED else "honest", len(alerts) - found
        tally.update({group: 1, slip: 1, f"{slip} found": found, f"false in {group}": false})
        tally.update(exact=billed == Counter(skus), unsure=sum(f.kind == "cannot_tell" for f in findings))
        tally.update(items=len(skus))
        if false or found != (slip in EXPECTED) or billed != Counter(skus):
            told = (f"   {f.occurred:.1f} {f.kind} {f.message}" for f in findings)
            print(f"{clip.name}: {slip} of {sku} in {skus}", *told, sep="\n", file=sys.stderr, flush=True)
    planted, found = (sum(tally[f"{slip}{end}"] for slip in EXPECTED) for end in ("", " found"))
    kinds = ", ".join(f"{tally[f'{slip} found']} of {tally[slip]} {slip}s" for slip in EXPECTED)
    print(f"Planted faults found: {Share.among(n < found for n in range(planted))}: {kinds}.")
    false = (f"{tally[f'false in {group}']} in {tally[group]} {group}" for group in ("honest", "faulty"))
    print(f"False alerts: {', and '.join(false)} sales.")
    print(
        f"The bill was exact in {tally['exact']} of {count} sales. Their {tally['items']} items gave "
        f"{tally['unsure']} findings of cannot_tell."
    )


def diagnostics(products, out):
    """The peer is decoding alone."""
    rng, clip = np.random.default_rng(0), out / "1080p.mp4"
    units = [Unit(each[0].rgba, 2 * each[0].length) for each in products.values()][:12]
    if not clip.exists():
        write_clip(clip, stage_sale(rng, drawn_counter(rng, (1920, 1080)), units, False).frames(rng, 30), 23)
    started = time.perf_counter()
    (result,) = twicelook.video(clip, frames=True).clips
    ours, started = time.perf_counter() - started, time.perf_counter()
    with av.open(clip) as container:
        container.streams.video[0].thread_type = "AUTO"
        sum(1 for _ in container.decode(video=0))
    peer = time.perf_counter() - started
    print(
        f"Diagnostics of 1080p at 30 frames a second: {result.duration / ours:.1f}x real time, "
        f"{ours / peer:.1f}x decoding."
    )


def pointed_at(lane, path, points, turned=False):
    """Plays the clip. Yields each SKU with the smallest item under its point, which is what the page taps."""
    waiting = list(points)
    with Clip(path) as clip:
        size = clip.width, clip.height
        for still in clip.stills():
            lane.update(still.pixels()[::-1, ::-1] if turned else still.pixels, still.time, size)
            for point in [each for each in waiting if 0 <= still.time - each[1] <= _PATIENCE]:
                place = np.abs(np.subtract(point[2:], turned)) * size
                boxed = (each for each in lane.items if each.bbox)
                under = [e for e in boxed if (np.abs((place - e.bbox[:2]) / e.bbox[2:] - 0.5) <= 0.5).all()]
                if under:
                    waiting.remove(point)
                    yield point[0], min(under, key=lambda each: each.bbox[2] * each.bbox[3])
            if all(still.time > each[1] + _PATIENCE for each in waiting):
                return


def taps(real, out, *wanted):
    """Each clip starts with no catalog. Upside down, no frame is one that a reference was cut from."""
    (out := Path(out)).mkdir(parents=True, exist_ok=True)
    if not (out / "sale.mp4").exists():
        write_sale(out)
    clips = {path.stem: path for path in [out / "sale.mp4", *Path(real).glob("*/*.mp4")]}
    print("| clip | products | had a box to tap | taught | named in a replay | and upside down | misnamed |")
    for name in wanted or TAPS:
        shutil.rmtree(catalog := out / name, ignore_errors=True)
        lane, tally = twicelook.Lane(threads=1), Counter()
        for sku, item in pointed_at(lane, clips[name], TAPS[name]):
            tally["tapped"] += 1
            try:
                lane.enrol(item.track, sku, catalog=catalog)
                tally["taught"] += 1
            except InputError as error:
                print(f"{name}: {error}", file=sys.stderr)
        for turned in (False, True) if tally["taught"] else ():
            for sku, item in pointed_at(twicelook.Lane(catalog, threads=1), clips[name], TAPS[name], turned):
                tally[turned] += item.sku == sku
                tally["misnamed"] += item.sku not in (sku, "unknown")
                if item.sku != sku:
                    print(f"{name}, {turned=}: {sku} is {item.sku}", file=sys.stderr)
        counts = (tally[key] for key in ("tapped", "taught", False, True, "misnamed"))
        print(f"| {name} | {len(TAPS[name])} |", *(f"{count} |" for count in counts), flush=True)


def main(data, catalog, out, seed=1, count=200):
    Path(out).mkdir(exist_ok=True)
    products = cutouts(Path(data) / "cardboard", 0.3)
    transactions(products, catalog, Path(out), int(seed), int(count))
    diagnostics(products, Path(out))


if __name__ == "__main__":
    taps(*sys.argv[2:]) if sys.argv[1] == "taps" else main(*sys.argv[1:])
