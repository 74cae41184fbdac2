"""How things move from one frame to the next, by sparse optical flow. Boxes are left, top, right, bottom."""

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask
from twicelook.core.boxes import over_union

_ROUND_TRIP = 1.5  # px by which a point may miss its start when it is followed there and back
_GRID = np.stack(np.meshgrid(*[np.linspace(0.15, 0.85, 5)] * 2), axis=2).reshape(-1, 2)
_FEWEST = 5  # points
_STILL = 0.2  # px
_SPREAD = 0.25  # of the picture: the least that the points of a moving scene span


def _flow(before: Mask, after: Mask, points: Floats) -> tuple[Floats, Floats]:
    """Where the points have gone, and whether each can be trusted."""
    start = np.ascontiguousarray(points, np.float32)
    there, found, _ = cv2.calcOpticalFlowPyrLK(before, after, start, start.copy(), winSize=(13, 13))
    back, returned, _ = cv2.calcOpticalFlowPyrLK(after, before, there, there.copy(), winSize=(13, 13))
    return there, np.logical_and(found, returned).ravel() & (np.abs(back - start).max(axis=1) < _ROUND_TRIP)


def median_flow(before: Mask, after: Mask, box: Floats) -> Floats | None:
    """The box in the later of two grey pictures, or None if it cannot be followed (Kalal et al., 2010)."""
    inside = np.clip(box, 0, before.shape[::-1] * 2)
    points = inside[:2] + _GRID * (inside[2:] - inside[:2])
    there, good = _flow(before, after, points)
    if good.sum() < _FEWEST:
        return None
    return np.asarray(box + np.tile(np.median((there - points)[good], axis=0), 2))


def scene_motion(before: Mask, after: Mask) -> Floats | None:
    """The 2 x 3 similarity by which the whole scene has moved, or None if it stands or cannot be followed.

    A person can fill half of a picture, so the scene stands if a good part of it does.
    """
    points = cv2.goodFeaturesToTrack(before, 70, 0.01, max(before.shape) / 18)
    if points is None or len(points := points.reshape(-1, 2)) < 2 * _FEWEST:
        return None
    there, good = _flow(before, after, points)
    points, there = points[good], there[good]
    if len(points) < 2 * _FEWEST or np.mean(np.abs(there - points).max(axis=1) < _STILL) > 0.3:
        return None
    motion, agree = cv2.estimateAffinePartial2D(points, there, ransacReprojThreshold=1)
    if motion is None or agree.mean() < 0.5:
        return None
    return motion if np.ptp(points[agree.ravel() > 0], axis=0).prod() > _SPREAD * before.size else None


def moved_by(motion: Floats, box: Floats) -> Floats:
    """An upright box after a similarity."""
    middle = motion[:2, :2] @ middle_of(box) + motion[:2, 2]
    half = np.hypot(*motion[0, :2]) * (box[2:] - box[:2]) / 2
    return np.asarray(np.r_[middle - half, middle + half])


def grown(box: Floats, share: float) -> Floats:
    """By that share of its width and height, on each side."""
    return np.asarray(box + share * (box - box[[2, 3, 0, 1]]))


def middle_of(box: Floats) -> Floats:
    """Its x and y."""
    return np.asarray((box[:2] + box[2:]) / 2)


def size_of(box: Floats) -> float:
    """The root of its area, in pixels. It is above 0 even for an empty box."""
    return float(np.sqrt(max(1e-6, (box[2] - box[0]) * (box[3] - box[1]))))


def distance(a: Floats, b: Floats) -> float:
    """Between their middles, in sizes of the larger: from 0 up, and about 1 for like boxes that touch."""
    return float(np.linalg.norm(middle_of(a) - middle_of(b))) / max(size_of(a), size_of(b))


def share_within(a: Floats, b: Floats) -> float:
    """The share of ``a`` that lies in ``b``, from 0 to 1."""
    return float((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()) / size_of(a) ** 2


def overlap(a: Floats, b: Floats) -> float:
    """Intersection over union, from 0 to 1."""
    return over_union(share_within(a, b) * size_of(a) ** 2, size_of(a) ** 2, size_of(b) ** 2)


def part_of(picture: Mask, box: Floats) -> Mask:
    """What the box holds of the picture, and at least one pixel."""
    left, top, right, bottom = np.rint(box).clip(0, np.array(picture.shape[1::-1] * 2) - 1).astype(int)
    return picture[top : bottom + 1, left : right + 1]
