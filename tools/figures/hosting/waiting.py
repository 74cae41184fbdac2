"""How long a person waits for one photo or one picture: by the clock, with all cores against one.

It needs Linux, and a machine with no other work. Run: python -m tools.figures.hosting.waiting DATA OUT
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import twicelook
from twicelook.core.hardware import available_cores

PICTURES, ROUNDS, PROGRAM = 8, 5, Path(sys.executable).with_name("twicelook")
_IN_PYTHON = """
import sys, time, twicelook
kind, option, *paths = sys.argv[1:]
work = twicelook.PhotoChecker(option).check if kind == "check" else twicelook.ProductCounter(option).count
for path in paths[:2]:
    work(path)
started = time.perf_counter()
for path in paths:
    work(path)
print((time.perf_counter() - started) / len(paths))
"""


def run(cores, *command):
    """Its seconds and its output, on a machine that has only those cores."""
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    if done.returncode > 1 or not done.stdout:
        raise SystemExit(done.stderr.decode())
    return time.perf_counter() - started, done.stdout


def main(data, out):
    shop, every = data / "checkout/shops/drinks", os.sched_getaffinity(0)
    sides = {min(every)}, every
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as folder:
        twicelook.enrol(catalog := Path(folder, "catalog"), shop / "references")
        jobs = (
            ("check", "PhotoChecker.check", data / "photos/phone", "--market", "amazon"),
            ("detect", "ProductCounter.count", shop / "images", "--catalog", catalog),
        )
        print(f"| one picture | on one core | on {available_cores()} | ratio |")
        for command, method, pictures, flag, option in jobs:
            paths = sorted(pictures.glob("*.jpg"))
            paths = paths[:: len(paths) // PICTURES][:PICTURES]
            cold = [[run(cores, PROGRAM, command, it, flag, option)[0] for cores in sides] for it in paths]
            script = sys.executable, "-c", _IN_PYTHON, command, option, *paths
            rounds = [[float(run(cores, *script)[1]) for cores in sides] for _ in range(ROUNDS)]
            show(f"`twicelook {command}`, with its start", *map(statistics.mean, zip(*cold, strict=True)))
            show(f"`{method}`, once it is loaded", *map(statistics.median, zip(*rounds, strict=True)))


def show(what, one, every):
    print(f"| {what} | {one:.2f} s | {every:.2f} s | {every / one:.2f} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
