"""A worker's memory on very large photos, and over a long batch. Linux only.

Run: python -m tools.figures.photos.memory PHOTOS
"""

import re
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import cv2

from twicelook.batch import run_batch
from twicelook.media import encode_jpeg, read_image
from twicelook.models.weights import fetch_models
from twicelook.photos.checker import PhotoChecker


def megabytes_after(path):
    """Runs in a worker: the verdict, then its memory now and at its highest."""
    verdict = PhotoChecker("amazon").check(path).verdict
    status = Path("/proc/self/status").read_text()
    return verdict, *(int(re.search(rf"{key}:\s*(\d+)", status)[1]) // 1000 for key in ("VmRSS", "VmHWM"))


def main(photos):
    from tools.figures.photos.memory import megabytes_after  # under a name that a worker can import

    fetch_models()
    phone = sorted((photos / "phone").iterdir())
    with tempfile.TemporaryDirectory() as folder:
        huge = []
        for path in [*phone[::10], photos / "clean/8ball.jpg"]:
            pixels = read_image(path).pixels
            scale = (48e6 / pixels.shape[0] / pixels.shape[1]) ** 0.5
            huge.append(Path(folder, path.name))
            huge[-1].write_bytes(encode_jpeg(cv2.resize(pixels, None, fx=scale, fy=scale), 92))
        results = [result for _, result in run_batch(megabytes_after, huge, jobs=1)]
        fixed = sum(verdict == "fixed" for verdict, *_ in results)
        print(f"48 megapixels: peak {results[-1][2]} MB; {fixed} of {len(results)} fixed.", flush=True)
    mixed = [
        *phone[::30],
        *sorted((photos / "small-on-white").iterdir())[:45],
        *sorted((photos / "clean").iterdir())[:3],
    ]
    now = [result[1] for _, result in run_batch(megabytes_after, islice(cycle(mixed), 500), jobs=1)]
    print("One worker, MB after each 100 of 500 photos:", now[99::100])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
