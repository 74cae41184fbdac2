"""The pictures among the files and folders that a user names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from twicelook.errors import ImageError, InputError
from twicelook.media.decoding import IMAGE_SUFFIXES, read_header


def list_pictures(
    paths: Sequence[Path], warnings: list[str], leave_out: Sequence[Path] = ()
) -> dict[Path, Path]:
    """Every file named and every picture under the folders named, once each, with its name in the batch."""
    pictures: dict[str, tuple[Path, Path]] = {}
    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"{path} does not exist.")
        if path.is_dir():
            base = Path(path.resolve().name if len(paths) > 1 else "")
            found = [(file, base / file.relative_to(path)) for file in _pictures(path, leave_out, warnings)]
        else:
            found = [(path, Path(path.name))]
        for file, name in found:
            pictures.setdefault(os.path.realpath(file.parent) + os.sep + file.name, (file, name))
    if not pictures:
        raise InputError(f"There is no picture in {', '.join(map(str, paths))}.")
    return dict(pictures.values())


def _pictures(root: Path, leave_out: Sequence[Path], warnings: list[str]) -> Iterator[Path]:
    def unlisted(error: OSError) -> None:
        warnings.append(f"The folder {error.filename} cannot be read: {error.strerror}.")

    others = []
    for folder, subfolders, names in os.walk(root, onerror=unlisted):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith((".", "__MACOSX")) and Path(folder, name).resolve() not in leave_out
        )
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(("._", ".DS_"))):
            if path.suffix.lower() in IMAGE_SUFFIXES or _is_picture(path):
                yield path
            else:
                others.append(path.name)
    if others:
        listed = ", ".join(others[:5]) + (", ..." if len(others) > 5 else "")
        warnings.append(f"Passed over {len(others)} in {root} that are not pictures: {listed}")


def _is_picture(path: Path) -> bool:
    try:
        return path.is_file() and bool(read_header(path))
    except ImageError:
        return False
