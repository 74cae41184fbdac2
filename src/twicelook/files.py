"""Users' paths, and writing a file so that a reader, or a rerun after a crash, never sees half of it."""

import os
from collections.abc import Iterable
from pathlib import Path

from twicelook.errors import OutputError

PARTIAL_SUFFIX = ".twicelook-part"
PathLike = str | os.PathLike[str]


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def as_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def check_writable(path: Path) -> None:
    """Fail before long work, and not after it."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if path.is_dir() else f"{folder} is not a folder that can be written to"
        raise OutputError(f"Cannot write {path}: {cause}.")


def write_atomically(path: Path, data: bytes) -> None:
    """Create or replace ``path``, and any folders above it, in one step."""
    partial = path.with_name(f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
