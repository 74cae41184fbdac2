"""The set of networks that an engine is given."""

from dataclasses import dataclass, field, replace
from typing import Self

from twicelook.models.decoder import Decoder
from twicelook.models.dinov2 import Dinov2
from twicelook.models.edges import EdgeNetwork
from twicelook.models.finder import Finder
from twicelook.models.print_encoder import ProjectedDinov2
from twicelook.models.protocols import (
    CutoutDecoder,
    EdgeRefiner,
    FlawScore,
    MaskModel,
    PatchEncoder,
    PrintEncoder,
    ProductFinder,
    Segmenter,
    Spotter,
    SubjectClassifier,
    TextDetector,
)
from twicelook.models.sam2 import Sam2
from twicelook.models.scores import BURNT_OUT, TRUNCATED
from twicelook.models.spotter import EllipseSpotter
from twicelook.models.subject import SubjectNetwork
from twicelook.models.text import LetteringNetwork


@dataclass(frozen=True)
class Networks:
    """To swap one, use ``dataclasses.replace`` on the default set. Each loads its weights at first use.

    A new ``encoder`` or ``segmenter`` also goes into every head that held the old one.
    """

    encoder: PatchEncoder
    finder: ProductFinder
    segmenter: Segmenter
    decoder: CutoutDecoder
    edges: EdgeRefiner
    text: TextDetector
    subjects: SubjectClassifier
    burnt_out: FlawScore
    truncated: FlawScore
    prints: PrintEncoder
    spotter: Spotter
    cut_out: MaskModel | None = None
    """A user's own cut-out network, whose mask is tried before ours."""
    _shared: tuple[tuple[str, object], ...] = field(default=(), repr=False, compare=False)
    """The encoder and the segmenter of the set that this one was copied from."""

    def __post_init__(self) -> None:
        for part, before in self._shared:
            for name, head in vars(self).items():
                if getattr(head, part, None) == before != getattr(self, part):
                    object.__setattr__(self, name, replace(head, **{part: getattr(self, part)}))
        object.__setattr__(self, "_shared", (("encoder", self.encoder), ("segmenter", self.segmenter)))

    @classmethod
    def default(cls) -> Self:
        encoder, segmenter = Dinov2(), Sam2()
        return cls(
            encoder,
            Finder(encoder),
            segmenter,
            Decoder(encoder, segmenter),
            EdgeNetwork(),
            LetteringNetwork(),
            SubjectNetwork(),
            BURNT_OUT,
            TRUNCATED,
            ProjectedDinov2(encoder),
            EllipseSpotter(encoder),
        )
