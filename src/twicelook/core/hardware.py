"""The networks' device and threads. An engine or a job chooses them, and all that it calls follows."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial, wraps
from operator import call
from typing import Any, TypeVar, cast

import cv2
from threadpoolctl import ThreadpoolController

Method = TypeVar("Method", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")
DEVICE_SETTING = "TWICELOOK_DEVICE"
CPU = "cpu"
_MOST_THREADS = 8  # the networks are small, and each has a pool of its own


@dataclass(frozen=True)
class Hardware:
    """What is left at None stays as the caller has it."""

    device: str | None = None
    threads: int | None = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        outer = _chosen.get(Hardware())
        token = _chosen.set(Hardware(self.device or outer.device, self.threads or outer.threads))
        try:
            # NumPy's own threads spin when they are idle, and would take the networks' cores.
            with _linear_algebra().limit(limits=1):
                yield
        finally:
            _chosen.reset(token)


_chosen = ContextVar[Hardware]("hardware")


@cache
def _linear_algebra() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def on_own_hardware(method: Method) -> Method:
    """For the methods of an engine, which keeps its choice in ``hardware``."""

    @wraps(method)
    def run(engine: Any, *arguments: Any, **keywords: Any) -> Any:
        with engine.hardware.in_use():
            return method(engine, *arguments, **keywords)

    return cast(Method, run)


def chosen_device() -> str | None:
    return _chosen.get(Hardware()).device or os.environ.get(DEVICE_SETTING) or None


def current_hardware() -> Hardware:
    """Unless an engine or a batch says otherwise, networks have as many threads as OpenCV has."""
    threads = _chosen.get(Hardware()).threads or min(cv2.getNumThreads(), _MOST_THREADS)
    return Hardware(chosen_device() or CPU, threads)


def on_cpu() -> bool:
    return str(current_hardware().device).lower() == CPU


def across_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``map``, on as many threads as the hardware in use has. Some other devices allow only one caller."""
    threads = min(len(items), current_hardware().threads or 1)
    if threads < 2 or not on_cpu():
        return list(map(function, items))
    with ThreadPoolExecutor(threads, "twicelook") as pool:
        calls = [partial(copy_context().run, function, item) for item in items]
        return list(pool.map(call, calls))


def side_by_side(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """Both results, made at the same time if there are cores for that."""
    jobs: list[Callable[[], Any]] = [first, second]
    return cast(tuple[Result, Other], tuple(across_cores(call, jobs)))


def available_cores() -> int:
    """Within this process's affinity and its container's quota."""
    return cv2.getNumberOfCPUs()


def threads_each(tasks: int, cores: int | None = None) -> int:
    """An equal share of the cores, for tasks that run at the same time."""
    return max(1, min((cores or available_cores()) // max(1, tasks), _MOST_THREADS))
