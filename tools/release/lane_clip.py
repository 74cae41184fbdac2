"""The README's clip of the lane, from the drawn sale of ``twicelook demo --no-serve --out DEMO``.

Run: python -m tools.release.lane_clip DEMO
"""

import sys
import tempfile
from pathlib import Path

import av

import twicelook

CLIP = Path(__file__).parents[2] / "docs/images/lane.webp"
WIDTH, EVERY, QUALITY = 900, 3, 50  # these keep the file under 600 kB
LAST_FRAME_MS = 3000  # time to read the findings


def narrowed(frame):
    height = round(frame.height * WIDTH / frame.width)
    return frame.to_image(width=WIDTH, height=height, interpolation="AREA")


def main(demo):
    shop = Path(demo, "checkout")
    with tempfile.TemporaryDirectory() as folder:
        annotated = Path(folder, "sale.mp4")
        twicelook.video(
            shop / "sale.mp4",
            catalog=shop / "catalog",
            prices=shop / "prices.csv",
            scans=shop / "till.csv",
            annotate=annotated,
        )
        with av.open(annotated) as clip:
            stream = clip.streams.video[0]
            step_ms = round(1000 * EVERY / stream.average_rate)
            frames = [narrowed(each) for each in clip.decode(stream)]
    first, *rest = *frames[:-1:EVERY], frames[-1]
    durations = [step_ms] * len(rest) + [LAST_FRAME_MS]
    first.save(CLIP, save_all=True, append_images=rest, duration=durations, quality=QUALITY)


if __name__ == "__main__":
    main(*sys.argv[1:])
