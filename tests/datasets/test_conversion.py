import json

import pytest

from twicelook import TwicelookError, evaluate
from twicelook.datasets.conversion import convert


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
