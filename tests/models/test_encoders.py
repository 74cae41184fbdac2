"""The encoders' graphs are written node by node, so they are held against PyTorch's networks.

Rounding to 8 bits moves the features by up to a fifth, which would hide a wrong node. So each graph is also
run without the rounding of its activations, where it must agree with PyTorch to a thousandth.
"""

import gzip

import numpy as np
import pytest

from twicelook.core.arrays import resize
from twicelook.demo.photos import bottle, stand, table
from twicelook.models import dinov2, sam2
from twicelook.models.runtime import GRAPHS, OnnxModel, normalise, pretrained_model
from twicelook.models.weights import DINO, SAM, read_weights

onnx = pytest.importorskip("onnx")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def pixels(models):
    side = sam2.Sam2.quick_side
    return resize(stand(table(), bottle((92, 60, 150), "PLUM"), height=760), side, side)


def error(ours, theirs):
    return np.linalg.norm(ours - theirs.numpy()) / np.linalg.norm(theirs.numpy())


def with_rounded_weights(model):
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            scale = layer.weight.data.abs().amax(1, keepdim=True).clamp(min=1e-12) / 63
            layer.weight.data = (layer.weight.data / scale).round() * scale
    return model


def in_floats(graph):
    make, nodes = onnx.helper.make_node, []
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                in_floats(attribute.g)
        out = node.output[0]
        if node.op_type == "DynamicQuantizeLinear":
            nodes.append(make("Identity", node.input, [out]))
        elif node.op_type == "MatMulIntegerToFloat":
            tokens, matrix, _, scale, _, _, bias = node.input
            nodes += [
                make("Cast", [matrix], [f"{out}.cast"], to=onnx.TensorProto.FLOAT),
                make("Mul", [f"{out}.cast", scale], [f"{out}.matrix"]),
                make("MatMul", [tokens, f"{out}.matrix"], [f"{out}.product"]),
                make("Add", [f"{out}.product", bias], [out]),
            ]
        else:
            nodes.append(onnx.NodeProto.FromString(node.SerializeToString()))
    del graph.node[:]
    graph.node.extend(nodes)


def float_model(name, checkpoint):
    model = onnx.load_from_string(gzip.decompress((GRAPHS / f"{name}.onnx.gz").read_bytes()))
    in_floats(model.graph)
    names = (GRAPHS / f"{name}.weights").read_text().split()
    return OnnxModel(model.SerializeToString(), read_weights(checkpoint, names))


def shipped_float_model(name, checkpoint):
    return pretrained_model(f"float-{name}", checkpoint)


both_graphs = pytest.mark.parametrize(
    ("loader", "weighed"),
    [(float_model, with_rounded_weights), (shipped_float_model, lambda model: model)],
    ids=["8 bits", "float"],
)


@both_graphs
def test_dino_gives_pytorchs_features(pixels, monkeypatch, loader, weighed):
    model = transformers.Dinov2Model.from_pretrained(DINO.repository, revision=DINO.revision)
    rounded = dinov2.Dinov2().encode(pixels[:300], 14)
    monkeypatch.setattr(dinov2, "encoder_model", loader)
    exact = dinov2.Dinov2().encode(pixels[:300], 14)
    with torch.no_grad():
        outputs = weighed(model)(torch.from_numpy(exact.pixels), output_hidden_states=True)
        theirs = torch.cat([model.layernorm(tokens) for tokens in outputs.hidden_states[3::3]], 2)[0, 1:]
    assert error(exact.grid.reshape(-1, 1536), theirs) < 1e-3
    if loader is float_model:
        assert error(rounded.grid.reshape(-1, 1536), theirs) < 0.22


@both_graphs
def test_sam_gives_pytorchs_features(pixels, monkeypatch, loader, weighed):
    model = weighed(transformers.Sam2Model.from_pretrained(SAM.repository, revision=SAM.revision))
    with torch.no_grad():
        fine, middle, coarse = model.vision_encoder(torch.from_numpy(normalise(pixels))).fpn_hidden_states
        theirs = {
            "fine": model.mask_decoder.conv_s0(fine),
            "middle": model.mask_decoder.conv_s1(middle),
            "coarse": coarse + model.no_memory_embedding.reshape(1, -1, 1, 1),
        }
    rounded = sam2.Sam2().encode(pixels, quick=True).features
    monkeypatch.setattr(sam2, "encoder_model", loader)
    exact = sam2.Sam2().encode(pixels, quick=True).features
    assert max(error(exact[level], features) for level, features in theirs.items()) < 1e-3
    if loader is float_model:
        assert max(error(rounded[level], features) for level, features in theirs.items()) < 0.15
