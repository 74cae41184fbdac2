"""Users' files: their paths, reading within a limit, and writing so that nobody ever sees half a file."""

import hashlib
import io
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count, takewhile
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from twicelook.core.errors import InputError, OutputError, os_errors_as
from twicelook.core.s3 import SCHEME, S3Path
from twicelook.core.s3_lock import held

PARTIAL_SUFFIX = ".twicelook-part"
STATE = ".twicelook"
"""Within an output folder, for what only Twicelook reads."""
MAX_BYTES = 10**9
MAX_TEXT_BYTES = 2 * 10**8
"""Of a file that becomes Python objects all at once, which take about twenty times its size."""
PathLike = str | os.PathLike[str]


def to_path(path: PathLike) -> Path:
    """A path on this machine, or in S3. ``Path`` leaves one slash of ``s3://``, which is enough to tell."""
    if Path(path).parts[:1] == (SCHEME,):
        return S3Path(path)
    return path if isinstance(path, Path) else Path(path)  # a named path keeps its name


def as_path(path: PathLike | None) -> Path | None:
    return None if path is None else to_path(path)


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [to_path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def as_text(name: PathLike) -> str:
    """A file's name need not be valid Unicode, which JSON, pages and databases insist on."""
    return str(name).encode(errors="replace").decode()


def folded(name: str) -> str:
    """A name as file systems that ignore case and Unicode form see it."""
    return unicodedata.normalize("NFC", name).casefold()


def numbered(name: str) -> Iterator[str]:
    """The name, and then what to try if that is taken: ``name (2)``, ``name (3)`` and so on."""
    return chain([name], (f"{name} ({number})" for number in count(2)))


def without_shared_folder(files: Sequence[Path]) -> list[Path]:
    levels = zip(*(file.parts[:-1] for file in files), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [Path(*file.parts[shared:]) for file in files]


def check_writable(path: Path) -> None:
    """Fail before long work, and not after it."""
    if isinstance(path, S3Path):
        write_atomically(trial := _partial(path), b"")
        with suppress(OSError):
            trial.unlink()
        return
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if path.is_dir() else f"{folder} is not a folder that can be written to"
        raise OutputError(f"Cannot write {path}: {cause}.")


@contextmanager
def claimed(folder: Path | None) -> Iterator[None]:
    """Hold an output folder against a second run, and clear away what a killed one left half written."""
    with ExitStack() as stack:
        lost = None
        if folder:
            check_writable(lock := folder / STATE / "lock")
            try:
                if isinstance(lock, S3Path):  # where nothing is ever half written
                    lost = stack.enter_context(held(lock))
                else:
                    lock.parent.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(lock, timeout=0))
                    for leftover in folder.rglob(f".*{PARTIAL_SUFFIX}"):
                        leftover.unlink()
            except Timeout as error:
                raise OutputError(f"Another run is writing to {folder}.") from error
            except OSError as error:
                raise OutputError(f"Cannot write to {folder}: {error.strerror}.") from error
        yield
    if lost and lost.is_set():
        raise OutputError(f"Another run took over {folder} while this one was stalled. Run it again.")


def clear_partials(path: Path) -> None:
    """Remove what a killed writer of ``path`` left beside it."""
    if not isinstance(path, S3Path):
        for leftover in path.parent.glob(f"{_partial_prefix(path)}*{PARTIAL_SUFFIX}"):
            leftover.unlink(missing_ok=True)


def _partial_prefix(path: Path) -> str:
    return f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}-"


def _partial(path: Path) -> Path:
    return path.parent / f"{_partial_prefix(path)}{os.urandom(6).hex()}{PARTIAL_SUFFIX}"


def take_over_stdin() -> IO[bytes]:
    """Standard input under another number, for a thread to read. The null device takes its place.

    On Windows, a library that looks at standard input as it loads, as SciPy's OpenBLAS does, would wait
    for the thread's read to end.
    """
    pipe = os.fdopen(os.dup(number := sys.stdin.fileno()), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), number)
    return pipe


def files_under(folder: Path) -> list[Path]:
    """At any depth, here or in S3. A folder that does not exist has none."""
    if isinstance(folder, S3Path):
        return list(folder.objects())
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that creates or replaces ``path`` in one step when the block ends well. Folders are made."""
    partial = _partial(path)
    try:
        if isinstance(path, S3Path):
            yield (buffer := io.BytesIO())
            path.write_bytes(buffer.getvalue())
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        cause = (
            f"{type(path)(error.filename)} is not a folder"
            if isinstance(error, FileExistsError)
            else error.strerror
        )
        raise OutputError(f"Cannot write {path}: {cause}.") from error


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    """The content of a user's label, list or table file, refused from its size if that is past the limit."""
    with os_errors_as(InputError, f"Cannot read {path}"):
        if path.stat().st_size > most:
            raise InputError(f"{path} is larger than the limit of {most // 10**6:,} MB.")
        return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_bytes(path, MAX_TEXT_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. Save it again as UTF-8 (in Excel: CSV UTF-8)."
        ) from error
