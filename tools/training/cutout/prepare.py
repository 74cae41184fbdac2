"""Pack the sources into the stock. About 10 minutes.

Run: python -m cutout.prepare PHOTOS CLONES CACHE STOCK
"""

import json
import sys
import zlib
from pathlib import Path

import cv2
import duts
import material
import numpy as np
from sources import folder_of

from cutout.keying import is_on_white, keyed, without_pinholes
from cutout.stock import UNKNOWN, shelve
from twicelook.core.arrays import resize, shrink
from twicelook.media import read_image
from twicelook.vision.masks import binary_mask, bounding_box, frame_contact, grow

HERE = Path(__file__).parents[1]
PROMPTS = json.loads((HERE / "prompts.json").read_text())
"""Model-labelled: for each real photo, the boxes from which SAM 2 draws its product correctly."""
MORE_GOODS = (HERE / "more-goods.txt").read_text().split()
"""Model-chosen: pictures of goods in the classes of DUTS-TR that the list of goods lacks."""
SCREENS = "n03211117", "n03782006"
"""Their annotators often left out the stand."""
WITH_PEOPLE = """n02807133 n03124170 n03127747 n03188531 n03379051 n03513137 n03710721 n03770439 n04023962
n04209133 n04259630 n04356056 n04371430 n03120491 n03134739 n04509417 n09835506 n10148035""".split()  # noqa: SIM905
"""Classes of things that are worn or used, whose masks hold the person too."""
MOST_OF_A_CLASS = 22
BED, SOFA, POT = "0", "3", "2"
MOST_UPHOLSTERED = {BED: 200, SOFA: 560, POT: 99}
HELD_OUT_FURNITURE = 60


def shuffled(items):
    return sorted(items, key=lambda item: zlib.crc32(Path(item).name.encode()))


def duts_photo(folder, name):
    rgba = duts.read(folder, name)
    label = binary_mask(rgba[..., 3])
    if name.startswith(SCREENS):
        box = bounding_box(label)
        below = label[(box.top + box.bottom) // 2 : box.bottom + box.height // 2, box.left : box.right]
        below[below == 0] = UNKNOWN
    return np.dstack([rgba[..., :3], label])


def other_things(folder, photos):
    """From the classes that the list of goods lacks. The rest of its own classes are left alone."""
    barred = {name.split("_")[0] for name in (photos / "duts-goods.txt").read_text().split()}
    classes = {}
    for name in shuffled(path.stem for path in (folder / "DUTS-TR-Image").glob("n*.jpg")):
        classes.setdefault(name.split("_")[0], []).append(name)
    return [
        name
        for kind, names in sorted(classes.items())
        if kind not in barred and kind not in WITH_PEOPLE
        for name in names[: MOST_OF_A_CLASS if kind > "n026" else 2]  # animals come first in WordNet
    ]


def furniture_photos(folder):
    """Each picture with one polygon, once: its name, class, pixels and filled polygon."""
    seen = np.zeros((0, 256), bool)
    for path in shuffled(folder.glob("Data/*/images/*.jpg")):
        rows = (path.parents[1] / "labels" / f"{path.stem}.txt").read_text().splitlines()
        if len(rows) != 1:
            continue
        (kind, *corners), pixels = rows[0].split(), cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        grey = resize(pixels[..., 1], 16, 16)
        print_ = (grey > grey.mean()).ravel()
        if ((seen != print_).sum(axis=1) < 6).any():
            continue
        seen = np.r_[seen, [print_]]
        polygon = np.array(corners, float).reshape(-1, 2) * pixels.shape[1::-1] - 0.5
        outline = cv2.fillPoly(np.zeros(pixels.shape[:2], np.uint8), [np.int32(polygon * 8)], 255, shift=3)
        yield path.stem[-16:], kind, pixels, outline


def pack_furniture(folder, stock, grounds):
    """Returns the held-out pictures. Only upholstery has no gaps, so only its polygons are true masks."""
    rng, left = np.random.default_rng(0), dict(MOST_UPHOLSTERED)
    shelves = {"keyed_furniture": [], "upholstery": [], "polygons": []}
    for name, kind, pixels, outline in furniture_photos(folder):
        white = is_on_white(pixels)
        if (
            white
            and kind != BED
            and frame_contact(outline) == 0
            and (rgba := keyed(pixels, outline)) is not None
        ):
            shelves["keyed_furniture"].append((name, rgba))
        elif not (white and kind in left) and left.get(kind, 1):
            shelves["upholstery" if kind in left else "polygons"].append((name, np.dstack([pixels, outline])))
            left.update({kind: left[kind] - 1} if kind in left else {})
            grounds += [] if white else material.empty_parts(pixels, outline, rng)[:1]
    held_out = shelves["upholstery"][-HELD_OUT_FURNITURE:]
    del shelves["upholstery"][-HELD_OUT_FURNITURE:]
    for name, pictures in shelves.items():
        shelve(stock / f"{name}.zip", pictures, 70)
    return held_out


def numbered(pictures, longest):
    return ((f"{index:05}", shrink(picture, longest)) for index, picture in enumerate(pictures))


def main(photos, clones, cache, stock):
    stock.mkdir(parents=True, exist_ok=True)
    source = {name: folder_of(name, clones, cache) for name in ("duts", "bicycles", "silhouettes", "houses")}
    ours, split, rng = material.load(photos, PROMPTS, cache), duts.split(photos), np.random.default_rng(0)
    goods, things, held_out = (
        [(name, duts_photo(source["duts"], name)) for name in names]
        for names in (split.training + MORE_GOODS, other_things(source["duts"], photos), split.calibration)
    )
    shelve(stock / "goods.zip", goods, 80)
    shelve(stock / "things.zip", things)
    styled = (np.dstack([each[..., :3], binary_mask(each[..., 3])]) for each in ours.labelled)
    shelve(stock / "styled.zip", numbered(styled, 1000), 85)
    shelve(stock / "garments.zip", numbered(ours.garments, 700), 85)

    cutouts, grounds = [without_pinholes(each) for each in ours.cutouts], list(ours.grounds)
    for _, rgba in goods:
        pixels, label = np.ascontiguousarray(rgba[..., :3]), binary_mask(rgba[..., 3], 200)
        grounds += material.empty_parts(pixels, label, rng)[:1]
        if label.mean() > 45 and frame_contact(label, 2) == 0:
            cutouts.append(material.tight(pixels, cv2.GaussianBlur(grow(label, -1), (0, 0), 0.6)))
    bicycles = (read_image(path).pixels for path in sorted(source["bicycles"].glob("data/*/*")))
    wheeled = [rgba for each in bicycles if is_on_white(each) and (rgba := keyed(each)) is not None]
    shelve(stock / "cutouts.zip", numbered(cutouts, 640), 80)
    shelve(stock / "bicycles.zip", numbered(wheeled, 900), 70)

    held_out += pack_furniture(folder_of("furniture", clones, cache), stock, grounds)
    shelve(stock / "held_out.zip", held_out, 80)
    shelve(stock / "grounds.zip", numbered((each for each in grounds if min(each.shape[:2]) > 90), 640))
    rooms = shuffled(path for path in source["houses"].glob("*/*.jpg") if "frontal" not in path.name)
    shelve(stock / "rooms.zip", numbered((read_image(path).pixels for path in rooms[:900]), 760), 65)
    shapes = (
        cv2.imread(str(path), 0) for path in shuffled(source["silhouettes"].glob("mask/*/*.png"))[:1600]
    )
    whole = (each[bounding_box(each).slices] for each in shapes if frame_contact(each) == 0 and each.any())
    shelve(stock / "silhouettes.zip", numbered((each for each in whole if max(each.shape) > 400), 640))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:5]))
