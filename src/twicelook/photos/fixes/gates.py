"""Whether a fix stays. The loop itself holds the first gate: that the policy permits it."""

from collections.abc import Sequence

import cv2
import numpy as np

from twicelook.agent import Gate
from twicelook.core.arrays import Floats, resize
from twicelook.core.timers import stage
from twicelook.photos.fixes import Edit, Fix
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.assessment import Assessment
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.records import Code
from twicelook.vision.colour import LUMINANCE, darkest_channel, delta_e, to_levels, to_linear
from twicelook.vision.masks import binary_mask, crop_mask, grow

_THUMBNAIL = 96, 96
_WHITE = 250


@stage("gates")
def judge(fix: Fix, before: Assessment, after: Assessment, edit: Edit, keeps_ground: bool) -> list[Gate]:
    # A small product that a person has overruled is better cropped as closely as may be than not at all.
    excused = after.overruled & {Code.FRAMING}
    left = [code for code in fix.cures if code in after.defects and code not in excused]
    # A truer outline can show that the framing was off all along, and a truer white that light was lacking.
    cured_later = (Code.FRAMING, Code.TOO_DARK) if Code.COLOUR_CAST in fix.cures else (Code.FRAMING,)
    # A crop or a cut-out leaves the product's pixels alone, so a mild flaw that it shows was there before.
    now = after.stopping if fix.moves_product or Code.BACKGROUND in fix.cures else after.defects
    new = [code for code in now if code not in (*before.defects, *fix.cures, *cured_later)]
    wrong = [after.defects[code].message for code in new]
    if fix.changes_lightness and keeps_ground and not before.photo.backdrop.plain:
        burnt = _burnt(after.photo) - _burnt(before.photo)
        wrong += [f"Another {burnt:.0%} of the picture is burnt out."] * (burnt > LIMITS.newly_burnt)
    moved = colour_moved(fix, before.photo, after.photo)
    return [
        *edit.mask_gates,
        Gate.at_most("defect_gone", len(left), 0, _listed(after, left, "The defect is gone.")),
        Gate.at_most("no_new_defect", len(wrong), 0, " ".join(wrong) or "Nothing else got worse."),
        Gate.at_most(
            "colour_kept", moved, fix.colour_budget, f"The product's colour moved by delta-E {moved:.1f}."
        ),
    ]


def _burnt(photo: PhotoAnalysis) -> float:
    return float(np.mean(darkest_channel(photo.thumbnail) > _WHITE))


def colour_moved(fix: Fix, before: PhotoAnalysis, after: PhotoAnalysis) -> float:
    """The mean delta-E over the product, on thumbnails, where grain and sharpness do not count."""
    was = resize(before.pixels[(before if fix.moves_product else after).box.slices], *_THUMBNAIL)
    now = resize(after.pixels[after.box.slices], *_THUMBNAIL)
    inner = grow(binary_mask(crop_mask(after.subject, after.box, after.pixels.shape, _THUMBNAIL), 250), -1)
    if not cv2.countNonZero(inner):
        return 0.0
    old: Floats = was[inner > 0]
    new: Floats = now[inner > 0]
    if fix.moves_product:  # the two boxes can be a pixel apart
        old, new = old.mean(axis=0), new.mean(axis=0)
    if fix.changes_lightness:
        old_light, new_light = (max(float(np.mean(to_linear(c) @ LUMINANCE)), 1e-6) for c in (old, new))
        new = to_levels(to_linear(new) * old_light / new_light)
    return float(np.mean(delta_e(old, new)))


def _listed(found: Assessment, codes: Sequence[str], otherwise: str) -> str:
    return " ".join(found.defects[code].message for code in codes) or otherwise
