"""``bench photos``: known defects in clean photos, with and without verification."""

import re
import zlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from twicelook.batch import Progress
from twicelook.bench.fix_fidelity import Likeness, likeness
from twicelook.bench.record import BenchRecord
from twicelook.bench.trials import Share, clean_photos, load_clean, run_trials, seeded
from twicelook.bench.variants import KINDS, Clean, Kind
from twicelook.core.errors import InputError
from twicelook.media import decode_image
from twicelook.photos.checked import CheckedPhoto
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.records import Verdict
from twicelook.scoring.statistics import mcnemar_p

Half = Literal["dev", "test"]


class Outcome(BaseModel):
    verdict: Verdict
    reasons: list[str]
    likeness: Likeness | None
    right: bool


class Trial(BaseModel):
    file: str
    half: Half
    kind: str
    seed: int
    agent: Outcome
    unverified: Outcome
    rolled_back: bool
    fails_second_check: bool
    """Whether the unverified run's output, checked as a new photo, does not pass."""


class Accuracy(BaseModel):
    agent: Share
    unverified: Share


class Summary(BaseModel):
    half: Half
    products: int
    overall: Accuracy
    kinds: dict[str, Accuracy]
    where_rolled_back: Accuracy
    wrongly_fixed: Accuracy
    """Of the photos called fixed, those that are not close to the original or should have been reshot."""
    unverified_failing_second_check: Share
    only_agent_right: int
    only_unverified_right: int
    mcnemar_p: float
    mcnemar_p_by_product: float
    """The sign test on products, since one product's trials are not independent."""


class DefectBench(BenchRecord):
    seeds: int
    halves: list[Summary]
    trials: list[Trial]


def product_of(path: Path) -> str:
    """``mug_3`` and ``mug07b`` are views or variants of one product."""
    return re.sub(r"[\W_]*\d+[a-z]?$", "", path.stem.lower()) or path.stem


def half_of(path: Path) -> Half:
    return "test" if zlib.crc32(ascii(product_of(path)).encode()) % 2 else "dev"


def bench_defects(
    folder: Path, seeds: int, halves: list[Half], jobs: int | None, progress: Progress
) -> DefectBench:
    warnings: list[str] = []
    paths = [path for path in clean_photos(folder, warnings) if half_of(path) in halves]
    if not paths:
        raise InputError(f"No product in {folder} falls in the {halves[0]} half.")
    items = [(path, kind, seed) for path in paths for kind in KINDS for seed in range(seeds)]
    trials = run_trials(run_trial, items, jobs, progress)
    summaries = [summarise(half, own) for half in halves if (own := [t for t in trials if t.half == half])]
    return DefectBench(seeds=seeds, halves=summaries, trials=trials, warnings=warnings)


def run_trial(item: tuple[Path, str, int]) -> Trial:
    path, name, seed = item
    clean, kind, checker = load_clean(path), KINDS[name], PhotoChecker(download=False)
    data = kind.file(clean, seeded(path.name, name, seed))
    checked = checker.check(data, path.name)
    agent = unverified = _outcome(checked, clean, kind)
    rolled_back = any(step.outcome == "rolled_back" for step in checked.record.steps)
    fails = False
    # Where every gate passed, the run without gates takes the very same steps, and is not repeated.
    if rolled_back or (checked.record.steps and checked.record.verdict != "fixed"):
        trusting = PhotoChecker(verify=False, download=False).check(data, path.name)
        unverified = _outcome(trusting, clean, kind)
        fails = bool(trusting.data and checker.check(trusting.data).verdict != "pass")
    return Trial(
        file=path.name,
        half=half_of(path),
        kind=name,
        seed=seed,
        agent=agent,
        unverified=unverified,
        rolled_back=rolled_back,
        fails_second_check=fails,
    )


def _outcome(checked: CheckedPhoto, clean: Clean, kind: Kind) -> Outcome:
    verdict, reasons = checked.record.verdict, [reason.code for reason in checked.record.reasons]
    alike = (
        likeness(clean.pixels, decode_image(checked.data).pixels)
        if checked.data and verdict == "fixed"
        else None
    )
    right = verdict == kind.verdict and (alike is None or alike.close) and kind.reason in (None, *reasons)
    return Outcome(verdict=verdict, reasons=reasons, likeness=alike, right=right)


def summarise(half: Half, trials: list[Trial]) -> Summary:
    def accuracy(some: list[Trial]) -> Accuracy:
        return Accuracy(
            agent=Share.among(t.agent.right for t in some),
            unverified=Share.among(t.unverified.right for t in some),
        )

    lead = dict.fromkeys((product_of(Path(trial.file)) for trial in trials), 0)
    for trial in trials:
        lead[product_of(Path(trial.file))] += trial.agent.right - trial.unverified.right
    only_agent = sum(t.agent.right > t.unverified.right for t in trials)
    only_unverified = sum(t.agent.right < t.unverified.right for t in trials)
    trusted = [trial for trial in trials if trial.unverified.verdict == "fixed"]
    return Summary(
        half=half,
        products=len(lead),
        overall=accuracy(trials),
        kinds={name: accuracy([t for t in trials if t.kind == name]) for name in KINDS},
        where_rolled_back=accuracy([t for t in trials if t.rolled_back]),
        wrongly_fixed=Accuracy(
            agent=Share.among(not t.agent.right for t in trials if t.agent.verdict == "fixed"),
            unverified=Share.among(not t.unverified.right for t in trusted),
        ),
        unverified_failing_second_check=Share.among(t.fails_second_check for t in trusted),
        only_agent_right=only_agent,
        only_unverified_right=only_unverified,
        mcnemar_p=mcnemar_p(only_agent, only_unverified),
        mcnemar_p_by_product=mcnemar_p(sum(n > 0 for n in lead.values()), sum(n < 0 for n in lead.values())),
    )
