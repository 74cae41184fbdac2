"""A drawn checkout set, and two small OpenCV detectors to score on it."""

import json
from pathlib import Path

import cv2
import numpy as np

from twicelook.files import write_atomically
from twicelook.media import Mask, Pixels, encode_jpeg
from twicelook.vision.ground import read_ground
from twicelook.vision.keying import key_out
from twicelook.vision.masks import above, area, bounds, grow, hull, pieces

_SKUS = {"sea salt": (32, 104, 160), "mint": (60, 128, 74), "chilli": (168, 48, 56), "mango": (214, 128, 30)}
_BASKETS = 40


def write_checkout(folder: Path) -> tuple[Path, list[Path]]:
    """Write the pictures. Gives the file of their labels, and of each detector's predictions."""
    rng = np.random.default_rng(0)
    images, truth = [], []
    predictions: dict[str, list[dict[str, object]]] = {"by-outline": [], "by-colour": []}
    for index in range(1, _BASKETS + 1):
        pixels, products = _basket(rng)
        name = f"basket-{rng.integers(16**6):06x}.jpg"
        write_atomically(folder / name, encode_jpeg(pixels))
        images.append({"id": index, "file_name": name, "width": 640, "height": 480})
        truth += [_record(index, sku, mask) for sku, mask in products]
        for method, found in zip(predictions.values(), _detect(pixels), strict=True):
            method += [_record(index, sku, mask) | {"score": _solidity(mask)} for sku, mask in found]
    categories = [{"id": index + 1, "name": name} for index, name in enumerate(_SKUS)]
    documents = {"truth": {"images": images, "categories": categories, "annotations": truth}, **predictions}
    for name, document in documents.items():
        write_atomically(folder / f"{name}.json", json.dumps(document).encode())
    return folder / "truth.json", [folder / f"{name}.json" for name in predictions]


def _basket(rng: np.random.Generator) -> tuple[Pixels, list[tuple[int, Mask]]]:
    """Packets on a counter, near enough that some touch."""
    pixels = np.full((480, 640, 3), 214, np.uint8)
    products = []
    for cell in rng.choice(12, rng.integers(2, 7), replace=False):
        sku = int(rng.integers(len(_SKUS)))
        centre = np.array([118 + 135 * (cell % 4), 110 + 130 * (cell // 4)]) + rng.uniform(-20, 20, 2)
        corners = cv2.boxPoints((centre.tolist(), (125, 76), rng.uniform(0, 180))).astype(np.int32)
        mask = cv2.fillConvexPoly(np.zeros((480, 640), np.uint8), corners, 255)
        pixels[mask > 0] = np.array(list(_SKUS.values())[sku]) * rng.uniform(0.9, 1.1)
        cv2.circle(pixels, centre.astype(int).tolist(), 18, (245, 240, 225), cv2.FILLED, cv2.LINE_AA)
        products.append((sku, mask))
    return pixels, products


def _detect(pixels: Pixels) -> tuple[list[tuple[int, Mask]], list[tuple[int, Mask]]]:
    """One product for each connected outline; and one for each patch of a SKU's colour, which parts more."""
    foreground = key_out(pixels, read_ground(pixels)).product
    distance = np.abs(pixels[:, :, None].astype(np.int16) - list(_SKUS.values())).sum(axis=3)
    nearest = distance.argmin(axis=2)
    by_outline = [(int(np.bincount(nearest[piece > 0]).argmax()), piece) for piece in pieces(foreground)]
    patches = [grow(grow(above(distance[..., sku] < 60, 0), -2), 2) for sku in range(len(_SKUS))]
    return by_outline, [(sku, piece) for sku, patch in enumerate(patches) for piece in pieces(patch, 0.2)]


def _solidity(mask: Mask) -> float:
    return min(1.0, round(area(mask) / area(hull(mask)), 3))


def _record(image: int, sku: int, mask: Mask) -> dict[str, object]:
    box = bounds(mask)
    return {"image_id": image, "category_id": sku + 1, "bbox": [box.left, box.top, box.width, box.height]}
