"""Fixing a photo as a task for the shared loop: which fix may be tried next, and whether it stays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from twicelook.agent import Action, Gate, Measured, Step
from twicelook.core.arrays import Mask, Pixels, shrink
from twicelook.core.errors import ModelsUnavailableError
from twicelook.core.memo import Memo
from twicelook.core.timers import stage
from twicelook.photos.fixes import FIXES, Edit, Fix, FixRequest
from twicelook.photos.fixes.background import LIFT, PERSON, REPLACE_BACKGROUND, reviewed
from twicelook.photos.fixes.crop import CROP_AND_PAD
from twicelook.photos.fixes.gates import judge
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.assessment import Assessment, assess
from twicelook.photos.markets import Market
from twicelook.photos.records import Code
from twicelook.photos.render import Draft, Layer, render
from twicelook.photos.rules import Background
from twicelook.photos.style import Style

BUDGET = 6
"""The most steps for one photo."""
CURED_BY_SAVING = frozenset({Code.FILE_FORMAT, Code.FILE_SIZE})
CURABLE = CURED_BY_SAVING | {code for fix in FIXES.values() for code in fix.cures}
_PREVIEW = 600


@dataclass(frozen=True)
class FixState:
    assessment: Assessment
    edit: Edit
    """What led here."""
    mask: Mask | None = None
    """The latest mask that a fix gave, before any crop."""


@dataclass
class Attempt:
    """What one step gave, whether or not it was kept."""

    preview: Pixels | None = None
    defects: Collection[str] = ()
    cut: Edit | None = None
    missing_models: str | None = None


def beyond_repair(assessment: Assessment, market: Market) -> bool:
    """Whether something is wrong that no fix cures, so that none is worth running."""
    can_pad = assessment.photo.location.white or market.deciding(Background)
    defects = assessment.stopping
    return not CURABLE.issuperset(defects) or (Code.IMAGE_TOO_SMALL in defects and not can_pad)


@dataclass(frozen=True)
class FixPolicy:
    market: Market
    style: Style
    verify: bool
    memo: Memo
    needs_cut: bool = False
    """Whether the product must get an alpha, even if it is on white already."""
    attempts: list[Attempt] = field(default_factory=list)

    def state_of(self, photo: PhotoAnalysis, edit: Edit, mask: Mask | None = None) -> FixState:
        found = assess(photo, self.market)
        if self.needs_cut and edit.draft.layer.alpha is None:
            found = found.with_defect(
                Code.BACKGROUND, "The product must be cut out for the look that you chose."
            )
        return FixState(found, edit, mask)

    def best_rejected_cut(self) -> Edit | None:
        return min((each.cut for each in self.attempts if each.cut), key=lambda cut: cut.damage, default=None)

    def measured(self, state: FixState) -> Measured:
        return state.assessment.measured()

    def permitted(self, state: FixState, steps: Sequence[Step]) -> list[Action]:
        """The untried methods of the first fix that is called for. Later fixes wait for it."""
        photo, defects = state.assessment.photo, state.assessment.defects
        if self.verify and beyond_repair(state.assessment, self.market):
            return []
        kept = [index for index, step in enumerate(steps) if step.outcome == "kept"]
        first_failed = kept[-1] + 1 if kept else 0
        # What failed may be tried again once the picture has changed. What was kept is done.
        spent = {(step.tool, step.method) for step in (*steps[first_failed:], *(steps[at] for at in kept))}
        shadow_left = any(Code.BACKGROUND in each.defects for each in self.attempts[first_failed:][:1])
        spent |= {(REPLACE_BACKGROUND.name, LIFT)} if self.needs_cut else set()

        def untried(fix: Fix, why: str) -> list[Action]:
            methods = list(fix.methods(photo))
            if fix is REPLACE_BACKGROUND and self.market.overrule and self.best_rejected_cut():
                methods.append(PERSON)  # who takes the best of those that were rejected
            return [Action(fix.name, why, each) for each in methods if (fix.name, each) not in spent]

        centres = not self.style.lays_out  # a style does its own
        for fix in FIXES.values():
            why = " ".join(defects[code].message for code in self.left(state, steps) if code in fix.cures)
            if fix is CROP_AND_PAD and photo.location.by == "cut" and photo.location.white and centres:
                why = why or "A cut-out is centred on its new ground."
            if fix is CROP_AND_PAD and shadow_left and (why or Code.FRAMING in defects):
                cuts = untried(REPLACE_BACKGROUND, "The shadow does not fit into the crop.")
                return [action for action in cuts if action.method != LIFT]
            if why:
                return untried(fix, why)
        return []

    def left(self, state: FixState, steps: Sequence[Step]) -> list[str]:
        """The defects still to cure. Without verifying, a fix that ran is trusted to have worked."""
        kept = [step.tool for step in steps if step.outcome == "kept" and not self.verify]
        trusted = CURED_BY_SAVING | {code for tool in kept for code in FIXES[tool].cures}
        # A mild defect gets one try, and then holds up nothing.
        tried = {code for step in steps if step.tool in FIXES for code in FIXES[step.tool].cures}
        given_up = {code for code in state.assessment.mild if code in tried or code not in CURABLE}
        return [code for code in state.assessment.defects if code not in trusted | given_up]

    def act(self, state: FixState, action: Action) -> FixState:
        fix, photo = FIXES[action.tool], state.assessment.photo
        self.attempts.append(attempt := Attempt())

        best = self.best_rejected_cut() if action.method == PERSON else None

        def applied() -> tuple[Edit, PhotoAnalysis]:
            with stage(fix.name):
                request = FixRequest(state.assessment, state.edit.draft, self.market, action.method)
                edit = replace(best, mask_gates=[reviewed()]) if best else fix.apply(request)
                return edit, photo.after_edit(render(edit.draft), edit.location or photo.location)

        # Only where the product goes, and how much light it may get, depend on the market.
        key = photo, fix.name, action.method, fix.changes_lightness and state.assessment.light.gain
        try:
            edit, after = applied() if fix.moves_product else self.memo.get(key, applied)
        except ModelsUnavailableError as error:
            attempt.missing_models = str(error)
            raise
        result = self.state_of(after, edit, state.mask if fix.moves_product else after.location.product)
        attempt.preview = self.memo.get((after, "preview"), lambda: shrink(after.small, _PREVIEW))
        attempt.defects = result.assessment.defects.keys()
        return result

    def judge(self, before: FixState, after: FixState, action: Action) -> list[Gate]:
        keeps_ground = not self.market.deciding(Background)
        gates = judge(FIXES[action.tool], before.assessment, after.assessment, after.edit, keeps_ground)
        if action.tool == REPLACE_BACKGROUND.name and not all(gate.passed for gate in gates):
            alpha = after.edit.draft.layer.alpha
            if alpha is not None and alpha.any():  # as a layer of its own, which has not been flattened
                draft = Draft(Layer(after.edit.draft.layer.pixels, alpha))
                self.attempts[-1].cut = replace(after.edit, draft=draft)
        return gates
