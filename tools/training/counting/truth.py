"""Which labelled product each outline is."""

import numpy as np
import piles
import scipy

from twicelook.checkout.descriptors import compare
from twicelook.checkout.identify import seen_in
from twicelook.core.boxes import Boxes, overlaps
from twicelook.vision.masks import bounding_box

_GROCERIES = """
bottled_soda cheese chocolate coffee condensed_milk cooking_oil corned_beef garlic instant_noodles ketchup
lemon all_purpose_cream mayonnaise peanut_butter pasta pineapple_juice crackers sardines shampoo soap
soy_sauce toothpaste canned_tuna alcohol
"""
_OVERLAP = 0.3


def _shares(mask):
    return np.divide(bounding_box(mask), mask.shape[::-1] * 2)


def grocery_boxes(source, path):
    """That shop has only counts, but the repository that it comes from has outlines."""
    folder = source / "validations"
    return [
        (_GROCERIES.split()[number], _shares(mask)) for number, mask in piles.outlined(folder, path, 640)[1]
    ]


def _as_boxes(corners):
    corners = 1000 * np.reshape(corners, (-1, 4))
    return Boxes.of_corners(corners)


def skus_of(frame, masks, basket, boxes):
    """For each mask its SKU, or None. Without boxes, the true basket is dealt out by likeness."""
    skus = [sku for sku, _ in boxes] if boxes else list(basket.elements())
    fits = np.zeros((len(masks), len(skus)))
    if boxes and masks:
        ours, theirs, overlap = overlaps(
            _as_boxes(list(map(_shares, masks))), _as_boxes([b for _, b in boxes])
        )
        fits[ours, theirs] = overlap
    elif skus:
        catalog, index = frame.catalog, frame.catalog.index
        known = {
            sku: list(map(catalog.descriptor, index.ids[index.of_sku(index.skus.index(sku))])) for sku in skus
        }
        for row, mask in enumerate(masks):
            seen = seen_in(frame, mask, catalog.encoder)[0]
            likeness = {sku: max(compare(seen, own)).likeness for sku, own in known.items()}
            fits[row] = [likeness[sku] for sku in skus]
    pairs = zip(*scipy.optimize.linear_sum_assignment(-fits), strict=True)
    dealt = {row: skus[column] for row, column in pairs if fits[row, column] > _OVERLAP}
    return [dealt.get(row) for row in range(len(masks))]
