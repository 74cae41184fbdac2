"""The look that a seller asks for, and what it means for a market's rules."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from twicelook.core.errors import InputError
from twicelook.core.files import PathLike, read_text

Colour = tuple[int, int, int]
WHITE: Colour = 255, 255, 255
DEFAULT_FILL = 0.89
"""Clear of the 85% that markets ask for, and with a margin."""
MOST_ENLARGED = 2.0
_Side = Annotated[int, Field(ge=100, le=10_000)]
_SPELLINGS = {"center": "centre", "jpg": "jpeg", "#ffffff": "white", "#fff": "white", "blurred": "blur"}
_EXAMPLES = {
    "size": "N or WxH, from 100 to 10000",
    "fill": "a share from 0.1 to 0.98, such as 0.85 or 85%",
    "background": "white, transparent, blur or #RRGGBB",
    "shadow": "none or soft",
    "align": "centre or bottom",
    "straighten": "yes or no",
    "format": "jpeg, png or webp",
}


class Style(BaseModel):
    """What is left as None is not asked for. Asking for anything but a format lays every photo out anew."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    size: tuple[_Side, _Side] | None = None
    fill: Annotated[float, Field(ge=0.1, le=0.98)] | None = None
    background: Annotated[str, Field(pattern=r"^(white|transparent|blur|#[0-9a-f]{6})$")] | None = None
    shadow: Literal["none", "soft"] | None = None
    align: Literal["centre", "bottom"] | None = None
    straighten: bool | None = None
    """Unless it is false, a product that leans is set upright in any look."""
    format: Literal["jpeg", "png", "webp"] | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_type_it(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return _SPELLINGS.get(text := value.strip().lower(), text) or None

    @field_validator("size", mode="before")
    @classmethod
    def _one_or_two_sides(cls, size: Any) -> Any:
        if isinstance(size, int | str):
            sides = re.split(r"\s*[x*\u00d7]\s*", str(size).strip().lower().removesuffix("px").strip())
            return (sides * 2 if len(sides) == 1 else sides) if any(sides) else None
        return size

    @field_validator("fill", mode="before")
    @classmethod
    def _share_or_percentage(cls, fill: Any) -> Any:
        if isinstance(fill, str) and fill.strip():
            fill = float(fill.replace(",", ".").replace("%", ""))
        return fill / 100 if isinstance(fill, int | float) and fill > 1 else fill

    @model_validator(mode="after")
    def _settings_go_together(self) -> Self:
        if self.transparent and self.format == "jpeg":
            raise InputError("A JPEG cannot be transparent. Choose the format png or webp.")
        if self.keeps_ground and (self.shadow == "soft" or self.align == "bottom"):
            raise InputError("On a blurred background a product keeps its own shadow and place.")
        return self

    @property
    def lays_out(self) -> bool:
        return any((self.size, self.fill, self.background, self.shadow, self.align, self.straighten))

    @property
    def transparent(self) -> bool:
        return self.background == "transparent"

    @property
    def keeps_ground(self) -> bool:
        return self.background == "blur"

    @property
    def on_white(self) -> bool:
        return self.background in (None, "white")

    @property
    def colour(self) -> Colour:
        """Of the background. A transparent one shows as white."""
        if not (self.background or "").startswith("#"):
            return WHITE
        red, green, blue = bytes.fromhex((self.background or "")[1:])
        return red, green, blue

    @property
    def file_format(self) -> str | None:
        """As a market's rules spell it."""
        return self.format.upper() if self.format else "PNG" if self.transparent else None


def load_style(style: PathLike | Mapping[str, Any] | Style | None = None, **options: Any) -> Style:
    """From a TOML file or a mapping. Those ``options`` that are given take the place of its values."""
    where, values = "", {}
    if isinstance(style, Style):
        values = style.model_dump()
    elif isinstance(style, Mapping):
        values = dict(style)
    elif style is not None:
        where = f"{style}: "
        try:
            values = {key.lower(): value for key, value in tomllib.loads(read_text(Path(style))).items()}
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{style} is not a TOML style: {error}.") from error
    values |= (given := {name: value for name, value in options.items() if value is not None})
    try:
        return Style.model_validate(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        if name not in _EXAMPLES:
            raise InputError(f"{where}A style has no {name}. It has {', '.join(_EXAMPLES)}.") from error
        place = "" if name in given else where
        raise InputError(f"{place}The {name} is {_EXAMPLES[name]}, not {values[name]!r}.") from error
