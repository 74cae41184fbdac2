"""Other ways to part a picture into products, for the catalog to choose among."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import cv2
import numpy as np

from twicelook.checkout import spotting
from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import detections_of
from twicelook.checkout.limits import LIMITS
from twicelook.checkout.weighing import spot_chance, weigh
from twicelook.core.arrays import Mask, resize
from twicelook.core.hardware import across_cores
from twicelook.vision.masks import area, binary_mask, components, convex_hull, disc, grow, iou, resize_like

_MOST_TRIED = 8  # of each kind, so that a heap of strangers takes a bounded time
# What fits better than these log-odds is no part of something else, or of its neighbour of the same SKU.
_PART, _PART_OF_ITS_LIKE = 2.0, 6.0
_CLOSE = 0.12  # of the picture: the spotter may break up or miss products that cover more
_MARGIN = 1 / 3  # of the picture, on each side
_LEFT_OVER = 0.4  # of an outline
_WIDE_SIDE = 15  # patches, which are enough for a large product
_SOLID = 0.8  # of its hull: the least that one product fills


def is_clear(detection: Detection) -> bool:
    """Whether the catalog explains it so well that no other reading is worth the time."""
    return detection.fit > LIMITS.clear_match


def regrouped(frame: Frame, held: Sequence[Detection]) -> list[Detection]:
    held = list(held)
    if _may_be_close(frame, held):
        for each in _from_further_away(frame):
            held = weigh(held, [each], 0)
    return _halved(frame, _joined(frame, _reread(frame, held)))


def _may_be_close(frame: Frame, held: list[Detection]) -> bool:
    """Whether a large patch is unexplained. A small product with a clear name shows a distant camera."""
    if any(is_clear(each) and area(each.outline) < _CLOSE / 2 * each.outline.size for each in held):
        return False
    faint = cv2.morphologyEx(binary_mask(frame.spotting.foreground, 0.1), cv2.MORPH_CLOSE, disc(3))
    for each in filter(is_clear, held):
        faint[grow(resize_like(each.outline, faint), 2) > 0] = 0
    return any(area(patch) > _CLOSE * patch.size for patch in components(faint, most=1))


def _from_further_away(frame: Frame) -> list[Detection]:
    """The large products that the spotter finds when the picture has a wide margin around it."""
    assert frame.catalog is not None
    small, (height, width) = frame.small, frame.small.shape[:2]
    top, left = round(_MARGIN * height), round(_MARGIN * width)
    rim = np.median(np.r_[small[0], small[-1], small[:, 0], small[:, -1]], axis=0).tolist()
    padded = cv2.copyMakeBorder(small, top, top, left, left, cv2.BORDER_CONSTANT, value=rim)
    outlines = [
        (mask, spot_chance(frame, spot, 0))
        for spot in spotting.spot(frame.networks.spotter, padded, frame.catalog.shop_head, _WIDE_SIDE).spots
        for mask in [resize(spot.outline, *padded.shape[1::-1])[top:-top, left:-left]]
        if spot.presence > 0.5 and area(mask) > _CLOSE / 2 * mask.size
    ]
    return [each for each in detections_of(frame, outlines) if each.fit > 0]


def _reread(frame: Frame, held: list[Detection]) -> list[Detection]:
    """The spotter's fainter spots, and its fuller outlines of what is in doubt."""
    clutter = frame.ground_clutter(frame.spotting)
    for spots in frame.spotting.alternatives():
        tried = 0
        for spot in sorted(spots, key=lambda spot: -spot.presence):
            mask = frame.fitted(spot.outline)
            met = [
                each for each in held if area(mask & each.outline) > 0.3 * min(area(mask), area(each.outline))
            ]
            if any(is_clear(each) or iou(mask, each.outline) > 0.8 for each in met) or not mask.any():
                continue
            if (tried := tried + 1) <= _MOST_TRIED:
                presence = max([spot_chance(frame, spot, clutter), *(each.presence for each in met)])
                held = weigh(held, detections_of(frame, [(mask, presence), *_left_over(met, mask)]), -0.3)
    return held


def _left_over(met: Sequence[Detection], mask: Mask) -> Iterator[tuple[Mask, float]]:
    """What a smaller outline leaves of a likely product may be a second one, and must not vanish."""
    for each in met:
        left, least = each.outline & ~mask, _LEFT_OVER * area(each.outline)
        if each.presence > 0.5 and area(left) > least:
            pieces = components(grow(grow(left, -3), 3), most=1)
            yield from ((piece, each.presence) for piece in pieces if area(piece) > least)


def _joined(frame: Frame, held: list[Detection]) -> list[Detection]:
    """Two neighbours may be the parts of one product: a label and a clear body, a cake and its wrapper."""
    pairs = [pair for pair in combinations(held, 2) if _may_be_one(*pair)]
    tried = 0
    for pair in sorted(pairs, key=lambda pair: sum(each.odds for each in pair)):
        a, b = (next((it for it in held if it.mask is each.mask), None) for each in pair)
        if a is None or b is None or tried == _MOST_TRIED:
            continue
        # A long product may be found as its two ends.
        gap = 6 + 0.5 * min(area(a.outline), area(b.outline)) ** 0.5 * (min(a.odd_shape, b.odd_shape) > 0.7)
        if not (grow(a.outline, gap) & b.outline).any():
            continue
        hull = convex_hull(both := a.outline | b.outline)
        if area(both) > _SOLID * area(hull):
            tried += 1
            whole = detections_of(
                frame, [(grow(grow(both, gap + 2), -gap - 2) & hull | both, max(a.presence, b.presence))]
            )
            # If a part fits better by itself, the other is a stranger, which must not vanish into it.
            if whole and whole[0].fit > max(0, a.fit, b.fit) - 1:
                held = weigh(held, whole, LIMITS.join_lead)
    return held


def _may_be_one(a: Detection, b: Detection) -> bool:
    alike = a.candidates[0].sku == b.candidates[0].sku
    return min(a.fit, b.fit) < (_PART_OF_ITS_LIKE if alike else _PART)


def _halved(frame: Frame, held: list[Detection]) -> list[Detection]:
    """One outline may hold two units that stand flank to flank, or lie end to end.

    Both must earn a name, or half of a stranger would get one by chance.
    """
    doubtful = [
        each for each in held if each.presence > 0.5 and (each.odd_shape > 0.7 or -3 < each.odds < 0.5)
    ]
    worst = sorted(doubtful, key=lambda each: each.fit)[: _MOST_TRIED // 2]
    cuts = [(whole, *halves) for whole in worst for halves in _halves(whole.outline)]
    for pair in filter(None, across_cores(lambda cut: _as_two(frame, *cut), cuts)):
        held = weigh(held, pair, LIMITS.split_lead)
    return held


def _as_two(frame: Frame, whole: Detection, one: Mask, other: Mask) -> list[Detection]:
    first = detections_of(frame, [(one, whole.presence)])
    if not first or first[0].fit <= max(0, whole.fit - 1):
        return []
    second = detections_of(frame, [(other, whole.presence)])
    return first + second if second and second[0].fit > 0 else []


def _halves(mask: Mask) -> Iterator[tuple[Mask, Mask]]:
    """Cut through the middle, along each side of its smallest rectangle."""
    (x, y), _, angle = cv2.minAreaRect(cv2.findNonZero(mask))
    rows, columns = np.ogrid[: len(mask), : mask.shape[1]]
    for turn in np.radians([angle, angle + 90]):
        side = (columns - x) * np.cos(turn) + (rows - y) * np.sin(turn) > 0
        yield mask * side, mask * ~side
