import json
import pickle

import numpy as np
import pytest
from typer.testing import CliRunner

from twicelook import PhotoChecker, check
from twicelook.cli import app
from twicelook.core.errors import InputError, ModelsUnavailableError
from twicelook.demo.photos import stand, table
from twicelook.media import encode_png
from twicelook.models.rembg import RembgModel

onnx = pytest.importorskip("onnx")


def network(path, weights, bias, side=320, last="Sigmoid", masks=1, output="mask"):
    """A linear function of each pixel's colour, saved as rembg's files are."""
    helper, kind = onnx.helper, onnx.TensorProto.FLOAT
    kernel = np.tile(np.float32(weights).reshape(1, 3, 1, 1), (masks, 1, 1, 1))
    graph = helper.make_graph(
        [helper.make_node("Conv", ["input.1", "w", "b"], ["sum"]), helper.make_node(last, ["sum"], [output])],
        "drawn",
        [helper.make_tensor_value_info("input.1", kind, [1, 3, side, side])],
        [helper.make_tensor_value_info(output, kind, [1, masks, side, side])],
        [
            onnx.numpy_helper.from_array(kernel, "w"),
            onnx.numpy_helper.from_array(np.float32([bias] * masks), "b"),
        ],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return path


def blue_box(with_red_half=False):
    rgba = np.full((900, 700, 4), 255, np.uint8)
    rgba[..., :3] = np.linspace((20, 40, 210), (30, 60, 160), 700)
    if with_red_half:
        rgba[450:, :, :3] = 190, 30, 30
    return stand(table(), rgba, height=800, shadow=0.3)


@pytest.fixture
def finds_blue(tmp_path):
    return network(tmp_path / "blue.onnx", (-8, 0, 8), -12)


@pytest.mark.parametrize(
    ("side", "last", "output", "seen"),
    [
        (320, "Sigmoid", "mask", (255 - 123.675) / 58.395),
        (1024, "Sigmoid", "mask", 0.5),
        (1024, "Identity", "mask", (255 - 123.675) / 58.395),
        (1024, "Sigmoid", "alphas", (255 - 123.675) / 58.395),
    ],
    ids=["U2-Net", "ISNet", "BiRefNet", "RMBG-2.0"],
)
def test_each_family_gets_the_scaling_that_it_was_trained_with(tmp_path, side, last, output, seen):
    model = pickle.loads(
        pickle.dumps(RembgModel.open(network(tmp_path / "m.onnx", (1, 0, 0), -1, side, last, output=output)))
    )
    mask = model.mask(np.full((40, 60, 3), 255, np.uint8))
    assert mask.shape == (side, side) and mask[0, 0] == round(255 / (1 + np.exp(1 - seen)))


def test_a_sound_mask_of_the_users_network_is_kept(models, finds_blue):
    checked = PhotoChecker("amazon", cut_out_model=finds_blue).check(blue_box())
    cuts = [(step.method, step.outcome) for step in checked.steps if step.tool == "replace_background"]
    assert checked.verdict == "fixed" and cuts == [("own_network", "kept")]


def test_a_mask_that_loses_half_the_product_takes_nothing_from_it(models, finds_blue):
    pixels = blue_box(with_red_half=True)
    checked = PhotoChecker("amazon", cut_out_model=finds_blue).check(pixels)
    red = np.abs(pixels - np.array([190, 30, 30])).max(axis=2) < 5
    assert checked.verdict == "fixed" and (checked.mask[red] > 127).mean() > 0.99


def test_the_flag_reaches_the_workers_and_another_network_is_not_resumed(models, finds_blue, tmp_path):
    (photo := tmp_path / "box.png").write_bytes(encode_png(blue_box()))
    out = tmp_path / "out"
    flags = ["--market", "amazon", "--cut-out-model", str(finds_blue), "--out", str(out), "--json"]
    first = json.loads(CliRunner().invoke(app, ["check", str(photo), *flags]).stdout)
    assert "own_network" in [step["method"] for step in first["photos"][0]["steps"]]
    assert check(photo, market="amazon", cut_out_model=finds_blue, out=out).resumed == 1
    network(finds_blue, (-8, 0, 8), -11)
    assert check(photo, market="amazon", cut_out_model=finds_blue, out=out).resumed == 0


def test_a_file_that_is_no_cut_out_network_is_refused_by_name(tmp_path):
    (text := tmp_path / "notes.onnx").write_text("not a network")
    clothes = network(tmp_path / "clothes.onnx", (1, 0, 0), 0, masks=4)
    for path, cause in {
        tmp_path / "gone.onnx": "Cannot read",
        text: "not an ONNX",
        clothes: "not one mask",
    }.items():
        with pytest.raises(InputError, match=cause) as raised:
            PhotoChecker(cut_out_model=path)
        assert path.name in str(raised.value)


def test_birefnet_lite_is_fetched_by_its_name_at_a_pinned_revision(finds_blue, monkeypatch):
    asked = []

    def download(repository, file, revision):
        asked.append((repository, file, len(revision)))
        return str(finds_blue)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert PhotoChecker(cut_out_model="BiRefNet-lite").networks.cut_out == RembgModel.open(finds_blue)
    assert asked == [("onnx-community/BiRefNet_lite-ONNX", "onnx/model.onnx", 40)]
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    with pytest.raises(
        ModelsUnavailableError, match=r"BiRefNet_lite-ONNX could not be downloaded.*its ONNX file"
    ):
        PhotoChecker(cut_out_model="birefnet-lite")
