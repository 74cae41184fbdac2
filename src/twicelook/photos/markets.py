"""Market profiles: the ones that ship with the package, and users' own files."""

import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from twicelook.core.errors import InputError
from twicelook.core.files import read_text
from twicelook.photos.records import Overrule, Role
from twicelook.photos.rules import Background, BaseRule, Fill, Rule, Shape, Size, Whole

PROFILES = Path(__file__).with_name("profiles")
_Kind = TypeVar("_Kind", bound=BaseRule)


class Market(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1] = 1
    name: str
    title: str = ""
    main_name: str = Field("{sku}", pattern=r"^[\w.-]*\{sku\}[\w.-]*$")
    secondary_name: str = Field("{sku}_{n}", pattern=r"^[\w.-]*\{sku\}[\w.-]*\{nn?\}[\w.-]*$")
    named_by: Literal["sku", "identifier"] = "sku"
    """With ``identifier``, a product's ASIN or barcode stands for ``{sku}`` where the manifest has one."""
    yields_to_style: bool = False
    """Whether a style that breaks a rule sets that rule aside, and is not refused."""
    most_photos: PositiveInt | None = None
    """In one listing."""
    rules: tuple[Rule, ...]
    keeps_colours: bool = Field(False, exclude=True)
    """Whether a colour cast is only told of, and not corrected."""
    overrule: Overrule | None = Field(None, exclude=True)
    """A person's word that one photo is to be used, whatever would stop it."""

    @field_validator("rules", mode="before")
    @classmethod
    def _keywords_in_any_case(cls, rules: Any) -> Any:
        for rule in rules if isinstance(rules, list) else ():
            for key in ("kind", "level", "side"):
                if isinstance(rule, dict) and isinstance(rule.get(key), str):
                    rule[key] = rule[key].strip().lower()
        return rules

    @model_validator(mode="after")
    def _ranges_are_open(self) -> Self:
        for rule in self.rules:
            if isinstance(rule, Size | Shape | Fill) and rule.max and rule.min > rule.max:
                raise ValueError(f"the {rule.kind} rule's min is above its max")
        return self

    def deciding(self, kind: type[_Kind]) -> list[_Kind]:
        return [rule for rule in self.every(kind) if rule.decides]

    def every(self, kind: type[_Kind]) -> list[_Kind]:
        return [rule for rule in self.rules if isinstance(rule, kind)]

    def nearest_aspect(self, wanted: float) -> float:
        """The nearest width over height that the market takes."""
        for rule in self.deciding(Shape):
            wanted = rule.nearest(wanted)
        return wanted

    def summary(self) -> str:
        kinds = Size, Shape, Background, Fill
        return " ".join(rule.advice() for kind in kinds for rule in self.deciding(kind))

    def with_rules(self, *rules: BaseRule) -> "Market":
        return self.model_copy(update={"rules": rules})

    def without(self, *kinds: type[BaseRule]) -> "Market":
        return self.with_rules(*(rule for rule in self.rules if not isinstance(rule, kinds)))

    def for_photo(self, role: Role, keeps_colours: bool, overrule: Overrule | None) -> "Market":
        return self.for_role(role).model_copy(update={"keeps_colours": keeps_colours, "overrule": overrule})

    def for_role(self, role: Role) -> "Market":
        if role not in get_args(Role):
            raise InputError(f"The role is main or secondary, not {role!r}.")
        return self.with_rules(*(rule for rule in self.rules if role == "main" or not rule.main_only))

    def with_cut_out(self) -> "Market":
        asked = Background(kind="background", source="--cut-out"), Whole(kind="whole", source="--cut-out")
        missing = tuple(rule for rule in asked if not self.deciding(type(rule)))
        return self.with_rules(*self.rules, *missing)


def market_names() -> list[str]:
    return sorted((path.stem for path in PROFILES.glob("*.toml")), key=lambda name: (name != "general", name))


@cache
def shipped_markets() -> dict[str, Market]:
    return {name: load_market(name) for name in market_names()}


def photo_limits() -> dict[str, int | None]:
    return {name: market.most_photos for name, market in shipped_markets().items()}


def profile_path(market: str | os.PathLike[str]) -> Path:
    name = str(market).strip().lower()
    if name in market_names():
        return PROFILES / f"{name}.toml"
    if not Path(market).is_file():
        raise InputError(f"{market} is neither a profile file nor a market: {', '.join(market_names())}.")
    return Path(market)


def load_market(market: str | os.PathLike[str]) -> Market:
    """A market by its name in any letter case, or a TOML profile by its path."""
    path = profile_path(market)
    try:
        return Market.model_validate({"name": path.stem} | tomllib.loads(read_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML profile: {error}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        raise InputError(f"{path}: {place or 'rules'}: {first['msg']}.") from error
