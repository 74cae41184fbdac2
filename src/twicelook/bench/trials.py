"""Running benchmark trials, and the shares that they are reported as."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from pydantic import BaseModel

from twicelook.batch import Failure, Progress, run_batch
from twicelook.bench.variants import Clean, Random
from twicelook.core.arrays import Pixels, reduced
from twicelook.core.errors import ImageError, InputError, TwicelookError
from twicelook.datasets.labelled import spread_out
from twicelook.media import list_pictures, read_image
from twicelook.models.weights import fetch_models
from twicelook.scoring.statistics import wilson_interval
from twicelook.vision.backdrop import fit_backdrop, on_white

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Share(BaseModel):
    count: int
    of: int
    low: float
    high: float
    """Wilson's 95% interval."""

    @classmethod
    def among(cls, outcomes: Iterable[bool]) -> Self:
        seen = list(outcomes)
        low, high = wilson_interval(sum(seen), len(seen))
        return cls(count=sum(seen), of=len(seen), low=low, high=high)

    def __str__(self) -> str:
        if not self.of:
            return "none"
        return f"{self.count}/{self.of} = {self.count / self.of:.1%} ({self.low:.0%} to {self.high:.0%})"


def _readable(path: Path, name: str, warnings: list[str]) -> Pixels | None:
    try:
        return read_image(path).pixels
    except ImageError as error:
        warnings.append(f"Left out {name}: {error}")
        return None


def some_readable(pictures: Mapping[Path, str], most: int, source: Path, warnings: list[str]) -> list[Path]:
    """At most so many of these named pictures, evenly spread."""
    paths = list(pictures)
    spread = (paths[at] for at in spread_out(len(paths), most))
    if not (usable := [path for path in spread if _readable(path, pictures[path], warnings) is not None]):
        raise InputError(f"No picture of {source} can be read.")
    return usable


def clean_photos(folder: Path, warnings: list[str]) -> list[Path]:
    """The photos that defects can be put into: a product on white."""
    usable = []
    for path, name in list_pictures([folder], warnings).items():
        if (pixels := _readable(path, name.as_posix(), warnings)) is None:
            continue
        small = reduced(pixels)
        if on_white(small, fit_backdrop(small)) and Clean.of(small).box.extent:
            usable.append(path)
        else:
            warnings.append(f"Left out {name.as_posix()}: it is not a product on white.")
    if not usable:
        raise InputError(f"{folder} has no clean photo of a product on white. To score others, add --labels.")
    return usable


@lru_cache(maxsize=1)
def load_clean(path: Path) -> Clean:
    return Clean.of(read_image(path).pixels)


def seeded(*parts: object) -> Random:
    return np.random.default_rng(zlib.crc32(ascii(parts).encode()))


def run_trials(
    trial: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int | None, progress: Progress
) -> list[_Result]:
    """Results in the order of the items. A benchmark with a trial missing would mislead, so one ends it."""
    fetch_models()
    results = {}
    for item, result in run_batch(trial, items, jobs):
        if isinstance(result, Failure):
            raise TwicelookError(f"The trial {item} failed. {result.message}")
        results[item] = result
        progress(len(results), len(items))
    return [results[item] for item in items]
