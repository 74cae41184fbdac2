"""``bench photos --labels``: real photos that someone has called good or not."""

from pathlib import Path

from pydantic import BaseModel

from twicelook.api.photos.batch import Batch, Shelf
from twicelook.api.photos.folder.plan import Plan
from twicelook.api.photos.naming.entries import Entry, gather
from twicelook.api.photos.naming.file_index import FileIndex
from twicelook.api.photos.naming.manifest import FILE_HEADINGS
from twicelook.batch import Progress
from twicelook.bench.record import BenchRecord
from twicelook.bench.trials import Share
from twicelook.core.errors import InputError
from twicelook.core.privacy import public_name
from twicelook.core.tables import read_table
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.markets import Market
from twicelook.photos.records import Verdict

_GOOD = dict.fromkeys(("good", "ok", "pass", "fixed"), True) | dict.fromkeys(
    ("problem", "bad", "reshoot"), False
)


class LabelledPhoto(BaseModel):
    file: str
    good: bool
    verdict: Verdict
    reasons: list[str]


class LabelledBench(BenchRecord):
    market: str
    problems_stopped: Share
    good_held_back: Share
    photos: list[LabelledPhoto]


def bench_labelled(
    folder: Path, labels: Path, market: Market, jobs: int | None, progress: Progress
) -> LabelledBench:
    table = read_table(
        labels, {"file": FILE_HEADINGS, "label": ("expected", "quality", "verdict")}, ("file", "label")
    )
    index = FileIndex(gather([folder], [], []))
    good: dict[Entry, bool] = {}
    for row in table.rows:
        label, entry = _GOOD.get(row["label"].lower()), index.find(row["file"], table.where(row))
        if label is None:
            raise InputError(f"{table.where(row)}: the label is {row['label']!r}, not good or problem.")
        if entry.missing:
            raise InputError(f"{table.where(row)}: {row['file']} is not in {folder}.")
        if good.setdefault(entry, label) != label:
            raise InputError(f"{table.where(row)}: {row['file']} is labelled both good and problem.")
    if not good:
        raise InputError(f"{labels} labels no photo.")
    batch = Batch(jobs=jobs, progress=progress)
    (done,) = batch.run([Shelf(PhotoChecker(market, download=False), None, Plan(list(good)))])
    warnings = batch.warnings
    judged = [(done[entry].record.result, is_good) for entry, is_good in good.items()]
    return LabelledBench(
        market=market.name,
        problems_stopped=Share.among(not photo.usable for photo, is_good in judged if not is_good),
        good_held_back=Share.among(not photo.usable for photo, is_good in judged if is_good),
        photos=[
            LabelledPhoto(
                file=public_name(p.file), good=is_good, verdict=p.verdict, reasons=[r.code for r in p.reasons]
            )
            for p, is_good in judged
        ],
        warnings=warnings,
    )
