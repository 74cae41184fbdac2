"""A second opinion on a likeness, with no network: keypoints for print, and colours."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.vision.masks import binary_mask

_SIDE = 144  # the root of the area at which every product is searched, so that scales are comparable
_MOST_KEYPOINTS, _ALIKE = 200, 0.8
_OPPONENTS = np.array([[1, -1, 0], [0.58, 0.58, -1.16]]).T / 2**0.5
_CELL, _CELLS, _MOST_CAST = 0.1, 41, 4  # a lamp's cast is at most so many cells
_PLAIN, _PLAIN_STEP = -3.7, 0.25  # the logarithm of fine contrast: between a fruit's skin and lettering


@dataclass(frozen=True, eq=False)
class Keypoints:
    places: Floats
    """Complex numbers, as are the poses."""
    poses: Floats
    """Each one's size and direction."""
    descriptors: Floats


@dataclass(frozen=True, eq=False)
class Marks:
    keypoints: Keypoints
    plainness: float
    """From 0 for lettering to 1 for a bare skin."""
    colours: Floats
    """The root of the share of each ratio of its channels, on a logarithmic grid that a cast only shifts."""


def marks_of(rgba: Pixels) -> Marks:
    """Of an upright cut-out."""
    zoom = _SIDE / (len(rgba) * rgba.shape[1]) ** 0.5
    view = resize(rgba, max(8, round(rgba.shape[1] * zoom)), max(8, round(len(rgba) * zoom)))
    whole = binary_mask(view[..., 3], view[..., 3].max() // 2)
    inner = cv2.erode(whole, np.ones((9, 9), np.uint8), borderValue=(0,))
    inner = inner if inner.any() else whole
    grey = cv2.cvtColor(view, cv2.COLOR_RGBA2GRAY)
    dark, light = np.percentile(grey[inner > 0], [2, 98])
    gain = 220 / max(60, light - dark)
    soft, softer = (cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma) for sigma in (1.8, 5.5))
    contrast = np.log(cv2.mean(cv2.absdiff(soft, softer), inner)[0] / (light + 10) + 0.003)
    colours = view[::3, ::3][whole[::3, ::3] > 0, :3] if whole[::3, ::3].any() else view[0, :, :3]
    logs = np.log(colours + light / 10 + 1)
    cells = np.rint(logs @ _OPPONENTS / _CELL + _CELLS // 2).clip(0, _CELLS - 1).astype(int)
    shares = np.bincount(cells @ (_CELLS, 1), minlength=_CELLS**2).reshape(_CELLS, _CELLS) / len(cells)
    return Marks(
        find_keypoints(cv2.addWeighted(grey, gain, grey, 0, 15 - gain * dark), inner, _MOST_KEYPOINTS),
        float(expit((_PLAIN - contrast) / _PLAIN_STEP)),
        np.sqrt(cv2.GaussianBlur(shares.astype(np.float32), (0, 0), 1.2)),
    )


def other_colours(ours: Marks, theirs: Marks) -> tuple[float, float]:
    """From 0 to 1, how their colours differ in the lamp that suits them best; and how strong its cast is."""
    alike = cv2.matchTemplate(np.pad(ours.colours, _MOST_CAST), theirs.colours, cv2.TM_CCORR).ravel()
    casts = np.hypot(*(np.indices((2 * _MOST_CAST + 1,) * 2) - _MOST_CAST)).ravel() * _CELL
    best = np.argmax(alike - casts**2 / 2)
    return float(np.sqrt(max(0, 1 - alike[best]))), float(casts[best])


def find_keypoints(grey: Pixels, mask: Mask | None, most: int) -> Keypoints:
    points, found = cv2.SIFT.create(most, contrastThreshold=0.02).detectAndCompute(grey, mask)
    x, y, size, angle = np.array([(*it.pt, it.size, it.angle) for it in points], np.float32).reshape(-1, 4).T
    counts = np.asarray(found if points else np.zeros((0, 128)), np.float32)
    # The root of each normalised histogram compares better (Arandjelovic and Zisserman, 2012).
    roots = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    return Keypoints(x + 1j * y, size * np.exp(1j * np.radians(angle)), roots)


def agreeing(ours: Keypoints, theirs: Keypoints) -> int:
    """The most places that match and also agree on one pose. The slack grows with distance, since packs bend.

    Each match implies a whole pose by itself, so every one is tried and nothing is drawn at random.
    """
    if not (len(ours.places) and len(theirs.places)):
        return 0
    alike = ours.descriptors @ theirs.descriptors.T
    best = alike.argmax(axis=1)
    mutual = (alike.argmax(axis=0)[best] == np.arange(len(best))) & (alike.max(axis=1) > _ALIKE)
    here, there = ours.places[mutual], theirs.places[best[mutual]]
    turns = theirs.poses[best[mutual]] / ours.poses[mutual]
    ways, zooms = there - there[:, None], np.log(np.abs(turns))
    agree = np.abs(ways - (here - here[:, None]) * turns[:, None]) < 6 + 0.25 * np.abs(ways)
    agree &= np.square(zooms - zooms[:, None]) + np.square(np.angle(turns / turns[:, None])) < 0.25
    agree &= np.abs(zooms)[:, None] < 0.7
    return len(np.unique(np.round(here[agree[agree.sum(axis=1).argmax()]] / 3))) if mutual.any() else 0
