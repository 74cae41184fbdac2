"""Labelled products that the catalog's references explain poorly, as further references."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twicelook.checkout.catalog import Catalog, Reference
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import detections_of
from twicelook.checkout.references import reference_from
from twicelook.checkout.seen_pictures import Origin
from twicelook.core.arrays import Pixels
from twicelook.core.boxes import Boxes, best_overlaps
from twicelook.datasets.joining.name_matching import sku_key
from twicelook.datasets.labelled import LabelledPicture
from twicelook.media import read_bytes

_WELL_OUTLINED = 0.75  # the overlap of a spot's box with the label's
_MOST_A_SKU = 8
# Between these log-odds a view is new, and still like enough not to be a wrong label.
_STRANGE, _FAMILIAR = -6.0, 5.0


def new_views(catalog: Catalog, picture: LabelledPicture, pixels: Pixels) -> list[tuple[float, Reference]]:
    """Each with the log-odds at which the catalog knows it so far."""
    frame, skus = Frame(pixels, catalog), catalog.index.skus
    found, origin = [], Origin.of(read_bytes(picture.path), pixels)
    for each in detections_of(frame, [(spot.mask, 1.0) for spot in frame.spotting.spots]):
        assert each.mask is not None
        sku = skus[each.candidates[0].sku]
        corners = np.array([box for name, box in picture.products if sku_key(name) == sku_key(sku)])
        if not (len(corners) and _STRANGE < each.odds < _FAMILIAR) or each.at_edge:
            continue
        corners *= pixels.shape[1::-1] * 2
        labels = Boxes.of(np.c_[corners[:, :2], corners[:, 2:] - corners[:, :2]])
        if best_overlaps(Boxes.of([each.box]), labels)[0] > _WELL_OUTLINED:
            id = hashlib.sha256(frame.small.tobytes() + each.mask.tobytes()).hexdigest()[:24]
            source = f"{picture.name} at {round(each.box[0])},{round(each.box[1])}"
            view = reference_from(pixels, each.mask, id, sku, source, True, catalog.encoder)
            found.append((each.odds, replace(view, origin=origin)))
    return found


def least_familiar(views: Sequence[tuple[float, Reference]]) -> list[Reference]:
    by_sku = defaultdict(list)
    for _, view in sorted(views, key=lambda each: (each[0], each[1].id)):
        by_sku[view.sku].append(view)
    return [view for own in by_sku.values() for view in own[:_MOST_A_SKU]]
