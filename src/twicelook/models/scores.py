"""Small learnt scores on measurements. They ship in the package, so they need no download."""

from dataclasses import dataclass

from twicelook.core.arrays import Floats
from twicelook.core.hardware import CPU, Hardware
from twicelook.models.runtime import bundled_model


@dataclass(frozen=True)
class BundledScore:
    graph: str
    limit: float

    def score(self, features: Floats) -> float:
        with Hardware(CPU, 1).in_use():  # too small to gain by a device or a thread
            return float(bundled_model(self.graph)(features=features)[0].max()) if len(features) else 0.0


BURNT_OUT = BundledScore("burnt-out", 0.7)
"""On ``Tones.features``."""
TRUNCATED = BundledScore("truncated", 0.4)
"""On ``truncation_features``."""
