"""The same batch on a Dask cluster.

Dask cannot stop a running task. So each of its threads hands its items to one of our own worker processes,
which keeps its models loaded and can be killed, just as on one machine.
"""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from twicelook import __version__
from twicelook.batch.pool import Failure, Item, Result, WorkerPool
from twicelook.core.errors import InputError, TwicelookError, needs_extra
from twicelook.core.hardware import Hardware, chosen_device
from twicelook.core.privacy import quoted
from twicelook.core.s3 import S3Path

_IN_FLIGHT = 2  # for each of the cluster's threads: one at work and one waiting
_PATIENCE = 60  # seconds without any worker
_own = threading.local()


@dataclass(frozen=True)
class Cluster:
    address: str
    prepare: Callable[[], object] | None = None
    """Run once on each worker, without a time-out, such as to download models."""
    shared: Sequence[Path] = ()
    """What every worker must be able to reach."""

    def run(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        timeout: float,
        cancelled: Callable[[], bool],
    ) -> Generator[tuple[Item, Result | Failure], None, None]:
        try:
            import distributed
        except ImportError as error:
            raise InputError(needs_extra("A scheduler", "cluster")) from error
        try:
            client = distributed.Client(self.address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self.address}.") from error
        local = tuple(path.absolute() for path in self.shared if not isinstance(path, S3Path))
        hardware = Hardware(chosen_device())
        task = partial(_on_worker, __version__, Path.cwd(), local, self.prepare, hardware, timeout, function)
        with client:
            yield from self._feed(client, task, iter(items), cancelled)

    def _feed(
        self, client: Any, task: Any, waiting: Any, cancelled: Callable[[], bool]
    ) -> Generator[Any, None, None]:
        flying: dict[Any, Any] = {}
        threads, counted, manned = 0, 0.0, time.monotonic()
        while not cancelled():
            if time.monotonic() > counted + 2:
                threads, counted = self._threads(client), time.monotonic()
                if counted > (manned := counted if threads else manned) + _PATIENCE:
                    raise InputError(
                        f"The scheduler at {self.address} has had no worker for {_PATIENCE} seconds."
                    )
            for item in islice(waiting, max(0, _IN_FLIGHT * max(1, threads) - len(flying))):
                # Bound beforehand, since Dask would take a tuple or a list for a part of its graph.
                flying[client.submit(partial(task, item), key=f"twicelook-{os.urandom(8).hex()}")] = item
            if not flying:
                return
            if not (ended := [future for future in flying if future.done()]):
                time.sleep(0.02)
            for future in ended:
                yield flying.pop(future), self._answer(client, future)

    def _threads(self, client: Any) -> int:
        if client.status != "running":
            raise InputError(f"The scheduler at {self.address} was lost. Run again to go on.")
        return int(sum(client.nthreads().values()))

    def _answer(self, client: Any, future: Any) -> Any:
        try:
            return future.result()
        except TwicelookError:
            raise
        except Exception as error:  # such as an item that took several workers down with it
            self._threads(client)
            return Failure("crashed", f"{type(error).__name__}: {quoted(error)[:200]}")


def _on_worker(
    version: str,
    folder: Path,
    shared: tuple[Path, ...],
    prepare: Callable[[], object] | None,
    hardware: Hardware,
    timeout: float,
    function: Callable[[Item], Result],
    item: Item,
) -> Result | Failure:
    if version != __version__:
        raise InputError(
            f"A worker has Twicelook {__version__}, and this is {version}. Install the same on all."
        )
    if missing := next((path for path in shared if not path.exists()), None):
        raise InputError(
            f"A worker cannot see {missing}. Use s3:// addresses, or a folder that all of them share."
        )
    _once(prepare)
    if getattr(_own, "folder", None) != folder:  # relative paths mean what they do to the caller
        getattr(_own, "pool", WorkerPool()).dismiss()
        _own.folder, _own.pool = folder, WorkerPool(folder if folder.is_dir() else None)
    with hardware.in_use():
        ((_, answer),) = _own.pool.run(function, [item], 1, timeout, lambda: False)
    return answer  # type: ignore[no-any-return]


@cache
def _once(prepare: Callable[[], object] | None) -> None:
    with suppress(TwicelookError):  # each item then says what it lacks
        if prepare:
            prepare()
