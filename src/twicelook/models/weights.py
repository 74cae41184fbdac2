"""Where the pretrained networks' weights come from.

The package holds the graphs of DINOv2 and SAM 2 without weights. The weights come from the
Hugging Face hub at a pinned revision, or from the folder or ``s3://`` prefix named in ``TWICELOOK_MODELS``.
"""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import platformdirs
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from twicelook.core.errors import InputError, ModelsUnavailableError
from twicelook.core.s3 import S3Path
from twicelook.core.timers import loading

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

Result = TypeVar("Result")
FOLDER_SETTING = "TWICELOOK_MODELS"
WEIGHTS_NAME = "model.safetensors"
_S3 = "s3://"


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    file: str = WEIGHTS_NAME

    @property
    def place(self) -> str:
        """Of its weights, within a folder or under a prefix."""
        return f"{self.repository.split('/')[1]}/{self.file}"


DINO = Checkpoint("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")
SAM = Checkpoint("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5")
CHECKPOINTS = DINO, SAM


def weights_file(checkpoint: Checkpoint) -> Path:
    """The file on disk. Nothing is downloaded here, where a slow line would run an item out of time."""
    if folder := os.environ.get(FOLDER_SETTING):
        remote = folder.startswith(_S3)
        path = _copy_of(folder, checkpoint) if remote else Path(folder, checkpoint.place)
        if not path.is_file():
            raise ModelsUnavailableError(
                f"The weights of {checkpoint.repository} have not been downloaded from {folder}."
                if remote
                else f"The folder in {FOLDER_SETTING} has no {checkpoint.place}."
            )
        return path
    if not (path := _in_hub_cache(checkpoint)).is_file():
        raise ModelsUnavailableError(f"The weights of {checkpoint.repository} have not been downloaded.")
    return path


def _in_hub_cache(checkpoint: Checkpoint) -> Path:
    """By the cache's documented layout, since importing the hub's client would hold up every start."""
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = f"models--{checkpoint.repository.replace('/', '--')}"
    return Path(HF_HUB_CACHE, repository, "snapshots", checkpoint.revision, checkpoint.file)


def fetch_models() -> list[Path]:
    """Download whichever weights are missing, and say where they all are."""
    folder = os.environ.get(FOLDER_SETTING)
    for checkpoint in CHECKPOINTS:
        if not folder:
            fetch_from_hub(
                checkpoint, f"Get a connection, or set {FOLDER_SETTING} to a folder of the weights."
            )
        elif folder.startswith(_S3) and not _copy_of(folder, checkpoint).is_file():
            _fetch_from_s3(folder, checkpoint)
    return [weights_file(checkpoint) for checkpoint in CHECKPOINTS]


def fetch_from_hub(checkpoint: Checkpoint, advice: str) -> Path:
    if (path := _in_hub_cache(checkpoint)).is_file():
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(checkpoint.repository, checkpoint.file, revision=checkpoint.revision))
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        cause = f"{checkpoint.repository} could not be downloaded ({type(error).__name__})."
        raise ModelsUnavailableError(f"{cause} {advice}") from error


def _copy_of(prefix: str, checkpoint: Checkpoint) -> Path:
    """The revision is in the name, so that a release with other weights does not take an old copy."""
    name = hashlib.sha256(os.fsencode(f"{prefix.rstrip('/')}@{checkpoint.revision}")).hexdigest()[:16]
    return platformdirs.user_cache_path("twicelook") / "models" / name / checkpoint.place


def _fetch_from_s3(prefix: str, checkpoint: Checkpoint) -> None:
    address = S3Path(prefix, checkpoint.place)
    try:
        address.download(_copy_of(prefix, checkpoint), check=lambda path: safe_open(path, "np"))  # type: ignore[no-untyped-call, unused-ignore]
    except SafetensorError as error:
        raise ModelsUnavailableError(f"{address} is not a whole safetensors file: {error}") from error
    except OSError as error:
        raise ModelsUnavailableError(f"{address} could not be downloaded: {error.strerror}.") from error
    except InputError as error:
        raise ModelsUnavailableError(str(error)) from error


def retry_with_models(
    attempt: Callable[[bool], Result], lacked: Callable[[Result], bool], warnings: list[str]
) -> Result:
    """Download the weights only once some work has ``lacked`` them, and then do that work again.

    ``attempt`` is told whether it is the second one, which runs even if the download fails.
    """
    if not lacked(result := attempt(False)):
        return result
    try:
        fetch_models()
    except ModelsUnavailableError as error:
        warnings.append(f"The models cannot be had, so only the OpenCV methods were used. {error}")
    return attempt(True)


@loading
def read_weights(checkpoint: Checkpoint, names: list[str]) -> dict[str, NDArray[Any]]:
    """Tensors by name. ``name:int8`` and ``name:scale`` are a linear layer rounded per output."""
    path = weights_file(checkpoint)
    weights: dict[str, NDArray[Any]] = {}
    try:
        with safe_open(path, "np") as stored:  # type: ignore[no-untyped-call, unused-ignore]
            for name in names:
                key, _, part = name.partition(":")
                if not part:
                    weights[name] = stored.get_tensor(key)
                elif part == "int8":
                    matrix = stored.get_tensor(key)
                    # 63, not 127: processors without VNNI saturate on the full range.
                    scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / 63
                    matrix /= scale[:, None]
                    weights[name] = cv2.transpose(np.rint(matrix, out=matrix).astype(np.int8))
                    weights[f"{key}:scale"] = scale
    except (SafetensorError, OSError) as error:
        raise ModelsUnavailableError(
            f"{checkpoint.place} is not the weights of {checkpoint.repository}: {error}"
        ) from error
    return weights
