"""The ``train`` job: fit the counting to one shop."""

from pathlib import Path

from twicelook.api.checkout.enrol import local_folder
from twicelook.batch import Progress, no_progress
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.records import Training
from twicelook.checkout.training.fit import STEPS, train_catalog
from twicelook.core.errors import InputError, require_positive
from twicelook.core.files import PathLike, as_path, check_writable
from twicelook.datasets.labelled import read_labelled
from twicelook.models.runtime import on_given_device


@on_given_device
def train(
    catalog: PathLike,
    *,
    dataset: PathLike | None = None,
    images: PathLike | None = None,
    seed: int = 0,
    steps: int = STEPS,
    device: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Training:
    """Learn a catalog's shop, and keep the result there if it counts the held-out pictures better."""
    require_positive(jobs=jobs, steps=steps)
    if not 0 <= seed < 2**32:
        raise InputError("The seed must be from 0 to 4294967295.")
    opened, warnings = Catalog(local_folder(catalog)), list[str]()
    opened.refuse_if_empty()
    check_writable(opened.file)
    pictures = [] if dataset is None else read_labelled(Path(dataset), as_path(images), warnings)
    return train_catalog(opened, pictures, seed, steps, jobs, progress or no_progress, warnings)
