"""The parts of a synthetic photo: grounds, goods and shadows. Arrays here are float32 from 0 to 1."""

import string

import cv2
import numpy as np

from twicelook.core.arrays import resize
from twicelook.synthesis.brushes import (
    blur,
    colour,
    field,
    flat,
    mix,
    pick,
    recolour,
    shade,
    texture,
)
from twicelook.synthesis.grounds import drawn_ground


def ground(rng, photos, side):
    def one():
        return texture(rng, pick(rng, photos), side) if rng.random() < 0.6 else drawn_ground(rng, side)

    near = one()
    if rng.random() < 0.45:  # a table's edge, or a horizon
        corners = np.c_[[-1, rng.uniform(0.1, 0.9), 2], rng.uniform(0.1, 0.75) + rng.normal(0, 0.15, 3)]
        far = np.zeros((side, side), np.float32)
        cv2.fillPoly(far, [np.int32(np.r_[corners, [[2, -1], [-1, -1]]] * side)], 1)
        near = mix(near, blur(one(), rng.uniform(0.3, 3)), blur(far, rng.uniform(0.6, 2.5)))
    return near


def package(rng, material):
    """A printed carton, can or pouch: the picture on it is not a product of its own."""
    side = 320
    face = texture(rng, pick(rng, material.photos), side) if rng.random() < 0.5 else flat(side, colour(rng))
    for _ in range(rng.integers(3)):
        top = rng.integers(side)
        face[top : top + rng.integers(10, 120)] = colour(rng)
    if rng.random() < 0.6:
        face = mix(face, *place(rng, pick(rng, material.cutouts), side, 0.4, rng.uniform(0.35, 0.65, 2)))
    face = np.uint8(face.clip(0, 1) * 255)
    for _ in range(rng.integers(1, 6)):
        word = "".join(rng.choice(list(string.ascii_letters), rng.integers(3, 9)))
        at = (int(rng.integers(30, 150)), int(rng.integers(60, 290)))
        cv2.putText(
            face, word, at, int(rng.integers(8)), rng.uniform(0.5, 2), (colour(rng) * 255).tolist(), 2
        )
    alpha, gain = np.zeros((side, side), np.uint8), np.ones((side, side), np.float32)
    if rng.random() < 0.5:
        front = np.array([[20, 70], [240, 70], [240, 300], [20, 300]]) + rng.normal(0, 7, (4, 2))
        back = np.add(front, (rng.uniform(5, 60), -rng.uniform(5, 50)))
        for quad in ([*front[:2], *back[1::-1]], [*front[1:3], *back[2:0:-1]], front):
            cv2.fillPoly(alpha, [np.int32(quad)], 255, cv2.LINE_AA)
            cv2.fillPoly(gain, [np.int32(quad)], rng.uniform(0.5, 1.1))
    else:
        rim, foot = int(rng.integers(8, 40)), int(rng.integers(100, 140))
        body = np.int32([[20, 50], [300, 50], [160 + foot, 270], [160 - foot, 270]])
        cv2.fillPoly(alpha, [body], 255, cv2.LINE_AA)
        cv2.ellipse(alpha, (160, 270), (foot, rim), 0, 0, 360, 255, -1, cv2.LINE_AA)
        cv2.ellipse(alpha, (160, 50), (140, rim), 0, 0, 360, 255, -1, cv2.LINE_AA)
        cv2.ellipse(face, (160, 50), (140, rim), 0, 0, 360, (colour(rng) * 255).tolist(), -1, cv2.LINE_AA)
        gain *= 0.55 + 0.5 * np.sin(np.linspace(0, np.pi, side, dtype=np.float32))
    rgba = np.dstack([np.uint8(shade(face, gain).clip(0, 255)), alpha])
    return resize(rgba, int(side * rng.uniform(0.45, 1.2)), side)


def place(rng, rgba, side, extent, centre, anchor=None, upright=False):
    """Colours and alpha of a cut-out, ``extent`` frames long, with its ``anchor`` at ``centre``."""
    scale = float(extent * side / max(rgba.shape[:2]))
    anchor = np.array(rgba.shape[1::-1]) / 2 if anchor is None else anchor
    if scale < 0.7:
        rgba = resize(rgba, max(2, round(rgba.shape[1] * scale)), max(2, round(rgba.shape[0] * scale)))
        anchor, scale = anchor * scale, 1
    angle = rng.normal(0, 2 if upright else 7) if upright or rng.random() < 0.75 else rng.uniform(0, 360)
    linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] * (rng.choice([1, -1]), 1)
    moved = cv2.warpAffine(rgba, np.c_[linear, np.array(centre) * side - linear @ anchor], (side, side))
    *channels, alpha = cv2.split(np.float32(moved) / 255)
    if scale > 1.2:
        alpha = ((alpha - 0.5) * scale + 0.5).clip(0, 1)
    light = 1 + field(rng, side, 3) * rng.uniform(0, 0.18)
    return shade(recolour(rng, cv2.merge(channels)), light), alpha


def stand(rng, canvas, pixels, alpha):
    """Lay a product on the canvas, with the shadows and the reflection that are not part of it."""
    side = len(alpha)
    _, top, _, height = cv2.boundingRect(np.uint8(alpha > 0.5))
    foot = top + height * rng.uniform(0.88, 1)
    if rng.random() < 0.15:
        mirror = np.array([[1, 0, 0], [0, -1, 2 * foot]])
        faded = blur(cv2.warpAffine(alpha, mirror, (side, side)), 2) * rng.uniform(0.1, 0.45)
        canvas = mix(canvas, blur(cv2.warpAffine(pixels, mirror, (side, side)), 2), faded)
    for _ in range(rng.choice(4, p=[0.12, 0.33, 0.35, 0.2])):
        if rng.random() < 0.5:
            lean, length = rng.normal(0, 0.6), rng.uniform(0.1, 0.7) * rng.choice([1, -1])
            matrix, sigma = [[1, lean, -lean * foot], [0, length, foot * (1 - length)]], rng.uniform(0.8, 9)
        else:
            reach = rng.uniform(1, 12)
            matrix, sigma = np.c_[np.eye(2), rng.normal((0, reach / 2), reach)], reach * rng.uniform(0.2, 1.2)
        shadow = blur(cv2.warpAffine(alpha, np.array(matrix), (side, side)), max(0.6, sigma))
        canvas = shade(canvas, 1 - shadow * rng.uniform(0.15, 0.8))
    return mix(canvas, pixels, alpha)
