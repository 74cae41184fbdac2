"""The set of networks that an engine is given."""

from dataclasses import dataclass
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
    """To swap one, use ``dataclasses.replace`` on the default set. Each loads its weights at first use."""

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

    @classmethod
    def default(cls, threads: int = 1) -> Self:
        """``threads`` is for each network's run. A batch uses one, and gets its speed from processes."""
        encoder, segmenter = Dinov2(threads), Sam2(threads)
        return cls(
            encoder,
            Finder(encoder, threads),
            segmenter,
            Decoder(encoder, segmenter, threads),
            EdgeNetwork(threads),
            LetteringNetwork(threads),
            SubjectNetwork(threads),
            BURNT_OUT,
            TRUNCATED,
            ProjectedDinov2(encoder),
            EllipseSpotter(encoder, threads),
        )
