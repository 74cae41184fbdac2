import json
import os
import platform
import subprocess
import sys

import onnxruntime
import pytest
import typer
from threadpoolctl import threadpool_info, threadpool_limits

import twicelook as package
from twicelook import PhotoChecker, ProductCounter, TwicelookError
from twicelook.batch import run_batch
from twicelook.cli import app
from twicelook.core.hardware import Hardware
from twicelook.demo.photos import table
from twicelook.media import encode_png
from twicelook.models.runtime import OnnxModel

IN_WORKER = "__import__('twicelook.core.hardware', fromlist=['']).current_hardware()"
RUN_NETWORKS = ["check", "detect", "catalog add", "train", "video", "watch", "serve", "demo", "bench limits"]


@pytest.mark.parametrize(("items", "threads"), [(1, 4), (2, 2), (3, 1), (9, 1)])
def test_few_items_share_the_cores_and_many_get_one_each(items, threads):
    opencv = "__import__('cv2').getNumThreads()"
    answers = {answer for _, answer in run_batch(eval, [f"{IN_WORKER}, {opencv}"] * items, jobs=4)}
    assert answers == {(Hardware("cpu", threads), threads)}


def test_workers_follow_the_device_of_their_job():
    with Hardware("cuda:1").in_use():
        assert [answer.device for _, answer in run_batch(eval, [IN_WORKER])] == ["cuda:1"]


def test_an_engines_threads_reach_every_network_and_change_no_result(packshot, models, monkeypatch):
    photo, run, threads = packshot(ground=table(), height=760), OnnxModel.__call__, []

    def noting(model, **inputs):
        if "features" not in inputs:
            threads.append(model.session.get_session_options().intra_op_num_threads)
        return run(model, **inputs)

    alone = PhotoChecker("amazon", threads=1).check(photo)
    monkeypatch.setattr(OnnxModel, "__call__", noting)
    together = PhotoChecker("amazon", threads=3).check(photo)
    assert set(threads) == {3}
    assert together.verdict == "fixed" and together.data == alone.data


@pytest.mark.parametrize("words", RUN_NETWORKS)
def test_a_command_that_runs_networks_takes_a_device(words):
    command = typer.main.get_command(app)
    for word in words.split():
        command = command.commands[word]
    assert any("--device" in option.opts for option in command.params)


@pytest.mark.parametrize("given", [{"flags": ["--device", "tensorrt"]}, {"setting": "tensorrt"}])
def test_a_missing_device_stops_a_command_before_it_begins(twicelook, tmp_path, given):
    settings = {"TWICELOOK_DEVICE": given.get("setting", "")}
    done = twicelook("check", tmp_path, "--out", tmp_path / "out", *given.get("flags", []), env=settings)
    assert done.returncode == 2 and not (tmp_path / "out").exists()
    assert "has no device tensorrt" in done.stderr and "onnxruntime-gpu" in done.stderr


@pytest.mark.parametrize("device", ["tensorrt", "azure"])
def test_a_missing_or_remote_device_is_refused_in_python(tmp_path, device):
    for engine in PhotoChecker, ProductCounter, package.Lane:
        with pytest.raises(TwicelookError, match="has no device"):
            engine(device=device)
    for job in package.check, package.detect, package.train:
        with pytest.raises(TwicelookError, match="has no device"):
            job(tmp_path, device=device)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_device_that_is_listed_and_cannot_start_is_not_replaced_by_the_cpu(monkeypatch):
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(TwicelookError, match=r"cuda cannot be started\. Check that this machine has it"):
        PhotoChecker(device="cuda")


def counted(boxes):
    return sorted((box["image_id"], box["category_id"]) for box in boxes if box["score"] >= 0.5)


@pytest.mark.slow
@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="OpenVINO has no wheel")
def test_openvino_gives_the_verdict_and_the_baskets_of_the_cpu(twicelook, shop, packshot, tmp_path):
    install = "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site"
    subprocess.run([sys.executable, *install, "onnxruntime-openvino"], check=True)
    (photo := tmp_path / "photo.png").write_bytes(encode_png(packshot(ground=table(), height=760)))
    settings = {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path / "site", *sys.path]))}

    def on(device, *arguments):
        return json.loads(twicelook(*arguments, "--json", "--device", device, env=settings).stdout)

    assert on("openvino", "check", photo, "--market", "amazon")["photos"][0]["verdict"] == "fixed"
    ours, theirs = (
        on(device, "detect", shop / "baskets", "--catalog", shop / "catalog", "--jobs", 1)["annotations"]
        for device in ("cpu", "openvino")
    )
    assert counted(ours) == counted(theirs) != []
    assert [a["score"] for a in ours] != [a["score"] for a in theirs]


def test_numpy_has_one_thread_while_an_engine_works_and_gets_its_own_back():
    def threads():
        return max(each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"])

    with threadpool_limits(2):
        with Hardware().in_use():
            assert threads() == 1
        assert threads() == 2
