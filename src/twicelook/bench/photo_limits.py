"""``bench limits``: where pass turns to fixed, and fixed to reshoot, as each defect grows."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from twicelook.batch import Progress
from twicelook.bench import variants
from twicelook.bench.fix_fidelity import likeness
from twicelook.bench.record import BenchRecord
from twicelook.bench.trials import clean_photos, load_clean, run_trials, seeded
from twicelook.core.arrays import Pixels
from twicelook.media import decode_image, encode_jpeg
from twicelook.photos.checker import PhotoChecker


class Defect(NamedTuple):
    unit: str
    severities: tuple[float, ...]
    make: Callable[[variants.Clean, float, variants.Random], Pixels]


DEFECTS = {
    "defocus": Defect(
        "sigma, px per 640", (0.5, 1, 1.5, 2, 2.5, 3.5, 5), lambda c, s, _: variants.defocus(c, s)
    ),
    "motion": Defect(
        "px per 640", (2, 4, 6, 9, 12, 18, 28), lambda c, s, rng: variants.smear(c, s, rng.uniform(0, 180))
    ),
    "darkness": Defect("stops", (0.1, 0.5, 1, 2, 3, 4, 6), lambda c, s, _: variants.expose(c, -s)),
    "overexposure": Defect("stops", (0.1, 0.3, 0.6, 1, 1.5, 2.2, 3), lambda c, s, _: variants.expose(c, s)),
    "noise": Defect("sigma, levels", (1, 3, 6, 12, 20, 35, 60), variants.add_noise),
}


class Cell(BaseModel):
    severity: float
    outcomes: dict[str, int]
    """Photos by verdict, most first. ``fixed badly`` is called fixed and is not close to the original."""
    f1: float | None = None
    """Of a detection method, whose outcomes are ``exact``, ``review``, and ``wrong`` without a flag."""

    def __str__(self) -> str:
        score = "" if self.f1 is None else f" F1 {self.f1:.2f}"
        return "\n".join(
            [f"{self.severity:g}:{score}", *(f"{n} {name}" for name, n in self.outcomes.items())]
        )


class Row(BaseModel):
    defect: str
    unit: str
    cells: list[Cell]
    breaks_at: float | None = None


class LimitsMap(BenchRecord):
    photos: int
    method: str | None = None
    rows: list[Row]


def bench_limits(folder: Path, most: int, jobs: int | None, progress: Progress) -> LimitsMap:
    warnings: list[str] = []
    paths = clean_photos(folder, warnings)
    paths = paths[:: max(1, len(paths) // most)][:most]
    items = [(path, name, level) for path in paths for name in DEFECTS for level in DEFECTS[name].severities]
    outcomes = dict(zip(items, run_trials(run_trial, items, jobs, progress), strict=True))

    def cell(name: str, level: float) -> Cell:
        return Cell(
            severity=level, outcomes=dict(Counter(outcomes[p, name, level] for p in paths).most_common())
        )

    rows = [
        Row(defect=name, unit=defect.unit, cells=[cell(name, level) for level in defect.severities])
        for name, defect in DEFECTS.items()
    ]
    return LimitsMap(photos=len(paths), rows=rows, warnings=warnings)


def run_trial(item: tuple[Path, str, float]) -> str:
    path, name, severity = item
    clean = load_clean(path)
    data = encode_jpeg(DEFECTS[name].make(clean, severity, seeded(path.name, name)))
    checked = PhotoChecker(download=False).check(data, path.name)
    if checked.data and checked.record.verdict == "fixed":
        return "fixed" if likeness(clean.pixels, decode_image(checked.data).pixels).close else "fixed badly"
    return checked.record.verdict
