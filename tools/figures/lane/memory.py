"""A lane's memory over hours of footage, fed faster than real time. Linux only.

Run: python -m tools.figures.lane.memory [HOURS [RATE]]

The demo's drawn products pass at 640 x 360, in a sale of three every three minutes. Every third has a skip.
"""

import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

import twicelook
from twicelook.demo.checkout import PRICES, drawn_products, write_shop
from twicelook.synthesis.baskets import Unit
from twicelook.synthesis.transactions import ring_up, stage_sale

EVERY = 180  # seconds


def megabytes():
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def main(folder, hours=8, rate=2):
    cv2.setNumThreads(1)
    write_shop(folder, baskets=0)
    twicelook.enrol(folder / "catalog", folder / "references", jobs=1)
    lane = twicelook.Lane(folder / "catalog", prices=folder / "prices.csv", threads=1)
    units = dict(
        zip(PRICES, (Unit(each.rgba, 0.6 * each.length) for each in drawn_products()[0]), strict=True)
    )
    rng, ground = np.random.default_rng(0), np.full((360, 640, 3), 168, np.uint8)
    idle = [
        cv2.add(ground, rng.normal(0, 1.5, ground.shape).astype(np.int8), dtype=cv2.CV_8U) for _ in range(7)
    ]
    tally, memory, started = Counter(), [], time.process_time()
    for number in range(round(hours * 3600 / EVERY)):
        skus, start = rng.choice(list(units), 3, replace=False).tolist(), number * EVERY
        sale = stage_sale(rng, ground, [units[sku] for sku in skus], gathered=number % 2 == 0)
        scans, frames = (
            ring_up(rng, sale, skus, "none" if number % 3 else "skip", 1, ""),
            sale.frames(rng, rate),
        )
        tally["skips"] += number % 3 == 0
        for index in range(round(EVERY * rate)):
            events = lane.update(next(frames, (0, idle[index % 7]))[1], start + index / rate)
            while scans and scans[0][0] <= index / rate:
                events += lane.scan(scans.pop(0)[1], transaction=str(number))
            tally.update(each.kind for each in events if each.event == "finding")
        memory.append(megabytes())
        print(f"{number + 1} sales: {memory[-1]:.0f} MB, {dict(tally)}", file=sys.stderr, flush=True)
    by_hour = ", ".join(f"{np.median(each):.0f}" for each in np.array_split(memory, max(1, round(hours))))
    print(
        f"{hours:g} hours at {rate:g} frames a second, with {len(memory)} sales, took "
        f"{(time.process_time() - started) / 60:.1f} CPU minutes. Memory in each hour: {by_hour} MB."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(float, sys.argv[1:]))
