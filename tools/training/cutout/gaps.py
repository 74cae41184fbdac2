"""Label the gaps in chairs and tables, which their polygons fill.

Within a polygon, what SAM 2 leaves out is ground if it has the ground's colours, and is otherwise not known:
it may be a cushion or a drawer. About 20 minutes of one core. Run: python -m cutout.gaps STOCK
"""

import os
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from cutout.stock import UNKNOWN, Shelf
from twicelook.core.arrays import resize
from twicelook.models.sam2 import Sam2
from twicelook.vision.masks import (
    area,
    binary_mask,
    bounding_box,
    fill_holes,
    grow,
    iou,
    opened,
    select_labels,
)

LEAST_AGREEMENT, AS_GOOD = 0.7, 0.05
"""The overlap of a filled mask with the polygon, and by how much it may fall short of the best mask's."""


def labelled(rgba, masks):
    pixels, polygon = rgba[..., :3], np.ascontiguousarray(rgba[..., 3])
    readings = [resize(each, *polygon.shape[::-1]) for each in masks]
    fits = np.array([iou(polygon, fill_holes(binary_mask(each, 0))) for each in readings])
    logits = np.min(
        [each for each, fit in zip(readings, fits, strict=True) if fit > fits.max() - AS_GOOD], axis=0
    )
    product, bins = binary_mask(logits, 0.5) & polygon, (pixels // 16) @ np.array([256, 16, 1])
    outside, inside = (
        np.bincount(bins[where > 0], minlength=4096) / max(1, area(where)) + 1e-4
        for where in (grow(polygon, 70) & ~grow(polygon, 2), grow(product, -1))
    )
    like_ground = cv2.blur(np.float32(np.log(outside / inside))[bins], (3, 3))
    label = np.where(polygon | (binary_mask(logits, 0) & grow(polygon, 8)), np.uint8(UNKNOWN), np.uint8(0))
    label[(product > 0) & (like_ground < 1)] = 255
    if fits.max() > LEAST_AGREEMENT:
        count, gaps = cv2.connectedComponents(opened(binary_mask(-logits, 0.5) & polygon, 2))
        cleared = select_labels(gaps, np.bincount(gaps.ravel(), like_ground.ravel() - 0.7, count) > 0)
        label[(cleared > 0) & (like_ground > 0)] = 0
    return label


def packed_label(rgba):
    box = np.divide(bounding_box(rgba[..., 3]), rgba.shape[1::-1] * 2)
    masks, _ = Sam2().encode(np.ascontiguousarray(rgba[..., :3])).outline(box)
    return cv2.imencode(".png", labelled(rgba, masks), [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()


def main(stock):
    cv2.setNumThreads(0)
    shelf, partial = Shelf(stock / "polygons.zip"), stock / "gaps.partial"
    with ThreadPoolExecutor(os.cpu_count()) as pool, zipfile.ZipFile(partial, "w") as archive:
        labels = pool.map(lambda at: packed_label(shelf[at]), range(len(shelf)))
        for name, data in zip(shelf.names, labels, strict=True):
            archive.writestr(zipfile.ZipInfo(f"{name}.png"), data)
    partial.replace(stock / "gaps.zip")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
