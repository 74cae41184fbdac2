"""Write the graphs of the DINOv2 and SAM 2 encoders, without weights, into src/twicelook/models/graphs.

They are most of a photo's time. PyTorch's exporter spells attention out and shuffles windows in every block;
written node by node, the same arithmetic uses ONNX Runtime's fused kernels and moves far less memory.
Each also has a float graph of standard operators alone, for other providers than the CPU's.
Needs the [torch] extra, for onnx. Run: python -m pretrained.encoders
"""

import gzip
from itertools import count

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from twicelook.models.runtime import GRAPHS
from twicelook.models.weights import DINO, SAM, read_weights

FUSED = {"MultiHeadAttention", "MatMulIntegerToFloat"}
TILE = 224
"""SAM 2's widest attention window, in pixels."""


class Graph:
    """``graph.Add(a, b)`` appends that node and gives its output's name. Lists become int64 constants."""

    prefix = ""

    def __init__(self, source):
        self.source, self.nodes, self.constants, self.weights, self._numbers = source, [], [], {}, count()

    def __getattr__(self, kind):
        def node(*inputs, outputs=1, **attributes):
            inputs = [each if isinstance(each, str) else self.constant(each) for each in inputs]
            names = [f"{kind}{next(self._numbers)}" for _ in range(outputs)]
            domain = "com.microsoft" if kind in FUSED else ""
            self.nodes.append(helper.make_node(kind, inputs, names, domain=domain, **attributes))
            return names[0] if outputs == 1 else names

        return node

    def constant(self, values):
        name = f"constant{next(self._numbers)}"
        self.constants.append(numpy_helper.from_array(np.array(values, np.int64), name))
        return name

    def weight(self, name):
        """A place that the package fills as it loads the graph."""
        for key, value in read_weights(self.source, [name]).items() if name not in self.weights else ():
            kind = helper.np_dtype_to_tensor_dtype(value.dtype)
            self.weights[key] = TensorProto(
                name=key, data_type=kind, dims=value.shape, data_location=TensorProto.EXTERNAL
            )
            self.weights[key].external_data.add(key="location", value="weights")
        return name

    def norm(self, tokens, layer):
        weights = self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")
        return self.LayerNormalization(tokens, *weights, epsilon=1e-6)

    def rounded(self, tokens):
        """To 8 bits, once for all the layers that read them."""
        return self.DynamicQuantizeLinear(tokens, outputs=3)

    def columns(self, parts, span):
        return [self.Slice(part, [span.start], [span.stop], [-1]) for part in parts]

    def linear(self, rounded, layer, columns=None, gain=None):
        """Slices and gains of weights cost nothing: ONNX Runtime works them out as it loads the graph."""
        parts = [self.weight(f"{layer}.{name}") for name in ("weight:int8", "weight:scale", "bias")]
        if columns:
            parts = self.columns(parts, columns)
        matrix, scale, bias = parts
        if gain:
            scale, bias = (self.Mul(part, self.weight(gain)) for part in (scale, bias))
        levels, step, zero = rounded
        return self.MatMulIntegerToFloat(levels, matrix, step, scale, zero, "", bias)

    def attention(self, query, key, value, heads, depth):
        return self.MultiHeadAttention(query, key, value, num_heads=heads)

    def by_tile(self, tokens, blocks):
        """One tile at a time stays in the processor's cache."""
        outer, self.nodes = self.nodes, []
        results = blocks("tile")
        body, self.nodes = helper.make_graph(self.nodes, "tile", floats("tile"), floats(*results)), outer
        return self.Scan(tokens, outputs=len(results), body=body, num_scan_inputs=1)

    def perceptron(self, tokens, first, second, gain=None):
        hidden = self.Gelu(self.linear(self.rounded(tokens), first))
        return self.linear(self.rounded(hidden), second, gain=gain)

    def patches(self, layer, **geometry):
        weights = self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")
        return self.Transpose(self.Conv("pixels", *weights, **geometry), perm=[0, 2, 3, 1])

    def save(self, name, outputs):
        self.nodes += [helper.make_node("Identity", [value], [key]) for key, value in outputs.items()]
        graph = helper.make_graph(
            self.nodes,
            name,
            floats("pixels", "positions"),
            floats(*outputs),
            [*self.constants, *self.weights.values()],
        )
        sets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=sets, ir_version=10)
        name = self.prefix + name
        (GRAPHS / f"{name}.onnx.gz").write_bytes(gzip.compress(model.SerializeToString(), mtime=0))
        (GRAPHS / f"{name}.weights").write_text("\n".join(self.weights) + "\n")


def floats(*names):
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]


class FloatGraph(Graph):
    prefix = "float-"

    def rounded(self, tokens):
        return tokens

    def linear(self, tokens, layer, columns=None, gain=None):
        matrix, bias = self.Transpose(self.weight(f"{layer}.weight")), self.weight(f"{layer}.bias")
        if columns:
            matrix, bias = self.columns([matrix, bias], columns)
        if gain:
            matrix, bias = (self.Mul(part, self.weight(gain)) for part in (matrix, bias))
        return self.Add(self.MatMul(tokens, matrix), bias)

    def attention(self, query, key, value, heads, depth):
        def split(tokens, order):
            return self.Transpose(self.Reshape(tokens, [0, 0, heads, depth]), perm=order)

        query = self.Mul(split(query, [0, 2, 1, 3]), self.Constant(value_float=depth**-0.5))
        shares = self.Softmax(self.MatMul(query, split(key, [0, 2, 3, 1])), axis=-1)
        heard = self.Transpose(self.MatMul(shares, split(value, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return self.Reshape(heard, [0, 0, heads * depth])

    def by_tile(self, tokens, blocks):
        return blocks(self.Reshape(tokens, [1, -1, 96]))


def dino(g):
    """Tokens of four depths. Positions are an input, so that any picture size can be run."""
    taken = []
    patches = g.patches("embeddings.patch_embeddings.projection", strides=[14, 14])
    tokens = g.Concat(g.weight("embeddings.cls_token"), g.Reshape(patches, [1, -1, 384]), axis=1)
    tokens = g.Add(tokens, "positions")
    for depth in range(12):
        at = f"encoder.layer.{depth}"
        seen = g.rounded(g.norm(tokens, f"{at}.norm1"))
        roles = (g.linear(seen, f"{at}.attention.attention.{role}") for role in ("query", "key", "value"))
        heard = g.rounded(g.attention(*roles, heads=6, depth=64))
        heard = g.linear(heard, f"{at}.attention.output.dense", gain=f"{at}.layer_scale1.lambda1")
        tokens = g.Add(tokens, heard)
        layers = f"{at}.mlp.fc1", f"{at}.mlp.fc2", f"{at}.layer_scale2.lambda1"
        tokens = g.Add(tokens, g.perceptron(g.norm(tokens, f"{at}.norm2"), *layers))
        if depth % 3 == 2:
            taken.append(g.norm(tokens, "layernorm"))
    g.save("dino", {"tokens": g.Concat(*taken, axis=2)})


def hiera_block(g, tokens, index, width, window, pools=False):
    """``window`` is how many consecutive tokens attend to each other; 0 is all of them."""
    at = f"vision_encoder.backbone.blocks.{index}"

    def pooled(values):
        return g.ReduceMax(g.Reshape(values, [1, -1, 4, width]), [2], keepdims=0) if pools else values

    def windows(values, length):
        return g.Reshape(values, [-1, length, width]) if window else values

    seen = g.rounded(g.norm(tokens, f"{at}.layer_norm1"))
    if pools:
        tokens = pooled(g.linear(seen, f"{at}.proj"))
    query, key, value = (
        g.linear(seen, f"{at}.attn.qkv", range(n * width, (n + 1) * width)) for n in range(3)
    )
    heard = g.attention(
        windows(pooled(query), window // 4 if pools else window),
        windows(key, window),
        windows(value, window),
        heads=width // 96,
        depth=96,
    )
    tokens = g.Add(tokens, g.linear(g.rounded(g.Reshape(heard, [1, -1, width])), f"{at}.attn.proj"))
    layers = f"{at}.mlp.proj_in", f"{at}.mlp.proj_out"
    return g.Add(tokens, g.perceptron(g.norm(tokens, f"{at}.layer_norm2"), *layers))


def pointwise(g, tokens, *layers):
    """1x1 convolutions in a row, as one matrix."""
    matrix = bias = None
    for layer in layers:
        weight = g.Transpose(g.Squeeze(g.weight(f"{layer}.weight"), [2, 3]))
        own_bias = g.weight(f"{layer}.bias")
        bias = g.Add(g.MatMul(bias, weight), own_bias) if matrix else own_bias
        matrix = g.MatMul(matrix, weight) if matrix else weight
    return g.Add(g.MatMul(tokens, matrix), bias)


def sam(g):
    """For pictures of whole tiles.

    Tokens are put in order once: by tile, by the 7x7 cells of a tile, and by quarters within quarters of a
    cell. Every attention window is then a run of tokens, and every 2x2 pooling a run of four.
    """
    tiles = g.Div(g.Shape("pixels", start=2), [TILE])
    down, across = g.Slice(tiles, [0], [1]), g.Slice(tiles, [1], [2])

    def interleaved(halvings):
        axes = 2 + halvings
        return [*(axis for at in range(axes) for axis in (at, axes + at)), 2 * axes]

    def as_picture(tokens, halvings, width):
        nested = g.Reshape(tokens, g.Concat(tiles, [7, 7, *[2, 2] * halvings, width], axis=0))
        rows = g.Transpose(nested, perm=np.argsort(interleaved(halvings)).tolist())
        shape = g.Concat([1], g.Mul(tiles, [7 * 2**halvings]), [width], axis=0)
        return g.Transpose(g.Reshape(rows, shape), perm=[0, 3, 1, 2])

    stem = "vision_encoder.backbone.patch_embed.projection"
    tokens = g.Add(g.patches(stem, strides=[4, 4], pads=[3] * 4), "positions")
    tokens = g.Reshape(tokens, g.Concat(down, [7, 2, 2, 2], across, [7, 2, 2, 2, 96], axis=0))
    tokens = g.Reshape(g.Transpose(tokens, perm=interleaved(3)), [-1, 1, 56 * 56, 96])

    neck = "vision_encoder.neck.convs"

    def first_blocks(tiles):
        """They see no further than a tile."""
        first = hiera_block(g, tiles, 0, 96, 64)
        second = hiera_block(g, hiera_block(g, first, 1, 192, 64, pools=True), 2, 192, 16)
        return [
            pointwise(g, first, f"{neck}.3", "mask_decoder.conv_s0"),
            pointwise(g, second, f"{neck}.2", "mask_decoder.conv_s1"),
            hiera_block(g, second, 3, 384, 16, pools=True),
        ]

    fine, middle, third = g.by_tile(tokens, first_blocks)
    third = g.Reshape(third, [1, -1, 384])
    for index in range(4, 10):
        third = hiera_block(g, third, index, 384, 0 if index % 2 else 196)
    fourth = hiera_block(g, hiera_block(g, third, 10, 768, 196, pools=True), 11, 768, 49)
    top = g.Add(pointwise(g, fourth, f"{neck}.0"), g.weight("no_memory_embedding"))
    coarse = g.Add(g.Reshape(pointwise(g, third, f"{neck}.1"), [-1, 4, 256]), g.Reshape(top, [-1, 1, 256]))
    levels = {"fine": (fine, 3, 32), "middle": (middle, 2, 64), "coarse": (coarse, 1, 256)}
    g.save("sam-encoder", {name: as_picture(*level) for name, level in levels.items()})


if __name__ == "__main__":
    for kind in Graph, FloatGraph:
        dino(kind(DINO))
        sam(kind(SAM))
