"""Put the product on pure white: by lifting a ground that is nearly white, or by cutting the product out."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from twicelook.agent import Gate
from twicelook.core.arrays import Pixels
from twicelook.core.timers import stage
from twicelook.cutout.location import ProductLocation
from twicelook.cutout.methods import Cutout, cut_by_grabcut, cut_by_key, cut_by_networks, cut_with_advice
from twicelook.models.networks import Networks
from twicelook.photos.fixes.fix import Edit, Fix, FixRequest
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.records import Code
from twicelook.photos.render import Draft, Layer
from twicelook.vision.masks import binary_mask, grow, resize_like

LIFT, PERSON = "lift", "person"


class CutoutMethod(NamedTuple):
    suits: Callable[[ProductLocation, Networks], object]
    cut: Callable[[PhotoAnalysis], Cutout]


def _by_person(photo: PhotoAnalysis) -> Cutout:
    assert photo.location.cut is not None
    return photo.location.cut


def _by_key(photo: PhotoAnalysis) -> Cutout:
    where = photo.location
    assert where.key is not None
    return cut_by_key(photo.pixels, where.key.product, photo.networks, offline=bool(where.missing_models))


def _by_own_network(photo: PhotoAnalysis) -> Cutout:
    assert photo.networks.cut_out is not None
    pixels = _unclipped(photo)
    advice = photo.networks.cut_out.mask(pixels)
    return cut_with_advice(pixels, advice, photo.subject, photo.networks, photo.location.hands)


def _by_networks(photo: PhotoAnalysis) -> Cutout:
    where = photo.location
    return where.cut or cut_by_networks(_unclipped(photo), photo.subject, photo.networks, where.hands)


def _unclipped(photo: PhotoAnalysis) -> Pixels:
    return photo.pixels if photo.location.unclipped is None else photo.location.unclipped


CUTOUT_METHODS = {
    PERSON: CutoutMethod(lambda where, _: where.cut and where.cut.by_person and not where.white, _by_person),
    "own_network": CutoutMethod(
        lambda where, networks: networks.cut_out and not where.missing_models, _by_own_network
    ),
    "key": CutoutMethod(lambda where, _: where.key and where.by == "key" and not where.white, _by_key),
    "grabcut": CutoutMethod(
        lambda where, _: where.missing_models,
        lambda photo: cut_by_grabcut(photo.pixels, photo.subject, photo.networks),
    ),
    "networks": CutoutMethod(lambda where, _: not where.missing_models, _by_networks),
}
"""In the order in which they are tried."""


def _methods(photo: PhotoAnalysis) -> list[str]:
    where = photo.location
    suited = [name for name, method in CUTOUT_METHODS.items() if method.suits(where, photo.networks)]
    if PERSON in suited:  # nothing overrules a person's outline
        return [PERSON]
    return [LIFT, *suited] if where.white and where.key else suited


@stage("cut out")
def cut_of(photo: PhotoAnalysis, method: str) -> Cutout:
    return photo.with_weights(lambda: CUTOUT_METHODS[method].cut(photo))


def _replace(request: FixRequest) -> Edit:
    photo, method = request.photo, request.method or ""
    if method == LIFT:
        return _lift(photo)
    cut = cut_of(photo, method)
    alpha = resize_like(cut.alpha, photo.pixels)
    damage, doubt = (cut.damage.chance, cut.damage.map) if cut.damage else (0.0, None)
    return Edit(Draft(Layer(photo.pixels, alpha)), ProductLocation(alpha, "cut"), _gates(cut), damage, doubt)


def reviewed() -> Gate:
    return Gate.at_least("outline_reviewed", 1, 1, "A person stands for the outline.")


def _gates(cut: Cutout) -> list[Gate]:
    if cut.damage is None:
        return [reviewed()]
    detail = f"The chance that the cut-out loses a part or keeps some background is {cut.damage.chance:.0%}."
    return [Gate.at_most("cut_out_sound", cut.damage.chance, LIMITS.damage, detail)]


def _lift(photo: PhotoAnalysis) -> Edit:
    """Nothing is cut, so white, thin and clear parts stay, and so does a soft shadow."""
    key, pixels = photo.location.key, photo.pixels
    assert key is not None
    ink = cv2.bitwise_not(cv2.divide(pixels, photo.backdrop.drawn(pixels.shape), scale=255))
    kept = cv2.blur(grow(key.marks, 4), (7, 7))
    lifted = cv2.bitwise_not(cv2.multiply(ink, cv2.merge([resize_like(kept, pixels)] * 3), scale=1 / 255))
    # The product keeps its own pixels: lifting a pale one with its ground would burn it out.
    core = resize_like(cv2.blur(grow(key.product, -4), (5, 5)), pixels).astype(np.float32)
    lifted = cv2.blendLinear(pixels, lifted, core, 255 - core)
    share = cv2.mean(binary_mask(kept), key.edges)[0] / 255
    detail = f"The mask made from colour holds {share:.1%} of the one made from edges."
    return Edit.of(
        lifted,
        replace(photo.location, cut=None),
        [Gate.at_least("masks_agree", share, LIMITS.edges_kept, detail)],
    )


REPLACE_BACKGROUND = Fix("replace_background", (Code.BACKGROUND,), _replace, LIMITS.colour_by_edges, _methods)
