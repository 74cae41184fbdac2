"""The one way to fan a function out: over a pool of processes here, or over a cluster."""

from collections.abc import Callable, Generator, Iterable

from twicelook.batch.cluster import Cluster
from twicelook.batch.pool import Failure, Item, Result, WorkerPool
from twicelook.core.hardware import available_cores

Progress = Callable[[int, int], None]
"""Called with the number of items done, and the number in all."""


def no_progress(done: int, total: int) -> None:
    """The default progress callback: does nothing."""


def run_batch(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    timeout: float = 300,
    cancelled: Callable[[], bool] = lambda: False,
    cluster: Cluster | None = None,
    crew: WorkerPool | None = None,
) -> Generator[tuple[Item, Result | Failure], None, None]:
    """Yield each item with its result, as they finish. Closing the generator kills the workers at once.

    ``function`` and the items must pickle. A ``TwicelookError`` from it ends the batch: it means that the
    job cannot run, such as a full disk. Any other exception is that item's ``Failure``.
    ``cancelled`` is asked several times a second, and ends the batch without an error.
    ``jobs`` is the cores to use: one for each item, or several where there are fewer items than that.
    The idle workers of a given ``crew`` outlive the batch, until the caller dismisses them.
    """
    if cluster:
        yield from cluster.run(function, items, timeout, cancelled)
        return
    working = crew or WorkerPool()
    try:
        yield from working.run(function, items, jobs or available_cores(), timeout, cancelled)
    finally:
        if not crew:
            working.dismiss()
