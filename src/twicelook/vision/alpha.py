"""Laying a cut-out on a new background without a fringe."""

from collections.abc import Iterator

import cv2
import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels
from twicelook.vision.masks import Window, binary_mask, grow

_SPILL = 3  # px; a soft lens and JPEG's halved colour carry the ground's tint so far into the product
_FAINT_TINT = 15  # levels; a ground that differs less from the product leaves nothing that shows


def sigmoid(logits: Floats) -> Floats:
    """Each logit as a chance from 0 to 1, in the same shape."""
    powers = -np.clip(logits, -20, 20, dtype=np.float32)
    return np.asarray(1 / (1 + cv2.exp(powers))) if powers.size else powers  # OpenCV 5.0 would give None


def composite(pixels: Pixels, alpha: Mask, background: tuple[int, int, int]) -> Pixels:
    """The product on a plain colour, at the same size. ``alpha`` runs from 0 to 255.

    An edge pixel is part old backdrop. That part is swapped for the new colour, so none spills over.
    """
    result, colour = np.empty_like(pixels), np.array(background, np.float32)
    result[:] = np.full(pixels.shape[1:], background, np.uint8)  # whole rows copy far faster than pixels
    cv2.copyTo(pixels, binary_mask(alpha), result)
    for tile, context, inner in outline_tiles(alpha, 12):
        seen, share = (
            pixels[context.slices].astype(np.float32),
            alpha[context.slices].astype(np.float32) / 255,
        )
        product, ground = _nearby(seen, share)[inner], _nearby(seen, 1 - share)[inner]
        a, rim = cv2.merge([share[inner]] * 3), 1 - grow(share, -_SPILL)[inner]
        own = seen[inner] - a * product - (1 - a) * ground
        # The more of a pixel is product, the more its own colour counts against its neighbours'.
        product += a * (own - _spill(own, ground - product, rim))
        result[tile.slices] = np.rint(a * product.clip(0, 255) + (1 - a) * colour)
    return result


def _nearby(colours: Floats, share: Floats) -> Floats:
    """The colour of one side of the outline, from beyond the spill wherever that side is thick enough."""
    weight = grow(share, -_SPILL) ** 4 + 1e-2 * grow(share, -1) ** 4 + 1e-4 * share**2
    total = cv2.GaussianBlur(colours * cv2.merge([weight] * 3), (17, 17), 3)
    return np.asarray(total / cv2.merge([cv2.GaussianBlur(weight, (17, 17), 3) + 1e-12] * 3))


def _spill(own: Floats, to_ground: Floats, rim: Floats) -> Floats:
    """What is left of the ground in the rim. Its tint tells it from the product's own light and shade."""
    own_light, light = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (own, to_ground))
    tint = to_ground - cv2.merge([light] * 3)

    def along(tint: Floats, colours: Floats) -> Floats:
        return cv2.transform(tint * colours, np.ones((1, 3)))

    share = rim * along(tint, own - cv2.merge([own_light] * 3)) / (along(tint, tint) + _FAINT_TINT**2)
    share = share.clip(0, 1)
    lit = (own_light * light / (light * light + 1)).clip(0, share) * light
    return np.asarray(tint * cv2.merge([share] * 3) + cv2.merge([lit] * 3))


def outline_tiles(alpha: Mask, margin: int) -> Iterator[tuple[Window, Window, tuple[slice, slice]]]:
    """Tight windows that cover the outline: each, itself with a margin, and where it lies in that."""
    outline = grow(cv2.inRange(alpha, np.array(1), np.array(254)) | (grow(alpha, 1) - grow(alpha, -1)), 3)
    step = 160
    for top in range(0, alpha.shape[0], step):
        for left in range(0, alpha.shape[1], step):
            x, y, w, h = cv2.boundingRect(outline[top : top + step, left : left + step])
            if w:
                tile = Window(left + x, top + y, left + x + w, top + y + h)
                context = tile.grown(margin, alpha.shape)
                x, y = tile.left - context.left, tile.top - context.top
                yield tile, context, Window(x, y, x + w, y + h).slices
