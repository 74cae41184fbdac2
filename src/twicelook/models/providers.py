"""From the name of a device to ONNX Runtime's providers and their options."""

from twicelook.core.errors import InputError
from twicelook.core.hardware import Hardware

_SUFFIX = "ExecutionProvider"
_REMOTE = "AzureExecutionProvider"  # every build lists it, and it calls a service
_PACKAGES = {
    "cuda": "onnxruntime-gpu",
    "tensorrt": "onnxruntime-gpu",
    "openvino": "onnxruntime-openvino",
    "dml": "onnxruntime-directml",
}


def providers_for(hardware: Hardware) -> list[tuple[str, dict[str, str]]]:
    """A device is a provider's short name, and may say which of its kind: ``cuda:1``, ``openvino:gpu``."""
    import onnxruntime

    name, _, which = str(hardware.device).lower().partition(":")
    listed = (each for each in onnxruntime.get_available_providers() if each != _REMOTE)
    available = {each.removesuffix(_SUFFIX).lower(): each for each in listed}
    if name not in available:
        raise InputError(
            f"This ONNX Runtime has no device {name}. It has {', '.join(sorted(available))}.",
            f"Install {_PACKAGES[name]} in place of onnxruntime." if name in _PACKAGES else "",
        )
    if name == "openvino":
        options = {"device_type": which.upper() or "CPU", "num_of_threads": str(hardware.threads)}
    else:
        options = {"device_id": which} if which else {}
    return [(available[name], options)]
