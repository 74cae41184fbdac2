"""Several real views of each of many products, cut out as the spotter would. No picture is a measured one."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import piles
from caches import cached
from spotter.shop_goods import counter_frames

from twicelook.checkout.descriptors import HUES, hue_shares, upright
from twicelook.checkout.detections import is_clipped
from twicelook.checkout.marks import marks_of
from twicelook.checkout.spotting import gather_votes
from twicelook.core.arrays import shrink
from twicelook.datasets.labelled import spread_out
from twicelook.media import read_image
from twicelook.models.dinov2 import Dinov2
from twicelook.models.finder import Finder
from twicelook.models.spotter import EllipseSpotter
from twicelook.vision.masks import area

VIEWS, _LENGTH = 12, 160
_ANIMALS = "cat", "dog"


def _central(path: Path):
    """The product in the middle of a photo, or None if the spotter is not sure of one."""
    pixels, spotter = read_image(path).pixels, EllipseSpotter(Dinov2())
    spots = gather_votes(spotter.maps(spotter.encode(pixels, 13)))

    def share_of_middle(spot):
        rows, columns = spot.mask.shape
        return spot.mask[rows // 3 : -rows // 3, columns // 3 : -columns // 3].mean() / 255

    best = max(spots, key=share_of_middle, default=None)
    if best and share_of_middle(best) > 0.35 and best.wholeness > 0.5:
        return upright(pixels, best.mask, _LENGTH)
    return None


def _alone(path: Path):
    """The one thing that a photo is of."""
    pixels = shrink(read_image(path).pixels, 640)
    return upright(pixels, Finder(Dinov2()).find(pixels).mask, _LENGTH)


def _loose(path: Path):
    """The wholest thing with no print in a photo of a heap, which leaves out price tags and bags."""
    pixels, spotter = read_image(path).pixels, EllipseSpotter(Dinov2())
    spots = [
        it for it in gather_votes(spotter.maps(spotter.encode(pixels, 14)), 2) if not is_clipped(it.mask)
    ]
    for spot in sorted(spots, key=lambda spot: -spot.wholeness)[:3]:
        view = upright(pixels, spot.mask, _LENGTH)
        if spot.wholeness > 0.5 and len(view) > 50 and marks_of(view).plainness > 0.2:
            return view
    return None


def produce(grocery: Path, cache: Path):
    """Varieties go together, as a shop's apples do. A view of a rare colour for its kind is dropped."""
    photos, views = defaultdict(list), {}
    for path in sorted(grocery.glob("dataset/t*/[FV]*/**/*.jpg")):
        photos[path.relative_to(grocery).parts[3]].append(path)
    for name, paths in photos.items():
        chosen = (paths[at] for at in spread_out(len(paths), 36))
        found = (cached(cache, _loose, path, networks=["dino", "spotter"]) for path in chosen)
        own = [view for view in found if view is not None]
        hues = np.sqrt([hue_shares(view) for view in own]).reshape(-1, HUES)
        kin = (hues @ hues.T > 0.85).sum(axis=1)
        views[name] = [view for view, count in zip(own, kin, strict=True) if count > 2]
    return views


def load(job) -> dict[str, dict[str, list]]:
    """For each source, the RGBA views of each of its products."""
    data, grocery, dreambooth, cache = job.data, job.source("grocery"), job.source("dreambooth"), job.cache
    photos = {"cartons": defaultdict(list), "things": defaultdict(list)}
    for path in sorted(grocery.glob("dataset/t*/Packages/*/*/*.jpg")):
        photos["cartons"][path.parent.name].append(path)
    for path in sorted(dreambooth.glob("dataset/*/*.jpg")):
        if not path.parent.name.startswith(_ANIMALS):
            photos["things"][path.parent.name].append(path)

    def views(paths, cut, network):
        chosen = (paths[at] for at in spread_out(len(paths), VIEWS + 2))
        found = (cached(cache, cut, path, networks=["dino", network]) for path in chosen)
        return [view for view in found if view is not None]

    sources = {
        source: {name: views(own, cut, network) for name, own in photos[source].items()}
        for source, cut, network in (("cartons", _central, "spotter"), ("things", _alone, "finder"))
    }
    snacks = defaultdict(list)
    for pixels, products in counter_frames(data / "checkout" / "cardboard"):
        for number, mask in products:
            if area(mask) > 2000:
                snacks[str(number)].append(
                    upright(pixels, np.uint8(cv2.blur(mask, (9, 9)) > 160) * 255, _LENGTH)
                )
    sources["snacks"] = {
        name: [own[at] for at in spread_out(len(own), VIEWS)] for name, own in snacks.items()
    }
    groceries = defaultdict(list)
    for pile in piles.load(job.source("piles")):
        for number, mask in pile.products:
            if area(mask) > 2500:
                groceries[number].append(upright(pile.pixels, mask, _LENGTH))
    sources["piles"] = {name: [own[at] for at in spread_out(len(own), 28)] for name, own in groceries.items()}
    return sources | {"produce": produce(grocery, cache)}
