"""A picture with known products, as the spotter's inputs and the answers wanted of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.models.dinov2 import PATCH, Dinov2
from twicelook.models.spotter import CELLS, EllipseSpotter
from twicelook.synthesis.baskets import UNDECIDED
from twicelook.vision.masks import binary_mask

SHAPES = (22 * PATCH, 22 * PATCH), (29 * PATCH, 17 * PATCH), (17 * PATCH, 29 * PATCH)
"""Height and width of the pictures that have about as many patches as the spotter sees."""


@dataclass(frozen=True)
class Example:
    patches: Floats
    steps: Floats
    """The features are kept in 8 bits, so that all examples fit in memory. This is each one's step."""
    pixels: Floats
    answers: Floats
    """For each cell: how much is product; whether that counts; the weight of its vote; the way to the
    centre (2); the logarithm of the spread (3); and the inverse of the spread (3)."""


def make_example(pixels: Pixels, owners: Mask) -> Example:
    """``owners`` is as in a simulated basket."""
    inputs = EllipseSpotter(Dinov2()).encode(pixels)
    rows, columns = (CELLS * length for length in inputs["patches"].shape[2:])
    owners = cv2.resize(owners, (4 * columns, 4 * rows), interpolation=cv2.INTER_NEAREST_EXACT)
    answers = np.zeros((11, rows, columns), np.float32)
    answers[1] = resize(binary_mask(owners == UNDECIDED, 0), columns, rows) < 64
    y, x = np.indices((rows, columns))
    for number in np.setdiff1d(owners, [0, UNDECIDED]):
        mask = binary_mask(owners == number, 0)
        share = resize(mask, columns, rows) / 255
        answers[0] += share
        if not (own := share > 0.55).any():
            continue
        moments = cv2.moments(mask, binaryImage=True)
        centre = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] - 1.5) / 4
        covariance = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
        variances, axes = np.linalg.eigh(covariance / moments["m00"] / 16 + 0.05 * np.eye(2))
        (a, shear), (_, b) = axes * (np.log(variances) / 2) @ axes.T
        inverse = axes / np.sqrt(variances) @ axes.T
        # Small products have few cells, and matter as much as large ones.
        answers[2, own] = np.count_nonzero(own) ** -0.6
        answers[3, own], answers[4, own] = centre[0] - x[own], centre[1] - y[own]
        answers[5:, own] = np.r_[(a + b) / 2, (a - b) / 2, shear, inverse.ravel()[[0, 1, 3]]][:, None]
    steps = np.abs(inputs["patches"][0]).max(axis=(1, 2), keepdims=True) / 127
    patches = np.rint(inputs["patches"][0] / steps).astype(np.int8).transpose(1, 2, 0).copy()
    return Example(patches, steps, inputs["pixels"][0].astype(np.float16), answers)


def unsure_of_the_ground(example: Example) -> Example:
    """For a picture in which some goods have no outline."""
    example.answers[1] *= example.answers[0] > 0.1
    return example
