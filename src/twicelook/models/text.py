"""The lettering network: where text or a watermark lies on a picture."""

from dataclasses import dataclass

from twicelook.core.arrays import Pixels
from twicelook.models.protocols import TextMap
from twicelook.models.runtime import bundled_model, normalise
from twicelook.vision.masks import binary_mask

# The log-odds that so many 8 px cells must reach. Bricks, branches and skylines look a little like writing.
_ON_PLAIN, _ON_BUSY = (0.8, 3), (2.6, 6)


@dataclass(frozen=True)
class LetteringNetwork:
    def find(self, pixels: Pixels, on_plain: bool) -> TextMap:
        logits = bundled_model("lettering")(pixels=normalise(pixels))[0][0, 0]
        sure, cells = _ON_PLAIN if on_plain else _ON_BUSY
        return TextMap(binary_mask(logits, 0), binary_mask(logits, sure), cells)
