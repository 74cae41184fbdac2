import numpy as np
import pytest
from pycocotools import mask as rle

from twicelook.datasets.formats.coco_shapes import with_box

OLD = (10, 20, 30, 16)


def letter_l(x, y, width, height):
    mask = np.zeros((90, 120), np.uint8, order="F")
    mask[y : y + height, x : x + width] = 1
    mask[y : y + height // 2, x + width // 2 : x + width] = 0
    return mask


def as_text(mask):
    return {"size": list(mask.shape), "counts": rle.encode(mask)["counts"].decode()}


def as_list(mask):
    changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0))
    return {"size": list(mask.shape), "counts": np.diff([0, *changes, mask.size]).tolist()}


@pytest.mark.parametrize("coded", [as_text, as_list])
@pytest.mark.parametrize("new", [(50, 7, 30, 16), (0, 0, 60, 48), (104, 82, 16, 8)])
def test_a_run_length_mask_follows_its_box_in_the_coding_that_it_came_in(coded, new):
    moved = with_box({"bbox": OLD, "segmentation": coded(letter_l(*OLD))}, OLD, new)
    assert moved == {"bbox": list(new), "segmentation": coded(letter_l(*new))}


@pytest.mark.parametrize(
    "broken",
    [
        {},
        {"size": [90, 120], "counts": "0;C:\\a\\b0"},
        {"size": [90, 120], "counts": "é" + "o" * 40},
        {"size": [2, 2], "counts": [5, -1]},
        {"size": [10**6, 10**6], "counts": [10**12]},
        {"size": None, "counts": [1]},
    ],
)
def test_a_mask_that_cannot_be_decoded_is_not_lost(broken):
    assert with_box({"segmentation": broken}, OLD, (0, 0, 9, 9))["segmentation"] == broken
