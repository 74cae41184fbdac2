"""Ways to cut a product out. Each gives an alpha, with the chance that it is damaged."""

from dataclasses import dataclass

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, shrink
from twicelook.cutout.belief import VIEW_SIDE, Belief, look, look_closer, view_of, window_round
from twicelook.cutout.damage import Damage, chance_of_damage, doubt_map, weigh
from twicelook.cutout.matte import full_alpha, tidied
from twicelook.cutout.own_network import advised
from twicelook.models.networks import Networks
from twicelook.vision.alpha import sigmoid
from twicelook.vision.masks import Window, binary_mask, crop_mask, grow, in_frame, opened, resize_like

_FIRM = 6.0  # the log-odds that a mask of only 0 and 255 is given
_THIN = 10  # px of the view: the radius below which a part is too thin for the networks to judge
_LAPS = 7  # px of the view: half the width by which a hand's map may lap over a product
_GRABCUT_SIDE, _GRABCUT_REACH, _GRABCUT_ROUNDS = 336, 12, 3


@dataclass(frozen=True)
class Cutout:
    alpha: Mask
    damage: Damage | None
    """None for an outline that a person stands for."""

    @property
    def by_person(self) -> bool:
        return self.damage is None

    def cropped(self, window: Window, shape: tuple[int, ...], size: tuple[int, int]) -> "Cutout":
        """For that window of a picture of that shape, drawn at ``size``."""
        damage = self.damage and Damage(
            self.damage.chance, shrink(crop_mask(self.damage.map, window, shape, size), VIEW_SIDE)
        )
        return Cutout(crop_mask(self.alpha, window, shape, size), damage)


def cut_by_networks(pixels: Pixels, rough: Mask, networks: Networks, excluded: Mask | None = None) -> Cutout:
    """``rough`` is the finder's map, from 0 to 255."""
    belief = believed(pixels, rough, networks, excluded)
    return _finished(pixels, belief, belief.logits, networks)


def cut_with_advice(
    pixels: Pixels, advice: Mask, rough: Mask, networks: Networks, excluded: Mask | None = None
) -> Cutout:
    """With a say for another network's mask."""
    belief = believed(pixels, rough, networks, excluded)
    belief = advised(belief, belief.of_window(advice, pixels.shape))
    return _finished(pixels, belief, belief.logits, networks)


def cut_by_key(pixels: Pixels, keyed: Mask, networks: Networks, offline: bool = False) -> Cutout:
    """What differs from a plain backdrop, judged by the networks or, if they are missing, by GrabCut."""
    belief = _grabcut_belief(pixels, keyed) if offline else look(pixels, keyed, networks)
    logits = _firm(belief.of_window(keyed, pixels.shape))
    # A key sees thin parts better than any network does, so there it needs no support.
    body = binary_mask(logits, 0)
    return _finished(pixels, belief.overruled(grow(body & ~opened(body, _THIN), 4), logits), logits, networks)


def cut_by_grabcut(pixels: Pixels, rough: Mask, networks: Networks) -> Cutout:
    """Colour models seeded by the rough mask, and judged by how far they stray from it."""
    belief = _grabcut_belief(pixels, rough)
    return _finished(pixels, belief, belief.outlined, networks)


def cut_by_person(pixels: Pixels, outline: Mask, networks: Networks) -> Cutout:
    """Only the edge is refined."""
    window = window_round(outline, pixels)
    view = view_of(pixels, window)
    drawn = crop_mask(outline, window, pixels.shape, (view.shape[1], len(view)))
    alpha = networks.edges.refine(view, sigmoid(_firm(drawn)))
    return Cutout(
        in_frame(full_alpha(pixels[window.slices], alpha, networks.edges), window, pixels.shape), None
    )


def believed(pixels: Pixels, rough: Mask, networks: Networks, excluded: Mask | None) -> Belief:
    """A close look, and a closer one where it leaves doubt. ``excluded`` is known not to be product."""
    belief = look_closer(pixels, look(pixels, rough, networks), networks)
    if excluded is None:
        return belief
    outside = binary_mask(belief.of_window(excluded, pixels.shape))
    # A hand's map is coarse. Where it only laps over the outline, the decoder knows better.
    both = outside & binary_mask(belief.logits, 0)
    outside &= ~both | grow(opened(both, _LAPS), 2 * _LAPS)
    return belief.overruled(outside, np.minimum(belief.logits, -_FIRM))


def _finished(pixels: Pixels, belief: Belief, logits: Floats, networks: Networks) -> Cutout:
    """It is judged at full size, where the edge network may have erased a thin part."""
    window = belief.window
    alpha = full_alpha(pixels[window.slices], tidied(logits), networks.edges)
    evidence, wrong = weigh(alpha, belief)
    doubt = shrink(in_frame(doubt_map(wrong), window, pixels.shape), VIEW_SIDE)
    return Cutout(in_frame(alpha, window, pixels.shape), Damage(chance_of_damage(evidence), doubt))


def _firm(mask: Mask) -> Floats:
    return np.asarray(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.8) * (2 * _FIRM / 255) - _FIRM)


def _grabcut_belief(pixels: Pixels, seed: Mask) -> Belief:
    """For want of the networks, the seed and GrabCut are the opinions. Where they differ, it is a toss-up."""
    view = view_of(pixels, window := window_round(seed, pixels))
    small = shrink(view, _GRABCUT_SIDE)
    seeded = binary_mask(crop_mask(seed, window, pixels.shape, (small.shape[1], len(small))))
    labels = np.full(small.shape[:2], cv2.GC_BGD, np.uint8)
    labels[grow(seeded, _GRABCUT_REACH) > 0] = cv2.GC_PR_BGD
    labels[grow(seeded, _GRABCUT_REACH // 4) > 0] = cv2.GC_PR_FGD
    labels[[0, -1]] = labels[:, [0, -1]] = cv2.GC_BGD
    cv2.setRNGSeed(0)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(small, labels, (0, 0, 0, 0), *models, _GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK)
    first, second = (resize_like(_firm(mask), view) for mask in (seeded, binary_mask(labels & 1, 0)))
    return Belief(window, view, (first + second) / 2, (first * second < 0).astype(np.float32), first, second)
