"""The little that is kept of a photo, to group it with others and rank it among them."""

from contextlib import suppress
from datetime import datetime
from typing import Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from twicelook.core.arrays import Floats, resize
from twicelook.core.errors import ModelsUnavailableError
from twicelook.cutout.location import PATCHES
from twicelook.media.decode import taken_at
from twicelook.models.dinov2 import WIDTH
from twicelook.models.protocols import Patches
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.pipeline import AnalysedPhoto
from twicelook.vision.colour import to_lab
from twicelook.vision.masks import binary_mask, bounding_box, crop_mask, frame_contact, grow, iou, resize_like

_THUMBNAIL = 200, 200
_ENOUGH = 500  # px across the product
_SAME_CAST = 0.08  # between the logarithms of two photos' gains: a step of about 300 K indoors


class View(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    features: bytes = b""
    """In 8 bits: DINOv2's of the picture, the product and its ground, then the product's colours."""
    traits: dict[str, float] = {}
    """What speaks against it as a main photo."""
    balance: list[float] = []
    """The logarithms of the gains that would take out its cast, if it shows one."""
    taken: datetime | None = None
    on_white: bool = False

    @classmethod
    def of(cls, photo: AnalysedPhoto, in_full: bool = True) -> Self:
        """Unless it is wanted ``in_full``, no network runs that finding the product has not needed."""
        seen, where, features = photo.analysis, photo.analysis.location, b""
        traits = _flaws(seen)
        if where.patches or (in_full and not where.missing_models):
            with suppress(ModelsUnavailableError):
                patches = where.patches or seen.with_weights(
                    lambda: seen.networks.encoder.encode(seen.small, PATCHES)
                )
                traits, features = traits | _viewpoint(seen, patches), _features(seen, patches).tobytes()
        light, gains = seen.light_in_place, np.log(seen.light_in_place.balance)
        return cls(
            features=features,
            traits={name: round(float(value), 3) for name, value in traits.items()},
            balance=(gains - gains.mean()).round(3).tolist() if light.cast else [],
            taken=taken_at(photo.data) if photo.data else None,
            on_white=where.white,
        )

    @property
    def directions(self) -> Floats:
        """Four rows of length 1, or of 0 if the networks were missing."""
        return _unit(
            np.frombuffer(self.features or bytes(4 * WIDTH), np.int8).reshape(4, -1).astype(np.float32)
        )


def _flaws(seen: PhotoAnalysis) -> dict[str, float]:
    where, box, (height, width) = seen.location, seen.box, seen.pixels.shape[:2]
    outline = binary_mask(crop_mask(seen.subject, box, seen.pixels.shape, _THUMBNAIL))
    grey = cv2.cvtColor(resize(seen.pixels[box.slices], *_THUMBNAIL), cv2.COLOR_RGB2GRAY)
    return {
        "cut_off": seen.truncated if seen.product is not None else 1,
        "at_edge": min(1, frame_contact(seen.subject, 3)) ** 0.5,
        "close_up": where.subject.chances["close_up"] ** 0.5 if where.subject else 0,
        "held": where.hands is not None,
        "blur": min(2, max(0, seen.sharpness.blur / LIMITS.blur - 0.5)),
        "small": max(0, 1 - 2 * max(box.width / width, box.height / height), 1 - box.extent / _ENOUGH),
        "gloomy": seen.gloomy or seen.light_in_place.gain > LIMITS.gain,
        "off_centre": abs((box.left + box.right) / width - 1),
        # A back or an underside has less to show than a front, and a side is less even.
        "blank": -np.log1p(cv2.mean(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), grow(outline, -3))[0]) / 2,
        "uneven_outline": 1 - iou(outline, cv2.flip(outline, 1)),
    }


def _viewpoint(seen: PhotoAnalysis, patches: Patches) -> dict[str, float]:
    grid = _unit(patches.grid[..., -WIDTH:])
    share = resize_like(seen.subject, grid) / 255
    part = bounding_box(seen.subject, grid.shape).slices
    both = share[part] * share[part][:, ::-1] + 1e-6
    # From above, the floor lies all round it. From the front, there is a wall behind.
    rise = np.linspace(1, -1, len(grid))[:, None]
    above, below = (_unit(np.tensordot((1 - share) * r.clip(0) ** 2 + 1e-4, grid, 2)) for r in (rise, -rise))
    mirrored = (grid[part] * grid[part][:, ::-1]).sum(axis=2)
    return {"uneven_face": 1 - np.average(mirrored, weights=both), "from_above": above @ below}


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(1e-6, np.linalg.norm(vectors, axis=-1, keepdims=True)))


def _features(seen: PhotoAnalysis, patches: Patches) -> Floats:
    grid = patches.grid[..., -WIDTH:]
    share = resize_like(seen.subject, grid) / 255
    lab = to_lab(seen.tones.colours[::5]).clip([0, -47, -47], [99, 47, 47])
    counts = np.histogramdd(lab, (6, 8, 8), [(0, 100), (-48, 48), (-48, 48)])[0]
    for axis in range(3):  # another light moves a colour into the next bin
        counts = np.apply_along_axis(np.convolve, axis, counts, [1, 4, 1], "same")
    parts = (np.tensordot(each + 1e-3, grid, 2) for each in (share, 1 - share))
    rows = np.array([patches.summary, *parts, np.sqrt(counts.ravel() + 1e-9)])
    return np.asarray(np.rint(127 * rows / np.abs(rows).max(axis=1, keepdims=True)), np.int8)


def share_a_cast(views: list[View]) -> bool:
    """Whether one correction suits all of an item's photos. Any other would show it in two colours."""
    balances = [view.balance for view in views]
    return bool(balances) and all(balances) and bool(np.ptp(balances, axis=0).max() < _SAME_CAST)
