"""A market's rules together with a seller's style: what a file must meet, and what the fixes work towards."""

from dataclasses import dataclass
from typing import Self

from twicelook.core.errors import InputError
from twicelook.photos.markets import Market
from twicelook.photos.rules import (
    Background,
    BaseRule,
    Facts,
    Fill,
    Formats,
    Megapixels,
    NoOverlays,
    Opaque,
    Shape,
    Size,
)
from twicelook.photos.style import DEFAULT_FILL, Style

_FILL_SLACK = 0.004  # a product measures a pixel or two differently once it is saved
_FILL_IN_PLACE = 0.8  # which leaves some of the ground to be seen
_FRAMING = Size, Shape, Fill, Megapixels


@dataclass(frozen=True)
class Target:
    market: Market
    """What the saved file must meet."""
    working: Market
    """What the photo is judged by before it is rendered."""
    style: Style

    @classmethod
    def of(cls, market: Market, style: Style, cut_out: bool) -> Self:
        if market.yields_to_style:
            market = market.with_rules(*(rule for rule in market.rules if not _breach(rule, style)))
        if style.file_format:
            asked = Formats.model_validate({"kind": "formats", "allowed": (style.file_format,)})
            market = market.with_rules(*market.rules, asked)
        if not style.lays_out:
            market = market.with_cut_out() if cut_out else market
            return cls(market, market, style)
        if style.keeps_ground:
            return cls(market, market.without(*_FRAMING, Background), style)
        # The layout does the framing, and pads with pure white whatever level the market would take.
        working = market.without(*_FRAMING, Background).with_cut_out()
        return cls(market.with_cut_out() if style.on_white else market, working, style)

    @property
    def during_fixes(self) -> Market:
        """No fix adds an overlay, so they are looked for again only in the saved file."""
        return self.working.without(NoOverlays)

    @property
    def fill(self) -> float:
        fill = self.style.fill or (_FILL_IN_PLACE if self.style.keeps_ground else DEFAULT_FILL)
        for rule in self.market.deciding(Fill):
            fill = min(max(fill, rule.min + _FILL_SLACK), rule.max - _FILL_SLACK)
        return fill


def refuse_forbidden(style: Style, market: Market) -> None:
    for rule in () if market.yields_to_style else market.rules:
        if rule.decides and (asked := _breach(rule, style)):
            raise InputError(
                f"{market.title or market.name} does not take {asked}. {rule.advice()} Source: {rule.source}."
            )


def _breach(rule: BaseRule, style: Style) -> str | None:
    """What a style asks for that a rule forbids."""
    format, (width, height) = style.file_format, style.size or (1, 1)
    facts = Facts(
        width=width,
        height=height,
        format=format or "",
        mode="RGBA" if style.transparent else "RGB",
        frames=1,
        file_bytes=0,
        transparent=style.transparent,
        ground_level=0 if style.keeps_ground else min(style.colour),
        product_pixels=None,
        fill=style.fill,
    )
    asked: dict[type[BaseRule], object] = {
        **dict.fromkeys((Size, Shape, Megapixels), style.size and f"the size {width}x{height}"),
        **dict.fromkeys(
            (Background, Opaque), f"a {'blurred' if style.keeps_ground else style.background} background"
        ),
        Fill: f"a fill of {style.fill or 0:.0%}",
        Formats: format and f"{'transparent ' * style.transparent}{format} files",
    }
    what = asked.get(type(rule))
    return str(what) if what and rule.breach(facts) else None
