import json
import re
import subprocess
import sys
import sysconfig
import venv
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from twicelook.bench.runtime.environments import find_interpreters, probing
from twicelook.bench.runtime.launcher import PACKAGES
from twicelook.bench.runtime.ratios import difference, speedup
from twicelook.bench.runtime.record import Answer
from twicelook.core.errors import InputError
from twicelook.core.timers import Stopwatch, by_stage, stage
from twicelook.media import encode_jpeg
from twicelook.workspace.benchmarks import as_result


def empty_venv(folder):
    venv.create(folder, symlinks=True)
    return folder


@pytest.fixture(scope="module")
def compared(twicelook, packshot, models, tmp_path_factory):
    """This environment against one whose OpenCV never finds a second patch."""
    folder = tmp_path_factory.mktemp("runtime")
    (folder / "bottle.jpg").write_bytes(encode_jpeg(packshot(height=700)))
    site = next(empty_venv(folder / "odd").glob("lib/*/site-packages"))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib") + "\nimport odd_build\n")
    (site / "odd_build.py").write_text(
        "import cv2\nprint('a banner')\nreal = cv2.connectedComponentsWithStats\n"
        "def first_only(mask, **options):\n"
        "    return real(cv2.compare(real(mask, **options)[1], 1, cv2.CMP_EQ), **options)\n"
        "cv2.connectedComponentsWithStats = first_only\n"
    )
    arguments = f"here={sys.executable}", folder / "odd", "--photos", folder / "bottle.jpg"
    finished = twicelook("bench", "runtime", *arguments, "--most", 1, "--repeats", 2, "--out", folder / "out")
    assert (folder / "out").is_dir(), finished.stderr
    return finished, folder / "out", json.loads((folder / "out/runtime.json").read_text())


def test_the_evidence_names_no_folder(compared):
    _, out, record = compared
    assert not re.search(r"\s/\w+/", record["environments"][0]["build"]["opencv_build"])
    assert not any(str(out.parent) in file.read_text() for file in out.glob("runtime.*"))


def test_environments_take_turns_to_go_first_on_each_job(compared):
    _, _, record = compared
    assert [(job["job"], job["drawn"]) for job in record["jobs"]] == [
        ("photo agent", False),
        ("foreground", True),
        ("watershed", True),
    ]
    assert [run["environment"] for run in record["samples"]] == ["here", "odd"] * 3 + ["odd", "here"] * 3


def test_time_is_split_by_stage_and_by_library(compared):
    photo, foreground, watershed = compared[2]["jobs"]
    assert {part["name"] for part in photo["parts"]} == {"OpenCV", "networks", "elsewhere"}
    assert {part["name"] for part in foreground["parts"]} == {"OpenCV", "elsewhere"}
    assert {"decode", "measure", "crop_and_pad", "encode"} <= {stage["name"] for stage in photo["stages"]}
    assert "split" in {stage["name"] for stage in watershed["stages"]}
    whole = photo["whole"]
    assert sum(stage["seconds"]["odd"] for stage in photo["stages"]) == pytest.approx(whole["seconds"]["odd"])
    assert whole["speedups"]["odd"]["low"] <= whole["speedups"]["odd"]["ratio"]


def test_a_build_that_counts_differently_is_caught(compared):
    finished, _, record = compared
    assert finished.returncode == 1 and "Decisions differ." in finished.stdout
    assert [(each["environment"], each["kind"]) for each in record["jobs"][2]["differences"]] == [
        ("odd", "decision")
    ]
    assert "odd has the same build of OpenCV as here." in finished.stderr


def test_the_evidence_names_the_builds_and_the_workspace_takes_it(compared):
    _, out, record = compared
    assert record["format"] == 1 and record["hardware"]["cores"] >= 1
    assert as_result(record).environments[1].build.libraries["NumPy"] == np.__version__
    page = (out / "runtime.html").read_text()
    assert "Decisions differ" in page and "General configuration for OpenCV" in page


def test_an_interval_holds_the_true_ratio_95_times_in_100_whatever_the_load():
    rng = np.random.default_rng(0)
    loads = rng.uniform(1, 3, (2000, 5))
    found = [
        speedup(load * 1.2 * rng.lognormal(0, 0.05, 5), load * rng.lognormal(0, 0.05, 5)) for load in loads
    ]
    assert np.mean([each.low < 1.2 < each.high for each in found]) == pytest.approx(0.95, abs=0.015)


def test_answers_differ_by_decision_then_by_scores_then_by_output():
    first = Answer(decision="fixed", scores={"blur": 1.0, "fill": 0.9}, output="a")
    changes = [
        {"decision": "review", "output": None},
        {"scores": {"blur": 1.2, "fill": 0.9}},
        {"output": "b"},
    ]
    found = [difference("p.jpg", "b", first, first.model_copy(update=each)) for each in changes]
    assert [each.kind for each in found] == ["decision", "scores", "output"]
    assert "blur: 1.2, against 1" in found[1].detail and difference("p.jpg", "b", first, first) is None


def test_time_goes_to_the_innermost_account():
    watch = Stopwatch("other", count().__next__)
    token = by_stage.set(watch)
    with stage("outer"), stage("inner"):
        by_stage.reset(token)
    assert watch.lap() == {"other": 2, "outer": 2, "inner": 1}


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ([sys.executable], "two or more"),
        ([sys.executable, "b=/no/such/python"], "'/no/such/python' does not exist"),
        ([sys.executable, str(Path(__file__).parent)], "not a Python environment"),
        ([f"a={sys.executable}"] * 2, "Two environments are named a"),
    ],
)
def test_what_is_not_two_environments_is_refused(named, message):
    with pytest.raises(InputError, match=message):
        find_interpreters(named)


def test_one_environment_can_be_compared_with_itself():
    assert len(find_interpreters([sys.prefix, sys.prefix])) == 2


def test_an_interpreter_that_cannot_run_the_jobs_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", sysconfig.get_path("purelib"))
    (tmp_path / "notes.txt").write_text("not a program")
    bare = empty_venv(tmp_path / "bare") / "bin/python"
    for path, message in (
        (bare, "pip install opencv-python-headless"),
        (tmp_path / "notes.txt", "cannot be run"),
    ):
        with pytest.raises(InputError, match=message), probing("bare", path):
            pass


_IMPORTS_OF_THE_JOBS = """
import builtins, pathlib, sys
real, seen = builtins.__import__, set()
def noting(name, scope=None, *more, **keywords):
    if scope and scope.get("__name__", "").startswith("twicelook"):
        seen.add(name.partition(".")[0])
    return real(name, scope, *more, **keywords)
builtins.__import__ = noting
from twicelook.bench.runtime import probe
for job in probe._JOBS.values():
    job(pathlib.Path(sys.argv[1]))
print(*seen - {"twicelook", *sys.stdlib_module_names})
"""


def test_a_bare_environment_is_told_of_every_library_that_the_jobs_need(models, packshot, tmp_path):
    (photo := tmp_path / "a.jpg").write_bytes(encode_jpeg(packshot(ground=180)))
    used = subprocess.check_output([sys.executable, "-c", _IMPORTS_OF_THE_JOBS, photo], text=True).split()
    assert {"cv2", "onnxruntime"} <= set(used) <= PACKAGES.keys()
