"""What the engines ask of each kind of network.

A limit that is true only of one set of weights is that network's calibration, and is one of its attributes.
Any method may raise ``ModelsUnavailableError``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from twicelook.core.arrays import Floats, Mask, Pixels
from twicelook.vision.masks import binary_mask

Point = tuple[float, float]
"""x and y, from 0 to 1."""


@dataclass(frozen=True)
class Patches:
    grid: Floats
    """Rows x columns x features."""
    summary: Floats
    """One vector for the whole picture."""
    pixels: Floats
    """The normalised picture that the network saw, 1 x 3 x height x width."""


class PatchEncoder(Protocol):
    """It must be hashable. The shipped heads read features that are shaped as DINOv2-small's."""

    @property
    def name(self) -> str:
        """It must change whenever the features do."""

    def encode(self, pixels: Pixels, side: int) -> Patches:
        """Features on a grid of about ``side`` squared patches."""


@dataclass(frozen=True)
class ProductMap:
    logits: Floats
    """Log-odds of product, at any resolution."""

    @property
    def mask(self) -> Mask:
        return binary_mask(self.logits, 0)


class ProductFinder(Protocol):
    def find(self, pixels: Pixels, patches: Patches | None = None) -> ProductMap:
        """Where the product is. ``patches`` spares encoding the picture, and sets the scale."""


class EncodedPicture(Protocol):
    """A picture that a segmenter has encoded, so that each prompt is cheap."""

    @property
    def mask_side(self) -> int: ...

    @property
    def features(self) -> dict[str, Floats]:
        """The encoder's, by level."""

    def outline(
        self, box: Sequence[float] | None = None, inside: Sequence[Point] = (), outside: Sequence[Point] = ()
    ) -> tuple[Floats, Floats]:
        """Logits of some candidate masks, and the network's own estimate of each one's IoU."""


class Segmenter(Protocol):
    @property
    def side(self) -> int:
        """The length in pixels at which it sees a picture."""

    @property
    def quick_side(self) -> int: ...

    def encode(self, pixels: Pixels, quick: bool = False) -> EncodedPicture: ...


class Drawing(NamedTuple):
    """Maps of one picture, each at any resolution."""

    logits: Floats
    """Log-odds of product."""
    doubt: Floats
    """The chance that those are wrong, by the network's own estimate."""
    outlined: Floats
    """The log-odds of the segmenter's own answer, as a second opinion."""


class CutoutDecoder(Protocol):
    def draw(self, pixels: Pixels, box: Sequence[float], prior: Floats | None = None) -> Drawing:
        """The product that lies in about that box, from 0 to 1.

        For a view of only a part of it, ``prior`` is an earlier answer from -1 to 1, with 0 for doubt.
        """


class MaskModel(Protocol):
    def mask(self, pixels: Pixels) -> Mask:
        """The product in a whole picture, from 0 to 255, at any resolution."""


class EdgeRefiner(Protocol):
    def refine(self, pixels: Pixels, rough: Floats) -> Floats:
        """A mask from 0 to 1, moved onto the picture's own edges."""


class TextMap(NamedTuple):
    likely: Mask
    sure: Mask
    least_cells: int
    """How many cells of a line must be sure, for it to count as text."""


class TextDetector(Protocol):
    def find(self, pixels: Pixels, on_plain: bool) -> TextMap:
        """Lettering, at any resolution. ``on_plain`` says that the backdrop holds nothing like writing."""


SubjectKind = Literal["product", "worn", "close_up", "artwork", "scene"]
"""A product, one on a person or a mannequin, a part of one, a cover that fills the frame, or a place."""


@dataclass(frozen=True)
class Subject:
    kind: SubjectKind
    chances: dict[SubjectKind, float]
    hands: Mask
    """Hands and bare arms, at any resolution."""
    glass: Floats | None = None
    """For each patch, the log-odds that it is glass or clear plastic."""


class SubjectClassifier(Protocol):
    def read(self, pixels: Pixels, patches: Patches, on_plain: bool) -> Subject:
        """What the picture shows. ``patches`` are of the whole of it, and ``on_plain`` is of its backdrop."""


class FlawScore(Protocol):
    @property
    def limit(self) -> float:
        """The chance from which the flaw counts."""

    def score(self, features: Floats) -> float:
        """The chance of the flaw, by the worst of some rows of measurements. With no row it is 0."""


@dataclass(frozen=True, eq=False)
class MatchCalibration:
    """The fitted scores of counting, for one encoder. A score has a weight for each input, by name."""

    same_print: float
    """Two pictures this alike show the same artwork."""
    naming: dict[str, dict[str, float]]
    """The tests that a name must pass."""
    choice: dict[str, float]
    """Between SKUs, one of which the product is."""
    spot: dict[str, float]
    presence: dict[str, float]
    """That a thing is one product, before and after the catalog is asked."""
    basket: dict[str, float]
    """From a doubt's log-odds to those that it makes the basket wrong: a slope, and a shift for each kind."""


class PrintEncoder(Protocol):
    """It must be hashable."""

    @property
    def name(self) -> str:
        """A catalog records it. It must change whenever the features do."""

    @property
    def patch(self) -> int:
        """The side of a patch, in pixels."""

    @property
    def calibration(self) -> MatchCalibration: ...

    def features(self, square: Pixels) -> Floats:
        """Patches x features, row by row."""


class Spotter(Protocol):
    def encode(self, pixels: Pixels, side: int) -> dict[str, Floats]:
        """The network's inputs, for a look at about ``side`` patches squared."""

    def maps(self, encoded: dict[str, Floats], head: Floats | None = None) -> Floats:
        """What each cell says of its product. ``head`` is what ``train`` has learnt of one shop."""
