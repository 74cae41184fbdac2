"""A user's Python function, by its address or as an entry point."""

import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from twicelook.checkout.methods.own_model import Detector
from twicelook.core.errors import InputError
from twicelook.core.privacy import quoted

GROUP = "twicelook.methods"


def installed() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=GROUP)}


def load_callable(address: str) -> Detector:
    """``module:function`` or ``file.py:function``. A class is made once, and its instance called."""
    module, _, attribute = address.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).absolute().parent, Path(module).stem
    sys.path.insert(0, str(folder))
    try:
        found: Any = EntryPoint(address, f"{module}:{attribute}", GROUP).load()
        detector: Detector = found() if isinstance(found, type) else found
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(f"Cannot load {address}: {type(error).__name__}: {quoted(error)}") from error
    if not callable(detector):
        raise InputError(f"{address} is not a function.")
    return detector
