"""The two zips: the photo page with its arm64 libraries, and the kill switch. Any machine can build them."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import twicelook
from deploy.photo_page.handler import SITE
from deploy.site_files import write_site
from twicelook.core.errors import TwicelookError

HERE = Path(__file__).parent
PYTHON = "3.13"
GLIBC_MINOR = 34
"""Lambda's Python 3.12 and later run on Amazon Linux 2023. Earlier ones have 2.26: too old for the wheels."""
UNZIPPED_LIMIT = 250 * 2**20
LIBRARIES = (
    "annotated-types",
    "filelock",
    "numpy",
    "onnxruntime",
    "opencv-python-headless",
    "pillow",
    "platformdirs",
    "pydantic",
    "pydantic-core",
    "safetensors",
    "threadpoolctl",
    "typing-extensions",
    "typing-inspection",
)
"""All that the handler imports, but for boto3, which the runtime has."""
# Older releases of ONNX Runtime can abort on import where /sys lists no processors, as on arm64 Lambda.
_LEAST_ONNXRUNTIME = 1, 27
# The shared library is ONNX Runtime's C API. Its Python module holds a copy of its own.
_UNUSED = (
    "bin",
    "numpy/**/tests",
    "onnxruntime/capi/libonnxruntime.so*",
    "onnxruntime/quantization",
    "onnxruntime/tools",
    "onnxruntime/transformers",
)


@dataclass(frozen=True)
class Bundle:
    page: Path
    kill_switch: Path
    unzipped: int
    compiled: bool


def build(out: Path) -> Bundle:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        install_libraries(root)
        add_own_code(root)
        compiled = _compile(root)
        files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
        unzipped = sum(path.stat().st_size for path in files.values())
        if unzipped >= UNZIPPED_LIMIT:
            raise TwicelookError(f"The bundle has {unzipped:,} bytes, and Lambda takes {UNZIPPED_LIMIT:,}.")
        page = write_zip(out / "photo-page.zip", files)
    switch = write_zip(out / "kill-switch.zip", {"kill_switch.py": HERE / "kill_switch.py"})
    return Bundle(page, switch, unzipped, compiled)


def install_libraries(root: Path) -> None:
    """At the versions that are installed here, so that what is deployed is what was tested."""
    if tuple(map(int, version("onnxruntime").split(".")[:2])) < _LEAST_ONNXRUNTIME:
        raise TwicelookError("This ONNX Runtime can crash on arm64 Lambda: pip install --upgrade onnxruntime")
    # Given a platform, pip takes that tag alone and not the older ones that would also run.
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, GLIBC_MINOR + 1))]
    command = [
        *(sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"),
        *("--no-deps", "--only-binary=:all:", "--implementation=cp", f"--python-version={PYTHON}"),
        *(f"--platform={tag}_aarch64" for tag in tags),
        f"--target={root}",
        *(f"{name}=={version(name)}" for name in LIBRARIES),
    ]
    if (pip := subprocess.run(command, capture_output=True, text=True)).returncode:
        cause = pip.stderr.strip().rpartition("\n")[2]
        raise TwicelookError(f"pip could not get the arm64 wheels. {cause}")
    for path in [path for pattern in _UNUSED for path in root.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def add_own_code(root: Path) -> None:
    sources = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(twicelook.__file__).parent, root / "twicelook", ignore=sources)
    shutil.copytree(HERE / "photo_page", root / "deploy" / "photo_page", ignore=sources)
    shutil.copy(HERE / "__init__.py", root / "deploy")
    write_site(root / SITE.relative_to(HERE.parent))


def _compile(root: Path) -> bool:
    """Lambda cannot cache bytecode, so each cold start would compile. It takes the same Python version."""
    here = f"{sys.version_info.major}.{sys.version_info.minor}"
    if not (python := sys.executable if here == PYTHON else shutil.which(f"python{PYTHON}")):
        return False
    # By hash, because a zip does not keep the times that bytecode is otherwise checked against.
    options = "-q", "--invalidation-mode=unchecked-hash", f"-s={root}", "-p=/var/task"
    return subprocess.run([python, "-m", "compileall", *options, root], capture_output=True).returncode == 0


def write_zip(path: Path, files: Mapping[str, Path]) -> Path:
    """With no times in it, so that the same code is the same zip and needs no new upload."""
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # Lambda's user must be able to read
            archive.writestr(entry, files[name].read_bytes(), zipfile.ZIP_DEFLATED)
    return path
