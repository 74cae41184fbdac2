"""The pictures among the files and folders that a user names."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from twicelook.core.errors import ImageError, InputError, os_errors_as
from twicelook.core.privacy import public_name
from twicelook.core.s3 import S3Path
from twicelook.media.decode import IMAGE_SUFFIXES, read_header


def list_pictures(
    paths: Sequence[Path], warnings: list[str], leave_out: Sequence[Path] = (), also: Sequence[str] = ()
) -> dict[Path, Path]:
    """Every file named and every picture under the folders named, once each, with its name in the batch.

    ``also`` are the suffixes of other files to take from folders on this machine.
    """
    pictures: dict[str, tuple[Path, Path]] = {}
    for path in paths:
        if isinstance(path, S3Path):
            pictures |= {
                str(file): (file, name) for file, name in _in_s3(path, len(paths) > 1, leave_out, warnings)
            }
            continue
        if not os.path.lexists(path):
            raise InputError(f"{path} does not exist.")
        if path.is_dir():
            base = Path(path.resolve().name if len(paths) > 1 else "")
            found = [
                (file, base / file.relative_to(path)) for file in _pictures(path, leave_out, warnings, also)
            ]
        else:
            found = [(path, Path(path.name))]
        for file, name in found:
            pictures.setdefault(os.path.realpath(file.parent) + os.sep + file.name, (file, name))
    if not pictures:
        raise InputError(f"There is no picture in {', '.join(map(format, paths))}.")
    return dict(pictures.values())


def _in_s3(
    root: S3Path, named: bool, leave_out: Sequence[Path], warnings: list[str]
) -> list[tuple[Path, Path]]:
    """Objects are told by their names, since reading each would take long."""
    others: list[str] = []
    with os_errors_as(InputError, f"Cannot list {root}"):
        files = list(root.objects(others))
        if not files and root.is_file():
            return [(root, Path(root.name))]
    found: list[tuple[Path, Path]] = []
    for file in files:
        name = Path(*file.parts[len(root.parts) :])
        if any(part.startswith(".") for part in name.parts) or any(map(file.is_relative_to, leave_out)):
            continue
        if file.suffix.lower() in IMAGE_SUFFIXES:
            found.append((file, Path(root.name * named, name)))
        else:
            others.append(file.name)
    pass_over(root, others, warnings)
    return found


def pass_over(root: Path | str, others: list[str], warnings: list[str]) -> None:
    if others:
        listed = ", ".join(others[:5]) + (", ..." if len(others) > 5 else "")
        where = public_name(root)
        warnings.append(f"Passed over what is not a picture in {where}, {len(others):,} in all: {listed}")


def _pictures(
    root: Path, leave_out: Sequence[Path], warnings: list[str], also: Sequence[str]
) -> Iterator[Path]:
    def unlisted(error: OSError) -> None:
        warnings.append(f"The folder {public_name(error.filename)} cannot be read: {error.strerror}.")

    others = []
    for folder, subfolders, names in os.walk(root, onerror=unlisted):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith((".", "__MACOSX")) and Path(folder, name).resolve() not in leave_out
        )
        files = {name: Path(folder, name) for name in sorted(names) if not name.startswith(("._", ".DS_"))}
        pictures = pictures_among(files)
        shots = {file.stem for file in pictures.values()}  # a phone saves a live photo's motion beside it
        pictures |= {
            name: file
            for name, file in files.items()
            if file.suffix.lower() in also and file.stem not in shots
        }
        yield from pictures.values()
        others += [name for name in files if name not in pictures]
    pass_over(root, others, warnings)


def pictures_among(files: Mapping[str, Path]) -> dict[str, Path]:
    """By the names that their owner gave them, or else by their content.

    A picture of a kind that is not read, such as RAW, counts too, so that it gets its error. It does not
    where the camera has saved the same shot beside it as a JPEG or the like.
    """
    stems = {name: os.path.splitext(name) for name in files}  # noqa: PTH122 (a name is no path here)
    shots = {stem for stem, suffix in stems.values() if suffix.lower() in IMAGE_SUFFIXES}

    def is_picture(name: str, path: Path) -> bool:
        stem, suffix = stems[name]
        try:
            return suffix.lower() in IMAGE_SUFFIXES or (path.is_file() and bool(read_header(path)))
        except ImageError as error:
            return error.code == "unsupported_format" and stem not in shots

    return {name: path for name, path in files.items() if is_picture(name, path)}
