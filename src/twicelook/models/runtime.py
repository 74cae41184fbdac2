"""ONNX Runtime sessions. A process loads each graph once, however many engines use it."""

import gzip
import os
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from twicelook.core.arrays import Floats, Pixels
from twicelook.core.errors import InputError, require_positive
from twicelook.core.hardware import Hardware, Method, chosen_device, current_hardware, on_cpu
from twicelook.core.privacy import quoted
from twicelook.core.timers import by_library, loading, stage
from twicelook.models.providers import providers_for
from twicelook.models.weights import Checkpoint, read_weights

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

Key = TypeVarTuple("Key")
Loaded = TypeVar("Loaded")
GRAPHS = Path(__file__).with_name("graphs")
_IMAGENET_MEAN, _IMAGENET_SPREAD = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])


class OnnxModel:
    """A graph that is ready to run, on the hardware that was in use when it was made."""

    def __init__(self, graph: bytes | str, weights: dict[str, NDArray[Any]]) -> None:
        import onnxruntime

        options, hardware = onnxruntime.SessionOptions(), current_hardware()
        options.intra_op_num_threads, options.inter_op_num_threads = hardware.threads, 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # sessions take turns
        options.log_severity_level = 3
        onnxruntime.set_default_logger_severity(3)  # providers log there
        options.enable_cpu_mem_arena = False  # it would keep each network's own peak for good
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(value) for value in weights.values()]
        options.add_external_initializers(list(weights), values)
        providers = providers_for(hardware)
        self.session: Any = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
        if providers[0][0] not in self.session.get_providers():
            # ONNX Runtime logs the cause and goes on without the provider, so the cause is not known here.
            raise InputError(
                "Check that this machine has it, and that its driver and libraries are installed."
            )

    @stage("networks", by_library)
    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        return list(self.session.run(None, inputs))


def once_per_hardware(load: Callable[[*Key], Loaded]) -> Callable[[*Key], Loaded]:
    """``functools.cache`` for what holds a session, whose device and threads are fixed when it is made."""
    cached = cache(lambda _, *key: load(*key))
    return lambda *key: cached(current_hardware(), *key)


def usable_hardware(device: str | None, threads: int | None = None) -> Hardware:
    """Raises ``InputError`` unless the device can run a network, so that no job begins without it."""
    require_positive(threads=threads)
    hardware = Hardware(device or chosen_device(), threads)
    with hardware.in_use():
        if not on_cpu():
            providers_for(current_hardware())
            try:
                bundled_model("lettering")
            except Exception as error:  # ONNX Runtime's errors share no narrower class
                cause = quoted(error).strip()[-300:]
                raise InputError(f"The device {hardware.device} cannot be started. {cause}") from error
    return hardware


def on_given_device(job: Method) -> Method:
    """For a job that takes the keyword ``device``. Its engines and its workers all follow that."""

    @wraps(job)
    def run(*arguments: Any, **keywords: Any) -> Any:
        with usable_hardware(keywords.get("device")).in_use():
            return job(*arguments, **keywords)

    return cast(Method, run)


@once_per_hardware
@loading
def pretrained_model(graph: str, checkpoint: Checkpoint) -> OnnxModel:
    """One of the package's weightless graphs, filled from a downloaded checkpoint."""
    names = (GRAPHS / f"{graph}.weights").read_text().split()
    model = gzip.decompress((GRAPHS / f"{graph}.onnx.gz").read_bytes())
    return OnnxModel(model, read_weights(checkpoint, names))


def encoder_model(graph: str, checkpoint: Checkpoint) -> OnnxModel:
    """The 8-bit graphs are made of operators that only the CPU's provider has."""
    return pretrained_model(graph if on_cpu() else f"float-{graph}", checkpoint)


@once_per_hardware
@loading
def bundled_model(graph: str) -> OnnxModel:
    """One of the small networks that were trained for this package and ship inside it."""
    return OnnxModel((GRAPHS / f"{graph}.onnx").read_bytes(), {})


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
