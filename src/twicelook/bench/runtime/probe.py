"""The process inside an environment: runs one job on one picture for each line it is sent, and times it."""

import hashlib
import json
import os
import platform
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from types import BuiltinFunctionType, FrameType
from typing import Any

import cv2

from twicelook.bench.runtime.record import Answer, Build, Job, Timing
from twicelook.checkout.counter import ProductCounter
from twicelook.core.privacy import quoted
from twicelook.core.timers import LOADING, Stopwatch, by_library, by_stage
from twicelook.media import read_bytes
from twicelook.photos.checker import PhotoChecker


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a library prints must not get into the replies
    cv2.setNumThreads(1)
    print(_build().model_dump_json(), file=replies)
    by_stage.set(stages := Stopwatch("other"))
    by_library.set(parts := Stopwatch("elsewhere"))
    sys.setprofile(_opencv_timer(parts))
    for line in sys.stdin:
        job, path = json.loads(line)
        stages.lap(), parts.lap()
        answer = _JOBS[job](Path(path))
        laps = {"stages": stages.lap(), "parts": parts.lap()}
        for lap in laps.values():
            lap.pop(LOADING, None)
        timing = Timing.model_validate(laps)
        print(f"[{answer.model_dump_json()},{timing.model_dump_json()}]", file=replies)


def _opencv_timer(stopwatch: Stopwatch) -> Callable[[FrameType, str, Any], None]:
    """OpenCV is called from hundreds of places, so the interpreter's profile events time it."""
    functions = {id(value) for value in vars(cv2).values() if isinstance(value, BuiltinFunctionType)}

    def on_event(frame: FrameType, event: str, function: Any) -> None:
        if id(function) in functions and event.startswith("c_"):
            stopwatch.enter("OpenCV") if event == "c_call" else stopwatch.leave()

    return on_event


def _build() -> Build:
    modules = {"NumPy": "numpy", "ONNX Runtime": "onnxruntime", "Pillow": "PIL", "SciPy": "scipy"}
    return Build(
        python=platform.python_version(),
        opencv=cv2.__version__,
        libraries={name: import_module(module).__version__ for name, module in modules.items()},
        opencv_build=quoted(cv2.getBuildInformation()),  # it lists the folders that it was built in
    )


def _check(path: Path) -> Answer:
    checked = PhotoChecker("amazon", threads=1, download=False).check_file(read_bytes(path), path.name)
    result = checked.record
    figures = dict(result.measured)
    for number, step in enumerate(result.steps, 1):
        figures |= {f"step {number} {name}": value for name, value in step.measured.items()}
        figures |= {f"step {number} {gate.name}": gate.value for gate in step.gates}
    reasons = " ".join(reason.code for reason in result.reasons)
    steps = (" ".join(filter(None, (step.tool, step.method, step.outcome))) for step in result.steps)
    return Answer(
        decision="; ".join([f"{result.verdict} {reasons}".strip(), *steps]),
        scores={name: value for name, value in figures.items() if isinstance(value, int | float)},
        output=hashlib.sha256(checked.data).hexdigest() if checked.data else None,
    )


def _count(method: str, path: Path) -> Answer:
    count = ProductCounter(method=method).count(path)
    fields = "score", "left", "top", "width", "height"
    return Answer(
        decision=" ".join([f"{sum(count.basket.values())} products", *(each.code for each in count.reasons)]),
        scores={
            f"box {number} {name}": value
            for number, product in enumerate(count.products, 1)
            for name, value in zip(fields, (product.score, *product.bbox), strict=True)
        },
    )


_JOBS: dict[Job, Callable[[Path], Answer]] = {
    "photo agent": _check,
    "foreground": partial(_count, "foreground"),
    "watershed": partial(_count, "watershed"),
}
