"""Run as a script by an environment's interpreter: starts the probe on this very copy of Twicelook.

Only the package is borrowed. Putting its folder on the path would lend the libraries beside it as well.
"""

import importlib
import importlib.util
import sys
from pathlib import Path

PACKAGES = {
    "cv2": "opencv-python-headless",
    "numpy": "numpy",
    "onnxruntime": "onnxruntime",
    "PIL": "pillow",
    "pydantic": "pydantic",
    "scipy": "scipy",
    "safetensors": "safetensors",
    "huggingface_hub": "huggingface-hub",
    "filelock": "filelock",
    "platformdirs": "platformdirs",
    "msgspec": "msgspec",
    "dateutil": "python-dateutil",
    "threadpoolctl": "threadpoolctl",
    "yaml": "pyyaml",
}
"""What the probe's jobs import, and the package that has each."""


def _launch() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Twicelook needs Python 3.11 or later.")
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    spec = importlib.util.spec_from_file_location("twicelook", here.parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["twicelook"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["twicelook"])

    if missing := [name for module, name in PACKAGES.items() if not importlib.util.find_spec(module)]:
        sys.exit(
            f"It lacks libraries. Install them with: {sys.executable} -m pip install {' '.join(missing)}"
        )
    importlib.import_module("twicelook.bench.runtime.probe").serve()


if __name__ == "__main__":
    _launch()
