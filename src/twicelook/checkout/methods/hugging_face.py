"""A detector from the Hugging Face hub. It needs the [torch] extra, and neither timm nor torchvision."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from twicelook.checkout.methods.own_model import LOWEST_SCORE
from twicelook.checkout.methods.rf_detr import RfDetrProcessor
from twicelook.core.arrays import Pixels
from twicelook.core.errors import InputError, ModelsUnavailableError, needs_extra

_RESNETS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


def fetch_detector(name: str) -> Path:
    """The folder of a model by its name, downloaded if need be. Only safetensors: a pickle can run code."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(needs_extra(name, "torch"))
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        raise ModelsUnavailableError(f"{name} could not be downloaded ({type(error).__name__}).") from error


class HubDetector:
    def __init__(self, folder: Path) -> None:
        import transformers
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call, unused-ignore]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call, unused-ignore]
        try:
            self._model, report = transformers.AutoModelForObjectDetection.from_pretrained(
                folder, use_safetensors=True, output_loading_info=True, **_without_timm(folder)
            )
            self._processor: Any = (
                RfDetrProcessor(folder)
                if self._model.config.model_type == "rf_detr"
                else AutoImageProcessor.from_pretrained(folder)  # type: ignore[no-untyped-call, unused-ignore]
            )
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().splitlines()[0]
            needed = [name for name in ("timm", "torchvision") if name in str(error).lower()]
            if absent := [name for name in needed if not find_spec(name)]:
                cause = f"it needs more than the extra. Run: pip install {' '.join(absent)}"
            elif "does not recognize this architecture" in str(error):
                cause = "this Transformers does not know its kind. Run: pip install --upgrade transformers"
            raise InputError(f"The model cannot be loaded as an object detector: {cause}") from error
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"The model has no weights for {missing[0]}, so it is not a trained detector.")

    def __call__(self, pixels: Pixels) -> list[dict[str, Any]]:
        import torch

        with torch.inference_mode():
            outputs = self._model(
                **self._processor(pixels, return_tensors="pt", input_data_format="channels_last")
            )
        (found,) = self._processor.post_process_object_detection(outputs, LOWEST_SCORE, [pixels.shape[:2]])
        corners = np.asarray(found["boxes"]).clip(0, pixels.shape[1::-1] * 2)
        return [
            {
                "bbox": [*box[:2], *(box[2:] - box[:2])],
                "score": score,
                "label": self._model.config.id2label[label],
            }
            for box, score, label in zip(
                corners, found["scores"].tolist(), found["labels"].tolist(), strict=True
            )
        ]


def _without_timm(folder: Path) -> dict[str, Any]:
    """DETR's ResNet is timm's, and timm needs torchvision. Transformers has the same under other names."""
    import transformers

    stated = json.loads((folder / "config.json").read_text())
    depths = _RESNETS.get(stated.get("backbone"))
    if (
        stated.get("model_type") != "detr"
        or not depths
        or stated.get("dilation")
        or stated.get("backbone_config")
    ):
        return {}
    backbone = transformers.AutoConfig.for_model("resnet", depths=depths, out_features=["stage4"])
    settings = {key: value for key, value in stated.items() if "backbone" not in key}
    names = {
        r"model\.conv1\.": "model.embedder.embedder.convolution.",
        r"model\.bn1\.": "model.embedder.embedder.normalization.",
    }
    parts = {
        f"{old}{at + 1}": f"layer.{at}.{new}"
        for at in range(3)
        for old, new in (("conv", "convolution"), ("bn", "normalization"))
    }
    parts |= {r"downsample\.0": "shortcut.convolution", r"downsample\.1": "shortcut.normalization"}
    for stage in range(4):
        names |= {
            rf"model\.layer{stage + 1}\.(\d+)\.{old}\.": rf"model.encoder.stages.{stage}.layers.\1.{new}."
            for old, new in parts.items()
        }
    return {"config": transformers.DetrConfig(**settings, backbone_config=backbone), "key_mapping": names}
