import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from twicelook import detect
from twicelook.media import encode_jpeg

BOX = [120, 100, 80, 160]  # on a picture of 640 by 320, which a 320 px network sees halved and 80 px down
CENTRED, CORNERS = [80, 170, 40, 80], [60, 130, 100, 210]


@pytest.fixture
def picture(tmp_path):
    (tmp_path / "frame.jpg").write_bytes(encode_jpeg(np.full((320, 640, 3), 128, np.uint8)))
    return tmp_path / "frame.jpg"


def padded(*rows):
    return np.pad(np.array(rows, np.float32), [(0, 50), (0, 0)])


@pytest.mark.parametrize(
    "table",
    [
        padded([*CENTRED, 0.1, 0.9], [81, 171, 40, 80, 0, 0.7]).T,
        padded([*CENTRED, 1, 0.1, 0.9], [81, 171, 40, 80, 0.7, 0, 1]),
        padded([*CORNERS, 0.9, 1]),
    ],
    ids=["v8", "v5", "no NMS"],
)
def test_each_layout_of_yolo_output_is_read(table, picture, tmp_path):
    constant = helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(table[None]))
    inputs, outputs = (
        [helper.make_tensor_value_info(n, 1, s)] for n, s in (("images", [1, 3, 320, 320]), ("output0", None))
    )
    model = helper.make_model(
        helper.make_graph([constant], "yolo", inputs, outputs),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 17)],
    )
    helper.set_model_props(model, {"names": "{0: 'tea', 1: \"Dad's jam\"}"})
    onnx.save(model, tmp_path / "best.onnx")
    (product,) = detect(picture, method=str(tmp_path / "best.onnx")).images[0].products
    assert (product.sku, product.score, list(product.bbox)) == ("Dad's jam", 0.9, BOX)


def test_a_function_runs_from_a_file_an_entry_point_or_memory(picture, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(f"def find(pixels):\n    return [dict(bbox={BOX}, label='tea')]\n")
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text("[twicelook.methods]\nours = mine:find\n")
    monkeypatch.syspath_prepend(tmp_path)
    for method in (
        f"{tmp_path}/mine.py:find",
        "mine:find",
        "ours",
        lambda _: [{"bbox": BOX, "label": "tea"}],
    ):
        assert detect(picture, method=method).images[0].basket == {"tea": 1}


@pytest.mark.parametrize(
    "method", [lambda _: 1 / 0, lambda _: [{"bbox": [0, 0, np.nan, 1]}], lambda _: [7], lambda _: None]
)
def test_a_function_that_fails_or_gives_nonsense_flags_the_picture(picture, method):
    assert [reason.code for reason in detect(picture, method=method).images[0].reasons] == ["tool_failed"]


def test_a_function_that_hangs_costs_only_its_picture(picture, tmp_path):
    (tmp_path / "slow.py").write_text("import time\ndef find(pixels):\n    time.sleep(99)\n")
    assert (
        detect(picture, method=f"{tmp_path}/slow.py:find", timeout=1).images[0].reasons[0].code == "timed_out"
    )


def test_the_catalog_names_the_boxes_of_a_model_that_knows_no_sku(counter, shop, picture):
    picture.write_bytes(encode_jpeg(counter(("Mango", 450, 320))))
    found = detect(
        picture, method=lambda _: [{"bbox": [350, 200, 200, 240], "label": "book"}], catalog=shop / "catalog"
    )
    assert found.images[0].basket == {"Mango": 1}


def test_a_hub_detector_finds_real_bottles(data, picture):
    picture.write_bytes(
        cv2.imencode(".jpg", cv2.VideoCapture(str(data / "video/bottle-detection.mp4")).read()[1])[1]
    )
    assert detect(picture, method="facebook/detr-resnet-50").images[0].basket["bottle"] == 3
