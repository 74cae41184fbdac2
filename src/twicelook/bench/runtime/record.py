"""What a comparison of environments gives back, and what a probe tells it."""

from typing import Literal

from pydantic import BaseModel

from twicelook.bench.record import BenchRecord

Job = Literal["photo agent", "foreground", "watershed"]
Part = Literal["OpenCV", "networks", "elsewhere"]


class Build(BaseModel):
    python: str
    opencv: str
    libraries: dict[str, str]
    """The version of each other library that does the work."""
    opencv_build: str
    """As ``cv2.getBuildInformation`` gives it: compiler, instruction sets and acceleration layers."""


class Environment(BaseModel):
    name: str
    build: Build


class Machine(BaseModel):
    processor: str
    architecture: str
    cores: int
    system: str


class Answer(BaseModel):
    """What a job made of one picture."""

    decision: str
    scores: dict[str, float]
    output: str | None = None
    """The SHA-256 of the file that it would deliver."""


class Timing(BaseModel):
    """CPU seconds, split two ways. Each split adds up to the whole."""

    stages: dict[str, float]
    parts: dict[Part, float]

    @property
    def seconds(self) -> float:
        return sum(self.stages.values())


class Sample(BaseModel):
    environment: str
    repeat: int
    job: Job
    picture: str
    timing: Timing


class Speedup(BaseModel):
    """The first environment's time over this one's, with a 95% interval: above 1 is faster."""

    ratio: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.ratio:.2f}x ({self.low:.2f} to {self.high:.2f})"


class Stage(BaseModel):
    name: str
    seconds: dict[str, float]
    """The mean for one picture, by environment."""
    speedups: dict[str, Speedup]
    """Without the first environment, and without any that did not reach this stage in every repeat."""


class Difference(BaseModel):
    """An answer that is not the one which the first environment gave first."""

    picture: str
    environment: str
    kind: Literal["decision", "scores", "output"]
    detail: str


class JobResult(BaseModel):
    job: Job
    pictures: int
    drawn: bool
    whole: Stage
    stages: list[Stage]
    parts: list[Stage]
    differences: list[Difference]

    def share(self, part: Stage, environment: str) -> float:
        return part.seconds[environment] / (self.whole.seconds[environment] or 1)


class RuntimeBench(BenchRecord):
    hardware: Machine
    environments: list[Environment]
    repeats: int
    decisions_identical: bool
    scores_identical: bool
    jobs: list[JobResult]
    samples: list[Sample]
    """Every timed run, in the order in which they were made."""
