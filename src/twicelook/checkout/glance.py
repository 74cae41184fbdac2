"""The agent's quick tools alone, for video: the next frame is a cheaper second opinion than SAM 2."""

import cv2
import numpy as np

from twicelook.checkout.frames import Detection, Frame
from twicelook.checkout.identify import detections_of
from twicelook.checkout.methods.neural import spotted
from twicelook.checkout.regrouping import is_clear, regrouped
from twicelook.checkout.weighing import concluded, spot_chance, weigh
from twicelook.core.arrays import resize
from twicelook.vision.masks import area, binary_mask, components, disc, grow, resize_like

_CLOSE = 0.12  # of the picture: the spotter breaks up or misses products that cover more
_MARGIN = 1 / 3  # of the picture, on each side


def glance(frame: Frame) -> list[Detection]:
    held = spotted(frame)
    if frame.catalog is None:
        return concluded(frame, held)
    if _may_be_close(frame, held):
        for each in _from_further_away(frame):
            held = weigh(held, [each], 0)
    return concluded(frame, regrouped(frame, held))


def _may_be_close(frame: Frame, held: list[Detection]) -> bool:
    """Whether a large patch may be one product, and is no cluster of small ones that have clear names."""
    faint = cv2.morphologyEx(binary_mask(frame.spotting.foreground, 0.1), cv2.MORPH_CLOSE, disc(3))
    for each in filter(is_clear, held):
        if each.mask is not None and area(each.mask) < _CLOSE * each.mask.size:
            faint[grow(resize_like(each.mask, faint), 1) > 0] = 0
    return any(area(patch) > _CLOSE * patch.size for patch in components(faint, most=1))


def _from_further_away(frame: Frame) -> list[Detection]:
    """The large products that the spotter finds when the picture has a wide margin around it."""
    assert frame.catalog is not None
    small, (height, width) = frame.small, frame.small.shape[:2]
    top, left = round(_MARGIN * height), round(_MARGIN * width)
    rim = np.median(np.r_[small[0], small[-1], small[:, 0], small[:, -1]], axis=0).tolist()
    padded = cv2.copyMakeBorder(small, top, top, left, left, cv2.BORDER_CONSTANT, value=rim)
    outlines = [
        (mask, spot_chance(spot, 0))
        for spot in frame.networks.spotter.spot(padded, frame.catalog.shop_head, closer=False).spots
        for mask in [resize(spot.mask, *padded.shape[1::-1])[top:-top, left:-left]]
        if spot.presence > 0.5 and area(mask) > _CLOSE / 2 * mask.size
    ]
    return [each for each in detections_of(frame, outlines) if each.fit > 0]
