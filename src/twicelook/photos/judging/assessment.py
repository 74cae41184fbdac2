"""The second stage: what is wrong with an analysed photo, for one market."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from twicelook.agent import Measured
from twicelook.core.timers import stage
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.light import Light
from twicelook.photos.judging.limits import LIMITS
from twicelook.photos.markets import Market
from twicelook.photos.records import Code, Reason
from twicelook.photos.rules import Background, Facts, NoOverlays, Whole
from twicelook.photos.wording import edges_cutting


@dataclass(frozen=True)
class FileInfo:
    """The file that a picture came from. The defaults describe one that has yet to be saved."""

    format: str = "JPEG"
    mode: str = "RGB"
    frames: int = 1
    file_bytes: int = 0
    transparent: bool = False


UNSAVED = FileInfo()
_FILE_RULES = Code.FILE_FORMAT, Code.FILE_SIZE, Code.IMAGE_TOO_SMALL, Code.IMAGE_TOO_LARGE, Code.SHAPE
"""A market would turn such a file away, so no person can overrule these."""


@dataclass(frozen=True)
class Assessment:
    photo: PhotoAnalysis
    facts: Facts
    defects: dict[str, Reason]
    """By their codes. A fix is tried on each, and on no note."""
    notes: list[Reason]
    light: Light
    """What is to be corrected, which depends on whether the market keeps the ground."""
    mild: frozenset[str] = frozenset()
    """The defects that break no rule and leave the photo usable. If they stay, they are only notes."""
    overruled: frozenset[str] = frozenset()
    """Those that are mild only by a person's word."""

    @property
    def stopping(self) -> dict[str, Reason]:
        return {code: reason for code, reason in self.defects.items() if code not in self.mild}

    @property
    def advice(self) -> list[Reason]:
        """The notes of a photo that is delivered as it was assessed."""
        left = (each for code, each in self.defects.items() if code in self.mild)
        return [*(set_aside(each) if each.code in self.overruled else each for each in left), *self.notes]

    def with_defect(self, code: Code, message: str) -> Self:
        """For one that no rule of the market shows."""
        return replace(self, defects={code.value: Reason.of(code, message)} | self.defects)

    def measured(self) -> Measured:
        photo, facts = self.photo, self.facts
        chances = photo.location.subject.chances if photo.location.subject else {}
        figures = {
            "fill": facts.fill,
            "blur": photo.sharpness.blur,
            "blur_best": photo.sharpness.best,
            "blur_worst": photo.sharpness.worst,
            "noise": photo.noise,
            "cast": self.light.cast,
            "gain_needed": self.light.gain,
            "clipped": photo.tones.clipped,
            "fade": photo.tones.fade,
            "ground_texture": photo.backdrop.texture,
            "ground_falloff": photo.backdrop.falloff,
            "burnt_out": photo.burnt_out,
            "truncated": photo.truncated,
            "hidden_by_hand": photo.occlusion.bite,
            **{kind: chances.get(kind, 0.0) for kind in ("scene", "close_up", "artwork")},
        }
        return {
            "width": facts.width,
            "height": facts.height,
            "found_by": photo.location.by,
            "product_pixels": facts.product_pixels,
            "ground_level": facts.ground_level,
            **{name: None if value is None else round(value, 3) for name, value in figures.items()},
            "defects": ", ".join(self.defects),
        }


@stage("measure")
def assess(photo: PhotoAnalysis, market: Market, file: FileInfo = UNSAVED) -> Assessment:
    facts = _facts(photo, market, file)
    light, notes = photo.light if market.deciding(Background) else photo.light_in_place, []
    if market.keeps_colours and light.cast:
        notes.append(Reason.of(Code.COLOUR_CAST, "The light may have tinted it. Its colours are as shot."))
        light = light.as_shot()
    if light.gain <= LIMITS.gain and photo.gloomy:
        notes.append(Reason.of(Code.TOO_DARK, "The room and the product are dimly lit."))
    flaws = list(_flaws(photo, market, light))
    found, mild = [reason for reason, _ in flaws], {reason.code for reason, serious in flaws if not serious}
    for rule in market.rules:
        if reason := rule.breach(facts):
            if rule.decides:
                found.append(reason)
            else:
                when = f" Required from {rule.starts}." if rule.starts else ""
                notes.append(Reason(code=reason.code, message=f"Advised: {reason.message}{when}"))
    needs_cut_out = any(each.code == Code.BACKGROUND for each in found)
    if needs_cut_out or market.deciding(Whole):
        found = [*_wrong_subject(photo, needs_cut_out), *found]
    elif market.every(Whole):
        notes += _wrong_subject(photo, needs_cut_out)
    if not facts.overlays and photo.units > 1:
        message = (
            f"There seem to be {photo.units} separate items. That is right only if they are sold together."
        )
        notes.append(Reason.of(Code.SEVERAL_UNITS, message))
    if market.overrule == "as_is":  # no fix is tried on what is set aside
        notes += [set_aside(each) for each in found if each.code not in _FILE_RULES]
        found = [each for each in found if each.code in _FILE_RULES]
    defects = {each.code: each for each in found}
    overruled = frozenset(defects.keys() - {*mild, *_FILE_RULES, Code.BACKGROUND} if market.overrule else ())
    return Assessment(photo, facts, defects, notes, light, overruled | (mild & defects.keys()), overruled)


def set_aside(reason: Reason) -> Reason:
    return Reason(code=Code.OVERRULED, message=f"Overruled: {reason.message}")


def _facts(photo: PhotoAnalysis, market: Market, file: FileInfo) -> Facts:
    height, width = photo.pixels.shape[:2]
    box = None if photo.product is None else photo.box
    # What lies wholly on a backdrop that is about to be replaced goes with it.
    replaced = market.deciding(Background) and not photo.location.white
    overlays = photo.overlays if market.every(NoOverlays) else []
    to_be_saved = file is UNSAVED or file.transparent
    spared = LIMITS.specks_before_saving if to_be_saved else LIMITS.specks
    return Facts(
        width=width,
        height=height,
        **vars(file),
        ground_level=photo.backdrop_level(spared),
        product_pixels=box and box.extent,
        fill=box and max(box.width / width, box.height / height),
        cut_off=edges_cutting(photo.subject) if photo.truncated > photo.networks.truncated.limit else None,
        overlays=tuple(sorted({each.kind for each in overlays if each.touches_product or not replaced})),
    )


def _wrong_subject(photo: PhotoAnalysis, needs_cut_out: bool) -> Iterator[Reason]:
    """Why the picture does not show one whole product. A scene or a cover may stay, but is not cut."""
    kind = photo.location.subject.kind if photo.location.subject else "product"
    if kind == "scene" and needs_cut_out and not _is_shot_of_one_product(photo):
        yield Reason.of(Code.SCENE, "This looks like a room or lifestyle picture, which is never cut out.")
    elif kind == "artwork" and needs_cut_out:
        yield Reason.of(Code.ARTWORK, "A cover or a print fills the frame, and nothing is cut out of one.")
    elif kind == "close_up":
        yield Reason.of(Code.CLOSE_UP, "This looks like a close-up of a label or of a part of the product.")
    if needs_cut_out and photo.see_through > LIMITS.see_through:
        yield Reason.of(Code.SEE_THROUGH, "The ground shows through the product, and would tint it on white.")
    hidden = photo.occlusion
    if hidden.bite > LIMITS.bite or hidden.span > LIMITS.span:
        yield Reason.of(Code.HAND, "A hand hides part of the product.")


def _is_shot_of_one_product(photo: PhotoAnalysis) -> bool:
    """One whole, sound product that the photo was taken of is no room, whatever stands behind it."""
    cut, subject = photo.location.cut, photo.location.subject
    if cut is None or subject is None:
        return False
    # The surer the room, the surer the cut-out must be. In a doubtful room, its own gate decides.
    room, damage = subject.chances["scene"], cut.damage.chance if cut.damage else 0.0
    if room > LIMITS.likely_scene and damage > 2 * LIMITS.damage * (1 - room):
        return False
    height, width = photo.pixels.shape[:2]
    span = max(photo.box.width / width, photo.box.height / height)
    return (
        photo.units == 1 and span > LIMITS.subject_span and photo.truncated <= photo.networks.truncated.limit
    )


def _flaws(photo: PhotoAnalysis, market: Market, light: Light) -> Iterator[tuple[Reason, bool]]:
    """What makes a photo poor in any market, and whether it makes it unusable."""
    sharpness = photo.sharpness
    if photo.location.product is None and market.deciding(Whole):
        yield Reason.of(Code.NO_PRODUCT, "No whole product can be made out in the frame."), True
    if sharpness.worst > max(LIMITS.motion_width, LIMITS.motion_ratio * sharpness.best):
        yield Reason.of(Code.MOTION_BLUR, "The picture is smeared in one direction: the camera moved."), True
    elif sharpness.blur > (LIMITS.soft_design if sharpness.quartile < LIMITS.crisp_quarter else LIMITS.blur):
        yield Reason.of(Code.BLUR, "The product is out of focus."), sharpness.blur > LIMITS.serious_blur
    if photo.burnt_out > photo.networks.burnt_out.limit:
        on_white = photo.shot_on_white or bool(market.deciding(Background))  # into which burnt parts vanish
        serious = on_white or photo.tones.white > LIMITS.serious_burn
        yield (
            Reason.of(Code.OVEREXPOSED, "Much of the product is burnt out, and its detail is lost."),
            serious,
        )
    if photo.noise > LIMITS.noise:
        yield Reason.of(Code.NOISE, "The picture is grainy."), photo.noise > LIMITS.serious_noise
    if light.cast:
        yield Reason.of(Code.COLOUR_CAST, "The light has tinted the picture."), False
    if light.gain > LIMITS.gain:
        yield Reason.of(Code.TOO_DARK, "The picture is too dark."), light.gain > LIMITS.serious_gain
