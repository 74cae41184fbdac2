"""Observe, choose among the permitted actions, act, observe again, keep or roll back."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from twicelook.agent.trace import Gate, Measured, Step
from twicelook.core.privacy import quoted

State = TypeVar("State")


@dataclass(frozen=True)
class Action:
    tool: str
    why: str
    method: str | None = None
    planner: str | None = None
    planner_error: str | None = None


class Task(Protocol[State]):
    """One kind of job. States are never changed in place, so rolling back is keeping the older one."""

    def measured(self, state: State) -> Measured: ...

    def permitted(self, state: State, steps: Sequence[Step]) -> list[Action]:
        """What may be done next, most promising first. Nothing ends the run."""

    def act(self, state: State, action: Action) -> State:
        """Run the tool, and observe its result."""

    def judge(self, before: State, after: State, action: Action) -> list[Gate]: ...


Planner = Callable[[Sequence[Action], Measured, Sequence[Step]], Action]


def first_permitted(permitted: Sequence[Action], measured: Measured, steps: Sequence[Step]) -> Action:
    """The rule-based planner: a task lists its actions in the order that it would try them."""
    return permitted[0]


@dataclass(frozen=True)
class LoopResult(Generic[State]):
    state: State
    steps: list[Step]
    out_of_budget: bool


def run_loop(
    task: Task[State], state: State, budget: int, planner: Planner = first_permitted, verify: bool = True
) -> LoopResult[State]:
    """Take at most ``budget`` steps. Without ``verify``, every result is kept unjudged."""
    steps: list[Step] = []
    while (permitted := task.permitted(state, steps)) and len(steps) < budget:
        action = planner(permitted, task.measured(state), steps)
        step = Step(
            tool=action.tool,
            method=action.method,
            why=action.why,
            planner=action.planner,
            planner_error=action.planner_error,
            outcome="rolled_back",
            seconds=0,
        )
        started = time.perf_counter()
        allowed = any((action.tool, action.method) == (other.tool, other.method) for other in permitted)
        if verify or not allowed:
            detail = f"The policy {'permits' if allowed else 'does not permit'} this action here."
            step.gates.append(Gate.at_least("permitted", allowed, 1, detail))
        if allowed:
            try:
                after = task.act(state, action)
                step.measured = task.measured(after)
                step.gates += task.judge(state, after, action) if verify else []
            except Exception as error:  # whatever a tool raises is a step to record, not the end of the item
                step.outcome, step.error = "failed", quoted(error) or type(error).__name__
            else:
                if all(gate.passed for gate in step.gates):
                    step.outcome, state = "kept", after
                del after  # a rejected state can be large, and the next attempt makes another
        step.seconds = round(time.perf_counter() - started, 3)
        steps.append(step)
    return LoopResult(state, steps, out_of_budget=bool(permitted))
