"""A user's own cut-out network: an ONNX file of the kind that rembg runs."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from twicelook.core.arrays import Floats, Mask, Pixels, resize
from twicelook.core.errors import InputError, os_errors_as
from twicelook.core.timers import LOADING, stage
from twicelook.models.runtime import OnnxModel, normalise, once_per_hardware
from twicelook.models.weights import Checkpoint, fetch_from_hub
from twicelook.vision.alpha import sigmoid

_ISNET_SIDE = 1024
_RMBG_OUTPUT = "alphas"
_BY_NAME = {
    "birefnet-lite": Checkpoint(
        "onnx-community/BiRefNet_lite-ONNX", "de15b22ba131738a16dff04aab8bdf8dc32e3ac1", "onnx/model.onnx"
    )
}
_ROUNDING = 0.01  # by which a network's probabilities may lie outside 0 to 1


def model_file(model: Path) -> Path:
    """A model that is given by its name is downloaded, once."""
    named = _BY_NAME.get(str(model).lower())
    return fetch_from_hub(named, "Get a connection, or give the path of its ONNX file.") if named else model


@dataclass(frozen=True)
class RembgModel:
    """U2-Net, ISNet, BiRefNet or the like: one RGB picture in, and a map of the product as first output.

    Such a file does not say how its input is scaled, so its family is told from its size and its output. One
    that takes 1,024 px or any size and gives probabilities is an ISNet, and gets levels from -0.5 to 0.5,
    unless its output has RMBG-2.0's name. All others get ImageNet's scaling.
    """

    path: Path
    digest: str
    """Of the file, so that results are not reused once it has changed."""

    @classmethod
    def open(cls, path: Path) -> Self:
        """Raises ``InputError`` if the file is no such network."""
        with os_errors_as(InputError, f"Cannot read the cut-out model {path}"), path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        model = cls(path.resolve(), digest)
        _Session.load(model)
        return model

    def mask(self, pixels: Pixels) -> Mask:
        return np.asarray(np.rint(255 * _loaded(self).chances(pixels)), np.uint8)


@dataclass
class _Session:
    graph: OnnxModel
    size: tuple[int, int]
    gives_logits: bool = False

    @classmethod
    def load(cls, model: RembgModel) -> Self:
        try:
            graph = OnnxModel(model.path.read_bytes(), {})
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise InputError(f"{model.path} is not an ONNX model that can be run: {error}") from error
        inputs, output = graph.session.get_inputs(), graph.session.get_outputs()[0].shape
        shape = [length if isinstance(length, int) else None for length in inputs[0].shape] if inputs else []
        if (
            len(inputs) != 1
            or inputs[0].type != "tensor(float)"
            or len(shape) != 4
            or shape[1] not in (3, None)
        ):
            raise InputError(f"{model.path} does not take one picture as 1 x 3 x height x width in float32.")
        fixed = [length for length in output[:-2] if isinstance(length, int)]
        if len(output) in (1, 2) or any(length > 1 for length in fixed):
            raise InputError(f"The first output of {model.path} is not one mask: its shape is {output}.")
        return cls(graph, (shape[3] or _ISNET_SIDE, shape[2] or _ISNET_SIDE))

    def chances(self, pixels: Pixels) -> Floats:
        seen = resize(pixels, *self.size)
        as_isnet = self.size == (_ISNET_SIDE, _ISNET_SIDE) and not self.gives_logits
        as_isnet &= self.graph.session.get_outputs()[0].name != _RMBG_OUTPUT
        planes = np.float32(seen.transpose(2, 0, 1)[None] / 255 - 0.5) if as_isnet else normalise(seen)
        name = self.graph.session.get_inputs()[0].name
        output = self.graph(**{name: np.ascontiguousarray(planes)})[0]
        values = output.reshape(output.shape[-2:]).astype(np.float32)
        if not self.gives_logits and (values.min() < -_ROUNDING or values.max() > 1 + _ROUNDING):
            self.gives_logits = True
            if as_isnet:
                return self.chances(pixels)
        return sigmoid(values) if self.gives_logits else values.clip(0, 1)


@once_per_hardware
@stage(LOADING)
def _loaded(model: RembgModel) -> _Session:
    return _Session.load(model)
