"""One TOML file for a shop: its lanes, and the receivers of their events.

It may hold passwords, so no message repeats a value from it, but for names and paths.
"""

import os
import re
import tomllib
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, fields
from datetime import date, time
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from twicelook.api.footage.options import STANDARD_INPUT, LaneOptions
from twicelook.api.footage.watch import open_source
from twicelook.core.errors import InputError
from twicelook.core.files import folded, read_text, to_path
from twicelook.core.privacy import named, with_texts
from twicelook.lane.live.events import LaneEvent
from twicelook.lane.outputs.kinds import RECEIVERS
from twicelook.lane.outputs.receiver import Receiver
from twicelook.media.cameras import is_device
from twicelook.media.streams import is_address

CAMERA = "camera"
"""The id of the lane on ``TWICELOOK_SOURCE``."""
EVENTS = [
    name
    for kind in get_args(get_args(LaneEvent)[0])
    for name in get_args(kind.model_fields["event"].annotation)
]
_MOST_LANES = 64
_NAME = re.compile(r"\w(?:[\w .-]{0,38}\w)?")  # it is part of an address and of an MQTT topic
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_OPTIONS = [each.name for each in fields(LaneOptions) if each.name not in ("name", "live")]
LANE_KEYS = ["name", "source", *_OPTIONS]


@dataclass(frozen=True)
class ShopLane:
    name: str
    source: str | None = field(repr=False)
    """None if a client sends the frames."""
    options: dict[str, Any]
    """The keywords of ``Lane``."""
    catalog_name: str | None
    """The catalog, if it is no folder. It may then be one of the workspace's."""


@dataclass(frozen=True)
class Shop:
    lanes: list[ShopLane]
    receivers: list[Receiver]


def read_shop(path: Path) -> Shop:
    """Keys above the first table hold for every lane. Paths start from the file's folder."""
    folder, path = path.absolute().parent, named(path)
    try:
        document = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = "Put text in quotes, and a path with backslashes in single quotes."
        raise InputError(f"{path} is not TOML: {error}. {advice}") from None
    try:
        shared = _keyed(with_texts(document, _expanded))
        tables = {kind: _take_tables(shared, kind) for kind in ("lane", *RECEIVERS)}
        _refuse_unknown(shared, [*_OPTIONS, *tables])
        if not 0 < len(listed := tables.pop("lane")) <= _MOST_LANES:
            raise InputError(f"A shop has 1 to {_MOST_LANES} lanes, each in a [[lane]] table.")
        lanes = [_lane(shared | table, number, folder) for number, table in enumerate(listed, 1)]
        names = [each.name for each in lanes]
        receivers = [_receiver(kind, table, names, folder) for kind in tables for table in tables[kind]]
        _refuse_twins("lanes", names)
        _refuse_twins("receivers", [each.name for each in receivers])
    except InputError as error:
        raise InputError(f"{path}:", error.message) from None
    return Shop(lanes, receivers)


def _expanded(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise InputError(f"The variable {found[1]} is not set.")
        return os.environ[found[1]]

    return _VARIABLE.sub(value, text)


def _keyed(table: dict[str, Any]) -> dict[str, Any]:
    """A key may be in any letter case, and spelt as its flag is."""
    keys = [key.strip().lower().replace("-", "_") for key in table]
    if twice := [key for key, count in Counter(keys).items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice.")
    return dict(zip(keys, table.values(), strict=True))


def _take_tables(document: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    found = [document.pop(key, []) for key in (kind, f"{kind}s")]
    tables = [table for each in found for table in (each if isinstance(each, list) else [each])]
    if not all(isinstance(table, dict) for table in tables):
        raise InputError(f"Give each {kind} a table of its own, under the line [[{kind}]].")
    return [_keyed(table) for table in tables]


def _refuse_unknown(table: dict[str, Any], known: list[str]) -> None:
    for key in table:
        if key not in known:
            close = get_close_matches(key, known, 1)
            advice = f"Is it {close[0]}?" if close else f"The keys here are {', '.join(known)}."
            raise InputError(f"The key {key[:40]} is unknown. {advice}")


def _refuse_twins(what: str, names: list[str]) -> None:
    counts = Counter(map(folded, names))
    if twin := next((name for name in names if counts[folded(name)] > 1), None):
        raise InputError(f"Two {what} are called {twin}. Give each its own name.")


def _lane(table: dict[str, Any], number: int, folder: Path) -> ShopLane:
    given, source = table.pop("name", None), table.pop("source", None)
    name = unicodedata.normalize("NFC", " ".join(str(given).split()))
    if not (isinstance(given, str | int) and _NAME.fullmatch(name)) or name == CAMERA:
        raise InputError(
            f"Lane {number} needs a name of up to 40 letters, digits, spaces, dots and dashes, "
            f"other than {CAMERA}."
        )
    try:
        _refuse_unknown(table, LANE_KEYS)
        options = {key: _option(key, value, folder) for key, value in table.items()}
        if options.get("scans") == STANDARD_INPUT or ("scans" in options and source is None):
            raise InputError("scans is a file, for a lane with a source. A till can also post its scans.")
        LaneOptions(**options).layout()
        if source is not None:
            source = str(source).strip()
            source = source if is_address(source) or is_device(source) else str(_path(source, folder))
            open_source(source, True, options.get("certificate"))
    except InputError as error:
        raise InputError(f"The lane {name}:", error.message) from None
    if "catalog" not in table or "://" in str(table["catalog"]) or Path(options["catalog"]).is_dir():
        return ShopLane(name, source, options, None)
    del options["catalog"]
    return ShopLane(name, source, options, str(table["catalog"]))


def _option(key: str, value: Any, folder: Path) -> Any:
    value = value.isoformat() if isinstance(value, date | time) else value
    try:
        kind = str if key == "empty" else get_type_hints(LaneOptions)[key]
        value = TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True)).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{key}: {_first_cause(error)}") from None
    if not isinstance(value, str) or value == STANDARD_INPUT:
        return value
    if key in LaneOptions.PATHS:
        return _path(value, folder)
    return str(model) if key == "method" and (model := _path(value, folder)).exists() else value


def _path(text: str, folder: Path) -> Path:
    path = to_path(text)
    return path if "://" in text else named(folder / path.expanduser())


def _receiver(kind: str, table: dict[str, Any], lanes: list[str], folder: Path) -> Receiver:
    table = {"name": kind} | table
    try:
        _refuse_unknown(table, list(RECEIVERS[kind].model_fields))
        for key, known in (("lanes", lanes), ("events", EVENTS)):
            table[key] = _among(key, table.get(key, []), known)
        return RECEIVERS[kind].model_validate(table, context={"folder": folder})
    except ValidationError as error:
        key = "".join(f"{part}: " for part in error.errors()[0]["loc"][:1])
        raise InputError(f"[[{kind}]]: {key}{_first_cause(error)}") from None
    except InputError as error:
        raise InputError(f"[[{kind}]]:", error.message) from None


def _among(key: str, given: object, known: list[str]) -> list[str]:
    """A name that matches nothing would leave a receiver without its events, and say nothing."""
    spelt = {folded(each): each for each in known}
    names = [str(each).strip() for each in (given if isinstance(given, list) else [given])]
    if wrong := [name for name in names if folded(name) not in spelt]:
        raise InputError(f"{wrong[0][:40]} is none of the {key}: {', '.join(known)}.")
    return [spelt[folded(name)] for name in names]


def _first_cause(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ") + "."
