"""A run's files, each under its SHA-256. Runs share none, so deleting a run leaves nothing behind."""

import hashlib
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from twicelook.core.errors import ImageError
from twicelook.core.files import write_atomically
from twicelook.core.privacy import named
from twicelook.core.s3 import S3Path


@dataclass(frozen=True)
class Blobs:
    folder: Path
    local: Path
    """The same, unless ``folder`` is in S3. Then it holds working copies."""

    def put(self, data: bytes) -> str:
        sha = hashlib.sha256(data).hexdigest()
        write_atomically(self.path(sha), data)
        return sha

    def get(self, sha: str) -> bytes:
        """The bytes, only if they are still the ones that were stored."""
        try:
            data = self.path(sha).read_bytes()
        except OSError as error:
            raise ImageError("store_damaged", f"The stored file cannot be read: {error.strerror}.") from error
        if hashlib.sha256(data).hexdigest() != sha:
            raise ImageError("store_damaged", "The stored file no longer matches its hash. Add it again.")
        return data

    def on_disk(self, sha: str) -> Path:
        """For a large file that is read in parts. It is checked once, and again if it is touched."""
        with suppress(OSError):
            if not (path := self.local / sha[:2] / sha).exists():
                write_atomically(path, self.get(sha))
            _check(Blobs(self.local, self.local), sha, path.stat().st_mtime_ns)
            return path
        raise ImageError("store_damaged", "The stored file is missing.")

    def path(self, sha: str) -> Path:
        return self.folder / sha[:2] / sha

    @property
    def scratch(self) -> Path:
        """Where a job lays files out by name. It is removed when the job ends."""
        return named(self.local / "scratch", "the job's files", as_prefix=False)

    def lay_out(self, files: dict[str, str], within: str) -> Path:
        """Messages call each file by the name that it has here, which is the one that its sender knows."""
        folder = named(self.scratch / within, f"the {within}", as_prefix=False)
        for name, sha in files.items():
            write_atomically(folder / name, self.get(sha))
        return folder

    def discard(self, shas: Iterable[str]) -> None:
        for sha in shas:
            self.path(sha).unlink(missing_ok=True)

    def clear_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)

    def erase(self) -> None:
        shutil.rmtree(self.local, ignore_errors=True)
        for each in self.folder.objects() if isinstance(self.folder, S3Path) else ():
            each.unlink()


@lru_cache(maxsize=256)
def _check(blobs: Blobs, sha: str, touched: int) -> None:
    blobs.get(sha)
