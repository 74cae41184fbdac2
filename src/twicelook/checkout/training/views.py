"""Further references: labelled products that the catalog explains poorly, and things with no label."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twicelook.checkout.catalog import Catalog, Reference
from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import detections_of
from twicelook.checkout.references import reference_from
from twicelook.checkout.seen_pictures import Origin
from twicelook.core.arrays import Pixels
from twicelook.core.boxes import Boxes, best_overlaps
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.datasets.labelled import LabelledPicture, spread_out
from twicelook.media import read_bytes
from twicelook.vision.masks import Window, area

_WELL_OUTLINED = 0.75  # the overlap of a spot's box with the label's
_MOST_A_SKU, _MOST_BYSTANDERS = 8, 40
_APART = 0.1  # the most of a bystander that may lie in labelled boxes
# Between these log-odds a view is new, and still like enough not to be a wrong label.
_STRANGE, _FAMILIAR = -6.0, 5.0


def new_views(catalog: Catalog, picture: LabelledPicture, pixels: Pixels) -> list[tuple[float, Reference]]:
    """Each with the log-odds at which the catalog knows it so far."""
    frame, skus = Frame(pixels, catalog), catalog.index.skus
    found, origin = [], Origin.of(read_bytes(picture.path), pixels)
    labelled = np.zeros(frame.small.shape[:2], np.uint8)
    for _, box in picture.products:
        labelled[Window(*np.multiply(box, labelled.shape[::-1] * 2).clip(0).astype(int).tolist()).slices] = (
            255
        )
    for each in detections_of(frame, [(spot.outline, 1.0) for spot in frame.spotting.spots]):
        sku = skus[each.candidates[0].sku]
        if each.odds < 0 and area(each.outline & labelled) < _APART * area(each.outline):
            sku = UNKNOWN
        if sku == UNKNOWN or _is_new_view(each, sku, picture, pixels):
            id = hashlib.sha256(frame.small.tobytes() + each.outline.tobytes()).hexdigest()[:24]
            source = f"{picture.name} at {round(each.box[0])},{round(each.box[1])}"
            view = reference_from(pixels, each.outline, id, sku, source, True, catalog.encoder)
            found.append((each.odds, replace(view, origin=origin)))
    return found


def _is_new_view(found: Detection, sku: str, picture: LabelledPicture, pixels: Pixels) -> bool:
    corners = np.array([box for name, box in picture.products if sku_key(name) == sku_key(sku)])
    if not (len(corners) and _STRANGE < found.odds < _FAMILIAR) or found.at_edge:
        return False
    corners *= pixels.shape[1::-1] * 2
    labels = Boxes.of_corners(corners)
    return bool(best_overlaps(Boxes.of([found.box]), labels)[0] > _WELL_OUTLINED)


def least_familiar(views: Sequence[tuple[float, Reference]]) -> list[Reference]:
    by_sku = defaultdict(list)
    for _, view in sorted(views, key=lambda each: (each[0], each[1].id)):
        by_sku[view.sku].append(view)
    unlabelled = by_sku.pop(UNKNOWN, [])
    bystanders = [unlabelled[at] for at in spread_out(len(unlabelled), _MOST_BYSTANDERS)]
    return [view for own in by_sku.values() for view in own[:_MOST_A_SKU]] + bystanders
