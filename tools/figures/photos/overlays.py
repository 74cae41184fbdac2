"""How many simulated overlays on real photos are found, and how often one is seen where there is none.

Run: python -m tools.figures.photos.overlays PHOTOS
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from twicelook.core.arrays import reduced, shrink
from twicelook.cutout.location import locate
from twicelook.media import decode_image, encode_jpeg, read_image
from twicelook.models.networks import Networks
from twicelook.photos.judging.overlays import find_overlays

COLOURS = (210, 20, 20), (20, 60, 200), (10, 130, 60), (240, 140, 0), (20, 20, 20)
KINDS = "text", "badge", "border", "watermark"


def overlaid(rng, pixels, kind):
    size, unit = np.array(pixels.shape[1::-1]), min(pixels.shape[:2])
    layer = Image.new("RGBA", tuple(size))
    draw, colour = ImageDraw.Draw(layer), COLOURS[rng.integers(len(COLOURS))]

    def write(place, words, ink, height):
        draw.text(tuple(place), str(rng.choice(words)), ink, ImageFont.load_default(height * unit), "mm")

    if kind == "text":
        place = size * (rng.uniform(0.3, 0.7), rng.choice([0.05, 0.95]))
        write(place, ["FREE SHIPPING", "Best seller", "2 for 1 this week"], colour, rng.uniform(0.04, 0.07))
    elif kind == "badge":
        radius = unit * rng.uniform(0.08, 0.11)
        place = np.abs(size * rng.integers(2, size=2) - 1.25 * radius)
        draw.ellipse([*(place - radius), *(place + radius)], colour)
        write(place, ["SALE", "NEW", "-30%"], "white", 0.6 * radius / unit)
    elif kind == "border":
        draw.rectangle([0, 0, *(size - 1)], None, colour, round(unit * rng.uniform(0.008, 0.03)))
    else:
        ink = (*[int(rng.choice([90, 150, 230]))] * 3, int(rng.integers(80, 150)))
        place = size * (0.5, rng.uniform(0.3, 0.8))
        write(place, ["www.myshop.example", "Copyright My Shop"], ink, rng.uniform(0.07, 0.1))
    mixed = Image.alpha_composite(Image.fromarray(pixels).convert("RGBA"), layer).convert("RGB")
    return decode_image(encode_jpeg(np.asarray(mixed), 88)).pixels


def noticed(pixels):
    where = locate(pixels, networks := Networks.default())
    product = np.full((8, 8), 255, np.uint8) if where.product is None else where.product
    return bool(find_overlays(reduced(pixels), product, where.by == "key", networks.text))


def main(photos):
    rng = np.random.default_rng(0)
    print("| photos | nothing added |", " | ".join(KINDS), "|")
    for folder in ("clean", "phone"):
        plain = [shrink(read_image(path).pixels, 1600) for path in sorted((photos / folder).iterdir())]
        found = [sum(noticed(overlaid(rng, pixels, kind)) for pixels in plain) for kind in KINDS]
        print(f"| `{folder}`, of {len(plain)} |", *(f"{n} |" for n in (sum(map(noticed, plain)), *found)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
