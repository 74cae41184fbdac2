"""What a run of the loop records."""

from typing import Literal, Self

from pydantic import BaseModel

Measured = dict[str, bool | int | float | str | None]


class Gate(BaseModel):
    """One test of a step's result: its figure, its limit, and both in words."""

    name: str
    passed: bool
    value: float
    limit: float
    detail: str

    @classmethod
    def at_most(cls, name: str, value: float, limit: float, detail: str) -> Self:
        return cls(name=name, passed=value <= limit, value=round(value, 4), limit=limit, detail=detail)

    @classmethod
    def at_least(cls, name: str, value: float, limit: float, detail: str) -> Self:
        return cls(name=name, passed=value >= limit, value=round(value, 4), limit=limit, detail=detail)


class Step(BaseModel):
    tool: str
    method: str | None = None
    """Which of a tool's ways was used, where it has several."""
    why: str
    planner: str | None = None
    """Who chose it, where a model was asked to."""
    outcome: Literal["kept", "rolled_back", "failed"]
    gates: list[Gate] = []
    measured: Measured = {}
    """The observation after the tool ran, whether or not it was kept."""
    error: str | None = None
    seconds: float
