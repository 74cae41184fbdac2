"""The one runner: maps a function over items on processes that can be killed, and remembers what is done."""

from twicelook.batch.cluster import Cluster
from twicelook.batch.journal import Journal
from twicelook.batch.runner import Crew, Failure, Progress, available_cores, run_batch

__all__ = ["Cluster", "Crew", "Failure", "Journal", "Progress", "available_cores", "run_batch"]
