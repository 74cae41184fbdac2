"""ONNX Runtime sessions. A process loads each graph once, however many engines use it."""

import gzip
import os
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from twicelook.core.arrays import Floats, Pixels
from twicelook.core.timers import by_library, loading, stage
from twicelook.models.weights import Checkpoint, read_weights

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

GRAPHS = Path(__file__).with_name("graphs")
_IMAGENET_MEAN, _IMAGENET_SPREAD = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])


class OnnxModel:
    """A graph that is ready to run on the CPU."""

    def __init__(self, graph: bytes | str, weights: dict[str, NDArray[Any]], threads: int = 1) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # sessions take turns
        options.log_severity_level = 3
        options.enable_cpu_mem_arena = False  # it would keep each network's own peak for good
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(value) for value in weights.values()]
        options.add_external_initializers(list(weights), values)
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    @property
    def session(self) -> Any:
        """ONNX Runtime's own, for what a user's model says of itself."""
        return self._session

    @stage("networks", by_library)
    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        return list(self._session.run(None, inputs))


@cache
@loading
def pretrained_model(graph: str, checkpoint: Checkpoint, threads: int) -> OnnxModel:
    """One of the package's weightless graphs, filled from a downloaded checkpoint."""
    names = (GRAPHS / f"{graph}.weights").read_text().split()
    model = gzip.decompress((GRAPHS / f"{graph}.onnx.gz").read_bytes())
    return OnnxModel(model, read_weights(checkpoint, names), threads)


@cache
@loading
def bundled_model(graph: str, threads: int) -> OnnxModel:
    """One of the small networks that were trained for this package and ship inside it."""
    return OnnxModel((GRAPHS / f"{graph}.onnx").read_bytes(), {}, threads)


def normalise(pixels: Pixels) -> Floats:
    """To the ImageNet statistics and channel-first layout that all the networks here expect."""
    matrix = np.c_[np.diag(1 / _IMAGENET_SPREAD), -_IMAGENET_MEAN / _IMAGENET_SPREAD]
    tables = cv2.split(cv2.transform(np.arange(256, dtype=np.float32).repeat(3).reshape(1, 256, 3), matrix))
    planes = np.empty((1, 3, *pixels.shape[:2]), np.float32)
    for channel, table, plane in zip(cv2.split(pixels), tables, planes[0], strict=True):
        cv2.LUT(channel, table, plane)
    return planes


def channels_first(grid: Floats) -> Floats:
    """Rows x columns x features, as the 1 x features x rows x columns that a head takes."""
    return np.asarray(cv2.transpose(grid.reshape(-1, grid.shape[2]))).reshape(1, -1, *grid.shape[:2])
