"""The one runner: maps a function over items on processes that can be killed."""

from twicelook.batch.cluster import Cluster
from twicelook.batch.pool import Failure, WorkerPool
from twicelook.batch.runner import Progress, no_progress, run_batch

__all__ = ["Cluster", "Failure", "Progress", "WorkerPool", "no_progress", "run_batch"]
