"""Writing a file so that a reader, or a rerun after a crash, never sees half of it."""

import os
from pathlib import Path

from twicelook.errors import OutputError

PARTIAL_SUFFIX = ".twicelook-part"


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
