import errno
import json
import shutil
from pathlib import Path

import pytest

from twicelook import TwicelookError, evaluate
from twicelook.datasets.converting.conversion import convert


def test_labels_survive_a_trip_through_yolo_and_back(write, labels, tmp_path):
    convert(write("labels.json", labels), tmp_path / "yolo", "yolo")
    assert (tmp_path / "yolo/labels/a.txt").read_text() == "0 0.2 0.25 0.2 0.3\n1 0.65 0.7 0.3 0.4\n"
    with pytest.raises(TwicelookError, match="--images"):
        convert(tmp_path / "yolo", tmp_path / "back.json", "coco")
    convert(tmp_path / "yolo", tmp_path / "back.json", "coco", images=write("x/a.jpg", (200, 100, 1)).parent)
    assert evaluate(labels, tmp_path / "back.json", iou=0.99999).methods[0].tp == 2
    assert [each["id"] for each in json.loads((tmp_path / "back.json").read_text())["annotations"]] == [1, 2]


@pytest.mark.parametrize("to", ["coco", "yolo"])
def test_a_result_list_takes_its_names_from_the_truth_and_keeps_its_scores(write, labels, tmp_path, to):
    source = write("p.json", [labels["annotations"][1] | {"score": 0.625}])
    out = tmp_path / {"coco": "out.json", "yolo": "out"}[to]
    with pytest.raises(TwicelookError, match="--truth"):
        convert(source, out, to)
    convert(source, out, to, truth=write("truth.json", labels))
    assert [evaluate(labels, out, conf=conf).methods[0].tp for conf in (0.625, 0.63)] == [1, 0]


def test_nothing_is_overwritten_or_written_outside_the_folder(write, labels, tmp_path):
    labels["images"] = [
        {"id": 7, "file_name": "../../a.jpg", "width": 200, "height": 100},
        {"id": 8, "file_name": "/b/a.jpg"},
    ]
    source = write("labels.json", labels)
    with pytest.raises(TwicelookError, match="already exists"):
        convert(source, source, "coco")
    convert(source, tmp_path / "out", "yolo")
    assert sorted(file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.txt")) == [
        "out/labels/a.txt",
        "out/labels/b/a.txt",
    ]


def contents(folder):
    return {file.relative_to(folder): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize(
    ("to", "call", "count"),
    [
        ("coco", "write_bytes", 1),
        ("coco", "rename", 1),
        ("yolo", "write_bytes", 2),
        ("yolo", "rename", 1),
        ("yolo", "rename", 2),
    ],
)
def test_an_interrupted_conversion_can_be_run_again(
    write, labels, tmp_path, monkeypatch, to, call, count, killed
):
    source, real, calls = write("labels.json", labels), getattr(Path, call), []
    convert(source, tmp_path / "clean/out", to)

    def failing(*arguments):
        calls.append(call)
        if len(calls) == count:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Path, call, failing)
        if killed:  # a killed process clears nothing away
            patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        with pytest.raises(TwicelookError, match="No space"):
            convert(source, tmp_path / "again/out", to)
    convert(source, tmp_path / "again/out", to)
    assert contents(tmp_path / "again") == contents(tmp_path / "clean")


@pytest.mark.parametrize("name", ["notes.txt", "labels/a.txt", "data.yaml"])
def test_a_folder_with_the_user_s_own_file_is_left_as_it_is(write, labels, tmp_path, name):
    write(f"out/{name}", "mine")
    before = contents(tmp_path / "out")
    with pytest.raises(TwicelookError, match="already exists"):
        convert(write("labels.json", labels), tmp_path / "out", "yolo")
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("to", ["coco", "yolo"])
@pytest.mark.parametrize("home", ["/home/ada lane/shop/", "C:\\Users\\ada lane\\", "file:///mnt/ada/"])
def test_converted_files_do_not_name_the_user_s_folders(write, labels, tmp_path, to, home):
    first = labels["images"][0]
    labels["images"] = [
        first
        | {
            "id": id,
            "file_name": f"{home}{side}/a.jpg",
            "path": f"{home}{side}",
            "steps": [f"read {home}a.jpg"],
        }
        for id, side in ((7, "left"), (8, "right"))
    ]
    convert(write("labels.json", labels), out := tmp_path / "x" / {"coco": "out.json", "yolo": "out"}[to], to)
    assert "ada" not in str(contents(tmp_path / "x"))
    assert evaluate(out, {"m": labels}).methods[0].ap == 1
