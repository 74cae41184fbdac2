"""Which reasons a stopped photo is given, and whether it is for a reshoot or for review."""

from twicelook.agent import LoopResult
from twicelook.cutout.location import ProductLocation
from twicelook.photos.fixes import FIXES, Edit
from twicelook.photos.fixes.policy import BUDGET, CURABLE, FixState, beyond_repair
from twicelook.photos.judging.assessment import Assessment
from twicelook.photos.markets import Market
from twicelook.photos.records import RESHOOT_HINTS, Code, PhotoResult, Reason
from twicelook.photos.wording import doubt_about, why_undone

_FRAMING_FLAWS = frozenset({Code.NO_PRODUCT, Code.CUT_OFF, Code.HAND, Code.LOW_RESOLUTION})
# In a scene, on a cover or behind a border there is no one product to be cut off, hidden or small.
_NO_ONE_PRODUCT = frozenset({Code.SCENE, Code.ARTWORK, Code.OVERLAY})


def serious_defects(assessment: Assessment, market: Market) -> list[Reason]:
    """Those worth telling of when a photo is stopped, which leaves out what a fix would cure easily."""
    defects = assessment.stopping
    serious: dict[str, bool] = {
        **dict.fromkeys((Code.BLUR, Code.TOO_DARK), True),
        Code.IMAGE_TOO_SMALL: CURABLE.issuperset(defects) and beyond_repair(assessment, market),
    }
    return [reason for code, reason in defects.items() if serious.get(code, code not in CURABLE)]


def why_not_fixed(run: LoopResult[FixState], left: list[Reason], best: Edit | None) -> list[Reason]:
    """The defect that the fixes could not cure and what stopped them. Those behind it were never tried."""
    last = run.steps[-1] if run.steps else None
    if best and any(reason.code == Code.BACKGROUND for reason in left) and not best.trusted:
        return [doubt_about(best.draft.layer.alpha, best.doubt)]
    if run.out_of_budget:
        return [Reason.of(Code.OUT_OF_STEPS, f"{BUDGET} steps were not enough to fix it."), *left[-1:]]
    if last is None or last.outcome == "kept":
        return left
    if last.error:
        return [Reason.of(Code.TOOL_FAILED, f"{last.tool} failed: {last.error}")]
    uncured = [reason for reason in left if reason.code in FIXES[last.tool].cures] or left
    return [Reason.of(each.code, f"{each.message} {why_undone(last)}") for each in uncured]


def stop(record: PhotoResult, reasons: list[Reason], location: ProductLocation) -> None:
    """Reshoot where a new photo is the only cure, and review where a person may see more than we do."""
    codes = {reason.code for reason in reasons}
    certain = codes & RESHOOT_HINTS.keys() - (_FRAMING_FLAWS if codes & _NO_ONE_PRODUCT else set())
    record.verdict, record.reasons = "reshoot" if certain and location.by != "guess" else "review", reasons
    missing = next((note.message for note in record.notes if note.code == Code.MODELS_UNAVAILABLE), None)
    if missing and record.verdict == "review":
        message = f"The OpenCV methods alone could not settle this photo. {missing}"
        record.reasons = [Reason.of(Code.MODELS_UNAVAILABLE, message), *reasons]
