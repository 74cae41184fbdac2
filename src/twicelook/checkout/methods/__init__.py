"""The detection methods. Each is a ``Tool``: a frame in, detections out."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from twicelook.checkout.catalog import Catalog
from twicelook.checkout.frames import Tool
from twicelook.checkout.methods.foreground import foreground, watershed
from twicelook.checkout.methods.hugging_face import HubDetector, fetch_detector
from twicelook.checkout.methods.keypoints import MOST_REFERENCES, sift
from twicelook.checkout.methods.neural import neural, spotter, trained
from twicelook.checkout.methods.own_model import run_detector
from twicelook.checkout.methods.python_function import installed, load_callable
from twicelook.checkout.methods.yolo import Yolo
from twicelook.core.errors import Advice, InputError
from twicelook.core.privacy import public_name
from twicelook.models.runtime import once_per_hardware

AGENT = "agent"
TOOLS: dict[str, Tool] = {
    tool.__name__: tool for tool in (foreground, watershed, sift, spotter, neural, trained)
}
WITH_NETWORKS = "spotter", "neural", AGENT
"""The methods that need the pretrained networks even without a catalog."""


@dataclass(frozen=True)
class MethodSpec:
    """A method in a form that can be sent to a worker, which loads it once."""

    name: str
    kind: Literal["built in", "yolo", "hub", "callable"]
    where: str = ""
    names: Path | None = None


def choose(name: str, catalog: Catalog | None, names: Path | None = None) -> MethodSpec:
    """Refuses what cannot run, and downloads a hub model, before any picture is read."""
    choice = _understood(name, names)
    if choice.name in ("sift", "trained") and catalog is None:
        raise InputError(f"{choice.name} needs a catalog.", Advice("Add {catalog}."))
    if catalog and choice.name == "trained" and not catalog.training:
        raise InputError(
            f"{catalog.folder} has no trained detector.", Advice("Run `twicelook train {catalog}` first.")
        )
    if catalog and choice.name == "sift" and len(catalog.index.ids) > MOST_REFERENCES:
        raise InputError(f"sift searches for at most {MOST_REFERENCES:,} references. Use neural or agent.")
    return choice


def _understood(name: str, names: Path | None) -> MethodSpec:
    if (own := name.strip().lower()) in (*TOOLS, AGENT):
        return MethodSpec(own, "built in")
    if own.endswith(".onnx"):
        return MethodSpec(Path(name).name, "yolo", name.removeprefix("yolo:"), names)
    if own.endswith(".onnx.data"):
        raise InputError(f"{name} holds only a model's weights. Name the .onnx file beside it.")
    if own.endswith(".pt") and not Path(name).is_dir():
        raise InputError(f"{name} is a PyTorch file. Export it first: yolo export format=onnx model=FILE")
    if name.startswith("hf:") or (":" not in name and "/" in name) or Path(name, "config.json").is_file():
        model = name.removeprefix("hf:")
        return MethodSpec(public_name(model), "hub", str(fetch_detector(model)))
    if ":" in (address := installed().get(name, name)):
        return MethodSpec(public_name(name), "callable", address)
    raise InputError(
        f"There is no method {name!r}. Use one of {', '.join([*TOOLS, AGENT, *installed()])}; "
        "a YOLO .onnx file; a Hugging Face owner/model; or module:function."
    )


@once_per_hardware
def load(choice: MethodSpec) -> Tool:
    if choice.kind == "yolo":
        return partial(run_detector, Yolo(Path(choice.where), choice.names))
    if choice.kind == "hub":
        return partial(run_detector, HubDetector(Path(choice.where)))
    if choice.kind == "callable":
        return partial(run_detector, load_callable(choice.where))
    return TOOLS[choice.name]
