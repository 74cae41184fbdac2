import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from twicelook.batch import Failure, WorkerPool, run_batch
from twicelook.batch import pool as pool_module
from twicelook.core.errors import OutputError

# Workers must be able to import the function, so the items are expressions and the function is eval.
HANG = "__import__('time').sleep(60)"


def test_a_crash_a_hang_and_an_exception_each_cost_only_their_item():
    items = ["1 + 1", "__import__('os').abort()", HANG, "1 / 0", "print('chatter') or 3", "2 + 2"]
    results = dict(run_batch(eval, items, jobs=2, timeout=5))
    told = [result.kind if isinstance(result, Failure) else result for result in map(results.get, items)]
    assert told == [2, "crashed", "timed_out", "crashed", 3, 4]
    assert "ZeroDivisionError" in results["1 / 0"].message


def test_the_start_of_a_process_is_not_counted_against_its_item():
    class SlowToArrive:
        def __reduce__(self):
            return time.sleep, (2.5,)

    assert [answer for _, answer in run_batch(str, [SlowToArrive()], timeout=2)] == ["None"]


def test_a_worker_does_not_inherit_the_allocator_setting_of_dask(monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    assert dict(run_batch(os.getenv, ["MALLOC_TRIM_THRESHOLD_"])) == {"MALLOC_TRIM_THRESHOLD_": None}


def test_no_read_is_under_way_on_a_workers_standard_input():
    """On Windows, SciPy's first import would wait for it."""
    is_null = "(lambda os: os.path.samestat(os.fstat(0), os.stat(os.devnull)))(__import__('os'))"
    assert list(run_batch(eval, [is_null] * 2, jobs=1)) == [(is_null, True)] * 2


def test_a_worker_that_dies_between_batches_costs_no_item():
    pool, arguments = WorkerPool(), (1, 60, lambda: False)
    ((_, pid),) = pool.run(eval, ["__import__('os').getpid()"], *arguments)
    os.kill(pid, signal.SIGKILL)
    with pytest.raises(ProcessLookupError):
        for _ in range(1000):
            os.kill(pid, 0)
            time.sleep(0.01)
    assert list(pool.run(abs, [-1], *arguments)) == [(-1, 1)]
    pool.dismiss()


def test_an_early_worker_takes_the_first_item_and_an_unused_one_ends():
    imported = "'wave' in __import__('sys').modules"
    with pool_module.early_worker("wave"):
        assert [dict(run_batch(eval, [imported]))[imported] for _ in range(2)] == [True, False]
    with pool_module.early_worker("wave"):
        (unused,) = pool_module._early
    assert not unused.alive


def test_workers_are_reused_and_end_with_the_batch():
    pids = {pid for _, pid in run_batch(eval, ["__import__('os').getpid()"] * 8, jobs=2)}
    assert len(pids) == 2
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_items_are_taken_only_as_workers_come_free():
    items = iter(map(str, range(100)))
    batch = run_batch(eval, items, jobs=2)
    next(batch)
    batch.close()
    assert next(items) == "2"


def test_an_error_of_the_whole_job_ends_the_batch():
    item = (
        "__import__('twicelook.core.files').core.files"
        ".write_atomically(__import__('pathlib').Path('/dev/null/x'), b'')"
    )
    with pytest.raises(OutputError, match="Cannot write"):
        list(run_batch(eval, [item]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_worker_does_not_outlive_a_killed_parent():
    item = f"print(__import__('os').getpid(), flush=True) or {HANG}"
    script = f"from twicelook.batch import run_batch; list(run_batch(eval, [{item!r}]))"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as parent:
        status = Path(f"/proc/{int(parent.stderr.readline())}/cmdline")
        parent.send_signal(signal.SIGKILL)
        parent.stderr.read()  # ends when the worker, which shares the pipe, has closed it
    time.sleep(0.2)
    assert not status.exists() or not status.read_bytes()
