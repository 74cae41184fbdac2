"""A seller's words for places in a picture, and for why a fix was undone. The figures stay in the trace."""

import cv2
import numpy as np

from twicelook.agent import Step
from twicelook.core.arrays import Mask
from twicelook.photos.records import Code, Reason
from twicelook.vision.masks import binary_mask, bounding_box

_PLACES = (
    ("at the upper left", "at the top", "at the upper right"),
    ("on the left", "in the middle", "on the right"),
    ("at the lower left", "at the bottom", "at the lower right"),
)
_AT_THE_EDGE = 0.01  # of the picture's side
_UNDONE = {
    "colour_kept": "Putting it right would have changed the product's colour.",
    "no_new_defect": "Putting it right made something else worse.",
}


def edges_cutting(product: Mask) -> str:
    """Such as "the top and left edges". If the mask touches none, it is the nearest."""
    box, (height, width) = bounding_box(product), product.shape
    gaps = {
        "top": box.top / height,
        "bottom": 1 - box.bottom / height,
        "left": box.left / width,
        "right": 1 - box.right / width,
    }
    *others, last = [edge for edge, gap in gaps.items() if gap <= max(_AT_THE_EDGE, min(gaps.values()))]
    return f"the {', '.join(others)} and {last} edges" if others else f"the {last} edge"


def doubt_about(alpha: Mask | None, doubt: Mask | None) -> Reason:
    """Names the place, within the product, of the largest stretch that is in doubt."""
    place = ""
    if alpha is not None and doubt is not None and (unsure := binary_mask(doubt)).any():
        _, _, stats, centres = cv2.connectedComponentsWithStats(unsure)
        centre, box = centres[1 + stats[1:, cv2.CC_STAT_AREA].argmax()], bounding_box(alpha, unsure.shape)
        column, row = np.clip(3 * (centre - box[:2]) // (box.width, box.height), 0, 2).astype(int)
        place = f" {_PLACES[row][column]}"
    return Reason.of(Code.BACKGROUND, f"I am not sure where the product ends{place}. Check the outline.")


def why_undone(step: Step) -> str:
    failed = (gate.name for gate in step.gates if not gate.passed)
    return next((_UNDONE[name] for name in failed if name in _UNDONE), "I could not put it right.")
