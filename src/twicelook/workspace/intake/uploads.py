"""Taking files in: within limits, with archives unpacked, and under names that lead nowhere else."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from twicelook.core.errors import InputError, TooLargeError, os_errors_as
from twicelook.core.files import as_text, numbered
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Kind, Settings
from twicelook.workspace.store.runs import Draft, new_run

MOST_FILES = 25_000
MOST_BYTES = 4 * 10**9
"""Of one upload, both as it is sent and once it is unpacked."""
LARGEST_FILE = 500 * 10**6
_MOST_EXPANSION = 200  # label files shrink about tenfold, and a bomb a thousandfold
_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}

Upload = Iterable[tuple[str, IO[bytes]]]
Files = dict[str, str]
"""Hashes by relative name."""


@dataclass(frozen=True)
class Submission:
    """What someone has handed in to make a run of."""

    who: str
    files: Upload
    name: str = ""
    settings: Settings = field(default_factory=Settings)
    beside: Mapping[str, Upload] = field(default_factory=dict)
    """Further files by their role, such as ``manifest``."""
    uploaded: bool = True
    """False for what came from this machine's own disk, which never expires."""

    @contextmanager
    def new_run(self, workspace: Workspace, kind: Kind) -> Iterator[Draft]:
        with new_run(workspace, kind, self.who, self.uploaded) as draft:
            draft.name, draft.settings = self.name, self.settings.model_copy(deep=True)
            yield draft


def take_in(upload: Upload, blobs: Blobs, warnings: list[str] | None = None) -> Files:
    """With ``warnings``, what is damaged is told there and left out, unless nothing else was sent."""
    files: Files = {}
    taken: set[str] = set()
    damage: list[str] = []
    room = MOST_BYTES
    for name, stream in _unpacked(upload, damage):
        if (path := _inside(name)) is None:
            continue
        if len(files) == MOST_FILES:
            raise TooLargeError(f"An upload may hold {MOST_FILES:,} files. Send the rest in another.")
        most = min(room, LARGEST_FILE)
        try:
            data = stream.read(most + 1)  # and no more, whatever the sender claims
        except (zipfile.BadZipFile, zlib.error, EOFError):
            damage.append(f"{name} is damaged inside its archive.")
            continue
        if len(data) > most:
            raise TooLargeError(
                f"{name} takes the upload past its limit: {most / 1e6:,.0f} MB were left for it."
            )
        room -= len(data)
        # Phones call every picture that they have just taken by the same name.
        names = (path.with_name(stem + path.suffix) for stem in numbered(path.stem))
        unique = next(each for each in names if str(each).casefold() not in taken)
        taken.add(str(unique).casefold())
        files[str(unique)] = blobs.put(data)
    if damage:
        if warnings is None or not files:
            raise InputError(damage[0])
        warnings += [f"Left out: {each}" for each in damage]
    if not files:
        raise InputError("The upload holds no files.")
    return files


def _inside(name: str) -> PurePosixPath | None:
    """None for the litter that systems leave in folders."""
    path = PurePosixPath(as_text(name).replace("\\", "/"))
    if (
        path.is_absolute()
        or ".." in path.parts
        or "\0" in name
        or any(p.endswith(":") for p in path.parts[:1])
    ):
        raise InputError(f"The name {name!r:.100} leads out of its folder, so the upload was refused.")
    if len(name) > 1000 or any(len(part.encode()) > 240 for part in path.parts):
        raise InputError(f"The name {name!r:.100} is too long.")
    litter = not path.parts or any(part.startswith(".") or part.lower() in _LITTER for part in path.parts)
    return None if litter else path


def _unpacked(upload: Upload, damage: list[str]) -> Iterator[tuple[str, IO[bytes]]]:
    """Only an archive that was itself chosen. One in a folder or in another archive stays a file."""
    for name, stream in upload:
        if (path := _inside(name)) is None or len(path.parts) > 1 or path.suffix.lower() != ".zip":
            yield name, stream
            continue
        try:
            with zipfile.ZipFile(stream) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                unpacked, packed = sum(member.file_size for member in members), stream.seek(0, 2)
                if len(members) > MOST_FILES or unpacked > min(MOST_BYTES, _MOST_EXPANSION * packed + 10**7):
                    raise TooLargeError(
                        f"{name} unpacks past the limits: {len(members):,} files, {unpacked / 1e6:,.0f} MB."
                    )
                if any(
                    member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                    for member in members
                ):
                    damage.append(f"{name} uses an unusual compression. Zip it again with the usual one.")
                    continue
                for member in members:
                    with archive.open(member) as inner:
                        yield member.filename, inner
        except (zipfile.BadZipFile, RuntimeError, ValueError, OSError):
            damage.append(f"{name} cannot be unpacked: it is damaged, or has a password.")


def from_disk(files: Iterable[tuple[str, Path]]) -> Upload:
    for name, path in files:
        with os_errors_as(InputError, f"Cannot read {path}"), path.open("rb") as stream:
            yield name, stream


def top_folder(files: Iterable[str]) -> str:
    """The one folder that all the files are in, if there is one."""
    tops = {name.partition("/")[0] if "/" in name else "" for name in files}
    return tops.pop() if len(tops) == 1 else ""


def keep_list(files: Files, blobs: Blobs) -> str:
    return blobs.put(json.dumps(files).encode())


def kept_list(listed: str | None, blobs: Blobs) -> Files:
    files: Files = json.loads(blobs.get(listed or ""))
    return files


def within_folder(files: Files) -> Files:
    """By their names within the folder that the user chose."""
    top = top_folder(files)
    return {name.removeprefix(f"{top}/"): sha for name, sha in files.items()}


def lay_out_upload(listed: str | None, blobs: Blobs) -> tuple[Path, Files]:
    """The folder that the user chose, as it was on their machine, and its files by their names within it."""
    files = kept_list(listed, blobs)
    return blobs.lay_out(files, "upload") / top_folder(files), within_folder(files)
