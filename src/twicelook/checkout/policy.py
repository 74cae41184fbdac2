"""The checkout agent: which tool to call next, and when an answer is good enough."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from twicelook.agent import Action, Gate, Measured, Planner, Step, first_permitted, run_loop
from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame, Tool
from twicelook.checkout.methods.neural import outlined, spotted
from twicelook.checkout.records import COUNTED, ReviewReason
from twicelook.checkout.regrouping import regrouped
from twicelook.checkout.review import basket_chance, doubt_of, measure, picture_reasons
from twicelook.checkout.weighing import concluded
from twicelook.core.hardware import side_by_side

BUDGET = 3
_NETWORKS = "spotter", "trained"
_PROMISING = 1.0  # the log-odds of a match from which even a faint spot is outlined
_WORTH_OUTLINING = 0.15, -2.5  # the least doubt, and the least log-odds of a match


@dataclass(frozen=True)
class Belief:
    held: Sequence[Detection] = ()
    """The readings that stand, as the finder gave them."""
    named: Sequence[Detection] = ()
    chance: float = 0.0
    doubts: Sequence[ReviewReason] = ()
    by: str = ""
    """The tool that answered first."""


@dataclass(frozen=True)
class Answer:
    detections: Sequence[Detection]
    steps: list[Step]
    reasons: list[ReviewReason] = field(default_factory=list)
    measured: Measured = field(default_factory=dict)
    chance: float | None = None
    held: Sequence[Detection] = ()
    """The detections before they were weighed and named."""


def run_agent(frame: Frame, tools: Mapping[str, Tool], planner: Planner = first_permitted) -> Answer:
    picture, run = side_by_side(
        lambda: measure(frame), lambda: run_loop(_CountPolicy(frame, tools), Belief(), BUDGET, planner)
    )
    faults = [*picture_reasons(picture), *failures(run.steps)]
    # What a poor picture or a failed tool has hidden is in no detection's doubt.
    chance = round(min(run.state.chance, 0.5 if faults else 1), 3)
    return Answer(run.state.named, run.steps, [*faults, *run.state.doubts], picture, chance, run.state.held)


def failures(steps: Sequence[Step]) -> list[ReviewReason]:
    return [
        ReviewReason(code="tool_failed", message=f"{step.tool} failed: {step.error}")
        for step in steps
        if step.outcome == "failed"
    ]


@dataclass(frozen=True)
class _CountPolicy:
    frame: Frame
    tools: Mapping[str, Tool]

    def measured(self, state: Belief) -> Measured:
        return {
            "products": sum(each.score >= COUNTED for each in state.named),
            "chance": round(state.chance, 3),
            "doubts": " ".join(doubt.code for doubt in state.doubts),
        }

    def permitted(self, state: Belief, steps: Sequence[Step]) -> list[Action]:
        actions = self._second_opinions(state) if state.by else self._first_looks()
        return [action for action in actions if all(step.tool != action.tool for step in steps)]

    def _first_looks(self) -> list[Action]:
        catalog = self.frame.catalog
        why = "Products must be told from the counter and from each other."
        finder = "trained" if catalog and catalog.shop_head is not None else "spotter"
        return [Action(finder, why), Action("watershed", "The networks gave no answer.")]

    def _second_opinions(self, state: Belief) -> list[Action]:
        if state.by not in _NETWORKS or self.frame.catalog is None:
            return []
        actions = [
            Action("regroup", "The catalog may know faint spots, or explain others better joined or halved.")
        ]
        if self._rough(state) and (state.doubts or any(each.score < COUNTED for each in state.named)):
            actions.append(Action("neural", "A whole outline by SAM 2 may settle what is in doubt."))
        return actions

    def _rough(self, state: Belief) -> list[Detection]:
        """What is in doubt, and like enough to a SKU that a better outline may settle it."""
        doubt, odds = _WORTH_OUTLINING
        return [
            held
            for held, named in zip(state.held, state.named, strict=True)
            if (held.odds > odds and doubt_of(self.frame, named)[0] > doubt)
            or (held.odds > _PROMISING and named.score < COUNTED and not held.at_edge)
        ]

    def act(self, state: Belief, action: Action) -> Belief:
        frame, by = self.frame, state.by or action.tool
        if action.tool == "regroup":
            held = regrouped(frame, state.held)
        elif action.tool == "neural":
            held = outlined(frame, state.held, self._rough(state))
        else:
            held = spotted(frame) if by in _NETWORKS else self.tools[by](frame)
        named = concluded(frame, held) if by in _NETWORKS else held
        return Belief(held, named, *basket_chance(frame, named), by)

    def judge(self, before: Belief, after: Belief, action: Action) -> list[Gate]:
        """A second opinion is never rolled back: that would hide a disagreement."""
        return []
