"""Where the clips of a report really are. The report itself has only their public names."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from twicelook.core.files import STATE, write_atomically

_PLACES = f"{STATE}/clips.json"


def keep_places(folder: Path, names: Mapping[Path, str]) -> None:
    """Each clip from the root, and from the folder, in case the two are moved together."""
    places = {name: [str(path.absolute())] for path, name in names.items()}
    for each in places.values():
        with suppress(ValueError):  # on another drive
            each.append(os.path.relpath(each[0], str(folder)))
    write_atomically(folder / _PLACES, json.dumps(places).encode())


def kept_places(folder: Path) -> dict[str, list[str]]:
    """Where to look for each clip of a report. A folder that was passed on may not say."""
    with suppress(OSError, ValueError, AttributeError, TypeError):
        return {
            name: list(map(str, each)) for name, each in json.loads((folder / _PLACES).read_bytes()).items()
        }
    return {}
