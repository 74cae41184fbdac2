"""Each kind of run: how it is asked for, and the job that makes it."""

from twicelook.workspace.jobs.catalogs import CATALOG
from twicelook.workspace.jobs.comparisons import COMPARISON
from twicelook.workspace.jobs.datasets import DATASET
from twicelook.workspace.jobs.footage import FOOTAGE
from twicelook.workspace.jobs.job import Job
from twicelook.workspace.jobs.photos import PHOTOS
from twicelook.workspace.jobs.predictions import PREDICTIONS
from twicelook.workspace.records import Kind

JOBS: dict[Kind, Job] = {
    "photos": PHOTOS,
    "dataset": DATASET,
    "catalog": CATALOG,
    "predictions": PREDICTIONS,
    "comparison": COMPARISON,
    "footage": FOOTAGE,
    "benchmark": Job(),
}
