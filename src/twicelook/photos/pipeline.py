"""One analysed photo's way to a verdict for one target: judge, fix, render, and check the saved file."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from twicelook.agent import Gate, Planner, Step, run_loop
from twicelook.core.arrays import Mask, Pixels
from twicelook.core.memo import Memo
from twicelook.core.timers import stage
from twicelook.cutout.location import ProductLocation
from twicelook.media import Picture, decode_image, strip_metadata
from twicelook.photos.checked import CheckedPhoto
from twicelook.photos.fixes import FIXES, Edit
from twicelook.photos.fixes.background import PERSON
from twicelook.photos.fixes.policy import BUDGET, CURABLE, CURED_BY_SAVING, FixPolicy, FixState, beyond_repair
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.assessment import UNSAVED, Assessment, FileInfo, assess, set_aside
from twicelook.photos.look.layout import LaidOut, fits, place
from twicelook.photos.look.styling import Styling, scale_for
from twicelook.photos.records import Code, PhotoResult, Reason
from twicelook.photos.render import Layer, encode_for
from twicelook.photos.rules import Background, FileSize, Formats
from twicelook.photos.style import MOST_ENLARGED, WHITE
from twicelook.photos.target import Target
from twicelook.photos.verdicts import serious_defects, stop, why_not_fixed
from twicelook.photos.wording import doubt_about
from twicelook.photos.working_copy import working_copy
from twicelook.vision.colour import scale_light
from twicelook.vision.masks import bounding_box, in_frame, resize_like
from twicelook.vision.palettes import matching_gains, palette_of

_OF_THE_BACKDROP = Code.COLOUR_CAST, Code.TOO_DARK  # these are read from it, and we chose its colour


@dataclass(frozen=True, eq=False)
class AnalysedPhoto:
    """A photo that the networks have seen. Any checker takes it, and none runs them on it again."""

    name: str
    picture: Picture
    data: bytes | None
    """The file, if it came as one."""
    analysis: PhotoAnalysis
    memo: Memo
    """The work that one market has done and another can use."""


@dataclass(frozen=True)
class Pipeline:
    photo: AnalysedPhoto
    target: Target
    verify: bool
    planner: Planner
    reference: bytes = b""
    """The palette of the view whose brightness and colour this one should have."""

    def run(self, analysis: PhotoAnalysis) -> CheckedPhoto:
        found, market, location = self._assessed(analysis), self.target.working, analysis.location
        record = PhotoResult(
            file=self.photo.name, verdict="pass", measured=found.measured(), notes=found.notes
        )
        checked = CheckedPhoto(record, original=analysis.pixels, raw_mask=analysis.product)
        if location.missing_models:
            record.notes.append(Reason.of(Code.MODELS_UNAVAILABLE, location.missing_models))
        unseen = location.by == "guess"
        if beyond_repair(found, market) or (unseen and not market.deciding(Background)):
            stop(record, serious_defects(found, market), location)
            return checked
        may_stay = not (self.target.style.lays_out or unseen)
        if may_stay and found.defects.keys() <= found.mild - CURABLE and self._gains(analysis) is None:
            return self._unchanged(checked, found)
        notes, fixed = list(record.notes), self._fix(checked, found)
        if may_stay and fixed.data is None and found.stopping.keys() <= CURED_BY_SAVING:
            # The fixes came to nothing, and the market takes it without them.
            record.verdict, record.reasons, record.notes, record.final_check = "pass", [], notes, None
            for step in (step for step in record.steps if step.outcome == "kept"):
                step.outcome = "rolled_back"
            return self._unchanged(replace(checked, previews=fixed.previews), found)
        return fixed

    def _assessed(self, analysis: PhotoAnalysis) -> Assessment:
        photo, target = self.photo, self.target
        found = assess(analysis, target.working, _file_info(photo.picture, photo.data))
        sized = target.style.size and analysis.product is not None and not target.market.overrule
        if sized and (scale := scale_for(analysis, target)) > MOST_ENLARGED:
            message = (
                f"The product is too small for this size: it would have to be enlarged {scale:.1f} times."
            )
            found = found.with_defect(Code.LOW_RESOLUTION, message)
        if photo.picture.halved:  # its file is not what was judged, so it cannot pass as it is
            found = found.with_defect(
                Code.IMAGE_TOO_LARGE, "It is so large that it was read at half its size."
            )
        return found

    def _unchanged(self, checked: CheckedPhoto, found: Assessment) -> CheckedPhoto:
        """The original, which the market takes: with no fix, or where none has helped."""
        photo, analysis, record = self.photo, found.photo, checked.record
        checked = replace(checked, palette=palette_of(analysis.tones.colours))
        causes = list(found.stopping.values())
        record.notes = list({note.message: note for note in (*found.advice, *record.notes)}.values())
        if photo.data is not None and not causes:
            data, format = photo.memo.get(
                "stripped", lambda: strip_metadata(photo.data or b"", photo.picture)
            )
            file = replace(found.facts, format=format, file_bytes=len(data))
            rules = (*self.target.market.deciding(Formats), *self.target.market.deciding(FileSize))
            if format == photo.picture.format or not any(rule.breach(file) for rule in rules):
                return replace(checked, data=data, format=format)
            cause = "The file had to be saved anew, to remove its private metadata."
            causes = [Reason.of(Code.FILE_FORMAT, cause)]
        if causes:
            record.verdict, record.reasons = "fixed", causes
        return self._save(replace(checked, placed=analysis.box), analysis, analysis.pixels, found.advice)

    def _fix(self, checked: CheckedPhoto, found: Assessment) -> CheckedPhoto:
        record, target, memo = checked.record, self.target, self.photo.memo
        extent = round(target.fill * max(target.style.size or (0,)))
        working, window = working_copy(found.photo, target.during_fixes, extent, memo)
        policy = FixPolicy(target.during_fixes, target.style, self.verify, memo, self._needs_cut(working))
        start = policy.state_of(working, Edit.of(working.pixels))
        # An overruled photo goes on past steps that failed, and may take one more for its cut-out.
        run = run_loop(policy, start, BUDGET + 3 * bool(target.market.overrule), self.planner, self.verify)
        record.steps, fixed = run.steps, run.state.assessment
        missing = (each.missing_models for each in policy.attempts if each.missing_models)
        record.notes += [Reason.of(Code.MODELS_UNAVAILABLE, cause) for cause in missing]

        def in_original(mask: Mask | None) -> Mask | None:
            return None if mask is None else in_frame(mask, window, found.photo.pixels.shape)

        previews = [each.preview for each in policy.attempts]
        checked = replace(checked, previews=previews, placed=fixed.photo.box)
        if run.state.mask is not None and fixed.photo.location.by != "guess":
            checked = replace(checked, raw_mask=in_original(run.state.mask))
        best = policy.best_rejected_cut()
        if left := policy.left(run.state, run.steps):
            if best:
                alpha, doubt = in_original(best.draft.layer.alpha), in_original(best.doubt)
                checked = replace(checked, raw_mask=alpha, doubt=doubt, proposal=best.draft.layer)
            reasons = why_not_fixed(run, [fixed.defects[code] for code in left], best)
            reasons += [each for each in serious_defects(found, target.working) if each.code not in left]
            stop(record, reasons, found.photo.location)
            return checked
        if best and any(step.method == PERSON for step in run.steps):
            record.notes.append(set_aside(doubt_about(best.draft.layer.alpha, best.doubt)))
        treated = {code for step in run.steps if step.outcome == "kept" for code in FIXES[step.tool].cures}
        cured = [each for code, each in found.defects.items() if code not in found.mild - treated]
        record.notes += [
            set_aside(e) for code, e in found.defects.items() if code in found.overruled - treated
        ]
        if not (cured or target.style.lays_out or self._gains(fixed.photo) is not None):
            return checked
        record.verdict, record.reasons = "fixed", [Reason(code=r.code, message=r.message) for r in cured]
        return self._render(replace(checked, palette=palette_of(fixed.photo.tones.colours)), run.state)

    def _needs_cut(self, photo: PhotoAnalysis) -> bool:
        """Whether a product that is on white already must still be parted from it, for the style's sake."""
        style = self.target.style
        if not style.lays_out or style.keeps_ground or photo.location.alpha is not None:
            return False
        key = photo.location.key
        marks = bounding_box(key.marks, photo.pixels.shape) if key else photo.box
        return not (style.on_white and fits(marks, photo.box, place(photo.box, self.target)))

    def _gains(self, photo: PhotoAnalysis) -> Pixels | None:
        if not self.reference or photo.product is None:
            return None
        return matching_gains(palette_of(photo.tones.colours), self.reference)

    def _render(self, checked: CheckedPhoto, state: FixState) -> CheckedPhoto:
        record, photo, style = checked.record, state.assessment.photo, self.target.style
        layer = state.edit.draft.layer if style.lays_out else Layer(photo.pixels)
        if (gains := self._gains(photo)) is not None:
            layer = Layer(_relit(layer.pixels, photo.subject, gains), layer.alpha)
            _add_step(record, "match_views", Code.VIEWS_DIFFER, "Its light differed from the main image's.")
        if not style.lays_out:
            known = None if photo.location.alpha is None else photo.location
            return self._save(checked, photo, layer.pixels, state.assessment.advice, known)

        def styled() -> tuple[Styling, LaidOut]:
            return (styling := Styling(photo, self.target, self.photo.memo)), styling.apply(layer)

        key = "look", photo, layer.alpha is None, place(photo.box, self.target), style, self.reference
        styling, laid = self.photo.memo.get(key, styled)
        record.steps += [step.model_copy() for step in styling.steps]
        record.reasons += [
            Reason(code=Code.LEANING, message=step.why)
            for step in styling.steps
            if (step.tool, step.outcome) == ("straighten", "kept")
        ]
        record.notes += styling.notes
        _add_step(record, "lay_out", Code.STYLE, "It was not yet in the look that you chose.")
        # A white product shows no edge on white, and any product on a colour would be looked for anew.
        on_white = style.colour == WHITE and not style.keeps_ground
        known = None if on_white else ProductLocation(laid.product, "cut")
        if photo.location.alpha is not None and style.on_white:
            known = replace(photo.location, alpha=laid.product)
        return self._save(replace(checked, placed=bounding_box(laid.product)), photo, laid.pixels, [], known)

    def _save(
        self,
        checked: CheckedPhoto,
        photo: PhotoAnalysis,
        pixels: Pixels,
        notes: list[Reason],
        known: ProductLocation | None = None,
    ) -> CheckedPhoto:
        """Encode the picture. The file is then decoded, and must pass as a new photo would."""
        record, market, memo = checked.record, self.target.market, self.photo.memo
        data, format = encode_for(market, pixels, self.photo.picture.tags, memo, bool(self.target.style.size))
        if self.verify:
            file, saved = memo.get(("saved", data), lambda: _analysed(data, photo, known))
            final = assess(saved, market, file)
            # On white, a glowing lamp looks burnt out. A cut-out's tones were judged on its own ground.
            misread = [*_OF_THE_BACKDROP * bool(known), *[Code.OVEREXPOSED] * (photo.location.by == "cut")]
            wrong = [each for code, each in final.stopping.items() if code not in misread]
            detail = " ".join(each.message for each in wrong)
            passed = "The saved file was decoded and passed every check."
            record.final_check = Gate.at_most("output_passes", len(wrong), 0, detail or passed)
            if wrong:
                failed = Reason.of(Code.OUTPUT_FAILED, f"The fixes left a fault. {detail}")
                failed.hint = wrong[0].hint or failed.hint
                stop(record, [failed], self.photo.analysis.location)
                return checked
            notes = [note for note in final.advice if note.code not in misread]
        lasting = Code.MODELS_UNAVAILABLE, Code.ENLARGED, Code.OVERRULED, Code.LEFT_AS_IT_IS, Code.COLOUR_CAST
        kept = (note for note in record.notes if note.code in lasting)
        record.notes = list({note.message: note for note in (*notes, *kept)}.values())
        return replace(checked, data=data, format=format, fixed=pixels if record.verdict == "fixed" else None)


def _add_step(record: PhotoResult, tool: str, code: Code, why: str) -> None:
    """Its gate is the check of the saved file."""
    record.steps.append(Step(tool=tool, why=why, outcome="kept", seconds=0))
    record.reasons.append(Reason(code=code, message=why))


def _relit(pixels: Pixels, product: Mask, gains: Pixels) -> Pixels:
    share = resize_like(product, pixels).astype(np.float32)
    return cv2.blendLinear(scale_light(pixels, gains), pixels, share, 255 - share)


def _analysed(
    data: bytes, like: PhotoAnalysis, known: ProductLocation | None
) -> tuple[FileInfo, PhotoAnalysis]:
    with stage("decode"):
        saved = decode_image(data)
    if known:
        return _file_info(saved, data), like.after_edit(saved.pixels, known)
    return _file_info(saved, data), PhotoAnalysis.of(saved.pixels, like.networks, saved.alpha)


def _file_info(picture: Picture, data: bytes | None) -> FileInfo:
    if data is None:
        return UNSAVED
    mode = picture.mode if picture.alpha is None or "A" in picture.mode else f"{picture.mode}A"
    return FileInfo(picture.format, mode, picture.frames, len(data), picture.alpha is not None)
