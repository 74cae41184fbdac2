"""The networks' device and threads. An engine or a job chooses them, and all that it calls follows."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, TypeVar, cast

import cv2
from threadpoolctl import ThreadpoolController

Method = TypeVar("Method", bound=Callable[..., Any])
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


def available_cores() -> int:
    """Within this process's affinity and its container's quota."""
    return cv2.getNumberOfCPUs()


def threads_each(tasks: int, cores: int | None = None) -> int:
    """An equal share of the cores, for tasks that run at the same time."""
    return max(1, min((cores or available_cores()) // max(1, tasks), _MOST_THREADS))
