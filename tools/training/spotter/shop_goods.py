"""Real goods as RGBA cut-outs, and real places to put them in. Nothing of checkout/shops or glass is read."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import duts
import numpy as np
from material import from_white, tight
from piles import outlined

from twicelook.core.arrays import resize, shrink
from twicelook.media import read_image
from twicelook.synthesis.brushes import blur, field
from twicelook.vision.masks import area, binary_mask, components, fill_holes

# ImageNet's classes. Furniture and appliances stand around a counter, and are nobody's purchase.
FURNISHINGS = [
    "n02870880",
    "n03001627",
    "n03131574",
    "n03211117",
    "n03337140",
    "n03376595",
    "n03642806",
    "n03761084",
    "n03782006",
    "n04004767",
    "n04070727",
    "n04099969",
    "n04256520",
    "n04330267",
    "n04344873",
    "n04380533",
    "n04554684",
]
PRODUCE = ["n07747607", "n07720875", "n07749582", "n07742313", "n07739125", "n07768694", "n07753113"]
CONTAINERS = ["n04557648", "n03690938", "n04591713", "n04357314", "n03476991", "n03916031", "n04131690"]
PEOPLE_AND_PLACES = "sun", "n03770439"


@dataclass
class Goods:
    in_place: list  # RGBA: whole photos whose every masked part is one product
    things: list  # RGBA cut-outs
    containers: list  # RGBA cut-outs of bottles, jars and tins, upright
    packs: list  # RGBA cut-outs of printed packs
    rooms: list  # RGB
    frames: list  # a counter from above, and for each pixel the number of its product


def _is_one_thing(mask):
    outline = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    return area(mask) / max(1, cv2.contourArea(cv2.convexHull(outline)))


def counter_frames(folder: Path):
    return (outlined(folder, path, 800) for path in sorted((folder / "images").iterdir()))


def whole_products(piles):
    """Cut-outs of the groceries that are well lit, large, and hidden by nothing."""
    for pile in piles:
        for _, mask in pile.products:
            inside = not (mask[[0, -1]].any() or mask[:, [0, -1]].any())
            whole = inside and area(mask) > 6000 and _is_one_thing(mask) > 0.94
            if whole and np.percentile(pile.pixels[mask > 0], 95) > 120:
                yield shrink(tight(pile.pixels, cv2.erode(mask, None)), 260)


def load(data: Path, duts_folder: Path, grocery: Path) -> Goods:
    goods = Goods([], [], [], [], [], [])
    unlisted = sorted(path.stem for path in (duts_folder / "DUTS-TR-Mask").iterdir())
    names = (data / "photos" / "duts-goods.txt").read_text().split()
    names += [name for name in unlisted if name.split("_")[0] in PRODUCE][::2]
    names += [name for name in unlisted if name.split("_")[0] in PEOPLE_AND_PLACES][::3]
    for name in names:
        kind, rgba = name.split("_")[0], duts.read(duts_folder, name)
        pixels, parts = np.ascontiguousarray(rgba[..., :3]), components(binary_mask(rgba[..., 3]), least=0.05)
        if kind in (*FURNISHINGS, *PEOPLE_AND_PLACES):
            goods.rooms.append(pixels)
        elif parts and min(map(_is_one_thing, parts)) > (0.95 if kind in PRODUCE else 0.82):
            goods.in_place.append(rgba)
            if (
                max(parts[0][[0, -1]].mean(), parts[0][:, [0, -1]].mean()) < 8
                and _is_one_thing(parts[0]) > 0.88
            ):
                cutout = shrink(tight(pixels, cv2.erode(parts[0], None)), 260)
                (goods.containers if kind in CONTAINERS else goods.things).append(cutout)
    for path in sorted(grocery.glob("dataset/iconic*/Packages/**/*.jpg")):
        rgba = from_white(read_image(path).pixels)
        if (solid := fill_holes(binary_mask(rgba[..., 3]))).mean() > 150:
            goods.containers.append(np.dstack([rgba[..., :3], solid]))
    for pixels, products in counter_frames(data / "checkout" / "cardboard"):
        owners = np.zeros(pixels.shape[:2], np.uint8)
        for number, (_, mask) in enumerate(products, 1):
            owners[mask > 0] = number
            if area(mask) > 2000 and _is_one_thing(mask) > 0.85:
                goods.packs.append(shrink(tight(pixels, mask), 260))
        goods.frames.append((pixels, owners))
    return goods


def seen_aslant(rng, rgba):
    height, width = rgba.shape[:2]
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    moved = corners + np.float32(rng.normal(0, 0.05, (4, 2)) * (width, height))
    moved -= moved.min(axis=0)
    size = (moved.max(axis=0) + 1).astype(int).tolist()
    return cv2.warpPerspective(rgba, cv2.getPerspectiveTransform(corners, moved), size)


def of_clear_plastic(rng, rgba, wrapper):
    """In a clear wrapper, or else clear itself but for a cap and a label."""
    if wrapper:
        rgba = np.pad(rgba, [(int(rng.uniform(0.04, 0.2) * side),) * 2 for side in rgba.shape[:2]] + [(0, 0)])
    height, width = rgba.shape[:2]
    shape = rgba[..., 3] / np.float32(255)
    if wrapper:
        solid, shape = shape * rng.uniform(0.75, 1), np.pad(np.ones((height - 4, width - 4), np.float32), 2)
    else:
        down, label = np.linspace(0, 1, height)[:, None], rng.uniform(0.2, 0.5)
        solid = shape * ((down < 0.1) | ((down > label) & (down < label + rng.uniform(0.15, 0.3))))
    creases = resize(field(rng, 64, rng.integers(3, 12), rng.integers(4, 24)), width, height)
    rim = np.abs(shape - blur(np.pad(shape, 4), 2.0)[4:-4, 4:-4])
    film = shape * (0.3 + 0.2 * np.abs(creases) ** 2 + rim).clip(0, 0.9)
    sheen = (rng.uniform(110, 190) + 55 * creases).clip(0, 255)[..., None]
    colours = rgba[..., :3] * solid[..., None] + sheen * (1 - solid[..., None])
    return np.dstack([colours, 255 * np.maximum(solid, film)]).astype(np.uint8)
