"""Putting converted files in place, so that an interrupted run neither looks finished nor blocks the next."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from twicelook.core.errors import OutputError
from twicelook.core.files import PARTIAL_SUFFIX

_STAGE = ".twicelook-convert"


def already_exists(out: Path) -> OutputError:
    return OutputError(f"{out} already exists. Name a new place, so that nothing is overwritten or mixed up.")


def write_file(out: Path, data: bytes) -> None:
    with _stage(out.with_name(f".{out.name}{_STAGE}"), out) as stage:
        (stage / out.name).write_bytes(data)
        if out.exists():
            raise already_exists(out)
        (stage / out.name).rename(out)


def write_folder(out: Path, files: Mapping[str, bytes]) -> None:
    """``files`` go by their paths within ``out``, and appear in the order given.

    The folder may hold part of this very output, which is then completed. Nothing in it is replaced.
    """
    interrupted = (out / _STAGE).is_dir()
    with _stage(out / _STAGE, out) as stage:
        present = set()
        for file in out.rglob("*"):
            name = file.relative_to(out).as_posix()
            if (
                name.partition("/")[0] == _STAGE
                or name.endswith(PARTIAL_SUFFIX)
                or (file.is_dir() and not file.is_symlink())
            ):
                continue
            if name not in files or file.read_bytes() != files[name]:
                raise already_exists(out)
            present.add(name)
        if present == set(files) and not interrupted:
            raise already_exists(out)
        missing = [name for name in files if name not in present]
        for name in missing:
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_bytes(files[name])
        for name in dict.fromkeys(name.partition("/")[0] for name in missing):
            _move(stage / name, out / name)


def _move(source: Path, target: Path) -> None:
    """A folder moves in one step, unless part of it is there already."""
    if target.is_dir():
        for each in sorted(source.iterdir()):
            _move(each, target / each.name)
    else:
        source.rename(target)


@contextmanager
def _stage(folder: Path, out: Path) -> Iterator[Path]:
    """An empty folder to write in. A killed run's files are cleared from it, but never a live run's."""
    ours = False
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock", timeout=0):
            ours, stage = True, folder / "files"
            shutil.rmtree(stage, ignore_errors=True)
            stage.mkdir()
            yield stage
    except Timeout as error:
        raise OutputError(f"Another run is writing to {out}.") from error
    except OSError as error:
        cause = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise OutputError(f"Cannot write {out}: {cause}.") from error
    finally:
        if ours:
            shutil.rmtree(folder, ignore_errors=True)
