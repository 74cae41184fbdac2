"""What a fix is given, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from twicelook.agent import Gate
from twicelook.core.arrays import Mask, Pixels
from twicelook.cutout.location import ProductLocation
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.assessment import Assessment
from twicelook.photos.markets import Market
from twicelook.photos.records import Code
from twicelook.photos.render import Draft, Layer


@dataclass(frozen=True)
class FixRequest:
    assessment: Assessment
    draft: Draft
    """What the assessed picture was rendered from."""
    market: Market
    method: str | None

    @property
    def photo(self) -> PhotoAnalysis:
        return self.assessment.photo


@dataclass(frozen=True)
class Edit:
    draft: Draft
    location: ProductLocation | None = None
    """Only if the fix changed what is known of where the product is."""
    mask_gates: Sequence[Gate] = ()
    """For a fix that used a mask: how far that mask can be trusted."""
    damage: float = 1.0
    """For a cut-out: the chance that it is damaged."""
    doubt: Mask | None = None
    """And where."""

    @property
    def trusted(self) -> bool:
        return all(gate.passed for gate in self.mask_gates)

    @classmethod
    def of(
        cls, pixels: Pixels, location: ProductLocation | None = None, mask_gates: Sequence[Gate] = ()
    ) -> Self:
        """For a fix that changes the pixels themselves."""
        return cls(Draft(Layer(pixels)), location, mask_gates)


@dataclass(frozen=True)
class Fix:
    name: str
    cures: tuple[Code, ...]
    """The defects that call for it."""
    apply: Callable[[FixRequest], Edit]
    colour_budget: float
    """The mean delta-E by which it may move the product's colour."""
    methods: Callable[[PhotoAnalysis], Sequence[str | None]] = lambda photo: (None,)
    """Its ways of working that suit a photo, best first."""
    moves_product: bool = False
    changes_lightness: bool = False
    """If so, colour is compared at equal lightness."""
