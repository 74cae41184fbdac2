"""CPU time of `twicelook check` on a large folder: at first, with nothing to do, and with one photo more.

The photos are those of `clean` and `small-on-white`, each laid on white at many sizes, tints and places. None
needs a network and few need a fix, so the first run is short. Linux only.
Run: python -m tools.figures.photos.rerun PHOTOS [COUNT]
"""

import json
import resource
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from twicelook.core.arrays import resize
from twicelook.media import encode_jpeg, read_image

SIDE = 1200


def variants(photos):
    files = [file for name in ("clean", "small-on-white") for file in sorted((photos / name).iterdir())]
    rng = np.random.default_rng(0)
    for pixels in cycle(resize_to(read_image(file).pixels, SIDE) for file in files):
        canvas, product = np.full((SIDE, SIDE, 3), 255, np.uint8), resize_to(pixels, rng.integers(950, 1150))
        top, left = (rng.integers(SIDE - side) for side in product.shape[:2])
        tint = (np.linspace(0, 1, 256)[:, None] ** rng.uniform(0.7, 1.4, 3) * 255).round().astype(np.uint8)
        canvas[top : top + len(product), left : left + product.shape[1]] = cv2.LUT(product, tint[None])
        yield encode_jpeg(canvas, 90)


def resize_to(pixels, longest):
    return resize(pixels, *(round(side * longest / max(pixels.shape)) for side in pixels.shape[1::-1]))


def cpu_seconds(folder):
    """Of the command and its workers, from the start of Python on. With what it reports."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [Path(sys.executable).with_name("twicelook"), "check", "photos", "--out", "out"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, json.loads((folder / "out/report.json").read_text())


def main(photos, count=2000):
    files, count = variants(Path(photos)), int(count)
    with tempfile.TemporaryDirectory() as name:
        (inputs := (folder := Path(name)) / "photos").mkdir()
        for number, data in enumerate(islice(files, count)):
            (inputs / f"{number:04}.jpg").write_bytes(data)
        first, report = cpu_seconds(folder)
        print(f"The first run on {count:,} photos: {first:.1f} s, with {report['ready']:,} ready.")
        again, report = cpu_seconds(folder)
        print(f"With nothing to do: {again:.1f} s, {again / first:.3f}x. It skipped {report['resumed']:,}.")
        (inputs / "new.jpg").write_bytes(next(files))
        more, report = cpu_seconds(folder)
        print(f"With one photo more: {more:.1f} s, {more / first:.3f}x. It skipped {report['resumed']:,}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
