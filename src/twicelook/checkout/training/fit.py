"""``train``: learn one shop from a part of its pictures, and keep that only if the rest is counted better."""

import shutil
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from twicelook.batch import Failure, Progress, run_batch
from twicelook.checkout.catalog import FILE, Catalog, Reference
from twicelook.checkout.counter import ProductCounter
from twicelook.checkout.records import HeldOutScore, Training
from twicelook.checkout.seen_pictures import Origin, picture_signature
from twicelook.checkout.training.head import Lesson, fit_head, lesson_of
from twicelook.checkout.training.samples import Pasted, Source, sample_of
from twicelook.checkout.training.views import least_familiar, new_views
from twicelook.core.errors import ImageError, InputError, TwicelookError
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.datasets.labelled import LabelledPicture, spread_out
from twicelook.media import decode_image, read_bytes
from twicelook.models.weights import fetch_models

STEPS = 500
_MOST_LABELLED, _FEWEST_HELD_OUT = 80, 2
_BASKETS, _BASKETS_HELD_OUT, _BASKETS_BESIDE_LABELS = 48, 16, 12


@dataclass(frozen=True)
class _Studied:
    lesson: Lesson
    views: list[tuple[float, Reference]]
    signature: bytes


def train_catalog(
    catalog: Catalog,
    pictures: Sequence[LabelledPicture],
    seed: int,
    steps: int,
    jobs: int | None,
    progress: Progress,
    warnings: list[str],
) -> Training:
    """The catalog changes only at the very end, so a run that is stopped leaves it as it was."""
    started = time.perf_counter()
    fetch_models()
    catalog.update_descriptors()
    learnt, held_out = _parted(catalog, pictures, seed, steps, warnings)
    total, done = len(learnt) + 3 * len(held_out), 0

    def advance() -> None:
        nonlocal done
        done += 1
        progress(done, total)

    def usable(source: Source, problem: Failure | str) -> None:
        message = problem if isinstance(problem, str) else problem.message
        if isinstance(source, Pasted):
            raise TwicelookError(f"A training basket could not be made. {message}")
        if (warning := f"Left out {source.name}: {message}") not in warnings:
            warnings.append(warning)

    def score(folder: Path) -> HeldOutScore:
        result = HeldOutScore()
        for source, tried in run_batch(partial(_tried, ProductCounter(folder)), held_out, jobs):
            if isinstance(tried, Failure | str):
                usable(source, tried)
            else:
                result = result.plus(*tried)
            advance()
        return result

    studied: dict[Source, _Studied] = {}
    for source, answer in run_batch(partial(_studied, catalog), [*learnt, *held_out], jobs):
        if isinstance(answer, Failure | str):
            usable(source, answer)
        else:
            studied[source] = answer
        advance()

    def fitted(sources: Sequence[Source]) -> tuple[Training, bytes, bytes, list[Reference]]:
        """What a catalog stores. The sources are in a fixed order, whichever worker finished first."""
        head, loss = fit_head([studied[source].lesson for source in sources if source in studied], steps)
        labelled = [source for source in sources if isinstance(source, LabelledPicture) and source in studied]
        views = least_familiar([view for source in labelled for view in studied[source].views])
        record = Training(
            model="head",
            seed=seed,
            steps=steps,
            skus=catalog.index.skus,
            simulated_baskets=sum(isinstance(source, Pasted) for source in sources),
            labelled_pictures=[source.name for source in labelled],
            held_out="labelled" if isinstance(held_out[0], LabelledPicture) else "simulated",
            references=[view.source for view in views if view.sku != UNKNOWN],
            device="cpu",
            loss=round(loss, 3),
            seconds=0,
        )
        return record, head.astype("<f4").tobytes(), b"".join(studied[s].signature for s in labelled), views

    training, model, signatures, views = fitted(learnt)
    with TemporaryDirectory(prefix="twicelook-") as folder:
        shutil.copyfile(catalog.file, Path(folder, FILE))
        Catalog(Path(folder)).keep_trained(training, model, signatures, views)
        before, after = score(catalog.folder), score(Path(folder))
    if after.rank > before.rank:  # it has proved itself, so the held-out pictures may teach it too
        training, model, signatures, views = fitted([*learnt, *held_out])
    else:
        training.kept, training.references, model, signatures, views = False, [], b"", b"", []
    training.before, training.after = before, after
    training.seconds, training.warnings = round(time.perf_counter() - started, 1), warnings
    # A first record is stored even without a model, so that `--method trained` runs after any `train`.
    if training.kept or catalog.training is None:
        catalog.keep_trained(training, model, signatures, views)
    return training


def _parted(
    catalog: Catalog, pictures: Sequence[LabelledPicture], seed: int, steps: int, warnings: list[str]
) -> tuple[list[Source], list[Source]]:
    """What is learnt from, and what is held out.

    That is the last quarter, since neighbours tend to be alike, but no picture that has given a reference.
    """
    known = set(map(sku_key, catalog.index.skus))
    if pictures and not any(sku_key(sku) in known for each in pictures for sku, _ in each.products):
        raise InputError(
            "The dataset has no SKU of the catalog. Enrol its products with `catalog add` first."
        )
    if len(pictures) > _MOST_LABELLED:
        warnings.append(
            f"{_MOST_LABELLED} of the {len(pictures):,} labelled pictures are used, evenly apart."
        )
    labelled = [pictures[at] for at in spread_out(len(pictures), _MOST_LABELLED)]
    count = max(8, min(steps, _BASKETS + _BASKETS_HELD_OUT))
    pasted: list[Source] = [Pasted(catalog.folder.resolve(), catalog.revision, seed, n) for n in range(count)]
    apart = len(labelled) // 4
    held = list(islice((each for each in reversed(labelled) if not _gave_a_reference(catalog, each)), apart))
    if len(held) >= _FEWEST_HELD_OUT:
        learnt = [each for each in labelled if each not in held]
        return [*learnt, *pasted[:_BASKETS_BESIDE_LABELS]], [*reversed(held)]
    if apart >= _FEWEST_HELD_OUT:
        warnings.append(
            f"{len(labelled) - len(held)} of the {len(labelled)} labelled pictures have given the catalog a "
            "reference, and cannot test it fairly. Simulated baskets were held out instead."
        )
    return [*labelled, *pasted[count // 4 :]], pasted[: count // 4]


def _gave_a_reference(catalog: Catalog, picture: LabelledPicture) -> bool:
    try:
        pixels = decode_image(data := read_bytes(picture.path)).pixels
    except ImageError:
        return False  # studying it gives the warning
    return bool(catalog.taken_from(Origin.of(data, pixels)) or catalog.enrolled_from(data, picture.products))


def _studied(catalog: Catalog, source: Source) -> _Studied | str:
    try:
        sample = sample_of(source)
    except ImageError as error:
        return error.message
    views = new_views(catalog, source, sample.pixels) if isinstance(source, LabelledPicture) else []
    return _Studied(lesson_of(sample), views, picture_signature(sample.pixels))


def _tried(counter: ProductCounter, source: Source) -> tuple[int, bool] | str:
    """How many of the catalog's products are miscounted, and whether the picture is flagged."""
    try:
        sample = sample_of(source)
    except ImageError as error:
        return error.message
    assert counter.catalog is not None
    count = counter.count(sample.pixels)
    said = Counter({sku_key(sku): units for sku, units in count.basket.items()})
    known = map(sku_key, counter.catalog.index.skus)
    return sum(abs(said[sku] - sample.basket[sku]) for sku in known), count.review
