"""Worker processes that can be killed. An item that hangs or crashes costs only itself."""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, TypeVar

from twicelook.core.errors import TwicelookError
from twicelook.core.hardware import Hardware, chosen_device, threads_each

Item = TypeVar("Item")
Result = TypeVar("Result")

# Libraries must not start a thread for every core. Each item comes with its own share of them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_START_UP = 120  # seconds for a process to start and import the function, which is not its item's time


class Begun:
    """A worker's word that its item's time starts now."""


@dataclass(frozen=True)
class Failure:
    kind: Literal["timed_out", "crashed"]
    message: str


class WorkerPool:
    """Worker processes, which stay from one batch to the next with all that they have loaded."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._idle = folder, list["_Worker"]()
        self._answers: queue.Queue[tuple[_Worker, Any]] = queue.Queue()

    def dismiss(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    def _free_worker(self) -> "_Worker":
        while self._idle or _early:
            worker = (self._idle or _early).pop()
            worker.answers = self._answers
            if worker.alive:  # no item is to blame for one that died waiting
                return worker
        return _Worker(self._answers, self._folder)

    def run(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        jobs: int,
        timeout: float,
        cancelled: Callable[[], bool],
    ) -> Generator[tuple[Item, Result | Failure], None, None]:
        rest = iter(items)
        first = list(islice(rest, jobs))
        waiting, hardware = chain(first, rest), Hardware(chosen_device(), threads_each(len(first), jobs))
        busy: dict[_Worker, tuple[Item, float]] = {}
        try:
            while not cancelled():
                for item in islice(waiting, jobs - len(busy)):
                    worker = self._free_worker()
                    busy[worker] = item, time.monotonic() + _START_UP
                    worker.send((function, item, hardware))
                if not busy:
                    return
                worker = min(busy, key=lambda other: busy[other][1])
                try:
                    worker, answer = self._answers.get(
                        timeout=min(0.25, max(0, busy[worker][1] - time.monotonic()))
                    )
                except queue.Empty:
                    if time.monotonic() < busy[worker][1]:
                        continue
                    answer = Failure(
                        "timed_out", f"It was not done after {timeout:g} seconds, and was stopped."
                    )
                if worker not in busy:  # the last word of one that has ended
                    continue
                item, _ = busy.pop(worker)
                if isinstance(answer, Begun):
                    busy[worker] = item, time.monotonic() + timeout
                    continue
                if isinstance(answer, Failure):
                    worker.kill()
                else:
                    self._idle.append(worker)
                if isinstance(answer, TwicelookError):
                    raise answer
                yield item, answer
        finally:
            for worker in busy:
                worker.kill()


_early: list["_Worker"] = []


@contextmanager
def early_worker(module: str) -> Iterator[None]:
    """For a command: its first worker imports ``module`` while the command is still importing its own."""
    _early.append(_Worker(queue.Queue(), None, module))
    try:
        yield
    finally:
        while _early:
            _early.pop().kill()


class _Worker:
    """A plain subprocess: multiprocessing would run the caller's script again in every worker."""

    def __init__(
        self, answers: "queue.Queue[tuple[_Worker, Any]]", folder: Path | None, *imports: str
    ) -> None:
        self.answers = answers
        settings = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
        # Dask sets this, and then each array's pages come from the system anew: a third of a photo's time.
        settings.pop("MALLOC_TRIM_THRESHOLD_", None)
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), *imports],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=settings,
            cwd=folder,
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, task: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # it has died, which the listener reports
            self._process.stdin.write(pickle.dumps(task))
            self._process.stdin.flush()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError), self._process:
            while True:
                answer = pickle.load(self._process.stdout)
                self.answers.put((self, answer))
        message = f"The process working on it ended with code {self._process.returncode}."
        self.answers.put((self, Failure("crashed", message)))
