"""The schedule of a comparison: fresh processes for each repeat, taking turns on each picture."""

import os
import platform
import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from twicelook.batch import Progress
from twicelook.bench.runtime.environments import probing
from twicelook.bench.runtime.ratios import difference, stages
from twicelook.bench.runtime.record import (
    Answer,
    Build,
    Difference,
    Environment,
    Job,
    JobResult,
    Machine,
    RuntimeBench,
    Sample,
)
from twicelook.bench.trials import some_readable
from twicelook.core.files import as_text
from twicelook.media import list_pictures
from twicelook.models.weights import fetch_models


@dataclass(frozen=True)
class Pictures:
    path: Path
    drawn: bool = False


def bench_runtime(
    interpreters: Mapping[str, Path],
    photos: Pictures,
    baskets: Pictures,
    most: int,
    repeats: int,
    progress: Progress,
) -> RuntimeBench:
    warnings: list[str] = []
    sources: dict[Job, Pictures] = {"photo agent": photos, "foreground": baskets, "watershed": baskets}
    chosen = {each: _readable(each.path, most, warnings) for each in (photos, baskets)}
    work = {job: chosen[source] for job, source in sources.items()}
    names, total = list(interpreters), repeats * len(interpreters) * sum(map(len, work.values()))
    samples: list[Sample] = []
    expected: dict[tuple[Job, Path], Answer] = {}
    differences: dict[Job, dict[tuple[str, str, str], Difference]] = {job: {} for job in work}
    for repeat in range(repeats):
        # One process can be a few percent slower than its twin for life, which an interval has to include.
        with ExitStack() as stack:
            probes = {name: stack.enter_context(probing(name, path)) for name, path in interpreters.items()}
            if not repeat:
                fetch_models()
            for job, pictures in work.items():
                for probe in probes.values():
                    probe.run(job, next(iter(pictures)))  # the first call of a library builds its tables
                for index, (path, picture) in enumerate(pictures.items()):
                    lead, runs = (repeat + index) % len(names), {}
                    for name in names[lead:] + names[:lead]:
                        runs[name], timing = probes[name].run(job, path)
                        samples.append(
                            Sample(environment=name, repeat=repeat, job=job, picture=picture, timing=timing)
                        )
                        progress(len(samples), total)
                    first = expected.setdefault((job, path), runs[names[0]])
                    for found in filter(None, (difference(picture, n, first, runs[n]) for n in names)):
                        differences[job].setdefault((picture, found.environment, found.kind), found)

    builds = {name: probe.build for name, probe in probes.items()}
    kinds = {each.kind for found in differences.values() for each in found.values()}

    def result(job: Job) -> JobResult:
        own = [sample for sample in samples if sample.job == job]
        return JobResult(
            job=job,
            pictures=len(work[job]),
            drawn=sources[job].drawn,
            whole=stages(own, names, lambda timing: {"whole job": timing.seconds})[0],
            stages=stages(own, names, lambda timing: timing.stages),
            parts=stages(own, names, lambda timing: {str(part): time for part, time in timing.parts.items()}),
            differences=list(differences[job].values()),
        )

    return RuntimeBench(
        hardware=_machine(),
        environments=[Environment(name=name, build=build) for name, build in builds.items()],
        repeats=repeats,
        decisions_identical="decision" not in kinds,
        scores_identical=not kinds & {"decision", "scores"},
        jobs=list(map(result, work)),
        samples=samples,
        warnings=warnings + _confounders(builds),
    )


def _readable(folder: Path, most: int, warnings: list[str]) -> dict[Path, str]:
    names = {path: as_text(name.as_posix()) for path, name in list_pictures([folder], warnings).items()}
    return {path: names[path] for path in some_readable(names, most, folder, warnings)}


def _confounders(builds: Mapping[str, Build]) -> list[str]:
    """What would make a ratio say something else than which OpenCV is faster."""
    (first, base), *others = builds.items()
    found = []
    for name, build in others:
        ours, theirs = ({"Python": each.python, **each.libraries} for each in (build, base))
        if build.opencv_build == base.opencv_build:
            found.append(f"{name} has the same build of OpenCV as {first}.")
        elif unlike := [library for library in ours if ours[library] != theirs[library]]:
            found.append(
                f"{name} and {first} also differ in {', '.join(unlike)}, which counts in the ratios."
            )
    return found


def _machine() -> Machine:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        # Arm kernels give no model name, only the number of the core's design.
        if found := re.search(r"^(model name|CPU part)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            processor = found[2] if found[1] == "model name" else f"Arm part {found[2]}"
    return Machine(
        processor=processor,
        architecture=platform.machine(),
        cores=os.cpu_count() or 1,
        system=platform.platform(),
    )
