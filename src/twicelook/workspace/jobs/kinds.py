"""Each kind of run: how it is asked for, and the job that makes it."""

from twicelook.workspace.checkout.catalogs import CATALOG
from twicelook.workspace.checkout.comparisons import COMPARISON
from twicelook.workspace.checkout.datasets import DATASET
from twicelook.workspace.checkout.predictions import PREDICTIONS
from twicelook.workspace.footage.clips import FOOTAGE
from twicelook.workspace.jobs.job import Job
from twicelook.workspace.photos.job import PHOTOS
from twicelook.workspace.store.records import Kind

JOBS: dict[Kind, Job] = {
    "photos": PHOTOS,
    "dataset": DATASET,
    "catalog": CATALOG,
    "predictions": PREDICTIONS,
    "comparison": COMPARISON,
    "footage": FOOTAGE,
    "benchmark": Job(),
}
